//! The command that cuts a graph and measures the cut.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use itertools::{Itertools, iproduct};
use pregolya_exchange::Pass;
use pregolya_io::{Cause, Output};
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::options::Options;
use super::session::Session;
use super::summary;
use super::watch::Picture;
use crate::partition::{Cut, CutOptions, EDGE_RULES, MASTER_RULES, Policy, Quality, Survey};
use crate::{Error, Graph, Loader, Needs, Plain, PlugInError, ProgramError, Summary, Table, Writer, edge_table};

/// The arguments of `pregolya partition`.
#[derive(clap::Parser)]
#[command(name = "", about = None, long_about = None)]
#[command(mut_arg("partitions", |partitions| partitions.required(true).help("How many partitions to cut the graph into")))]
pub struct PartitionCommand {
    /// Write one partition number on each line, in id order, as METIS and DGL do
    #[arg(long)]
    lines: bool,
    /// Print the quality of every built-in policy instead
    #[arg(long, conflicts_with_all = ["lines", "edges_out", "policy", "output"])]
    compare: bool,
    #[command(flatten)]
    options: Options,
    /// Write each directed edge here, with its partition and whether its ends are mirrors there
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    edges_out: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct VertexRow {
    partition: u16,
}

#[derive(Default, Serialize, Deserialize)]
struct EdgeRow {
    partition: usize,
    src_is_mirror: bool,
    dst_is_mirror: bool,
}

struct Lines;

impl Writer for Lines {
    fn write(&self, table: &Table<'_>, out: &mut dyn Write) -> Result<(), PlugInError> {
        table.try_for_each_row(|row| Ok(writeln!(out, "{}", row[1])?))
    }
}

impl PartitionCommand {
    /// Reads the process's arguments. If they are wrong or ask for help, it prints that and ends the process.
    pub fn parse() -> Self {
        super::parse_with(<Self as clap::CommandFactory>::command())
    }

    /// Cuts the graph by rules of your own, in place of `--policy`.
    pub fn with_policy(mut self, policy: Policy) -> Self {
        self.options.loader.cut.rules = Some(policy);
        self
    }

    /// Runs the command.
    pub fn run(&self) -> ExitCode {
        self.job().run()
    }

    /// The same command, ready to run.
    pub fn job(&self) -> Job<'_> {
        let Loader { input, cut: options } = &self.options.loader;
        let check = || {
            if let Some(path) = self
                .options
                .output_file()
                .filter(|path| self.lines && path.extension().is_some_and(|end| end == "gz" || end == "zst"))
            {
                return Err(Cause::Unsupported("--lines writes plain text; change the extension".into())
                    .in_file(path)
                    .into());
            }
            let mut tables = self.options.output_file().filter(|_| !self.lines).into_iter().chain(&self.edges_out);
            Ok(tables.try_for_each(|path| Output::check_format(path, self.options.output_format))?)
        };
        // Where the edges lie while they are looked at has nothing to do with the cut that is asked for.
        let is_prepared = pregolya_io::is_prepared(&self.options.edges);
        let rules = (!is_prepared).then(Policy::default);
        let loader = Loader { input: input.clone(), cut: CutOptions { rules, ..CutOptions::default() } };
        let work = move |session: &mut Session<'_>| {
            let options = &options.resolved()?;
            let is_alone = self.options.running.workers.is_none();
            let needs = Needs {
                out_edges: is_alone,
                in_edges: is_alone,
                ordered_edges: self.edges_out.is_some(),
                ..Needs::NONE
            };
            let graph = session.load(needs)?;
            let survey = Survey::of_graph(&graph);
            let keeps_cut = is_prepared && options.rules.is_none() && options.policy.is_none();
            let kept = keeps_cut.then(|| survey.kept_cut(graph.policy(), options)).transpose()?.flatten();
            let policy =
                kept.as_ref().map_or_else(|| survey.policy(options, Needs::NONE), |kept| Ok(kept.policy.clone()))?;
            (session.done.stats.partitions, session.done.stats.policy) = (options.count(), policy.name.clone());
            if self.compare {
                let policies = compare(&survey, options, &policy)?;
                let text = in_lines(&policies, Some(&policy.name).filter(|_| options.rules.is_none()));
                session.show(policies);
                session.begin_writing();
                return session.print(&text);
            }
            let cut = kept.map_or_else(|| survey.cut(policy, options), Ok)?;
            let quality = survey.quality(&cut)?;
            let measures = MEASURES.iter().zip(measures(quality)).map(|(name, value)| format!("{name} {value:.3}"));
            session.say(&format!(
                "{}: {}",
                summary::of_cut(options.count(), &cut.policy.name),
                measures.collect::<Vec<_>>().join(", ")
            ));
            session.done.stats.quality = Some(quality);
            session.begin_writing();
            self.write(session, &graph, &survey, &cut)
        };
        Job { loader, more_output: self.edges_out.as_ref(), ..Job::new(&self.options, check, work) }
    }

    fn write(&self, session: &mut Session<'_>, graph: &Graph, survey: &Survey<'_>, cut: &Cut) -> Result<(), Error> {
        if let Some(path) = &self.edges_out {
            let rows = graph.partitions().iter().enumerate().filter_map(|(hosted, partition)| {
                let edges = partition.ordered_edges()?;
                let of_source = |source| {
                    edges.targets[edges.span(source..source + 1)].iter().map(move |&target| {
                        let (partition, [src_is_mirror, dst_is_mirror]) = survey.owner(cut, hosted, [source, target]);
                        EdgeRow { partition, src_is_mirror, dst_is_mirror }
                    })
                };
                Some((0..partition.masters().len() as u32).flat_map(of_source).collect())
            });
            let rows = graph.own_edge_values(rows.collect()).map_err(ProgramError::from)?;
            session.write_file(&edge_table(graph, Some(rows))?, path, None)?;
        }
        let table =
            Table::of_vertices::<Plain<_>>(graph, survey.masters(cut).map(|&partition| VertexRow { partition }))?;
        session.write_result(&table, Summary::Groups, self.lines.then_some(&Lines as &dyn Writer))
    }
}

const MEASURES: [&str; 4] = ["edge cut", "replication", "vertex imbalance", "edge imbalance"];

fn measures(quality: Quality) -> [f64; 4] {
    let Quality { edge_cut, replication_factor, vertex_imbalance, edge_imbalance } = quality;
    [edge_cut, replication_factor, vertex_imbalance, edge_imbalance]
}

/// The built-in policies, and the user's own.
fn compare(survey: &Survey<'_>, options: &CutOptions, chosen: &Policy) -> Result<Picture, Error> {
    let built_in = iproduct!(MASTER_RULES, EDGE_RULES).map(|(master, edge)| options.named(&format!("{master}+{edge}")));
    let mut policies = built_in.collect::<Result<Vec<_>, _>>()?;
    policies.extend(options.rules.clone());
    let pass = Pass::begin(policies.len());
    let row = |policy: Policy| -> Result<_, Error> {
        let start = Instant::now();
        let (cut, seconds) = (survey.cut(policy, options)?, start.elapsed().as_secs_f64());
        let figures = measures(survey.quality(&cut)?).into_iter().chain([seconds]);
        pass.advance();
        Ok((cut.policy.name.clone(), figures.map(|figure| (figure, format!("{figure:.3}"))).collect()))
    };
    // The slow master rules are spread over the pass, so that its pace tells the time that is left.
    let turns = policies.into_iter().enumerate().sorted_by_key(|(place, _)| place % EDGE_RULES.len());
    let rows = turns.map(|(place, policy)| Ok((place, row(policy)?))).collect::<Result<BTreeMap<_, _>, Error>>()?;
    let choice = if options.rules.is_none() { format!("; auto picks {}", chosen.name) } else { String::new() };
    Ok(Picture {
        title: format!("Policies for {} partitions, where less is better{choice}", options.count()),
        columns: [&["policy"], &MEASURES[..], &["seconds"]].concat().into_iter().map(String::from).collect(),
        rows: rows.into_values().collect(),
    })
}

fn in_lines(Picture { columns, rows, .. }: &Picture, auto: Option<&String>) -> String {
    let line = |(name, figures): &(String, Vec<(f64, String)>)| {
        let note = if Some(name) == auto { "auto" } else { "" };
        [name.clone()].into_iter().chain(figures.iter().map(|(_, text)| text.clone())).chain([note.into()]).collect()
    };
    summary::aligned(
        &[[&columns[..], &[String::new()]].concat()].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>(),
    )
}
