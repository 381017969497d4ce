//! Graphs that stay loaded between jobs.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use pregolya_exchange::{Exchange, lock};

use super::first_read::FirstRead;
use super::options::Options;
use crate::{Graph, Needs, ProgramError, WeightUse};

/// The graphs of one process, each with how it was read. A worker has one for each range of partitions that it hosts.
#[derive(Default)]
pub(super) struct Kept {
    graphs: Mutex<Vec<(Graph, String)>>,
    first_read: FirstRead,
}

impl Kept {
    pub fn new(first_read: FirstRead) -> Self {
        Self { first_read, ..Self::default() }
    }

    /// The graph of an earlier job, if every process of the run has one that suits this job. One that does not suit stays
    /// until another has been loaded, which may fail.
    pub fn take(
        &self,
        exchange: &Exchange,
        options: &Options,
        needs: Needs,
    ) -> Result<Option<(Graph, String)>, ProgramError> {
        let is_ours = |graph: &Graph| {
            (graph.exchange().hosted(), graph.exchange().partitions()) == (exchange.hosted(), exchange.partitions())
        };
        lock(&self.graphs).retain(|(graph, _)| is_ours(graph) || !overlap(graph.exchange(), exchange));
        let has_one = lock(&self.graphs).iter().any(|(graph, _)| is_ours(graph) && suits(graph, needs));
        let all_have = exchange.decide(
            exchange.hosted().map(|_| has_one),
            |a, b| a && b,
            |all| if all && has_one { Ok(true) } else { self.first_read.check(options).map(|()| false) },
        )?;
        let own = has_one.then(|| lock(&self.graphs).extract_if(.., |(graph, _)| is_ours(graph)).last()).flatten();
        match (all_have, own) {
            (true, Some((graph, description))) => Ok(Some((graph.moved_to(exchange.clone()), description))),
            // This host has taken over from one that was lost, and is being told what that one took part in.
            (true, None) => Err(exchange.start_over().into()),
            (false, _) => Ok(None),
        }
    }
}

fn overlap(a: &Exchange, b: &Exchange) -> bool {
    let (a, b) = (a.hosted(), b.hosted());
    a == b || a.start < b.end && b.start < a.end
}

fn suits(graph: &Graph, needs: Needs) -> bool {
    let has_bad_weights = !graph.facts().weighted && !graph.edge_columns().weight.is_empty();
    let has = |needed: &[&str], kept: &[String]| needed.iter().all(|name| kept.iter().any(|kept| kept == name));
    !(has_bad_weights && needs.weights >= WeightUse::IfPresent)
        && (graph.facts().weighted || needs.weights != WeightUse::Required)
        && has(needs.vertex_columns, &graph.vertex_columns().names)
        && has(needs.edge_columns, &graph.edge_columns().names)
}

/// A graph that a job is using. It goes back to where graphs are kept, however the job ends, unless that has changed it.
pub(super) struct Lent<'a> {
    graph: Vec<Graph>,
    serial: u64,
    description: String,
    home: Option<&'a Kept>,
}

impl<'a> Lent<'a> {
    pub fn new(graph: Graph, description: String, home: Option<&'a Kept>) -> Self {
        Self { serial: graph.serial(), graph: vec![graph], description, home }
    }
}

impl Deref for Lent<'_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph[0]
    }
}

impl DerefMut for Lent<'_> {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph[0]
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let unchanged = self.graph.pop().filter(|graph| graph.serial() == self.serial && !std::thread::panicking());
        if let Some((home, graph)) = self.home.zip(unchanged) {
            // The job's exchange holds its checkpoints' lock and its logs.
            let idle = graph.exchange().detached();
            let mut kept = lock(&home.graphs);
            kept.retain(|(other, _)| !overlap(other.exchange(), &idle));
            kept.push((graph.moved_to(idle), std::mem::take(&mut self.description)));
        }
    }
}
