//! The first pass of every layout: edges grouped by the block of vertices that one of their ends lies in.
//!
//! A block is small enough for the second pass to sort it in cache, so no pass writes at random across the whole graph.
//! Input is given back to the system as it is used up, which keeps the peak near the size of the grouped edges.

use std::borrow::Borrow;

use bytemuck::{Pod, Zeroable};
use pregolya_exchange::Pass;
use rayon::prelude::*;

use crate::memory::prefetch;
use crate::{Buffer, EdgeChunk, Weight};

/// The stream is grouped in about this many runs, and the blocks are sorted in about this many waves.
const STAGES: usize = 32;

/// There are too many cursors for the processor to notice that each is a stream, so each fetches its next line.
const WRITE_AHEAD: usize = 16;

/// An edge, seen from the end that it is grouped by.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Entry<W> {
    pub other: u32,
    /// The place of the grouping end within its block.
    pub place: u16,
    pub weight: W,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Source,
    Target,
}

struct Run<W> {
    entries: Buffer<Entry<W>>,
    starts: Vec<usize>,
}

pub(crate) struct Blocks<W> {
    runs: Vec<Run<W>>,
    /// Where each block starts among all edges, and where the last ends.
    starts: Vec<usize>,
}

/// The edges of one block.
pub(crate) struct Block<'a, W> {
    runs: &'a [Run<W>],
    index: usize,
    /// How many edges the blocks before it have.
    pub start: usize,
}

impl<W: Weight> Blocks<W> {
    /// Groups edges into blocks of `1 << bits` vertices, for `bits` up to 16. Those at any later vertex are left out.
    pub fn group(chunks: Vec<impl Borrow<EdgeChunk> + Send>, by: End, vertices: usize, bits: u32) -> Self {
        let blocks = vertices.div_ceil(1 << bits);
        let per_run = chunks.len().div_ceil(STAGES.max(8 * rayon::current_num_threads())).max(1);
        let pass = Pass::begin(chunks.len().div_ceil(per_run));
        let runs = chunks.into_par_iter().chunks(per_run).with_max_len(1).map(|run| Run::new(run, by, vertices, bits));
        let runs: Vec<Run<W>> = runs.inspect(|_| pass.advance()).collect();
        let starts = (0..=blocks).map(|block| runs.iter().map(|run| run.starts[block]).sum()).collect();
        Self { runs, starts }
    }

    pub fn edges(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// Calls `sort` on each block, with its item of `extras` and its part of the array that is returned.
    pub fn sort_each<T: Pod + Send, X: Send>(
        mut self,
        extras: impl Iterator<Item = X>,
        sort: impl Fn(Block<'_, W>, X, &mut [T]) + Sync,
    ) -> Buffer<T> {
        let mut sorted = Buffer::for_edges(self.edges());
        let mut rest = &mut sorted[..];
        let mut jobs = self.starts.windows(2).zip(extras).enumerate().map(|(index, (bounds, extra))| {
            (index, extra, rest.split_off_mut(..bounds[1] - bounds[0]).unwrap_or_default())
        });
        let blocks = self.starts.len() - 1;
        let per_wave = blocks.div_ceil(STAGES).max(2).next_multiple_of(rayon::current_num_threads());
        let pass = Pass::begin(blocks);
        for first in (0..blocks).step_by(per_wave) {
            let wave: Vec<_> = jobs.by_ref().take(per_wave).collect();
            let end = first + wave.len();
            wave.into_par_iter().with_max_len(1).for_each(|(index, extra, part)| {
                sort(Block { runs: &self.runs, index, start: self.starts[index] }, extra, part);
                pass.advance();
            });
            self.runs.iter_mut().for_each(|run| run.entries.release(run.starts[end]));
        }
        sorted
    }
}

impl<W: Weight> Run<W> {
    fn new(chunks: Vec<impl Borrow<EdgeChunk>>, by: End, vertices: usize, bits: u32) -> Self {
        let ends = |source, target| if by == End::Source { (source, target) } else { (target, source) };
        let mut starts = vec![0; vertices.div_ceil(1 << bits) + 1];
        for chunk in &chunks {
            let counts = &mut starts[..];
            chunk.borrow().for_each_directed::<()>(|source, target, ()| {
                let key = ends(source, target).0;
                counts[(key as usize).min(vertices) >> bits] += usize::from((key as usize) < vertices);
            });
        }
        let mut entries = Buffer::for_edges(counts_to_starts(&mut starts));
        let mut cursors = starts.clone();
        for chunk in chunks {
            let (slots, cursors) = (&mut entries[..], &mut cursors[..]);
            chunk.borrow().for_each_directed(|source, target, weight| {
                let (key, other) = ends(source, target);
                if key as usize >= vertices {
                    return;
                }
                let cursor = &mut cursors[(key >> bits) as usize];
                prefetch(slots, *cursor + WRITE_AHEAD);
                slots[*cursor] = Entry { other, place: (key & ((1 << bits) - 1)) as u16, weight };
                *cursor += 1;
            });
        }
        Self { entries, starts }
    }
}

impl<W: Weight> Block<'_, W> {
    /// Sorts the block into `sorted` by a key below `ends.len()`, and leaves in `ends`, which must start as zeros,
    /// where the items of each key end.
    #[inline]
    pub fn counting_sort<T>(
        &self,
        ends: &mut [usize],
        sorted: &mut [T],
        key: impl Fn(Entry<W>) -> usize,
        item: impl Fn(Entry<W>) -> T,
    ) {
        let segments = self.runs.iter().map(|run| &run.entries[run.starts[self.index]..run.starts[self.index + 1]]);
        for segment in segments.clone() {
            segment.iter().for_each(|&entry| ends[key(entry)] += 1);
        }
        counts_to_starts(ends);
        for segment in segments {
            for &entry in segment {
                let cursor = &mut ends[key(entry)];
                prefetch(sorted, *cursor + WRITE_AHEAD);
                sorted[*cursor] = item(entry);
                *cursor += 1;
            }
        }
    }
}

/// Replaces each count with the sum of those before it, and returns the total.
fn counts_to_starts(counts: &mut [usize]) -> usize {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start))
}
