//! Giving out the partitions: at the start, and again when workers are lost.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use pregolya_exchange::{EventKind, Phase, Progress};
use serde::Serialize;

use super::{Halt, State};
use crate::Error;
use crate::checkpoint::{Manifest, Marks};
use crate::protocol::{Message, Seat, Table, WorkerId};

/// A run ends once it has lost workers this often without getting further than before. Broken connections do not count:
/// one that breaks again costs a worker.
const MOST_TRIES: usize = 5;
const REPLACEMENT_PATIENCE: Duration = Duration::from_secs(15);

/// What it took to get over the loss of workers.
#[derive(Clone, Debug, Serialize)]
pub struct Recovery {
    /// How many supersteps had been run.
    pub superstep: u64,
    /// The superstep that was gone back to, unless that was the input.
    pub checkpoint: Option<u64>,
    /// How many partitions went back.
    pub recomputed_partitions: usize,
    /// The time from the loss until the run was as far as it had been.
    pub seconds: f64,
}

#[derive(Default)]
pub(super) struct Recoveries {
    pub all: Vec<Recovery>,
    pub checkpoints: u64,
    /// Whether something has gone wrong that has not been acted on.
    is_needed: bool,
    last_loss: String,
    /// When the first loss was noticed that has not been acted on.
    noticed: Option<Duration>,
    /// When the recovery that is under way began, and the phase and superstep that end it.
    open: Option<(Duration, (Phase, u64))>,
    /// The furthest checkpoint and position at which there was trouble, and how often workers have been lost since.
    furthest: (u64, u64),
    tries: usize,
    /// Who could not reach whom.
    suspects: BTreeSet<(WorkerId, WorkerId)>,
    last_place: Option<(Phase, u64)>,
}

impl Recoveries {
    /// Notes that one worker cannot reach another. If that has happened since the run last got further, it gives the
    /// one that has to go: that with the more broken connections.
    pub fn suspect(&mut self, reporter: WorkerId, other: WorkerId) -> Option<WorkerId> {
        self.is_needed = true;
        let again = !self.suspects.insert((reporter, other));
        let blame =
            |worker: &WorkerId| self.suspects.iter().filter(|(from, to)| from == worker || to == worker).count();
        [reporter, other].into_iter().max_by_key(blame).filter(|_| again)
    }

    pub fn pass_barrier(&mut self, position: u64, progress: &Progress, now: Duration) {
        let place = (progress.phase(), if progress.phase() == Phase::Compute { progress.done() } else { 0 });
        if let Some((start, _)) = self.open.take_if(|(_, goal)| place >= *goal) {
            self.all.last_mut().into_iter().for_each(|recovery| recovery.seconds = (now - start).as_secs_f64());
        }
        if (self.checkpoints, position) > self.furthest {
            self.suspects.clear();
        }
        self.last_place = Some(place);
    }
}

impl State {
    pub(super) fn lose(&mut self, worker: WorkerId, cause: &io::Error) {
        let lost = self.members.remove(worker, cause);
        // Having missed it must not count against another.
        self.recoveries.suspects.retain(|&(reporter, other)| reporter != worker && other != worker);
        if let Some((address, cause)) = lost.filter(|_| self.table.seats.iter().any(|seat| seat.worker == worker)) {
            let trouble = format!("lost worker {worker} at {address}: {cause}");
            (self.say)(&trouble);
            self.progress.note(EventKind::Loss, &trouble);
            self.progress.with_history(|history| history.lost.insert(worker));
            (self.recoveries.is_needed, self.recoveries.last_loss) = (true, trouble);
            self.recoveries.noticed.get_or_insert(self.world.machine.now());
        }
    }

    pub(super) fn begin(&mut self, partitions: usize, from: Option<Manifest>, marks: Arc<Marks>) -> Result<(), Error> {
        self.listening()?;
        (self.restart, self.position, self.marks) = ((0, from), 0, marks);
        self.history.clear();
        self.gather()?;
        // Whatever the old hosts have said meanwhile is about a try that is over.
        self.halt.take_if(|halt| !matches!(halt, Halt::Fatal(_)));
        if std::mem::replace(&mut self.has_begun, true) {
            self.open_recovery(partitions)?;
        }
        let workers: Vec<WorkerId> = self.members.joined.keys().copied().take(self.members.wanted).collect();
        let seats = self.spread(0..partitions, &workers);
        self.publish(seats, None);
        Ok(())
    }

    /// Acts on any trouble: only the lost partitions start again if the others have logs, and otherwise all.
    pub(super) fn recover(&mut self) -> Result<(), Error> {
        if !self.recoveries.is_needed || self.halt.is_some() {
            return Ok(());
        }
        let place = (self.recoveries.checkpoints, self.position);
        if place > self.recoveries.furthest {
            (self.recoveries.furthest, self.recoveries.tries) = (place, 0);
        }
        if self.recoveries.tries >= MOST_TRIES {
            return Err(Error::Workers(format!(
                "{}; giving up after {MOST_TRIES} tries that got no further{}",
                self.recoveries.last_loss,
                self.way_back()
            )));
        }
        if self.task.checkpoints.is_none() {
            self.halt = Some(Halt::Restart);
            return Ok(());
        }
        self.gather()?;
        let (mut seats, lost): (Vec<_>, Vec<_>) =
            self.table.seats.iter().cloned().partition(|seat| self.members.joined.contains_key(&seat.worker));
        self.open_recovery(lost.iter().map(|seat| seat.partitions.len()).sum())?;
        let known = self.hosts_made;
        for Seat { partitions, .. } in lost {
            let load = |worker: &WorkerId| {
                seats.iter().filter(|seat| seat.worker == *worker).map(|seat| seat.partitions.len()).sum::<usize>()
            };
            let mut workers: Vec<WorkerId> = self.members.joined.keys().copied().collect();
            workers.sort_by_key(load);
            workers.truncate(if load(&workers[0]) == 0 { 1 } else { workers.len() });
            seats.extend(self.spread(partitions, &workers));
        }
        seats.sort_by_key(|seat| seat.partitions.start);
        self.publish(seats, Some(self.position));
        for seat in self.table.seats.iter().filter(|seat| seat.host > known) {
            self.history.iter().for_each(|verdict| self.send(seat, verdict.clone()));
        }
        Ok(())
    }

    /// Waits for the workers that can be had. The first time, all are needed.
    fn gather(&mut self) -> Result<(), Error> {
        let at_first = self.table.seats.is_empty();
        let deadline = self.world.machine.now() + if at_first { self.members.patience } else { REPLACEMENT_PATIENCE };
        match self.members.launch() {
            Err(error) if at_first => return Err(error),
            Err(error) => (self.say)(&error.to_string()),
            Ok(()) => {}
        }
        while self.members.awaits_any(at_first) && self.world.machine.now() < deadline {
            self.take_event()?;
            if at_first && self.members.false_starts < MOST_TRIES {
                self.members.launch()?;
            }
        }
        match self.members.joined.len() {
            0 if at_first => Err(Error::Workers(self.members.shortage())),
            0 => Err(Error::Workers(format!("no worker is left{}", self.way_back()))),
            // Those that joined and were lost since are got over like any others.
            joined if at_first && joined < self.members.wanted && !self.members.has_lost_any => {
                Err(Error::Workers(self.members.shortage()))
            }
            _ => Ok(()),
        }
    }

    fn way_back(&self) -> String {
        let resumes =
            |manifest: &Manifest| format!("; the same command resumes from superstep {}", manifest.supersteps);
        self.restart.1.as_ref().map(resumes).unwrap_or_default()
    }

    fn open_recovery(&mut self, recomputed_partitions: usize) -> Result<(), Error> {
        let checkpoint = self.restart.1.as_ref().map(|manifest| manifest.supersteps);
        if recomputed_partitions == 0 {
            return Ok(());
        }
        if checkpoint.is_none() {
            (self.check_input)().map_err(Error::Workers)?;
        }
        let Recoveries { all, open, last_place, noticed, .. } = &mut self.recoveries;
        let goal = last_place.unwrap_or((Phase::Read, 0));
        // A worker may miss a peer before its loss is known, and all that follows is one recovery.
        let goes_on = open.is_some();
        let superstep = if goes_on { all.pop().map_or(0, |earlier| earlier.superstep) } else { goal.1 };
        open.get_or_insert((noticed.unwrap_or(self.world.machine.now()), goal));
        all.push(Recovery { superstep, checkpoint, recomputed_partitions, seconds: 0.0 });
        let from =
            checkpoint.map_or("the input".into(), |superstep| format!("the checkpoint at superstep {superstep}"));
        let workers = self.members.joined.len().min(self.members.wanted);
        let told = format!("recovering {recomputed_partitions} of the partitions from {from}, on {workers} workers");
        (self.say)(&told);
        (!goes_on).then(|| self.progress.note(EventKind::Recovery, &told));
        Ok(())
    }

    /// New hosts for equal runs of some partitions.
    fn spread(&mut self, partitions: Range<usize>, workers: &[WorkerId]) -> Vec<Seat> {
        let count = workers.len().min(partitions.len());
        let bound = |index: usize| partitions.start + partitions.len() * index / count;
        let seat = |(index, &worker): (usize, &WorkerId)| {
            self.hosts_made += 1;
            let address = self.members.joined[&worker].address.clone();
            Seat { host: self.hosts_made, worker, address, partitions: bound(index)..bound(index + 1) }
        };
        workers[..count].iter().enumerate().map(seat).collect()
    }

    fn publish(&mut self, seats: Vec<Seat>, frontier: Option<u64>) {
        self.table = Arc::new(Table {
            epoch: self.table.epoch + 1,
            seats,
            frontier,
            start: self.restart.clone(),
            task: self.task.clone(),
        });
        self.recoveries.is_needed = false;
        self.recoveries.tries += usize::from(self.recoveries.noticed.take().is_some());
        self.reports.clear();
        self.work_done.clear();
        let frame =
            crate::protocol::Frame { epoch: self.table.epoch, ..Message::Table(Arc::clone(&self.table)).into() };
        self.members.joined.keys().for_each(|&worker| self.members.send(worker, frame.clone()));
    }
}
