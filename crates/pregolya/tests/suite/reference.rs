//! Plain serial algorithms, which share nothing with the engine.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::support::Sample;

pub fn out_edges(sample: &Sample, weighted: bool) -> Vec<Vec<(usize, f64)>> {
    let mut lists = vec![Vec::new(); sample.ids.len()];
    for (source, target, weight) in sample.arcs() {
        lists[source].push((target, if weighted { weight } else { 1.0 }));
    }
    lists
}

/// Dijkstra's method.
pub fn distances(sample: &Sample, sources: &[usize], weighted: bool) -> Vec<Option<f64>> {
    let edges = out_edges(sample, weighted);
    let mut distances = vec![None; edges.len()];
    let mut queue: BinaryHeap<_> = sources.iter().map(|&source| Reverse((0, source))).collect();
    while let Some(Reverse((bits, vertex))) = queue.pop() {
        if distances[vertex].is_none() {
            let distance = *distances[vertex].insert(f64::from_bits(bits));
            queue
                .extend(edges[vertex].iter().map(|&(target, weight)| Reverse(((distance + weight).to_bits(), target))));
        }
    }
    distances
}

/// The least vertex of each vertex's component, by flooding from each in turn.
pub fn components(sample: &Sample) -> Vec<usize> {
    let edges = out_edges(&Sample { undirected: true, ..sample.clone() }, false);
    let mut labels = vec![usize::MAX; edges.len()];
    for start in 0..edges.len() {
        let mut stack = vec![start];
        while let Some(vertex) = stack.pop() {
            if labels[vertex] == usize::MAX {
                labels[vertex] = start;
                stack.extend(edges[vertex].iter().map(|edge| edge.0));
            }
        }
    }
    labels
}

/// The power method, with damping 0.85.
pub fn ranks(sample: &Sample, sources: &[usize], weighted: bool, rounds: u64) -> Vec<f64> {
    let edges = out_edges(sample, weighted);
    let landing = |vertex| match sources {
        [] => 1.0 / edges.len() as f64,
        _ => f64::from(sources.contains(&vertex)) / sources.len() as f64,
    };
    let mut ranks: Vec<f64> = (0..edges.len()).map(landing).collect();
    for _ in 0..rounds {
        let (mut next, mut teleporting) = (vec![0.0; edges.len()], 0.15);
        for (edges, rank) in edges.iter().zip(ranks) {
            match edges.iter().map(|edge| edge.1).sum() {
                0.0 => teleporting += 0.85 * rank,
                total => edges.iter().for_each(|&(target, weight)| next[target] += 0.85 * rank * weight / total),
            }
        }
        ranks = next.iter().enumerate().map(|(vertex, rank)| rank + teleporting * landing(vertex)).collect();
    }
    ranks
}
