//! From files to a graph.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use pregolya_exchange::{Exchange, Phase, Progress};
use pregolya_graph::{Graph, Needs};
use pregolya_io::{Cause, ReadOptions};
use pregolya_partition::{CutOptions, Policy};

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
}

impl Loader {
    /// Loads an edge file or a prepared graph, with the layouts that a program needs. Others are built when they are
    /// first needed; but weights and columns are read only now.
    pub fn load(&self, edges: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        Ok(self.load_timed(None, edges.as_ref(), needs, Arc::default())?.graph)
    }

    /// Loads whatever a reader of your own finds at `source`.
    pub fn load_from(&self, reader: &dyn Reader, source: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        Ok(self.load_timed(Some(reader), source.as_ref(), needs, Arc::default())?.graph)
    }

    pub(crate) fn load_timed(
        &self,
        reader: Option<&dyn Reader>,
        source: &Path,
        needs: Needs,
        progress: Arc<Progress>,
    ) -> Result<Loaded, Error> {
        let cut = self.cut.resolved()?;
        let start = Instant::now();
        let (mut graph, description, read) = if pregolya_io::is_prepared(source) {
            let graph = pregolya_io::open_prepared(source, self.input.weight.is_some(), progress)?;
            self.check_prepared(&graph, cut.rules.as_ref())
                .map_err(|problem| Cause::Unsupported(problem).in_file(source))?;
            (graph, format!("{} (prepared)", source.display()), start.elapsed())
        } else {
            let exchange =
                Exchange::in_memory(NonZeroUsize::new(self.cut.count()).unwrap_or(NonZeroUsize::MIN), progress);
            let mut tables = match reader {
                Some(reader) => plug_ins::read(reader, &exchange, source, &self.input, needs)?,
                None => pregolya_io::read(&exchange, source, &self.input, needs)?,
            };
            let (description, read) = (std::mem::take(&mut tables.description), start.elapsed());
            exchange.progress().begin(Phase::Build, None);
            let numbered = pregolya_partition::number(&exchange, tables)?;
            (pregolya_partition::build(&exchange, numbered, &cut, needs)?, description, read)
        };
        graph.exchange().progress().begin(Phase::Build, None);
        graph.arrange(needs).map_err(ProgramError::from)?;
        Ok(Loaded { graph, description, read: read.as_secs_f64(), build: (start.elapsed() - read).as_secs_f64() })
    }

    /// A prepared graph has been read and cut already, so options may only repeat what it knows of that.
    fn check_prepared(&self, graph: &Graph, policy: Option<&Policy>) -> Result<(), String> {
        let (Self { input, cut }, defaults) = (self, CutOptions::default());
        let (partitions, weights) = (graph.exchange().partitions(), &graph.edge_columns().weight);
        let for_reading = ReadOptions { undirected: false, weight: None, ..input.clone() } != ReadOptions::default();
        if for_reading
            || cut.assignment.is_some()
            || (cut.imbalance, cut.hub_degree) != (defaults.imbalance, defaults.hub_degree)
        {
            return Err("a prepared graph is read and cut already; leave out the options that say how".into());
        }
        let how = if input.undirected && !graph.facts().undirected {
            "as directed".into()
        } else if input
            .weight
            .as_ref()
            .is_some_and(|asked| !weights.iter().any(|name| name.eq_ignore_ascii_case(asked)))
        {
            weights.last().map_or("without weights".into(), |name| format!("with --weight {name:?}"))
        } else if cut.partitions.is_some_and(|asked| asked != partitions)
            || policy.is_some_and(|asked| asked.name != graph.policy())
        {
            format!("with --partitions {partitions} --policy {}", graph.policy())
        } else {
            return Ok(());
        };
        Err(format!("this graph was prepared {how}; leave out the option that differs, or start from its edge file"))
    }
}
