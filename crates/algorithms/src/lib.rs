//! The built-in algorithms, written on the engine's public API alone.
//!
//! Each is a struct of settings that implements [`Algorithm`](pregolya_engine::Algorithm), and whose fields are also
//! its command-line options.

mod betweenness;
mod bfs;
mod cdlp;
mod census;
mod components;
mod kcore;
mod leiden;
mod pagerank;
mod paths;
mod scc;
mod sssp;
mod sync;
mod triangles;

pub use betweenness::Betweenness;
pub use bfs::Bfs;
pub use cdlp::Cdlp;
pub use census::{Census, Degrees};
pub use components::Components;
pub use kcore::KCore;
pub use leiden::Leiden;
pub use pagerank::{PageRank, Rank};
pub use paths::PathOptions;
pub use scc::Scc;
pub use sssp::Sssp;
pub use triangles::{Lcc, Triangles};
