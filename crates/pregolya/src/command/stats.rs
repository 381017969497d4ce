//! The statistics of a run, as `--stats` writes them.

use std::collections::BTreeMap;

use pregolya_cluster::Recovery;
use serde::Serialize;

use crate::Figure;
use crate::algorithms::Census;
use crate::loader::Loaded;
use crate::partition::Quality;

#[derive(Default, Serialize)]
pub(super) struct Seconds {
    read: f64,
    build: f64,
    pub compute: f64,
    pub write: f64,
}

/// In one process the two are the same.
#[derive(Default, Serialize)]
pub(super) struct Peaks {
    pub coordinator: Option<u64>,
    /// Of the largest.
    pub worker: Option<u64>,
}

#[derive(Default, Serialize)]
pub(super) struct Stats {
    vertices: u64,
    edges: u64,
    pub supersteps: u64,
    /// A run that does not reach its end fails, and writes no statistics.
    converged: bool,
    pub threads: usize,
    workers: usize,
    pub partitions: usize,
    pub policy: String,
    pub bytes_sent: u64,
    pub seconds: Seconds,
    pub peak_bytes: Peaks,
    pub checkpoints: u64,
    pub resumed_from: Option<u64>,
    pub recoveries: Vec<Recovery>,
    #[serde(flatten)]
    pub figures: BTreeMap<&'static str, Figure>,
    #[serde(flatten)]
    pub quality: Option<Quality>,
    #[serde(flatten)]
    pub census: Option<Census>,
}

impl Stats {
    pub fn of(Loaded { graph, read, build, .. }: &Loaded, workers: Option<usize>) -> Self {
        Self {
            vertices: graph.facts().vertices,
            edges: graph.facts().edges,
            converged: true,
            workers: workers.unwrap_or(1),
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
