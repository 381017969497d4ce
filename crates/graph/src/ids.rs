//! The ids of the input, and their order.

use std::fmt;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize, Serializer};

use crate::memory::prefetch;
use crate::{Ascending, Buffer, parse_integer};

/// A vertex's rank in id order, from 0. In a result it is written as that vertex's id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable, Deserialize)]
#[serde(rename = "pregolya::Ordinal")]
#[repr(transparent)]
pub struct Ordinal(pub u64);

impl Ordinal {
    /// The name under which serde shows this type to a writer.
    pub const SERDE_NAME: &str = "pregolya::Ordinal";
}

impl Serialize for Ordinal {
    /// As if derived, but inlined: a result may have one in each of its rows.
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(Self::SERDE_NAME, &self.0)
    }
}

/// A borrowed id. The ids of one graph are all integers or all text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IdRef<'a> {
    /// An integer from −2^63 to 2^64 − 1, ordered as a number.
    Integer(i128),
    /// Any text, ordered bytewise.
    Text(&'a str),
}

impl fmt::Display for IdRef<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// Many strings in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    /// The strings that lie end to end in `joined`, given where each ends.
    pub fn from_parts(joined: String, ends: Vec<usize>) -> Self {
        Self { joined, ends }
    }

    /// What [`Texts::from_parts`] takes.
    pub fn parts(&self) -> (&str, &[usize]) {
        (&self.joined, &self.ends)
    }

    /// Appends a string.
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    /// How many strings there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// All strings, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// The strings at some positions; or none, if there are none at all.
    pub fn select(&self, positions: impl Iterator<Item = usize>) -> Self {
        if self.is_empty() { Self::default() } else { positions.map(|position| self.get(position)).collect() }
    }

    /// The string at a position, or an empty one if there is none.
    #[inline]
    pub fn get(&self, position: usize) -> &str {
        let Some(&end) = self.ends.get(position) else { return "" };
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.joined.get(start..end).unwrap_or_default()
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(strings: I) -> Self {
        let mut texts = Self::default();
        strings.into_iter().for_each(|text| texts.push(text.as_ref()));
        texts
    }
}

/// A list of ids of one kind. The searching methods need it sorted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum IdList {
    /// Ascending integers that are not negative, and below the largest.
    Naturals(Ascending),
    /// Any integers.
    Integers(Buffer<i128>),
    /// Text.
    Texts(Texts),
}

impl Default for IdList {
    fn default() -> Self {
        Self::Naturals(Ascending::Run(0..0))
    }
}

impl IdList {
    /// How many ids there are.
    pub fn len(&self) -> usize {
        match self {
            Self::Naturals(numbers) => numbers.len(),
            Self::Integers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The id at a position.
    #[inline]
    pub fn get(&self, position: usize) -> IdRef<'_> {
        match self {
            Self::Naturals(numbers) => IdRef::Integer(numbers.get(position).into()),
            Self::Integers(numbers) => IdRef::Integer(numbers[position]),
            Self::Texts(texts) => IdRef::Text(texts.get(position)),
        }
    }

    /// Brings the ids at some positions into the cache, all at once.
    pub fn prefetch(&self, positions: impl Iterator<Item = usize> + Clone) {
        match self {
            Self::Naturals(Ascending::List(numbers)) => positions.for_each(|position| prefetch(numbers, position)),
            Self::Naturals(_) => {}
            Self::Integers(numbers) => positions.for_each(|position| prefetch(numbers, position)),
            Self::Texts(Texts { joined, ends }) => {
                let bounds = positions.flat_map(|position| [position.saturating_sub(1), position]);
                bounds.clone().for_each(|bound| prefetch(ends, bound));
                bounds.filter_map(|bound| ends.get(bound)).for_each(|&byte| prefetch(joined.as_bytes(), byte));
            }
        }
    }

    /// All ids, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = IdRef<'_>> + Clone {
        (0..self.len()).map(|position| self.get(position))
    }

    /// How many ids are below `id`.
    pub fn count_below(&self, id: IdRef<'_>) -> usize {
        if let (Self::Naturals(numbers), IdRef::Integer(number)) = (self, id) {
            return numbers.count_below(number.clamp(0, u64::MAX.into()) as u64);
        }
        self.count_while(|other| other < id)
    }

    /// How many ids there are before the first for which `is_low` is false.
    #[inline]
    pub fn count_while(&self, is_low: impl Fn(IdRef<'_>) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if is_low(self.get(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// Where `id` stands, if it is there.
    pub fn position(&self, id: IdRef<'_>) -> Option<usize> {
        Some(self.count_below(id)).filter(|&position| position < self.len() && self.get(position) == id)
    }

    /// Where the id that is typed as `text` stands, if it is there.
    pub fn find(&self, text: &str) -> Option<usize> {
        match self {
            Self::Texts(_) => self.position(IdRef::Text(text)),
            _ => self.position(IdRef::Integer(parse_integer(text.as_bytes())?)),
        }
    }

    /// The same in a form in which [`get`](Self::get) is fast.
    pub fn unpacked(self) -> Self {
        if let Self::Naturals(numbers) = self { Self::Naturals(numbers.unpacked()) } else { self }
    }

    /// The integers, if they are kept as such a list.
    pub fn naturals(&self) -> Option<&Ascending> {
        if let Self::Naturals(numbers) = self { Some(numbers) } else { None }
    }

    /// The ids at a range of positions.
    pub fn slice(&self, positions: Range<usize>) -> Self {
        match self {
            Self::Naturals(numbers) => Self::Naturals(numbers.slice(positions)),
            _ => positions.map(|position| self.get(position)).collect(),
        }
    }
}

impl<'a> FromIterator<IdRef<'a>> for IdList {
    /// Collects ids, all as text if any is text.
    fn from_iter<I: IntoIterator<Item = IdRef<'a>>>(ids: I) -> Self {
        let (mut numbers, mut texts) = (Vec::new(), Texts::default());
        for id in ids {
            match id {
                IdRef::Integer(number) if texts.is_empty() => numbers.push(number),
                IdRef::Integer(number) => texts.push(&number.to_string()),
                IdRef::Text(text) => {
                    numbers.drain(..).for_each(|number| texts.push(&number.to_string()));
                    texts.push(text);
                }
            }
        }
        if !texts.is_empty() {
            return Self::Texts(texts);
        }
        let start = u64::try_from(numbers.first().copied().unwrap_or(0)).ok();
        match start.and_then(|start| Some(start..start.checked_add(numbers.len() as u64)?)) {
            Some(run) if numbers.iter().copied().eq(run.clone().map(i128::from)) => Self::Naturals(Ascending::Run(run)),
            _ => Self::Integers(numbers.into()),
        }
    }
}
