//! The superstep loop, and the ways to write a program for it.
//!
//! The [`Engine`] runs one narrow interface, the [`PartitionProgram`]. A [`BroadcastProgram`] is shorter to write, and
//! is turned into one.

mod algorithm;
mod broadcast;
mod combine;
mod disjoint_sets;
mod engine;
mod error;
mod exact_sum;
mod master;
mod program;
mod truncate;

pub use algorithm::{Algorithm, Summary};
pub use broadcast::{BroadcastProgram, BroadcastVertex, Hint};
pub use combine::{BoundedSum, Combine, Extreme, Max, Min, Sticky, Sum};
pub use disjoint_sets::DisjointSets;
pub use engine::Engine;
pub use error::Error;
pub use exact_sum::ExactSum;
pub use master::Master;
pub use pregolya_exchange::{Inbox, Outbox, Wire};
pub use pregolya_graph::{Buffer, Facts, Graph, Needs, Ordinal, Partition, Side, Update, Values, WeightUse};
pub use program::{Next, PartitionProgram, Round};
