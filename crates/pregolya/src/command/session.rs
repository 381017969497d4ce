//! What every command does around its own work: options, threads, progress, messages, and outputs that appear together.

use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pregolya_exchange::{Phase, Progress};
use pregolya_io::{Cause, Output};

use super::display::Display;
use super::stats::Stats;
use super::summary;
use crate::{Error, Graph, Loader, Needs, ProgramError, Reader, Summary, Table, Writer, plug_ins};

const MAX_THREADS: usize = 4096;

/// The options that all commands have.
#[derive(clap::Args)]
pub(super) struct Options {
    /// The edge file: CSV, TSV, text split on blanks, Matrix Market, METIS or DIMACS, perhaps in gzip; a prepared graph; or - for standard input
    #[arg(value_name = "EDGES")]
    pub edges: PathBuf,
    /// Write the result here, such as to a .csv or .tsv. Without it, a pipe gets all rows and a terminal gets a summary
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Write the run's statistics here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    stats: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Running")]
    threads: Option<usize>,
    #[command(flatten)]
    pub loader: Loader,
    #[arg(skip)]
    pub reader: Option<Box<dyn Reader>>,
}

/// A command at work.
pub(super) struct Session<'a> {
    options: &'a Options,
    progress: Arc<Progress>,
    display: &'a Display,
    clock: Instant,
    /// Written, and yet to be given their names.
    pub files: Vec<Output>,
    pub stats: Stats,
}

impl Options {
    /// Does `work`, which may also write to `more_output`. Messages go to standard error, and Ctrl-C ends the process.
    pub fn run(
        &self,
        more_output: Option<&PathBuf>,
        work: impl FnOnce(&mut Session<'_>) -> Result<(), Error> + Send,
    ) -> ExitCode {
        let progress = Arc::new(Progress::default());
        stop_on_signals(Arc::clone(&progress));
        let display = Display::start(Arc::clone(&progress));
        let outcome = self.check(more_output).and_then(|()| {
            rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build()?.install(|| {
                let mut session = Session {
                    options: self,
                    progress,
                    display: &display,
                    clock: Instant::now(),
                    files: Vec::new(),
                    stats: Stats::default(),
                };
                work(&mut session)?;
                session.finish()
            })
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

    pub fn output_file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    /// Refuses what it can before any input is read.
    fn check(&self, more_output: Option<&PathBuf>) -> Result<(), Error> {
        if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            return Err(ProgramError::Setting {
                option: "--threads",
                valid: "from 1 to 4096",
                found: threads.to_string(),
            }
            .into());
        }
        let on_standard_output =
            more_output.into_iter().chain(&self.stats).filter(|path| path.as_os_str() == "-").count();
        if on_standard_output + usize::from(self.output_file().is_none()) > 1 {
            return Err(ProgramError::Program(
                "only one output can go to standard output; give the others files".into(),
            )
            .into());
        }
        let Loader { input, cut } = &self.loader;
        let mut taken: Vec<&PathBuf> =
            [&self.edges].into_iter().chain(&input.vertices).chain(&cut.assignment).collect();
        for path in self.output_file().into_iter().chain(more_output).chain(&self.stats) {
            if taken.iter().any(|other| is_same_file(path, other)) {
                return Err(Cause::Overwrite.in_file(path).into());
            }
            Output::check(path)?;
            taken.push(path);
        }
        Ok(())
    }
}

impl Session<'_> {
    pub fn say(&self, message: &str) {
        self.display.say(message);
    }

    /// Loads the graph, says how it was read, and starts the clock of computing.
    pub fn load(&mut self, loader: &Loader, needs: Needs) -> Result<Graph, Error> {
        let loaded = loader.load_timed(
            self.options.reader.as_deref(),
            &self.options.edges,
            needs,
            Arc::clone(&self.progress),
        )?;
        self.say(&summary::of_input(&loaded.description, loaded.graph.facts()));
        self.stats = Stats::of(&loaded);
        if self.stats.partitions > 1 {
            self.say(&summary::of_cut(self.stats.partitions, &self.stats.policy));
        }
        self.progress.begin(Phase::Compute, None);
        self.clock = Instant::now();
        Ok(loaded.graph)
    }

    /// Stops the clock of computing, and starts that of writing.
    pub fn begin_writing(&mut self) {
        self.stats.seconds.compute = std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64();
        self.progress.begin(Phase::Write, None);
    }

    pub fn write_file(&mut self, table: &Table<'_>, path: &Path, writer: Option<&dyn Writer>) -> Result<(), Error> {
        let mut file = Output::create(path)?;
        match writer {
            Some(writer) => plug_ins::write(writer, table, file.file(), path)?,
            None => file.write_table(table)?,
        }
        self.files.push(file);
        Ok(())
    }

    /// Writes the result where the options say, or its summary to a terminal.
    pub fn write_result(
        &mut self,
        table: &Table<'_>,
        summary: Summary,
        writer: Option<&dyn Writer>,
    ) -> Result<(), Error> {
        self.progress.begin(Phase::Write, Some(table.rows()));
        if let Some(path) = self.options.output_file() {
            return self.write_file(table, path, writer);
        }
        if self.options.output.is_none() && io::stdout().is_terminal() {
            return self.print(&summary::of_result(table, summary)?);
        }
        unless_unwanted(match writer {
            Some(writer) => plug_ins::write(writer, table, &mut io::stdout(), STANDARD_OUTPUT.as_ref()),
            None => pregolya_io::write_delimited(table, b',', &mut io::stdout(), STANDARD_OUTPUT.as_ref()),
        })
    }

    pub fn print(&self, text: &str) -> Result<(), Error> {
        self.display.clear();
        unless_unwanted(
            io::stdout()
                .write_all(text.as_bytes())
                .map_err(|error| Cause::from(error).in_file(STANDARD_OUTPUT.as_ref())),
        )
    }

    fn finish(mut self) -> Result<(), Error> {
        if let Some(path) = &self.options.stats {
            self.stats.seconds.write = self.clock.elapsed().as_secs_f64();
            let mut file = Output::create(path)?;
            file.write_bytes(self.stats.to_json().as_bytes())?;
            self.files.insert(0, file);
        }
        Ok(self.files.into_iter().try_for_each(Output::commit)?)
    }
}

const STANDARD_OUTPUT: &str = "standard output";

/// A reader such as `head` closes the pipe when it has all that it wants.
fn unless_unwanted(written: Result<(), pregolya_io::Error>) -> Result<(), Error> {
    match written {
        Err(pregolya_io::Error::File { cause: Cause::System(error), .. })
            if error.kind() == io::ErrorKind::BrokenPipe =>
        {
            Ok(())
        }
        written => Ok(written?),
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
            std::thread::sleep(Duration::from_secs(1));
        }
        std::process::exit(130);
    });
}
