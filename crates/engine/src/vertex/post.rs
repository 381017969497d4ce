//! Messages to local vertices, sorted into blocks of targets as they are sent.

use std::ops::Range;

use pregolya_graph::{Bitset, Partition};
use serde::{Deserialize, Serialize};

use super::letters::Slot;

/// Cuts a partition's local indices into blocks: first those of the masters, and then those of the mirrors.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    bits: u32,
    masters: u32,
    vertices: u32,
}

impl Grid {
    pub fn new(partition: &Partition) -> Self {
        let (masters, vertices) = (partition.masters().len() as u32, partition.local_vertices() as u32);
        // Each block may send to each other, so there must not be too many.
        Self { bits: (vertices / 128).max(64).ilog2().min(16).max((vertices / 2048).max(1).ilog2()), masters, vertices }
    }

    pub fn block_len(self) -> usize {
        1 << self.bits
    }

    #[inline]
    pub fn master_blocks(self) -> usize {
        (self.masters as usize).div_ceil(1 << self.bits)
    }

    pub fn blocks(self) -> usize {
        self.master_blocks() + ((self.vertices - self.masters) as usize).div_ceil(1 << self.bits)
    }

    #[inline(always)]
    pub fn block_of(self, local: u32) -> usize {
        let padding = self.masters.wrapping_neg() & ((1 << self.bits) - 1);
        (local as usize + if local < self.masters { 0 } else { padding as usize }) >> self.bits
    }

    #[inline]
    pub fn locals(self, block: usize) -> Range<u32> {
        let (first, end) = match block.checked_sub(self.master_blocks()) {
            Some(block) => (self.masters + (block << self.bits) as u32, self.vertices),
            None => ((block << self.bits) as u32, self.masters),
        };
        first..end.min(first.saturating_add(1 << self.bits))
    }
}

/// Messages in the order in which they were sent.
#[derive(Serialize, Deserialize)]
pub(super) struct Mail<M> {
    pub targets: Vec<u32>,
    /// Empty where the order of senders is that of arrival, or does not matter.
    pub senders: Vec<Slot>,
    pub messages: Vec<M>,
}

impl<M> Default for Mail<M> {
    fn default() -> Self {
        Self { targets: Vec::new(), senders: Vec::new(), messages: Vec::new() }
    }
}

impl<M> Mail<M> {
    #[inline(always)]
    pub fn push(&mut self, target: u32, sender: Option<Slot>, message: M) {
        self.targets.push(target);
        if let Some(sender) = sender {
            self.senders.push(sender);
        }
        self.messages.push(message);
    }

    pub fn into_messages(self) -> impl Iterator<Item = (u32, Option<Slot>, M)> {
        let mut senders = self.senders.into_iter();
        self.targets.into_iter().zip(self.messages).map(move |(target, message)| (target, senders.next(), message))
    }
}

/// One thread's bins, one for each block.
pub(super) struct Post<M> {
    grid: Grid,
    bins: Vec<Mail<M>>,
    used: Vec<usize>,
}

impl<M> Post<M> {
    pub fn new(grid: Grid) -> Self {
        Self { grid, bins: (0..grid.blocks()).map(|_| Mail::default()).collect(), used: Vec::new() }
    }

    #[inline(always)]
    pub fn send(&mut self, target: u32, sender: Option<Slot>, message: M) {
        let block = self.grid.block_of(target);
        let bin = &mut self.bins[block];
        if bin.targets.is_empty() {
            self.used.push(block);
        }
        bin.push(target, sender, message);
    }

    /// Empties the bins into mail of just the right size, each with its block. The bins keep their room.
    pub fn collect(&mut self) -> impl Iterator<Item = (usize, Mail<M>)> {
        fn moved<T>(items: &mut Vec<T>) -> Vec<T> {
            let mut exact = Vec::with_capacity(items.len());
            exact.append(items);
            exact
        }
        self.used.drain(..).map(|block| {
            let Mail { targets, senders, messages } = &mut self.bins[block];
            (block, Mail { targets: moved(targets), senders: moved(senders), messages: moved(messages) })
        })
    }
}

/// One thread's running total for every local vertex, in a superstep in which so much is sent that this beats bins.
pub(super) struct Totals<M> {
    pub messages: Vec<M>,
    /// The vertices that were sent something though their total is, or once was, the identity.
    pub marks: Bitset,
}
