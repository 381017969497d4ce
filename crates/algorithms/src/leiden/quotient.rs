//! The graph of the next level, and the modularity of a level's vertices as communities.

use pregolya_engine::{
    Buffer, Combine, EdgeChunk, Error, ExactSum, Graph, Needs, Side, Values, derived, grouping, parallel,
};

use super::edges::{Scale, Sums, for_each_edge};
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
        let chunks = parallel::blocks(
            ids.len(),
            1 << 12,
            <(Sums, Vec<[u32; 2]>, Vec<f64>)>::default,
            |(sums, ends, weights), block| {
                for name in block {
                    sums.terms.clear();
                    // Each edge is seen from both of its ends, and is taken from that with the lower label.
                    for &master in &members[starts[name]..starts[name + 1]] {
                        sums.gather(partition, (graph.facts(), scale), master, |other| {
                            (names[other as usize], names[other as usize] as usize >= name)
                        });
                    }
                    sums.merge();
                    ends.extend(sums.terms.iter().map(|term| [name as u32, term.0]));
                    weights.extend(
                        sums.terms
                            .iter()
                            .map(|&(other, weight)| weight as f64 / if other as usize == name { 2.0 } else { 1.0 }),
                    );
                }
                let chunk = EdgeChunk::weighted(ends, weights);
                ends.clear();
                weights.clear();
                chunk
            },
        );
        Ok::<_, Error>((ids, chunks))
    })?;
    derived::undirected(graph, shares, Needs { out_edges: true, in_edges: true, ..Needs::NONE })
}

pub(super) fn modularity(graph: &Graph, scale: Scale, resolution: f64) -> Result<f64, Error> {
    let sums = graph.partitions().iter().map(|partition| {
        (0..partition.masters().len() as u32).fold((0, 0, ExactSum::identity()), |(inside, total, squares), master| {
            let (mut loops, mut strength) = (0, 0);
            for_each_edge(partition, (graph.facts(), scale), master, |other, weight| {
                (loops, strength) = (loops + if other == master { weight } else { 0 }, strength + weight);
            });
            (
                inside + loops,
                total + strength,
                if strength == 0 { squares } else { squares.combined(ExactSum::new((strength as f64).powi(2))) },
            )
        })
    });
    let (inside, total, squares): (u64, u64, _) =
        graph.exchange().all_reduce(sums, |a, b| (a.0 + b.0, a.1 + b.1, a.2.combined(b.2)))?;
    Ok(if total == 0 {
        0.0
    } else {
        inside as f64 / total as f64 - resolution * squares.get() / (total as f64).powi(2)
    })
}
