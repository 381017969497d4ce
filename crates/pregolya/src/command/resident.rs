//! A graph that is loaded once, here or on workers, for any number of commands. The Python package is built on it.

use std::ffi::OsString;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::FromArgMatches;
use pregolya_cluster::Say;
use pregolya_exchange::{Exchange, Progress};
use pregolya_io::Frame;
use serde::{Deserialize, Serialize};

use super::display::printable;
use super::first_read::FirstRead;
use super::invocation::{self, Description};
use super::job::Job;
use super::kept::Kept;
use super::lead::{Lead, Occasion};
use super::session::{Audience, Finished, Rows, Setting};
use super::watch::Watch;
use crate::{Error, IdRef, ProgramError};

/// One command for a [`Resident`]. All of its commands must have the same options for reading, cutting and running.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// The words of the command, from its name on.
    pub arguments: Vec<OsString>,
    /// Anything else that the [`Menu`] needs to make the job.
    pub payload: Vec<u8>,
    /// Words that change whenever the payload's meaning does.
    pub identity: String,
}

/// Takes a job, and the settings of it that affect the result.
pub type Runner<'r> = &'r mut dyn FnMut(Job<'_>, &dyn Fn() -> String) -> Result<(), Error>;

/// Makes the job that a request asks for, in every process, and gives it to the runner.
pub type Menu = fn(&Request, Runner<'_>) -> Result<(), Error>;

impl Request {
    /// Reads the words as `command` describes them, and lets `run` make a job of what they say.
    pub fn parse<T: FromArgMatches>(
        &self,
        mut command: clap::Command,
        run: impl FnOnce(&T, &dyn Fn() -> String) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let refused = |error: clap::Error| Error::Usage(error.to_string());
        let matches = command.try_get_matches_from_mut(&self.arguments).map_err(refused)?;
        let parameters =
            || [invocation::parameters(&command, &matches), vec![self.identity.clone()]].concat().join(" ");
        run(&T::from_arg_matches(&matches).map_err(refused)?, &parameters)
    }
}

/// What a command has given.
pub struct Answer {
    /// Its result, unless that has gone to a file.
    pub rows: Option<Rows>,
    /// What it would have printed instead of a result.
    pub text: String,
    /// Its statistics, as JSON.
    pub stats: String,
}

/// Keeps a graph, and any workers, until it is dropped.
pub struct Resident {
    menu: Menu,
    frames: Vec<(PathBuf, Frame)>,
    kept: Kept,
    partitions: Option<NonZeroUsize>,
    lead: Option<Lead>,
}

impl Resident {
    /// The frames are read in place of any files of their names. Nothing is read before the first command, and no file
    /// that has changed since its `first_read`.
    pub fn new(menu: Menu, frames: Vec<(PathBuf, Frame)>, first_read: FirstRead) -> Self {
        Self { menu, frames, kept: Kept::new(first_read), partitions: None, lead: None }
    }

    /// Runs a command on the threads of the current pool. `tell` gets how it goes, and `say` what the user must know.
    pub fn run(&mut self, request: &Request, progress: &Arc<Progress>, [tell, say]: [Say; 2]) -> Result<Answer, Error> {
        let [tell, say] = [tell, say].map(|voice| Arc::new(move |line: &str| voice(&printable(line))) as Say);
        let mut finished = None;
        (self.menu)(request, &mut |job, parameters| {
            self.run_job(&job, request, parameters, (progress, &tell, &say)).map(|done| finished = Some(done))
        })?;
        let Finished { rows, text, stats, .. } =
            finished.ok_or_else(|| Error::Usage("there is no such command".into()))?;
        Ok(Answer { rows, text, stats: stats.to_json() })
    }

    fn run_job(
        &mut self,
        job: &Job<'_>,
        request: &Request,
        parameters: &dyn Fn() -> String,
        (progress, tell, say): (&Arc<Progress>, &Say, &Say),
    ) -> Result<Finished, Error> {
        job.check(false)?;
        let (running, name) = (&job.options.running, request.arguments.first().cloned().unwrap_or_default());
        let watch = Watch::start(job.options, &format!("pregolya {}", name.display()), progress, say)?;
        let partitions =
            self.partitions.map_or_else(|| job.loader.partitions(&job.options.edges, running.workers), Ok)?;
        self.partitions = Some(partitions);
        let setting =
            Setting { audience: Audience::Caller(tell), watch: watch.as_ref(), kept: Some(&self.kept), frames: &[] };
        if !running.needs_lead() {
            let exchange = Exchange::in_memory(partitions, Arc::clone(progress));
            return job.commit(job.attempt(&exchange, Setting { frames: &self.frames, ..setting })?, watch.as_ref());
        }
        let (progress, say) = (Arc::clone(progress), Arc::clone(say));
        let mut occasion = Occasion { folder: None, parameters: parameters(), progress, say };
        let lead = match &mut self.lead {
            Some(lead) => lead,
            none => {
                let resident = Some((running.threads, running.memory));
                let description = Description { arguments: Vec::new(), folder: std::env::current_dir().ok(), resident };
                none.insert(Lead::start(job, &self.frames, &description, partitions, &occasion)?)
            }
        };
        // Each command has a folder of its own, so that a script can run again past those that it had finished.
        let identity = IdRef::Text(&format!("{}; {}", occasion.parameters, lead.state_of_input())).stable_hash();
        let folder =
            running.checkpoint.as_ref().map(|folder| folder.join(format!("{}-{identity:016x}", name.display())));
        occasion.folder.clone_from(&folder);
        let attempt = |exchange: &Exchange| order(exchange, request).and_then(|_| job.attempt(exchange, setting));
        let finished = lead.run(job, occasion, attempt, |finished| job.commit(finished, watch.as_ref()));
        // This removes only a folder that is empty.
        let _ = folder.map(std::fs::remove_dir);
        finished
    }

    /// Takes these for the process's arguments. If they make it the worker of a resident, it serves until the process
    /// ends; otherwise it returns, and a command that is parsed next gets them.
    pub fn serve_if_asked(arguments: Vec<OsString>, menu: Menu) {
        let Some(((threads, memory), hostings)) = invocation::begin(|| arguments).resident.zip(invocation::hostings())
        else {
            return;
        };
        let kept = Kept::default();
        hostings.serve(threads, memory, |exchange| {
            let setting = Setting { kept: Some(&kept), ..Setting::default() };
            menu(&order(exchange, &Request::default())?, &mut |job, _| job.attempt(exchange, setting).map(drop))
        });
    }
}

/// Gives every process the leader's request.
fn order(exchange: &Exchange, request: &Request) -> Result<Request, Error> {
    Ok(exchange.announce(|| Ok::<_, ProgramError>(request.clone()))?)
}
