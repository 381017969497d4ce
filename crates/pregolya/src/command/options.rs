//! The options that all commands have, and the frame in which a command's work runs.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use pregolya_cluster::launch::OUT_OF_MEMORY;
use pregolya_exchange::{Exchange, Phase, Progress};
use pregolya_io::{Cause, Output, OutputFormat};

use super::display::Display;
use super::invocation::INVOCATION;
use super::lead::{Inputs, Lead, Program};
use super::running::Running;
use super::session::{Finished, Session, pool, unless_unwanted};
use crate::memory::Guard;
use crate::{Error, Loader, ProgramError, Reader};

#[derive(clap::Args)]
pub(super) struct Options {
    /// The edges: a file or URL in any --format, perhaps ending in .gz or .zst; a folder of part files, or a glob in
    /// quotes; a prepared graph; or - for standard input
    #[arg(value_name = "EDGES")]
    pub edges: PathBuf,
    #[arg(hide = true)]
    more_files: Vec<PathBuf>,
    /// Write the result to this file or URL, such as a .csv, .parquet or .jsonl; or, if it ends in /, to a folder with a file for
    /// each partition. Without it, a pipe gets all rows and a terminal gets a summary
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// The format of the result, whatever its name says
    #[arg(long, value_name = "FORMAT", help_heading = "Output")]
    pub output_format: Option<OutputFormat>,
    /// Give only the N rows with the largest values, or the N largest groups with their sizes
    #[arg(long, value_name = "N", help_heading = "Output")]
    pub top: Option<usize>,
    /// Write the run's statistics here, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub loader: Loader,
    #[arg(skip)]
    pub reader: Option<Box<dyn Reader>>,
}

/// What the frame must know of a command before its work starts.
pub(super) struct Task<'a> {
    pub loader: &'a Loader,
    pub more_output: Option<&'a PathBuf>,
    pub program: Option<Program>,
    /// Refuses what it can before any input is read.
    pub check: &'a (dyn Fn() -> Result<(), Error> + Sync),
}

impl Options {
    /// Does `work`, here or in every process of the run. Messages go to standard error, and Ctrl-C ends the process.
    pub fn run(&self, task: Task<'_>, work: impl Fn(&mut Session<'_>) -> Result<(), Error> + Sync) -> ExitCode {
        let attempt = |exchange: &Exchange, display: Option<&Display>| {
            let mut session = Session::new(self, task.loader, exchange, display);
            work(&mut session).and_then(|()| session.finish())
        };
        if let Some(hostings) = INVOCATION.get().and_then(|invocation| invocation.hostings.as_ref()) {
            let _guard = Guard::start(self.running.memory, |shortage| {
                eprintln!("error: {shortage}");
                std::process::exit(OUT_OF_MEMORY);
            });
            hostings.serve(self.running.threads, |exchange| attempt(exchange, None).map(drop));
            return ExitCode::SUCCESS;
        }
        let progress = Arc::new(Progress::default());
        stop_on_signals(Arc::clone(&progress), self.running.workers.is_some() || self.running.checkpoint.is_some());
        let display = Display::start(Arc::clone(&progress));
        let voice = display.clone();
        let _guard = Guard::start(self.running.memory, move |shortage| {
            voice.clear();
            voice.say(&format!("error: {shortage}"));
            std::process::exit(1);
        });
        let outcome = self.check(&task).and_then(|()| {
            pool(self.running.threads)?
                .install(|| self.lead(&task, progress, &display, |exchange| attempt(exchange, Some(&display))))
        });
        display.clear();
        if let Err(error) = &outcome {
            display.say(&format!("error: {error}"));
        }
        ExitCode::from(u8::from(outcome.is_err()))
    }

    fn lead(
        &self,
        task: &Task<'_>,
        progress: Arc<Progress>,
        display: &Display,
        attempt: impl Fn(&Exchange) -> Result<Finished, Error>,
    ) -> Result<(), Error> {
        let Running { workers, checkpoint, .. } = &self.running;
        let partitions = task.loader.partitions(&self.edges, *workers)?;
        if workers.is_none() && checkpoint.is_none() {
            return self.commit(attempt(&Exchange::in_memory(partitions, progress))?);
        }
        let inputs: Vec<&Path> =
            [&self.edges].into_iter().chain(&self.loader.input.vertices).map(PathBuf::as_path).collect();
        let voice = display.clone();
        let lead = Lead::start(
            &self.running,
            Inputs::keep(&inputs, self.reader.is_some(), self.loader.cut.assignment.as_deref())?,
            task.program,
            partitions,
            (progress, Arc::new(move |line| voice.say(line))),
        )?;
        let mut finished = lead.run(attempt)?;
        lead.complete(&mut finished.stats);
        self.commit(finished)?;
        lead.succeed();
        Ok(())
    }

    fn commit(&self, Finished { mut files, stats }: Finished) -> Result<(), Error> {
        if let Some(path) = &self.stats {
            let mut file = Output::create(path)?;
            file.write_bytes(stats.to_json().as_bytes())?;
            files.push(file);
        }
        // The checkpoints are about to be deleted.
        let commit = if self.running.checkpoint.is_some() { Output::commit_durably } else { Output::commit };
        files.into_iter().try_for_each(|file| unless_unwanted(commit(file)))
    }

    pub fn output_file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| path.as_os_str() != "-")
    }

    fn check(&self, task: &Task<'_>) -> Result<(), Error> {
        if let Some(other) = self.more_files.first() {
            let advice =
                "to read several files, name their folder or put their glob in quotes; a result's name follows -o";
            return Err(Cause::Unsupported(format!("there is an input already; {advice}")).in_file(other).into());
        }
        self.running.check()?;
        self.loader.cut.check()?;
        (task.check)()?;
        let on_standard_output =
            task.more_output.into_iter().chain(&self.stats).filter(|path| path.as_os_str() == "-").count();
        if on_standard_output + usize::from(self.output_file().is_none()) > 1 {
            return Err(ProgramError::Program(
                "only one output can go to standard output; give the others files".into(),
            )
            .into());
        }
        let Loader { input, cut } = &self.loader;
        let mut taken: Vec<&PathBuf> = [&self.edges]
            .into_iter()
            .chain(&input.vertices)
            .chain(&cut.assignment)
            .chain(&self.running.checkpoint)
            .collect();
        for path in self.output_file().into_iter().chain(task.more_output).chain(&self.stats) {
            if taken
                .iter()
                .any(|other| would_replace(path, other, |other| self.running.checkpoint.as_deref() != Some(other)))
            {
                return Err(Cause::Overwrite.in_file(path).into());
            }
            Output::check(path)?;
            taken.push(path);
        }
        Ok(())
    }
}

/// Whether `other` is the output or lies within it, or is a result that holds the output.
fn would_replace(output: &Path, other: &Path, is_result: impl Fn(&Path) -> bool) -> bool {
    let whole =
        |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into());
    match (output.metadata(), other.metadata()) {
        (Ok(a), Ok(b)) if !a.is_dir() && !b.is_dir() => a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ if pregolya_io::storage::would_be_listed(output, other) => true,
        _ => {
            output != "-"
                && (whole(other).starts_with(whole(output))
                    || is_result(other) && whole(output).starts_with(whole(other)))
        }
    }
}

/// Ends the process at once, unless there is something to remove first: then the run gets a moment to do that.
fn stop_on_signals(progress: Arc<Progress>, must_tidy: bool) {
    // This fails only if the program has set a handler of its own, which is then left alone.
    let _ = ctrlc::set_handler(move || {
        progress.cancel();
        if must_tidy || progress.phase() == Phase::Write {
            std::thread::sleep(Duration::from_secs(1));
        }
        std::process::exit(130);
    });
}
