//! Sends the edges that one partition has read to their owners, as it goes over them.

use std::sync::Mutex;

use pregolya_exchange::{Outbox, lock};
use pregolya_graph::{Buffer, EdgeChunk, Texts, WeightWidth, Weights};
use rayon::prelude::*;

use crate::{Cut, Ends, Error};

/// Edges are given to the rule this many at a time.
pub(crate) const BATCH: usize = 1 << 12;
/// So many fill a huge page, which goes back to the system as soon as they have been used.
const LARGEST_PIECE: usize = 1 << 18;

/// Edges between the sender's names, and how many of those it has.
pub(crate) type Piece = (usize, EdgeChunk);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Copies {
    One,
    /// A directed edge also goes to the owner of its reverse.
    AtBothOwners,
}

/// The edges for one owner that have not been sent yet.
#[derive(Default)]
struct Group {
    ends: Vec<[u32; 2]>,
    weights: Vec<f64>,
    records: Texts,
}

/// An undirected edge stays one edge where both of its directions have the same owner.
pub(crate) fn route(
    edges: Vec<EdgeChunk>,
    (cut, copies): (&Cut, Copies),
    ends: Ends<'_>,
    outbox: &mut Outbox<'_, Piece>,
) -> Result<(), Error> {
    let (partitions, threads) = (cut.totals.partitions, rayon::current_num_threads());
    let count: usize = edges.iter().map(|chunk| chunk.ends.len()).sum();
    let piece_len = (count / (2 * partitions * threads)).clamp(BATCH, LARGEST_PIECE);
    let width = edges.iter().map(|chunk| chunk.weights.width()).max().unwrap_or_default();
    let (chunks, outbox) = (Mutex::new(edges.into_iter()), Mutex::new(outbox));
    let send = |index: usize, group: &mut Group| {
        let weights = Weights::of(width, &group.weights);
        let records = std::mem::take(&mut group.records);
        let chunk = EdgeChunk { ends: Buffer::of_edges(&group.ends), weights, records, both_ways: index % 2 == 1 };
        group.ends.clear();
        group.weights.clear();
        lock(&outbox).send(index / 2, (ends.len(), chunk));
    };
    (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
        let (mut groups, mut owners) = (Vec::from_iter((0..2 * partitions).map(|_| Group::default())), Vec::new());
        for chunk in std::iter::from_fn(|| lock(&chunks).next()) {
            let is_bare = width == WeightWidth::None && chunk.records.is_empty();
            for (edges, first) in chunk.ends.chunks(BATCH).zip((0..).step_by(BATCH)) {
                cut.owners(ends, edges, chunk.both_ways || copies == Copies::AtBothOwners, &mut owners)?;
                let mut add = |index: usize, edge: [u32; 2], position: usize| {
                    let group = &mut groups[index];
                    group.ends.push(edge);
                    if !is_bare {
                        group.weights.push(chunk.weights.get(position));
                        (!chunk.records.is_empty()).then(|| group.records.push(chunk.records.get(position)));
                    }
                    if group.ends.len() == piece_len {
                        send(index, group);
                    }
                };
                for ((&[source, target], &[forward, backward]), position) in edges.iter().zip(&owners).zip(first..) {
                    add(
                        2 * usize::from(forward) + usize::from(chunk.both_ways & (forward == backward)),
                        [source, target],
                        position,
                    );
                    if forward != backward {
                        add(
                            2 * usize::from(backward),
                            if chunk.both_ways { [target, source] } else { [source, target] },
                            position,
                        );
                    }
                }
            }
        }
        groups
            .iter_mut()
            .enumerate()
            .filter(|(_, group)| !group.ends.is_empty())
            .for_each(|(index, group)| send(index, group));
        Ok(())
    })
}
