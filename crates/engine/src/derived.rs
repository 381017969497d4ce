//! Graphs made from another, for the next program of a job. [`Graph::look_up`] carries values between them.

use std::collections::HashSet;

use pregolya_graph::{Ascending, EdgeChunk, Graph, Id, IdList, IdRef, Needs, Partition, Texts, Values, with_layouts};
use pregolya_io::{NumberedRows, Shape, Sink, Tables};
use pregolya_partition::{CutOptions, Policy, Wiring};

use crate::Error;

/// The graph with every edge turned around. It keeps weights and columns.
pub fn reversed(graph: &Graph) -> Result<Graph, Error> {
    derive(graph, graph.ids()?.map(|id| Some(id.clone())), false, |source, target, _| Some((target, source)))
}

/// The vertices that are marked in `keep`, and the edges between them for whose weight `keep_edge` is true. It keeps
/// weights and columns.
pub fn filtered(graph: &Graph, keep: Values<bool>, keep_edge: impl Fn(f64) -> bool + Sync) -> Result<Graph, Error> {
    graph.check_values(&keep)?;
    let names = graph.ids()?.zip(keep, |id, keep| keep.then_some(id));
    derive(graph, names, false, |source, target, weight| keep_edge(weight).then_some((source, target)))
}

/// One vertex for each distinct label, with that label as its id, and every edge whose ends have different labels. It
/// keeps the edges' weights and columns.
pub fn contracted(graph: &Graph, labels: &Values<Id>) -> Result<Graph, Error> {
    let names = labels.map(|label| Some(label.of_kind(graph.facts().text_ids).into_owned()));
    derive(graph, names, true, |source, target, _| (source != target).then_some((source, target)))
}

/// The same vertices at the same masters, so that values pass as they are, with every edge turned around. It keeps the
/// weights, and is faster to make than [`reversed`].
pub fn turned(graph: &Graph) -> Result<Graph, Error> {
    Ok(pregolya_partition::rewired(graph, Wiring::Reversed, Needs::NONE)?)
}

/// An undirected graph with weights, on the exchange of `like`. Each hosted partition gives some ids, and edges between
/// positions among them.
pub fn undirected(like: &Graph, shares: Vec<(Ascending, Vec<EdgeChunk>)>, needs: Needs) -> Result<Graph, Error> {
    let rows = shares.into_iter().map(|(ids, edges)| NumberedRows { ids: IdList::Naturals(ids), edges }).collect();
    let shape = Shape { undirected: true, weighted: true, weights_named: true, ..Shape::default() };
    let (numbered, needs) =
        (pregolya_partition::number_sorted(like.exchange(), rows, shape)?, Needs { whole_masters: true, ..needs });
    let mut graph = pregolya_partition::build(like.exchange(), numbered, &CutOptions::default(), needs)?;
    graph.arrange(needs)?;
    Ok(graph)
}

fn shape_of(graph: &Graph) -> Shape {
    let facts = graph.facts();
    Shape {
        undirected: facts.undirected,
        weighted: facts.weighted,
        weights_named: facts.weights_named,
        text_ids: facts.text_ids,
        columns: [graph.vertex_columns().clone(), graph.edge_columns().clone()],
        ..Shape::default()
    }
}

/// Numbers and cuts the rows that `fill` gives for each of the sources, on the exchange of `like`.
pub(crate) fn rebuild<S: Send>(
    like: &Graph,
    shape: Shape,
    sources: impl IntoIterator<Item = S>,
    fill: impl Fn(S, &mut Sink<'_>) -> Result<(), pregolya_io::Cause> + Sync,
) -> Result<Graph, Error> {
    let refused = |cause| Error::Program(format!("the new graph is not valid: {cause}"));
    let tables = Tables::fill(like.exchange(), shape, sources, |source, sink| fill(source, sink).map_err(refused))?;
    let options = CutOptions { rules: Some(Policy::default()), ..CutOptions::into_parts(like.exchange().partitions()) };
    Ok(pregolya_partition::build(
        like.exchange(),
        pregolya_partition::number(like.exchange(), tables)?,
        &options,
        Needs::NONE,
    )?)
}

/// Gives each vertex a new name or none, and each edge between named vertices new ends or none.
fn derive(
    graph: &Graph,
    names: Values<Option<Id>>,
    merges: bool,
    edge: impl for<'a> Fn(IdRef<'a>, IdRef<'a>, f64) -> Option<(IdRef<'a>, IdRef<'a>)> + Sync,
) -> Result<Graph, Error> {
    let of_mirrors = graph.look_up(names.clone(), &mirror_ids(graph)?)?;
    let mut shape = shape_of(graph);
    let (vertices, records) = if merges {
        shape.columns[0] = Default::default();
        (distinct(graph, &names)?, vec![Texts::default(); names.0.len()])
    } else {
        (names.0.clone(), graph.vertex_records()?)
    };
    let sources = graph.partitions().iter().zip(names.0).zip(of_mirrors.0).zip(vertices.into_iter().zip(records));
    rebuild(graph, shape, sources, |(((partition, mut names), of_mirrors), (vertices, records)), sink| {
        for (position, id) in vertices.iter().enumerate() {
            id.iter().try_for_each(|id| sink.vertex(id, &[records.get(position)]))?;
        }
        names.extend(of_mirrors.into_iter().map(Option::flatten));
        for chunk in with_layouts!(partition.layouts(), layouts => layouts.to_stream()) {
            for (position, &[source, target]) in chunk.ends.iter().enumerate() {
                // The two directions of an undirected edge may be stored apart; one of them stands for both.
                let twin = graph.facts().undirected
                    && !chunk.both_ways
                    && partition.ordinal(source) > partition.ordinal(target);
                let (Some(source), Some(target), false) = (&names[source as usize], &names[target as usize], twin)
                else {
                    continue;
                };
                let weight = chunk.weights.get(position);
                if let Some((source, target)) = edge(source.as_ref(), target.as_ref(), weight) {
                    sink.edge(source, target, weight, &[chunk.records.get(position)])?;
                }
            }
        }
        Ok(())
    })
}

/// The ids of each partition's mirrors, in local order.
fn mirror_ids(graph: &Graph) -> Result<Values<Id>, Error> {
    let sorted = |partition: &Partition| {
        let mut ordinals = partition.mirrors().ordinals.to_vec();
        ordinals.sort_unstable();
        Ascending::from(ordinals)
    };
    let sorted: Vec<Ascending> = graph.partitions().iter().map(sorted).collect();
    let ids = graph.homes().ids_of(graph.exchange(), &sorted)?;
    let lists = graph.partitions().iter().zip(sorted.iter().zip(ids)).map(|(partition, (sorted, ids))| {
        partition.mirrors().ordinals.iter().map(|&ordinal| ids.get(sorted.count_below(ordinal)).into()).collect()
    });
    Ok(Values(lists.collect()))
}

/// Each distinct name, at one partition.
fn distinct(graph: &Graph, names: &Values<Option<Id>>) -> Result<Vec<Vec<Option<Id>>>, Error> {
    let (_, inboxes) = graph.exchange().round(&names.0, |names, outbox| {
        let partitions = outbox.partitions() as u64;
        let names: HashSet<&Id> = names.iter().flatten().collect();
        let mut names: Vec<_> = names.into_iter().map(|id| (id.as_ref().stable_hash(), id)).collect();
        names.sort_unstable_by_key(|&(hash, id)| (hash, id.as_ref()));
        outbox.send_sorted(names.into_iter().map(|(hash, id)| ((hash % partitions) as usize, id.clone())));
        Ok::<_, Error>(())
    })?;
    graph.exchange().each(inboxes, |inbox| {
        let mut names: Vec<Id> = inbox.into_iter().flat_map(|(_, names)| names).collect();
        names.sort_unstable_by(|a, b| a.as_ref().cmp(&b.as_ref()));
        names.dedup();
        Ok(names.into_iter().map(Some).collect())
    })
}
