//! Tables of text: CSV, or fields split on blanks.

mod dialect;
mod header;
mod parse;
mod plain;
mod plan;

use pregolya_exchange::Exchange;

use self::header::FirstRow;
use self::plan::{Plan, Planner};
use super::Format;
use super::fields::Separator;
use super::options::Kind;
use super::part::{Part, Request, Scanned, Siblings, Understood};
use super::scan::{Body, Lines, scan};
use super::source::{MAX_LINE_BYTES, Piece, Source, padded};
use crate::error::excerpt;
use crate::rows::Sign;
use crate::{Cause, Error, Rows};

/// How the first file of a table is read.
#[derive(Clone, Copy)]
pub(super) struct Precedent {
    format: Format,
    separator: Separator,
    has_header: bool,
}

pub(super) struct Delimited {
    source: Source,
    plan: Plan,
    kind: Kind,
}

impl Delimited {
    pub fn open(
        request: &Request<'_>,
        mut source: Source,
        format: Option<Format>,
        siblings: Siblings<'_>,
    ) -> Result<Box<dyn Part>, Error> {
        let plan =
            Planner::new(request, format, siblings).plan(&mut source).map_err(|failure| source.locate(failure))?;
        Ok(Box::new(Self { source, plan, kind: request.kind }))
    }
}

impl Part for Delimited {
    fn understood(&self) -> &Understood {
        &self.plan.understood
    }

    fn scan(&mut self, exchange: &Exchange, rows: &[Rows], in_order: bool) -> Result<Scanned, Error> {
        let Plan { rows_start, dialect, .. } = &self.plan;
        let body = Body { start: *rows_start, separator: dialect.separator, longest_line: MAX_LINE_BYTES, in_order };
        scan(exchange, &mut self.source, &body, &self.plan, rows)
    }

    fn precedent(&self) -> Option<Precedent> {
        let Plan { dialect, has_header, .. } = &self.plan;
        Some(Precedent { format: dialect.format, separator: dialect.separator, has_header: *has_header })
    }

    fn settle(&self, exchange: &Exchange, rows: &[Rows], edges: &[Rows]) -> Result<(), Error> {
        if self.plan.dialect.separator.allows_decimal_comma()
            && Rows::have(exchange, rows, &[Sign::DecimalComma, Sign::DecimalPoint])?
        {
            let problem = "its weights have both commas and points, so one of them marks thousands; save them without";
            return Err(Cause::Unsupported(problem.into()).in_file(&self.source.path));
        }
        let Some(doubt) = &self.plan.doubt else { return Ok(()) };
        let seen = edges.iter().map(|rows| doubt.ids.each_ref().map(|id| rows.contains(id)));
        let seen = exchange.all_reduce(seen, |a, b| [a[0] || b[0], a[1] || b[1]])? == [true; 2];
        if seen != (doubt.first_row == FirstRow::DataIfSeen) {
            let cause = Cause::HeaderUnsettled { row: excerpt(&doubt.bytes), options: self.kind.header_options() };
            return Err(self.source.locate((doubt.start, cause)));
        }
        if seen && exchange.hosted().contains(&0) {
            let mut bytes = doubt.bytes.clone();
            let piece = Piece::at(doubt.start, padded(&mut bytes, 0, doubt.bytes.len()));
            self.plan.parse(piece, 0, &mut rows[0].writer()).map_err(|failure| self.source.locate(failure))?;
        }
        Ok(())
    }
}
