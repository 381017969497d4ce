//! Each master's out-edges in the order of their targets' ids, whatever type their weights have.

use std::ops::Range;

use crate::{Adjacency, IdRef, LocalIds, Weight};

/// A partition's out-edges, by source and then by target. An edge is known by its position in that order.
#[derive(Clone, Copy)]
pub struct OrderedEdges<'a> {
    /// The ids of the local vertices.
    pub ids: &'a LocalIds,
    starts: &'a [usize],
    targets: Targets<'a>,
}

impl<'a> OrderedEdges<'a> {
    pub(crate) fn new<W: Weight>(edges: &'a Adjacency<W>, ids: &'a LocalIds) -> Self {
        let targets = Targets { links: bytemuck::cast_slice(edges.links()), stride: size_of::<crate::Link<W>>() };
        Self { ids, starts: edges.starts(), targets }
    }

    /// How many edges there are.
    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// The positions of the edges of a range of vertices.
    #[inline]
    pub fn span(&self, vertices: Range<u32>) -> Range<usize> {
        self.starts[vertices.start as usize]..self.starts[vertices.end as usize]
    }

    /// The targets of all edges from a position on.
    #[inline]
    pub fn targets_from(&self, position: usize) -> Targets<'a> {
        Targets { links: &self.targets.links[position * self.targets.stride..], ..self.targets }
    }

    /// The ids of a vertex's targets.
    pub fn target_ids(&self, vertex: u32) -> impl Iterator<Item = IdRef<'a>> + use<'a> {
        let Self { ids, targets, .. } = *self;
        self.span(vertex..vertex + 1).filter_map(move |position| targets.get(position)).map(|target| ids.id(target))
    }
}

/// The local indices of the targets of a run of edges.
#[derive(Clone, Copy, Default)]
pub struct Targets<'a> {
    links: &'a [u8],
    stride: usize,
}

impl Targets<'_> {
    /// The target at a position.
    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<u32> {
        self.links.windows(4).nth(position * self.stride).map(bytemuck::pod_read_unaligned)
    }
}
