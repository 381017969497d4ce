//! Edges in no order, as they were read: the layout from which the others are built.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::memory::prefetch;
use crate::{Buffer, Texts, Weight, WeightWidth, Weights};

/// A run of edges between local indices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EdgeChunk {
    /// The source and target of each edge.
    pub ends: Buffer<[u32; 2]>,
    /// The weight of each edge.
    pub weights: Weights,
    /// What was kept of each edge's row, if anything.
    pub records: Texts,
    /// Whether each edge also stands for its reverse. A self-loop is still one edge.
    pub both_ways: bool,
}

impl EdgeChunk {
    pub(crate) fn from_edges<W: Weight>(edges: impl Iterator<Item = (u32, u32, W)>, both_ways: bool) -> Self {
        let kept = edges.filter(|&(source, target, _)| !both_ways || source <= target);
        let (ends, weights): (Vec<_>, Vec<_>) = kept.map(|(source, target, weight)| ([source, target], weight)).unzip();
        Self { ends: ends.into(), weights: W::wrap(weights.into()), records: Texts::default(), both_ways }
    }

    /// Edges with their weights, which must be finite and not negative.
    pub fn weighted(ends: &[[u32; 2]], weights: &[f64]) -> Self {
        Self { ends: Buffer::copied(ends), weights: Weights::of(WeightWidth::of(weights), weights), ..Self::default() }
    }

    /// Gives each chunk to `visit`, on many threads.
    pub fn for_each(chunks: &[Self], visit: impl Fn(&Self) + Sync) {
        chunks.par_iter().with_max_len(1).for_each(&visit);
    }

    /// Replaces every endpoint `v` with `names[v]`.
    pub fn rename(chunks: &mut [Self], names: &[u32]) {
        const AHEAD: usize = 64;
        chunks.par_iter_mut().for_each(|chunk| {
            let ends = chunk.ends.as_flattened_mut();
            for position in 0..ends.len() {
                if let Some(&later) = ends.get(position + AHEAD) {
                    prefetch(names, later as usize);
                }
                ends[position] = names[ends[position] as usize];
            }
        });
    }

    /// Replaces every endpoint `v` with `names[v]`, and leaves out the edges at one that has none.
    pub fn renamed_where(&self, names: &[Option<u32>]) -> Self {
        let renamed = |(at, ends): (usize, &[u32; 2])| Some((at, [names[ends[0] as usize]?, names[ends[1] as usize]?]));
        let (kept, ends): (Vec<usize>, Vec<[u32; 2]>) = self.ends.iter().enumerate().filter_map(renamed).unzip();
        let weights: Vec<f64> = kept.iter().map(|&at| self.weights.get(at)).collect();
        let (weights, records) = (Weights::of(self.weights.width(), &weights), self.records.select(kept.into_iter()));
        Self { ends: Buffer::of_edges(&ends), weights, records, both_ways: self.both_ways }
    }

    /// Visits each directed edge: source, target and weight.
    #[inline]
    pub(crate) fn for_each_directed<W: Weight>(&self, mut visit: impl FnMut(u32, u32, W)) {
        let weights = self.weights.widened::<W>(self.ends.len());
        let both_ways = self.both_ways;
        for (&[source, target], &weight) in self.ends.iter().zip(&*weights) {
            visit(source, target, weight);
            if both_ways && source != target {
                visit(target, source, weight);
            }
        }
    }
}
