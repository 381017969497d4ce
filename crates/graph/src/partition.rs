//! One partition: the unit of placement, logging and recovery.

use std::ops::Range;

use rayon::prelude::*;

use crate::neighbours::Simple;
use crate::ordered::Order;
use crate::{
    AnyLayouts, Ascending, Buffer, EdgeChunk, Mapped, Mirrors, Neighbours, OrderedEdges, Ordinal, StoredEdges,
    with_layouts,
};

/// Some of a graph's edges, the vertices whose values live here (masters), and the other ends of those edges (mirrors).
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Partition {
    index: usize,
    masters: Ascending,
    mirrors: Mirrors,
    pub(crate) layouts: AnyLayouts,
    pub(crate) order: Option<Order>,
    pub(crate) simple: Option<Simple>,
    pub(crate) out_degrees: Option<Buffer<u32>>,
    pub(crate) out_weights: Option<Buffer<f64>>,
}

impl Partition {
    /// Takes edges between local indices: the positions in `masters`, followed by the mirrors.
    pub fn new(index: usize, masters: Ascending, mirrors: Mirrors, edges: Vec<EdgeChunk>) -> Self {
        Self {
            index,
            masters,
            mirrors,
            layouts: AnyLayouts::new(edges),
            order: None,
            simple: None,
            out_degrees: None,
            out_weights: None,
        }
    }

    /// A partition whose edges are in a mapped file, if they are valid.
    pub fn mapped(index: usize, masters: Ascending, mirrors: Mirrors, edges: &StoredEdges<Mapped>) -> Option<Self> {
        let layouts = AnyLayouts::mapped(edges, masters.len() + mirrors.ordinals.len())?;
        Some(Self { layouts, ..Self::new(index, masters, mirrors, Vec::new()) })
    }

    /// Which partition this is, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The ordinals of the masters. A master's position here is its local index.
    #[inline]
    pub fn masters(&self) -> &Ascending {
        &self.masters
    }

    /// The mirrors, and the calls that sync them with their masters.
    #[inline]
    pub fn mirrors(&self) -> &Mirrors {
        &self.mirrors
    }

    /// The local indices of the mirrors.
    pub fn mirror_indices(&self) -> Range<u32> {
        self.masters.len() as u32..self.local_vertices() as u32
    }

    /// How many masters and mirrors there are.
    #[inline]
    pub fn local_vertices(&self) -> usize {
        self.masters.len() + self.mirrors.ordinals.len()
    }

    /// The ordinal of a master or mirror.
    #[inline]
    pub fn ordinal(&self, local: u32) -> Ordinal {
        Ordinal(match (local as usize).checked_sub(self.masters.len()) {
            Some(mirror) => self.mirrors.ordinals[mirror],
            None => self.masters.get(local as usize),
        })
    }

    /// The ordinals of the masters and mirrors, ascending, and the local index of each; or none, if there are no mirrors.
    pub fn in_ordinal_order(&self) -> (Ascending, Vec<u32>) {
        if self.mirror_indices().is_empty() {
            return (self.masters.clone(), Vec::new());
        }
        let mut locals: Vec<u32> = (0..self.local_vertices() as u32).collect();
        locals.par_sort_by_key(|&local| self.ordinal(local));
        (locals.iter().map(|&local| self.ordinal(local).0).collect::<Vec<_>>().into(), locals)
    }

    /// The ordinals of the masters and mirrors, ascending, and the position there of each local index; or none, if there
    /// are no mirrors.
    pub fn ranks(&self) -> (Ascending, Vec<u32>) {
        let (ordinals, locals) = self.in_ordinal_order();
        (ordinals, ranks_of(&locals))
    }

    /// Each master's distinct neighbours, if they were asked for.
    #[inline]
    pub fn neighbours(&self) -> Neighbours<'_> {
        self.simple.as_ref().map(Simple::view).unwrap_or_default()
    }

    /// The local edges.
    #[inline]
    pub fn layouts(&self) -> &AnyLayouts {
        &self.layouts
    }

    /// The out-edges in order, if they were asked for.
    pub fn ordered_edges(&self) -> Option<OrderedEdges<'_>> {
        with_layouts!(&self.layouts, layouts => Some(self.order.as_ref()?.of(layouts.out_edges()?)))
    }

    /// The edges as they were read, if they are still kept so, as they are when they have records.
    pub fn stream(&self) -> &[EdgeChunk] {
        with_layouts!(&self.layouts, layouts => layouts.stream()).unwrap_or_default()
    }

    /// Each master's count of out-edges in the whole graph; empty unless degrees were asked for.
    #[inline]
    pub fn out_degrees(&self) -> &[u32] {
        self.out_degrees.as_deref().unwrap_or_default()
    }

    /// Each master's sum of out-weights in the whole graph, if degrees were asked for and there are weights.
    #[inline]
    pub fn out_weights(&self) -> Option<&[f64]> {
        self.out_weights.as_deref()
    }

    /// Each local vertex's count of out-edges here, from whichever layout there is.
    pub fn local_out_degrees(&self) -> Buffer<u32> {
        let mut degrees = Buffer::<u32>::zeroed(self.local_vertices());
        let count = |degree: &mut u32, _| *degree = degree.saturating_add(1);
        with_layouts!(&self.layouts, layouts => layouts.fold_out_edges(&mut degrees, count));
        degrees
    }

    /// Gives the edge stream to `visit` in pieces, on many threads. It is empty unless it was asked for.
    pub fn for_each_chunk(&self, visit: impl Fn(&EdgeChunk) + Sync) {
        with_layouts!(&self.layouts, layouts => layouts.for_each_chunk(&visit));
    }
}

/// The position of each local index in a list of them all.
pub(crate) fn ranks_of(locals: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; locals.len()];
    locals.iter().zip(0..).for_each(|(&local, rank)| ranks[local as usize] = rank);
    ranks
}
