//! Each master's out-edges in the order of their targets' ids, whatever type their weights have.

use std::ops::Range;

use crate::{Adjacency, Buffer, IdRef, LocalIds, Weight};

/// What a partition keeps beside its out-edges once they are in order.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Order {
    ids: LocalIds,
    /// The targets alone, unless the out-edges are just that already.
    targets: Buffer<u32>,
}

impl Order {
    pub fn new<W: Weight>(edges: &mut Adjacency<W>, ids: LocalIds) -> Self {
        edges.sort(|target| ids.rank(target));
        let mut targets = Buffer::zeroed(if bare_targets(edges).is_some() { 0 } else { edges.links().len() });
        targets.iter_mut().zip(edges.links()).for_each(|(target, link)| *target = link.neighbour);
        Self { ids, targets }
    }

    pub fn of<'a, W: Weight>(&'a self, edges: &'a Adjacency<W>) -> OrderedEdges<'a> {
        OrderedEdges { ids: &self.ids, starts: edges.starts(), targets: bare_targets(edges).unwrap_or(&self.targets) }
    }
}

fn bare_targets<W: Weight>(edges: &Adjacency<W>) -> Option<&[u32]> {
    bytemuck::try_cast_slice(edges.links()).ok().filter(|_| size_of::<W>() == 0)
}

/// A partition's out-edges, by source and then by target. An edge is known by its position in that order.
#[derive(Clone, Copy)]
pub struct OrderedEdges<'a> {
    /// The ids of the local vertices.
    pub ids: &'a LocalIds,
    /// The local index of each edge's target.
    pub targets: &'a [u32],
    starts: &'a [usize],
}

impl<'a> OrderedEdges<'a> {
    /// How many edges there are.
    pub fn count(&self) -> usize {
        self.targets.len()
    }

    /// The positions of the edges of a range of vertices.
    #[inline]
    pub fn span(&self, vertices: Range<u32>) -> Range<usize> {
        self.starts[vertices.start as usize]..self.starts[vertices.end as usize]
    }

    /// The ids of a vertex's targets.
    pub fn target_ids(&self, vertex: u32) -> impl Iterator<Item = IdRef<'a>> + use<'a> {
        let ids = self.ids;
        self.targets[self.span(vertex..vertex + 1)].iter().map(|&target| ids.id(target))
    }
}
