//! Turns an algorithm into a command with all of pregolya's options. The built-in commands are made the same way.

mod display;
mod stats;
mod summary;

use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use pregolya_exchange::{Phase, Progress};
use pregolya_io::{Cause, Output};

use self::display::Display;
use self::stats::{Seconds, Stats};
use crate::{Algorithm, Contiguous, Engine, Error, Loader, ProgramError, Table, loader};

const MAX_THREADS: usize = 4096;

/// The arguments of a command that runs the algorithm `A`: its own settings, and the options that all commands have.
#[derive(Clone, Debug, clap::Args)]
pub struct Command<A: clap::Args> {
    /// The edge file: CSV, TSV or text split on blanks, perhaps in gzip; or - for standard input
    #[arg(value_name = "EDGES")]
    edges: PathBuf,
    #[command(flatten)]
    algorithm: A,
    /// Write the result here, as .csv or .tsv. Without it, a pipe gets CSV and a terminal gets a summary
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write the run's statistics here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    stats: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Running")]
    threads: Option<usize>,
    #[command(flatten)]
    loader: Loader,
}

impl<A: Algorithm + clap::Args> Command<A> {
    /// Runs the command. Messages go to standard error, and Ctrl-C ends the process.
    pub fn run(&self) -> ExitCode {
        let progress = Arc::new(Progress::default());
        stop_on_signals(Arc::clone(&progress));
        let display = Display::start(Arc::clone(&progress));
        let outcome = self.check().and_then(|()| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build()?;
            pool.install(|| self.execute(progress, &display))
        });
        display.clear();
        match outcome {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                display.say(&format!("error: {error}"));
                ExitCode::FAILURE
            }
        }
    }

    fn output_file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    /// Refuses what it can before any input is read.
    fn check(&self) -> Result<(), Error> {
        self.algorithm.check()?;
        if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            return Err(ProgramError::Setting {
                option: "--threads",
                valid: "from 1 to 4096",
                found: threads.to_string(),
            }
            .into());
        }
        self.output_file().into_iter().try_for_each(|path| Output::check_format(path))?;
        let mut taken: Vec<&PathBuf> = [&self.edges].into_iter().chain(&self.loader.input.vertices).collect();
        for path in self.output_file().into_iter().chain(&self.stats) {
            if taken.iter().any(|other| is_same_file(path, other)) {
                return Err(Cause::Overwrite.in_file(path).into());
            }
            Output::check(path)?;
            taken.push(path);
        }
        Ok(())
    }

    fn execute(&self, progress: Arc<Progress>, display: &Display) -> Result<(), Error> {
        let mut clock = Instant::now();
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
        let (exchange, needs) = (self.loader.exchange(progress)?, self.algorithm.needs());

        let mut tables = pregolya_io::read(&exchange, &self.edges, &self.loader.input, needs.weights)?;
        let (description, read) = (std::mem::take(&mut tables.description), lap());
        let mut graph = loader::build(&exchange, tables, needs, &Contiguous)?;
        let (facts, build) = (*graph.facts(), lap());
        display.say(&summary::of_input(&description, &facts));

        exchange.progress().begin(Phase::Compute, None);
        let (mut engine, bytes_before) = (Engine::default(), exchange.bytes_sent());
        let values = self.algorithm.run(&mut engine, &mut graph)?;
        let (bytes_sent, compute) = (exchange.bytes_sent() - bytes_before, lap());

        let table = Table::of_vertices(&graph, values, A::row)?;
        exchange.progress().begin(Phase::Write, Some(table.rows()));
        let mut files = Vec::from_iter(self.write(&table, display)?);
        if let Some(path) = &self.stats {
            let seconds = Seconds { read, build, compute, write: lap() };
            let mut file = Output::create(path)?;
            file.write_bytes(
                Stats::new(&facts, &exchange, engine.supersteps(), bytes_sent, seconds).to_json().as_bytes(),
            )?;
            files.insert(0, file);
        }
        Ok(files.into_iter().try_for_each(Output::commit)?)
    }

    /// Writes the result, and gives its file if that is yet to be committed.
    fn write(&self, table: &Table<'_>, display: &Display) -> Result<Option<Output>, Error> {
        if let Some(path) = self.output_file() {
            let mut file = Output::create(path)?;
            file.write_table(table)?;
            return Ok(Some(file));
        }
        let name = Path::new("standard output");
        let written = if self.output.is_none() && io::stdout().is_terminal() {
            let text = summary::of_result(table, A::SUMMARY)?;
            display.clear();
            io::stdout().write_all(text.as_bytes()).map_err(|error| Cause::from(error).in_file(name))
        } else {
            pregolya_io::write_delimited(table, b',', &mut io::stdout(), name)
        };
        match written {
            // A reader such as `head` has all that it wants.
            Err(pregolya_io::Error::File { cause: Cause::System(error), .. })
                if error.kind() == io::ErrorKind::BrokenPipe =>
            {
                Ok(None)
            }
            written => Ok(written.map(|()| None)?),
        }
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        (Ok(a), Ok(b)) => a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ => std::path::absolute(a).ok() == std::path::absolute(b).ok(),
    }
}

/// Ends the process at once, unless a file is being written: then the run gets a moment to remove it.
fn stop_on_signals(progress: Arc<Progress>) {
    // This fails only if the program has set a handler of its own, which is then left alone.
    let _ = ctrlc::set_handler(move || {
        progress.cancel();
        if progress.phase() == Phase::Write {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        std::process::exit(130);
    });
}
