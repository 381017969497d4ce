//! Reads the commonest rows without splitting them into fields first. Any other row is left to the general parser.

use std::ops::Range;

use super::digits::small_integer;
use super::fields::{Separator, Text};
use super::options::Format;
use super::plan::Plan;
use crate::RowWriter;
use crate::rows::usable_weight;

/// Rows as programs write them: two small integers side by side, single separators, and no quotes.
#[derive(Clone, Copy)]
pub(super) struct PlainShape {
    separator: u8,
    columns_before: usize,
    target_first: bool,
    columns_after: usize,
    /// Which of the columns after the ends is the weight.
    weight: Option<usize>,
}

impl PlainShape {
    pub fn of(plan: &Plan) -> Option<Self> {
        let [source, target] = plan.columns.ends;
        let after = source.max(target) + 1;
        let weight = plan.columns.weight.map(|column| column.checked_sub(after).ok_or(())).transpose().ok()?;
        let separator = match plan.dialect.separator {
            Separator::Blanks => b' ',
            Separator::Tabs => b'\t',
            Separator::Csv(separator) => separator,
        };
        let columns_before = source.min(target);
        let shape = Self {
            separator,
            columns_before,
            target_first: target < source,
            columns_after: plan.width.checked_sub(after)?,
            weight,
        };
        // Outside CSV, a first column that is not looked at could be the start of a comment.
        (source.abs_diff(target) == 1 && (columns_before == 0 || plan.dialect.format == Format::Csv)).then_some(shape)
    }

    /// Reads a row from each lane in turn for as long as all have this shape, and moves the lanes' starts past them.
    /// Where a row starts depends on the row before, so one lane alone leaves the processor mostly waiting.
    #[inline]
    pub fn parse_rows<const N: usize>(self, text: Text<'_>, lanes: &mut [Range<usize>; N], writer: &mut RowWriter<'_>) {
        #[inline(always)]
        fn run<const N: usize>(
            shape: PlainShape,
            text: Text<'_>,
            lanes: &mut [Range<usize>; N],
            writer: &mut RowWriter<'_>,
        ) {
            let mut rest = lanes.clone();
            'rows: loop {
                for lane in &mut rest {
                    let row = if lane.start < lane.end { shape.parse_row(text, lane.start) } else { None };
                    let Some((ends, weight, next)) = row else { break 'rows };
                    writer.push_small(ends, weight);
                    lane.start = next;
                }
            }
            *lanes = rest;
        }
        // The commonest shapes get a loop with their constants folded in.
        let Self { separator, .. } = self;
        let bare =
            |columns_after, weight| Self { separator, columns_before: 0, target_first: false, columns_after, weight };
        match (self.columns_before, self.target_first, self.columns_after, self.weight) {
            (0, false, 0, None) => run(bare(0, None), text, lanes, writer),
            (0, false, 1, Some(0)) => run(bare(1, Some(0)), text, lanes, writer),
            _ => run(self, text, lanes, writer),
        }
    }

    #[inline(always)]
    fn parse_row(self, text: Text<'_>, mut at: usize) -> Option<([u32; 2], f64, usize)> {
        let past_separator = |at: usize| (text.bytes[at] == self.separator).then_some(at + 1);
        let integer =
            |at: usize| small_integer(text.bytes[at..].first_chunk()?).map(|(value, digits)| (value, at + digits));
        let skip = |at: usize| (text.bytes[at] > b' ').then(|| text.find(at, [self.separator, b'"']));
        for _ in 0..self.columns_before {
            at = past_separator(skip(at)?)?;
        }
        let (first, at) = integer(at)?;
        let (second, mut at) = integer(past_separator(at)?)?;
        let mut weight = 1.0;
        for column in 0..self.columns_after {
            at = past_separator(at)?;
            if self.weight != Some(column) {
                at = skip(at)?;
            } else if let Some((whole, end)) =
                integer(at).filter(|&(_, end)| !matches!(text.bytes[end], b'.' | b'e' | b'E'))
            {
                (weight, at) = (whole.into(), end);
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
