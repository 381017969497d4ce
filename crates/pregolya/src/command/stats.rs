//! The statistics of a run, as `--stats` writes them.

use serde::Serialize;

use crate::loader::Loaded;
use crate::partition::Quality;

#[derive(Default, Serialize)]
pub(super) struct Seconds {
    read: f64,
    build: f64,
    pub compute: f64,
    pub write: f64,
}

#[derive(Default, Serialize)]
pub(super) struct Stats {
    vertices: u64,
    edges: u64,
    pub supersteps: u64,
    /// A run that does not reach its end fails, and writes no statistics.
    converged: bool,
    threads: usize,
    workers: usize,
    pub partitions: usize,
    pub policy: String,
    pub bytes_sent: u64,
    pub seconds: Seconds,
    #[serde(flatten)]
    pub quality: Option<Quality>,
}

impl Stats {
    pub fn of(Loaded { graph, read, build, .. }: &Loaded) -> Self {
        Self {
            vertices: graph.facts().vertices,
            edges: graph.facts().edges,
            converged: true,
            threads: rayon::current_num_threads(),
            workers: 1,
            partitions: graph.exchange().partitions(),
            policy: graph.policy().into(),
            seconds: Seconds { read: *read, build: *build, ..Seconds::default() },
            ..Self::default()
        }
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}
