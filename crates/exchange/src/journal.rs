//! What lets straight-line code resume in the middle.
//!
//! A job is a sequence of *steps*: loading, whole programs, and the rounds between those. The outcome of each is
//! recorded. A resumed job runs from its start, but recalls those outcomes instead of meeting anyone, until it reaches
//! the program in which the checkpoint was taken, and restores that.

use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::wire::{decode_start, encode_into};
use crate::{Error, Exchange};

/// One of a checkpoint's two parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    /// The outcomes of the steps so far.
    Steps,
    /// The state of the program that is running.
    State,
}

/// Whose record: a partition's, or else what all know, which the leader writes and all read.
pub type Slot = Option<usize>;

/// What the leader tells all processes about checkpoints, after a round.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Order {
    /// Whether the one that was being written now counts, if that is settled.
    pub settled: Option<bool>,
    /// Whether to write one now.
    pub save: bool,
}

/// What each process has written for a checkpoint, or nothing while any is still writing.
pub type Receipts = Option<Vec<Vec<u8>>>;

/// One process's view of a run's checkpoints. A failure to write never ends the run.
pub trait Journal: Send + Sync {
    /// Whether the checkpoint that is being resumed has more on this track.
    fn has_more(&self, track: Track) -> bool;

    /// Gives `take` the bytes from a slot's next record on. It returns how many of them it took.
    fn read(&self, track: Track, slot: Slot, take: &mut dyn FnMut(&[u8]) -> Result<usize, Error>) -> Result<(), Error>;

    /// Adds a record to a slot.
    fn write(&self, track: Track, slot: Slot, put: &dyn Fn(&mut dyn Write) -> Result<(), Error>);

    /// Starts to store what has been written, as a checkpoint.
    fn seal(&self);

    /// Asked in each round, after so many whole supersteps.
    fn receipts(&self, supersteps: u64) -> Receipts;

    /// Asked of the leader in each round, with the number of supersteps if the next round starts one.
    fn order(&self, receipts: Receipts, supersteps: Option<u64>) -> Order;

    /// Tells of an order that settles a checkpoint.
    fn settle(&self, committed: bool);

    /// Gives up any checkpoint that is being stored, and waits until nothing more will appear.
    fn close(&self);
}

/// While this lives, rounds are not steps of their own.
pub struct WithinStep(Exchange);

impl Drop for WithinStep {
    fn drop(&mut self) {
        self.0.counters.depth.fetch_sub(1, Relaxed);
    }
}

impl Exchange {
    /// Starts a step of many rounds, whose outcome the caller may [`record`](Self::record) afterwards.
    pub fn within_step(&self) -> WithinStep {
        self.counters.depth.fetch_add(1, Relaxed);
        WithinStep(self.clone())
    }

    /// Says that no checkpoint will follow, so that nothing more need be recorded or stored.
    pub fn stop_recording(&self) {
        self.journal.iter().for_each(|journal| journal.close());
        self.counters.depth.fetch_add(1, Relaxed);
    }

    fn journal_for(&self, track: Track) -> Option<&dyn Journal> {
        self.journal.as_deref().filter(|_| track == Track::State || self.counters.depth.load(Relaxed) == 0)
    }

    pub(crate) fn is_recalling(&self) -> bool {
        self.journal_for(Track::Steps).is_some_and(|journal| journal.has_more(Track::Steps))
    }

    /// Records what all know, and something for each hosted partition, if the run has checkpoints.
    pub fn record<O: Serialize>(&self, track: Track, shared: &impl Serialize, own: impl IntoIterator<Item = O>) {
        let Some(journal) = self.journal_for(track) else { return };
        if self.is_leader() {
            journal.write(track, None, &|out| encode_into(&(self.bytes_sent(), shared), out));
        }
        self.hosted()
            .zip(own)
            .for_each(|(index, own)| journal.write(track, Some(index), &|out| encode_into(&own, out)));
    }

    /// What was recorded at this place, if the run is being resumed and has not caught up.
    pub fn recall<S: DeserializeOwned, O: DeserializeOwned>(&self, track: Track) -> Result<Option<(S, Vec<O>)>, Error> {
        fn read<T: DeserializeOwned>(journal: &dyn Journal, track: Track, slot: Slot) -> Result<T, Error> {
            let mut record = None;
            journal.read(track, slot, &mut |bytes| {
                let (value, len) = decode_start(bytes)?;
                record = Some(value);
                Ok(len)
            })?;
            record.ok_or(Error::Stopped)
        }
        let Some(journal) = self.journal_for(track).filter(|journal| journal.has_more(track)) else { return Ok(None) };
        let (bytes_sent, shared) = read(journal, track, None)?;
        self.counters.bytes_sent.store(bytes_sent, Relaxed);
        Ok(Some((shared, self.hosted().map(|index| read(journal, track, Some(index))).collect::<Result<_, _>>()?)))
    }

    /// Writes a checkpoint of the running program.
    pub fn save<O: Serialize>(&self, shared: &impl Serialize, own: impl IntoIterator<Item = O>) {
        self.record(Track::State, shared, own);
        self.journal.iter().for_each(|journal| journal.seal());
    }
}
