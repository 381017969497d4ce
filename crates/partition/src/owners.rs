//! The built-in edge rules.

use std::hint::select_unpredictable;

use crate::{EdgeRule, Endpoint, Totals};

/// With the master of the source.
pub struct Source;

impl EdgeRule for Source {
    fn keeps_at_source(&self) -> bool {
        true
    }

    fn owner(&self, source: Endpoint, _: Endpoint, _: &Totals) -> usize {
        source.master
    }
}

/// With the master of the target.
pub struct Target;

impl EdgeRule for Target {
    fn owner(&self, _: Endpoint, target: Endpoint, _: &Totals) -> usize {
        target.master
    }

    fn counts_in_degrees(&self) -> bool {
        true
    }
}

/// With the source, unless that is a hub: then with the target.
pub struct Hybrid;

impl EdgeRule for Hybrid {
    fn owner(&self, source: Endpoint, target: Endpoint, totals: &Totals) -> usize {
        select_unpredictable(source.degree > totals.threshold, target.master, source.master)
    }

    fn sees_degrees(&self) -> bool {
        true
    }
}

/// On a grid of partitions: in the row of the source's master, and the column of the target's.
pub struct Cartesian {
    columns: u32,
}

impl Cartesian {
    /// The squarest grid of this many partitions.
    pub fn new(partitions: usize) -> Self {
        Self {
            columns: (1..=partitions.isqrt()).rfind(|&columns| partitions.is_multiple_of(columns)).unwrap_or(1) as u32,
        }
    }

    /// How many columns it has.
    pub fn columns(&self) -> usize {
        self.columns as usize
    }
}

impl EdgeRule for Cartesian {
    fn owner(&self, source: Endpoint, target: Endpoint, _: &Totals) -> usize {
        (source.master as u32 / self.columns * self.columns + target.master as u32 % self.columns) as usize
    }
}

/// With the endpoint of lower degree. A tie goes to the lower partition if the sum of the two is even, else the higher.
pub struct LowDegree;

impl EdgeRule for LowDegree {
    fn owner(&self, source: Endpoint, target: Endpoint, _: &Totals) -> usize {
        // The master is the low bits of a key, so that the least key gives it without a branch.
        let flip = select_unpredictable((source.master ^ target.master) & 1 == 1, 0xffff, 0);
        let key = |end: Endpoint| end.degree << 16 | end.master as u64 ^ flip;
        usize::from((key(source).min(key(target)) ^ flip) as u16)
    }

    fn sees_degrees(&self) -> bool {
        true
    }
}
