//! The graph of the next level, and the modularity of a level's vertices as communities.

use pregolya_engine::{
    Buffer, Combine, EdgeChunk, Error, ExactSum, Graph, Needs, Side, Values, Weight, derived, grouping, parallel,
    prefetch, with_layouts,
};

use super::edges::{Edges, Scale, Sums, WAVE};
use crate::sync::all_to_mirrors;

/// A vertex for each label, with that as its id. An edge has the weight of all those between its ends' vertices, as far
/// as one partition has them.
pub(super) fn quotient(graph: &Graph, scale: Scale, labels: &Values<u64>) -> Result<Graph, Error> {
    let (exchange, hosted) = (graph.exchange(), || graph.partitions().iter().zip(&labels.0));
    let (_, inboxes) = exchange.round(hosted(), |(partition, labels), outbox| {
        all_to_mirrors(partition, |master| labels[master as usize], |to, update| outbox.send(to, update));
        Ok::<_, Error>(())
    })?;
    let shares = exchange.each(hosted().zip(inboxes), |((partition, own), inbox)| {
        let mut labels = Buffer::exactly(partition.local_vertices(), own.iter().copied());
        for (from, update) in inbox {
            partition
                .mirrors()
                .at_mirrors(Side::All, from, &update, |mirror, label| labels[mirror as usize] = label)?;
        }
        let ids = grouping::distinct(labels.iter().copied());
        let names = parallel::collect(labels.len(), |local| ids.count_below(labels[local as usize]) as u32);
        drop(labels);
        let mut starts = vec![0; ids.len() + 1];
        names[..own.len()].iter().for_each(|&name| starts[name as usize] += 1);
        (1..starts.len()).for_each(|name| starts[name] += starts[name - 1]);
        let mut members = vec![0; own.len()];
        for (&name, master) in names[..own.len()].iter().zip(0u32..) {
            starts[name as usize] -= 1;
            members[starts[name as usize]] = master;
        }
        let chunks = with_layouts!(partition.layouts(), layouts => {
            summed(&Edges::new(layouts, graph.facts(), scale), &names, (&starts, &members))
        });
        Ok::<_, Error>((ids, chunks))
    })?;
    derived::undirected(graph, shares, Needs { out_edges: true, in_edges: true, ..Needs::NONE })
}

/// The edges between names, given the name of each local vertex and the masters of each name.
fn summed<W: Weight>(edges: &Edges<'_, W>, names: &[u32], (starts, members): (&[usize], &[u32])) -> Vec<EdgeChunk> {
    type Room = (Sums, Vec<u32>, Vec<[u32; 2]>, Vec<f64>);
    parallel::blocks(starts.len() - 1, 1 << 12, Room::default, |(sums, others, ends, weights), block| {
        let mut fetched = starts[block.start];
        for name in block {
            sums.terms.clear();
            for position in starts[name]..starts[name + 1] {
                if position == fetched {
                    fetched = members.len().min(position + WAVE);
                    edges.first_neighbours(members, position..fetched, others);
                    others.iter().for_each(|&other| prefetch(names, other as usize));
                }
                // Each edge is seen from both of its ends, and is taken from that with the lower label.
                sums.gather(edges, members[position], |other| {
                    (names[other as usize], names[other as usize] as usize >= name)
                });
            }
            sums.merge();
            ends.extend(sums.terms.iter().map(|term| [name as u32, term.0]));
            let share = |&(other, weight): &(u32, u64)| weight as f64 / if other as usize == name { 2.0 } else { 1.0 };
            weights.extend(sums.terms.iter().map(share));
        }
        let chunk = EdgeChunk::weighted(ends, weights);
        ends.clear();
        weights.clear();
        chunk
    })
}

/// Twice the weight of the masters' loops, the sum of their strengths, and that of its squares.
fn terms<W: Weight>(edges: &Edges<'_, W>, masters: u32) -> (u64, u64, ExactSum) {
    let (mut inside, mut total, mut squares) = (0, 0, ExactSum::identity());
    for master in 0..masters {
        let mut strength = 0;
        edges.for_each(master, |other, weight| {
            (inside, strength) = (inside + if other == master { weight } else { 0 }, strength + weight);
        });
        total += strength;
        if strength > 0 {
            squares = squares.combined(ExactSum::new((strength as f64).powi(2)));
        }
    }
    (inside, total, squares)
}

pub(super) fn modularity(graph: &Graph, scale: Scale, resolution: f64) -> Result<f64, Error> {
    let sums = graph.partitions().iter().map(|partition| {
        let masters = partition.masters().len() as u32;
        with_layouts!(partition.layouts(), layouts => terms(&Edges::new(layouts, graph.facts(), scale), masters))
    });
    let (inside, total, squares): (u64, u64, _) =
        graph.exchange().all_reduce(sums, |a, b| (a.0 + b.0, a.1 + b.1, a.2.combined(b.2)))?;
    Ok(if total == 0 {
        0.0
    } else {
        inside as f64 / total as f64 - resolution * squares.get() / (total as f64).powi(2)
    })
}
