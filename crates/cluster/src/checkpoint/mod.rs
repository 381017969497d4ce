//! Checkpoints: the leader's view of their folder, and each process's part in writing and reading them.

mod keeper;
mod manifest;
mod marks;
mod pages;

use std::any::Any;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pregolya_exchange::lock;
use pregolya_io::storage::Storage;

pub(crate) use self::keeper::Keeper;
pub use self::manifest::Identity;
pub(crate) use self::manifest::Manifest;
use self::manifest::{Files, PREFIX, Unusable, VERSION, is_ours};
pub(crate) use self::marks::Marks;
use crate::{Error, Say, World};

/// The latest, and one to fall back on.
const KEPT: usize = 2;
const TRIES: usize = 3;

/// When to write checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Every so many supersteps, if that is fixed.
    pub every: Option<u64>,
    /// Otherwise as often as is best for this mean time to failure.
    pub mttf: Duration,
}

impl Schedule {
    /// Young, "A First Order Approximation to the Optimum Checkpoint Interval" (1974).
    fn interval(self, cost: Duration) -> Duration {
        Duration::from_secs_f64((2.0 * cost.as_secs_f64() * self.mttf.as_secs_f64()).sqrt())
    }
}

/// The folder of a run's checkpoints, which no other run can use while this lives.
pub struct Checkpoints {
    pub(crate) folder: PathBuf,
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) schedule: Schedule,
    identity: Identity,
    say: Say,
    ledger: Mutex<Ledger>,
    _lock: Box<dyn Any + Send + Sync>,
}

#[derive(Default)]
struct Ledger {
    /// Oldest first.
    usable: Vec<Manifest>,
    last_number: u64,
    written: u64,
    resumed_from: Option<u64>,
}

fn retried<T>(mut request: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    (1..TRIES).fold(request(), |outcome, _| outcome.or_else(|_| request()))
}

impl Checkpoints {
    /// Refuses a folder that another run is using, or that has checkpoints of another job.
    pub fn open(world: &World, folder: &Path, identity: Identity, schedule: Schedule, say: Say) -> Result<Self, Error> {
        let failed = || Error::trying(format!("use {} for checkpoints", folder.display()));
        let refuse = |problem: String| Error::Checkpoint(format!("{}: {problem}", folder.display()));
        let storage = (world.storage)(folder).map_err(failed())?;
        let held = retried(|| storage.lock(&format!("{PREFIX}lock"))).map_err(failed())?;
        let held = held.ok_or_else(|| {
            refuse("another run is using these checkpoints; wait for it, or choose another folder".into())
        })?;
        let names = retried(|| storage.list()).map_err(failed())?;
        let mut ledger = Ledger::default();
        for number in names.iter().filter_map(|name| Manifest::number_of(name)).collect::<BTreeSet<_>>() {
            ledger.last_number = number;
            match Manifest::from_bytes(retried(|| storage.get(&Manifest::name(number))).map_err(failed())?.bytes()) {
                Ok(manifest) => ledger.usable.push(manifest),
                Err(Unusable::Damaged) => {
                    say(&format!("passing over the damaged checkpoint {}", Manifest::name(number)))
                }
                Err(Unusable::Newer(version)) => {
                    return Err(refuse(format!(
                        "its checkpoint has format version {version}, and this pregolya reads up to {VERSION}; upgrade pregolya"
                    )));
                }
            }
        }
        if let Some(Manifest { identity: theirs, .. }) =
            ledger.usable.iter().find(|manifest| manifest.identity != identity)
        {
            let (what, was, is) = match theirs {
                Identity { program, .. } if *program != identity.program => {
                    ("another program", program, &identity.program)
                }
                Identity { parameters, .. } if *parameters != identity.parameters => {
                    ("other parameters", parameters, &identity.parameters)
                }
                Identity { input, .. } => ("another input", input, &identity.input),
            };
            let advice = format!("choose another folder, or delete the files {PREFIX}* to start afresh");
            return Err(refuse(format!("its checkpoint is of {what} ({was}, not {is}); {advice}")));
        }
        ledger.resumed_from = ledger.usable.last().map(|manifest| manifest.supersteps);
        ledger
            .resumed_from
            .iter()
            .for_each(|superstep| say(&format!("resuming from the checkpoint at superstep {superstep}")));
        Ok(Self { folder: folder.into(), storage, schedule, identity, say, ledger: ledger.into(), _lock: held })
    }

    /// How many this run has written.
    pub fn written(&self) -> u64 {
        lock(&self.ledger).written
    }

    /// The superstep of the earlier run's checkpoint that this one has started from.
    pub fn resumed_from(&self) -> Option<u64> {
        lock(&self.ledger).resumed_from
    }

    /// Deletes them all, once the result is safe.
    pub fn clear(&self) {
        lock(&self.ledger).usable.clear();
        self.tidy();
    }

    pub(crate) fn latest(&self) -> Option<Manifest> {
        lock(&self.ledger).usable.last().cloned()
    }

    /// Makes the one before the latest the latest.
    pub(crate) fn pass_over(&self, cause: &str) {
        let mut ledger = lock(&self.ledger);
        let Some(Manifest { supersteps, .. }) = ledger.usable.pop() else { return };
        let instead = ledger.usable.last().map(|manifest| manifest.supersteps);
        if ledger.written == 0 {
            ledger.resumed_from = instead;
        }
        let instead = instead.map_or("the input".into(), |superstep| format!("that at superstep {superstep}"));
        (self.say)(&format!(
            "the checkpoint at superstep {supersteps} is damaged or unreadable ({cause}); going back to {instead}"
        ));
    }

    fn commit(&self, supersteps: u64, shared: Files, partitions: Vec<Files>) -> io::Result<Manifest> {
        let mut ledger = lock(&self.ledger);
        ledger.last_number += 1;
        let manifest =
            Manifest { identity: self.identity.clone(), number: ledger.last_number, supersteps, shared, partitions };
        let present: BTreeSet<String> =
            self.storage.list()?.into_iter().chain([Manifest::name(manifest.number)]).collect();
        if manifest.names().any(|name| !present.contains(&name)) {
            return Err(io::Error::other("a worker's file is not in the folder, which all must share"));
        }
        let mut draft = self.storage.draft()?;
        draft.file.write_all(&manifest.to_bytes()?)?;
        self.storage.create(&Manifest::name(manifest.number), &mut draft)?;
        ledger.written += 1;
        ledger.usable.push(manifest.clone());
        let old = ledger.usable.len().saturating_sub(KEPT);
        ledger.usable.drain(..old);
        drop(ledger);
        self.tidy();
        Ok(manifest)
    }

    /// Deletes our files that no usable checkpoint needs, manifests first.
    fn tidy(&self) {
        let needed: BTreeSet<String> = lock(&self.ledger).usable.iter().flat_map(Manifest::names).collect();
        let tidied = retried(|| {
            let mut names = self.storage.list()?;
            names.sort_by_key(|name| (Manifest::number_of(name).is_none(), Manifest::number_of(name)));
            names
                .iter()
                .filter(|&name| is_ours(name) && !needed.contains(name))
                .try_for_each(|name| self.storage.delete(name))
        });
        if let Err(error) = tidied {
            (self.say)(&format!("cannot delete old checkpoints in {}: {error}", self.folder.display()));
        }
    }
}
