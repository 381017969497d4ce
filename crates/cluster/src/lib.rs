//! Runs a job on many processes, and sees it through when they are lost.
//!
//! A *job* is any function of an [`Exchange`](pregolya_exchange::Exchange). The coordinator runs it with no partitions,
//! and each *host*, a thread of a worker, runs it for a range of them. A lost host is started again, from the input or
//! the last checkpoint, and catches up from the others' logs while they wait. `docs/clusters.md` has the protocol.

mod checkpoint;
mod coordinator;
pub mod launch;
mod net;
mod protocol;
mod run;
mod vitals;
mod worker;
mod world;

pub use checkpoint::{Checkpoints, Identity, Schedule};
pub use coordinator::{Coordinator, Recovery, Settings};
pub use net::{Connection, Listener, Network, Secret};
pub use run::Run;
pub use vitals::peak_memory;
pub use worker::{Hosting, Invitation, work};
pub use world::{Machine, Say, World, in_background};

/// Why a run on a cluster, or with checkpoints, failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused something.
    #[error("cannot {what}: {cause}")]
    System {
        /// What was being done.
        what: String,
        /// Why it failed.
        cause: std::io::Error,
    },
    /// Workers could not be had or kept.
    #[error("{0}")]
    Workers(String),
    /// The checkpoints' folder cannot serve this run.
    #[error("{0}")]
    Checkpoint(String),
    /// A round failed.
    #[error(transparent)]
    Exchange(#[from] pregolya_exchange::Error),
}

impl Error {
    /// Says what could not be done.
    pub fn trying(what: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::System { what: what.into(), cause }
    }
}
