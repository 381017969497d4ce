//! Which partitions a process has, and how it shares their work among its threads.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::{Attachment, Journal, Link, Progress, Serving};

/// Work that takes less than this is over before another thread has woken to share it.
pub(crate) const WORTH_SHARING: Duration = Duration::from_micros(50);

/// Attachments by the names that stand for them.
pub type Attachments = Vec<(PathBuf, Arc<dyn Attachment>)>;

/// The meeting place of a run's partitions. Between those of one process, a batch moves without being copied. Clones
/// share their counters.
#[derive(Clone)]
pub struct Exchange {
    partitions: usize,
    hosted: Range<usize>,
    progress: Arc<Progress>,
    attachments: Attachments,
    pub(crate) counters: Arc<Counters>,
    pub(crate) link: Option<Arc<dyn Link>>,
    pub(crate) journal: Option<Arc<dyn Journal>>,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub bytes_sent: AtomicU64,
    /// How many steps are under way, one within the other.
    pub depth: AtomicUsize,
    was_short: AtomicBool,
    must_start_over: AtomicBool,
}

impl Exchange {
    /// An exchange between partitions that all live in this process.
    pub fn in_memory(partitions: NonZeroUsize, progress: Arc<Progress>) -> Self {
        let (partitions, counters) = (partitions.get(), Arc::default());
        Self {
            partitions,
            hosted: 0..partitions,
            progress,
            attachments: Vec::new(),
            counters,
            link: None,
            journal: None,
        }
    }

    /// The same, but with only some partitions here: none, at the coordinator.
    pub fn hosting(self, hosted: Range<usize>, link: Arc<dyn Link>) -> Self {
        Self { hosted, link: Some(link), ..self }
    }

    /// The same, with checkpoints.
    pub fn with_journal(self, journal: Option<Arc<dyn Journal>>) -> Self {
        Self { journal, ..self }
    }

    /// The same, with inputs that are read from these instead of their files.
    pub fn with_attachments(self, attachments: Attachments) -> Self {
        Self { attachments, ..self }
    }

    /// An exchange of one partition, for work of this run that needs no other process.
    pub fn alone(&self) -> Self {
        Self::in_memory(NonZeroUsize::MIN, Arc::clone(&self.progress))
    }

    /// One with the same partitions that belongs to no run, for a graph that waits for the next.
    pub fn detached(&self) -> Self {
        Self {
            partitions: self.partitions,
            hosted: self.hosted(),
            ..Self::in_memory(NonZeroUsize::MIN, Arc::default())
        }
    }

    /// Makes this thread's [`Pass`](crate::Pass)es count for this run.
    pub fn serve(&self) -> Serving {
        Serving::new(&self.progress)
    }

    /// How many partitions there are in all.
    pub fn partitions(&self) -> usize {
        self.partitions
    }

    /// The partitions of this process. Every per-partition list that the exchange takes or gives is in this order.
    pub fn hosted(&self) -> Range<usize> {
        self.hosted.clone()
    }

    /// Whether there are other processes.
    pub fn is_linked(&self) -> bool {
        self.link.is_some()
    }

    /// Whether this is the coordinator or the only process: the one that runs master steps and talks to the user.
    pub fn is_leader(&self) -> bool {
        self.link.is_none() || self.hosted.is_empty()
    }

    /// The encoded size of all batches that have passed from one partition to another.
    pub fn bytes_sent(&self) -> u64 {
        self.counters.bytes_sent.load(Relaxed)
    }

    /// The error with which a host that cannot catch up with the others makes them all start again.
    pub fn start_over(&self) -> crate::Error {
        self.counters.must_start_over.store(true, Relaxed);
        crate::Error::Stopped
    }

    /// Whether that has been asked for.
    pub fn must_start_over(&self) -> bool {
        self.counters.must_start_over.load(Relaxed)
    }

    /// The progress of the run.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// What stands for a file, if anything does.
    pub fn attachment(&self, name: &Path) -> Option<Arc<dyn Attachment>> {
        self.attachments.iter().find(|(other, _)| other == name).map(|(_, attachment)| Arc::clone(attachment))
    }

    /// Runs `work` on the state of each hosted partition, with nothing sent.
    pub fn each<S: Send, R: Send, E: Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        if self.hosted.len() <= 1 {
            return states.into_iter().map(work).collect();
        }
        let (mut states, mut results, start) =
            (states.into_iter(), Vec::with_capacity(self.hosted.len()), Instant::now());
        // After a short round, partitions take turns on this thread until the round proves long enough to share out.
        while self.counters.was_short.load(Relaxed) && start.elapsed() < WORTH_SHARING {
            let Some(state) = states.next() else { return Ok(results) };
            results.push(work(state)?);
        }
        let rest: Vec<_> = states
            .collect::<Vec<S>>()
            .into_par_iter()
            .map(|state| {
                let _serving = self.serve();
                work(state)
            })
            .collect();
        self.counters.was_short.store(start.elapsed() < WORTH_SHARING, Relaxed);
        results.into_iter().map(Ok).chain(rest).collect()
    }
}
