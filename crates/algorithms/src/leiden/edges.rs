//! A vertex's edges with whole weights, and their sums by community.

use pregolya_engine::{Facts, Partition, with_layouts};

/// How a level's weights become whole numbers.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Ones,
    /// Times both, since their product may be out of range.
    By([f64; 2]),
    AsTheyAre,
}

/// Visits the other end and the weight of each of a master's edges, in both directions. A loop counts twice.
#[inline(always)]
pub(super) fn for_each_edge(
    partition: &Partition,
    (facts, scale): (&Facts, Scale),
    master: u32,
    mut visit: impl FnMut(u32, u64),
) {
    let looped = if facts.undirected { master } else { u32::MAX };
    with_layouts!(partition.layouts(), layouts => {
        for edges in layouts.both_ways(facts.undirected).into_iter().flatten() {
            let edges = edges.of(master).iter().map(|&link| (link.neighbour, link.value(), 1 + u8::from(link.neighbour == looped)));
            match scale {
                Scale::Ones => edges.for_each(|(other, _, ends)| visit(other, ends.into())),
                Scale::By([a, b]) => edges.for_each(|(other, weight, ends)| visit(other, ((weight * a * b + 0.5) as i64 as u64).max((weight > 0.0).into()) * u64::from(ends))),
                // A partition's part of a loop may be a half.
                Scale::AsTheyAre => edges.for_each(|(other, weight, ends)| visit(other, (weight * f64::from(ends)) as i64 as u64)),
            }
        }
    });
}

/// Sums by key, in a table that fits the keys of one vertex and so stays in the cache.
#[derive(Default)]
pub(super) struct Sums {
    pub terms: Vec<(u32, u64)>,
    table: Vec<u32>,
}

impl Sums {
    /// Adds a term for each of a master's edges that has weight and whose other end `key` accepts.
    #[inline(always)]
    pub fn gather(
        &mut self,
        partition: &Partition,
        (facts, scale): (&Facts, Scale),
        master: u32,
        key: impl Fn(u32) -> (u32, bool),
    ) {
        let most: usize = with_layouts!(partition.layouts(), layouts => {
            layouts.both_ways(facts.undirected).into_iter().flatten().map(|edges| edges.of(master).len()).sum()
        });
        let mut len = self.terms.len();
        self.terms.resize(len + most, (0, 0));
        let terms = &mut self.terms[..];
        for_each_edge(partition, (facts, scale), master, |other, weight| {
            let (key, is_wanted) = key(other);
            terms[len] = (key, weight);
            len += usize::from(is_wanted & (weight > 0));
        });
        self.terms.truncate(len);
    }

    /// Merges the terms that have the same key.
    #[inline]
    pub fn merge(&mut self) {
        let size = (4 * self.terms.len()).next_power_of_two().max(16);
        self.table.clear();
        self.table.resize(size, u32::MAX);
        let (terms, table, mut len) = (&mut self.terms[..], &mut self.table[..], 0);
        for position in 0..terms.len() {
            let (key, weight) = terms[position];
            let mut slot = (u64::from(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - size.ilog2())) as usize;
            // A free slot leads to this new term, so that only a clash takes a branch.
            terms[len] = (key, 0);
            let mut at = (table[slot] as usize).min(len);
            while terms[at].0 != key {
                slot = (slot + 1) & (size - 1);
                at = (table[slot] as usize).min(len);
            }
            table[slot] = at as u32;
            terms[at].1 += weight;
            len += usize::from(at == len);
        }
        self.terms.truncate(len);
    }
}
