//! Turns a piece of text into rows.

use pregolya_graph::parse_integer;

use super::dialect::is_comment;
use super::plain::PlainShape;
use super::plan::{Plan, is_undirected};
use crate::Cause;
use crate::error::excerpt;
use crate::read::Format;
use crate::read::fields::{Field, Separator, Text, number};
use crate::read::format::BYTE_ORDER_MARK;
use crate::read::scan::Lines;
use crate::read::source::{Failure, MAX_LINE_BYTES, Piece};
use crate::rows::{RowWriter, Sign, usable_weight};

impl Lines for Plan {
    fn parse(&self, piece: Piece<'_>, _: u64, writer: &mut RowWriter<'_>) -> Result<(), Failure> {
        Parser { plan: self, writer, fields: Vec::new(), record: String::new() }.parse(piece)
    }
}

struct Parser<'a, 'w> {
    plan: &'a Plan,
    writer: &'a mut RowWriter<'w>,
    fields: Vec<Field>,
    record: String,
}

impl Parser<'_, '_> {
    fn parse(&mut self, Piece { text, start, .. }: Piece<'_>) -> Result<(), Failure> {
        let shape = PlainShape::of(self.plan).filter(|_| text.end <= MAX_LINE_BYTES);
        let lines = &text.bytes[..text.end];
        // Without quotes, every line is a row, and the piece can be read in two lanes.
        let middle = memchr::memchr(b'\n', &lines[text.end / 2..]).filter(|_| memchr::memchr(b'"', lines).is_none());
        let middle = middle.map_or(text.end, |at| text.end / 2 + at + 1);
        let mut lanes = [0..middle, middle..text.end];
        if let Some(shape) = shape {
            shape.parse_short_rows(text, &mut lanes, self.writer);
        }
        let mut ascii = None;
        for mut lane in lanes {
            while !lane.is_empty() {
                if let Some(shape) = shape {
                    shape.parse_short_rows(text, std::array::from_mut(&mut lane), self.writer);
                }
                let Some(at) = lane.clone().next() else { break };
                let ascii = *ascii.get_or_insert_with(|| lines.is_ascii() && memchr::memchr(0, lines).is_none());
                if let Some(shape) = shape.filter(|_| ascii) {
                    shape.parse_rows(text, &mut lane, self.writer);
                }
                if lane.start == at {
                    lane.start = self.parse_row(text, at, ascii).map_err(|cause| (start.after(&lines[..at]), cause))?;
                }
            }
        }
        Ok(())
    }

    /// Reads any row, and gives the start of the next.
    #[inline]
    fn parse_row(&mut self, text: Text<'_>, at: usize, ascii: bool) -> Result<usize, Cause> {
        let next = self.plan.dialect.separator.split(text, at, &mut self.fields)?;
        self.take_fields(text, &text.bytes[at..next], ascii).or_else(|cause| self.writer.bad_row(cause))?;
        Ok(next)
    }

    #[inline]
    fn take_fields(&mut self, text: Text<'_>, row: &[u8], ascii: bool) -> Result<(), Cause> {
        let (Plan { dialect, columns, width, header_ids, .. }, fields) = (self.plan, &self.fields[..]);
        if row.len() > MAX_LINE_BYTES {
            return Err(Cause::LineTooLong);
        }
        if fields.iter().all(|field| field.is_empty()) {
            return Ok(());
        }
        if dialect.format != Format::Csv && is_comment(row) {
            return if fields.len() == *width { Err(Cause::CommentOrRow(excerpt(row))) } else { Ok(()) };
        }
        let fits = match dialect.format {
            Format::Csv => fields.len() == *width,
            // KONECT leaves out the trailing columns of some rows.
            Format::Konect => columns.of_ids().chain(columns.weight).all(|column| column < fields.len()),
            // R writes the names of rows, and no name for their column.
            _ if self.plan.has_header => fields.len() == *width,
            _ => fields.len() >= *width,
        };
        if !fits {
            return Err(Cause::FieldCount { expected: *width, found: fields.len(), row: excerpt(row) });
        }
        let cell = |column: usize| fields.get(column).map(|field| field.bytes(text)).unwrap_or_default();
        let [source, target] = columns.ids(cell);
        if !ascii && row.starts_with(BYTE_ORDER_MARK) {
            return Err(Cause::JoinedFiles);
        }
        for id in [&*source, &*target] {
            if id.is_empty() {
                return Err(Cause::EmptyId(excerpt(row)));
            }
            if !ascii && (id.contains(&0) || std::str::from_utf8(id).is_err()) {
                return Err(Cause::NotText);
            }
            if dialect.separator == Separator::Blanks && id[0] == b'"' && !id[1..].ends_with(b"\"") {
                return Err(Cause::LooksLikeCsv(excerpt(row)));
            }
        }
        // One id alone proves nothing: a vertex may be called "id".
        if header_ids.as_ref().is_some_and(|[a, b]| a != b && *source == **a && *target == **b) {
            return Err(Cause::JoinedFiles);
        }
        // Text may have more columns on some rows; but one more word beside text ids is as likely part of an id.
        let is_word = |field: &Field| field.bytes(text).first().is_some_and(|&byte| byte >= b'A' && byte != b'{');
        if fields.get(*width).is_some_and(is_word) && parse_integer(&source).and(parse_integer(&target)).is_none() {
            return Err(Cause::FieldCount { expected: *width, found: fields.len(), row: excerpt(row) });
        }
        if self.plan.direction.is_some_and(|(column, first)| is_undirected(&cell(column)) == Some(!first)) {
            let problem = "the column Type has both directed and undirected edges; pass --undirected, or write each undirected edge both ways";
            return Err(Cause::Columns(problem.into()));
        }
        let weight = columns.weight.map_or(Ok(1.0), |column| {
            let field = fields[column].bytes(text);
            if dialect.separator.allows_decimal_comma() {
                field.contains(&b',').then(|| self.writer.rows().note(Sign::DecimalComma));
                field.contains(&b'.').then(|| self.writer.rows().note(Sign::DecimalPoint));
            }
            let weight = number(&field, dialect.separator.allows_decimal_comma()).and_then(usable_weight);
            weight
                .filter(|_| !(self.plan.decimal_comma && field.contains(&b'.')))
                .ok_or_else(|| Cause::BadWeight(excerpt(&field)))
        })?;
        self.writer.push(&source, &target, weight, columns.record(cell, &mut self.record)?)
    }
}
