//! Union-find that many threads use at once.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pregolya_graph::memory::{huge_vec, prefetch};
use rayon::prelude::*;

/// Sets of local indices. Each is named by its least member, so the names do not depend on the order of the joins.
pub struct DisjointSets {
    /// A parent is always below its child, so a stale read is still an ancestor, and no ordering is needed.
    parents: Vec<AtomicU32>,
}

impl DisjointSets {
    /// Each of `0..len` in a set of its own.
    pub fn new(len: usize) -> Self {
        let mut parents = huge_vec(len);
        parents.extend((0..len as u32).map(AtomicU32::new));
        Self { parents }
    }

    /// The least member of the set that holds `member`.
    #[inline]
    pub fn find(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.parents[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    /// Joins the sets of two members.
    #[inline]
    pub fn join(&self, mut a: u32, mut b: u32) {
        loop {
            (a, b) = (self.find(a), self.find(b));
            let (low, high) = (a.min(b), a.max(b));
            if low == high || self.parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }

    /// Joins the sets of each pair. This is faster than one join at a time.
    pub fn join_all(&self, pairs: &[[u32; 2]]) {
        const AHEAD: usize = 32;
        let parents = &self.parents[..];
        for (position, &[a, b]) in pairs.iter().enumerate() {
            if let Some(later) = pairs.get(position + AHEAD) {
                later.iter().for_each(|&member| prefetch(parents, member as usize));
            }
            if parents[a as usize].load(Relaxed) != parents[b as usize].load(Relaxed) {
                self.join(a, b);
            }
        }
    }

    /// For each member, what `label` makes of the name of its set.
    pub fn labels<T: Send>(&self, label: impl Fn(u32) -> T + Sync) -> Vec<T> {
        let mut labels = huge_vec(self.parents.len());
        let members = (0..self.parents.len() as u32).into_par_iter().with_min_len(1 << 12);
        labels.par_extend(members.map(|member| label(self.find(member))));
        labels
    }
}
