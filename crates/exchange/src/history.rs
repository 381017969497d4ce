//! What a run has done over time, in a bounded amount of memory however long it is.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::Phase;

/// Once there are twice as many samples, every other one goes.
const SAMPLES: u64 = 128;
/// So many at the start are always kept, since most changes then.
const FIRST: u64 = 8;
const MOST_EVENTS: usize = 200;
const MOST_WORKERS: usize = 2048;

/// What rounds have done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// How many times a vertex has run.
    pub active: u64,
    /// How many messages have been sent.
    pub messages: u64,
    /// The encoded size of what has passed between partitions.
    pub bytes: u64,
}

impl std::ops::Add for Work {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            active: self.active + other.active,
            messages: self.messages + other.messages,
            bytes: self.bytes + other.bytes,
        }
    }
}

/// The state of a run after some superstep.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Since the start.
    pub seconds: f64,
    /// How many supersteps have run, those that were run again too.
    pub supersteps: u64,
    /// All that they have done.
    pub work: Work,
    /// The numbers in the last one's aggregate.
    pub aggregates: Vec<(String, f64)>,
}

/// What kind of thing has happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EventKind {
    /// A checkpoint has been committed.
    Checkpoint,
    /// A worker has been lost.
    Loss,
    /// Partitions have started again.
    Recovery,
}

/// Something on the time line.
#[derive(Clone, Debug)]
pub struct Event {
    /// Since the start.
    pub seconds: f64,
    /// Its kind.
    pub kind: EventKind,
    /// It, in words.
    pub text: String,
}

/// How a worker has fared in this run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vitals {
    /// The seconds for which it has been at work in supersteps.
    pub working: f64,
    /// Those for which it has waited for others.
    pub waiting: f64,
    /// The most bytes that it has held.
    pub memory: u64,
    /// The bytes that it has sent to each other worker.
    pub sent: BTreeMap<u64, u64>,
}

/// The record of a run.
#[derive(Clone, Debug)]
pub struct History {
    started: Instant,
    ended: Option<f64>,
    /// When each phase began. One may come again after a recovery.
    pub phases: Vec<(Phase, f64)>,
    /// Evenly spaced in supersteps, and then the latest.
    pub samples: Vec<Sample>,
    /// The latest; old checkpoints go first.
    pub events: VecDeque<Event>,
    /// How many there have been of each kind.
    pub counts: BTreeMap<EventKind, u64>,
    /// By the worker's number.
    pub workers: BTreeMap<u64, Vitals>,
    /// Those of them that have been lost.
    pub lost: BTreeSet<u64>,
}

impl Default for History {
    fn default() -> Self {
        let (phases, samples, events, counts, workers, lost) = Default::default();
        Self { started: Instant::now(), ended: None, phases, samples, events, counts, workers, lost }
    }
}

impl History {
    /// The time that the run has taken so far.
    pub fn seconds(&self) -> f64 {
        self.ended.unwrap_or_else(|| self.started.elapsed().as_secs_f64())
    }

    /// Stops the clock.
    pub fn end(&mut self) {
        self.ended = Some(self.seconds());
    }

    /// Each phase so far, with its start and end.
    pub fn spans(&self) -> impl Iterator<Item = (Phase, f64, f64)> {
        let ends = self.phases.iter().skip(1).map(|&(_, start)| start).chain([self.seconds()]);
        self.phases.iter().zip(ends).map(|(&(phase, start), end)| (phase, start, end))
    }

    /// Keeps what a worker last said of itself.
    pub fn hear(&mut self, worker: u64, vitals: Vitals) {
        self.workers.insert(worker, vitals);
        if self.workers.len() > MOST_WORKERS {
            self.workers.pop_first().map(|(first, _)| self.lost.remove(&first));
        }
    }

    pub(crate) fn begin(&mut self, phase: Phase) {
        if self.phases.last().is_none_or(|&(last, _)| last != phase) {
            self.phases.push((phase, self.seconds()));
        }
    }

    pub(crate) fn note(&mut self, kind: EventKind, text: &str) {
        if self.events.len() == MOST_EVENTS {
            self.events.remove(self.events.iter().position(|event| event.kind == EventKind::Checkpoint).unwrap_or(0));
        }
        self.events.push_back(Event { seconds: self.seconds(), kind, text: text.into() });
        *self.counts.entry(kind).or_default() += 1;
    }

    /// The supersteps between two samples, less 1, after so many.
    #[inline]
    fn gap(supersteps: u64) -> u64 {
        (1 << (supersteps / SAMPLES).max(1).ilog2()) - 1
    }

    #[inline]
    pub(crate) fn keeps(supersteps: u64) -> bool {
        supersteps & Self::gap(supersteps) == 0
    }

    pub(crate) fn add_sample(&mut self, supersteps: u64, work: Work, aggregates: Vec<(String, f64)>) {
        self.samples.retain(|sample| sample.supersteps <= FIRST || sample.supersteps & Self::gap(supersteps) == 0);
        self.samples.push(Sample { seconds: self.seconds(), supersteps, work, aggregates });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Progress;

    #[test]
    fn a_million_supersteps_leave_a_few_hundred_samples_with_all_of_their_work() {
        let progress = Progress::default();
        progress.keep_history();
        progress.begin(Phase::Compute, None);
        progress.note(EventKind::Loss, "the first");
        for superstep in 1..=1_000_000 {
            progress.count(Work { active: 2, messages: 3, bytes: 0 });
            progress.sample(superstep == 1_000_000, Vec::new);
            (superstep % 100 == 0).then(|| progress.note(EventKind::Checkpoint, ""));
        }
        let history = progress.with_history(|history| history.clone()).unwrap();
        assert!((128..=265).contains(&history.samples.len()));
        assert!(history.samples.iter().all(|sample| sample.work.messages == 3 * sample.supersteps));
        assert_eq!(history.samples.last().unwrap().work.active, 2_000_000);
        assert_eq!((history.events.len(), history.events[0].kind), (MOST_EVENTS, EventKind::Loss));
        assert_eq!(history.counts[&EventKind::Checkpoint], 10_000);
    }
}
