//! Takes out the vertices that have no edge from, or none to, what is left. Each is a component by itself.

use pregolya_engine::{Bitset, Buffer, Partition, Weight, has_bit, set_bit};
use serde::{Deserialize, Serialize};

use super::{OPEN, Ways};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Trimming {
    /// The local vertices that are known here to have their component.
    pub closed: Bitset,
    /// Forwards and backwards, how many of each master's first edges lead to those. No edge is passed twice.
    passed: Buffer<[usize; 2]>,
}

impl Trimming {
    pub fn new(partition: &Partition) -> Self {
        Self { closed: Bitset::new(partition.local_vertices()), passed: Buffer::zeroed(partition.masters().len()) }
    }

    /// Goes over the masters once. Gives those that have got their component since the last time, and counts the open.
    pub fn sweep<W: Weight>(
        &mut self,
        partition: &Partition,
        ways: Ways<'_, W>,
        labels: &mut [u64],
    ) -> (Vec<u32>, u64) {
        let (closed, passed, mut fresh, mut open) = (self.closed.words_mut(), &mut self.passed[..], Vec::new(), 0);
        for (master, label) in (0u32..).zip(labels) {
            if has_bit(closed, master) {
                continue;
            }
            let is_dead_end = |way: usize| {
                let (passed, edges) = (&mut passed[master as usize][way], ways[way].of(master));
                let others = edges[*passed..].iter().map(|link| link.neighbour);
                *passed += others.take_while(|&other| other == master || has_bit(closed, other)).count();
                *passed == edges.len()
            };
            if *label == OPEN && (0..2).any(is_dead_end) {
                *label = partition.ordinal(master).0;
            }
            if *label == OPEN {
                open += 1;
            } else {
                set_bit(closed, master);
                fresh.push(master);
            }
        }
        (fresh, open)
    }
}
