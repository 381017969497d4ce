//! A whole job, from a loaded graph to the rows of its result.

use pregolya_exchange::Wire;
use pregolya_graph::{Graph, Needs, Values};
use serde::Serialize;

use crate::{Engine, Error};

/// A job of one or more programs, with its settings. This is what a command runs.
pub trait Algorithm: Sync {
    /// The result at each vertex.
    type Value: Wire;
    /// The columns that follow `id` in the result: one for each field.
    type Row: Serialize + Default;

    /// What a terminal shows of the result.
    const SUMMARY: Summary = Summary::First;

    /// What the job needs of the graph, so that it is built while loading.
    fn needs(&self) -> Needs;

    /// Refuses bad settings, before any input is read.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Runs the job.
    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Values<Self::Value>, Error>;

    /// The row of a value.
    fn row(value: &Self::Value) -> Self::Row;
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
