//! Graphs that stay loaded between jobs.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use pregolya_exchange::{Error as RoundError, Exchange, lock};

use crate::{Graph, Needs, WeightUse};

/// The graphs of one process, each with how it was read. A worker has one for each range of partitions that it hosts.
#[derive(Default)]
pub(super) struct Kept(Mutex<Vec<(Graph, String)>>);

impl Kept {
    /// The graph of an earlier job, if every process of the run has one that suits this job.
    pub fn take(
        &self,
        exchange: &Exchange,
        needs: Needs,
        weights_named: bool,
    ) -> Result<Option<(Graph, String)>, RoundError> {
        let is_here = |(graph, _): &mut (Graph, String)| {
            let (ours, theirs) = (exchange.hosted(), graph.exchange().hosted());
            ours == theirs || ours.start < theirs.end && theirs.start < ours.end
        };
        let earlier: Vec<_> = lock(&self.0).extract_if(.., is_here).collect();
        let own = earlier.into_iter().find(|(graph, _)| {
            let before = graph.exchange();
            (before.hosted(), before.partitions()) == (exchange.hosted(), exchange.partitions())
                && suits(graph, needs, weights_named)
        });
        let has_one = own.is_some();
        let all_have = exchange.decide(
            exchange.hosted().map(|_| has_one),
            |a, b| a && b,
            |all| Ok::<_, RoundError>(all && has_one),
        );
        match (all_have, own) {
            (Ok(true), Some((graph, description))) => Ok(Some((graph.moved_to(exchange.clone()), description))),
            // This host has taken over from one that was lost, and is being told what that one took part in.
            (Ok(true), None) => Err(exchange.start_over()),
            (Ok(false), _) => Ok(None),
            (Err(error), own) => {
                lock(&self.0).extend(own);
                Err(error)
            }
        }
    }
}

fn suits(graph: &Graph, needs: Needs, weights_named: bool) -> bool {
    let wants_weights = needs.weights == WeightUse::Required || weights_named && needs.weights != WeightUse::Ignored;
    let has = |needed: &[&str], kept: &[String]| needed.iter().all(|name| kept.iter().any(|kept| kept == name));
    (graph.facts().weighted || !wants_weights)
        && !(needs.ordered_edges && graph.facts().vertex_cut)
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
            lock(&home.0).push((graph.moved_to(idle), std::mem::take(&mut self.description)));
        }
    }
}
