//! A vertex's edges with whole weights, and their sums by community.

use std::ops::Range;

use pregolya_engine::{Adjacency, EdgeLists, Facts, Layouts, Link, Weight};

/// So many masters fetch what they will need side by side.
pub(super) const WAVE: usize = 32;

/// How a level's weights become whole numbers.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Ones,
    /// Times both, since their product may be out of range.
    By([f64; 2]),
    AsTheyAre,
}

/// The edges of a partition's masters, in both directions.
#[derive(Clone, Copy)]
pub(super) struct Edges<'a, W> {
    /// An undirected graph has only the first.
    ways: [Option<EdgeLists<'a, W>>; 2],
    scale: Scale,
}

impl<'a, W: Weight> Edges<'a, W> {
    pub fn new(layouts: &'a Layouts<W>, facts: &Facts, scale: Scale) -> Self {
        Self { ways: layouts.both_ways(facts.undirected).map(|edges| edges.map(Adjacency::lists)), scale }
    }

    #[inline(always)]
    fn links(&self, master: u32) -> [&'a [Link<W>]; 2] {
        [self.ways[0].map_or(&[][..], |edges| edges.of(master)), self.ways[1].map_or(&[][..], |edges| edges.of(master))]
    }

    /// Visits the other end and the weight of each of a master's edges. A loop counts twice.
    #[inline(always)]
    pub fn for_each(&self, master: u32, mut visit: impl FnMut(u32, u64)) {
        let looped = if self.ways[1].is_none() { master } else { u32::MAX };
        for links in self.links(master) {
            let edges =
                links.iter().map(|&link| (link.neighbour, link.value(), 1 + u8::from(link.neighbour == looped)));
            match self.scale {
                Scale::Ones => edges.for_each(|(other, _, ends)| visit(other, ends.into())),
                Scale::By([a, b]) => edges.for_each(|(other, weight, ends)| {
                    visit(other, ((weight * a * b + 0.5) as i64 as u64).max((weight > 0.0).into()) * u64::from(ends))
                }),
                // A partition's part of a loop may be a half.
                Scale::AsTheyAre => {
                    edges.for_each(|(other, weight, ends)| visit(other, (weight * f64::from(ends)) as i64 as u64))
                }
            }
        }
    }

    #[inline]
    pub fn strength(&self, master: u32) -> u64 {
        let mut sum = 0;
        self.for_each(master, |_, weight| sum += weight);
        sum
    }

    #[inline(always)]
    pub fn any(&self, master: u32, is_wanted: impl Fn(u32) -> bool) -> bool {
        let [outward, inward] = self.links(master);
        outward.iter().any(|link| is_wanted(link.neighbour)) || inward.iter().any(|link| is_wanted(link.neighbour))
    }

    /// Lists the first few neighbours of the masters at some positions, and starts to fetch those of the next.
    #[inline]
    pub fn first_neighbours(&self, masters: &[u32], positions: Range<usize>, others: &mut Vec<u32>) {
        others.clear();
        for edges in self.ways.iter().flatten() {
            for position in positions.clone() {
                edges.look_ahead(masters, position);
                others.extend(edges.of(masters[position]).iter().take(8).map(|link| link.neighbour));
            }
        }
    }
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
    pub fn gather<W: Weight>(&mut self, edges: &Edges<'_, W>, master: u32, key: impl Fn(u32) -> (u32, bool)) {
        let most: usize = edges.links(master).iter().map(|links| links.len()).sum();
        let mut len = self.terms.len();
        self.terms.resize(len + most, (0, 0));
        let terms = &mut self.terms[..];
        edges.for_each(master, |other, weight| {
            let (key, is_wanted) = key(other);
            terms[len] = (key, weight);
            len += usize::from(is_wanted & (weight > 0));
        });
        self.terms.truncate(len);
    }

    /// Merges the terms that have the same key.
    #[inline]
    pub fn merge(&mut self) {
        if self.terms.len() < 2 {
            return;
        }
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
