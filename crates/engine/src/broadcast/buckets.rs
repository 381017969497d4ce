//! Vertices that wait for their turn, by bucket of priority.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pregolya_graph::Facts;
use serde::{Deserialize, Serialize};

/// How many buckets ahead of the current one have a list of their own.
const NEAR: u64 = 1024;

/// How many buckets there are to a unit of priority.
///
/// A bucket should span a little more than the lightest edge of a typical vertex: in a wider one, vertices run before their best
/// message has come, and narrower ones only add supersteps.
pub(super) fn buckets_per_unit(facts: &Facts) -> f64 {
    let directed = facts.edges as f64 * if facts.undirected { 2.0 } else { 1.0 };
    let degree = (directed / facts.vertices.max(1) as f64).max(1.0);
    (degree / facts.typical_weight / 2.5).min(f64::MAX)
}

/// A vertex is not removed when it moves to a lower bucket; the caller skips it when its old one comes up.
#[derive(Serialize, Deserialize)]
pub(super) struct Buckets {
    current: u64,
    /// Bucket `b` is list `b % NEAR`.
    near: Vec<Vec<u32>>,
    /// How many vertices those lists hold.
    waiting: usize,
    far: BinaryHeap<Reverse<(u64, u32)>>,
}

impl Buckets {
    pub fn new() -> Self {
        Self { current: 0, near: vec![Vec::new(); NEAR as usize], waiting: 0, far: BinaryHeap::new() }
    }

    /// Adds a vertex to a bucket that has not passed.
    #[inline]
    pub fn push(&mut self, bucket: u64, vertex: u32) {
        if bucket - self.current < NEAR {
            self.near[(bucket % NEAR) as usize].push(vertex);
            self.waiting += 1;
        } else {
            self.far.push(Reverse((bucket, vertex)));
        }
    }

    /// The lowest bucket that is not empty.
    pub fn lowest(&self) -> Option<u64> {
        let mut ahead = self.current..self.current + if self.waiting > 0 { NEAR } else { 0 };
        let near = ahead.find(|bucket| !self.near[(bucket % NEAR) as usize].is_empty());
        near.or(self.far.peek().map(|far| far.0.0))
    }

    /// Moves on to a bucket, which must not be above the lowest, and puts its vertices into `vertices`.
    pub fn open(&mut self, bucket: u64, vertices: &mut Vec<u32>) {
        self.current = bucket;
        while let Some(&Reverse((bucket, vertex))) = self.far.peek().filter(|far| far.0.0 - self.current < NEAR) {
            self.far.pop();
            self.push(bucket, vertex);
        }
        vertices.clear();
        std::mem::swap(&mut self.near[(bucket % NEAR) as usize], vertices);
        self.waiting -= vertices.len();
    }
}
