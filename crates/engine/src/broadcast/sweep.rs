//! Sweeps signals through every tile. One thread serves a whole band, so no inbox is shared.

use pregolya_graph::memory::{per_line, prefetch};
use pregolya_graph::{TILE_SOURCES, TileEdge, Tiles, Weight};
use rayon::prelude::*;

use super::BroadcastProgram;
use super::senders::Senders;
use crate::Combine;

/// Edges are taken this many at a time, with a round of prefetches before each group.
const GROUP: usize = 16;

/// Edges are in source order only to within 2048 sources, so signals are fetched from further ahead than that.
const SOURCES_AHEAD: usize = 4096;

const EDGES_AHEAD: usize = 256;

pub(super) fn sweep<P: BroadcastProgram, W: Weight>(
    program: &P,
    tiles: &Tiles<W>,
    senders: &mut Senders<P::Signal>,
    inboxes: &mut [P::Message],
) {
    let (sent, signals) = (&*senders.many.bits(), &senders.signals[..]);
    let all_sent = tiles.sources().words().iter().zip(sent.words()).all(|(sources, sent)| sources & !sent == 0);
    inboxes.par_chunks_mut(tiles.band_targets()).enumerate().with_max_len(1).for_each(|(band, inboxes)| {
        (0..inboxes.len()).step_by(per_line::<P::Message>()).for_each(|place| prefetch(inboxes, place));
        for (first, edges) in tiles.band(band) {
            if all_sent {
                sweep_tile(program, edges, &signals[first..], inboxes, |_| true);
            } else {
                sweep_tile(program, edges, &signals[first..], inboxes, |source| sent.contains((first + source) as u32));
            }
        }
    });
}

#[inline(never)]
fn sweep_tile<P: BroadcastProgram, W: Weight>(
    program: &P,
    edges: &[TileEdge<W>],
    signals: &[P::Signal],
    inboxes: &mut [P::Message],
    has_sent: impl Fn(usize) -> bool,
) {
    // Arrays of the full size need no bounds checks on 16-bit indices.
    match (signals.first_chunk::<TILE_SOURCES>(), inboxes.len() >= 1 << 16) {
        (Some(signals), true) => sweep_edges(program, edges, signals, &mut inboxes[..1 << 16], has_sent),
        _ => sweep_edges(program, edges, signals, inboxes, has_sent),
    }
}

#[inline(always)]
fn sweep_edges<P: BroadcastProgram, W: Weight>(
    program: &P,
    edges: &[TileEdge<W>],
    signals: &[P::Signal],
    inboxes: &mut [P::Message],
    has_sent: impl Fn(usize) -> bool,
) {
    let mut carry = |&edge: &TileEdge<W>| {
        let source = usize::from(edge.source);
        if has_sent(source) {
            inboxes[usize::from(edge.target)].combine(program.along(signals[source], { edge.weight }.value()));
        }
    };
    // The processor's own prefetcher does not see a stream in reads that are only roughly in order. Positions are in
    // 256ths of a source. A tile so sparse that most lines would be fetched in vain is left to the processor.
    let line_sources = per_line::<P::Signal>();
    let step = (signals.len().min(TILE_SOURCES) << 8) * GROUP / edges.len().max(1);
    let lines = Some(step.div_ceil(line_sources << 8)).filter(|&lines| lines <= 2 * GROUP).unwrap_or(0);
    let (groups, rest) = edges.as_chunks::<GROUP>();
    for (index, group) in groups.iter().enumerate() {
        let ahead = ((index * step) >> 8) + SOURCES_AHEAD;
        (0..lines).for_each(|line| prefetch(signals, ahead + line * line_sources));
        (0..GROUP).step_by(per_line::<TileEdge<W>>()).for_each(|edge| prefetch(group, EDGES_AHEAD + edge));
        group.iter().for_each(&mut carry);
    }
    rest.iter().for_each(carry);
}
