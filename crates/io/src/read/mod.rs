//! Reads an edge file and its vertex table, each partition its own split, on many threads.

mod columns;
mod dialect;
mod fields;
mod header;
mod names;
mod options;
mod parse;
mod plain;
mod plan;
mod source;

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pregolya_exchange::{Exchange, Phase, Progress};
use pregolya_graph::{Columns, Needs, WeightUse};
use rayon::prelude::*;

use self::header::FirstRow;
use self::options::Kind;
pub use self::options::{Format, ReadOptions};
use self::parse::Parser;
use self::plan::{Plan, Request};
pub(crate) use self::source::MAX_LINE_BYTES;
use self::source::{Failure, Piece, Pieces, Source, Split, line_of, padded};
use crate::error::excerpt;
use crate::{Cause, Error, Rows, Shape, Tables};

/// Reads the edge file at `path`, or standard input for `-`, and the vertex table that the options name.
pub fn read(exchange: &Exchange, path: &Path, options: &ReadOptions, needs: Needs) -> Result<Tables, Error> {
    if options.vertices.is_none() && !needs.vertex_columns.is_empty() {
        return Err(Error::NoVertexTable(needs.vertex_columns));
    }
    let kept = |names, plan: &Plan| Columns {
        weight: plan.weight_names.clone(),
        decimal_comma: plan.dialect.separator.allows_decimal_comma(),
        ..Columns::named(names)
    };
    let (plan, edges) = read_table(exchange, &Request { path, kind: Kind::Edges, options, needs }, None)?;
    let shape = Shape {
        undirected: options.undirected || plan.dialect.undirected,
        weighted: plan.columns.weight.is_some() || needs.weights == WeightUse::Required,
        weights_named: options.weight.is_some(),
        text_ids: false,
        columns: [Columns::default(), kept(needs.edge_columns, &plan)],
    };
    let mut tables =
        Tables { edges, vertices: None, shape, description: format!("{} ({})", path.display(), plan.description) };
    if let Some(path) = &options.vertices {
        let request = Request { path, kind: Kind::Vertices, options, needs };
        let (plan, vertices) = read_table(exchange, &request, Some(&tables.edges))?;
        tables.description += &format!(" and {} ({})", path.display(), plan.description);
        tables.shape.columns[0] = kept(needs.vertex_columns, &plan);
        tables.vertices = Some(vertices);
    }
    Ok(tables)
}

fn read_table(exchange: &Exchange, request: &Request<'_>, edges: Option<&[Rows]>) -> Result<(Plan, Vec<Rows>), Error> {
    let path = request.path;
    let mut source = Source::open(path).map_err(|cause| cause.in_file(path))?;
    let seekable = source.seekable.take();
    let locate = |failure| locate(path, seekable.as_ref().map(|(file, _)| file), failure);
    let plan = request.plan(&mut source).map_err(locate)?;
    let no_rows = || exchange.hosted().map(|_| Rows::new(plan.columns.weight.is_some())).collect::<Vec<_>>();
    let progress = exchange.progress();

    let mut rows = no_rows();
    let mut in_sequence = true;
    if let Some((file, len)) = &seekable {
        progress.begin(Phase::Read, Some(*len));
        let outcome = exchange.each(exchange.hosted().zip(&rows), |(index, rows)| {
            let split = Split::new(file, plan.rows_start.byte..*len, index, exchange.partitions());
            parse_pieces(&split, &plan, rows, progress)
        });
        match outcome {
            // Up to here every piece began with a row. This one ends within quotes, so lines are not rows.
            Err((_, Cause::UnclosedQuote)) => rows = no_rows(),
            outcome => in_sequence = outcome.map(|_| false).map_err(locate)?,
        }
    }
    if in_sequence {
        progress.begin(Phase::Read, seekable.as_ref().map(|(_, len)| *len));
        let sequence = source.into_sequence(plan.rows_start, plan.dialect.separator);
        parse_pieces(&sequence, &plan, &rows[0], progress).map_err(locate)?;
    }
    progress.advance(0)?;

    if let Some(doubt) = &plan.doubt {
        let seen =
            edges.unwrap_or(&rows).iter().map(|rows| doubt.ids.each_ref().map(|id| rows.contains(id.as_bytes())));
        let seen = exchange.all_reduce(seen, |a, b| [a[0] || b[0], a[1] || b[1]])? == [true; 2];
        if seen != (doubt.first_row == FirstRow::DataIfSeen) {
            let cause = Cause::HeaderUnsettled { row: excerpt(&doubt.bytes), options: request.kind.header_options() };
            return Err(locate((doubt.start, cause)));
        }
        if seen {
            let mut bytes = doubt.bytes.clone();
            let piece = Piece { text: padded(&mut bytes, 0, doubt.bytes.len()), start: doubt.start };
            Parser::new(&plan, rows[0].writer()).parse(piece).map_err(locate)?;
        }
    }
    Ok((plan, rows))
}

/// Parses on all threads. Of several failures it gives the first in the file. It stops early if the run is cancelled.
fn parse_pieces(pieces: &impl Pieces, plan: &Plan, rows: &Rows, progress: &Progress) -> Result<(), Failure> {
    let stopped = AtomicBool::new(false);
    let work = || {
        let (mut parser, mut buffer) = (Parser::new(plan, rows.writer()), Vec::new());
        while !stopped.load(Relaxed) {
            let Some(piece) = pieces.next(&mut buffer)? else { break };
            if progress.advance(piece.text.end as u64).is_err() {
                break;
            }
            parser.parse(piece)?;
        }
        Ok(())
    };
    let threads = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
    let failures = threads.filter_map(|_| work().err().inspect(|_: &Failure| stopped.store(true, Relaxed)));
    failures.min_by_key(|(place, _)| *place).map_or(Ok(()), Err)
}

fn locate(path: &Path, file: Option<&File>, (place, cause): Failure) -> Error {
    let of_a_line = !matches!(cause, Cause::System(_) | Cause::Compression(_) | Cause::Unsupported(_));
    let line = of_a_line.then(|| place.line.or_else(|| line_of(file?, place.byte).ok())).flatten();
    Error::File { path: path.into(), line, cause }
}
