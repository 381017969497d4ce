//! Lets each vertex that has had no message yet look for a sender among its in-edges, and stop at the first.

use bytemuck::Pod;
use pregolya_graph::memory::{per_line, prefetch};
use pregolya_graph::{Adjacency, Link, Weight};
use rayon::prelude::*;

use super::compute::BLOCK;
use super::senders::Senders;
use super::vertex_set::VertexSet;
use super::{BroadcastProgram, differ};
use crate::Combine;

/// Most vertices find a sender among their first few in-edges, so these are looked at without a branch.
const FIRST_EDGES: usize = 4;

const AHEAD: usize = 32;

pub(super) fn pull<P: BroadcastProgram, W: Weight>(
    program: &P,
    in_edges: &Adjacency<W>,
    senders: &mut Senders<P::Signal>,
    inboxes: &mut [P::Message],
    due: &mut VertexSet,
) {
    let (sent, signals) = (&*senders.many.bits(), &senders.signals[..]);
    let blocks = inboxes.par_chunks_mut(BLOCK).zip(due.bits().words_mut().par_chunks_mut(BLOCK / 64));
    blocks.enumerate().for_each_init(Lists::default, |lists, (block, (inboxes, due))| {
        let starts = &in_edges.starts()[block * BLOCK..];
        lists.find_waiting(inboxes);
        lists.find_reached(starts, in_edges.links(), sent.words());
        // All messages of a superstep are equal, so one serves for all.
        let mut edges = lists.reached.iter().flat_map(|&place| in_edges.of((block * BLOCK) as u32 + place));
        let Some(&link) = edges.find(|link| sent.contains(link.neighbour)) else { return };
        let message = program.along(signals[link.neighbour as usize], link.value());
        for &place in &lists.reached {
            inboxes[place as usize] = message;
            due[place as usize / 64] |= 1 << (place % 64);
        }
    });
}

/// Places within a block.
#[derive(Default)]
struct Lists {
    waiting: Vec<u32>,
    reached: Vec<u32>,
}

impl Lists {
    fn find_waiting<M: Combine + Pod>(&mut self, inboxes: &[M]) {
        self.waiting.resize(inboxes.len(), 0);
        let (waiting, mut len) = (&mut self.waiting[..], 0);
        for (&inbox, place) in inboxes.iter().zip(0..) {
            waiting[len] = place;
            len += usize::from(!differ(inbox, M::identity()));
        }
        self.waiting.truncate(len);
    }

    #[inline(never)]
    fn find_reached<W: Weight>(&mut self, starts: &[usize], links: &[Link<W>], sent: &[u64]) {
        let has_sent = |link: &Link<W>| sent[link.neighbour as usize / 64] >> (link.neighbour % 64) & 1;
        self.reached.resize(self.waiting.len(), 0);
        let (waiting, reached) = (&mut self.waiting[..], &mut self.reached[..]);
        let (mut found, mut open) = (0, 0);
        for position in 0..waiting.len() {
            if let Some(&later) = waiting.get(position + AHEAD) {
                prefetch(links, starts[later as usize] + 1);
            }
            let place = waiting[position];
            let (start, degree) = (starts[place as usize], starts[place as usize + 1] - starts[place as usize]);
            let first = links[start..].first_chunk::<FIRST_EDGES>();
            let senders = first.into_iter().flatten().rev().fold(0, |bits, link| bits << 1 | has_sent(link));
            let hit = senders & ((1 << degree.min(FIRST_EDGES)) - 1) != 0;
            (reached[found], waiting[open]) = (place, place);
            found += usize::from(hit);
            open += usize::from(!hit & ((degree > FIRST_EDGES) | first.is_none()));
        }
        for (position, &place) in waiting[..open].iter().enumerate() {
            if let Some(&later) = waiting[..open].get(position + AHEAD / 4) {
                prefetch(links, starts[later as usize] + per_line::<Link<W>>());
            }
            reached[found] = place;
            found += usize::from(
                links[starts[place as usize]..starts[place as usize + 1]].iter().any(|link| has_sent(link) != 0),
            );
        }
        self.reached.truncate(found);
    }
}
