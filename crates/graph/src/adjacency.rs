//! Each vertex's edges side by side: the layout for supersteps in which few vertices are active.

use std::borrow::Borrow;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::blocks::{Blocks, End};
use crate::memory::prefetch;
use crate::{Buffer, EdgeChunk, Mapped, Weight, is_weight};

/// An edge, seen from one of its ends.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Link<W> {
    /// The local index of the other end.
    pub neighbour: u32,
    /// The weight.
    pub weight: W,
}

impl<W: Weight> Link<W> {
    /// The weight, as a float.
    #[inline(always)]
    pub fn value(self) -> f64 {
        { self.weight }.value()
    }
}

/// The out-edges, or the in-edges, of every local vertex. A vertex's edges are in no particular order.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(bound = "W: Weight")]
pub struct Adjacency<W> {
    starts: Buffer<usize>,
    links: Buffer<Link<W>>,
}

/// An [`Adjacency`] as plain slices, for a loop to keep in registers. The default has no vertices.
#[derive(Clone, Copy)]
pub struct EdgeLists<'a, W> {
    starts: &'a [usize],
    links: &'a [Link<W>],
}

impl<W> Default for EdgeLists<'_, W> {
    fn default() -> Self {
        Self { starts: &[], links: &[] }
    }
}

impl<'a, W> EdgeLists<'a, W> {
    /// The edges of one vertex.
    #[inline(always)]
    pub fn of(&self, vertex: u32) -> &'a [Link<W>] {
        &self.links[self.starts[vertex as usize]..self.starts[vertex as usize + 1]]
    }

    /// Starts to fetch what the vertices some way after a position in a list will need.
    #[inline(always)]
    pub fn look_ahead(&self, vertices: &[u32], position: usize) {
        if let Some(&later) = vertices.get(position + 16) {
            prefetch(self.starts, later as usize + 1);
        }
        if let Some(&start) = vertices.get(position + 6).and_then(|&nearer| self.starts.get(nearer as usize)) {
            prefetch(self.links, start);
        }
    }
}

impl<W: Weight> Adjacency<W> {
    pub(crate) fn build(chunks: Vec<impl Borrow<EdgeChunk> + Send>, by: End, vertices: usize) -> Self {
        // Both passes write to a few hundred or thousand places at once.
        let bits = (vertices / 256).max(1).ilog2().clamp(10, 16);
        let mut starts = Buffer::zeroed(vertices + 1);
        let blocks = Blocks::<W>::group(chunks, by, vertices, bits);
        let links = blocks.sort_each(starts[1..].chunks_mut(1 << bits), |block, ends, links| {
            let link = |entry: crate::blocks::Entry<W>| Link { neighbour: entry.other, weight: entry.weight };
            block.counting_sort(ends, links, |entry| entry.place.into(), link);
            ends.iter_mut().for_each(|end| *end += block.start);
        });
        Self { starts, links }
    }

    /// Where the edges of each vertex start in [`Self::links`], and where those of the last end.
    #[inline]
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// All edges.
    #[inline]
    pub fn links(&self) -> &[Link<W>] {
        &self.links
    }

    /// The same, for a loop over many vertices.
    #[inline(always)]
    pub fn lists(&self) -> EdgeLists<'_, W> {
        EdgeLists { starts: &self.starts, links: &self.links }
    }

    /// How many bytes tiles would take while they are built, if these edges are mapped and so take none.
    pub(crate) fn cost_of_tiles(&self) -> Option<usize> {
        self.links.is_mapped().then(|| self.links.len() * (size_of::<Link<W>>() + 10))
    }

    /// The edges of one vertex.
    #[inline(always)]
    pub fn of(&self, vertex: u32) -> &[Link<W>] {
        self.lists().of(vertex)
    }

    /// Puts each vertex's edges in the order of `rank` of their other ends, and then of their weights.
    pub(crate) fn sort(&mut self, rank: impl Fn(u32) -> u32 + Sync) {
        const BLOCK: usize = 1 << 10;
        let (vertices, mut rest) = (self.starts.len() - 1, &mut self.links[..]);
        let blocks = (0..vertices).step_by(BLOCK).map(|first| &self.starts[first..=vertices.min(first + BLOCK)]);
        let blocks =
            blocks.filter_map(|starts| Some((starts, rest.split_off_mut(..starts[starts.len() - 1] - starts[0])?)));
        blocks.collect::<Vec<_>>().into_par_iter().for_each(|(starts, links)| {
            for bounds in starts.windows(2) {
                let key = |&link: &Link<W>| (rank(link.neighbour), link.value().to_bits());
                links[bounds[0] - starts[0]..bounds[1] - starts[0]].sort_unstable_by_key(key);
            }
        });
    }

    /// Folds the weights of each vertex's edges into its item of `totals`.
    pub(crate) fn fold<T: Send>(&self, totals: &mut [T], add: impl Fn(&mut T, f64) + Sync) {
        totals.par_iter_mut().take(self.starts.len() - 1).enumerate().with_min_len(1 << 12).for_each(
            |(vertex, total)| {
                self.of(vertex as u32).iter().for_each(|link| add(total, link.value()));
            },
        );
    }

    /// The edges as chunks, each made when it is asked for. If they go `both_ways`, one direction stands for both.
    pub(crate) fn chunks(&self, both_ways: bool) -> impl IndexedParallelIterator<Item = EdgeChunk> {
        const EDGES: usize = 1 << 16;
        let (starts, links) = (&self.starts[..], &self.links[..]);
        links.par_chunks(EDGES).enumerate().map(move |(index, links)| {
            let (first, mut ends, mut weights) =
                (index * EDGES, vec![[0; 2]; links.len()], vec![W::zeroed(); links.len()]);
            let (mut source, mut at, mut kept) = (starts.partition_point(|&start| start <= first) - 1, 0, 0);
            while at < links.len() {
                let end = (starts[source + 1] - first).min(links.len());
                for &link in &links[std::mem::replace(&mut at, end)..end] {
                    (ends[kept], weights[kept]) = ([source as u32, link.neighbour], link.weight);
                    kept += usize::from(!both_ways | (source as u32 <= link.neighbour));
                }
                source += 1;
            }
            let weights = W::wrap(weights[..kept].to_vec().into());
            EdgeChunk { ends: ends[..kept].to_vec().into(), weights, both_ways, ..EdgeChunk::default() }
        })
    }

    /// The bytes of the starts and of the links.
    pub(crate) fn bytes(&self) -> [&[u8]; 2] {
        [bytemuck::cast_slice(&self.starts), bytemuck::cast_slice(&self.links)]
    }

    /// What [`Self::bytes`] gave, if it is the edges of this many vertices.
    pub(crate) fn mapped([starts, links]: &[Mapped; 2], vertices: usize) -> Option<Self> {
        let (starts, links): (Buffer<usize>, Buffer<Link<W>>) = (starts.buffer()?, links.buffer()?);
        let usable = |link: &Link<W>| ((link.neighbour as usize) < vertices) & is_weight(link.value());
        let valid = starts.len() == vertices + 1
            && (starts[0], starts[vertices]) == (0, links.len())
            && starts.is_sorted()
            && links.par_chunks(1 << 16).all(|links| links.iter().fold(true, |all, link| all & usable(link)));
        valid.then_some(Self { starts, links })
    }
}
