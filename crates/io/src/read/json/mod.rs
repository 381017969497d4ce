//! Formats with a JSON value on each line.

mod giraph;
mod objects;
mod tokens;

use pregolya_exchange::Exchange;

pub(super) use self::giraph::open as open_giraph;
pub(super) use self::objects::open as open_objects;
use self::tokens::Tokens;
use super::fields::Separator;
use super::format::BYTE_ORDER_MARK;
use super::part::{Part, Scanned, Understood};
use super::scan::{Body, Lines, scan};
use super::source::{Failure, Piece, Place, Source};
use crate::rows::RowWriter;
use crate::{Cause, Error, Rows};

struct JsonPart<L> {
    source: Source,
    lines: L,
    longest_line: usize,
    understood: Understood,
}

impl<L: Lines + Send> Part for JsonPart<L> {
    fn understood(&self) -> &Understood {
        &self.understood
    }

    fn scan(&mut self, exchange: &Exchange, rows: &[Rows], in_order: bool) -> Result<Scanned, Error> {
        let body = Body {
            start: start(&self.source),
            separator: Separator::Blanks,
            longest_line: self.longest_line,
            in_order,
        };
        scan(exchange, &mut self.source, &body, &self.lines, rows)
    }
}

fn start(source: &Source) -> Place {
    Place { byte: if source.head.starts_with(BYTE_ORDER_MARK) { 3 } else { 0 }, line: Some(1) }
}

/// Gives `parse` each line that is not blank.
#[inline(always)]
fn for_each_line<'a, 'w>(
    piece: Piece<'a>,
    writer: &mut RowWriter<'w>,
    mut parse: impl FnMut(&mut Tokens<'a>, &mut RowWriter<'w>) -> Result<(), Cause>,
) -> Result<(), Failure> {
    let lines = &piece.text.bytes[..piece.text.end];
    let place = |at: usize| piece.start.after(&lines[..at]);
    // The lines above one that is no text come first, so that the same fault is named wherever pieces end.
    let not_text = (!lines.is_ascii()).then(|| str::from_utf8(lines).err()).flatten().map(|error| error.valid_up_to());
    let not_text = not_text.map(|at| memchr::memrchr(b'\n', &lines[..at]).map_or(0, |end| end + 1));
    let mut tokens = Tokens::new(piece.text);
    while tokens.has_lines() {
        if not_text == Some(tokens.line_start) {
            return Err((place(tokens.line_start), Cause::NotText));
        }
        if tokens.peek() != b'\n' {
            let parsed = parse(&mut tokens, writer);
            parsed.or_else(|cause| writer.bad_row(cause)).map_err(|cause| (place(tokens.line_start), cause))?;
        }
        tokens.next_line();
    }
    Ok(())
}
