//! Rounds of batches between partitions, and all-reduce.
//!
//! Every step of a run (numbering, building, supersteps, writing) is straight-line code over the partitions that this
//! process hosts. Partitions share no memory: they meet only in [`Exchange::round`] and the collectives. So every
//! process of a run goes through the same code, and a coordinator is one that hosts no partition.

mod exchange;
mod history;
mod journal;
mod link;
mod outbox;
mod panics;
mod pass;
mod progress;
mod rounds;
mod wire;

pub use exchange::{Attachments, Exchange};
pub use history::{Event, EventKind, History, Sample, Vitals, Work};
pub use journal::{Journal, Order, Receipts, Slot, Track, WithinStep};
pub use link::{Attachment, Delivered, Link, Meeting, Open, Parcel};
pub use outbox::{Inbox, Outbox, sort_by_partition};
pub use panics::{caught, caught_quietly};
pub use pass::{Pass, Serving};
pub use progress::{Phase, Progress};
pub use rounds::Stepped;
pub use wire::{Wire, decode, encode};

/// Locks a mutex. If it is poisoned, a thread has panicked, and that panic is already on its way to the caller.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Why a round could not finish.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value has no encoding, or bytes are not the encoding of a value.
    #[error("a value cannot pass between partitions: {0}")]
    Encoding(#[from] postcard::Error),
    /// A batch does not fit what its sender and receiver agreed on.
    #[error("partition {from} sent a malformed batch")]
    Malformed {
        /// The sender.
        from: usize,
    },
    /// [`Progress::cancel`] was called.
    #[error("the run was cancelled")]
    Cancelled,
    /// Processes have met for different purposes.
    #[error("the processes of the run have taken different turns; a job may branch only on what all of them know")]
    OutOfStep,
    /// Another process has failed, or the cluster has.
    #[error("{0}")]
    Elsewhere(String),
    /// This try at the run has been given up. Whoever started it knows why.
    #[error("the run was stopped")]
    Stopped,
}
