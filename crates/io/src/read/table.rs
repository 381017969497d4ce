//! Reads a table of text: CSV, or fields split on blanks.

use pregolya_exchange::Exchange;

use super::header::FirstRow;
use super::plan::{Plan, Request};
use super::scan::{Body, Lines, scan};
use super::source::{MAX_LINE_BYTES, Piece, Source, padded};
use crate::error::excerpt;
use crate::{Cause, Error, Rows};

/// A vertex table is given the `edges`, which may show whether its first row is a header.
pub(super) fn read(
    exchange: &Exchange,
    source: &mut Source,
    request: &Request<'_>,
    edges: Option<&[Rows]>,
) -> Result<(Plan, Vec<Rows>), Error> {
    let plan = request.plan(source).map_err(|failure| source.locate(failure))?;
    let body = Body {
        start: plan.rows_start,
        separator: plan.dialect.separator,
        longest_line: MAX_LINE_BYTES,
        weighted: plan.columns.weight.is_some(),
    };
    let rows = scan(exchange, source, &body, &plan)?;
    if let Some(doubt) = &plan.doubt {
        let seen =
            edges.unwrap_or(&rows).iter().map(|rows| doubt.ids.each_ref().map(|id| rows.contains(id.as_bytes())));
        let seen = exchange.all_reduce(seen, |a, b| [a[0] || b[0], a[1] || b[1]])? == [true; 2];
        if seen != (doubt.first_row == FirstRow::DataIfSeen) {
            let cause = Cause::HeaderUnsettled { row: excerpt(&doubt.bytes), options: request.kind.header_options() };
            return Err(source.locate((doubt.start, cause)));
        }
        if seen && exchange.hosted().contains(&0) {
            let mut bytes = doubt.bytes.clone();
            let piece = Piece { text: padded(&mut bytes, 0, doubt.bytes.len()), start: doubt.start, number: 0 };
            plan.parse(piece, 0, &mut rows[0].writer()).map_err(|failure| source.locate(failure))?;
        }
    }
    Ok((plan, rows))
}
