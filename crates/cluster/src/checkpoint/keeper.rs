//! One process's journal.
//!
//! Records go to local drafts as they are made. At a checkpoint another thread stores the drafts, while the job goes
//! on. Each process then reports its files at a barrier, and the leader commits the manifest.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pregolya_exchange::{Error, EventKind, Journal, Order, Progress, Receipts, Slot, Track, decode, encode, lock};
use pregolya_io::storage::Storage;
use tokio::sync::oneshot;

use super::manifest::{Files, Stored};
use super::pages::{Page, Unread};
use super::{Checkpoints, Manifest, Marks};
use crate::{Machine, World};

/// A process's files and the time that it has spent on the state among them, or why it has none.
type Receipt = Result<(Vec<(Slot, Files)>, Duration), String>;

/// What only the leader has.
type Leading = (Arc<Checkpoints>, Arc<Progress>);

pub(crate) struct Keeper {
    storage: Arc<dyn Storage>,
    machine: Arc<dyn Machine>,
    marks: Arc<Marks>,
    every: Option<u64>,
    hosts_nothing: bool,
    is_closed: Arc<AtomicBool>,
    unread: Mutex<BTreeMap<Slot, [Unread; 2]>>,
    desk: Mutex<Desk>,
    leader: Option<(Leading, Mutex<Clock>)>,
}

#[derive(Default)]
struct Desk {
    /// What has been written since the last checkpoint, by track.
    open: [BTreeMap<Slot, Page>; 2],
    /// Why a track is missing a record. The steps then are for good.
    failures: [Option<String>; 2],
    spent: Duration,
    shelf: Shelf,
    storing: Option<oneshot::Receiver<(Shelf, Receipt)>>,
    receipt: Option<Receipt>,
}

/// Each slot's steps: those that are stored, and those that a checkpoint has sealed but could not store.
type Shelf = BTreeMap<Slot, (Files, Vec<Page>)>;

/// What the leader decides by.
struct Clock {
    since: Duration,
    cost: Option<Duration>,
    /// The superstep of the checkpoint that is being written.
    writing: Option<u64>,
    committed: Option<Manifest>,
    has_warned: bool,
}

impl Keeper {
    /// Reads and checks the files of the checkpoint to start `from`.
    pub fn open(
        storage: Arc<dyn Storage>,
        world: &World,
        marks: Arc<Marks>,
        every: Option<u64>,
        hosted: Range<usize>,
        from: Option<&Manifest>,
        leader: Option<Leading>,
    ) -> Result<Self, String> {
        let (mut unread, mut shelf) = (BTreeMap::new(), Shelf::new());
        for slot in hosted.clone().map(Some).chain([None]) {
            let files = from
                .and_then(|from| slot.map_or(Some(&from.shared), |index| from.partitions.get(index)))
                .cloned()
                .unwrap_or_default();
            unread.insert(slot, [Unread::checked(&*storage, &files.steps)?, Unread::checked(&*storage, &files.state)?]);
            shelf.extend((slot.is_some() || leader.is_some()).then_some((slot, (files, Vec::new()))));
        }
        let clock = Clock { since: world.machine.now(), cost: None, writing: None, committed: None, has_warned: false };
        let (desk, leader) =
            (Mutex::new(Desk { shelf, ..Desk::default() }), leader.map(|leader| (leader, clock.into())));
        Ok(Self {
            storage,
            machine: Arc::clone(&world.machine),
            marks,
            every,
            hosts_nothing: hosted.is_empty(),
            is_closed: Arc::default(),
            unread: unread.into(),
            desk,
            leader,
        })
    }

    /// The receipt of the checkpoint that is being written, if it is ready or worth a wait.
    fn receipt(&self, desk: &mut Desk, wait: bool) -> Option<Receipt> {
        let stored = desk
            .storing
            .as_mut()
            .and_then(|storing| if wait { self.machine.block_on(storing)?.ok() } else { storing.try_recv().ok() });
        if let Some((shelf, receipt)) = stored {
            (desk.shelf, desk.receipt, desk.storing) = (shelf, Some(receipt), None);
        }
        desk.receipt.clone()
    }

    fn commit(
        &self,
        checkpoints: &Checkpoints,
        supersteps: u64,
        receipts: &[Vec<u8>],
    ) -> Result<(Manifest, Duration), String> {
        let theirs =
            receipts.iter().map(|receipt| decode::<Receipt>(receipt).unwrap_or_else(|error| Err(error.to_string())));
        let own = self.hosts_nothing.then(|| self.receipt(&mut lock(&self.desk), true)).flatten();
        let (files, times): (Vec<_>, Vec<_>) = theirs.chain(own).collect::<Result<_, _>>()?;
        let mut slots: BTreeMap<Slot, Files> = files.into_iter().flatten().collect();
        let (start, shared) = (self.machine.now(), slots.remove(&None).unwrap_or_default());
        let manifest =
            checkpoints.commit(supersteps, shared, slots.into_values().collect()).map_err(|error| error.to_string())?;
        Ok((manifest, times.into_iter().max().unwrap_or_default() + (self.machine.now() - start)))
    }
}

impl Journal for Keeper {
    fn has_more(&self, track: Track) -> bool {
        lock(&self.unread).get(&None).is_some_and(|tracks| !tracks[track as usize].is_empty())
    }

    fn read(&self, track: Track, slot: Slot, take: &mut dyn FnMut(&[u8]) -> Result<usize, Error>) -> Result<(), Error> {
        lock(&self.unread).entry(slot).or_default()[track as usize].read(take)
    }

    fn write(&self, track: Track, slot: Slot, put: &dyn Fn(&mut dyn Write) -> Result<(), Error>) {
        let (Desk { open, failures, spent, .. }, start) = (&mut *lock(&self.desk), self.machine.now());
        let (pages, failure) = (&mut open[track as usize], &mut failures[track as usize]);
        if failure.is_some() {
            return;
        }
        let page = pages.remove(&slot).map_or_else(|| Page::new(&*self.storage), Ok);
        match page.and_then(|mut page| page.add(put).map(|()| page)) {
            Ok(page) => drop(pages.insert(slot, page)),
            Err(error) => (*failure, *pages) = (Some(error.to_string()), BTreeMap::new()),
        }
        *spent += if track == Track::State { self.machine.now() - start } else { Duration::ZERO };
    }

    fn seal(&self) {
        let desk = &mut *lock(&self.desk);
        self.receipt(desk, true);
        self.marks.seal();
        let ([steps, states], mut shelf) = (std::mem::take(&mut desk.open), std::mem::take(&mut desk.shelf));
        steps.into_iter().for_each(|(slot, page)| shelf.entry(slot).or_default().1.push(page));
        let (failure, spent) = (
            desk.failures[0]
                .as_ref()
                .map(|cause| format!("{cause}, while saving an earlier step, so no later one can be written"))
                .or(desk.failures[1].take()),
            std::mem::take(&mut desk.spent),
        );
        let (storage, machine, (done, storing)) =
            (Arc::clone(&self.storage), Arc::clone(&self.machine), oneshot::channel());
        (desk.storing, desk.receipt) = (Some(storing), None);
        let is_closed = Arc::clone(&self.is_closed);
        self.machine.spawn(Box::new(move || {
            let put = |page: &mut Page| {
                if is_closed.load(Relaxed) { Err(io::ErrorKind::Interrupted.into()) } else { page.store(&*storage) }
            };
            let stored = failure
                .map_or_else(|| store(put, &*machine, &mut shelf, states).map_err(|error| error.to_string()), Err);
            let receipt = stored
                .map(|time| (shelf.iter().map(|(&slot, (files, _))| (slot, files.clone())).collect(), spent + time));
            let _ = done.send((shelf, receipt));
        }));
    }

    fn receipts(&self, supersteps: u64) -> Receipts {
        let next_is_due = self.every.is_some_and(|every| (supersteps + 1).is_multiple_of(every));
        Some(vec![encode(&self.receipt(&mut lock(&self.desk), next_is_due)?).ok()?])
    }

    fn order(&self, receipts: Receipts, supersteps: Option<u64>) -> Order {
        let Some(((checkpoints, progress), clock)) = &self.leader else { return Order::default() };
        let (clock, now, mut order) = (&mut *lock(clock), self.machine.now(), Order::default());
        if let Some((written, receipts)) = clock.writing.zip(receipts) {
            match self.commit(checkpoints, written, &receipts) {
                Ok((manifest, cost)) => {
                    progress.note(EventKind::Checkpoint, &format!("checkpoint at superstep {written}"));
                    (clock.committed, clock.cost, clock.has_warned) = (Some(manifest), Some(cost), false)
                }
                Err(cause) if !std::mem::replace(&mut clock.has_warned, true) => {
                    (checkpoints.say)(&format!(
                        "cannot write the checkpoint at superstep {written}: {cause}; going on without it"
                    ));
                }
                Err(_) => {}
            }
            (order.settled, clock.writing) = (Some(clock.committed.is_some()), None);
        }
        // Until a checkpoint has been timed, it is taken to cost as much as getting to the first superstep.
        let interval = checkpoints.schedule.interval(*clock.cost.get_or_insert(now - clock.since));
        let is_due = |supersteps: &u64| {
            self.every.map_or(now - clock.since >= interval, |every| supersteps.is_multiple_of(every))
        };
        if let Some(supersteps) = supersteps.filter(is_due).filter(|_| clock.writing.is_none()) {
            (order.save, clock.writing, clock.since) = (true, Some(supersteps), now);
        }
        order
    }

    fn settle(&self, committed: bool) {
        let desk = &mut *lock(&self.desk);
        self.receipt(desk, true);
        desk.receipt = None;
        if committed {
            self.marks.commit(self.leader.as_ref().and_then(|(_, clock)| lock(clock).committed.take()));
        }
    }

    fn close(&self) {
        let desk = &mut *lock(&self.desk);
        self.is_closed.store(true, Relaxed);
        self.receipt(desk, true);
        *desk = Desk::default();
    }
}

/// Stores the steps that are new and then the states, and tells how long the states took.
fn store(
    put: impl Fn(&mut Page) -> io::Result<Stored>,
    machine: &dyn Machine,
    shelf: &mut Shelf,
    states: BTreeMap<Slot, Page>,
) -> io::Result<Duration> {
    for (files, sealed) in shelf.values_mut() {
        while let Some(page) = sealed.first_mut() {
            files.steps.push(put(page)?);
            sealed.remove(0);
        }
    }
    let start = machine.now();
    for (slot, mut page) in states {
        shelf.entry(slot).or_default().0.state = vec![put(&mut page)?];
    }
    Ok(machine.now() - start)
}
