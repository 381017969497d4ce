//! A program for one vertex at a time, as a vertex program.

use pregolya::command::pool;
use pregolya::{
    Column, EdgeValue, Engine, Graph, Master, ProgramError, Row, Scalar, Values, Vertex, VertexProgram, WeightUse,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};

use super::totals::{Terms, Totals};
use super::{Program, Shared};
use crate::errors::users;
use crate::objects::{Object, has_text_ids, id_of};

/// An edge's weight, or 1.
#[derive(Clone, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Weight(f64);

impl EdgeValue for Weight {
    const WEIGHTS: WeightUse = WeightUse::IfPresent;

    fn from_row(row: Row<'_>) -> Result<Self, String> {
        Ok(Self(row.weight()))
    }
}

/// With whether ids are strings.
struct OneByOne<'a>(&'a Program, bool);

/// Where a message goes: along the edge at this place, to this id, or else along all edges.
#[derive(FromPyObject)]
enum Address {
    Edge(usize),
    Vertex(String),
}

/// What a vertex has done: its value, whether it halts, its pickled messages, and what it has aggregated.
type Done<'py> = (Py<PyAny>, bool, Vec<(Option<Address>, Vec<u8>)>, Vec<Terms<'py>>);

impl VertexProgram for OneByOne<'_> {
    type Value = Object;
    type Edge = Weight;
    type Message = Vec<u8>;
    type Aggregate = Totals;
    type Shared = Shared;

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Vec<u8>]) {
        let (edges, seed): (Vec<_>, _) = (vertex.edges().collect(), vertex.random().bits());
        let ran = users(|py| {
            let listed =
                edges.iter().map(|&edge| Ok((id_of(py, vertex.target(edge).as_ref(), self.1)?, vertex[edge].0)));
            let own = (
                id_of(py, vertex.id().as_ref(), self.1)?,
                vertex.value.0.as_ref(),
                listed.collect::<PyResult<Vec<_>>>()?,
                seed,
            );
            let state = (vertex.superstep(), vertex.aggregated().to_python(py)?, &vertex.shared()[..]);
            let messages: Vec<_> = messages.iter().map(|message| PyBytes::new(py, message)).collect();
            let arguments = (own, vertex.facts().vertices, state, messages);
            let (value, halts, sent, terms): Done<'_> =
                self.0.runner.bind(py).call_method1("compute", arguments)?.extract()?;
            let mut totals = Totals::default();
            terms.into_iter().try_for_each(|terms| totals.add(terms))?;
            Ok((value, halts, sent, totals))
        });
        let (value, halts, sent, totals) = match ran {
            Ok(done) => done,
            Err(error) => return vertex.fail(error),
        };
        vertex.value.0 = Some(value);
        vertex.aggregate(totals);
        halts.then(|| vertex.vote_to_halt());
        for (address, message) in sent {
            match address {
                None => vertex.send_to_neighbours(message),
                Some(Address::Edge(place)) => vertex.send_along(edges[place], message),
                Some(Address::Vertex(id)) => vertex.send(&id.into(), message),
            }
        }
    }

    fn master(&self, master: &mut Master<'_, Totals, Shared>) {
        self.0.master(master);
    }
}

#[derive(FromPyObject)]
enum Shown {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

fn scalar(shown: Option<Shown>) -> Scalar {
    match shown {
        None => Scalar::Empty,
        Some(Shown::Bool(value)) => Scalar::Bool(value),
        Some(Shown::Integer(value)) => Scalar::Integer(value),
        Some(Shown::Float(value)) => Scalar::Float(value),
        Some(Shown::Text(text)) => Scalar::Text(text.into()),
    }
}

pub fn run(program: &Program, engine: &mut Engine, graph: &mut Graph) -> Result<Vec<(String, Column)>, ProgramError> {
    // Threads would only take turns at the interpreter's lock. One that stays known to Python gets it cheaply.
    let alone = pool(Some(1)).map_err(|error| ProgramError::Program(error.to_string()))?;
    let one_by_one = OneByOne(program, has_text_ids(graph));
    let values = alone.install(|| Python::attach(|py| py.detach(|| engine.run(graph, &one_by_one))))?.values;
    let rows = users(|py| {
        let show = |value: &Object| program.runner.call_method1(py, "show", (value.0.as_ref(),))?.extract(py);
        let rows = values
            .0
            .iter()
            .map(|values| values.iter().map(show).collect::<PyResult<Vec<Vec<(String, Option<Shown>)>>>>());
        rows.collect::<PyResult<Vec<_>>>()
    })?;
    // Columns are in the order of their places in a row, and then of their names, whichever vertices have them.
    let own =
        rows.iter().map(|rows| rows.iter().flat_map(|row| row.iter().map(|cell| cell.0.clone()).enumerate()).collect());
    let names = graph.exchange().all_reduce(own, |a: std::collections::BTreeSet<(usize, String)>, b| &a | &b)?;
    let (mut rows, mut columns) = (rows, Vec::<(String, Column)>::new());
    for (_, name) in names {
        let cell = |row: &mut Vec<(String, Option<Shown>)>| {
            scalar(row.iter_mut().find(|cell| cell.0 == name).and_then(|cell| cell.1.take()))
        };
        if columns.iter().all(|(known, _)| *known != name) {
            let cells = Values(rows.iter_mut().map(|rows| rows.iter_mut().map(cell).collect()).collect());
            columns.push((name, Column::Scalars(cells)));
        }
    }
    Ok(columns)
}
