//! The frame in which a command's work runs: checked first, tried until it is done, and then committed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use pregolya_cluster::Say;
use pregolya_exchange::{Exchange, Phase, Progress};
use pregolya_io::{Cause, Output};

use super::display::Display;
use super::invocation::{self, Invocation};
use super::lead::{Lead, Occasion, Program};
use super::options::Options;
use super::session::{Audience, Finished, Session, Setting, pool, unless_unwanted};
use super::watch::{Circumstances, Watch};
use crate::memory::Guard;
use crate::{Error, Loader, ProgramError};

type Check<'a> = Box<dyn Fn() -> Result<(), Error> + Sync + 'a>;
type Work<'a> = Box<dyn Fn(&mut Session<'_>) -> Result<(), Error> + Sync + 'a>;

/// A command that is ready to run.
pub struct Job<'a> {
    pub(super) options: &'a Options,
    pub(super) loader: Loader,
    pub(super) more_output: Option<&'a PathBuf>,
    pub(super) program: Option<Program>,
    /// Whether it has a result, which goes to standard output unless it has a file.
    pub(super) has_rows: bool,
    /// Refuses what it can before any input is read.
    pub(super) check: Check<'a>,
    pub(super) work: Work<'a>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        options: &'a Options,
        check: impl Fn() -> Result<(), Error> + Sync + 'a,
        work: impl Fn(&mut Session<'_>) -> Result<(), Error> + Sync + 'a,
    ) -> Self {
        let (check, work) = (Box::new(check), Box::new(work));
        Self { options, loader: options.loader.clone(), more_output: None, program: None, has_rows: true, check, work }
    }

    /// Runs it here, or in every process of the run. Messages go to standard error, and Ctrl-C ends the process.
    pub fn run(&self) -> ExitCode {
        let running = &self.options.running;
        if let Some(hostings) = invocation::hostings() {
            hostings.serve(running.threads, running.memory, |exchange| {
                self.attempt(exchange, Setting::default()).map(drop)
            });
            return ExitCode::SUCCESS;
        }
        let progress = Arc::new(Progress::default());
        stop_on_signals(Arc::clone(&progress), running.workers.is_some() || running.checkpoint.is_some());
        let display = Display::start(Arc::clone(&progress));
        let voice = display.clone();
        let _guard = Guard::start(running.memory, 0, move |shortage| {
            voice.fail(&shortage);
            std::process::exit(1);
        });
        let outcome =
            self.check(self.has_rows).and_then(|()| pool(running.threads)?.install(|| self.lead(progress, &display)));
        display.clear();
        outcome.as_ref().err().iter().for_each(|error| display.fail(&error.to_string()));
        ExitCode::from(u8::from(outcome.is_err()))
    }

    fn lead(&self, progress: Arc<Progress>, display: &Display) -> Result<(), Error> {
        let (options, voice) = (self.options, display.clone());
        let say: Say = Arc::new(move |line| voice.say(line));
        let watch = Watch::start(options, &invocation::title(), &progress, &say)?;
        let setting = Setting { audience: Audience::Terminal(display), watch: watch.as_ref(), ..Setting::default() };
        let partitions = self.loader.partitions(&options.edges, options.running.workers)?;
        if !options.running.needs_lead() {
            let finished = self.attempt(&Exchange::in_memory(partitions, progress), setting)?;
            return self.commit(finished, watch.as_ref()).map(drop);
        }
        let Invocation { description, parameters } = invocation::parsed()?;
        let occasion = Occasion { folder: options.running.checkpoint.clone(), parameters, progress, say };
        let lead = Lead::start(self, &[], description, partitions, &occasion)?;
        lead.run(
            self,
            occasion,
            |exchange| self.attempt(exchange, setting),
            |finished| self.commit(finished, watch.as_ref()),
        )
        .map(drop)
    }

    /// One try, in one process.
    pub(super) fn attempt(&self, exchange: &Exchange, setting: Setting<'_>) -> Result<Finished, Error> {
        let _serving = exchange.serve();
        let mut session = Session::new(self.options, &self.loader, exchange, setting);
        (self.work)(&mut session).and_then(|()| session.finish())
    }

    /// Gives the files their names, and leaves the rest.
    pub(super) fn commit(&self, mut finished: Finished, watch: Option<&Watch>) -> Result<Finished, Error> {
        let stats = self.options.stats.as_ref().map(|path| (path, finished.stats.to_json()));
        let report = watch
            .map(|watch| watch.finish(self.circumstances(&finished)))
            .zip(self.options.report.as_ref())
            .map(|(page, path)| (path, page));
        for (path, text) in stats.into_iter().chain(report) {
            let mut file = Output::create(path)?;
            file.write_bytes(text.as_bytes())?;
            finished.files.push(file);
        }
        // The checkpoints are about to be deleted.
        let commit = if self.options.running.checkpoint.is_some() { Output::commit_durably } else { Output::commit };
        finished.files.drain(..).try_for_each(|file| unless_unwanted(commit(file)))?;
        Ok(finished)
    }

    fn circumstances<'f>(&self, finished: &'f Finished) -> Circumstances<'f> {
        let could_be_prepared = finished.has_read_rows && self.program.is_some();
        Circumstances { stats: &finished.stats, could_be_prepared, picturing: finished.picturing }
    }

    /// `prints` says that a result with no file goes to standard output.
    pub(super) fn check(&self, prints: bool) -> Result<(), Error> {
        let options = self.options;
        if let Some(other) = options.more_files.first() {
            let advice = match options.status.as_deref() {
                Some("0") => "the address of the page follows --status=, with no space",
                _ => "to read several files, name their folder or put their glob in quotes; a result's name follows -o",
            };
            return Err(Cause::Unsupported(format!("there is an input already; {advice}")).in_file(other).into());
        }
        options.running.check()?;
        options.loader.cut.check()?;
        (self.check)()?;
        let others = self.more_output.into_iter().chain(&options.stats).chain(&options.report);
        if let Some(folder) =
            options.stats.iter().chain(&options.report).find(|path| path.to_string_lossy().ends_with('/'))
        {
            return Err(Cause::Unsupported("statistics and reports are single files; name one".into())
                .in_file(folder)
                .into());
        }
        let on_standard_output = others.clone().filter(|path| path.as_os_str() == "-").count();
        if on_standard_output + usize::from(prints && options.output_file().is_none()) > 1 {
            return Err(ProgramError::Program(
                "only one output can go to standard output; give the others files".into(),
            )
            .into());
        }
        let (Loader { input, cut }, checkpoint) = (&options.loader, options.running.checkpoint.as_ref());
        let mut taken: Vec<&PathBuf> =
            [&options.edges].into_iter().chain(&input.vertices).chain(&cut.assignment).chain(checkpoint).collect();
        for path in options.output_file().into_iter().chain(others) {
            if taken.iter().any(|&other| would_replace(path, other, checkpoint != Some(other))) {
                return Err(Cause::Overwrite.in_file(path).into());
            }
            Output::check(path)?;
            taken.push(path);
        }
        Ok(())
    }
}

/// Whether `other` is the output or lies within it; or, if nothing may be added to it, holds the output.
fn would_replace(output: &Path, other: &Path, is_closed: bool) -> bool {
    let whole =
        |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into());
    match (output.metadata(), other.metadata()) {
        (Ok(a), Ok(b)) if !a.is_dir() && !b.is_dir() => a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ if output == "-" => false,
        _ => {
            pregolya_io::storage::would_be_listed(output, other)
                || whole(other).starts_with(whole(output))
                || is_closed && whole(output).starts_with(whole(other))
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
