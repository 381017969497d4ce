//! A whole job, from a loaded graph to the rows of its result.

use std::marker::PhantomData;

use pregolya_exchange::Wire;
use pregolya_graph::{EdgeValues, Graph, Needs, Values};
use pregolya_io::{Plain, Shown, Table};
use serde::Serialize;

use crate::{Engine, Error, Extras, VertexProgram};

/// A job of one or more programs, with its settings. This is what a command runs. Every [`VertexProgram`] is one.
pub trait Algorithm: Sync {
    /// The result at each vertex.
    type Value: Wire + Default;
    /// The result at each edge, or `()`.
    type Edge: Wire + Default;

    /// What a terminal shows of the result.
    const SUMMARY: Summary = Summary::First;

    /// Whether the outcome has edge values, so that a command offers to write them.
    const GIVES_EDGES: bool = false;

    /// A name, and a number to raise whenever the job or its types change. With these, a checkpoint is resumed by any
    /// build; without, only by the executable that wrote it.
    const REVISION: Option<(&'static str, u32)> = None;

    /// What the job needs of the graph. Weights and columns must be asked for here, since they are read only once.
    fn needs(&self) -> Needs;

    /// Refuses bad settings, before any input is read.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Runs the job. The outcome belongs to `graph`, which the job may replace with another.
    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Self::Value, Self::Edge>, Error>;

    /// What its settings add to the result, given the values that [`run`](Self::run) gave.
    fn extras(&self, _engine: &mut Engine, _graph: &mut Graph, _values: &Values<Self::Value>) -> Result<Extras, Error> {
        Ok(Extras::default())
    }

    /// The columns that follow `id` in the result: one for each field of a struct or tuple, or else one.
    fn row(value: &Self::Value) -> impl Serialize {
        value
    }
}

impl<P: VertexProgram> Algorithm for P {
    type Value = P::Value;
    type Edge = P::Edge;

    const GIVES_EDGES: bool = true;

    fn needs(&self) -> Needs {
        crate::vertex::needs::<P>()
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<P::Value, P::Edge>, Error> {
        engine.run(graph, self)
    }

    fn row(value: &P::Value) -> impl Serialize {
        P::show(value)
    }
}

/// The values that a program leaves, and that another can start from.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome<V, E = ()> {
    /// Those of the vertices.
    pub values: Values<V>,
    /// Those of the edges, which only a vertex program has.
    pub edges: Option<EdgeValues<E>>,
}

impl<V, E> From<Values<V>> for Outcome<V, E> {
    fn from(values: Values<V>) -> Self {
        Self { values, edges: None }
    }
}

/// The table of an algorithm's vertex values.
pub fn vertex_table<A: Algorithm>(graph: &Graph, values: Values<A::Value>) -> Result<Table<'_>, Error> {
    struct RowOf<A>(PhantomData<A>);

    impl<A: Algorithm> Shown for RowOf<A> {
        type Value = A::Value;

        #[inline(always)]
        fn row(value: &A::Value) -> impl Serialize {
            A::row(value)
        }
    }
    Ok(Table::of_vertices::<RowOf<A>>(graph, values)?)
}

/// The table of the edges with their values.
pub fn edge_table<E: Wire + Default>(graph: &Graph, edges: Option<EdgeValues<E>>) -> Result<Table<'_>, Error> {
    let edges = edges.ok_or_else(|| Error::Program("this algorithm gives no values for the edges".into()))?;
    Ok(Table::of_edges::<Plain<E>>(graph, edges)?)
}

/// Which rows of a result tell the most, judged by its first column after `id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// The first.
    First,
    /// Those with the largest numbers.
    Largest,
    /// The most frequent values, with their counts.
    Groups,
}
