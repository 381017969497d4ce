//! Formats that number their vertices from 1 and declare their counts: Matrix Market, DIMACS and METIS.

mod heading;
mod records;
mod words;

use std::sync::atomic::Ordering::Relaxed;

use pregolya_exchange::Exchange;
use pregolya_graph::{Columns, WeightUse};

use self::heading::Heading;
use self::records::{Adjacencies, Entries, Records};
use super::Format;
use super::fields::Separator;
use super::options::Unlisted;
use super::part::{Part, Request, Scanned, Understood};
use super::scan::{Body, scan};
use super::source::{MAX_LINE_BYTES, Source};
use crate::{Cause, Error, Rows, SIDES};

/// Such a line holds all the edges of a vertex.
pub(super) const MAX_ADJACENCY_BYTES: usize = 1 << 30;
/// A file may declare this many vertices, and 64 more for each of its edges.
const MAX_BARE_VERTICES: u64 = 1 << 24;
const WEIGHT_NAMES: [&str; 3] = ["3", "value", "weight"];

struct Declared {
    source: Source,
    heading: Heading,
    two_sided: bool,
    understood: Understood,
}

pub(super) fn open(request: &Request<'_>, mut source: Source, format: Format) -> Result<Box<dyn Part>, Error> {
    let heading = Heading::read(&mut source, format).map_err(|failure| source.locate(failure))?;
    let two_sided = request.options.bipartite;
    let understood = check_counts(&heading, two_sided, &source)
        .and_then(|()| of_own_weights(request, format, heading.lacks_weights));
    let understood = understood.map_err(|cause| cause.in_file(&source.path))?;
    let understood = Understood { undirected: heading.undirected, own_vertices: Some(Unlisted::Refuse), ..understood };
    Ok(Box::new(Declared { source, heading, two_sided, understood }))
}

/// Nothing is allocated by a count until the records have borne it out.
fn check_counts(heading: &Heading, two_sided: bool, source: &Source) -> Result<(), Cause> {
    let Heading { format, sources, vertices, edges, undirected, .. } = *heading;
    let most = sources.max(vertices);
    Err(Cause::Unsupported(match source.seekable.as_ref().map(|file| file.len()) {
        _ if sources != vertices && !two_sided => return Err(Cause::TwoSided),
        _ if undirected && two_sided => "a symmetric matrix has one set of vertices; leave out --bipartite".into(),
        Some(len) if edges > len => format!("it declares {edges} edges, but has only {len} bytes; is it cut short?"),
        _ if format != Format::Metis && most > MAX_BARE_VERTICES.saturating_add(edges.saturating_mul(64)) => {
            format!("it declares {most} vertices for only {edges} edges, which is past the limit")
        }
        _ => return Ok(()),
    }))
}

impl Part for Declared {
    fn understood(&self) -> &Understood {
        &self.understood
    }

    fn scan(&mut self, exchange: &Exchange, rows: &[Rows], in_order: bool) -> Result<Scanned, Error> {
        let (heading, source) = (&self.heading, &mut self.source);
        let longest_line = if heading.format == Format::Metis { MAX_ADJACENCY_BYTES } else { MAX_LINE_BYTES };
        let body = Body { start: heading.body, separator: Separator::Blanks, longest_line, in_order };
        let records = Records::new(heading, self.understood.weighted);
        match heading.format {
            Format::Metis => scan(exchange, source, &body, &Adjacencies(&records), rows)?,
            _ => scan(exchange, source, &body, &Entries(&records), rows)?,
        };
        self.check_records(exchange, &records, rows)?;
        exchange.each(exchange.hosted().zip(rows), |(index, rows)| {
            self.list_vertices(index, exchange.partitions(), rows)
        })?;
        Ok(Scanned::Whole)
    }
}

impl Declared {
    /// Lists one share of the ids from 1 on.
    fn list_vertices(&self, index: usize, shares: usize, rows: &Rows) -> Result<(), Error> {
        let share = |count: u64| {
            let bound = |index: usize| (u128::from(count) * index as u128 / shares as u128) as u64;
            bound(index) + 1..=bound(index + 1)
        };
        let mut writer = rows.listed().writer();
        if !self.two_sided {
            share(self.heading.vertices).for_each(|id| writer.push_integers([id; 2], 1.0));
            return Ok(());
        }
        let sides = SIDES.into_iter().zip([self.heading.sources, self.heading.vertices]);
        let mut ids = sides.flat_map(|(side, count)| share(count).map(move |id| format!("{side}{id}")));
        ids.try_for_each(|id| writer.push(id.as_bytes(), id.as_bytes(), 1.0, None))
            .map_err(|cause| cause.in_file(&self.source.path))
    }

    fn check_records(&self, exchange: &Exchange, records: &Records<'_>, edges: &[Rows]) -> Result<(), Error> {
        let refuse = |problem: String| Cause::Unsupported(problem).in_file(&self.source.path);
        // The first hosted partition speaks for all that this process has read.
        let mut sums = [&records.lines, &records.unmatched].map(|sum| sum.load(Relaxed));
        let own = edges.iter().map(|rows| (rows.count() + rows.dropped(), std::mem::take(&mut sums)));
        let add = |a: (u64, [u64; 2]), b: (u64, [u64; 2])| (a.0 + b.0, [0, 1].map(|at| a.1[at].wrapping_add(b.1[at])));
        let (found, [lines, unmatched]) = exchange.all_reduce(own, add)?;
        let Heading { format, vertices, edges: declared, .. } = self.heading;
        if format == Format::Metis && lines < vertices {
            return Err(refuse(format!(
                "it declares {vertices} vertices, but has lines for {lines}; is it cut short?"
            )));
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
        Ok(())
    }
}

/// What is known of a file whose format says where the weights are, unless there is a reason why it `lacks` them.
pub(super) fn of_own_weights(request: &Request<'_>, format: Format, lacks: Option<&str>) -> Result<Understood, Cause> {
    let weights = request.needs.weights;
    let named = request.options.weight.as_ref().filter(|_| weights != WeightUse::Ignored);
    if named.is_some_and(|name| !WEIGHT_NAMES.contains(&name.to_lowercase().as_str())) {
        return Err(Cause::Unsupported("to use this file's own weights, pass --weight weight".into()));
    }
    let weighted = match lacks {
        Some(reason) if named.is_some() || weights == WeightUse::Required => {
            return Err(Cause::Unsupported(format!("weights are needed, but {reason}")));
        }
        Some(_) => false,
        None => named.is_some() || weights >= WeightUse::IfPresent,
    };
    let weight = WEIGHT_NAMES.iter().filter(|_| weighted).map(|&name| name.into()).collect();
    let description = format!("{format}{}", if weighted { ", with its weights" } else { "" });
    Ok(Understood { description, weighted, columns: Columns { weight, ..Columns::default() }, ..Understood::default() })
}
