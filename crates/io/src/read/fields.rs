//! Splits a row of text into its fields.

use std::borrow::Cow;

use wide::u8x16;

use crate::Cause;

/// Bytes of no meaning that follow every [`Text`], so that words and vectors can be loaded at its very end.
pub(super) const PADDING: usize = 32;

/// Whole lines: `bytes[..end]` is empty or ends in a line feed, and [`PADDING`] bytes follow.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub bytes: &'a [u8],
    pub end: usize,
}

impl Text<'_> {
    /// The position of the first of these bytes, or of a line end, from `at` on.
    #[inline(always)]
    pub fn find(self, at: usize, [a, b]: [u8; 2]) -> usize {
        self.find_by(at, |block| [b, b'\n', b'\r'].into_iter().fold(is(block, a), |any, byte| any | is(block, byte)))
    }

    /// The position of the first separator, space or control character from `at` on.
    #[inline(always)]
    pub fn find_blank(self, at: usize, separator: u8) -> usize {
        self.find_by(at, |block| block.min(u8x16::splat(b' ')).simd_eq(block) | is(block, separator))
    }

    #[inline(always)]
    fn find_by(self, mut at: usize, marks: impl Fn(u8x16) -> u8x16) -> usize {
        while let Some(([low, high], _)) = self.bytes[at..].as_chunks().0.split_first_chunk() {
            let found =
                marks(u8x16::from_array(*low)).to_bitmask() | marks(u8x16::from_array(*high)).to_bitmask() << 16;
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 32;
        }
        self.end - 1
    }

    /// The start of the next line, given the position of a line feed or carriage return.
    #[inline]
    fn past_line_end(self, mut at: usize) -> Result<usize, Cause> {
        while self.bytes[at] == b'\r' {
            at += 1;
        }
        if self.bytes[at] == b'\n' { Ok(at + 1) } else { Err(Cause::BareCarriageReturn) }
    }
}

#[inline(always)]
fn is(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

/// Where a field lies in a [`Text`], without its quotes and the spaces around it.
#[derive(Clone, Copy)]
pub(super) struct Field {
    start: usize,
    end: usize,
    has_doubled_quotes: bool,
}

impl Field {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline(always)]
    pub fn bytes(self, text: Text<'_>) -> Cow<'_, [u8]> {
        let bytes = &text.bytes[self.start..self.end];
        if self.has_doubled_quotes { undouble_quotes(bytes).into() } else { bytes.into() }
    }
}

fn undouble_quotes(bytes: &[u8]) -> Vec<u8> {
    let mut quotes = 0;
    let keep = |&byte: &u8| {
        quotes += usize::from(byte == b'"');
        byte != b'"' || quotes % 2 == 1
    };
    bytes.iter().copied().filter(keep).collect()
}

/// What stands between fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Separator {
    /// Runs of spaces and tabs.
    Blanks,
    /// Tabs, in rows of this many fields, or of 0 while that is not known.
    Tabs(usize),
    /// One byte, outside quotes.
    Csv(u8),
}

impl Separator {
    /// Puts the fields of the row that starts at `at` into `fields`, and gives the start of the next.
    #[inline]
    pub fn split(self, text: Text<'_>, at: usize, fields: &mut Vec<Field>) -> Result<usize, Cause> {
        fields.clear();
        match self {
            Self::Blanks => split_on_runs(text, at, b' ', fields),
            Self::Csv(separator) => split_csv(text, at, separator, fields),
            Self::Tabs(width) => split_on_tabs(text, at, width, fields),
        }
    }

    /// Whether a number may have a comma for its point.
    pub fn allows_decimal_comma(self) -> bool {
        self == Self::Csv(b';')
    }
}

#[inline]
fn split_on_runs(text: Text<'_>, mut at: usize, separator: u8, fields: &mut Vec<Field>) -> Result<usize, Cause> {
    loop {
        match text.bytes[at] {
            b' ' | b'\t' => at += 1,
            b'\n' | b'\r' => return text.past_line_end(at),
            _ => {
                let end = text.find(at, [separator, b'\t']);
                fields.push(unquoted(text, at, end));
                at = end;
            }
        }
    }
}

/// A run of tabs is one separator, unless taking each alone gives the row its width. A row of numbers that is too short
/// is split on spaces too.
fn split_on_tabs(text: Text<'_>, at: usize, width: usize, fields: &mut Vec<Field>) -> Result<usize, Cause> {
    let next = split_on_runs(text, at, b'\t', fields)?;
    let row = &text.bytes[at..next];
    if width > 0 && fields.len() >= width {
        return Ok(next);
    }
    let mut words = row.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    if memchr::memchr_iter(b'\t', row).count() + 1 == width && !row.contains(&b'"') && !row.contains(&b' ') {
        fields.clear();
        split_csv(text, at, b'\t', fields)
    } else if words.all(|word| number(word, false).is_some()) {
        fields.clear();
        split_on_runs(text, at, b' ', fields)
    } else {
        Ok(next)
    }
}

#[inline]
fn split_csv(text: Text<'_>, mut at: usize, separator: u8, fields: &mut Vec<Field>) -> Result<usize, Cause> {
    let skip_blanks = |mut at: usize| {
        while matches!(text.bytes[at], b' ' | b'\t') && text.bytes[at] != separator {
            at += 1;
        }
        at
    };
    loop {
        let start = skip_blanks(at);
        if text.bytes[start] == b'"' {
            let end = closing_quote(&text.bytes[..text.end], start).ok_or(Cause::UnclosedQuote)?;
            let has_doubled_quotes = text.bytes[start + 1..end].contains(&b'"');
            fields.push(Field { start: start + 1, end, has_doubled_quotes });
            at = skip_blanks(end + 1);
        } else {
            at = text.find(start, [separator; 2]);
            fields.push(unquoted(text, start, at));
        }
        match text.bytes[at] {
            byte if byte == separator => at += 1,
            b'\n' | b'\r' => return text.past_line_end(at),
            _ => return Err(Cause::TextAfterQuote),
        }
    }
}

#[inline]
fn unquoted(text: Text<'_>, start: usize, mut end: usize) -> Field {
    while end > start && matches!(text.bytes[end - 1], b' ' | b'\t') {
        end -= 1;
    }
    Field { start, end, has_doubled_quotes: false }
}

fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut from = opening + 1;
    loop {
        let quote = from + memchr::memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// Where the last whole row ends in bytes that start with a row. Only CSV can have a line feed within a row.
pub(super) fn last_row_end(bytes: &[u8], separator: Separator) -> Option<usize> {
    let line_end = |from: usize, to: usize| memchr::memrchr(b'\n', &bytes[from..to]).map(|at| from + at + 1);
    let Separator::Csv(separator) = separator else { return line_end(0, bytes.len()) };
    let (mut from, mut last) = (0, None);
    while let Some(quote) = memchr::memchr(b'"', &bytes[from..]).map(|at| from + at) {
        last = line_end(from, quote).or(last);
        let before = bytes[..quote].iter().rfind(|&&byte| byte == separator || !matches!(byte, b' ' | b'\t'));
        let opens = before.is_none_or(|&byte| byte == separator || byte == b'\n');
        match if opens { closing_quote(bytes, quote) } else { Some(quote) } {
            Some(end) => from = end + 1,
            None => return last,
        }
    }
    line_end(from, bytes.len()).or(last)
}

/// The value of a field that is written in digits. Words such as `NaN` are not numbers.
#[inline]
pub(super) fn number(field: &[u8], decimal_comma: bool) -> Option<f64> {
    if !field.last().is_some_and(|byte| byte.is_ascii_digit() || *byte == b'.') {
        return None;
    }
    let with_point = || field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect::<Vec<u8>>();
    fast_float2::parse(field).ok().or_else(|| decimal_comma.then(|| fast_float2::parse(with_point()).ok())?)
}
