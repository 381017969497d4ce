//! The coordinator: it gives out the partitions, runs the barriers and the master step, and replaces what is lost.

mod barrier;
mod front;
mod members;
mod recovery;

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pregolya_exchange::{Attachments, Link, Progress, lock};
use tokio::sync::mpsc;

use self::front::Event;
use self::members::Members;
use self::recovery::Recoveries;
pub use self::recovery::Recovery;
use crate::checkpoint::{Manifest, Marks};
use crate::launch::Launcher;
use crate::protocol::{Frame, HostId, Job, Report, Table, Task};
use crate::{Error, Invitation, Run, Say, Secret, World};

/// What a coordinator is to do.
pub struct Settings {
    /// How many workers to run on.
    pub workers: usize,
    /// The `HOST:PORT` to listen on.
    pub listen: String,
    /// The job's secret.
    pub secret: Secret,
    /// How long to wait for the workers at the start.
    pub patience: Duration,
    /// The most bytes that a host logs.
    pub log_limit: u64,
    /// What tells a worker which job to run.
    pub description: Vec<u8>,
}

/// The coordinator of one run. Dropping it ends the workers.
pub struct Coordinator(Arc<Shared>);

struct Shared(Mutex<State>);

/// Why a try at the job has been given up.
pub(crate) enum Halt {
    Restart,
    /// The checkpoint that hosts were to start from is of no use.
    Unreadable(String),
    Fatal(Error),
}

struct State {
    world: World,
    events: mpsc::UnboundedReceiver<Event>,
    members: Members,
    say: Say,
    progress: Arc<Progress>,
    attachments: Attachments,
    /// Hosts keep logs if it has checkpoints.
    task: Task,
    /// Whether hosts have been started for it.
    has_begun: bool,
    check_input: Arc<dyn Fn() -> Result<(), String> + Send + Sync>,
    table: Arc<Table>,
    hosts_made: HostId,
    marks: Arc<Marks>,
    /// Where a lost host starts again, and the verdicts since.
    restart: (u64, Option<Manifest>),
    history: VecDeque<Frame>,
    position: u64,
    reports: BTreeMap<HostId, Report>,
    work_done: BTreeMap<HostId, (u64, (u64, u64))>,
    recoveries: Recoveries,
    halt: Option<Halt>,
}

impl Coordinator {
    /// Also gives its network side, which must be run on a Tokio runtime before the job is.
    pub fn new(run: &Run, settings: Settings, launcher: Box<dyn Launcher>) -> (Self, impl Future<Output = ()> + use<>) {
        let (events, queue) = mpsc::unbounded_channel();
        let front =
            front::serve(Arc::clone(&run.world.network), settings.listen.clone(), settings.secret.clone(), events);
        let job = Job {
            description: settings.description,
            attachments: run.attachments.iter().map(|(name, bytes)| (name.clone(), bytes.size())).collect(),
            log_limit: settings.log_limit,
        };
        let invitation = Invitation { address: settings.listen, secret: settings.secret, ticket: None };
        let state = State {
            world: run.world.clone(),
            events: queue,
            members: Members::new(launcher, invitation, job, settings.workers, settings.patience),
            say: Arc::clone(&run.say),
            progress: Arc::clone(&run.progress),
            attachments: run.attachments.clone(),
            task: Task::default(),
            has_begun: false,
            check_input: Arc::clone(&run.check_input),
            table: Arc::default(),
            hosts_made: 0,
            marks: Arc::new(Marks::at(0)),
            restart: (0, None),
            history: VecDeque::new(),
            position: 0,
            reports: BTreeMap::new(),
            work_done: BTreeMap::new(),
            recoveries: Recoveries::default(),
            halt: None,
        };
        (Self(Arc::new(Shared(Mutex::new(state)))), front)
    }

    /// Waits until it listens, and tells where.
    pub fn address(&self) -> Result<SocketAddr, Error> {
        lock(&self.0.0).listening()
    }

    /// The recoveries so far.
    pub fn recoveries(&self) -> Vec<Recovery> {
        lock(&self.0.0).recoveries.all.clone()
    }

    /// Turns to a run, which may be another than the last.
    pub(crate) fn take_up(&self, run: &Run) {
        let state = &mut *lock(&self.0.0);
        let checkpoints =
            run.checkpoints.as_ref().map(|checkpoints| (checkpoints.folder.clone(), checkpoints.schedule.every));
        state.task = Task {
            number: state.task.number + 1,
            checkpoints,
            is_watched: run.progress.with_history(|_| ()).is_some(),
        };
        (state.say, state.progress) = (Arc::clone(&run.say), Arc::clone(&run.progress));
        (state.has_begun, state.recoveries) = (false, Recoveries::default());
    }

    /// Starts all partitions anew, from a checkpoint or else the input.
    pub(crate) fn begin(
        &self,
        partitions: usize,
        from: Option<Manifest>,
        marks: Arc<Marks>,
    ) -> Result<Arc<dyn Link>, Error> {
        lock(&self.0.0).begin(partitions, from, marks)?;
        Ok(Arc::clone(&self.0) as Arc<dyn Link>)
    }

    pub(crate) fn take_halt(&self) -> Option<Halt> {
        lock(&self.0.0).halt.take()
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        lock(&self.0.0).finish();
    }
}
