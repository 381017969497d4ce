//! Readers and writers of the user's own.

use std::io::{BufWriter, Write};
use std::path::Path;

use pregolya_exchange::Exchange;
use pregolya_graph::{Columns, Needs, WeightUse};
use pregolya_io::{Cause, Error, ReadOptions, Shape, Sink, Table, Tables};

/// Any error of a [`Reader`] or a [`Writer`].
pub type PlugInError = Box<dyn std::error::Error + Send + Sync>;

/// The part of an input that one partition reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// Which part this is, from 0.
    pub index: usize,
    /// How many there are.
    pub count: usize,
}

/// Reads a graph from a format or a source of your own.
pub trait Reader: Send + Sync {
    /// Gives one split of `source` to the sink. Every row must be in exactly one split, so a reader that cannot divide
    /// its input gives all of it when the index is 0, and otherwise nothing.
    fn read(&self, source: &Path, split: Split, sink: &mut Sink<'_>) -> Result<(), PlugInError>;
}

/// Writes results in a format of your own.
pub trait Writer: Send + Sync {
    /// Writes a whole table. If it fails, no file appears.
    fn write(&self, table: &Table<'_>, out: &mut dyn Write) -> Result<(), PlugInError>;
}

pub(crate) fn read(
    reader: &dyn Reader,
    exchange: &Exchange,
    source: &Path,
    options: &ReadOptions,
    needs: Needs,
) -> Result<Tables, Error> {
    if let Some(path) = &options.vertices {
        return Err(
            Cause::Unsupported("this program has a reader of its own, and takes no vertex table".into()).in_file(path)
        );
    }
    let weights_named = options.weight.is_some();
    let shape = Shape {
        undirected: options.undirected,
        weighted: needs.weights >= WeightUse::IfPresent || needs.weights == WeightUse::IfNamed && weights_named,
        weights_named,
        two_sided: options.bipartite,
        columns: [needs.vertex_columns, needs.edge_columns].map(Columns::named),
        ..Shape::default()
    };
    Tables::fill(exchange, shape, exchange.hosted(), |index, sink| {
        let split = Split { index, count: exchange.partitions() };
        reader.read(source, split, sink).map_err(|error| Cause::Custom(error).in_file(source))
    })
}

pub(crate) fn write(writer: &dyn Writer, table: &Table<'_>, out: &mut dyn Write, name: &Path) -> Result<(), Error> {
    let mut out = BufWriter::new(out);
    let cause = |error: PlugInError| error.downcast().map_or_else(Cause::Custom, |error| Cause::System(*error));
    writer.write(table, &mut out).map_err(cause).and_then(|()| Ok(out.flush()?)).map_err(|cause| cause.in_file(name))
}
