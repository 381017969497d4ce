//! From rows to partitions: [`number`] gives each id its ordinal, and [`build`] places the vertices and edges by a
//! [`Policy`], which is a [`MasterRule`] and an [`EdgeRule`]. A [`Survey`] works out and measures a cut without building
//! it. All are rounds on the exchange.

mod assemble;
mod auto;
mod build;
mod cut;
pub mod masters;
mod multilevel;
mod numbering;
pub mod owners;
mod policy;
mod quality;
mod rewire;
mod route;
mod rules;
mod scoring;
mod sketch;
mod survey;

pub use build::build;
pub use cut::{Cut, Ends};
pub use numbering::{Numbered, number, number_sorted};
pub use policy::{CutOptions, EDGE_RULES, MASTER_RULES, Policy};
pub use quality::Quality;
pub use rewire::{Wiring, rewired};
pub use rules::{Arrival, EdgeRule, Endpoint, MasterRule, Part, Sight, Totals};
pub use sketch::Sketch;
pub use survey::Survey;

/// Why rows could not be made into a graph.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The vertex table has an id twice.
    #[error("the vertex table lists {0:?} more than once; remove the repeated row, or pass --drop-bad-rows")]
    RepeatedVertex(String),
    /// An endpoint is not in the vertex table.
    #[error(
        "{0:?} is an endpoint of an edge, but is not in the vertex table; add it there, or pass --unlisted add or --unlisted drop"
    )]
    UnlistedEndpoint(String),
    /// One id seems to be another, exported as a float.
    #[error("both {0:?} and {1:?} are ids, as if a column was exported as floats; export the ids as integers")]
    IntegerAndFloat(String, String),
    /// An id holds a zero byte.
    #[error("the id {0:?} holds a zero byte, which no id may; export binary ids as hexadecimal text")]
    ZeroInId(String),
    /// A partition has too many vertices.
    #[error("a partition has more than 4 billion vertices, which is the limit; use more --partitions")]
    TooManyVertices,
    /// A rule named a partition that does not exist.
    #[error("a partition rule chose partition {0}, but the partitions are numbered from 0 to {1}")]
    NoSuchPartition(usize, usize),
    /// An option is out of range, or a rule does not suit the graph.
    #[error("{0}")]
    Setting(String),
    /// A graph could not be arranged or queried.
    #[error(transparent)]
    Graph(#[from] pregolya_graph::Error),
    /// The rows could not be numbered.
    #[error(transparent)]
    Io(#[from] pregolya_io::Error),
    /// A round failed.
    #[error(transparent)]
    Exchange(#[from] pregolya_exchange::Error),
}
