//! A graph engine that runs vertex programs in supersteps, and gives the same bytes on any number of threads and
//! partitions.
//!
//! Load a graph, run an algorithm, and write its result:
//!
//! ```
//! use pregolya::algorithms::Components;
//! use pregolya::{Algorithm, Engine, Loader};
//!
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! std::fs::write("edges.csv", "src,dst\nash,elm\noak,yew\nfir,elm\n")?;
//!
//! let algorithm = Components::default();
//! let mut graph = Loader::default().load("edges.csv", algorithm.needs())?;
//! pregolya::save(&pregolya::run(&algorithm, &mut Engine::default(), &mut graph)?, "components.csv")?;
//!
//! let result = std::fs::read_to_string("components.csv")?;
//! assert_eq!(result, "id,component\nash,ash\nelm,ash\nfir,ash\noak,oak\nyew,oak\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To write an algorithm of your own, implement [`VertexProgram`], give it to [`main`], and check it with [`testing`].
//!
//! Work is shared among the threads of the current [rayon](https://docs.rs/rayon) pool.

pub mod command;
mod loader;
pub mod memory;
mod plug_ins;
pub mod testing;

#[doc = include_str!("../guide.md")]
#[cfg(doctest)]
struct Guide;

use std::path::Path;

pub use command::main;
pub use loader::Loader;
pub use plug_ins::{PlugInError, Reader, Split, Writer};
pub use pregolya_algorithms as algorithms;
pub use pregolya_engine::{Error as ProgramError, *};
pub use pregolya_io::{
    Cell, Format, Frame, OutputFormat, Plain, ReadOptions, Shown, Sink, Table, Unlisted, write_delimited,
};
pub use pregolya_partition::{self as partition, CutOptions};

/// Why loading, running or writing failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] pregolya_io::Error),
    /// The rows do not make a graph.
    #[error(transparent)]
    Build(#[from] pregolya_partition::Error),
    /// A program failed, or has a bad setting.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// Workers or checkpoints failed.
    #[error(transparent)]
    Cluster(#[from] pregolya_cluster::Error),
    /// The words of a command are wrong.
    #[error("{0}")]
    Usage(String),
    /// A check of [`testing`] found a fault in a program.
    #[error("{0}")]
    Check(String),
    /// The threads could not be started.
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

/// Runs an algorithm, and gives its result as a table.
pub fn run<'g, A: Algorithm + 'g>(
    algorithm: &A,
    engine: &mut Engine,
    graph: &'g mut Graph,
) -> Result<Table<'g>, Error> {
    algorithm.check()?;
    let outcome = algorithm.run(engine, graph)?;
    let extras = algorithm.extras(engine, graph, &outcome.values)?;
    let table = extras.apply(graph, vertex_table::<A>(graph, outcome.values)?)?;
    let Some(places) = table.places() else { return Ok(table) };
    Ok(table.gathered(|whole| whole.chosen(places))?.unwrap_or_else(|| Table::of_rows(Vec::new(), Vec::new())))
}

/// Writes a prepared graph, which [`Loader::load`] then maps instead of reading.
pub fn prepare(graph: &mut Graph, path: impl AsRef<Path>) -> Result<(), Error> {
    Ok(pregolya_io::save_prepared(graph, path.as_ref())?.commit()?)
}

/// Writes a table to a file or URL, in the format that its extension asks for. The file appears whole or not at all.
pub fn save(table: &Table<'_>, path: impl AsRef<Path>) -> Result<(), Error> {
    Ok(pregolya_io::Output::of_table(table, path.as_ref(), None)?.commit()?)
}
