//! Leads runs that have workers or checkpoints.

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pregolya_cluster::launch::{Children, Joining, Launcher, Ray};
use pregolya_cluster::{Checkpoints, Coordinator, Error as ClusterError, Identity, Run, Say, Settings, World};
use pregolya_exchange::{Attachments, Exchange, Progress, encode};
use pregolya_io::storage::{Spool, fingerprint};
use pregolya_io::{Cause, Frame};
use tempfile::TempPath;

use super::invocation::Description;
use super::job::Job;
use super::running::Running;
use super::session::Finished;
use crate::Error;

/// What a checkpoint knows a program by: its name, and its revision if it keeps one.
pub(super) type Program = (&'static str, Option<u32>);

/// What belongs to one of the jobs that a lead runs.
pub(super) struct Occasion {
    /// Where its checkpoints go.
    pub folder: Option<PathBuf>,
    pub parameters: String,
    pub progress: Arc<Progress>,
    pub say: Say,
}

pub(super) struct Lead {
    world: World,
    partitions: NonZeroUsize,
    inputs: Inputs,
    workers: Option<(Coordinator, Option<TempPath>)>,
}

impl Lead {
    /// The options of the `first` job say what the input is, and which workers there are.
    pub fn start(
        first: &Job<'_>,
        frames: &[(PathBuf, Frame)],
        description: &Description,
        partitions: NonZeroUsize,
        occasion: &Occasion,
    ) -> Result<Self, Error> {
        let mut lead = Self { world: World::real()?, partitions, inputs: Inputs::keep(first, frames)?, workers: None };
        let (running, run) = (&first.options.running, lead.prepare(occasion));
        lead.workers = running.workers.map(|workers| coordinate(&run, running, workers, description)).transpose()?;
        Ok(lead)
    }

    /// Tries a job until it is done, and deletes its checkpoints once `commit` has made the result safe.
    pub fn run(
        &self,
        job: &Job<'_>,
        occasion: Occasion,
        attempt: impl FnMut(&Exchange) -> Result<Finished, Error>,
        commit: impl FnOnce(Finished) -> Result<Finished, Error>,
    ) -> Result<Finished, Error> {
        let (mut run, coordinator) =
            (self.prepare(&occasion), self.workers.as_ref().map(|(coordinator, _)| coordinator));
        // A command with no program has nothing to keep checkpoints of.
        if let Some((folder, (name, revision))) = occasion.folder.zip(job.program) {
            let program = revision.map_or_else(
                || format!("{name}, build {:016x}", self.world.build),
                |revision| format!("{name}, revision {revision}"),
            );
            let identity = Identity { program, parameters: occasion.parameters, input: self.state_of_input() };
            let schedule = job.options.running.schedule();
            run.checkpoints =
                Some(Arc::new(Checkpoints::open(&self.world, &folder, identity, schedule, occasion.say)?));
        }
        let mut finished = run.run(coordinator, attempt)?;
        finished.stats.recoveries = coordinator.into_iter().flat_map(Coordinator::recoveries).collect();
        if let Some(checkpoints) = &run.checkpoints {
            (finished.stats.checkpoints, finished.stats.resumed_from) =
                (checkpoints.written(), checkpoints.resumed_from());
        }
        commit(finished).inspect(|_| run.checkpoints.iter().for_each(|checkpoints| checkpoints.clear()))
    }

    pub fn state_of_input(&self) -> String {
        self.inputs.states.join("; ")
    }

    fn prepare(&self, Occasion { progress, say, .. }: &Occasion) -> Run {
        let watched = self.inputs.watched.clone();
        let has_changed = |(path, state): &&(PathBuf, String)| fingerprint(path).is_ok_and(|now| now != *state);
        let check_input = Arc::new(move || match watched.iter().find(has_changed) {
            Some((path, _)) => {
                Err(format!("{} has changed since the run began, so the run cannot go back to it", path.display()))
            }
            None => Ok(()),
        });
        Run {
            world: self.world.clone(),
            partitions: self.partitions,
            progress: Arc::clone(progress),
            attachments: self.inputs.attachments.clone(),
            checkpoints: None,
            say: Arc::clone(say),
            check_input,
        }
    }
}

fn coordinate(
    run: &Run,
    running: &Running,
    workers: usize,
    description: &Description,
) -> Result<(Coordinator, Option<TempPath>), ClusterError> {
    let ((secret, secret_file), patience) = (running.secret()?, running.join_timeout);
    let (launcher, listen): (Box<dyn Launcher>, _) = match (&running.ray, running.listen.clone()) {
        (Some(address), listen) => {
            let ray = Ray::connect(address, workers, running.threads, patience)?;
            let own = SocketAddr::new(ray.own_address, 0).to_string();
            (Box::new(ray), listen.unwrap_or(own))
        }
        (None, Some(listen)) => (Box::new(Joining), listen),
        (None, None) => {
            let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
            (Box::new(Children::new((cores / workers).max(1))), "127.0.0.1:0".into())
        }
    };
    let (log_limit, description) = (running.log_limit, encode(description)?);
    let settings = Settings { workers, listen, secret, patience, log_limit, description };
    let (coordinator, network) = Coordinator::new(run, settings, launcher);
    pregolya_cluster::in_background(|| network)?;
    let address = coordinator.address()?;
    if running.listen.is_some() && running.ray.is_none() {
        (run.say)(&format!("waiting for {workers} workers at {address}"));
    }
    Ok((coordinator, secret_file))
}

/// The input files, made such that they can be read again and by any worker.
#[derive(Default)]
struct Inputs {
    attachments: Attachments,
    states: Vec<String>,
    /// Those that others could change, with their states.
    watched: Vec<(PathBuf, String)>,
}

impl Inputs {
    /// What a reader of the user's own is given need not be a file, and is then known by its name.
    fn keep(Job { options, .. }: &Job<'_>, frames: &[(PathBuf, Frame)]) -> Result<Self, Error> {
        let mut inputs = Self::default();
        for path in [&options.edges].into_iter().chain(&options.loader.input.vertices) {
            let failed = |error| Cause::System(error).in_file(path);
            let spool = match frames.iter().find(|(name, _)| name == path) {
                Some((_, frame)) => Spool::filled(|file| frame.write(file).map_err(io::Error::other)).map(Some),
                None => Spool::of(path),
            };
            if let Some(spool) = spool.map_err(failed)? {
                inputs.states.push(spool.fingerprint);
                inputs.attachments.push((path.clone(), spool.bytes));
            } else {
                let by_name = |error| options.reader.as_ref().map(|_| path.display().to_string()).ok_or(error);
                let state = fingerprint(path).or_else(by_name).map_err(failed)?;
                inputs.states.push(state.clone());
                inputs.watched.push((path.clone(), state));
            }
        }
        let assignment = options.loader.cut.assignment.as_ref();
        inputs.watched.extend(assignment.and_then(|path| Some((path.clone(), fingerprint(path).ok()?))));
        Ok(inputs)
    }
}
