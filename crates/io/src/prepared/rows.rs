//! A prepared graph as rows again, so that it can be cut another way.

use pregolya_graph::{Graph, Ordinal, with_layouts};

use crate::{Cause, Sink};

/// Gives the sink share `index` of `count` of a graph that is all in this process.
pub(super) fn give_share(graph: &Graph, index: usize, count: usize, sink: &mut Sink<'_>) -> Result<(), Cause> {
    let (homes, share) = (graph.homes(), |len: usize| len * index / count..len * (index + 1) / count);
    let id = |Ordinal(ordinal)| {
        let home = &homes.hosted[homes.starts.partition_point(|&start| start <= ordinal) - 1];
        home.ids.get((ordinal - home.first) as usize)
    };
    share(homes.vertices() as usize).try_for_each(|ordinal| sink.vertex(id(Ordinal(ordinal as u64)), &[]))?;
    for partition in graph.partitions() {
        with_layouts!(partition.layouts(), layouts => {
            let Some(edges) = layouts.out_edges() else { continue };
            let (starts, links) = (edges.starts(), share(edges.links().len()));
            let mut source = starts.partition_point(|&start| start <= links.start) - 1;
            for (position, link) in links.clone().zip(&edges.links()[links]) {
                source += starts[source + 1..].iter().take_while(|&&start| start <= position).count();
                let ends = [source as u32, link.neighbour].map(|end| partition.ordinal(end));
                if !graph.facts().undirected || ends[0] <= ends[1] {
                    sink.edge(id(ends[0]), id(ends[1]), link.value(), &[])?;
                }
            }
        });
    }
    Ok(())
}
