//! Why a program failed.

use pregolya_graph::Ordinal;

/// Why a program failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option has a value outside its range.
    #[error("{option} must be {valid}, not {found}")]
    Setting {
        /// The option, as the command line calls it.
        option: &'static str,
        /// The values that it may have.
        valid: &'static str,
        /// The value that it has.
        found: String,
    },
    /// A vertex failed or panicked.
    #[error("vertex {id:?} failed in superstep {superstep}: {cause}")]
    Vertex {
        /// The vertex's id.
        id: String,
        /// The superstep, from 0.
        superstep: u64,
        /// What went wrong.
        cause: String,
    },
    /// A vertex failed, as a round reports it. The engine turns this into [`Error::Vertex`].
    #[error("{vertex:?} failed in superstep {superstep}: {cause}")]
    AtOrdinal {
        /// The vertex.
        vertex: Ordinal,
        /// The superstep, from 0.
        superstep: u64,
        /// What went wrong.
        cause: String,
    },
    /// A vertex's or an edge's row in the input does not suit the program.
    #[error("in the row of {what}: {cause}")]
    Row {
        /// The vertex or edge.
        what: String,
        /// What is wrong.
        cause: String,
    },
    /// A new graph could not be built.
    #[error(transparent)]
    Build(#[from] pregolya_partition::Error),
    /// A result could not be made into a table.
    #[error(transparent)]
    Io(#[from] pregolya_io::Error),
    /// The program as a whole gave up.
    #[error("{0}")]
    Program(String),
    /// A partition that was saved and restored did something else.
    #[error("partition {partition} did not repeat round {round} after it was saved and restored")]
    NotRepeatable {
        /// The partition.
        partition: usize,
        /// The round, from 0.
        round: u64,
    },
    /// The graph lacks something.
    #[error(transparent)]
    Graph(#[from] pregolya_graph::Error),
    /// A round failed.
    #[error(transparent)]
    Exchange(#[from] pregolya_exchange::Error),
}
