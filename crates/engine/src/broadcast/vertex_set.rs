//! A set of local vertices that costs in proportion to its size while it is small.

use pregolya_graph::{Bitset, Chosen, ones};
use serde::{Deserialize, Serialize};

/// Either a list, in which a member may be repeated, or a bit for each vertex. The form that is not in use is empty.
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

    /// Whether it is a list of fewer than `len` entries.
    pub fn is_shorter_than(&self, len: usize) -> bool {
        self.listed && self.list.len() < len
    }

    /// The members, in whichever form they are.
    pub fn members(&self) -> Chosen<'_> {
        if self.listed { Chosen::Listed(&self.list) } else { Chosen::Marked(&self.bits) }
    }

    /// The members as bits, which they then stay.
    pub fn bits(&mut self) -> &mut Bitset {
        self.listed = false;
        self.list.drain(..).for_each(|vertex| self.bits.insert(vertex));
        &mut self.bits
    }

    pub fn is_empty(&self) -> bool {
        if self.listed { self.list.is_empty() } else { self.bits.words().iter().all(|&word| word == 0) }
    }

    #[inline]
    pub fn extend(&mut self, vertices: &[u32]) {
        if self.listed {
            self.list.extend_from_slice(vertices);
        } else {
            let words = self.bits.words_mut();
            vertices.iter().for_each(|&vertex| words[vertex as usize / 64] |= 1 << (vertex % 64));
        }
    }

    /// Moves the members into `members`, in no order, and perhaps repeated.
    pub fn drain(&mut self, members: &mut Vec<u32>) {
        members.clear();
        if self.listed {
            std::mem::swap(&mut self.list, members);
        } else {
            self.drain_from(0, members);
            self.listed = true;
        }
    }

    /// Moves the members into `members`, in no order, each once.
    pub fn drain_distinct(&mut self, members: &mut Vec<u32>) {
        self.drain(members);
        let (words, list, mut len) = (self.bits.words_mut(), &mut members[..], 0);
        for position in 0..list.len() {
            list[len] = list[position];
            let (word, bit) = (&mut words[list[len] as usize / 64], 1 << (list[len] % 64));
            len += usize::from(*word & bit == 0);
            *word |= bit;
        }
        members.truncate(len);
        members.iter().for_each(|&vertex| words[vertex as usize / 64] = 0);
    }

    /// Moves the members from `first` on into `members`, in ascending order, each once.
    pub fn drain_from(&mut self, first: u32, members: &mut Vec<u32>) {
        members.clear();
        if self.is_shorter_than(self.bits.words().len() / 4) {
            members.extend(self.list.extract_if(.., |vertex| *vertex >= first));
            members.sort_unstable();
            return members.dedup();
        }
        let mut mask = u64::MAX << (first % 64);
        for (word, index) in self.bits().words_mut().iter_mut().zip(0..).skip(first as usize / 64) {
            members.extend(ones(*word & mask).map(|bit| index * 64 + bit));
            *word &= !std::mem::replace(&mut mask, u64::MAX);
        }
    }

    pub fn clear(&mut self) {
        self.list.clear();
        if !std::mem::replace(&mut self.listed, true) {
            self.bits.words_mut().fill(0);
        }
    }
}
