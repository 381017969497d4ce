//! Random numbers that depend on the seed, the superstep and the vertex, and never on a thread or a partition.

use pregolya_graph::{IdRef, mix};

/// A stream of random numbers for one vertex in one superstep. It is not for secrets.
#[derive(Clone, Debug)]
pub struct Random {
    key: u64,
    drawn: u64,
}

impl Random {
    pub(crate) fn new(seed: u64, superstep: u64, vertex: IdRef<'_>) -> Self {
        Self { key: mix(mix(mix(seed) ^ superstep) ^ vertex.stable_hash()), drawn: 0 }
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.drawn += 1;
        mix(self.key ^ mix(self.drawn))
    }

    /// A float from 0 to below 1.
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An integer from 0 to below `bound`, or 0 if that is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// One of the items, if there are any.
    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }
}
