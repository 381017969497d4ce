//! Reads the commonest rows without splitting them into fields first. Any other row is left to the general parser.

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

    /// Reads rows for as long as they have this shape, and gives the start of the first that does not.
    #[inline]
    pub fn parse_rows(self, text: Text<'_>, at: usize, writer: &mut RowWriter<'_>) -> usize {
        #[inline(always)]
        fn run(shape: PlainShape, text: Text<'_>, mut at: usize, writer: &mut RowWriter<'_>) -> usize {
            while let Some((ends, weight, next)) = shape.parse_row(text, at) {
                writer.push_small(ends, weight);
                at = next;
            }
            at
        }
        // The commonest shapes get a loop with their constants folded in.
        let Self { separator, .. } = self;
        let bare =
            |columns_after, weight| Self { separator, columns_before: 0, target_first: false, columns_after, weight };
        match (self.columns_before, self.target_first, self.columns_after, self.weight) {
            (0, false, 0, None) => run(bare(0, None), text, at, writer),
            (0, false, 1, Some(0)) => run(bare(1, Some(0)), text, at, writer),
            _ => run(self, text, at, writer),
        }
    }

    #[inline(always)]
    fn parse_row(self, text: Text<'_>, mut at: usize) -> Option<([u32; 2], f64, usize)> {
        if at >= text.end {
            return None;
        }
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
