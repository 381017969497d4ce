//! Leads a run that has workers or checkpoints.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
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
        inputs: &[&Path],
        program: Option<Program>,
        partitions: NonZeroUsize,
        (progress, say): (Arc<Progress>, Say),
    ) -> Result<Self, Error> {
        let unparsed =
            || ClusterError::Workers("a command with workers or checkpoints must be made by its `parse`".into());
        let (invocation, world) = (INVOCATION.get().ok_or_else(unparsed)?, World::real()?);
        let Inputs { attachments, states } = Inputs::keep(inputs)?;
        let checkpoints = running.checkpoint.as_ref().zip(program).map(|(folder, (name, revision))| {
            let program = revision.map_or_else(
                || format!("{name}, build {:016x}", world.build),
                |revision| format!("{name}, revision {revision}"),
            );
            let identity = Identity {
                program,
                parameters: invocation.parameters.clone(),
                input: states.iter().map(|(_, state)| state).join("; "),
            };
            Checkpoints::open(&world, folder, identity, running.schedule(), Arc::clone(&say)).map(Arc::new)
        });
        let files =
            states.into_iter().filter(|(path, _)| attachments.iter().all(|(name, _)| name != path)).collect_vec();
        let check_input = Arc::new(move || match files.iter().find(|(path, state)| state_of(path) != *state) {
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
struct Inputs {
    attachments: Attachments,
    states: Vec<(PathBuf, String)>,
}

impl Inputs {
    fn keep(paths: &[&Path]) -> Result<Self, Error> {
        let mut inputs = Self { attachments: Vec::new(), states: Vec::new() };
        for &path in paths {
            let spool = Spool::of(path).map_err(|error| Cause::from(error).in_file(path))?;
            inputs
                .states
                .push((path.into(), spool.as_ref().map_or_else(|| state_of(path), |spool| spool.fingerprint.clone())));
            inputs.attachments.extend(spool.map(|spool| (path.into(), spool.bytes)));
        }
        Ok(inputs)
    }
}

/// What is not a file is known by its name: a reader of the user's own may understand it, and any other will object.
fn state_of(path: &Path) -> String {
    fingerprint(path).unwrap_or_else(|_| path.display().to_string())
}
