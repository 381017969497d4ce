//! From files to a graph.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use pregolya_exchange::{Exchange, Phase, Progress};
use pregolya_graph::{Graph, Needs};
use pregolya_io::{Cause, ReadOptions};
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
        self.cut.chosen()?;
        let start = Instant::now();
        let (mut graph, description, read) = if pregolya_io::is_prepared(source) {
            let graph = pregolya_io::open_prepared(source, self.input.weight.is_some(), progress)?;
            self.check_prepared(&graph).map_err(|problem| Cause::Unsupported(problem).in_file(source))?;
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
            (pregolya_partition::build(&exchange, numbered, &self.cut, needs)?, description, read)
        };
        graph.exchange().progress().begin(Phase::Build, None);
        graph.arrange(needs).map_err(ProgramError::from)?;
        Ok(Loaded { graph, description, read: read.as_secs_f64(), build: (start.elapsed() - read).as_secs_f64() })
    }

    /// A prepared graph has been read and cut already, so options may only agree with it.
    fn check_prepared(&self, graph: &Graph) -> Result<(), String> {
        let (facts, partitions) = (graph.facts(), graph.exchange().partitions());
        let policy = self.cut.chosen().ok().flatten().map(|policy| policy.name);
        let problem = if self.input.undirected && !facts.undirected {
            "as directed".into()
        } else if self.input.weight.is_some() && !facts.weighted {
            "without weights".into()
        } else if (ReadOptions { undirected: false, weight: None, ..self.input.clone() }) != ReadOptions::default() {
            "with its own columns and vertices".into()
        } else if self.cut.partitions.is_some_and(|asked| asked != partitions)
            || policy.is_some_and(|asked| asked != graph.policy())
        {
            format!("with --partitions {partitions} --policy {}", graph.policy())
        } else {
            return Ok(());
        };
        Err(format!(
            "this graph was prepared {problem}; leave out the options that differ, or prepare it again with them"
        ))
    }
}
