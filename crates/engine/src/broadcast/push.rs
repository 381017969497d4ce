//! Pushes signals along their senders' out-edges, at a cost in proportion to those edges.

use bytemuck::Pod;
use pregolya_graph::memory::prefetch;
use pregolya_graph::{Adjacency, Link, Weight, ones};
use rayon::prelude::*;

use super::compute::BLOCK;
use super::senders::Senders;
use super::vertex_set::VertexSet;
use super::{BroadcastProgram, deliver, differ};
use crate::Combine;

/// Messages are made in batches of this many, which stay in the L1 cache.
const BATCH: usize = 512;

/// A vertex's edges are copied this many at a time, whether it has them or not, so that a low degree costs no branch.
const STRIDE: usize = 4;

/// About how many edges one thread takes at a time.
const TASK_EDGES: usize = 1 << 16;

/// How many edges ahead an inbox is fetched.
const AHEAD: usize = 32;

/// One thread's messages for each range of targets.
pub(super) type Bins<M> = Vec<Vec<(u32, M)>>;

/// Gives `take` the target, signal and weight of every out-edge of the senders, a batch at a time.
#[inline(always)]
fn expand<S: Pod, W: Weight>(
    edges: &Adjacency<W>,
    senders: &[(u32, S)],
    batch: &mut Vec<(u32, S, f64)>,
    mut take: impl FnMut(&[(u32, S, f64)]),
) {
    batch.resize(BATCH + STRIDE, (0, S::zeroed(), 0.0));
    let (starts, links, batch) = (edges.starts(), edges.links(), &mut batch[..BATCH + STRIDE]);
    let mut len = 0;
    for (position, &(sender, signal)) in senders.iter().enumerate() {
        if let Some(&(later, _)) = senders.get(position + 8) {
            prefetch(links, starts[later as usize]);
        }
        let (mut at, end) = (starts[sender as usize], starts[sender as usize + 1]);
        loop {
            if len >= BATCH {
                take(&batch[..len]);
                len = 0;
            }
            let slots = &mut batch[len..len + STRIDE];
            let fill = |(slot, link): (&mut _, &Link<W>)| *slot = (link.neighbour, signal, { link.weight }.value());
            match links[at..].first_chunk::<STRIDE>() {
                Some(links) => slots.iter_mut().zip(links).for_each(fill),
                None => slots.iter_mut().zip(&links[at..]).for_each(fill),
            }
            len += (end - at).min(STRIDE);
            at += STRIDE;
            if at >= end {
                break;
            }
        }
    }
    take(&batch[..len]);
}

/// Room that pushing reuses.
pub(super) struct Room<S, M> {
    batch: Vec<(u32, S, f64)>,
    changed: Vec<u32>,
    tasks: Vec<Task<S, M>>,
}

struct Task<S, M> {
    senders: Vec<(u32, S)>,
    batch: Vec<(u32, S, f64)>,
    bins: Bins<M>,
}

impl<S, M> Default for Room<S, M> {
    fn default() -> Self {
        Self { batch: Vec::new(), changed: vec![0; BATCH + STRIDE], tasks: Vec::new() }
    }
}

pub(super) struct Push<'a, P: BroadcastProgram, W> {
    pub program: &'a P,
    pub edges: &'a Adjacency<W>,
    pub inboxes: &'a mut [P::Message],
    pub due: &'a mut VertexSet,
    pub room: &'a mut Room<P::Signal, P::Message>,
}

impl<P: BroadcastProgram, W: Weight> Push<'_, P, W> {
    /// Pushes on this thread.
    pub fn few(self, senders: &[(u32, P::Signal)]) {
        let Self { program, edges, inboxes, due, room } = self;
        let changed = &mut room.changed[..];
        expand(edges, senders, &mut room.batch, |batch| {
            let mut len = 0;
            batch.iter().for_each(|edge| prefetch(inboxes, edge.0 as usize));
            for &(target, signal, weight) in batch {
                changed[len] = target;
                len += usize::from(deliver(&mut inboxes[target as usize], program.along(signal, weight)));
            }
            due.extend(&changed[..len]);
        });
    }

    /// Pushes on all threads, with no atomics: in waves, each thread sorts its messages into bins by target, and then
    /// each range of targets is served by one thread. `edges_by_block` counts the senders' edges in each block.
    pub fn many(self, senders: &Senders<P::Signal>, edges_by_block: &[usize], drop_useless: bool) {
        let Self { program, edges, inboxes, due, room } = self;
        let threads = rayon::current_num_threads();
        let range_bits = (inboxes.len() / (8 * threads)).max(64).ilog2().min(20);
        let ranges = inboxes.len().div_ceil(1 << range_bits);
        room.tasks.resize_with(8 * threads, || Task { senders: Vec::new(), batch: Vec::new(), bins: Vec::new() });

        let total: usize = edges_by_block.iter().sum();
        let per_task = TASK_EDGES.min(total / (4 * threads)).max(1);
        let (mut spans, mut first, mut held) = (Vec::new(), 0, 0);
        for (block, count) in edges_by_block.iter().enumerate() {
            held += count;
            if held >= per_task || block + 1 == edges_by_block.len() {
                spans.push(first..block + 1);
                (first, held) = (block + 1, 0);
            }
        }
        let (words, signals) = (senders.many.bits().words(), &senders.signals[..]);
        for wave in spans.chunks(room.tasks.len()) {
            let tasks = &mut room.tasks[..wave.len()];
            tasks.par_iter_mut().zip(wave).with_max_len(1).for_each(|(task, blocks)| {
                task.senders.clear();
                for word in blocks.start * (BLOCK / 64)..words.len().min(blocks.end * (BLOCK / 64)) {
                    let vertices = ones(words[word]).map(|bit| word as u32 * 64 + bit);
                    task.senders.extend(vertices.map(|vertex| (vertex, signals[vertex as usize])));
                }
                task.bins.resize_with(ranges, Vec::new);
                task.bins.iter_mut().for_each(Vec::clear);
                task.bin(program, edges, drop_useless.then_some(inboxes), range_bits);
            });
            let ranges = inboxes
                .par_chunks_mut(1 << range_bits)
                .zip(due.bits_mut().words_mut().par_chunks_mut(1 << (range_bits - 6)));
            ranges.enumerate().for_each(|(range, (inboxes, due))| {
                for &(target, message) in tasks.iter().flat_map(|task| &task.bins[range]) {
                    let place = target as usize - (range << range_bits);
                    due[place / 64] |= u64::from(deliver(&mut inboxes[place], message)) << (place % 64);
                }
            });
        }
    }
}

impl<S: Pod, M: Combine + Pod> Task<S, M> {
    /// If it is given the inboxes, it drops the messages that would not change them.
    fn bin<W: Weight>(
        &mut self,
        program: &impl BroadcastProgram<Signal = S, Message = M>,
        edges: &Adjacency<W>,
        inboxes: Option<&[M]>,
        range_bits: u32,
    ) {
        let mut kept = [(0, M::zeroed()); BATCH + STRIDE];
        expand(edges, &self.senders, &mut self.batch, |batch| {
            let mut len = 0;
            if let Some(inboxes) = inboxes {
                batch.iter().take(AHEAD).for_each(|edge| prefetch(inboxes, edge.0 as usize));
            }
            for (position, &(target, signal, weight)) in batch.iter().enumerate() {
                let message = program.along(signal, weight);
                kept[len] = (target, message);
                len += usize::from(inboxes.is_none_or(|inboxes| {
                    if let Some(later) = batch.get(position + AHEAD) {
                        prefetch(inboxes, later.0 as usize);
                    }
                    let inbox = inboxes[target as usize];
                    differ(inbox, inbox.combined(message))
                }));
            }
            kept[..len].iter().for_each(|&message| self.bins[(message.0 >> range_bits) as usize].push(message));
        });
    }
}
