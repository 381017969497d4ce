//! Runs users' code at many vertices, and turns a failure or a panic into that of the vertex that was running.

use pregolya_exchange::caught;

use crate::{Combine, Error};

/// What some vertices did in a superstep.
pub(crate) struct Tally<A> {
    pub aggregate: A,
    /// How many have run.
    pub ran: u64,
    /// The local index of the first vertex that failed, and why.
    pub failure: Option<(u32, String)>,
}

impl<A: Combine> Tally<A> {
    pub fn new() -> Self {
        Self { aggregate: A::identity(), ran: 0, failure: None }
    }

    pub fn merged(self, other: Self) -> Self {
        let failure = self.failure.into_iter().chain(other.failure).min();
        Self { aggregate: self.aggregate.combined(other.aggregate), ran: self.ran + other.ran, failure }
    }
}

/// The vertex that is running, and why it failed if it did.
#[derive(Default)]
pub(crate) struct Current {
    pub local: u32,
    pub failure: Option<String>,
}

/// Calls `run_all`, which gives the aggregate and whether any vertex ran.
pub(crate) fn guarded<A: Combine>(run_all: impl FnOnce(&mut Current) -> (A, u64)) -> Tally<A> {
    let mut current = Current::default();
    match caught(|| run_all(&mut current)) {
        Ok((aggregate, ran)) => Tally { aggregate, ran, failure: current.failure.map(|cause| (current.local, cause)) },
        Err(cause) => Tally { failure: Some((current.local, cause)), ..Tally::new() },
    }
}

/// Turns a panic in code that belongs to no one vertex into an error.
pub(crate) fn without_panic<T>(run: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    caught(run).map_err(|cause| Error::Program(format!("the program panicked: {cause}")))?
}
