//! Formats that number their vertices from 1 and declare their counts: Matrix Market, DIMACS and METIS.

mod heading;
mod records;
mod words;

use std::sync::atomic::Ordering::Relaxed;

use pregolya_exchange::Exchange;
use pregolya_graph::{Columns, WeightUse};

use self::heading::Heading;
use self::records::{Adjacencies, Entries, Records};
use super::fields::Separator;
use super::options::{Format, ReadOptions};
use super::scan::{Body, scan};
use super::source::{MAX_LINE_BYTES, Source};
use crate::{Cause, Error, Rows, Shape, Tables};

/// A line of METIS holds all the edges of a vertex.
const MAX_ADJACENCY_BYTES: usize = 1 << 30;
/// A file may declare this many vertices, and 64 more for each of its edges.
const MAX_BARE_VERTICES: u64 = 1 << 27;
const WEIGHT_NAMES: [&str; 3] = ["3", "value", "weight"];

/// The format that a file's extension or first bytes show, if it is one of these.
pub(super) fn format_of(extension: &str, head: &[u8]) -> Option<Format> {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    let first_word = |line: &[u8]| line.split(u8::is_ascii_whitespace).next().unwrap_or_default().len();
    let is_remark = |line: &&[u8]| line.trim_ascii().is_empty() || line[0] == b'c' && first_word(line) == 1;
    let problem = head.split(|&byte| byte == b'\n').find(|line| !is_remark(line));
    match extension {
        _ if head.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"%%MatrixMarket")) => Some(Format::Mtx),
        "mtx" => Some(Format::Mtx),
        "graph" | "mgraph" | "metis" => Some(Format::Metis),
        "gr" => Some(Format::Dimacs),
        _ => problem
            .filter(|line| {
                ["sp", "edge", "col", "max", "min"].iter().any(|kind| line.starts_with(format!("p {kind} ").as_bytes()))
            })
            .map(|_| Format::Dimacs),
    }
}

pub(super) fn read(
    exchange: &Exchange,
    source: &mut Source,
    format: Format,
    options: &ReadOptions,
    weights: WeightUse,
) -> Result<Tables, Error> {
    let heading = Heading::read(source, format).map_err(|failure| source.locate(failure))?;
    let path = &source.path.clone();
    let refuse = |problem: String| Cause::Unsupported(problem).in_file(path);
    let weighted = uses_weights(&heading, options, weights).map_err(refuse)?;
    let longest_line = if format == Format::Metis { MAX_ADJACENCY_BYTES } else { MAX_LINE_BYTES };
    let body = Body { start: heading.body, separator: Separator::Blanks, longest_line, weighted };
    let records = Records::new(&heading, weighted);
    let edges = match format {
        Format::Metis => scan(exchange, source, &body, &Adjacencies(&records))?,
        _ => scan(exchange, source, &body, &Entries(&records))?,
    };

    // The first hosted partition speaks for all that this process has read.
    let mut sums = [&records.lines, &records.unmatched].map(|sum| sum.load(Relaxed));
    let own = edges.iter().map(|rows| (rows.count(), std::mem::take(&mut sums)));
    let add = |a: (u64, [u64; 2]), b: (u64, [u64; 2])| (a.0 + b.0, [0, 1].map(|at| a.1[at].wrapping_add(b.1[at])));
    let (found, [lines, unmatched]) = exchange.all_reduce(own, add)?;
    let Heading { vertices, edges: declared, .. } = heading;
    if format == Format::Metis && lines < vertices {
        return Err(refuse(format!("it declares {vertices} vertices, but has lines for {lines}; is it cut short?")));
    }
    if unmatched != 0 {
        return Err(refuse(
            "an edge is not listed from both of its ends with one weight, as METIS requires; its graphchk finds which"
                .into(),
        ));
    }
    if found != declared {
        let hint = match declared {
            _ if format == Format::Metis && declared == 2 * found => {
                "METIS counts an edge once, though it lists it twice"
            }
            _ if found < declared => "is it cut short?",
            _ => "correct the count",
        };
        return Err(refuse(format!("it declares {declared} edges, but has {found}; {hint}")));
    }
    if format != Format::Metis && vertices > MAX_BARE_VERTICES.saturating_add(found.saturating_mul(64)) {
        return Err(refuse(format!("it declares {vertices} vertices for only {found} edges, which is past the limit")));
    }

    let weight = WEIGHT_NAMES.iter().filter(|_| weighted).map(|&name| name.into()).collect();
    let shape = Shape {
        undirected: options.undirected || heading.undirected,
        weighted,
        weights_named: options.weight.is_some(),
        text_ids: false,
        columns: [Columns::default(), Columns { weight, ..Columns::default() }],
    };
    let description = format!("{} ({format}{})", path.display(), if weighted { ", with its weights" } else { "" });
    Ok(Tables { edges, vertices: Some(numbered_vertices(exchange, vertices)?), shape, description })
}

fn uses_weights(heading: &Heading, options: &ReadOptions, weights: WeightUse) -> Result<bool, String> {
    if options.src.is_some()
        || options.dst.is_some()
        || options.separator.is_some()
        || options.header
        || options.no_header
    {
        return Err(format!("a {} file has no columns or header to choose; leave out those options", heading.format));
    }
    let named = options.weight.as_ref().filter(|_| weights != WeightUse::Ignored);
    if named.is_some_and(|name| !WEIGHT_NAMES.contains(&name.to_lowercase().as_str())) {
        return Err("to use this file's own weights, pass --weight weight".into());
    }
    match heading.lacks_weights {
        Some(reason) if named.is_some() || weights == WeightUse::Required => {
            Err(format!("weights are needed, but {reason}"))
        }
        Some(_) => Ok(false),
        None => Ok(named.is_some() || weights >= WeightUse::IfPresent),
    }
}

/// A vertex table of the ids from 1 to `count`.
fn numbered_vertices(exchange: &Exchange, count: u64) -> Result<Vec<Rows>, Error> {
    let bound = |index: usize| (u128::from(count) * index as u128 / exchange.partitions() as u128) as u64;
    exchange.each(exchange.hosted(), |index| {
        let rows = Rows::new(false);
        let mut writer = rows.writer();
        (bound(index)..bound(index + 1)).for_each(|before| writer.push_integers([before + 1; 2], 1.0));
        drop(writer);
        Ok(rows)
    })
}
