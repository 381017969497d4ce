//! A set of local indices, one bit each, whose words threads can share out.

use serde::{Deserialize, Serialize};

use crate::Buffer;

/// A set of small integers below a fixed bound.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bitset {
    words: Buffer<u64>,
}

impl Bitset {
    /// An empty set with room for `0..bound`.
    pub fn new(bound: usize) -> Self {
        Self { words: Buffer::zeroed(bound.div_ceil(64)) }
    }

    /// Whether `index` is in the set.
    #[inline]
    pub fn contains(&self, index: u32) -> bool {
        has_bit(&self.words, index)
    }

    /// Adds `index`.
    #[inline]
    pub fn insert(&mut self, index: u32) {
        set_bit(&mut self.words, index);
    }

    /// Adds all of `0..end`.
    pub fn insert_below(&mut self, end: usize) {
        self.words[..end / 64].fill(u64::MAX);
        if !end.is_multiple_of(64) {
            self.words[end / 64] |= (1 << (end % 64)) - 1;
        }
    }

    /// How many members there are.
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words.iter().zip(0u32..).flat_map(|(&word, index)| ones(word).map(move |bit| index * 64 + bit))
    }

    /// The bits: member `i` is bit `i % 64` of word `i / 64`.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The bits, to change.
    #[inline]
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }
}

impl From<Vec<u64>> for Bitset {
    fn from(words: Vec<u64>) -> Self {
        Self { words: words.into() }
    }
}

/// [`Bitset::contains`] on a set's words, which a hot loop borrows only once.
#[inline(always)]
pub fn has_bit(words: &[u64], index: impl Into<u64>) -> bool {
    let index = index.into();
    words[index as usize / 64] >> (index % 64) & 1 != 0
}

/// The same for [`Bitset::insert`].
#[inline(always)]
pub fn set_bit(words: &mut [u64], index: impl Into<u64>) {
    let index = index.into();
    words[index as usize / 64] |= 1 << (index % 64);
}

/// The positions of the set bits of a word, ascending.
#[inline]
pub fn ones(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            bit
        })
    })
}
