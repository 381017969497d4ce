//! Sorted lists of ordinals, which cost nothing when they have no gaps, and a bit each when they have few.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Bitset, Buffer, ones, set_bit};

/// Bits are the smaller form, with their counts, when at least one number in this many is there.
const WORTH_MARKING: u64 = 32;

/// Distinct numbers in ascending order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ascending {
    /// Every number of a range.
    Run(Range<u64>),
    /// Any others.
    List(Buffer<u64>),
    /// The same as bits, in which a number is found at once but a position is not.
    Marked(Marks),
}

/// Bit `i` stands for `first + i`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    first: u64,
    /// Each word after the count of the bits before it, and then the count of all.
    words: Buffer<[u64; 2]>,
}

impl Marks {
    fn new(first: u64, words: &[u64]) -> Self {
        let mut count = 0;
        let counted = |&word: &u64| {
            count += u64::from(word.count_ones());
            [count - u64::from(word.count_ones()), word]
        };
        Self { first, words: Buffer::exactly(words.len() + 1, words.iter().chain(&[0]).map(counted)) }
    }

    fn of(span: Range<u64>, mark: impl FnOnce(&mut [u64])) -> Self {
        let mut words = vec![0; (span.end - span.start).div_ceil(64) as usize];
        mark(&mut words);
        Self::new(span.start, &words)
    }

    #[inline(never)]
    fn get(&self, position: usize) -> u64 {
        let index = self.words.partition_point(|&[before, _]| before <= position as u64).saturating_sub(1);
        let [before, word] = self.words[index];
        self.first + 64 * index as u64 + u64::from(ones(word).nth(position - before as usize).unwrap_or(0))
    }
}

impl Ascending {
    /// Takes `count` numbers within a span, in order, and keeps them in their smallest form.
    pub fn packing(count: usize, span: Range<u64>, numbers: impl Iterator<Item = u64>) -> Self {
        match span.end - span.start {
            _ if count == 0 => Self::Run(0..0),
            len if len == count as u64 => Self::Run(span),
            len if len / WORTH_MARKING > count as u64 => Self::List(Buffer::exactly(count, numbers)),
            _ => Self::Marked(Marks::of(span.clone(), |words| {
                numbers.for_each(|number| set_bit(words, number - span.start))
            })),
        }
    }

    /// The members of a set, in their smallest form.
    pub fn of_bits(bits: &Bitset) -> Self {
        let marked = Self::Marked(Marks::new(0, bits.words()));
        let (span, len) = (marked.span(), marked.len() as u64);
        if span.end - span.start > len && bits.words().len() as u64 * 64 / WORTH_MARKING <= len {
            marked
        } else {
            marked.packed()
        }
    }

    /// The same in its smallest form, which is for sending and for finding numbers in.
    pub fn packed(&self) -> Self {
        self.slice(0..self.len())
    }

    /// The same in a form in which [`get`](Self::get) is fast.
    pub fn unpacked(self) -> Self {
        if matches!(self, Self::Marked(_)) { Self::concat(vec![self]) } else { self }
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.end.saturating_sub(run.start) as usize,
            Self::List(list) => list.len(),
            Self::Marked(marks) => marks.words.last().map_or(0, |&[count, _]| count as usize),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// From the first to past the last.
    pub fn span(&self) -> Range<u64> {
        self.len().checked_sub(1).map_or(0..0, |last| self.get(0)..self.get(last) + 1)
    }

    /// The number at a position.
    #[inline(always)]
    pub fn get(&self, position: usize) -> u64 {
        match self {
            Self::Run(run) => run.start + position as u64,
            Self::List(list) => list[position],
            Self::Marked(marks) => marks.get(position),
        }
    }

    /// How many are below `number`.
    #[inline(always)]
    pub fn count_below(&self, number: u64) -> usize {
        match self {
            Self::Run(run) => number.min(run.end).saturating_sub(run.start) as usize,
            Self::List(list) => list.partition_point(|&other| other < number),
            Self::Marked(Marks { first, words }) => {
                let bit = number.saturating_sub(*first);
                let below = |&[before, word]: &[u64; 2]| {
                    before as usize + (word & !(u64::MAX << (bit % 64))).count_ones() as usize
                };
                words.get((bit / 64) as usize).map_or_else(|| self.len(), below)
            }
        }
    }

    /// Where `number` stands, if it is there.
    #[inline]
    pub fn position(&self, number: u64) -> Option<usize> {
        let position = self.count_below(number);
        let is_there = match self {
            Self::Marked(_) => self.count_below(number.saturating_add(1)) > position,
            _ => position < self.len() && self.get(position) == number,
        };
        is_there.then_some(position)
    }

    /// Those at a range of positions, in their smallest form.
    pub fn slice(&self, positions: Range<usize>) -> Self {
        if positions.is_empty() {
            return Self::Run(0..0);
        }
        let span = self.get(positions.start)..self.get(positions.end - 1) + 1;
        Self::packing(positions.len(), span, self.iter_at(positions))
    }

    /// Each of them with `offset` added.
    pub fn shifted(mut self, offset: u64) -> Self {
        match &mut self {
            Self::Run(run) => *run = run.start + offset..run.end + offset,
            Self::List(list) => list.iter_mut().for_each(|number| *number += offset),
            Self::Marked(marks) => marks.first += offset,
        }
        self
    }

    /// All of them, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> + Clone + '_ {
        self.iter_at(0..self.len())
    }

    fn iter_at(&self, positions: Range<usize>) -> impl ExactSizeIterator<Item = u64> + Clone + '_ {
        let (mut list, mut words, mut base, mut word) = (&[][..], &[][..], 0, 0);
        match self {
            Self::Run(run) => base = run.start,
            Self::List(all) => list = all,
            Self::Marked(marks) => {
                let bit = if positions.is_empty() { 0 } else { marks.get(positions.start) - marks.first };
                words = marks.words.get(bit as usize / 64..).unwrap_or_default();
                (base, word) =
                    (marks.first + bit / 64 * 64, words.first().map_or(0, |first| first[1] & u64::MAX << (bit % 64)));
            }
        }
        positions.map(move |position| {
            if words.is_empty() {
                return list.get(position).copied().unwrap_or(base + position as u64);
            }
            while word == 0 && words.len() > 1 {
                (words, base, word) = (&words[1..], base + 64, words[1][1]);
            }
            let bit = word.trailing_zeros();
            word &= word.wrapping_sub(1);
            base + u64::from(bit)
        })
    }

    /// Joins lists of which each lies wholly above the one before, in a form in which [`get`](Self::get) is fast.
    pub fn concat(mut parts: Vec<Self>) -> Self {
        parts.retain(|part| !part.is_empty());
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Self::Run(0..0) };
        let (span, len) = (first.span().start..last.span().end, parts.iter().map(Self::len).sum::<usize>());
        if len as u64 == span.end - span.start {
            Self::Run(span)
        } else {
            Self::List(Buffer::exactly(len, parts.iter().flat_map(Self::iter)))
        }
    }

    /// The numbers that are in any of some lists, in their smallest form.
    pub fn union<'a>(lists: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let spans = lists.clone().filter(|list| !list.is_empty()).map(Self::span);
        let span = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        if (span.end - span.start) / WORTH_MARKING > lists.clone().map(Self::len).sum::<usize>() as u64 {
            let mut all: Vec<u64> = lists.flat_map(Self::iter).collect();
            all.par_sort();
            all.dedup();
            return all.into();
        }
        let marked = Self::Marked(Marks::of(span.clone(), |words| {
            lists.flat_map(Self::iter).for_each(|number| set_bit(words, number - span.start))
        }));
        if marked.len() as u64 == span.end - span.start { Self::Run(span) } else { marked }
    }
}

impl From<Vec<u64>> for Ascending {
    /// Takes numbers that are already distinct and ascending.
    fn from(list: Vec<u64>) -> Self {
        match (list.first(), list.last()) {
            (Some(&first), Some(&last)) if last - first + 1 != list.len() as u64 => Self::List(list.into()),
            (Some(&first), Some(&last)) => Self::Run(first..last + 1),
            _ => Self::Run(0..0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_agrees_with_a_plain_list() {
        for gap in [1, 2, 20, 500] {
            let numbers: Vec<u64> =
                (0..300).scan(70, |last, at| Some(*last).inspect(|_| *last += 1 + crate::mix(at) % gap)).collect();
            let mut bits = Bitset::new(numbers[299] as usize + 100);
            numbers.iter().for_each(|&number| bits.insert(number as u32));
            let plain = Ascending::from(numbers.clone());
            let overlapping = [plain.slice(0..200), plain.slice(130..300), plain.slice(7..7)];
            for form in [
                plain.packed(),
                Ascending::of_bits(&bits),
                Ascending::union(overlapping.iter()),
                plain.packed().unpacked(),
            ] {
                assert!(form.iter().eq(numbers.iter().copied()) && (0..300).all(|at| form.get(at) == numbers[at]));
                assert!(form.slice(65..129).shifted(3).iter().eq(numbers[65..129].iter().map(|number| number + 3)));
                for number in 0..numbers[299] + 200 {
                    assert_eq!(form.position(number), numbers.binary_search(&number).ok());
                    assert_eq!(form.count_below(number), numbers.partition_point(|&other| other < number));
                }
            }
        }
    }
}
