//! Turns an algorithm into a command with all of pregolya's options. The built-in commands are made the same way.

mod display;
mod stats;
mod summary;

use std::io::{self, IsTerminal, Write};
use std::marker::PhantomData;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use pregolya_exchange::{Phase, Progress};
use pregolya_io::{Cause, Output};

use self::display::Display;
use self::stats::{Seconds, Stats};
use crate::{
    Algorithm, Contiguous, Engine, Error, Loader, ProgramError, Reader, Table, Writer, edge_table, loader, plug_ins,
    vertex_table,
};

const MAX_THREADS: usize = 4096;

/// Runs an algorithm as a command with all of pregolya's options. This is all that a program's `main` needs to do.
///
/// If the algorithm has options of its own, derive [`clap::Args`] for it and call `Command::<It>::parse().run()`.
pub fn main<A: Algorithm>(algorithm: A) -> ExitCode {
    Command::<A, NoSettings>::parse().run_with(&algorithm)
}

/// The settings of an algorithm that takes none from the command line.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct NoSettings {}

/// The arguments of a command that runs the algorithm `A`: its own settings `S`, and the options that all commands have.
#[derive(clap::Parser)]
#[command(name = "", about = None, long_about = None)]
pub struct Command<A: Algorithm, S: clap::Args = A> {
    /// The edge file: CSV, TSV or text split on blanks, perhaps in gzip; or - for standard input
    #[arg(value_name = "EDGES")]
    edges: PathBuf,
    /// The algorithm's own settings.
    #[command(flatten)]
    pub settings: S,
    /// Write the result here, such as to a .csv or .tsv. Without it, a pipe gets all rows and a terminal gets a summary
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write the final edges with their values here
    #[arg(long, value_name = "FILE", help_heading = "Output", hide = !A::GIVES_EDGES)]
    edges_out: Option<PathBuf>,
    /// Write the run's statistics here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    stats: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Running")]
    threads: Option<usize>,
    #[command(flatten)]
    loader: Loader,
    #[arg(skip)]
    reader: Option<Box<dyn Reader>>,
    #[arg(skip)]
    writer: Option<Box<dyn Writer>>,
    #[arg(skip)]
    algorithm: PhantomData<A>,
}

impl<A: Algorithm + clap::Args> Command<A> {
    /// Runs the algorithm that the settings are. Messages go to standard error, and Ctrl-C ends the process.
    pub fn run(&self) -> ExitCode {
        self.run_with(&self.settings)
    }
}

impl<A: Algorithm, S: clap::Args + Sync> Command<A, S> {
    /// Reads the process's arguments. If they are wrong or ask for help, it prints that and ends the process.
    pub fn parse() -> Self {
        let about = S::augment_args(clap::Command::new("")).get_about().cloned();
        let command = <Self as clap::CommandFactory>::command().about(about.unwrap_or_default());
        let names = command
            .get_arguments()
            .flat_map(|option| [Some(option.get_id().as_str()), option.get_long()].into_iter().flatten().dedup());
        if let Some(name) = names.duplicates().next() {
            let problem = format!("the program's option {name:?} is also one of pregolya's; give it another name\n");
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, problem).exit();
        }
        clap::FromArgMatches::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }

    /// Reads `EDGES` with a reader of your own.
    pub fn with_reader(self, reader: impl Reader + 'static) -> Self {
        Self { reader: Some(Box::new(reader)), ..self }
    }

    /// Writes results with a writer of your own, whatever their files are called.
    pub fn with_writer(self, writer: impl Writer + 'static) -> Self {
        Self { writer: Some(Box::new(writer)), ..self }
    }

    /// Runs an algorithm, which may have been made from the settings.
    pub fn run_with(&self, algorithm: &A) -> ExitCode {
        let progress = Arc::new(Progress::default());
        stop_on_signals(Arc::clone(&progress));
        let display = Display::start(Arc::clone(&progress));
        let outcome = self.check(algorithm).and_then(|()| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build()?;
            pool.install(|| self.execute(algorithm, progress, &display))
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
    fn check(&self, algorithm: &A) -> Result<(), Error> {
        algorithm.check()?;
        if self.edges_out.is_some() && !A::GIVES_EDGES {
            return Err(ProgramError::Program("this algorithm gives no values for --edges-out to write".into()).into());
        }
        if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            return Err(ProgramError::Setting {
                option: "--threads",
                valid: "from 1 to 4096",
                found: threads.to_string(),
            }
            .into());
        }
        let tables = self.output_file().into_iter().chain(&self.edges_out);
        tables.clone().filter(|_| self.writer.is_none()).try_for_each(|path| Output::check_format(path))?;
        let mut taken: Vec<&PathBuf> = [&self.edges].into_iter().chain(&self.loader.input.vertices).collect();
        for path in tables.chain(&self.stats) {
            if taken.iter().any(|other| is_same_file(path, other)) {
                return Err(Cause::Overwrite.in_file(path).into());
            }
            Output::check(path)?;
            taken.push(path);
        }
        Ok(())
    }

    fn execute(&self, algorithm: &A, progress: Arc<Progress>, display: &Display) -> Result<(), Error> {
        let mut clock = Instant::now();
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64();
        let (exchange, needs) = (self.loader.exchange(progress)?, algorithm.needs());

        let mut tables = match &self.reader {
            Some(reader) => plug_ins::read(&**reader, &exchange, &self.edges, &self.loader.input, needs)?,
            None => pregolya_io::read(&exchange, &self.edges, &self.loader.input, needs)?,
        };
        let (description, read) = (std::mem::take(&mut tables.description), lap());
        let mut graph = loader::build(&exchange, tables, needs, &Contiguous)?;
        let (facts, build) = (*graph.facts(), lap());
        display.say(&summary::of_input(&description, &facts));

        exchange.progress().begin(Phase::Compute, None);
        let (mut engine, bytes_before) = (Engine::default(), exchange.bytes_sent());
        let outcome = algorithm.run(&mut engine, &mut graph)?;
        let (bytes_sent, compute) = (exchange.bytes_sent() - bytes_before, lap());

        let table = vertex_table::<A>(&graph, outcome.values)?;
        exchange.progress().begin(Phase::Write, Some(table.rows()));
        let mut files = Vec::new();
        if let Some(path) = &self.edges_out {
            files.push(self.write_file(&edge_table(&graph, outcome.edges)?, path)?);
        }
        files.extend(self.write(&table, display)?);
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

    /// Writes a table to a file that is yet to be committed.
    fn write_file(&self, table: &Table<'_>, path: &Path) -> Result<Output, Error> {
        let mut file = Output::create(path)?;
        match &self.writer {
            Some(writer) => plug_ins::write(&**writer, table, file.file(), path)?,
            None => file.write_table(table)?,
        }
        Ok(file)
    }

    /// Writes the result, and gives its file if it has one.
    fn write(&self, table: &Table<'_>, display: &Display) -> Result<Option<Output>, Error> {
        if let Some(path) = self.output_file() {
            return self.write_file(table, path).map(Some);
        }
        let name = Path::new("standard output");
        let written = if self.output.is_none() && io::stdout().is_terminal() {
            let text = summary::of_result(table, A::SUMMARY)?;
            display.clear();
            io::stdout().write_all(text.as_bytes()).map_err(|error| Cause::from(error).in_file(name))
        } else if let Some(writer) = &self.writer {
            plug_ins::write(&**writer, table, &mut io::stdout(), name)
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
