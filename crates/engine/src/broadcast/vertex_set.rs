//! A set of local vertices that costs in proportion to its size while it is small.

use pregolya_graph::{Bitset, ones};
use serde::{Deserialize, Serialize};

/// A bit for each vertex, and a list of the members too for as long as they are added one by one.
#[derive(Serialize, Deserialize)]
pub(super) struct VertexSet {
    bits: Bitset,
    list: Vec<u32>,
    listed: bool,
}

impl VertexSet {
    pub fn new(vertices: usize) -> Self {
        Self { bits: Bitset::new(vertices), list: Vec::new(), listed: true }
    }

    pub fn bits(&self) -> &Bitset {
        &self.bits
    }

    /// The members, in no order, if they are listed.
    pub fn list(&self) -> Option<&[u32]> {
        self.listed.then_some(&self.list)
    }

    /// The bits, for changes in bulk. The set is then no longer listed.
    pub fn bits_mut(&mut self) -> &mut Bitset {
        self.listed = false;
        self.list.clear();
        &mut self.bits
    }

    pub fn is_empty(&self) -> bool {
        if self.listed { self.list.is_empty() } else { self.bits.words().iter().all(|&word| word == 0) }
    }

    #[inline]
    pub fn extend(&mut self, vertices: &[u32]) {
        let mut len = self.list.len();
        self.list.extend_from_slice(vertices);
        let (words, list) = (self.bits.words_mut(), &mut self.list[..]);
        for &vertex in vertices {
            let (word, bit) = (&mut words[vertex as usize / 64], 1 << (vertex % 64));
            list[len] = vertex;
            len += usize::from(*word & bit == 0);
            *word |= bit;
        }
        self.list.truncate(if self.listed { len } else { 0 });
    }

    /// Moves the members into `members`, in no order.
    pub fn drain(&mut self, members: &mut Vec<u32>) {
        members.clear();
        if self.listed {
            std::mem::swap(&mut self.list, members);
            let words = self.bits.words_mut();
            members.iter().for_each(|&vertex| words[vertex as usize / 64] = 0);
        } else {
            self.drain_from(0, members);
            self.listed = true;
        }
    }

    /// Moves the members from `first` on into `members`, in ascending order.
    pub fn drain_from(&mut self, first: u32, members: &mut Vec<u32>) {
        members.clear();
        let words = self.bits.words_mut();
        if self.listed {
            members.extend(self.list.extract_if(.., |vertex| *vertex >= first));
            members.sort_unstable();
            members.iter().for_each(|&vertex| words[vertex as usize / 64] &= !(1 << (vertex % 64)));
            return;
        }
        let mut mask = u64::MAX << (first % 64);
        for (word, index) in words.iter_mut().zip(0..).skip(first as usize / 64) {
            members.extend(ones(*word & mask).map(|bit| index * 64 + bit));
            *word &= !std::mem::replace(&mut mask, u64::MAX);
        }
    }

    pub fn clear(&mut self) {
        let words = self.bits.words_mut();
        if self.listed {
            self.list.drain(..).for_each(|vertex| words[vertex as usize / 64] = 0);
        } else {
            words.fill(0);
            self.listed = true;
        }
    }
}
