//! Lets each vertex that has had no message yet look for a sender among its in-edges, and stop at the first.

use pregolya_graph::memory::prefetch;
use pregolya_graph::{Adjacency, Weight, ones};
use rayon::prelude::*;

use super::compute::BLOCK;
use super::senders::Senders;
use super::vertex_set::VertexSet;
use super::{BroadcastProgram, differ};
use crate::Combine;

pub(super) fn pull<P: BroadcastProgram, W: Weight>(
    program: &P,
    in_edges: &Adjacency<W>,
    senders: &Senders<P::Signal>,
    inboxes: &mut [P::Message],
    due: &mut VertexSet,
) {
    let (sent, signals) = (senders.many.bits().words(), &senders.signals[..]);
    let (starts, links) = (in_edges.starts(), in_edges.links());
    let blocks = inboxes.par_chunks_mut(BLOCK).zip(due.bits_mut().words_mut().par_chunks_mut(BLOCK / 64));
    blocks.enumerate().for_each_init(Vec::new, |waiting, (block, (inboxes, due))| {
        let starts = &starts[block * BLOCK..];
        waiting.clear();
        for (word, inboxes) in inboxes.chunks(64).enumerate() {
            let empty = |inbox: &P::Message| u64::from(!differ(*inbox, P::Message::identity()));
            let bits = inboxes.iter().enumerate().fold(0, |bits, (bit, inbox)| bits | empty(inbox) << bit);
            waiting.extend(ones(bits).map(|bit| word * 64 + bit as usize));
        }
        for (position, &place) in waiting.iter().enumerate() {
            if let Some(&later) = waiting.get(position + 16) {
                prefetch(links, starts[later]);
            }
            let has_sent = |neighbour: u32| sent[neighbour as usize / 64] >> (neighbour % 64) & 1 != 0;
            if let Some(&link) = links[starts[place]..starts[place + 1]].iter().find(|link| has_sent(link.neighbour)) {
                inboxes[place] = program.along(signals[link.neighbour as usize], { link.weight }.value());
                due[place / 64] |= 1 << (place % 64);
            }
        }
    });
}
