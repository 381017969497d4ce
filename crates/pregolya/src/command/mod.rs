//! Turns an algorithm into a command with all of pregolya's options. The built-in commands are made the same way.

mod display;
mod first_read;
mod info;
mod invocation;
mod job;
mod kept;
mod lead;
mod load;
mod options;
mod outlook;
mod partition;
mod prepare;
mod resident;
mod running;
mod session;
mod stats;
mod summary;
mod watch;
mod worker;

use std::marker::PhantomData;
use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;
use pregolya_io::Output;

pub use self::first_read::FirstRead;
pub use self::info::InfoCommand;
pub use self::invocation::parse_with;
pub use self::job::Job;
pub use self::load::LoadCommand;
use self::options::Options;
pub use self::outlook::Outlook;
pub use self::partition::PartitionCommand;
pub use self::prepare::PrepareCommand;
pub use self::resident::{Answer, Menu, Request, Resident, Runner};
pub use self::running::{MAX_THREADS, size};
use self::session::Session;
pub use self::session::{Rows, pool};
pub use self::worker::WorkerCommand;
use crate::partition::Policy;
use crate::{Algorithm, Engine, Needs, ProgramError, Reader, Table, Writer, edge_table, vertex_table};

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
    /// The algorithm's own settings.
    #[command(flatten)]
    pub settings: S,
    #[command(flatten)]
    options: Options,
    /// Write the final edges with their values here
    #[arg(long, value_name = "FILE", help_heading = "Output", hide = !A::GIVES_EDGES)]
    edges_out: Option<PathBuf>,
    /// Add these columns of the vertex table to the result
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "vertices", help_heading = "Output")]
    keep: Vec<String>,
    #[arg(skip)]
    writer: Option<Box<dyn Writer>>,
    #[arg(skip)]
    algorithm: PhantomData<A>,
}

impl<A: Algorithm + clap::Args> Command<A> {
    /// Runs the algorithm that the settings are. Messages go to standard error, and Ctrl-C ends the process.
    pub fn run(&self) -> ExitCode {
        self.job().run()
    }

    /// The same command, ready to run.
    pub fn job(&self) -> Job<'_> {
        self.job_with(&self.settings)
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
        parse_with(command)
    }

    /// Reads `EDGES` with a reader of your own.
    pub fn with_reader(mut self, reader: impl Reader + 'static) -> Self {
        self.options.reader = Some(Box::new(reader));
        self
    }

    /// Writes results with a writer of your own, whatever their files are called.
    pub fn with_writer(self, writer: impl Writer + 'static) -> Self {
        Self { writer: Some(Box::new(writer)), ..self }
    }

    /// Cuts the graph by rules of your own, in place of `--policy`.
    pub fn with_policy(mut self, policy: Policy) -> Self {
        self.options.loader.cut.rules = Some(policy);
        self
    }

    /// Runs an algorithm, which may have been made from the settings.
    pub fn run_with(&self, algorithm: &A) -> ExitCode {
        self.job_with(algorithm).run()
    }

    /// The same command, ready to run.
    pub fn job_with<'a>(&'a self, algorithm: &'a A) -> Job<'a> {
        let (options, writer) = (&self.options, self.writer.as_deref());
        let check = move || {
            algorithm.check()?;
            if self.edges_out.is_some() && !A::GIVES_EDGES {
                return Err(
                    ProgramError::Program("this algorithm gives no values for --edges-out to write".into()).into()
                );
            }
            let tables = options.output_file().into_iter().chain(&self.edges_out);
            Ok(tables
                .filter(|_| writer.is_none())
                .try_for_each(|path| Output::check_format(path, options.output_format))?)
        };
        // Needs last as long as the process, and so does this command.
        let kept = self.keep.iter().map(|name| &*String::leak(name.clone()));
        let vertex_columns = algorithm.needs().vertex_columns.iter().copied().chain(kept).unique().collect_vec().leak();
        let needs = Needs { vertex_columns, ..algorithm.needs() };
        let program =
            Some(A::REVISION.map_or((std::any::type_name::<A>(), None), |(name, number)| (name, Some(number))));
        let work = move |session: &mut Session<'_>| {
            let mut graph = session.load(needs)?;
            session.tell_cut();
            let (mut engine, bytes_before) = (Engine::default(), graph.exchange().bytes_sent());
            let outcome = algorithm.run(&mut engine, &mut graph)?;
            let extras = algorithm.extras(&mut engine, &mut graph, &outcome.values)?;
            engine
                .figures()
                .iter()
                .for_each(|(name, figure)| session.say(&format!("{name}: {}", serde_json::json!(figure))));
            session.done.stats.figures = engine.figures().clone();
            session.done.stats.supersteps = engine.supersteps();
            session.done.stats.bytes_sent = graph.exchange().bytes_sent() - bytes_before;

            session.begin_writing();
            if let Some(path) = &self.edges_out {
                session.write_file(&edge_table(&graph, outcome.edges)?, path, writer)?;
            }
            let mut table = extras.apply(&graph, vertex_table::<A>(&graph, outcome.values)?)?;
            if !self.keep.is_empty() {
                table = table.joined(Table::of_vertex_columns(&graph, &self.keep)?);
            }
            if let Some(name) = table.columns().iter().duplicates().next() {
                return Err(ProgramError::Program(format!(
                    "the result would have two columns {name:?}; rename one, or leave it out of --keep"
                ))
                .into());
            }
            session.write_result(&table, A::SUMMARY, writer)
        };
        Job { more_output: self.edges_out.as_ref(), program, ..Job::new(options, check, work) }
    }
}
