//! From rows to partitions: [`number`] gives each id its ordinal, and [`build`] places the vertices and edges by a
//! pair of [`Rules`]. Both are rounds on the exchange.

mod assemble;
mod build;
mod numbering;
mod route;
mod rules;

pub use build::build;
pub use numbering::{Numbered, number};
pub use rules::{Contiguous, Endpoint, Rules};

/// The most partitions that a graph is cut into.
pub const MAX_PARTITIONS: usize = 1024;

/// Why rows could not be made into a graph.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The vertex table has an id twice.
    #[error("the vertex table lists {0:?} more than once; remove the repeated row")]
    RepeatedVertex(String),
    /// An endpoint is not in the vertex table.
    #[error("{0:?} is an endpoint of an edge, but is not in the vertex table; add it there")]
    UnlistedEndpoint(String),
    /// One id seems to be another, exported as a float.
    #[error("both {0:?} and {1:?} are ids, as if a column was exported as floats; export the ids as integers")]
    IntegerAndFloat(String, String),
    /// A partition has too many vertices.
    #[error("a partition has more than 4 billion vertices, which is the limit; use more --partitions")]
    TooManyVertices,
    /// A rule named a partition that does not exist.
    #[error("a partition rule chose partition {0}, but the partitions are numbered from 0 to {1}")]
    NoSuchPartition(usize, usize),
    /// The rows could not be numbered.
    #[error(transparent)]
    Io(#[from] pregolya_io::Error),
    /// A round failed.
    #[error(transparent)]
    Exchange(#[from] pregolya_exchange::Error),
}

fn checked_partition(partition: usize, partitions: usize) -> Result<u16, Error> {
    let fits = u16::try_from(partition).ok().filter(|_| partition < partitions);
    fits.ok_or(Error::NoSuchPartition(partition, partitions - 1))
}
