//! The statistics of a run, as `--stats` writes them.

use pregolya_exchange::Exchange;
use pregolya_graph::Facts;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Seconds {
    pub read: f64,
    pub build: f64,
    pub compute: f64,
    pub write: f64,
}

#[derive(Serialize)]
pub(super) struct Stats {
    vertices: u64,
    edges: u64,
    supersteps: u64,
    /// A run that does not reach its end fails, and writes no statistics.
    converged: bool,
    threads: usize,
    workers: usize,
    partitions: usize,
    policy: &'static str,
    bytes_sent: u64,
    seconds: Seconds,
}

impl Stats {
    pub fn new(facts: &Facts, exchange: &Exchange, supersteps: u64, bytes_sent: u64, seconds: Seconds) -> Self {
        Self {
            vertices: facts.vertices,
            edges: facts.edges,
            supersteps,
            converged: true,
            threads: rayon::current_num_threads(),
            workers: 1,
            partitions: exchange.partitions(),
            policy: "contiguous+source",
            bytes_sent,
            seconds,
        }
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}
