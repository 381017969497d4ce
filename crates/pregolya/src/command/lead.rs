//! Leads a run that has workers or checkpoints.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pregolya_cluster::launch::{Children, Joining, Launcher, Ray};
use pregolya_cluster::{Checkpoints, Coordinator, Error as ClusterError, Identity, Run, Say, Settings, World};
use pregolya_exchange::{Attachments, Exchange, Progress, encode};
use pregolya_io::Cause;
use pregolya_io::storage::{Spool, fingerprint};
use tempfile::TempPath;

use super::invocation::{INVOCATION, Invocation};
use super::running::Running;
use super::stats::Stats;
use crate::Error;

/// What a checkpoint knows a program by: its name, and its revision if it keeps one.
pub(super) type Program = (&'static str, Option<u32>);

pub(super) struct Lead {
    run: Run,
    coordinator: Option<Coordinator>,
    _secret_file: Option<TempPath>,
}

impl Lead {
    /// A command with no program has nothing to keep checkpoints of.
    pub fn start(
        running: &Running,
        Inputs { attachments, states, watched }: Inputs,
        program: Option<Program>,
        partitions: NonZeroUsize,
        (progress, say): (Arc<Progress>, Say),
    ) -> Result<Self, Error> {
        let unparsed =
            || ClusterError::Workers("a command with workers or checkpoints must be made by its `parse`".into());
        let (invocation, world) = (INVOCATION.get().ok_or_else(unparsed)?, World::real()?);
        let checkpoints = running.checkpoint.as_ref().zip(program).map(|(folder, (name, revision))| {
            let program = revision.map_or_else(
                || format!("{name}, build {:016x}", world.build),
                |revision| format!("{name}, revision {revision}"),
            );
            let identity = Identity { program, parameters: invocation.parameters.clone(), input: states.join("; ") };
            Checkpoints::open(&world, folder, identity, running.schedule(), Arc::clone(&say)).map(Arc::new)
        });
        let has_changed = |(path, state): &&(PathBuf, String)| fingerprint(path).is_ok_and(|now| now != *state);
        let check_input = Arc::new(move || match watched.iter().find(has_changed) {
            Some((path, _)) => {
                Err(format!("{} has changed since the run began, so the run cannot go back to it", path.display()))
            }
            None => Ok(()),
        });
        let run =
            Run { world, partitions, progress, attachments, checkpoints: checkpoints.transpose()?, say, check_input };
        let (coordinator, secret_file) =
            running.workers.map(|workers| coordinate(&run, running, workers, invocation)).transpose()?.unzip();
        Ok(Self { run, coordinator, _secret_file: secret_file.flatten() })
    }

    pub fn run<T>(&self, job: impl FnMut(&Exchange) -> Result<T, Error>) -> Result<T, Error> {
        self.run.run(self.coordinator.as_ref(), job)
    }

    pub fn complete(&self, stats: &mut Stats) {
        stats.recoveries = self.coordinator.iter().flat_map(Coordinator::recoveries).collect();
        if let Some(checkpoints) = &self.run.checkpoints {
            (stats.checkpoints, stats.resumed_from) = (checkpoints.written(), checkpoints.resumed_from());
        }
    }

    /// To be called once the result is safe.
    pub fn succeed(self) {
        self.run.checkpoints.iter().for_each(|checkpoints| checkpoints.clear());
    }
}

fn coordinate(
    run: &Run,
    running: &Running,
    workers: usize,
    invocation: &Invocation,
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
    let settings = Settings {
        workers,
        listen,
        secret,
        patience,
        log_limit: running.log_limit,
        description: encode(&invocation.description)?,
    };
    let (coordinator, network) = Coordinator::new(run, settings, launcher);
    pregolya_cluster::in_background(|| network)?;
    let address = coordinator.address()?;
    if running.listen.is_some() && running.ray.is_none() {
        (run.say)(&format!("waiting for {workers} workers at {address}"));
    }
    Ok((coordinator, secret_file))
}

/// The input files, made such that they can be read again and by any worker.
pub(super) struct Inputs {
    attachments: Attachments,
    states: Vec<String>,
    /// Those that others could change, with their states.
    watched: Vec<(PathBuf, String)>,
}

impl Inputs {
    /// What a reader of the user's own is given need not be a file, and is then known by its name.
    pub fn keep(paths: &[&Path], has_own_reader: bool, assignment: Option<&Path>) -> Result<Self, Error> {
        let mut inputs = Self { attachments: Vec::new(), states: Vec::new(), watched: Vec::new() };
        for &path in paths {
            let failed = |error| Cause::System(error).in_file(path);
            if let Some(spool) = Spool::of(path).map_err(failed)? {
                inputs.states.push(spool.fingerprint);
                inputs.attachments.push((path.into(), spool.bytes));
            } else {
                let state = fingerprint(path)
                    .or_else(|error| has_own_reader.then(|| path.display().to_string()).ok_or(error))
                    .map_err(failed)?;
                inputs.states.push(state.clone());
                inputs.watched.push((path.into(), state));
            }
        }
        inputs.watched.extend(assignment.and_then(|path| Some((path.into(), fingerprint(path).ok()?))));
        Ok(inputs)
    }
}
