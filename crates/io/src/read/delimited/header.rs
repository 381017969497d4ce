//! Finds the first row of a table below any title, and weighs the signs that it is a header.

use pregolya_graph::parse_integer;

use super::dialect::{Dialect, SampleRow};
use crate::read::Format;
use crate::read::fields::number;
use crate::read::names::{self, MAX_TITLE_ROWS};
use crate::read::options::Kind;

/// A text file has a header only by its names. But words above this many rows of numbers are hardly an edge either.
const CONVINCING_ROWS: usize = 20;

/// What a column of numbers holds where it has none.
const MISSING: &[&str] = &["", "-", "?", "na", "n/a", "nan", "inf", "null", "none", "\\N"];

/// What the first row is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FirstRow {
    Header,
    Data,
    /// A header, unless its ids all occur again among the edges.
    HeaderIfNew,
    /// Data, if its ids all occur again among the edges.
    DataIfSeen,
    Unsettled,
}

impl FirstRow {
    pub fn names_columns(self) -> bool {
        matches!(self, Self::Header | Self::HeaderIfNew)
    }
}

/// How many rows at the top are a title: they do not fill a row of the table, and a header follows. If they could be
/// rows and `given` does not name the header's columns, the error is the row that may be one.
pub(super) fn title_rows(
    rows: &[SampleRow],
    dialect: &Dialect,
    kind: Kind,
    given: &[&str],
    said: Option<bool>,
) -> Result<usize, usize> {
    let filled = |row: &SampleRow| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let is_remark = |row: &SampleRow| row.cells[0].starts_with(['#', '%']) || row.cells[0].starts_with("sep=");
    let named = |row: &SampleRow| !given.is_empty() && given.iter().all(|name| has_name(row, name));
    let header = rows.iter().take(MAX_TITLE_ROWS).position(|row| named(row) || names::all_usual(&row.cells, kind));
    if let Some(header) = header.filter(|_| said != Some(false)) {
        let width = rows[header].cells.len();
        let is_title = |row: &SampleRow| filled(row) < width.min(2) || row.cells.len() != width || is_remark(row);
        let sure = named(&rows[header]) && kind == Kind::Edges || rows[..header].iter().all(is_title);
        // A vertex may well be called "id".
        match (sure, kind) {
            (true, _) => return Ok(header),
            (false, Kind::Edges) => return Err(header),
            (false, Kind::Vertices) => {}
        }
    }
    let short =
        rows.iter().take_while(|row| kind == Kind::Edges && dialect.format == Format::Csv && filled(row) < 2).count();
    let header_follows = rows.len() > short && text_above_numbers(&rows[short..], dialect).any(|is| is);
    Ok(if header_follows { short } else { rows[..short].iter().take_while(|row| is_remark(row)).count() })
}

fn has_name(row: &SampleRow, name: &str) -> bool {
    !names::columns_named(&row.cells, &[name]).is_empty()
}

/// For each column, whether the first row has text and all below have numbers or nothing.
fn text_above_numbers(rows: &[SampleRow], dialect: &Dialect) -> impl Iterator<Item = bool> {
    let is_number = |cell: &String| number(cell.as_bytes(), dialect.separator.allows_decimal_comma()).is_some();
    rows[0].cells.iter().enumerate().map(move |(column, cell)| {
        let mut below =
            rows[1..].iter().filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_empty()).peekable();
        !MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
            && !is_number(cell)
            && below.peek().is_some()
            && below.all(is_number)
    })
}

/// Judges the first of some rows by what can be seen without reading them all. `given` holds the column names in the
/// options, and `id_columns` says where the ids are if there is no header.
pub(super) fn judge(
    rows: &[SampleRow],
    dialect: &Dialect,
    kind: Kind,
    given: &[&str],
    id_columns: &[usize],
) -> FirstRow {
    let cells = &rows[0].cells;
    if dialect.format != Format::Konect && names::any_usual(cells, kind) {
        return FirstRow::Header;
    }
    let is_integer = |column: &usize| cells.get(*column).is_some_and(|cell| parse_integer(cell.as_bytes()).is_some());
    let integers = given.is_empty() && id_columns.iter().all(is_integer);
    if dialect.format != Format::Csv {
        let suspect = rows.len() > CONVINCING_ROWS && text_above_numbers(rows, dialect).all(|is| is)
            || !integers && text_above_numbers(rows, dialect).skip(kind.ids()).any(|is| is)
            || names::likely_ends(cells).is_some();
        return match (given.is_empty(), suspect) {
            (false, _) => FirstRow::Header,
            (true, true) => FirstRow::DataIfSeen,
            (true, false) => FirstRow::Data,
        };
    }
    if *cells == ["0", "1"] || *cells == ["0", "1", "2"] {
        return FirstRow::Unsettled;
    }
    let header = !given.is_empty() || cells[0].is_empty() || text_above_numbers(rows, dialect).any(|is| is);
    match (header, integers) {
        (true, true) => FirstRow::Unsettled,
        (true, false) => FirstRow::HeaderIfNew,
        (false, true) => FirstRow::Data,
        (false, false) => FirstRow::DataIfSeen,
    }
}
