//! Chooses how a superstep's signals travel over one partition's edges. Each partition chooses for itself.

use pregolya_graph::memory::prefetch;
use pregolya_graph::{Adjacency, Layouts, Weight, ones};
use rayon::prelude::*;

use super::compute::BLOCK;
use super::pull::pull;
use super::push::Push;
use super::rounds::{Parts, State};
use super::sweep::sweep;
use super::{BroadcastProgram, Hint, differ};
use crate::Combine;

/// Fewer edges than this are pushed on one thread.
const FEW_EDGES: usize = 1 << 15;

/// Pulling is tried once the senders have this fraction of the edges that have carried no signal yet.
const PULL_FRACTION: usize = 15;

/// Delivers the senders' signals to the inboxes of local vertices, and makes those due.
pub(super) fn spread<P: BroadcastProgram, W: Weight>(
    program: &P,
    hint: Hint,
    layouts: &Layouts<W>,
    state: &mut State<P>,
) {
    match (layouts.tiles().filter(|_| P::HINT == Hint::MostSend && hint == P::HINT), layouts.out_edges()) {
        _ if state.senders.few.is_empty() && state.senders.many.is_empty() => {}
        (Some(tiles), _) => {
            state.senders.spill();
            sweep(program, tiles, &state.senders, &mut state.inboxes);
            let due = state.due.bits_mut();
            due.insert_below(state.values.len());
            let mirrors = state.inboxes.iter().zip(0..).skip(state.values.len());
            mirrors
                .filter(|(inbox, _)| differ(**inbox, P::Message::identity()))
                .for_each(|(_, mirror)| due.insert(mirror));
        }
        (None, Some(out_edges)) => {
            let in_edges = layouts.in_edges().filter(|_| P::HINT == Hint::FirstArrivalSettles && hint == P::HINT);
            push_or_pull(program, hint, out_edges, in_edges, state);
        }
        (None, None) => {}
    }
    state.senders.clear();
}

fn push_or_pull<P: BroadcastProgram, W: Weight>(
    program: &P,
    hint: Hint,
    edges: &Adjacency<W>,
    in_edges: Option<&Adjacency<W>>,
    state: &mut State<P>,
) {
    let Parts { inboxes, due, senders, scratch, spent_edges, .. } = state;
    let starts = edges.starts();
    let degree = |vertex: u32| starts[vertex as usize + 1] - starts[vertex as usize];
    // Anything in parallel first looks at every word of a bitset.
    let few_edges = FEW_EDGES.max(inboxes.len() / 64);

    senders.few.iter().for_each(|sender| prefetch(starts, sender.0 as usize + 1));
    let links = edges.links();
    let fetched_degree = |&(vertex, _): &(u32, _)| {
        prefetch(links, starts[vertex as usize]);
        prefetch(links, starts[vertex as usize + 1] + 2);
        degree(vertex)
    };
    let mut by_block = Vec::new();
    let mut count = senders.many.list().map(|many| many.iter().copied().map(degree).sum::<usize>());
    count = count.map(|count| count + senders.few.iter().map(fetched_degree).sum::<usize>());
    if count.is_none_or(|count| count >= few_edges) {
        senders.spill();
        let blocks = senders.many.bits().words().par_chunks(BLOCK / 64).enumerate();
        by_block.par_extend(blocks.map(|(block, words)| {
            let of_word = |(&word, index): (&u64, u32)| ones(word).map(|bit| degree(index * 64 + bit)).sum::<usize>();
            words.iter().zip((block * BLOCK / 64) as u32..).map(of_word).sum::<usize>()
        }));
        count = Some(by_block.iter().sum());
    }
    let count = count.unwrap_or(0);
    let unspent = edges.links().len().saturating_sub(std::mem::replace(spent_edges, spent_edges.saturating_add(count)));

    match in_edges {
        Some(in_edges) if count >= few_edges && count * PULL_FRACTION > unspent + inboxes.len() => {
            pull(program, in_edges, senders, inboxes, due);
        }
        _ => {
            let push = Push { program, edges, inboxes, due, room: &mut scratch.push };
            if count < few_edges {
                senders.gather(&mut scratch.vertices);
                push.few(&senders.few);
            } else {
                push.many(senders, &by_block, hint.keeps_inboxes());
            }
        }
    }
}
