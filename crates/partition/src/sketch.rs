//! A small weighted graph that stands for a large one, so that a rule can plan with all of it in view.

use rayon::prelude::*;

/// A graph whose *nodes* are groups of vertices, and whose *links* count the edges between groups, or a sample of them.
#[derive(Clone, Debug, Default)]
pub struct Sketch {
    sizes: Vec<u64>,
    starts: Vec<usize>,
    links: Vec<(u32, u32)>,
}

impl Sketch {
    /// Takes each edge once, in any order.
    pub(crate) fn new(sizes: Vec<u64>, edges: &[[u32; 2]]) -> Self {
        let mut arcs: Vec<u64> = Vec::with_capacity(2 * edges.len());
        arcs.extend(edges.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).map(|[a, b]| u64::from(a) << 32 | u64::from(b)));
        arcs.par_sort_unstable();
        let starts = (0..=sizes.len() as u64).map(|node| arcs.partition_point(|&arc| arc >> 32 < node));
        let mut sketch = Self { starts: vec![0], links: Vec::with_capacity(arcs.len()), ..Self::default() };
        for bounds in starts.collect::<Vec<_>>().windows(2) {
            let repeats = arcs[bounds[0]..bounds[1]].chunk_by(u64::eq);
            sketch.links.extend(repeats.map(|same| (same[0] as u32, same.len() as u32)));
            sketch.starts.push(sketch.links.len());
        }
        Self { sizes, ..sketch }
    }

    /// How many vertices each node stands for.
    #[inline]
    pub fn sizes(&self) -> &[u64] {
        &self.sizes
    }

    /// The other end and the weight of each of a node's links.
    #[inline]
    pub fn links(&self, node: u32) -> &[(u32, u32)] {
        &self.links[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    pub(crate) fn nodes(&self) -> std::ops::Range<u32> {
        0..self.sizes.len() as u32
    }

    /// About how long it takes to go over it.
    pub(crate) fn work(&self) -> usize {
        self.links.len() + 8 * self.sizes.len()
    }

    /// Merges the nodes of each of `count` groups, and leaves out those whose group is past that.
    pub(crate) fn contracted(&self, groups: &[u32], count: usize) -> Self {
        let mut members: Vec<u32> = self.nodes().filter(|&node| (groups[node as usize] as usize) < count).collect();
        members.sort_by_key(|&node| groups[node as usize]);
        let (mut merged, mut weights) = (Self { starts: vec![0], ..Self::default() }, Tally::new(count));
        for members in members.chunk_by(|&a, &b| groups[a as usize] == groups[b as usize]) {
            for &(other, weight) in members.iter().flat_map(|&node| self.links(node)) {
                let group = groups[other as usize];
                if (group as usize) < count && group as usize != merged.sizes.len() {
                    weights.add(group, weight);
                }
            }
            merged.links.extend(weights.drain());
            merged.starts.push(merged.links.len());
            merged.sizes.push(members.iter().map(|&node| self.sizes[node as usize]).sum());
        }
        merged
    }
}

/// Sums by key, which cost in proportion to the keys that are used.
pub(crate) struct Tally {
    sums: Vec<u32>,
    used: Vec<u32>,
}

impl Tally {
    pub fn new(keys: usize) -> Self {
        Self { sums: vec![0; keys], used: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, key: u32, amount: u32) {
        let sum = &mut self.sums[key as usize];
        if *sum == 0 {
            self.used.push(key);
        }
        *sum = sum.saturating_add(amount);
    }

    /// Each key with its sum. It must be read to its end.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, u32)> {
        self.used.drain(..).map(|key| (key, std::mem::take(&mut self.sums[key as usize])))
    }
}
