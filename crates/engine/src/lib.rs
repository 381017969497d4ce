//! The superstep loop, and the ways to write a program for it.
//!
//! The [`Engine`] runs one narrow interface, the [`PartitionProgram`]. A [`VertexProgram`] and a [`BroadcastProgram`]
//! are shorter to write, and are turned into one.

mod algorithm;
mod broadcast;
mod combine;
pub mod derived;
mod disjoint_sets;
mod engine;
mod error;
mod exact_sum;
mod guard;
mod master;
mod program;
mod random;
mod truncate;
mod vertex;

pub use algorithm::{Algorithm, Outcome, Summary, edge_table, vertex_table};
pub use broadcast::{BroadcastProgram, BroadcastVertex, Hint};
pub use combine::{BoundedSum, Combine, Extreme, Max, Min, Sticky, Sum};
pub use disjoint_sets::DisjointSets;
pub use engine::Engine;
pub use error::Error;
pub use exact_sum::ExactSum;
pub use master::Master;
pub use pregolya_exchange::{Inbox, Outbox, Wire};
pub use pregolya_graph::{
    Buffer, EdgeValues, Facts, Graph, Id, IdRef, Needs, Ordinal, Partition, Row, Side, Update, Values, WeightUse,
};
pub use program::{Next, PartitionProgram, Round};
pub use random::Random;
pub use vertex::{Combiner, Edge, EdgeValue, Missing, Vertex, VertexProgram};
