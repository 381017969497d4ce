//! One file of a table, opened by the reader of its format.

use std::path::Path;

use pregolya_exchange::Exchange;
use pregolya_graph::{IdType, Needs};

use super::columns::{Chooser, Columns};
use super::delimited::{Delimited, Precedent};
use super::options::{Kind, ReadOptions, Unlisted};
use super::source::{HEAD_BYTES, Source};
use super::{Format, columnar, declared, json};
use crate::storage::Listed;
use crate::{Cause, Error, Rows};

/// Which table is wanted, and what of it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub path: &'a Path,
    pub kind: Kind,
    pub options: &'a ReadOptions,
    pub needs: Needs,
}

/// What the start of a file says.
#[derive(Clone, Default)]
pub(super) struct Understood {
    /// The format and columns, in words. It is empty if the file has too little to tell.
    pub description: String,
    pub undirected: bool,
    pub weighted: bool,
    /// If the file also lists the vertices, what becomes of an endpoint that it leaves out.
    pub own_vertices: Option<Unlisted>,
    pub columns: pregolya_graph::Columns,
}

/// How a scan has ended.
#[derive(PartialEq)]
pub(super) enum Scanned {
    Whole,
    /// A line end stands within quotes, so the rows are of no use and the file must be read in order.
    MustGoInOrder,
}

pub(super) trait Part: Send + Sync {
    fn understood(&self) -> &Understood;

    /// Adds each hosted partition's share of the file to its rows.
    fn scan(&mut self, exchange: &Exchange, rows: &[Rows], in_order: bool) -> Result<Scanned, Error>;

    /// What the other files of the table are read by, if they cannot tell for themselves.
    fn precedent(&self) -> Option<Precedent> {
        None
    }

    /// Settles any doubt about the first row, once all the `edges` are known.
    fn settle(&self, _exchange: &Exchange, _rows: &[Rows], _edges: &[Rows]) -> Result<(), Error> {
        Ok(())
    }
}

/// What the other files of a table tell of this one.
#[derive(Clone, Copy, Default)]
pub(super) struct Siblings<'a> {
    pub precedent: Option<Precedent>,
    /// The start of the next, if this is the first.
    pub next_head: &'a [u8],
}

impl Request<'_> {
    pub fn open(&self, exchange: &Exchange, file: &Listed, siblings: Siblings<'_>) -> Result<Box<dyn Part>, Error> {
        if let Some(frame) = self.options.frame(&file.path) {
            return columnar::of_frame(self, frame);
        }
        let (source, said) = (self.source(exchange, file)?, self.options.of(self.kind));
        let format = match said.format.or(said.separator.map(|_| Format::Csv)) {
            None => Format::shown(&file.path, &source.head).map_err(|cause| cause.in_file(&file.path))?,
            said => said,
        };
        match format {
            None | Some(Format::Csv | Format::Text | Format::Konect) => Delimited::open(self, source, format, siblings),
            Some(format) => {
                self.check_suits(format).map_err(|problem| Cause::Unsupported(problem).in_file(&file.path))?;
                match format {
                    Format::Parquet | Format::Arrow => columnar::open(self, source, format),
                    Format::Jsonl => json::open_objects(self, source),
                    Format::GiraphJson => json::open_giraph(self, source),
                    _ => declared::open(self, source, format),
                }
            }
        }
    }

    /// A file, with its head.
    pub fn source(&self, exchange: &Exchange, file: &Listed) -> Result<Source, Error> {
        let opened = Source::open(exchange, file, self.options.of(self.kind).encoding);
        opened.and_then(|mut source| source.peek(HEAD_BYTES).map(|_| source)).map_err(|cause| cause.in_file(&file.path))
    }

    /// Refuses the options that only some formats have.
    fn check_suits(&self, format: Format) -> Result<(), String> {
        let (said, ReadOptions { src, dst, bipartite, .. }) = (self.options.of(self.kind), self.options);
        if said.separator.is_some() || said.header.is_some() {
            return Err(format!("a {format} file has no separator or header to choose; leave out those options"));
        }
        match (format, self.needs.edge_columns.first()) {
            (Format::Parquet | Format::Arrow, _) if said.encoding.is_some() => {
                Err(format!("a {format} file is always UTF-8; leave out --encoding"))
            }
            (Format::Parquet | Format::Arrow | Format::Jsonl, _) => Ok(()),
            _ if self.kind == Kind::Vertices => Err(format!("a vertex table cannot be a {format} file")),
            _ if src.is_some() || dst.is_some() => {
                Err(format!("a {format} file has no columns to choose; leave out those options"))
            }
            (_, Some(name)) => {
                Err(format!("this program needs the column {name:?}, and a {format} file has no columns"))
            }
            _ if *bipartite && format != Format::Mtx => {
                Err(format!("a {format} file has one set of vertices; leave out --bipartite"))
            }
            _ => Ok(()),
        }
    }

    pub fn kept_names(&self) -> &'static [&'static str] {
        if self.kind == Kind::Edges { self.needs.edge_columns } else { self.needs.vertex_columns }
    }

    /// What is known of a table whose columns have been chosen.
    pub fn understood(&self, format: &str, chooser: &Chooser<'_>, columns: &Columns, id_type: IdType) -> Understood {
        let weight = columns.weight.iter().flat_map(|&column| chooser.names(column)).collect();
        let id_type = if self.options.bipartite || columns.is_compound() { IdType::Text } else { id_type };
        Understood {
            description: format!("{format}, {}", chooser.describe(columns)),
            weighted: columns.weight.is_some(),
            columns: pregolya_graph::Columns { weight, id_type, ..self.of_no_rows().columns },
            ..Understood::default()
        }
    }

    pub fn of_no_rows(&self) -> Understood {
        Understood { columns: pregolya_graph::Columns::named(self.kept_names()), ..Understood::default() }
    }
}
