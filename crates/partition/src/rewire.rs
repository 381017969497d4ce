//! The same vertices at the same masters, with the edges elsewhere. Values pass between the two graphs as they are.

use pregolya_graph::{Buffer, EdgeChunk, Facts, Graph, Needs, Partition, with_layouts};
use rayon::prelude::*;

use crate::numbering::Share;
use crate::route::Copies;
use crate::{CutOptions, Error, Numbered, Survey};

/// What becomes of each edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wiring {
    /// It is turned around, and kept at its new source.
    Reversed,
    /// It is kept at the masters of both of its ends, so that each master has all its edges.
    AtBothEnds,
}

/// A graph with the vertices and masters of another, and with the layouts that a program needs. It keeps the weights.
pub fn rewired(graph: &Graph, wiring: Wiring, needs: Needs) -> Result<Graph, Error> {
    let (exchange, facts) = (graph.exchange(), *graph.facts());
    let shares = exchange.each(graph.partitions(), |partition| Ok::<_, Error>(share_of(partition, &facts, wiring)))?;
    let numbered = Numbered {
        facts,
        homes: graph.homes().clone(),
        shares,
        columns: Default::default(),
        repairs: Default::default(),
    };
    let options = CutOptions::into_parts(exchange.partitions());
    let cut = Survey::of_rows(exchange, &numbered).kept_cut("kept+source", &options)?;
    let copies = if wiring == Wiring::AtBothEnds { Copies::AtBothOwners } else { Copies::One };
    let mut graph = crate::build::by_cut(exchange, numbered, cut.map(|cut| (cut, copies)), graph.policy().into())?;
    graph.arrange(needs)?;
    Ok(graph)
}

fn share_of(partition: &Partition, facts: &Facts, wiring: Wiring) -> Share {
    let (ordinals, ranks) = partition.ranks();
    let rename = |chunk: &EdgeChunk| {
        let name = |local: u32| *ranks.get(local as usize).unwrap_or(&local);
        let named = chunk
            .ends
            .iter()
            .map(|&[a, b]| if wiring == Wiring::Reversed { [name(b), name(a)] } else { [name(a), name(b)] });
        // The two directions of an undirected edge may be stored apart; one of them stands for both.
        let kept = named.zip(0..).filter(|&([a, b], _)| !facts.undirected || chunk.both_ways || a <= b);
        let (ends, weights): (Vec<_>, Vec<_>) =
            kept.map(|(ends, position)| (ends, chunk.weights.get(position))).unzip();
        let weights = pregolya_graph::Weights::of(chunk.weights.width(), &weights);
        EdgeChunk { ends: Buffer::of_edges(&ends), weights, both_ways: facts.undirected, ..EdgeChunk::default() }
    };
    let edges = match partition.stream() {
        [] => with_layouts!(partition.layouts(), layouts => layouts.to_stream())
            .into_par_iter()
            .map(|chunk| rename(&chunk))
            .collect(),
        chunks => chunks.par_iter().map(rename).collect(),
    };
    Share { edges, ordinals }
}
