//! The options that say where a command runs, and how it survives.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use pregolya_cluster::launch::SECRET_VARIABLE;
use pregolya_cluster::{Error as ClusterError, Schedule, Secret};
use tempfile::TempPath;

use crate::{CutOptions, Error, ProgramError};

/// The most threads that a process may be asked to use.
pub const MAX_THREADS: usize = 4096;

#[derive(clap::Args)]
pub(super) struct Running {
    /// How many threads each process uses [default: one for each core; local workers share them out]
    #[arg(long, value_name = "N", help_heading = "Running")]
    pub threads: Option<usize>,
    /// The most memory that each process may allocate, such as 2GB; edges beyond it go to disk in TMPDIR
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Running")]
    pub memory: Option<u64>,
    /// Run on this many worker processes: children of this one, unless --ray or --listen is given
    #[arg(long, value_name = "N", help_heading = "Running")]
    pub workers: Option<usize>,
    /// Place the workers with the Ray cluster at this HOST:PORT, or `auto`
    #[arg(long, value_name = "ADDRESS", requires = "workers", help_heading = "Running")]
    pub ray: Option<String>,
    /// Wait at this HOST:PORT for workers that you start with `worker --join`; with --ray, only listen there
    #[arg(long, value_name = "ADDRESS", requires = "workers", help_heading = "Running")]
    pub listen: Option<String>,
    /// The file with the secret of those workers, in place of PREGOLYA_SECRET. If there is none, it is made for this run
    #[arg(long, value_name = "FILE", requires = "listen", help_heading = "Running")]
    secret_file: Option<PathBuf>,
    /// How long to wait for the workers to join
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration, help_heading = "Running")]
    pub join_timeout: Duration,
    /// Keep checkpoints in this folder or URL. The same command run again resumes from them
    #[arg(long, value_name = "URL", help_heading = "Recovery")]
    pub checkpoint: Option<PathBuf>,
    /// Write one every N supersteps [default: chosen from their cost and --mttf]
    #[arg(long, value_name = "N", requires = "checkpoint", help_heading = "Recovery")]
    checkpoint_every: Option<u64>,
    /// The mean time between two failures of any of the run's machines
    #[arg(long, value_name = "TIME", default_value = "12h", value_parser = duration, help_heading = "Recovery")]
    mttf: Duration,
    /// The most disk that a worker's log of messages may take; past it, a loss sends all workers back
    #[arg(long, value_name = "SIZE", default_value = "16GiB", value_parser = size, help_heading = "Recovery")]
    pub log_limit: u64,
}

/// A time such as `90s` or `12h`. A bare number is seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let bare = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    bare.map_or_else(|| humantime::parse_duration(text), Ok)
        .map(|time| time.min(LONGEST))
        .map_err(|error| error.to_string())
}

/// A number of bytes such as `2GB`.
pub fn size(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::parse_size(text)
}

impl Running {
    pub fn check(&self) -> Result<(), Error> {
        let counts = [
            ("--threads", "from 1 to 4096", self.threads, MAX_THREADS),
            ("--workers", "from 1 to 1024", self.workers, CutOptions::MAX_PARTITIONS),
            ("--checkpoint-every", "1 or more", self.checkpoint_every.map(|every| every as usize), usize::MAX),
        ];
        for (option, valid, count, most) in counts {
            if let Some(count) = count.filter(|count| !(1..=most).contains(count)) {
                return Err(ProgramError::Setting { option, valid, found: count.to_string() }.into());
            }
        }
        Ok(())
    }

    pub fn needs_lead(&self) -> bool {
        self.workers.is_some() || self.checkpoint.is_some()
    }

    pub fn schedule(&self) -> Schedule {
        Schedule { every: self.checkpoint_every, mttf: self.mttf }
    }

    /// The job's secret, and the file that was made for it, if any.
    pub fn secret(&self) -> Result<(Secret, Option<TempPath>), ClusterError> {
        let made_here = self.listen.is_none() || self.ray.is_some();
        let Some(path) = &self.secret_file else {
            let missing = || {
                ClusterError::Workers(format!(
                    "workers that join need a secret; pass --secret-file, or set {SECRET_VARIABLE}"
                ))
            };
            let secret = if made_here {
                Secret::random()?
            } else {
                Secret::new(&std::env::var(SECRET_VARIABLE).map_err(|_| missing())?)?
            };
            return Ok((secret, None));
        };
        let failed = || ClusterError::trying(format!("use {} for the secret", path.display()));
        if path.exists() {
            return Ok((Secret::new(&fs::read_to_string(path).map_err(failed())?)?, None));
        }
        let (secret, mut file) = (
            Secret::random()?,
            fs::File::options().write(true).create_new(true).mode(0o600).open(path).map_err(failed())?,
        );
        let made = TempPath::try_from_path(path).map_err(failed())?;
        file.write_all(secret.expose().as_bytes()).map_err(failed())?;
        Ok((secret, Some(made)))
    }
}
