//! One try at a command's work, in one of the run's processes. Only the leader speaks and keeps files.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Instant;

use pregolya_cluster::{Say, peak_memory};
use pregolya_exchange::{Exchange, Phase};
use pregolya_io::{Cause, Frame, Output};

use super::display::Display;
use super::kept::{Kept, Lent};
use super::options::Options;
use super::stats::Stats;
use super::summary;
use super::watch::{Picture, Watch};
use crate::algorithms::Degrees;
use crate::loader::Origin;
use crate::{Error, Loader, Needs, ProgramError, Summary, Table, WeightUse, Writer, plug_ins};

/// A result in memory.
pub type Rows = (arrow_schema::SchemaRef, Vec<arrow_array::RecordBatch>);

/// Who gets the messages, and a result that has no file.
#[derive(Clone, Copy, Default)]
pub(super) enum Audience<'a> {
    /// This is a worker.
    #[default]
    Nobody,
    Terminal(&'a Display),
    Caller(&'a Say),
}

/// What a try is given, beside its job.
#[derive(Clone, Copy, Default)]
pub(super) struct Setting<'a> {
    pub audience: Audience<'a>,
    pub watch: Option<&'a Watch>,
    pub kept: Option<&'a Kept>,
    pub frames: &'a [(PathBuf, Frame)],
}

pub(super) struct Session<'a> {
    options: &'a Options,
    loader: &'a Loader,
    exchange: &'a Exchange,
    setting: Setting<'a>,
    clock: Instant,
    pub done: Finished,
}

/// What is left to do once all processes are through.
#[derive(Default)]
pub(super) struct Finished {
    /// Written, and yet to be given their names.
    pub files: Vec<Output>,
    pub stats: Stats,
    pub has_read_rows: bool,
    pub picturing: f64,
    /// For a caller.
    pub rows: Option<Rows>,
    pub text: String,
}

/// A pool of so many threads, or of one for each core.
pub fn pool(threads: Option<usize>) -> Result<rayon::ThreadPool, Error> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build()?)
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, loader: &'a Loader, exchange: &'a Exchange, setting: Setting<'a>) -> Self {
        Self { options, loader, exchange, setting, clock: Instant::now(), done: Finished::default() }
    }

    /// Says a line; on a terminal, unless an earlier try has.
    pub fn say(&self, message: &str) {
        match self.setting.audience {
            Audience::Nobody => {}
            Audience::Terminal(display) => display.say_once(message),
            Audience::Caller(say) => say(message),
        }
        self.setting.watch.iter().for_each(|watch| watch.tell(message));
    }

    /// Adds to the page of the run, if there is one.
    pub fn show(&self, picture: Picture) {
        self.setting.watch.into_iter().zip([picture]).for_each(|(watch, picture)| watch.show(picture));
    }

    /// Loads the graph, says how it was read, and starts the clock of computing.
    pub fn load(&mut self, needs: Needs) -> Result<Lent<'a>, Error> {
        let (mut loader, Setting { kept, frames, .. }) = (self.loader.clone(), self.setting);
        self.exchange.progress().begin(Phase::Read, None);
        let weights_named = loader.input.weight.is_some();
        if needs.weights == WeightUse::Ignored && weights_named && kept.is_none() {
            self.say("--weight has no effect here: this run counts all edges the same");
        }
        loader.input.frames = frames.into();
        // A graph that is kept has any weights that can be used, and a cut that every program can run on.
        let general = Needs { weights: needs.weights.max(WeightUse::IfPresent), whole_masters: true, ..needs };
        loader.input.weights_optional = kept.is_some() && !weights_named && needs.weights < WeightUse::IfPresent;
        let earlier = || kept.map_or(Ok(None), |kept| kept.take(self.exchange, self.options, needs));
        let (reader, to_read) = (self.options.reader.as_deref(), kept.map_or(needs, |_| general));
        let loaded = loader.load_on(self.exchange, reader, &self.options.edges, [needs, to_read], earlier)?;
        self.done.stats = Stats::of(&loaded, self.options.running.workers);
        self.done.has_read_rows = loaded.origin == Origin::Rows;
        let told = summary::of_input(&loaded.description, loaded.graph.facts());
        match loaded.origin {
            Origin::EarlierJob => self.setting.watch.iter().for_each(|watch| watch.tell(&told)),
            _ => self.say(&told),
        }
        let graph = Lent::new(loaded.graph, loaded.description, kept);
        // A checkpoint must not depend on whether its run was watched, so these rounds are no step of it; and a host that
        // starts from one is past them.
        if self.options.is_watched() && loaded.origin != Origin::Checkpoint {
            let _within = self.exchange.within_step();
            self.show(Picture::of_degrees(&Degrees::of(&graph)?, graph.facts()));
        }
        self.exchange.progress().begin(Phase::Compute, None);
        self.clock = Instant::now();
        Ok(graph)
    }

    pub fn tell_cut(&self) {
        let Stats { partitions, policy, .. } = &self.done.stats;
        if *partitions > 1 {
            self.say(&summary::of_cut(*partitions, policy));
        }
    }

    /// Stops the clock of computing, and starts that of writing. No checkpoint follows.
    pub fn begin_writing(&mut self) {
        self.done.stats.seconds.compute = std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64();
        self.exchange.progress().begin(Phase::Write, None);
        self.exchange.stop_recording();
    }

    pub fn write_file(&mut self, table: &Table<'_>, path: &Path, writer: Option<&dyn Writer>) -> Result<(), Error> {
        let written = writer.map_or_else(
            || Output::of_table(table, path, self.options.output_format),
            |writer| {
                let mut file = Output::at_leader(self.exchange, path)?;
                table.gathered(|table| plug_ins::write(writer, table, file.sink(), path)).map(|_| file)
            },
        );
        unless_unwanted(written.map(|file| self.done.files.push(file)))
    }

    /// Writes the result where the options say, keeps it for a caller, or gives a terminal its summary.
    pub fn write_result(
        &mut self,
        table: &Table<'_>,
        summary: Summary,
        writer: Option<&dyn Writer>,
    ) -> Result<(), Error> {
        let Options { output, output_format, top, .. } = self.options;
        if self.options.report.is_some() {
            let start = Instant::now();
            let pictures = table.gathered(|whole| Picture::of_result(whole, table.places(), summary))?;
            self.done.picturing = start.elapsed().as_secs_f64();
            pictures.into_iter().flatten().for_each(|picture| self.show(picture));
        }
        self.exchange.progress().begin(Phase::Write, Some(table.rows()));
        let is_unplaced = output.is_none() && output_format.is_none() && self.setting.kept.is_none();
        let to_terminal =
            self.exchange.announce(|| Ok::<_, ProgramError>(is_unplaced && io::stdout().is_terminal()))?;
        if top.is_none() && table.places().is_none() {
            if to_terminal {
                return self.print(&table.gathered(|table| summary::of_result(table, summary))?.unwrap_or_default());
            }
            return self.deliver(table, writer);
        }
        if summary == Summary::Groups && table.columns().len() > 2 {
            let (first, others) = (&table.columns()[1], table.columns()[2..].join(", "));
            let refusal = format!("--top lists the groups of {first} with their sizes, and has no place for: {others}");
            return Err(ProgramError::Program(refusal).into());
        }
        match table.gathered(|whole| few_rows(whole, table.places(), *top, summary))? {
            Some(few) if to_terminal => self.print(&summary::of_rows(&few)?),
            Some(few) => self.deliver(&few, writer),
            None => Ok(()),
        }
    }

    fn deliver(&mut self, table: &Table<'_>, writer: Option<&dyn Writer>) -> Result<(), Error> {
        match (&self.options.output, self.setting.kept) {
            (None, Some(_)) => {
                self.done.rows = table.gathered(|whole| Ok::<_, Error>((whole.schema(), whole.record_batches()?)))?;
                Ok(())
            }
            (path, _) => self.write_file(table, path.as_deref().unwrap_or("-".as_ref()), writer),
        }
    }

    pub fn print(&mut self, text: &str) -> Result<(), Error> {
        let Audience::Terminal(display) = self.setting.audience else {
            self.done.text += text;
            return Ok(());
        };
        display.clear();
        let mut output = Output::at_leader(self.exchange, "-".as_ref())?;
        unless_unwanted(output.write_bytes(text.as_bytes()).map(|()| self.done.files.push(output)))
    }

    pub fn finish(self) -> Result<Finished, Error> {
        let (Self { exchange, mut done, clock, .. }, peak) = (self, peak_memory());
        let own = exchange.hosted().map(|_| (rayon::current_num_threads(), peak));
        let most = exchange.all_reduce(own, |a, b| (a.0.max(b.0), a.1.max(b.1))).map_err(ProgramError::from)?;
        let stats = &mut done.stats;
        (stats.threads, stats.peak_bytes.worker, stats.peak_bytes.coordinator) = (most.0, most.1, peak);
        stats.seconds.write = clock.elapsed().as_secs_f64();
        Ok(done)
    }
}

/// The rows that have a place, the `top` ones, or the top ones of those.
fn few_rows(
    whole: &Table<'_>,
    places: Option<usize>,
    top: Option<usize>,
    summary: Summary,
) -> Result<Table<'static>, pregolya_io::Error> {
    let count = top.unwrap_or(usize::MAX);
    match places {
        Some(places) if top.is_none() => whole.chosen(places),
        Some(places) => Ok(whole.chosen(places)?.largest(count)?.0),
        None if whole.columns().len() < 2 => whole.first(count),
        None if summary == Summary::Groups => Ok(whole.groups(count)?.0),
        None => match whole.largest(count)? {
            (_, 0) if summary == Summary::First => whole.first(count),
            (largest, _) => Ok(largest),
        },
    }
}

/// A reader such as `head` closes the pipe when it has all that it wants.
pub(super) fn unless_unwanted(written: Result<(), pregolya_io::Error>) -> Result<(), Error> {
    match written {
        Err(pregolya_io::Error::File { cause: Cause::System(error), .. })
            if error.kind() == io::ErrorKind::BrokenPipe =>
        {
            Ok(())
        }
        written => Ok(written?),
    }
}
