//! Everything that is decided about a table from its first lines, before it is read in parallel.

use pregolya_graph::{IdType, parse_integer};

use super::Precedent;
use super::dialect::{Dialect, SampleRow, sample};
use super::header::{self, FirstRow};
use crate::Cause;
use crate::error::excerpt;
use crate::read::columns::{Chooser, Columns};
use crate::read::fields::{Separator, Text, number};
use crate::read::format::BYTE_ORDER_MARK;
use crate::read::options::{Kind, ReadOptions, TableOptions};
use crate::read::part::{Request, Siblings, Understood};
use crate::read::source::{Failure, HEAD_BYTES, MAX_LINE_BYTES, Place, Source, padded};
use crate::read::{Format, names};

pub(super) struct Plan {
    pub dialect: Dialect,
    pub columns: Columns,
    /// How many fields a row has.
    pub width: usize,
    pub has_header: bool,
    /// The column that says whether an edge is undirected, and what it says on the first row.
    pub direction: Option<(usize, bool)>,
    /// The cells of the header at the two ends, if there is one that no row could be mistaken for.
    pub header_ids: Option<[Vec<u8>; 2]>,
    /// Whether the weights are seen to have decimal commas, so that a point could mark thousands.
    pub decimal_comma: bool,
    /// Where the rows start, after the first if that is in doubt.
    pub rows_start: Place,
    pub doubt: Option<Doubt>,
    pub understood: Understood,
}

/// A first row that is read as `first_row` says, provided that the rest of the edges bear that out.
pub(super) struct Doubt {
    pub first_row: FirstRow,
    pub ids: [Vec<u8>; 2],
    pub start: Place,
    pub bytes: Vec<u8>,
}

pub(super) struct Planner<'a> {
    request: &'a Request<'a>,
    said: TableOptions,
    siblings: Siblings<'a>,
}

impl<'a> Planner<'a> {
    pub fn new(request: &'a Request<'a>, format: Option<Format>, siblings: Siblings<'a>) -> Self {
        let mut said = TableOptions { format, ..request.options.of(request.kind) };
        if let Some(Precedent { format, separator, .. }) = siblings.precedent {
            said.format = Some(format);
            said.separator = if let Separator::Csv(separator) = separator { Some(separator) } else { None };
        }
        Self { request, said, siblings }
    }

    pub fn plan(&self, source: &mut Source) -> Result<Plan, Failure> {
        let mut len = HEAD_BYTES;
        loop {
            let whole = source.peek(len).map_err(|cause| (Place::default(), cause))?;
            let mut head = source.head.clone();
            // With no line end in sight, the bytes still tell what kind of file this is.
            let end = memchr::memrchr(b'\n', &head).filter(|_| !whole).map_or(head.len(), |at| at + 1);
            let text = padded(&mut head, 0, end);
            let dialect = Dialect::detect(&source.path, text, self.request, &self.said)?;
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
        let kind = self.request.kind;
        let given = self.given_names();
        let unsettled = |row: &SampleRow, options| {
            let cause = Cause::HeaderUnsettled { row: excerpt(&text.bytes[row.start..row.end]), options };
            (place(text, row.start), cause)
        };
        let title = header::title_rows(rows, &dialect, kind, &given, self.said.header);
        let title =
            title.map_err(|row| unsettled(&rows[row], "the names in the header to --src and --dst, or --no-header"))?;
        let rows = &rows[title..];
        let Some(first) = rows.first() else {
            return Ok(Plan {
                dialect,
                columns: Columns::default(),
                width: 0,
                has_header: false,
                direction: None,
                header_ids: None,
                decimal_comma: false,
                rows_start: place(text, text.end),
                doubt: None,
                understood: self.request.of_no_rows(),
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
            return Err((start, Cause::Malformed(format!("expected 2 fields, found 1 in {:?}", excerpt(row)))));
        }
        let first_row = self.first_row(rows, row, &dialect, &given);
        if first_row == FirstRow::Unsettled {
            return Err(unsettled(first, kind.header_options()));
        }
        let chooser = Chooser { cells: &first.cells, is_header: first_row.names_columns() };
        let third_is_weight = match dialect.format {
            Format::Konect => dialect.has_own_weights && first.cells.len() >= 3,
            _ => !chooser.is_header && first.cells.len() == 3,
        };
        let columns = chooser.choose(self.request, third_is_weight).map_err(|cause| (start, cause))?;
        let ids = columns.ids(|column| first.cells[column].as_bytes().into()).map(|id| id.into_owned());
        if dialect.separator == Separator::Tabs(0) {
            dialect.separator = Separator::Tabs(first.cells.len());
        }
        let below = |column: usize| rows[1..].iter().filter_map(move |row| row.cells.get(column));
        // Gephi says on every row whether the edge is undirected.
        let said = |&column: &usize| Some((column, is_undirected(below(column).next()?.as_bytes())?));
        let direction = names::columns_named(&first.cells, &["type"]).first().and_then(said);
        let direction =
            direction.filter(|_| chooser.is_header && kind == Kind::Edges && !self.request.options.undirected);
        dialect.undirected |= direction.is_some_and(|(_, undirected)| undirected);
        let has_comma = |column: usize| {
            below(column)
                .chain(&first.cells[column..=column])
                .any(|cell| cell.contains(',') && number(cell.as_bytes(), true).is_some())
        };
        let mut understood = self.request.understood(&describe(&dialect, title), &chooser, &columns, IdType::Unstated);
        (understood.undirected, understood.columns.decimal_comma) =
            (dialect.undirected, dialect.separator.allows_decimal_comma());
        Ok(Plan {
            decimal_comma: dialect.separator.allows_decimal_comma() && columns.weight.is_some_and(has_comma),
            understood,
            dialect,
            columns,
            has_header: chooser.is_header,
            direction,
            width: first.cells.len(),
            header_ids: (chooser.is_header && parse_integer(&ids[0]).is_none()).then(|| ids.clone()),
            rows_start: if first_row == FirstRow::Data { start } else { start.after(row) },
            doubt: matches!(first_row, FirstRow::HeaderIfNew | FirstRow::DataIfSeen).then(|| Doubt {
                first_row,
                ids,
                start,
                bytes: row.to_vec(),
            }),
        })
    }

    fn first_row(&self, rows: &[SampleRow], row: &[u8], dialect: &Dialect, given: &[&str]) -> FirstRow {
        let Request { kind, options, .. } = *self.request;
        let Siblings { precedent, next_head } = self.siblings;
        let by_position = Chooser { cells: &rows[0].cells, is_header: false }.ends(kind, options).unwrap_or([0, 1]);
        let judged = || header::judge(rows, dialect, kind, given, &by_position);
        let starts_next_too = next_head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(next_head).starts_with(row);
        match (self.said.header, precedent.map(|precedent| precedent.has_header)) {
            (Some(true), _) | (None, Some(true)) => FirstRow::Header,
            (Some(false), _) => FirstRow::Data,
            // One that has a header where the first has none is refused for that.
            (None, Some(false)) if judged().names_columns() => FirstRow::Header,
            (None, Some(false)) => FirstRow::Data,
            (None, None) if starts_next_too && judged() == FirstRow::DataIfSeen => FirstRow::HeaderIfNew,
            (None, None) => judged(),
        }
    }

    /// The columns that the options or the program give by name.
    fn given_names(&self) -> Vec<&str> {
        let ReadOptions { src, dst, weight, vertices_id, .. } = self.request.options;
        let given = if self.request.kind == Kind::Edges { vec![src, dst, weight] } else { vec![vertices_id] };
        given
            .into_iter()
            .flatten()
            .flat_map(|names| names.split(','))
            .chain(self.request.kept_names().iter().copied())
            .filter(|name| name.parse::<i64>().is_err())
            .collect()
    }
}

fn place(text: Text<'_>, at: usize) -> Place {
    Place { byte: 0, line: Some(1) }.after(&text.bytes[..at])
}

pub(super) fn is_undirected(cell: &[u8]) -> Option<bool> {
    [false, true].into_iter().find(|&is| cell.eq_ignore_ascii_case(if is { b"undirected" } else { b"directed" }))
}

fn describe(dialect: &Dialect, title_rows: usize) -> String {
    let format = match (dialect.format, dialect.separator) {
        (_, Separator::Csv(b',')) => "csv".into(),
        (_, Separator::Csv(separator)) => format!("csv separated by {:?}", char::from(separator)),
        (Format::Konect, _) if dialect.undirected => "konect of an undirected graph".into(),
        (format, _) => format.to_string(),
    };
    if title_rows > 0 {
        format!("{format} below a title of {title_rows} rows").replace("of 1 rows", "of 1 row")
    } else {
        format
    }
}
