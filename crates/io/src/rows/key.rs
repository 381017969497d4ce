//! Ids as the slots of a hash table: a few words that are hashed and compared without a loop or a pointer.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::quality::RandomState;
use pregolya_graph::memory::prefetch;

const INLINE_BYTES: usize = 24;

/// An id with a number. A free slot is all zeros. What does not fit in the key is in a list of long ids.
pub(super) trait Key: Pod {
    fn number(&self) -> u32;
    fn is_free(&self) -> bool;
    fn hash(&self, hasher: &RandomState) -> u64;
    fn matches(&self, long_ids: &[u8], other: &Self, others_long_ids: &[u8]) -> bool;
    /// This id with another number, and with its rest copied to another list.
    fn stored(&self, number: u32, from: &[u8], to: &mut Vec<u8>) -> Self;
    /// Fetches whatever probing from a slot on will read from the slots' list.
    fn fetch_rest(&self, _slots: &[Self], _home: usize, _long_ids: &[u8]) {}
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Integer {
    low: u64,
    /// 1, or −1 for a negative id.
    sign: i32,
    number: u32,
}

impl Integer {
    #[inline(always)]
    pub fn new(id: i128, number: u32) -> Self {
        Self { low: id as u64, sign: (id >> 64) as i32 | 1, number }
    }

    pub fn id(&self) -> i128 {
        i128::from(self.sign >> 1) << 64 | i128::from(self.low)
    }
}

impl Key for Integer {
    #[inline(always)]
    fn number(&self) -> u32 {
        self.number
    }

    #[inline(always)]
    fn is_free(&self) -> bool {
        self.sign == 0
    }

    #[inline(always)]
    fn hash(&self, hasher: &RandomState) -> u64 {
        hasher.hash_one(self.low)
    }

    #[inline(always)]
    fn matches(&self, _: &[u8], other: &Self, _: &[u8]) -> bool {
        (self.low == other.low) & (self.sign == other.sign)
    }

    #[inline(always)]
    fn stored(&self, number: u32, _: &[u8], _: &mut Vec<u8>) -> Self {
        Self { number, ..*self }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Text {
    /// A short id's first, second and last eight bytes, which may overlap. A long one's hash and place in the list.
    words: [u64; 3],
    len: u32,
    number: u32,
}

impl Text {
    #[inline(always)]
    pub fn new(id: &[u8], number: u32, hasher: &RandomState, long_ids: &mut Vec<u8>) -> Self {
        let words = match (id.first_chunk(), id.last_chunk()) {
            _ if id.len() > INLINE_BYTES => {
                long_ids.extend_from_slice(id);
                [hasher.hash_one(id), (long_ids.len() - id.len()) as u64, 0]
            }
            (Some(&first), Some(&last)) => {
                let second = id[8..].first_chunk().map_or(0, |&second| u64::from_le_bytes(second));
                [u64::from_le_bytes(first), second, u64::from_le_bytes(last)]
            }
            _ => [id.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0, 0],
        };
        Self { words, len: id.len() as u32, number }
    }

    /// Where the id starts and ends in the list of long ids, to which a short one is now added.
    pub fn spell(&self, long_ids: &mut Vec<u8>) -> [usize; 2] {
        let len = self.len as usize;
        if self.is_long() {
            return [self.words[1] as usize, self.words[1] as usize + len];
        }
        let mut room: [u8; INLINE_BYTES] = bytemuck::cast(self.words.map(u64::to_le));
        if len >= 8 {
            room.copy_within(16.., len - 8);
        }
        long_ids.extend_from_slice(&room[..len]);
        [long_ids.len() - len, long_ids.len()]
    }

    #[inline(always)]
    fn is_long(&self) -> bool {
        self.len as usize > INLINE_BYTES
    }

    #[inline(always)]
    fn long_id<'a>(&self, long_ids: &'a [u8]) -> &'a [u8] {
        &long_ids[self.words[1] as usize..][..self.len as usize]
    }
}

impl Key for Text {
    #[inline(always)]
    fn number(&self) -> u32 {
        self.number
    }

    #[inline(always)]
    fn is_free(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    fn hash(&self, hasher: &RandomState) -> u64 {
        let [first, second, last] = self.words;
        if self.is_long() { first } else { hasher.hash_one((first, second, last, self.len)) }
    }

    #[inline(always)]
    fn matches(&self, long_ids: &[u8], other: &Self, others_long_ids: &[u8]) -> bool {
        let head = (self.words[0] ^ other.words[0]) | u64::from(self.len ^ other.len);
        if self.is_long() {
            return head == 0 && self.long_id(long_ids) == other.long_id(others_long_ids);
        }
        head | (self.words[1] ^ other.words[1]) | (self.words[2] ^ other.words[2]) == 0
    }

    fn stored(&self, number: u32, from: &[u8], to: &mut Vec<u8>) -> Self {
        let mut stored = Self { number, ..*self };
        if self.is_long() {
            stored.words[1] = to.len() as u64;
            to.extend_from_slice(self.long_id(from));
        }
        stored
    }

    #[inline(always)]
    fn fetch_rest(&self, slots: &[Self], mut index: usize, long_ids: &[u8]) {
        if self.is_long() {
            while (slots[index].words[0] != self.words[0]) & !slots[index].is_free() {
                index = (index + 1) & (slots.len() - 1);
            }
            let start = slots[index].words[1] as usize;
            prefetch(long_ids, start);
            prefetch(long_ids, start.wrapping_add(self.len as usize - 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_id_comes_back_as_it_went_in() {
        let (hasher, mut long_ids) = (RandomState::default(), Vec::new());
        for len in 1..=26 {
            let id = &b"abcdefghijklmnopqrstuvwxyz"[..len];
            let [start, end] = Text::new(id, 0, &hasher, &mut long_ids).spell(&mut long_ids);
            assert_eq!(&long_ids[start..end], id);
        }
        for id in [i64::MIN.into(), -1, 0, u64::MAX.into()] {
            assert_eq!(Integer::new(id, 0).id(), id);
        }
    }
}
