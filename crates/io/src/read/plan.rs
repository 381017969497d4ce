//! Everything that is decided about a table from its first lines, before it is read in parallel.

use std::path::Path;

use pregolya_graph::{Needs, parse_integer};

use super::columns::{Chooser, Columns};
use super::dialect::{Dialect, SampleRow, sample};
use super::fields::{Separator, Text, number};
use super::header::{self, FirstRow};
use super::names;
use super::options::{Format, Kind, ReadOptions};
use super::source::{Failure, HEAD_BYTES, MAX_LINE_BYTES, Place, Source, padded};
use crate::Cause;
use crate::error::excerpt;

pub(super) struct Plan {
    pub dialect: Dialect,
    pub columns: Columns,
    /// The other columns that the program needs.
    pub kept: Vec<usize>,
    /// The position and any name of the column of weights.
    pub weight_names: Vec<String>,
    /// How many fields a row has.
    pub width: usize,
    /// The cells of the header at the two ends, if there is one that no row could be mistaken for.
    pub header_ids: Option<[Vec<u8>; 2]>,
    /// Whether the weights are seen to have decimal commas, so that a point could mark thousands.
    pub decimal_comma: bool,
    /// Where the rows start, after the first if that is in doubt.
    pub rows_start: Place,
    pub doubt: Option<Doubt>,
    /// The format and columns, in words.
    pub description: String,
}

/// A first row that is read as `first_row` says, provided that the rest of the edges bear that out.
pub(super) struct Doubt {
    pub first_row: FirstRow,
    pub ids: [String; 2],
    pub start: Place,
    pub bytes: Vec<u8>,
}

pub(super) struct Request<'a> {
    pub path: &'a Path,
    pub kind: Kind,
    pub options: &'a ReadOptions,
    pub needs: Needs,
}

impl Request<'_> {
    pub fn plan(&self, source: &mut Source) -> Result<Plan, Failure> {
        let mut len = HEAD_BYTES;
        loop {
            let whole = source.peek(len).map_err(|cause| (Place::default(), cause))?;
            let mut head = source.head.clone();
            // With no line end in sight, the bytes still tell what kind of file this is.
            let end = memchr::memrchr(b'\n', &head).filter(|_| !whole).map_or(head.len(), |at| at + 1);
            let text = padded(&mut head, 0, end);
            let dialect = Dialect::detect(self.path, text, self.kind, &self.options.of(self.kind))?;
            let (rows, failure) = sample(text, dialect.body, dialect.separator);
            let cut_short = !whole && rows.len() < 2 && matches!(failure, None | Some((_, Cause::UnclosedQuote)));
            match failure {
                _ if cut_short && len > MAX_LINE_BYTES => {
                    return Err((place(text, rows.first().map_or(dialect.body, |row| row.start)), Cause::LineTooLong));
                }
                _ if cut_short => len *= 4,
                Some((at, cause)) if rows.is_empty() => return Err((place(text, at), cause)),
                _ => return self.plan_rows(text, dialect, &rows),
            }
        }
    }

    fn plan_rows(&self, text: Text<'_>, mut dialect: Dialect, rows: &[SampleRow]) -> Result<Plan, Failure> {
        let (kind, options) = (self.kind, self.options);
        let given = self.given_names();
        let unsettled = |row: &SampleRow| {
            let cause = Cause::HeaderUnsettled {
                row: excerpt(&text.bytes[row.start..row.end]),
                options: kind.header_options(),
            };
            (place(text, row.start), cause)
        };
        let title = header::title_rows(rows, &dialect, kind, &given, options.of(kind).header);
        let rows = &rows[title.map_err(|row| unsettled(&rows[row]))?..];
        let Some(first) = rows.first() else {
            let (columns, rows_start, description) = (Columns::default(), place(text, text.end), "no rows".into());
            return Ok(Plan {
                dialect,
                columns,
                kept: Vec::new(),
                weight_names: Vec::new(),
                width: 0,
                header_ids: None,
                decimal_comma: false,
                rows_start,
                doubt: None,
                description,
            });
        };
        let start = place(text, first.start);
        let row = &text.bytes[first.start..first.end];
        if first.cells.len() < kind.ids() && dialect.format == Format::Csv && first.cells[0].contains(' ') {
            let problem =
                format!("found no separator in {:?}; if it is split on spaces, pass --format text", excerpt(row));
            return Err((start, Cause::Columns(problem)));
        }
        if first.cells.len() < kind.ids() {
            return Err((
                start,
                Cause::FieldCount { expected: kind.ids(), found: first.cells.len(), row: excerpt(row) },
            ));
        }
        let first_row = match options.of(kind).header {
            Some(true) => FirstRow::Header,
            Some(false) => FirstRow::Data,
            None => {
                let by_position = Chooser { cells: &first.cells, is_header: false }.ends(kind, options);
                header::judge(rows, &dialect, kind, &given, &by_position.unwrap_or([0, 1]))
            }
        };
        if first_row == FirstRow::Unsettled {
            return Err(unsettled(first));
        }
        let chooser = Chooser { cells: &first.cells, is_header: first_row.names_columns() };
        let columns = chooser.choose(kind, options, self.needs.weights, &dialect).map_err(|cause| (start, cause))?;
        let kept = self
            .kept_names()
            .iter()
            .map(|name| chooser.needed(name))
            .collect::<Result<_, _>>()
            .map_err(|cause| (start, cause))?;
        let ids = columns.ends.map(|column| first.cells[column].clone());
        if dialect.separator == Separator::Tabs(0) {
            dialect.separator = Separator::Tabs(first.cells.len());
        }
        let below = |column: usize| rows[1..].iter().filter_map(move |row| row.cells.get(column));
        // Gephi says on every row whether the edge is undirected.
        if let [column] = names::columns_named(&first.cells, &["type"])[..] {
            dialect.undirected |= rows.len() > 1 && below(column).all(|cell| cell.eq_ignore_ascii_case("undirected"));
        }
        let has_comma = |column: usize| {
            below(column)
                .chain(&first.cells[column..=column])
                .any(|cell| cell.contains(',') && number(cell.as_bytes(), true).is_some())
        };
        Ok(Plan {
            decimal_comma: dialect.separator.allows_decimal_comma() && columns.weight.is_some_and(has_comma),
            description: describe(&dialect, &chooser, columns),
            dialect,
            columns,
            kept,
            weight_names: columns.weight.iter().flat_map(|&column| chooser.names(column)).collect(),
            width: first.cells.len(),
            header_ids: (chooser.is_header && parse_integer(ids[0].as_bytes()).is_none())
                .then(|| ids.clone().map(String::into_bytes)),
            rows_start: if first_row == FirstRow::Data { start } else { start.after(row) },
            doubt: matches!(first_row, FirstRow::HeaderIfNew | FirstRow::DataIfSeen).then(|| Doubt {
                first_row,
                ids,
                start,
                bytes: row.to_vec(),
            }),
        })
    }

    fn kept_names(&self) -> &'static [&'static str] {
        if self.kind == Kind::Edges { self.needs.edge_columns } else { self.needs.vertex_columns }
    }

    /// The columns that the options or the program give by name.
    fn given_names(&self) -> Vec<&str> {
        let ReadOptions { src, dst, weight, vertices_id, .. } = self.options;
        let given = if self.kind == Kind::Edges { vec![src, dst, weight] } else { vec![vertices_id] };
        given
            .into_iter()
            .flatten()
            .map(String::as_str)
            .chain(self.kept_names().iter().copied())
            .filter(|name| name.parse::<i64>().is_err())
            .collect()
    }
}

fn place(text: Text<'_>, at: usize) -> Place {
    Place { byte: 0, line: Some(1) }.after(&text.bytes[..at])
}

fn describe(dialect: &Dialect, chooser: &Chooser<'_>, columns: Columns) -> String {
    let format = match (dialect.format, dialect.separator) {
        (_, Separator::Csv(b',')) => "csv".into(),
        (_, Separator::Csv(separator)) => format!("csv separated by {:?}", char::from(separator)),
        (Format::Konect, _) => "konect".into(),
        _ => "text".to_owned(),
    };
    let [source, target] = columns.ends.map(|column| chooser.show(column));
    let ends = if source == target { format!("ids in {source}") } else { format!("{source} to {target}") };
    let weight = columns.weight.map(|column| format!(", weight {}", chooser.show(column))).unwrap_or_default();
    format!("{format}, {ends}{weight}")
}
