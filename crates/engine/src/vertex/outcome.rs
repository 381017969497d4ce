//! Runs a vertex program from its first values to its last, and makes a new graph of one that it has changed.

use pregolya_graph::{Graph, Id, Values, WeightUse, is_weight};
use pregolya_io::Shape;

use super::blocks::{Carried, OwnEdges, StateOf};
use super::changes::take_loaded;
use super::post::Grid;
use super::rounds::{Supersteps, ordered_edges};
use super::{EdgeValue, VertexProgram};
use crate::derived::rebuild;
use crate::{Engine, Error, Handed, Needs, Outcome};

type OutcomeOf<P> = Outcome<<P as VertexProgram>::Value, <P as VertexProgram>::Edge>;

/// A vertex with all that it has.
type Whole<P> = (Id, (<P as VertexProgram>::Value, OwnEdges<<P as VertexProgram>::Edge>));

pub(crate) fn run<P: VertexProgram>(
    engine: &mut Engine,
    graph: &mut Graph,
    program: &P,
    from: Option<OutcomeOf<P>>,
) -> Result<OutcomeOf<P>, Error> {
    let mut needs = super::needs::<P>();
    // What is carried over is not read.
    if let Some(from) = &from {
        needs.vertex_columns = &[];
        if from.edges.is_some() {
            (needs.weights, needs.edge_columns) = (WeightUse::Ignored, &[]);
        }
    }
    graph.arrange(needs)?;
    let starters = program.starters().map(|ids| graph.ordinals_of(&ids)).transpose()?;
    let carried = carried(graph, needs, from)?;
    let combines_early = P::COMBINER.identity.is_some() && !P::CHANGES_GRAPH && engine.takes_hints();
    let supersteps = Supersteps {
        program,
        graph,
        starters,
        carried,
        combines_early,
        eager: engine.is_eager(),
        limit: engine.supersteps_left(),
    };
    let states = engine.run_arranged(graph, &supersteps)?;

    let changed =
        |state: &StateOf<P>| !state.added.is_empty() || state.blocks.iter().any(|block| !block.changed.is_empty());
    if graph.exchange().all_reduce(states.iter().map(changed), |a, b| a || b)? {
        return replace_graph::<P>(graph, states);
    }
    let (values, edges) = states
        .into_iter()
        .map(|state| {
            let (mut values, mut edges) = (Vec::new(), Vec::new());
            for mut block in state.blocks {
                values.append(&mut block.values);
                edges.append(&mut block.edge_values);
            }
            (values, edges)
        })
        .unzip();
    Ok(Outcome { values: Values(values), edges: Some(graph.own_edge_values(edges)?) })
}

fn carried<V, E>(graph: &Graph, needs: Needs, from: Option<Outcome<V, E>>) -> Result<Handed<Carried<V, E>>, Error> {
    let (values, edge_values) = from.map_or((None, None), |from| (Some(from.values), from.edges));
    values.iter().try_for_each(|values| graph.check_values(values))?;
    let edge_values = edge_values.map(|values| graph.open_edge_values(values)).transpose()?;
    let mut records = if needs.vertex_columns.is_empty() { Vec::new() } else { graph.vertex_records()? }.into_iter();
    let (mut values, mut edge_values) = (values.into_iter().flat_map(|all| all.0), edge_values.into_iter().flatten());
    let next = || Carried {
        values: values.next(),
        edge_values: edge_values.next(),
        records: records.next().unwrap_or_default(),
    };
    Ok(Handed::new(graph, std::iter::repeat_with(next)))
}

/// Numbers and cuts the vertices and edges that are left, and moves their values there.
fn replace_graph<P: VertexProgram>(graph: &mut Graph, states: Vec<StateOf<P>>) -> Result<OutcomeOf<P>, Error> {
    let mut vertices: Vec<Vec<Whole<P>>> =
        graph.exchange().each(graph.partitions().iter().zip(states), |(partition, mut state)| {
            let (edges, grid) = (ordered_edges(partition)?, Grid::new(partition));
            let added =
                std::mem::take(&mut state.added).into_iter().map(|(id, added)| (id, (added.value, added.edges)));
            let take = |local| Some((edges.ids.id(local).into(), take_loaded::<P>(edges, grid, &mut state, local)?));
            Ok::<_, Error>((0..partition.masters().len() as u32).filter_map(take).chain(added).collect())
        })?;
    let facts = graph.facts();
    let weighs = |(_, value): &(Id, P::Edge)| value.weight().is_some_and(is_weight);
    let all_weigh = vertices.iter().map(|vertices| vertices.iter().all(|(_, (_, edges))| edges.iter().all(weighs)));
    let weighted = graph.exchange().all_reduce(all_weigh, |a, b| a && b)?;
    let shape = Shape { weighted, weights_named: facts.weights_named, text_ids: facts.text_ids, ..Shape::default() };

    let bare = rebuild(graph, shape.clone(), &vertices, |vertices, sink| {
        vertices.iter().try_for_each(|(id, _)| sink.vertex(id, &[]))
    })?;
    let targets = vertices
        .iter()
        .map(|vertices| vertices.iter().flat_map(|(_, (_, edges))| edges).map(|edge| edge.0.clone()).collect());
    let exists = bare.look_up(bare.ids()?.map(|_| ()), &Values(targets.collect()))?;
    for (vertices, exists) in vertices.iter_mut().zip(exists.0) {
        let mut exists = exists.into_iter();
        vertices.iter_mut().for_each(|(_, (_, edges))| edges.retain(|_| exists.next().flatten().is_some()));
    }

    *graph = rebuild(graph, shape, &vertices, |vertices, sink| {
        vertices.iter().try_for_each(|(id, (_, edges))| {
            sink.vertex(id, &[])?;
            edges.iter().try_for_each(|(target, value)| sink.edge(id, target, value.weight().unwrap_or(1.0), &[]))
        })
    })?;
    graph.arrange(Needs { ordered_edges: true, ..Needs::NONE })?;
    let (values, edges) = graph
        .distribute(vertices)?
        .0
        .into_iter()
        .map(|vertices| {
            let (values, edges): (Vec<_>, Vec<_>) = vertices.into_iter().unzip();
            (values, edges.into_iter().flatten().map(|(_, value)| value).collect())
        })
        .unzip();
    Ok(Outcome { values: Values(values), edges: Some(graph.own_edge_values(edges)?) })
}
