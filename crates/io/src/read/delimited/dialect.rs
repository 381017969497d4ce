//! Works out a table's format and separator, and what its opening comments say, from its name and its first lines.

use std::path::Path;

use itertools::Itertools;

use crate::Cause;
use crate::error::excerpt;
use crate::read::Format;
use crate::read::fields::{Separator, Text, number};
use crate::read::format::BYTE_ORDER_MARK;
use crate::read::names;
use crate::read::options::{Kind, ReadOptions, TableOptions};
use crate::read::part::Request;
use crate::read::source::Failure;
use crate::read::source::Place;

const SAMPLED_ROWS: usize = 500;

/// One of the first rows that are not blank.
pub(super) struct SampleRow {
    pub start: usize,
    pub end: usize,
    pub cells: Vec<String>,
}

pub(super) struct Dialect {
    pub format: Format,
    pub separator: Separator,
    /// Whether the file says that it is undirected.
    pub undirected: bool,
    /// Whether the file says that its third column is a weight.
    pub has_own_weights: bool,
    /// Where the opening comments end.
    pub body: usize,
}

impl Dialect {
    pub fn detect(path: &Path, text: Text<'_>, request: &Request<'_>, options: &TableOptions) -> Result<Self, Failure> {
        let head = &text.bytes[..text.end];
        let fail = |at: usize, cause| Err((Place { byte: 0, line: Some(1) }.after(&head[..at]), cause));
        let (extension, _) = crate::extension(path);
        let Request { kind, options: &ReadOptions { bipartite, .. }, .. } = *request;
        if crate::prepared::starts_as_prepared(head) {
            return fail(
                0,
                Cause::Unsupported("a prepared graph must be a plain file, not compressed or piped".into()),
            );
        }
        if let Some(at) = memchr::memchr(0, head) {
            return fail(at, Cause::NotText);
        }
        let start = if head.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 };
        let mut lines = head[start..].split_inclusive(|&byte| byte == b'\n').peekable();
        let comments: Vec<&[u8]> =
            lines.peeking_take_while(|line| line.trim_ascii().is_empty() || is_comment(line)).collect();
        let first_row = lines.next().unwrap_or_default().trim_ascii();
        let body = start + comments.iter().map(|line| line.len()).sum::<usize>();
        if let Some(line) = comments.iter().position(|line| line.trim_ascii_end().contains(&b'\r')) {
            return fail(start + comments[..line].concat().len(), Cause::BareCarriageReturn);
        }

        let opening = comments.iter().map(|line| String::from_utf8_lossy(line).to_lowercase()).collect_vec();
        let banner = opening.first().and_then(|line| line.strip_prefix('%')).unwrap_or_default();
        let banner = banner.split([' ', '\t', ',', '\r', '\n']).filter(|word| !word.is_empty()).collect_vec();
        let has_banner = matches!(banner.first(), Some(&("sym" | "asym" | "bip")));
        let format = options.format.unwrap_or(match extension.as_str() {
            "csv" | "tsv" => Format::Csv,
            _ if has_banner => Format::Konect,
            "txt" | "el" | "wel" | "e" | "v" => Format::Text,
            // NetworkX ends a row with a dictionary.
            _ if first_row.ends_with(b"}") && memchr::memmem::find(first_row, b" {'").is_some() => Format::Text,
            _ if first_row.contains(&b',') => Format::Csv,
            _ if !first_row.iter().any(u8::is_ascii_whitespace) && looks_like_csv(first_row, kind) => Format::Csv,
            _ => Format::Text,
        });
        let konect = |word: usize| {
            banner.get(word).copied().filter(|_| format == Format::Konect || has_banner && options.format.is_none())
        };
        if konect(0) == Some("bip") && !bipartite {
            return fail(0, Cause::TwoSided);
        }
        let says_undirected = |line: &String| line.trim_start_matches(['#', ' ']).starts_with("undirected graph");
        let mut dialect = Self {
            format,
            separator: Separator::Blanks,
            undirected: matches!(konect(0), Some("sym" | "bip")) || opening.iter().any(says_undirected),
            has_own_weights: konect(1).is_some_and(|word| word != "unweighted"),
            body,
        };
        match format {
            Format::Csv => {
                // In CSV an id may start with #; lines above the table are told apart by their shape instead.
                dialect.body = start;
                let named = options.separator.or_else(|| excel_separator(&head[start..]));
                match named.map_or_else(|| sniff_separator(text, start, kind, extension == "tsv"), Ok) {
                    Ok(separator) => dialect.separator = Separator::Csv(separator),
                    Err(cause) => return fail(start, cause),
                }
            }
            Format::Text if options.format.is_none() && looks_like_csv(first_row, kind) => {
                return fail(body, Cause::LooksLikeCsv(excerpt(first_row)));
            }
            Format::Text if first_row.contains(&b'\t') => dialect.separator = Separator::Tabs(0),
            _ => {}
        }
        Ok(dialect)
    }
}

/// The first rows from `start` on that are not blank, as far as they can be split.
pub(super) fn sample(
    text: Text<'_>,
    mut start: usize,
    separator: Separator,
) -> (Vec<SampleRow>, Option<(usize, Cause)>) {
    let (mut rows, mut fields) = (Vec::new(), Vec::new());
    while start < text.end && rows.len() < SAMPLED_ROWS {
        let end = match separator.split(text, start, &mut fields) {
            Ok(end) => end,
            Err(cause) => return (rows, Some((start, cause))),
        };
        let comment = !matches!(separator, Separator::Csv(_)) && is_comment(&text.bytes[start..end]);
        if !comment && !fields.iter().all(|field| field.is_empty()) {
            let cells = fields.iter().map(|field| String::from_utf8_lossy(&field.bytes(text)).into()).collect();
            rows.push(SampleRow { start, end, cells });
        }
        start = end;
    }
    (rows, None)
}

#[inline]
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start().first(), Some(b'#' | b'%'))
}

/// Whether a row has quoted fields, or a separator where it cannot be part of both ids alike.
fn looks_like_csv(row: &[u8], kind: Kind) -> bool {
    let words = row.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let separators = words.take(2).flatten().filter(|byte| b",;|".contains(byte)).count();
    let lone = row.split(u8::is_ascii_whitespace).nth(1).is_none();
    let ends_a_word = row.windows(2).any(|pair| b",;|".contains(&pair[0]) && pair[1] == b' ');
    let separated = separators > 0 && (lone || separators % 2 == 1 || ends_a_word);
    row.starts_with(b"\"") || kind == Kind::Edges && separated && !row.contains(&b'\t')
}

/// The separator that a first line such as `sep=;` names for Excel.
fn excel_separator(head: &[u8]) -> Option<u8> {
    match head.strip_prefix(b"sep=")? {
        &[separator @ (b',' | b';' | b'\t' | b'|'), b'\r' | b'\n', ..] => Some(separator),
        _ => None,
    }
}

/// The separator that gives a header with the usual names, or else the most rows of one width.
fn sniff_separator(text: Text<'_>, start: usize, kind: Kind, tsv: bool) -> Result<u8, Cause> {
    let default = if tsv { b'\t' } else { b',' };
    let candidates = [b'\t', b';', b',', b'|'].map(|separator| {
        let (rows, _) = sample(text, start, Separator::Csv(separator));
        let widths = rows.iter().map(|row| row.cells.len()).counts();
        let (count, width) = widths.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default();
        let names = rows.iter().take(names::MAX_TITLE_ROWS).find(|row| names::all_usual(&row.cells, kind));
        let named = names.map_or(0, |row| row.cells.len());
        ((named, if width > 1 { count } else { 0 }), separator, rows)
    });
    let best = candidates.iter().map(|(score, ..)| *score).max().unwrap_or_default();
    if best.0 == 1 || best == (0, 0) {
        return Ok(default);
    }
    let mut fitting = candidates.iter().filter(|(score, ..)| *score == best);
    let only_decimal_commas = |rows: &[SampleRow]| {
        let mut with_comma = rows.iter().flat_map(|row| &row.cells).filter(|cell| cell.contains(','));
        with_comma.all(|cell| number(cell.as_bytes(), true).is_some())
    };
    match (fitting.next(), fitting.next()) {
        (Some((_, b';', rows)), Some((_, b',', _))) if only_decimal_commas(rows) => Ok(b';'),
        (Some((_, first, _)), Some((_, second, _))) if *first != b'\t' => {
            Err(Cause::AmbiguousSeparator(char::from(*first), char::from(*second)))
        }
        (first, _) => Ok(first.map_or(default, |(_, separator, _)| *separator)),
    }
}
