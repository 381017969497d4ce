//! Ids, one partition's masters, mirrors and edges, and the layouts that a program can ask for.
//!
//! A vertex has three names. Its *id* is what the input called it. Its [`Ordinal`] is its rank in id order, the same in
//! every partition. Its *local index* is a `u32` within one partition, where masters come first, in ordinal order.

mod adjacency;
mod ascending;
mod bitset;
mod blocks;
pub mod budget;
mod buffer;
mod columns;
mod decimal;
mod degrees;
mod float_sum;
mod graph;
mod homes;
mod id;
mod ids;
mod layouts;
mod local_ids;
pub mod memory;
mod mirrors;
mod neighbours;
mod ordered;
mod partition;
mod stream;
mod tiles;
mod values;
mod weights;

pub use adjacency::{Adjacency, EdgeLists, Link};
pub use ascending::{Ascending, Marks};
pub use bitset::{Bitset, has_bit, ones, set_bit};
pub use buffer::{Buffer, Mapped};
pub use columns::{CELL_SEPARATOR, Columns, IdType, Row};
pub use decimal::{leading_integer, leading_pair, parse_integer};
pub use float_sum::FloatSum;
pub use graph::{Facts, Graph};
pub use homes::{Home, Homes, Placement};
pub use id::{Id, mix, unmix};
pub use ids::{IdList, IdRef, Ordinal, Texts};
pub use layouts::{AnyLayouts, Layouts, Needs, StoredEdges, WeightUse};
pub use local_ids::LocalIds;
pub use mirrors::{Chosen, Mirrors, Peer, Role, Side, Update};
pub use neighbours::Neighbours;
pub use ordered::OrderedEdges;
pub use partition::Partition;
pub use stream::EdgeChunk;
pub use tiles::{TILE_SOURCES, TileEdge, Tiles};
pub use values::{EdgeValues, Values};
pub use weights::{Weight, WeightWidth, Weights, is_weight};

/// The most vertices, masters and mirrors together, that one partition holds.
pub const MAX_LOCAL_VERTICES: usize = u32::MAX as usize;

/// Why a graph could not be arranged or queried.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A round failed.
    #[error(transparent)]
    Exchange(#[from] pregolya_exchange::Error),
    /// A vertex has more out-edges than a degree can count.
    #[error("a vertex has {} or more out-edges, which is the limit", u32::MAX)]
    DegreeTooLarge,
    /// A program needs weights that were not read.
    #[error(
        "this program needs edge weights, and the graph was loaded or prepared without them; do that again with --weight"
    )]
    NoWeights,
    /// A program needs a column that was not read.
    #[error("this program needs the column {0:?}, and the graph was loaded without it")]
    NoColumn(&'static str),
    /// A program needs every vertex's out-edges at its master.
    #[error("this program needs each vertex's edges in one partition, so it runs only under the edge rule `source`")]
    VertexCut,
    /// Values were given that are not one for each vertex or edge.
    #[error("these values belong to another graph")]
    ForeignValues,
    /// An id was asked for that the graph does not have.
    #[error("{0:?} is not a vertex of the graph")]
    UnknownVertex(String),
}
