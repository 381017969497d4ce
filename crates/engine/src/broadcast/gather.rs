//! Lets every vertex combine the signals along its in-edges. It takes about twice as long as a sweep through tiles,
//! but reads the edges where they lie, and so serves a mapped graph that is too large to be copied.

use pregolya_graph::memory::prefetch_far;
use pregolya_graph::{Adjacency, Weight};
use rayon::prelude::*;

use super::BroadcastProgram;
use super::senders::Senders;
use crate::Combine;

const BLOCK: usize = 1 << 11;
const EDGES_AHEAD: usize = 128;

pub(super) fn gather<P: BroadcastProgram, W: Weight>(
    program: &P,
    [out_edges, in_edges]: [&Adjacency<W>; 2],
    senders: &mut Senders<P::Signal>,
    inboxes: &mut [P::Message],
) {
    let (sent, signals, links) = (&*senders.many.bits(), &senders.signals[..], in_edges.links());
    let all_sent =
        out_edges.starts().windows(2).zip(0..).all(|(span, source)| sent.contains(source) || span[0] == span[1]);
    inboxes.par_chunks_mut(BLOCK).enumerate().with_max_len(1).for_each(|(block, inboxes)| {
        for (inbox, span) in inboxes.iter_mut().zip(in_edges.starts()[block * BLOCK..].windows(2)) {
            let mut total = *inbox;
            for (at, &link) in (span[0]..).zip(&links[span[0]..span[1]]) {
                if let Some(later) = links.get(at + EDGES_AHEAD) {
                    prefetch_far(signals, later.neighbour as usize);
                }
                if all_sent || sent.contains(link.neighbour) {
                    total.combine(program.along(signals[link.neighbour as usize], link.value()));
                }
            }
            *inbox = total;
        }
    });
}
