//! Chooses how a superstep's signals travel over one partition's edges. Each partition chooses for itself.

use pregolya_graph::{Adjacency, Layouts, Weight, ones};
use rayon::prelude::*;

use super::ceilings::Scale;
use super::compute::BLOCK;
use super::gather::gather;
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
    scale: Scale,
    layouts: &Layouts<W>,
    state: &mut State<P>,
) {
    let most_send = P::HINT == Hint::MostSend && hint == P::HINT;
    match (layouts.tiles().filter(|_| most_send), layouts.out_edges(), layouts.in_edges()) {
        _ if state.senders.few.is_empty() && state.senders.many.is_empty() => {}
        (Some(tiles), ..) => {
            state.senders.spill();
            state.spent_edges += tiles.edges();
            sweep(program, tiles, &mut state.senders, &mut state.inboxes);
            make_all_due::<P>(state);
        }
        (None, Some(out_edges), Some(in_edges)) if most_send => {
            state.senders.spill();
            state.spent_edges += in_edges.links().len();
            gather(program, [out_edges, in_edges], &mut state.senders, &mut state.inboxes);
            make_all_due::<P>(state);
        }
        (None, Some(out_edges), in_edges) => {
            let in_edges = in_edges.filter(|_| P::HINT == Hint::FirstArrivalSettles && hint == P::HINT);
            push_or_pull(program, (hint == Hint::LowestFirst).then_some(scale), out_edges, in_edges, state);
        }
        (None, None, _) => {}
    }
    state.senders.clear();
}

/// Every master, and the mirrors that have something to pass on.
fn make_all_due<P: BroadcastProgram>(state: &mut State<P>) {
    let due = state.due.bits();
    due.insert_below(state.values.len());
    let mirrors = state.inboxes.iter().zip(0..).skip(state.values.len());
    mirrors.filter(|(inbox, _)| differ(**inbox, P::Message::identity())).for_each(|(_, mirror)| due.insert(mirror));
}

fn push_or_pull<P: BroadcastProgram, W: Weight>(
    program: &P,
    scale: Option<Scale>,
    edges: &Adjacency<W>,
    in_edges: Option<&Adjacency<W>>,
    state: &mut State<P>,
) {
    let Parts { inboxes, due, senders, scratch, spent_edges, .. } = state;
    // Anything in parallel first looks at every word of a bitset.
    let few_edges = FEW_EDGES.max(inboxes.len() / 64);
    let mut push = Push { program, edges, inboxes, due, room: &mut scratch.push };
    if senders.many.is_shorter_than(few_edges / 4) {
        senders.gather(&mut scratch.vertices);
        *spent_edges += push.few(&mut senders.few, few_edges);
        if senders.few.is_empty() {
            return;
        }
    }

    senders.spill();
    let starts = edges.starts();
    let degree = |vertex: u32| starts[vertex as usize + 1] - starts[vertex as usize];
    let by_block = senders.many.bits().words().par_chunks(BLOCK / 64).enumerate().map(|(block, words)| {
        let of_word = |(&word, index): (&u64, u32)| ones(word).map(|bit| degree(index * 64 + bit)).sum::<usize>();
        words.iter().zip((block * BLOCK / 64) as u32..).map(of_word).sum::<usize>()
    });
    let by_block: Vec<usize> = by_block.collect();
    let count: usize = by_block.iter().sum();
    let unspent = edges.links().len().saturating_sub(*spent_edges);
    *spent_edges += count;

    match in_edges {
        _ if count < few_edges => {
            senders.gather(&mut scratch.vertices);
            push.few(&mut senders.few, count);
        }
        Some(in_edges) if count * PULL_FRACTION > unspent + push.inboxes.len() => {
            pull(program, in_edges, senders, push.inboxes, push.due);
        }
        _ => push.many(senders, &by_block, scale),
    }
}
