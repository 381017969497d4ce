//! How a graph is cut.

use pregolya_graph::Ordinal;

/// One end of an edge that is being placed.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    /// The vertex.
    pub vertex: Ordinal,
    /// The partition of its master.
    pub master: usize,
}

/// A master rule and an edge rule. Any pair gives the same results; they decide only who does the work.
pub trait Rules: Sync {
    /// The partition of the master of one of `vertices` vertices.
    fn master(&self, vertex: Ordinal, vertices: u64, partitions: usize) -> usize;

    /// The partition that holds a directed edge.
    fn owner(&self, source: Endpoint, target: Endpoint, partitions: usize) -> usize;
}

/// Equal ranges of ordinals, with each edge at the master of its source.
#[derive(Clone, Copy, Debug)]
pub struct Contiguous;

impl Rules for Contiguous {
    fn master(&self, vertex: Ordinal, vertices: u64, partitions: usize) -> usize {
        (vertex.0 / vertices.div_ceil(partitions as u64)) as usize
    }

    fn owner(&self, source: Endpoint, _: Endpoint, _: usize) -> usize {
        source.master
    }
}
