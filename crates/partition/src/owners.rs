//! The built-in edge rules.

use crate::{EdgeRule, Endpoint, Totals};

/// With the master of the source.
pub struct Source;

impl EdgeRule for Source {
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
        if source.degree > totals.threshold { target.master } else { source.master }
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

/// With the endpoint of lower degree, or of lower id if the degrees are equal.
pub struct LowDegree;

impl EdgeRule for LowDegree {
    fn owner(&self, source: Endpoint, target: Endpoint, _: &Totals) -> usize {
        if (source.degree, source.vertex) < (target.degree, target.vertex) { source.master } else { target.master }
    }

    fn sees_degrees(&self) -> bool {
        true
    }
}
