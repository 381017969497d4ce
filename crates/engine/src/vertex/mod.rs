//! Vertex programs: all of Pregel's model, with the user's own types.

mod blocks;
mod changes;
mod combiner;
mod compute;
mod context;
mod groups;
mod letters;
mod outcome;
mod post;
mod rounds;

use pregolya_exchange::Wire;
use pregolya_graph::{Id, Needs, Row, WeightUse};
use serde::Serialize;

pub use self::combiner::Combiner;
pub use self::context::{Edge, Vertex};
pub(crate) use self::outcome::run;
use crate::{Combine, Master};

/// A program that runs at every vertex, in supersteps.
///
/// A vertex runs in the first superstep, and then in each until it votes to halt. A message wakes it again. The run
/// ends when all have halted and no message is in flight.
///
/// Values and messages can be any types that derive serde's `Serialize` and `Deserialize`.
pub trait VertexProgram: Sync + Sized {
    /// What a vertex keeps, and its result.
    type Value: Wire + Default;
    /// What an edge keeps: `()`, `f64` for its weight, or a type of your own.
    type Edge: EdgeValue;
    /// What vertices send.
    type Message: Wire + Clone;
    /// What the vertices of a superstep add up together, or `()`.
    type Aggregate: Combine + Wire;
    /// What the master step tells every vertex, or `()`.
    type Shared: Default + Wire;

    /// Merges the messages to a vertex, so that it gets at most one.
    const COMBINER: Combiner<Self::Message> = Combiner::NONE;

    /// The columns of the vertex table that [`init`](Self::init) reads.
    const VERTEX_COLUMNS: &'static [&'static str] = &[];

    /// Whether the program adds or removes vertices or edges. It then runs slower.
    const CHANGES_GRAPH: bool = false;

    /// One vertex's part of a superstep. The messages are those sent to it in the superstep before, ordered by their
    /// senders' ids and then as they were sent.
    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[Self::Message]);

    /// A vertex's value before the first superstep.
    fn init(&self, _row: Row<'_>) -> Result<Self::Value, String> {
        Ok(Self::Value::default())
    }

    /// The only vertices that run in the first superstep, if not all. An id that is not in the graph is an error.
    fn starters(&self) -> Option<Vec<Id>> {
        None
    }

    /// The master step, after each superstep.
    fn master(&self, _master: &mut Master<'_, Self::Aggregate, Self::Shared>) {}

    /// The seed of [`Vertex::random`].
    fn seed(&self) -> u64 {
        0
    }

    /// What becomes of messages to a vertex that does not exist, and of edges that are added from one.
    fn missing_vertex(&self, _id: &Id) -> Missing<Self::Value> {
        Missing::Fail
    }

    /// The value of a vertex that is added though it exists, or added several times at once. `other` comes after
    /// `kept`: the existing value is first, and requests are ordered as messages are. By default the first is kept.
    fn conflicting_vertices(&self, _id: &Id, kept: Self::Value, _other: Self::Value) -> Result<Self::Value, String> {
        Ok(kept)
    }

    /// Settles the values of the edges from one vertex to another when adding has left several: existing ones first,
    /// and then requests, ordered as messages are. By default all are kept.
    fn conflicting_edges(&self, _values: &mut Vec<Self::Edge>) {}

    /// The columns that follow `id` in the result: one for each field of a struct or tuple, or else one.
    fn show(value: &Self::Value) -> impl Serialize {
        value
    }
}

/// What an edge of a [`VertexProgram`] keeps, and how it is read. Its order is that of edges with the same target.
pub trait EdgeValue: Wire + Clone + Default + PartialOrd {
    /// Whether [`from_row`](Self::from_row) reads the edge's weight.
    const WEIGHTS: WeightUse = WeightUse::Ignored;

    /// The columns of the edge table that it reads.
    const COLUMNS: &'static [&'static str] = &[];

    /// An edge's value before the first superstep. Both directions of an undirected edge get one of their own.
    fn from_row(_row: Row<'_>) -> Result<Self, String> {
        Ok(Self::default())
    }

    /// The edge's weight in a graph that the program has changed. That graph has weights only if every edge has one
    /// that is finite and not negative.
    fn weight(&self) -> Option<f64> {
        None
    }
}

impl EdgeValue for () {}

/// The edge's weight.
impl EdgeValue for f64 {
    const WEIGHTS: WeightUse = WeightUse::Required;

    #[inline]
    fn from_row(row: Row<'_>) -> Result<Self, String> {
        Ok(row.weight())
    }

    fn weight(&self) -> Option<f64> {
        Some(*self)
    }
}

/// What to do about a vertex that is addressed and does not exist.
#[derive(Clone, Debug, PartialEq)]
pub enum Missing<V> {
    /// End the run with an error that names the sender, the target and the superstep.
    Fail,
    /// Drop what was sent.
    Drop,
    /// Add the vertex with this value, and deliver. The program must set [`VertexProgram::CHANGES_GRAPH`].
    Create(V),
}

pub(crate) fn needs<P: VertexProgram>() -> Needs {
    Needs {
        weights: P::Edge::WEIGHTS,
        ordered_edges: true,
        vertex_columns: P::VERTEX_COLUMNS,
        edge_columns: P::Edge::COLUMNS,
        ..Needs::NONE
    }
}
