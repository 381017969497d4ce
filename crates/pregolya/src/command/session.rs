//! One try at a command's work, in one of the run's processes. Only the leader speaks and keeps files.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Instant;

use pregolya_exchange::{Exchange, Phase};
use pregolya_io::{Cause, Output};

use super::display::Display;
use super::options::Options;
use super::stats::Stats;
use super::summary;
use crate::{Error, Graph, Loader, Needs, ProgramError, Summary, Table, WeightUse, Writer, memory, plug_ins};

pub(super) struct Session<'a> {
    options: &'a Options,
    loader: &'a Loader,
    exchange: &'a Exchange,
    display: Option<&'a Display>,
    clock: Instant,
    pub files: Vec<Output>,
    pub stats: Stats,
}

/// What is left to do once all processes are through.
pub(super) struct Finished {
    /// Written, and yet to be given their names.
    pub files: Vec<Output>,
    pub stats: Stats,
}

pub(super) fn pool(threads: Option<usize>) -> Result<rayon::ThreadPool, Error> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build()?)
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, loader: &'a Loader, exchange: &'a Exchange, display: Option<&'a Display>) -> Self {
        Self { options, loader, exchange, display, clock: Instant::now(), files: Vec::new(), stats: Stats::default() }
    }

    /// Says a line, unless an earlier try has.
    pub fn say(&self, message: &str) {
        self.display.iter().for_each(|display| display.say_once(message));
    }

    /// Loads the graph, says how it was read, and starts the clock of computing.
    pub fn load(&mut self, needs: Needs) -> Result<Graph, Error> {
        if needs.weights == WeightUse::Ignored && self.loader.input.weight.is_some() {
            self.say("--weight has no effect here: this run counts all edges the same");
        }
        let loaded = self.loader.load_on(self.exchange, self.options.reader.as_deref(), &self.options.edges, needs)?;
        self.say(&summary::of_input(&loaded.description, loaded.graph.facts()));
        self.stats = Stats::of(&loaded, self.options.running.workers);
        self.exchange.progress().begin(Phase::Compute, None);
        self.clock = Instant::now();
        Ok(loaded.graph)
    }

    pub fn tell_cut(&self) {
        if self.stats.partitions > 1 {
            self.say(&summary::of_cut(self.stats.partitions, &self.stats.policy));
        }
    }

    /// Stops the clock of computing, and starts that of writing. No checkpoint follows.
    pub fn begin_writing(&mut self) {
        self.stats.seconds.compute = std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64();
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
        unless_unwanted(written.map(|file| self.files.push(file)))
    }

    /// Writes the result where the options say, or its summary to a terminal.
    pub fn write_result(
        &mut self,
        table: &Table<'_>,
        summary: Summary,
        writer: Option<&dyn Writer>,
    ) -> Result<(), Error> {
        self.exchange.progress().begin(Phase::Write, Some(table.rows()));
        let (path, top) = (self.options.output.as_deref().unwrap_or("-".as_ref()), self.options.top);
        let to_terminal = self.exchange.announce(|| {
            Ok::<_, ProgramError>(
                self.options.output.is_none() && self.options.output_format.is_none() && io::stdout().is_terminal(),
            )
        })?;
        if top.is_none() && table.places().is_none() {
            if to_terminal {
                return self.print(&table.gathered(|table| summary::of_result(table, summary))?.unwrap_or_default());
            }
            return self.write_file(table, path, writer);
        }
        if summary == Summary::Groups && table.columns().len() > 2 {
            let (first, others) = (&table.columns()[1], table.columns()[2..].join(", "));
            let refusal = format!("--top lists the groups of {first} with their sizes, and has no place for: {others}");
            return Err(ProgramError::Program(refusal).into());
        }
        let few = table.gathered(|whole| few_rows(whole, table.places(), top, summary))?;
        match few {
            Some(few) if to_terminal => self.print(&summary::of_rows(&few)?),
            Some(few) => self.write_file(&few, path, writer),
            None => Ok(()),
        }
    }

    pub fn print(&mut self, text: &str) -> Result<(), Error> {
        self.display.iter().for_each(|display| display.clear());
        let mut output = Output::at_leader(self.exchange, "-".as_ref())?;
        unless_unwanted(output.write_bytes(text.as_bytes()).map(|()| self.files.push(output)))
    }

    pub fn finish(self) -> Result<Finished, Error> {
        let Self { exchange, files, mut stats, clock, .. } = self;
        let own = exchange.hosted().map(|_| (rayon::current_num_threads(), memory::peak()));
        let most = exchange.all_reduce(own, |a, b| (a.0.max(b.0), a.1.max(b.1))).map_err(ProgramError::from)?;
        (stats.threads, stats.peak_bytes.worker, stats.peak_bytes.coordinator) = (most.0, most.1, memory::peak());
        stats.seconds.write = clock.elapsed().as_secs_f64();
        Ok(Finished { files, stats })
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
