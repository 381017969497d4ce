//! The master step, which runs once between supersteps, and the values that it shares with every vertex.

use serde::{Deserialize, Serialize};

use crate::{Combine, Error, Facts};

/// What every vertex sees in one superstep.
#[derive(Serialize, Deserialize)]
pub(crate) struct Globals<A, S> {
    pub superstep: u64,
    pub aggregated: A,
    pub shared: S,
}

impl<A: Combine, S: Default> Globals<A, S> {
    pub fn new() -> Self {
        Self { superstep: 0, aggregated: A::identity(), shared: S::default() }
    }

    /// Ends a superstep whose vertices gave `aggregate`, and tells whether the master step lets the run go on.
    pub fn advance(
        &mut self,
        aggregate: A,
        facts: &Facts,
        step: impl FnOnce(&mut Master<'_, A, S>),
    ) -> Result<bool, Error> {
        self.aggregated = self.aggregated.carried().combined(aggregate);
        let mut master = Master { globals: self, facts, verdict: Ok(true) };
        step(&mut master);
        let verdict = master.verdict;
        self.superstep += 1;
        verdict.map_err(Error::Program)
    }
}

/// What the master step can see and do after a superstep, given the program's aggregate `A` and shared value `S`.
pub struct Master<'a, A, S> {
    globals: &'a mut Globals<A, S>,
    facts: &'a Facts,
    verdict: Result<bool, String>,
}

impl<A, S> Master<'_, A, S> {
    /// The superstep that has just ended, from 0.
    pub fn superstep(&self) -> u64 {
        self.globals.superstep
    }

    /// What is known of the graph as it was before the first superstep.
    pub fn facts(&self) -> &Facts {
        self.facts
    }

    /// What the vertices aggregated in it.
    pub fn aggregated(&self) -> &A {
        &self.globals.aggregated
    }

    /// The value that every vertex sees from now on, such as the current phase.
    pub fn shared(&mut self) -> &mut S {
        &mut self.globals.shared
    }

    /// Ends the run with the values as they are. Messages in flight are dropped.
    pub fn stop(&mut self) {
        if self.verdict.is_ok() {
            self.verdict = Ok(false);
        }
    }

    /// Ends the run with an error.
    pub fn fail(&mut self, cause: impl ToString) {
        self.verdict = Err(cause.to_string());
    }
}
