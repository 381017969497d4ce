//! Counters that a run updates and a display polls, so that showing progress costs the run nothing.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use crate::Error;

/// The part of a run that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Phase {
    /// Reading input; counted in bytes.
    Read,
    /// Numbering, partitioning and laying out edges; not counted.
    Build,
    /// Running a program; counted in supersteps.
    Compute,
    /// Writing the result; counted in rows.
    Write,
}

/// How far a run has come, and a way to stop it.
#[derive(Debug, Default)]
pub struct Progress {
    phase: AtomicU8,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// Starts a phase with `total` units of work, if that is known.
    pub fn begin(&self, phase: Phase, total: Option<u64>) {
        self.done.store(0, Relaxed);
        self.total.store(total.unwrap_or(0), Relaxed);
        self.phase.store(phase as u8, Relaxed);
    }

    /// Counts finished work, and fails once the run is cancelled.
    pub fn advance(&self, units: u64) -> Result<(), Error> {
        self.done.fetch_add(units, Relaxed);
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Sets the work that is done, where others do it.
    pub fn set(&self, done: u64) {
        self.done.store(done, Relaxed);
    }

    /// Makes the run fail at its next piece of work.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The current phase.
    pub fn phase(&self) -> Phase {
        [Phase::Read, Phase::Build, Phase::Compute, Phase::Write][usize::from(self.phase.load(Relaxed))]
    }

    /// Units of work done in this phase.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// Units of work in this phase, if known.
    pub fn total(&self) -> Option<u64> {
        Some(self.total.load(Relaxed)).filter(|&total| total > 0)
    }
}
