//! From files to a graph.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use pregolya_exchange::{Exchange, Phase, Progress};
use pregolya_graph::{Graph, Needs};
use pregolya_io::{ReadOptions, Tables};
use pregolya_partition::{Contiguous, MAX_PARTITIONS, Rules};

use crate::{Error, ProgramError, Reader, plug_ins};

/// How to read a graph, and into how many partitions.
#[derive(Clone, Debug, clap::Args)]
pub struct Loader {
    /// Cut the graph into this many partitions. The result is the same; on one machine, 1 is the fastest
    #[arg(long, value_name = "K", default_value_t = Self::default().partitions, help_heading = "Running")]
    pub partitions: usize,
    /// How to read the files.
    #[command(flatten)]
    pub input: ReadOptions,
}

impl Default for Loader {
    fn default() -> Self {
        Self { partitions: 1, input: ReadOptions::default() }
    }
}

impl Loader {
    /// Loads an edge file, with the layouts that a program needs. Others are built when they are first needed; but
    /// weights and columns are read only now.
    pub fn load(&self, edges: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        self.load_with(edges, needs, &Contiguous)
    }

    /// Loads an edge file, and cuts it by the given rules.
    pub fn load_with(&self, edges: impl AsRef<Path>, needs: Needs, rules: &impl Rules) -> Result<Graph, Error> {
        let exchange = self.exchange(Arc::default())?;
        let tables = pregolya_io::read(&exchange, edges.as_ref(), &self.input, needs)?;
        build(&exchange, tables, needs, rules)
    }

    /// Loads whatever a reader of your own finds at `source`.
    pub fn load_from(&self, reader: &dyn Reader, source: impl AsRef<Path>, needs: Needs) -> Result<Graph, Error> {
        let exchange = self.exchange(Arc::default())?;
        build(&exchange, plug_ins::read(reader, &exchange, source.as_ref(), &self.input, needs)?, needs, &Contiguous)
    }

    pub(crate) fn exchange(&self, progress: Arc<Progress>) -> Result<Exchange, Error> {
        let partitions = NonZeroUsize::new(self.partitions).filter(|partitions| partitions.get() <= MAX_PARTITIONS);
        let refusal = || ProgramError::Setting {
            option: "--partitions",
            valid: "from 1 to 1024",
            found: self.partitions.to_string(),
        };
        Ok(Exchange::in_memory(partitions.ok_or_else(refusal)?, progress))
    }
}

pub(crate) fn build(exchange: &Exchange, tables: Tables, needs: Needs, rules: &impl Rules) -> Result<Graph, Error> {
    exchange.progress().begin(Phase::Build, None);
    let numbered = pregolya_partition::number(exchange, tables)?;
    let mut graph = pregolya_partition::build(exchange, numbered, rules)?;
    graph.arrange(needs).map_err(ProgramError::from)?;
    Ok(graph)
}
