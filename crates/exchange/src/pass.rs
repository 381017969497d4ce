//! Progress within one long step, from code that is not told which run it serves.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Progress;

thread_local! {
    static SERVED: RefCell<Option<Arc<Progress>>> = const { RefCell::new(None) };
}

/// While this lives, the passes that this thread begins belong to one run.
pub struct Serving(Option<Arc<Progress>>);

impl Serving {
    pub(crate) fn new(progress: &Arc<Progress>) -> Self {
        Self(SERVED.replace(Some(Arc::clone(progress))))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        SERVED.set(self.0.take());
    }
}

/// The passes that are under way, together.
#[derive(Debug, Default)]
pub(crate) struct Passes {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// The units that are done of the passes under way, and all of them.
    pub fn pass(&self) -> (u64, u64) {
        (self.passes.done.load(Relaxed), self.passes.total.load(Relaxed))
    }

    /// Sets those, where others do the work.
    pub fn set_pass(&self, (done, total): (u64, u64)) {
        self.passes.done.store(done, Relaxed);
        self.passes.total.store(total, Relaxed);
    }
}

/// One pass over something large.
pub struct Pass {
    progress: Option<Arc<Progress>>,
    done: AtomicU64,
    total: u64,
}

impl Pass {
    /// A pass of so many units.
    pub fn begin(total: usize) -> Self {
        let progress = if total > 1 { SERVED.with_borrow(Clone::clone) } else { None };
        progress.iter().for_each(|progress| _ = progress.passes.total.fetch_add(total as u64, Relaxed));
        Self { progress, done: 0.into(), total: total as u64 }
    }

    /// Counts a unit, from any thread.
    pub fn advance(&self) {
        if let Some(progress) = &self.progress {
            self.done.fetch_add(1, Relaxed);
            progress.passes.done.fetch_add(1, Relaxed);
        }
    }

    /// Whether its run has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.is_cancelled())
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some(progress) = &self.progress {
            progress.passes.done.fetch_sub(*self.done.get_mut(), Relaxed);
            progress.passes.total.fetch_sub(self.total, Relaxed);
        }
    }
}
