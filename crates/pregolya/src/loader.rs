//! From files to a graph.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use indicatif::HumanCount;
use pregolya_exchange::{Exchange, Phase};
use pregolya_graph::{Graph, Needs};
use pregolya_io::{Cause, Prepared, ReadOptions, Repairs, Tables, is_prepared};
use pregolya_partition::CutOptions;

use crate::{Error, ProgramError, Reader, plug_ins};

/// How to read a graph, and how to cut it.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Loader {
    /// How to read the files.
    #[command(flatten)]
    pub input: ReadOptions,
    /// How to cut the graph.
    #[command(flatten)]
    pub cut: CutOptions,
}

/// A graph, with how it was understood and the seconds that reading and building took.
pub(crate) struct Loaded {
    pub graph: Graph,
    pub description: String,
    pub read: f64,
    pub build: f64,
    pub origin: Origin,
}

/// Where a graph has come from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Rows,
    Prepared,
    EarlierJob,
    Checkpoint,
}

/// What reading gives.
enum Opened {
    Rows(Tables),
    Graph(Box<Graph>),
}

impl Loader {
    /// Loads an edge file or a prepared graph, with the layouts that a program needs. Others are built when they are
    /// first needed; but weights and columns are read only now.
    pub fn load(&self, edges: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        self.load_here(None, edges.as_ref(), needs)
    }

    /// Loads whatever a reader of your own finds at `source`.
    pub fn load_from(&self, reader: &dyn Reader, source: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        self.load_here(Some(reader), source.as_ref(), needs)
    }

    /// Loads the hosted partitions of a run that has an exchange of its own. Every process of the run must call this.
    pub fn load_with(&self, exchange: &Exchange, edges: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        Ok(self.load_on(exchange, None, edges.as_ref(), [needs; 2], || Ok(None))?.graph)
    }

    fn load_here(&self, reader: Option<&dyn Reader>, source: &Path, needs: Needs) -> Result<Graph, Error> {
        let exchange = Exchange::in_memory(self.partitions(source, None)?, Arc::default());
        Ok(self.load_on(&exchange, reader, source, [needs; 2], || Ok(None))?.graph)
    }

    /// Those that are asked for; or else those of a prepared graph, if every worker gets one; or else two a worker.
    pub(crate) fn partitions(&self, source: &Path, workers: Option<usize>) -> Result<NonZeroUsize, Error> {
        self.cut.check()?;
        let prepared =
            is_prepared(source).then(|| Prepared::open(source)).transpose()?.map(|prepared| prepared.partitions());
        let usual = workers.map_or(1, |workers| (2 * workers).min(CutOptions::MAX_PARTITIONS));
        let count = self.cut.partitions.or(prepared.filter(|&count| count >= workers.unwrap_or(1))).unwrap_or(usual);
        Ok(NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN))
    }

    /// One step of a job, so that a checkpoint holds the graph. Nothing is read if there is an `earlier` one; otherwise
    /// the graph is read and cut for the second needs, and arranged for the first.
    pub(crate) fn load_on(
        &self,
        exchange: &Exchange,
        reader: Option<&dyn Reader>,
        source: &Path,
        [needs, to_read]: [Needs; 2],
        earlier: impl FnOnce() -> Result<Option<(Graph, String)>, ProgramError>,
    ) -> Result<Loaded, Error> {
        let start = Instant::now();
        if let Some((graph, description)) = Graph::recall(exchange).map_err(ProgramError::from)? {
            return Ok(Loaded {
                graph,
                description,
                read: start.elapsed().as_secs_f64(),
                build: 0.0,
                origin: Origin::Checkpoint,
            });
        }
        let within = exchange.within_step();
        let cut = CutOptions { partitions: Some(exchange.partitions()), ..self.cut.clone() };
        let earlier = earlier()?;
        let origin = match &earlier {
            Some(_) => Origin::EarlierJob,
            None if is_prepared(source) => Origin::Prepared,
            None => Origin::Rows,
        };
        let (opened, mut description) = match (earlier, reader) {
            (Some((graph, description)), _) => (Opened::Graph(Box::new(graph)), description),
            _ if origin == Origin::Prepared => {
                (self.open(exchange, source, &cut)?, format!("{} (prepared)", source.display()))
            }
            (_, Some(reader)) => (
                Opened::Rows(plug_ins::read(reader, exchange, source, &self.input, to_read)?),
                source.display().to_string(),
            ),
            (_, None) => {
                let mut tables = pregolya_io::read(exchange, source, &self.input, to_read)?;
                let description = std::mem::take(&mut tables.description);
                (Opened::Rows(tables), description)
            }
        };
        let read = start.elapsed();
        exchange.progress().begin(Phase::Build, None);
        let mut graph = match opened {
            Opened::Rows(tables) => {
                let numbered = pregolya_partition::number(exchange, tables)?;
                description += &in_words(numbered.repairs);
                pregolya_partition::build(exchange, numbered, &cut.resolved()?, to_read)?
            }
            Opened::Graph(graph) => *graph,
        };
        graph.arrange(needs).map_err(ProgramError::from)?;
        // The coordinator has nothing to build, and must not start the clock of computing before the others.
        exchange.announce(|| Ok::<_, ProgramError>(()))?;
        drop(within);
        graph.record(&description);
        Ok(Loaded {
            graph,
            description,
            read: read.as_secs_f64(),
            build: (start.elapsed() - read).as_secs_f64(),
            origin,
        })
    }

    /// A prepared graph as it is or, if another cut is asked for, as rows.
    fn open(&self, exchange: &Exchange, source: &Path, cut: &CutOptions) -> Result<Opened, Error> {
        let (prepared, weights_named, defaults) =
            (Prepared::open(source)?, self.input.weight.is_some(), CutOptions::default());
        self.check_prepared(&prepared).map_err(|problem| Cause::Unsupported(problem).in_file(source))?;
        let has_settings =
            cut.assignment.is_some() || (cut.imbalance, cut.hub_degree) != (defaults.imbalance, defaults.hub_degree);
        let same_policy = cut.chosen()?.is_none_or(|asked| asked.name == prepared.policy()) && !has_settings;
        Ok(if exchange.partitions() == prepared.partitions() && (same_policy || exchange.partitions() == 1) {
            Opened::Graph(Box::new(prepared.graph(exchange, weights_named)?))
        } else {
            Opened::Rows(prepared.rows(exchange, weights_named)?)
        })
    }

    /// A prepared graph has been read already, so options may only repeat what it knows of that.
    fn check_prepared(&self, prepared: &Prepared) -> Result<(), String> {
        let (input, weights) = (&self.input, prepared.weight_column());
        if (ReadOptions { undirected: false, weight: None, weights_optional: false, ..input.clone() })
            != ReadOptions::default()
        {
            return Err("a prepared graph is read already; leave out the options that say how".into());
        }
        let how = if input.undirected && !prepared.is_undirected() {
            "as directed".into()
        } else if input
            .weight
            .as_ref()
            .is_some_and(|asked| !weights.iter().any(|name| name.eq_ignore_ascii_case(asked)))
        {
            weights.last().map_or("without weights".into(), |name| format!("with --weight {name:?}"))
        } else {
            return Ok(());
        };
        Err(format!("this graph was prepared {how}; leave out the option that differs, or start from its edge file"))
    }
}

fn in_words(Repairs { dropped_rows, dropped_edges, added_vertices }: Repairs) -> String {
    let repairs = [
        ("dropping", dropped_rows, "bad row"),
        ("dropping", dropped_edges, "unlisted edge"),
        ("adding", added_vertices, "unlisted endpoint"),
    ];
    let told = repairs.into_iter().filter(|&(_, count, _)| count > 0).map(|(verb, count, noun)| {
        format!(", {verb} {} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
    });
    told.collect()
}
