//! Each master's distinct neighbours: the layout for programs on the graph without repeated edges and loops.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::memory::prefetch;
use crate::partition::ranks_of;
use crate::{Adjacency, Buffer, Weight};

const BLOCK: usize = 1 << 11;

/// A master's neighbours are in three runs, each in id order: those that it only has edges to, those that it has edges
/// both to and from, and those that it only has edges from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Simple {
    starts: Buffer<usize>,
    /// Where the second and third run start within each list. Empty if the graph is undirected.
    splits: Buffer<[u32; 2]>,
    targets: Buffer<u32>,
}

impl Simple {
    /// `locals` are the local indices in id order, unless they are so already.
    pub fn new<W: Weight>(
        out_edges: &Adjacency<W>,
        in_edges: Option<&Adjacency<W>>,
        masters: usize,
        locals: &[u32],
    ) -> Self {
        let ranks = ranks_of(locals);
        let room = |master: usize| out_edges.starts()[master] + in_edges.map_or(0, |edges| edges.starts()[master]);
        let (mut starts, mut targets) = (Buffer::zeroed(masters + 1), Buffer::for_edges(room(masters)));
        let mut splits = Buffer::zeroed(if in_edges.is_some() { masters } else { 0 });
        let (mut rest, mut split_blocks) = (&mut targets[..], splits.chunks_mut(BLOCK));
        let blocks = starts[1..].chunks_mut(BLOCK).zip((0..).step_by(BLOCK)).filter_map(|(ends, first)| {
            Some((
                first,
                rest.split_off_mut(..room(first + ends.len()) - room(first))?,
                ends,
                split_blocks.next().unwrap_or_default(),
            ))
        });
        blocks.collect::<Vec<_>>().into_par_iter().for_each_init(
            <[Vec<u32>; 3]>::default,
            |[outward, inward, mutual], (first, slots, ends, splits)| {
                let mut len = 0;
                for (place, master) in (first as u32..).enumerate().take(ends.len()) {
                    let distinct = |edges: &Adjacency<W>, list: &mut Vec<u32>| {
                        let others =
                            edges.of(master).iter().map(|link| link.neighbour).filter(|&other| other != master);
                        list.clear();
                        list.extend(others.map(|other| *ranks.get(other as usize).unwrap_or(&other)));
                        list.sort_unstable();
                        list.dedup();
                    };
                    distinct(out_edges, outward);
                    if let Some(in_edges) = in_edges {
                        distinct(in_edges, inward);
                        splits[place] = into_runs(outward, inward, mutual);
                    }
                    slots[len..]
                        .iter_mut()
                        .zip(&*outward)
                        .for_each(|(slot, rank)| *slot = *locals.get(*rank as usize).unwrap_or(rank));
                    len += outward.len();
                    ends[place] = len;
                }
            },
        );
        // Each block has filled only the start of its room.
        let mut filled = 0;
        for (ends, first) in starts[1..].chunks_mut(BLOCK).zip((0..).step_by(BLOCK)) {
            let len = ends[ends.len() - 1];
            if room(first) != filled {
                targets.copy_within(room(first)..room(first) + len, filled);
            }
            ends.iter_mut().for_each(|end| *end += filled);
            filled += len;
        }
        targets.truncate(filled);
        Self { starts, splits, targets }
    }

    pub fn view(&self) -> Neighbours<'_> {
        Neighbours { starts: &self.starts, splits: &self.splits, targets: &self.targets }
    }
}

/// Makes `outward` the three runs of two sorted lists, and gives where the second and third start.
#[inline]
fn into_runs(outward: &mut Vec<u32>, inward: &mut Vec<u32>, mutual: &mut Vec<u32>) -> [u32; 2] {
    mutual.resize(mutual.len().max(outward.len()), 0);
    let (mut next_out, mut next_in, mut both) = (0, 0, 0);
    while next_out < outward.len() && next_in < inward.len() {
        let (target, source) = (outward[next_out], inward[next_in]);
        (outward[next_out - both], inward[next_in - both], mutual[both]) = (target, source, target);
        next_out += usize::from(target <= source);
        next_in += usize::from(source <= target);
        both += usize::from(source == target);
    }
    outward.drain(next_out - both..next_out);
    inward.drain(next_in - both..next_in);
    let splits = [outward.len(), outward.len() + both].map(|split| split as u32);
    outward.extend_from_slice(&mutual[..both]);
    outward.extend_from_slice(inward);
    splits
}

/// The other vertices that each master shares an edge with, each once, in an order that depends on the graph alone.
#[derive(Clone, Copy, Default)]
pub struct Neighbours<'a> {
    starts: &'a [usize],
    splits: &'a [[u32; 2]],
    targets: &'a [u32],
}

impl<'a> Neighbours<'a> {
    /// In either direction.
    #[inline(always)]
    pub fn all(&self, master: u32) -> &'a [u32] {
        &self.targets[self.starts[master as usize]..self.starts[master as usize + 1]]
    }

    /// Where each master's neighbours start, with the end of the last; and all of them.
    pub fn end_to_end(&self) -> (&'a [usize], &'a [u32]) {
        (self.starts, self.targets)
    }

    /// Whether the graph is undirected, so that each list is in id order from end to end.
    pub fn are_all_mutual(&self) -> bool {
        self.splits.is_empty()
    }

    /// The positions in [`all`](Self::all) of those with edges in both directions.
    #[inline(always)]
    pub fn mutual(&self, master: u32) -> std::ops::Range<usize> {
        self.splits
            .get(master as usize)
            .map_or_else(|| 0..self.all(master).len(), |&[start, end]| start as usize..end as usize)
    }

    /// Those that it has an edge to or, if `backwards`, from.
    #[inline(always)]
    pub fn along(&self, master: u32, backwards: bool) -> &'a [u32] {
        let (all, mutual) = (self.all(master), self.mutual(master));
        if backwards { &all[mutual.start..] } else { &all[..mutual.end] }
    }

    /// Starts to fetch what the masters some way after a position in a list will need.
    #[inline(always)]
    pub fn look_ahead(&self, masters: &[u32], position: usize) {
        if let Some(&later) = masters.get(position + 16) {
            prefetch(self.starts, later as usize + 1);
            prefetch(self.splits, if self.splits.is_empty() { 0 } else { later as usize });
        }
        if let Some(&start) = masters.get(position + 6).and_then(|&nearer| self.starts.get(nearer as usize)) {
            prefetch(self.targets, start);
        }
    }
}
