//! A process that serves another's run.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use clap::Parser;
use pregolya_cluster::launch::{OUT_OF_MEMORY, SECRET_VARIABLE};
use pregolya_cluster::{Error as ClusterError, Hosting, Invitation, Secret, World};
use pregolya_exchange::{Exchange, decode, lock};

use super::display::printable;
use super::invocation::Description;
use super::running::duration;
use crate::Error;
use crate::memory::Guard;

const RETRY_AFTER: Duration = Duration::from_millis(200);

/// Serve as a worker of a run that was started with --listen
#[derive(Parser)]
#[command(name = "worker")]
pub struct WorkerCommand {
    /// The HOST:PORT of the run's coordinator
    #[arg(long, value_name = "ADDRESS")]
    join: String,
    /// The file with the run's secret, in place of PREGOLYA_SECRET
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// How long to wait for the coordinator and that file
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    join_timeout: Duration,
    /// The number by which a launcher knows this worker
    #[arg(long, hide = true)]
    ticket: Option<u64>,
}

/// The hosts that a worker is told to start.
pub(super) struct Hostings(Mutex<mpsc::Receiver<Hosting>>);

/// Joins a run, if that is what the arguments say. The process then ends when the run does.
pub(super) fn join_if_asked(arguments: &[OsString]) -> Option<(Description, Hostings)> {
    let joins = |word: &OsString| word.to_string_lossy().split('=').next() == Some("--join");
    if arguments.get(1).is_none_or(|word| word != "worker") || !arguments.iter().any(joins) {
        return None;
    }
    let command = WorkerCommand::parse_from(&arguments[1..]);
    let ((welcome, welcomed), (start, hostings)) = (mpsc::channel(), mpsc::channel());
    let serving = pregolya_cluster::in_background(async move || {
        let outcome = command.serve(&welcome, &start).await;
        // A launched worker's troubles are told by its coordinator, unless it never got that far.
        end(outcome, command.ticket.is_none());
    });
    serving.unwrap_or_else(|error| end(Err(error), true));
    let description: Description = welcomed.recv().ok().and_then(|bytes: Vec<u8>| decode(&bytes).ok())?;
    // Where the folder does not exist, only a relative path fails, and says so.
    let _ = description.folder.as_ref().map(std::env::set_current_dir);
    // A panic reaches the user through the coordinator.
    std::panic::set_hook(Box::new(|_| {}));
    Some((description, Hostings(hostings.into())))
}

fn end(outcome: Result<(), ClusterError>, is_talkative: bool) -> ! {
    if let Some(error) =
        outcome.as_ref().err().filter(|error| is_talkative || !matches!(error, ClusterError::Workers(_)))
    {
        eprintln!("error: {}", printable(&error.to_string()));
    }
    std::process::exit(outcome.is_err().into())
}

impl WorkerCommand {
    async fn serve(&self, welcome: &mpsc::Sender<Vec<u8>>, start: &mpsc::Sender<Hosting>) -> Result<(), ClusterError> {
        let (world, began) = (World::real()?, Instant::now());
        loop {
            let joined = async {
                let invitation = Invitation { address: self.join.clone(), secret: self.secret()?, ticket: self.ticket };
                let welcomed = |description: &[u8]| drop(welcome.send(description.to_vec()));
                pregolya_cluster::work(world.clone(), invitation, welcomed, |hosting| drop(start.send(hosting))).await
            };
            match joined.await {
                Err(ClusterError::System { cause, .. })
                    if cause.kind() != std::io::ErrorKind::PermissionDenied
                        && self.ticket.is_none()
                        && began.elapsed() < self.join_timeout =>
                {
                    std::thread::sleep(RETRY_AFTER);
                }
                outcome => return outcome,
            }
        }
    }

    fn secret(&self) -> Result<Secret, ClusterError> {
        let Some(path) = &self.secret_file else {
            let missing = |_| {
                ClusterError::Workers(format!(
                    "a worker needs the run's secret; pass --secret-file, or set {SECRET_VARIABLE}"
                ))
            };
            return Secret::new(&std::env::var(SECRET_VARIABLE).map_err(missing)?);
        };
        // The coordinator may be just writing it.
        let text = std::fs::read_to_string(path).and_then(|text| {
            Some(text).filter(|text| !text.is_empty()).ok_or(std::io::ErrorKind::UnexpectedEof.into())
        });
        Secret::new(&text.map_err(ClusterError::trying(format!("read the secret in {}", path.display())))?)
    }
}

impl Hostings {
    /// Runs the job for each host, on threads of its own, until the process ends.
    pub fn serve(
        &self,
        threads: Option<usize>,
        memory: Option<u64>,
        job: impl Fn(&Exchange) -> Result<(), Error> + Sync,
    ) {
        let _guard = Guard::start(memory, 0, |shortage| {
            eprintln!("error: {shortage}");
            std::process::exit(OUT_OF_MEMORY);
        });
        std::thread::scope(|scope| {
            for hosting in &*lock(&self.0) {
                let job = &job;
                scope.spawn(move || match super::session::pool(threads) {
                    Ok(pool) => {
                        pool.install(|| hosting.run(|exchange| job(exchange).map_err(|error| error.to_string())))
                    }
                    Err(error) => hosting.run(|_| Err(error.to_string())),
                });
            }
        });
    }
}
