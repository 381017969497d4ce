//! Rounds of batches between partitions, and all-reduce.
//!
//! Every step of a run (numbering, building, supersteps, writing) is straight-line code over the partitions that this
//! process hosts. Partitions share no memory: they meet only in [`Exchange::round`] and the collectives.

mod progress;
mod round;
mod wire;

pub use progress::{Phase, Progress};
pub use round::{Exchange, Inbox, Outbox, sort_by_partition};
pub use wire::{Wire, decode, encode};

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
}
