//! Pushes the signals of many senders on all threads, with no atomics. In waves, each thread sorts its messages into
//! bins by target, and then each range of targets is served by one thread.

use std::ops::Range;

use bytemuck::Pod;
use pregolya_graph::memory::{per_line, prefetch};
use pregolya_graph::{Adjacency, Link, Weight, ones};
use rayon::prelude::*;

use super::ceilings::{Ceilings, Scale};
use super::compute::BLOCK;
use super::push::Push;
use super::senders::Senders;
use super::{BroadcastProgram, Hint, deliver};

/// About how many edges one thread takes at a time.
const TASK_EDGES: usize = 1 << 16;

/// How many edges are filtered at a time.
const BATCH: usize = 256;

const AHEAD: usize = 32;

pub(super) struct Task<S, M> {
    senders: Vec<(u32, S)>,
    /// The messages for each range of targets.
    bins: Vec<Vec<(u32, M)>>,
}

impl<P: BroadcastProgram, W: Weight> Push<'_, P, W> {
    /// `edges_by_block` counts the senders' edges in each block. `scale` is given if the program has a priority.
    pub fn many(self, senders: &mut Senders<P::Signal>, edges_by_block: &[usize], scale: Option<Scale>) {
        let Self { program, edges, inboxes, due, room } = self;
        let threads = rayon::current_num_threads();
        let range_bits = (inboxes.len() / (8 * threads)).max(64).ilog2().min(17);
        room.tasks.resize_with(8 * threads, || Task { senders: Vec::new(), bins: Vec::new() });
        scale.into_iter().for_each(|scale| room.ceilings.follow(program, inboxes, scale));

        let per_task = TASK_EDGES.min(edges_by_block.iter().sum::<usize>() / (4 * threads));
        let (words, signals) = (senders.many.bits().words(), &senders.signals[..]);
        for wave in spans(edges_by_block, per_task).chunks(room.tasks.len()) {
            let tasks = &mut room.tasks[..wave.len()];
            tasks.par_iter_mut().zip(wave).with_max_len(1).for_each(|(task, blocks)| {
                task.senders.clear();
                for (index, &word) in
                    words.iter().enumerate().take(blocks.end * (BLOCK / 64)).skip(blocks.start * (BLOCK / 64))
                {
                    let vertices = ones(word).map(|bit| index as u32 * 64 + bit);
                    task.senders.extend(vertices.map(|vertex| (vertex, signals[vertex as usize])));
                }
                task.bins.resize_with(inboxes.len().div_ceil(1 << range_bits), Vec::new);
                task.bins.iter_mut().for_each(Vec::clear);
                task.bin(program, edges, &room.ceilings, range_bits);
            });
            let Ceilings { scale, codes } = &mut room.ceilings;
            let mut codes = codes.chunks_mut(1 << range_bits);
            let due = due.bits().words_mut().chunks_mut(1 << (range_bits - 6));
            let ranges =
                inboxes.chunks_mut(1 << range_bits).zip(due).map(|range| (range, codes.next().unwrap_or_default()));
            ranges.collect::<Vec<_>>().into_par_iter().enumerate().for_each(|(range, ((inboxes, due), codes))| {
                for task in &*tasks {
                    serve(program, &task.bins[range], range << range_bits, inboxes, due, (codes, *scale));
                }
            });
        }
    }
}

/// Runs of blocks that each hold about `edges` edges.
fn spans(edges_by_block: &[usize], edges: usize) -> Vec<Range<usize>> {
    let (mut spans, mut first, mut held) = (Vec::new(), 0, 0);
    for (block, count) in edges_by_block.iter().enumerate() {
        held += count;
        if held > edges || block + 1 == edges_by_block.len() {
            spans.push(first..block + 1);
            (first, held) = (block + 1, 0);
        }
    }
    spans
}

impl<S: Pod, M: Pod> Task<S, M> {
    #[inline(never)]
    fn bin<P: BroadcastProgram<Signal = S, Message = M>, W: Weight>(
        &mut self,
        program: &P,
        edges: &Adjacency<W>,
        ceilings: &Ceilings,
        range_bits: u32,
    ) {
        let (starts, links, bins) = (edges.starts(), edges.links(), &mut self.bins[..]);
        let (scale, codes) = (ceilings.scale, &ceilings.codes[..]);
        let (mut kept, mut len) = ([(0, M::zeroed()); 2 * BATCH], 0);
        let mut bin_all =
            |kept: &[(u32, M)]| kept.iter().for_each(|&message| bins[(message.0 >> range_bits) as usize].push(message));
        for (position, &(sender, signal)) in self.senders.iter().enumerate() {
            if let Some(later) = self.senders.get(position + AHEAD) {
                prefetch(starts, later.0 as usize + 1);
            }
            if let Some(nearer) = self.senders.get(position + AHEAD / 4) {
                (0..4).for_each(|line| prefetch(links, starts[nearer.0 as usize] + line * per_line::<Link<W>>()));
            }
            for batch in links[starts[sender as usize]..starts[sender as usize + 1]].chunks(BATCH) {
                for &link in batch {
                    let message = program.along(signal, link.value());
                    kept[len % (2 * BATCH)] = (link.neighbour, message);
                    let ceiling = codes.get(link.neighbour as usize).filter(|_| P::HINT == Hint::LowestFirst);
                    len += usize::from(ceiling.is_none_or(|&ceiling| scale.code(program, message) <= ceiling));
                }
                if len >= BATCH {
                    bin_all(&kept[..std::mem::take(&mut len)]);
                }
            }
        }
        bin_all(&kept[..len]);
    }
}

/// Delivers messages to a range of targets that starts at `first`.
#[inline(never)]
fn serve<P: BroadcastProgram>(
    program: &P,
    bin: &[(u32, P::Message)],
    first: usize,
    inboxes: &mut [P::Message],
    due: &mut [u64],
    (codes, scale): (&mut [u8], Scale),
) {
    bin.iter().take(AHEAD).for_each(|message| prefetch(inboxes, message.0 as usize - first));
    for (position, &(target, message)) in bin.iter().enumerate() {
        if let Some(later) = bin.get(position + AHEAD) {
            prefetch(inboxes, later.0 as usize - first);
        }
        let place = target as usize - first;
        due[place / 64] |= u64::from(deliver(&mut inboxes[place], message)) << (place % 64);
        if let Some(code) = codes.get_mut(place).filter(|_| P::HINT == Hint::LowestFirst) {
            *code = scale.code(program, message).min(*code);
        }
    }
}
