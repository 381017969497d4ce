//! The built-in algorithms, written on the engine's public API alone.
//!
//! Each is a struct of settings that implements [`Algorithm`](pregolya_engine::Algorithm), and whose fields are also
//! its command-line options.

mod bfs;
mod components;
mod forest;
mod pagerank;
mod sssp;

pub use bfs::Bfs;
pub use components::Components;
pub use pagerank::{PageRank, Rank};
pub use sssp::Sssp;
