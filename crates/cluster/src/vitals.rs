//! What a worker measures of itself, for whoever watches the run.

use std::collections::BTreeMap;
use std::time::Duration;

use pregolya_exchange::Vitals;

use crate::protocol::WorkerId;

/// The most memory that this process has held, in bytes, where the system tells that. Mapped files count too.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// A worker is at work while any of its hosts is. Only the time of computing counts, so `now` is nothing outside that.
#[derive(Default)]
pub(crate) struct Meter {
    at_work: usize,
    /// Until when the time has been counted.
    counted: Option<Duration>,
    working: Duration,
    waiting: Duration,
    pub sent: BTreeMap<WorkerId, u64>,
}

impl Meter {
    /// Counts a host that starts to work, or one that stops.
    pub fn turn(&mut self, works: bool, now: Option<Duration>) {
        self.count(now);
        self.at_work = if works { self.at_work + 1 } else { self.at_work.saturating_sub(1) };
    }

    /// Forgets the jobs so far.
    pub fn reset(&mut self) {
        *self = Self { at_work: self.at_work, ..Self::default() };
    }

    fn count(&mut self, now: Option<Duration>) {
        let since = std::mem::replace(&mut self.counted, now);
        let passed = now.zip(since).map_or(Duration::ZERO, |(now, since)| now.saturating_sub(since));
        *if self.at_work > 0 { &mut self.working } else { &mut self.waiting } += passed;
    }

    pub fn read(&mut self, now: Option<Duration>) -> Vitals {
        self.count(now);
        let (working, waiting) = (self.working.as_secs_f64(), self.waiting.as_secs_f64());
        Vitals { working, waiting, memory: peak_memory().unwrap_or(0), sent: self.sent.clone() }
    }
}
