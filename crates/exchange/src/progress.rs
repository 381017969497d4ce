//! Counters that a run updates and a display polls, so that showing progress costs the run nothing.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use crate::history::{EventKind, History, Work};
use crate::pass::Passes;
use crate::{Error, lock};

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

impl Phase {
    /// All, in order.
    pub const ALL: [Self; 4] = [Self::Read, Self::Build, Self::Compute, Self::Write];

    /// What a run does in it.
    pub fn name(self) -> &'static str {
        ["reading", "building", "computing", "writing"][self as usize]
    }
}

/// How far a run has come, and a way to stop it.
#[derive(Debug, Default)]
pub struct Progress {
    phase: AtomicU8,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
    wants_estimate: AtomicBool,
    pub(crate) passes: Passes,
    /// What has been done since the start, if there is a history; and how many supersteps that took.
    work: [AtomicU64; 3],
    supersteps: AtomicU64,
    history: OnceLock<Mutex<History>>,
}

/// Only the leader's thread writes these counters, so they need no locked instruction.
#[inline]
fn add(counter: &AtomicU64, amount: u64) -> u64 {
    let sum = counter.load(Relaxed).wrapping_add(amount);
    counter.store(sum, Relaxed);
    sum
}

impl Progress {
    /// Starts a phase with `total` units of work, if that is known.
    pub fn begin(&self, phase: Phase, total: Option<u64>) {
        self.done.store(0, Relaxed);
        self.total.store(total.unwrap_or(0), Relaxed);
        self.phase.store(phase as u8, Relaxed);
        self.with_history(|history| history.begin(phase));
    }

    /// Counts finished work, and fails once the run is cancelled.
    pub fn advance(&self, units: u64) -> Result<(), Error> {
        self.done.fetch_add(units, Relaxed);
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Sets the work that is done, where others do it.
    pub fn set(&self, done: u64) {
        self.done.store(done, Relaxed);
    }

    /// Makes the run fail at its next piece of work.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Whether it has been cancelled.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// The current phase.
    pub fn phase(&self) -> Phase {
        Phase::ALL[usize::from(self.phase.load(Relaxed))]
    }

    /// Units of work done in this phase.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// Units of work in this phase, if known. Asking makes a program estimate its supersteps anew.
    pub fn total(&self) -> Option<u64> {
        self.wants_estimate.store(true, Relaxed);
        Some(self.total.load(Relaxed)).filter(|&total| total > 0)
    }

    /// Takes an estimate of how many more supersteps there will be, if anyone has asked since the last.
    #[inline]
    pub fn expect(&self, more: impl FnOnce() -> Option<u64>) {
        if self.wants_estimate.load(Relaxed) {
            self.wants_estimate.store(false, Relaxed);
            self.total.store(more().map_or(0, |more| self.done().saturating_add(more)), Relaxed);
        }
    }

    /// Starts to keep a [`History`].
    pub fn keep_history(&self) {
        self.history.get_or_init(Mutex::default);
    }

    /// Reads or changes the history, if one is kept.
    #[inline]
    pub fn with_history<T>(&self, visit: impl FnOnce(&mut History) -> T) -> Option<T> {
        self.history.get().map(|history| visit(&mut lock(history)))
    }

    /// Puts something on the time line.
    pub fn note(&self, kind: EventKind, text: &str) {
        self.with_history(|history| history.note(kind, text));
    }

    #[inline]
    pub(crate) fn count(&self, work: Work) {
        if self.history.get().is_some() && self.phase() == Phase::Compute {
            for (total, amount) in self.work.iter().zip([work.active, work.messages, work.bytes]) {
                add(total, amount);
            }
        }
    }

    /// Notes that a superstep has ended. The figures of its aggregators are asked for only if they are kept.
    #[inline]
    pub fn sample(&self, is_last: bool, aggregates: impl FnOnce() -> Vec<(String, f64)>) {
        if self.history.get().is_none() {
            return;
        }
        let supersteps = add(&self.supersteps, 1);
        if is_last || History::keeps(supersteps) {
            let (work, aggregates) = (self.work(), aggregates());
            self.with_history(|history| history.add_sample(supersteps, work, aggregates));
        }
    }

    /// How many supersteps have run since a history has been kept, those that ran again too.
    pub fn supersteps(&self) -> u64 {
        self.supersteps.load(Relaxed)
    }

    /// All that supersteps have done since a history has been kept.
    pub fn work(&self) -> Work {
        let [active, messages, bytes] = self.work.each_ref().map(|total| total.load(Relaxed));
        Work { active, messages, bytes }
    }
}
