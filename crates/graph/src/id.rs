//! An id that a program can keep, compare and send.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::convert::Infallible;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use crate::{IdRef, parse_integer};

/// The id of a vertex: an integer or text. Two ids are equal if they are typed the same, so `Id::from(7)` finds the
/// vertex `7` in any graph. Integers order by value, and before text, which orders bytewise. That is the order of
/// a result's rows, unless the graph has ids of both kinds.
#[derive(Clone, Deserialize)]
pub struct Id(Repr);

#[derive(Clone, Serialize, Deserialize)]
enum Repr {
    Negative(i64),
    Natural(u64),
    Text(Arc<str>),
}

impl Id {
    /// The id, borrowed.
    #[inline]
    pub fn as_ref(&self) -> IdRef<'_> {
        match &self.0 {
            Repr::Negative(number) => IdRef::Integer((*number).into()),
            Repr::Natural(number) => IdRef::Integer((*number).into()),
            Repr::Text(text) => IdRef::Text(text),
        }
    }

    /// Its value, if it is typed as a canonical integer.
    #[inline]
    pub fn as_integer(&self) -> Option<i128> {
        match self.as_ref() {
            IdRef::Integer(number) => Some(number),
            IdRef::Text(text) => parse_integer(text.as_bytes()),
        }
    }

    #[inline]
    fn canonical(&self) -> IdRef<'_> {
        self.as_integer().map_or(self.as_ref(), IdRef::Integer)
    }

    /// The same id as a graph of this kind orders it: as text, or else as an integer if it is one.
    #[inline]
    pub fn of_kind(&self, text_ids: bool) -> Cow<'_, Self> {
        match (self.as_ref(), text_ids) {
            (IdRef::Integer(number), true) => Cow::Owned(IdRef::Text(&number.to_string()).into()),
            (IdRef::Text(text), false) => Cow::Owned(text.into()),
            _ => Cow::Borrowed(self),
        }
    }
}

impl IdRef<'_> {
    /// A hash that is the same on every machine and in every release.
    pub fn stable_hash(self) -> u64 {
        match self {
            Self::Integer(number) => mix(number as u64 ^ u64::from(number < 0)),
            Self::Text(text) => text.as_bytes().chunks(8).fold(text.len() as u64, |hash, bytes| {
                mix(hash ^ bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
            }),
        }
    }
}

/// One step of SplitMix64 (Steele, Lea and Flood, 2014): a one-to-one function in which every bit affects every other.
#[inline]
pub fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// The inverse of [`mix`].
#[inline]
pub fn unmix(word: u64) -> u64 {
    let word = (word ^ word >> 31 ^ word >> 62).wrapping_mul(0x3196_42b2_d24d_8ec3);
    let word = (word ^ word >> 27 ^ word >> 54).wrapping_mul(0x96de_1b17_3f11_9089);
    (word ^ word >> 30 ^ word >> 60).wrapping_sub(0x9e37_79b9_7f4a_7c15)
}

impl From<IdRef<'_>> for Id {
    #[inline]
    fn from(id: IdRef<'_>) -> Self {
        Self(match id {
            IdRef::Text(text) => Repr::Text(text.into()),
            IdRef::Integer(number) => match (u64::try_from(number), i64::try_from(number)) {
                (Ok(natural), _) => Repr::Natural(natural),
                (_, Ok(negative)) => Repr::Negative(negative),
                _ => Repr::Text(number.to_string().into()),
            },
        })
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        parse_integer(text.as_bytes()).map_or(IdRef::Text(text), IdRef::Integer).into()
    }
}

impl From<String> for Id {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<'a> From<&'a str> for IdRef<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a Id> for IdRef<'a> {
    fn from(id: &'a Id) -> Self {
        id.as_ref()
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for IdRef<'_> {
            fn from(number: $integer) -> Self {
                Self::Integer(number.into())
            }
        }

        impl From<$integer> for Id {
            fn from(number: $integer) -> Self {
                IdRef::from(number).into()
            }
        }
    )*};
}

from_integers!(i32, u32, i64, u64);

impl FromStr for Id {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

/// The id 0.
impl Default for Id {
    fn default() -> Self {
        Self(Repr::Natural(0))
    }
}

impl Ord for Id {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.canonical().cmp(&other.canonical())
    }
}

impl PartialOrd for Id {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Id {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.canonical().hash(hasher);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(formatter)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.to_string())
    }
}

/// In a result it is a plain number or text.
impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_ref() {
            _ if !serializer.is_human_readable() => self.0.serialize(serializer),
            IdRef::Integer(number) => serializer.serialize_i128(number),
            IdRef::Text(text) => serializer.serialize_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unmix_undoes_mix() {
        assert!((0..1000).chain((0..1000).map(mix)).chain([u64::MAX]).all(|word| unmix(mix(word)) == word));
    }

    #[test]
    fn the_order_is_total_however_an_id_was_made() {
        let ascending = ["-1", "9", "10", "05", "5x"];
        let forms = |text| [Id::from(text), IdRef::Text(text).into()];
        for (a, b) in (0..5).flat_map(|a| (0..5).map(move |b| (a, b))) {
            assert!(forms(ascending[a]).iter().all(|x| forms(ascending[b]).iter().all(|y| x.cmp(y) == a.cmp(&b))));
        }
    }
}
