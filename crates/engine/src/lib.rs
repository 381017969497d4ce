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
mod extras;
mod gauges;
pub mod grouping;
mod guard;
mod handed;
mod master;
pub mod parallel;
mod program;
mod random;
mod truncate;
mod vertex;

pub use algorithm::{Algorithm, Outcome, Summary, edge_table, vertex_table};
pub use broadcast::{Batch, BatchProgram, BroadcastProgram, BroadcastVertex, Hint};
pub use combine::{BoundedSum, Combine, Extreme, Max, Min, Sticky, Sum};
pub use disjoint_sets::DisjointSets;
pub use engine::{Engine, Figure};
pub use error::Error;
pub use exact_sum::ExactSum;
pub use extras::{Column, Extras, Scalar};
pub use gauges::gauges_of;
pub use handed::Handed;
pub use master::Master;
pub use pregolya_exchange::{Inbox, Outbox, Wire};
pub use pregolya_graph::{
    Adjacency, Ascending, Bitset, Buffer, Chosen, EdgeChunk, EdgeLists, EdgeValues, Facts, FloatSum, Graph, Homes, Id,
    IdRef, Layouts, Link, Needs, Neighbours, Ordinal, Partition, Row, Side, Update, Values, Weight, WeightUse, has_bit,
    memory::prefetch, mix, ones, set_bit, unmix, with_layouts,
};
pub use program::{Next, PartitionProgram, Round};
pub use random::Random;
pub use vertex::{Combiner, Edge, EdgeValue, Missing, Vertex, VertexProgram};
