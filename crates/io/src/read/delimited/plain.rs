//! Reads the commonest rows without splitting them into fields first. Any other row is left to the general parser.

use std::ops::Range;

use pregolya_graph::{leading_integer, leading_pair};

use super::plan::Plan;
use crate::read::fields::{Separator, Text};
use crate::rows::{RowWriter, usable_weight};

/// Rows as programs write them: the two ids side by side, single separators, and no quotes or stray blanks.
#[derive(Clone, Copy)]
pub(super) struct PlainShape<'a> {
    separator: u8,
    columns_before: usize,
    target_first: bool,
    columns_after: usize,
    /// Which of the columns after the ids is the weight.
    weight: Option<usize>,
    /// A row with this target may be the header again.
    header_target: &'a [u8],
}

impl<'a> PlainShape<'a> {
    pub fn of(plan: &'a Plan) -> Option<Self> {
        let [source, target] = plan.columns.ends;
        let after = source.max(target) + 1;
        let shape = Self {
            separator: match plan.dialect.separator {
                Separator::Blanks => b' ',
                Separator::Tabs(_) => b'\t',
                Separator::Csv(separator) => separator,
            },
            columns_before: source.min(target),
            target_first: target < source,
            columns_after: plan.width.checked_sub(after)?,
            weight: plan.columns.weight.map(|column| column.checked_sub(after).ok_or(())).transpose().ok()?,
            header_target: plan.header_ids.as_ref().map_or(&[], |ids| &ids[1]),
        };
        (source.abs_diff(target) == 1
            && !(plan.dialect.separator.allows_decimal_comma() && shape.weight.is_some())
            && plan.direction.is_none()
            && plan.columns.kept.is_empty()
            && !plan.columns.is_compound())
        .then_some(shape)
    }

    /// Reads rows of two short integers, one from each lane in turn, and moves the lanes' starts past them. Where a
    /// row starts depends on the row before, so one lane alone leaves the processor mostly waiting.
    #[inline]
    pub fn parse_short_rows<const N: usize>(
        self,
        text: Text<'_>,
        lanes: &mut [Range<usize>; N],
        writer: &mut RowWriter<'_>,
    ) {
        #[inline(always)]
        fn run<const N: usize>(
            shape: PlainShape<'_>,
            text: Text<'_>,
            lanes: &mut [Range<usize>; N],
            writer: &mut RowWriter<'_>,
        ) {
            let ids = |at: usize| {
                leading_pair(text.bytes[at..].first_chunk()?, shape.separator).map(|(ids, len)| (ids, at + len))
            };
            let mut rest = lanes.clone();
            'rows: loop {
                for lane in &mut rest {
                    let row = if lane.start < lane.end { shape.parse_row(text, lane.start, ids) } else { None };
                    let Some((ends, weight, next)) = row else { break 'rows };
                    writer.push_small(ends, weight);
                    lane.start = next;
                }
            }
            *lanes = rest;
        }
        // The commonest shapes get a loop with their constants folded in.
        let bare =
            |columns_after, weight| Self { columns_before: 0, target_first: false, columns_after, weight, ..self };
        match (self.columns_before, self.target_first, self.columns_after, self.weight) {
            (0, false, 0, None) => run(bare(0, None), text, lanes, writer),
            (0, false, 1, Some(0)) => run(bare(1, Some(0)), text, lanes, writer),
            _ => run(self, text, lanes, writer),
        }
    }

    /// Reads rows with any ids from ASCII text, until one that `parse_short_rows` may be able to take on from.
    #[inline(never)]
    pub fn parse_rows(self, text: Text<'_>, lane: &mut Range<usize>, writer: &mut RowWriter<'_>) {
        let ids = |at: usize| {
            let gap = self.field_end(text, at)?;
            let end = self.field_end(text, self.past_separator(text, gap)?)?;
            Some(([&text.bytes[at..gap], &text.bytes[gap + 1..end]], end))
        };
        while lane.start < lane.end {
            let Some(([source, target], weight, next)) = self.parse_row(text, lane.start, ids) else { return };
            if target == self.header_target || writer.push(source, target, weight, None).is_err() {
                return;
            }
            lane.start = next;
            if source.len().max(target.len()) <= 8 && source[0].is_ascii_digit() {
                return;
            }
        }
    }

    #[inline(always)]
    fn past_separator(self, text: Text<'_>, at: usize) -> Option<usize> {
        (text.bytes[at] == self.separator).then_some(at + 1)
    }

    /// The end of a field that is not empty, and starts with no blank, quote or mark of a comment. It ends early at any
    /// blank, so that its row is not taken for plain.
    #[inline(always)]
    fn field_end(self, text: Text<'_>, at: usize) -> Option<usize> {
        let first = text.bytes[at];
        (first > b'%' && first != self.separator).then(|| text.find_blank(at, self.separator))
    }

    /// The source and target, as `ids` reads them, the weight, and the start of the next row.
    #[inline(always)]
    fn parse_row<T>(
        self,
        text: Text<'_>,
        mut at: usize,
        ids: impl Fn(usize) -> Option<([T; 2], usize)>,
    ) -> Option<([T; 2], f64, usize)> {
        for _ in 0..self.columns_before {
            at = self.past_separator(text, self.field_end(text, at)?)?;
        }
        let ([first, second], mut at) = ids(at)?;
        let mut weight = 1.0;
        for column in 0..self.columns_after {
            at = self.past_separator(text, at)?;
            let whole = || {
                let (whole, len) = leading_integer(*text.bytes[at..].first_chunk()?)?;
                (!matches!(text.bytes[at + len], b'.' | b'e' | b'E')).then_some((whole.into(), at + len))
            };
            if self.weight != Some(column) {
                at = self.field_end(text, at)?;
            } else if let Some(read) = whole() {
                (weight, at) = read;
            } else {
                let (value, len) = fast_float2::parse_partial(&text.bytes[at..text.end]).ok()?;
                (weight, at) = (usable_weight(value)?, at + len);
            }
        }
        let next = match text.bytes[at..] {
            [b'\n', ..] => at + 1,
            [b'\r', b'\n', ..] => at + 2,
            _ => return None,
        };
        Some((if self.target_first { [second, first] } else { [first, second] }, weight, next))
    }
}
