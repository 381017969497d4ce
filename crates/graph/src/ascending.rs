//! Sorted lists of ordinals, which cost nothing when they have no gaps.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Buffer;

/// Distinct ordinals in ascending order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ascending {
    /// Every ordinal of a range.
    Run(Range<u64>),
    /// Any others.
    List(Buffer<u64>),
}

impl Ascending {
    /// How many there are.
    pub fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.end.saturating_sub(run.start) as usize,
            Self::List(list) => list.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ordinal at a position.
    #[inline]
    pub fn get(&self, position: usize) -> u64 {
        match self {
            Self::Run(run) => run.start + position as u64,
            Self::List(list) => list[position],
        }
    }

    /// How many are below `ordinal`.
    #[inline]
    pub fn count_below(&self, ordinal: u64) -> usize {
        match self {
            Self::Run(run) => ordinal.min(run.end).saturating_sub(run.start) as usize,
            Self::List(list) => list.partition_point(|&other| other < ordinal),
        }
    }

    /// Where `ordinal` stands, if it is there.
    #[inline]
    pub fn position(&self, ordinal: u64) -> Option<usize> {
        Some(self.count_below(ordinal)).filter(|&position| position < self.len() && self.get(position) == ordinal)
    }

    /// Those at a range of positions.
    pub fn slice(&self, positions: Range<usize>) -> Self {
        match self {
            Self::Run(run) => Self::Run(run.start + positions.start as u64..run.start + positions.end as u64),
            Self::List(list) => list[positions].to_vec().into(),
        }
    }

    /// All of them, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> + Clone + '_ {
        (0..self.len()).map(|position| self.get(position))
    }

    /// Joins lists of which each lies wholly above the one before.
    pub fn concat(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| !part.is_empty());
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Self::Run(0..0) };
        let span = first.get(0)..last.get(last.len() - 1) + 1;
        if parts.iter().map(|part| part.len() as u64).sum::<u64>() == span.end - span.start {
            return Self::Run(span);
        }
        Self::List(parts.iter().flat_map(Self::iter).collect())
    }
}

impl From<Vec<u64>> for Ascending {
    /// Takes ordinals that are already distinct and ascending.
    fn from(list: Vec<u64>) -> Self {
        match (list.first(), list.last()) {
            (Some(&first), Some(&last)) if last - first + 1 != list.len() as u64 => Self::List(list.into()),
            (Some(&first), Some(&last)) => Self::Run(first..last + 1),
            _ => Self::Run(0..0),
        }
    }
}
