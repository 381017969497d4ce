//! Reads lines of numbers that are split on blanks.

use pregolya_graph::leading_integer;

use crate::Cause;
use crate::error::excerpt;
use crate::read::fields::{Text, number};
use crate::rows::usable_weight;

pub(super) struct Words<'a> {
    text: Text<'a>,
    pub at: usize,
}

impl<'a> Words<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self { text, at: 0 }
    }

    /// The first byte of the next word, unless the line has ended.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.bytes[self.at] {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => return None,
                byte => return Some(byte),
            }
        }
    }

    /// The next word, which is empty if the line has ended.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let len = self.peek().map_or(0, |_| self.text.find_blank(self.at + 1, b' ') - self.at);
        self.at += len;
        &self.text.bytes[self.at - len..self.at]
    }

    #[inline(always)]
    fn short_integer(&mut self) -> Option<u32> {
        self.peek()?;
        let (value, len) = leading_integer(*self.text.bytes[self.at..].first_chunk()?)?;
        self.text.bytes[self.at + len].is_ascii_whitespace().then(|| self.at += len)?;
        Some(value)
    }

    /// An id from 1 to `vertices`.
    #[inline(always)]
    pub fn id(&mut self, vertices: u64) -> Result<u64, Cause> {
        let start = self.at;
        let id = self.short_integer().map(u64::from).or_else(|| str::from_utf8(self.word()).ok()?.parse().ok());
        id.filter(|id| (1..=vertices).contains(id)).ok_or_else(|| {
            let found = excerpt(self.text.bytes[start..self.at].trim_ascii());
            Cause::Malformed(format!("expected a vertex from 1 to {vertices}, found {found:?}"))
        })
    }

    #[inline(always)]
    pub fn weight(&mut self) -> Result<f64, Cause> {
        self.short_integer().map(|whole| Ok(whole.into())).unwrap_or_else(|| {
            let word = self.word();
            number(word, false).and_then(usable_weight).ok_or_else(|| Cause::BadWeight(excerpt(word)))
        })
    }

    /// Passes a value that is not used.
    #[inline]
    pub fn skip_value(&mut self) -> Result<(), Cause> {
        if self.word().is_empty() {
            Err(Cause::Malformed("a value is missing at the end of the line".into()))
        } else {
            Ok(())
        }
    }

    /// Moves to the start of the next line.
    #[inline]
    pub fn skip_line(&mut self) {
        let rest = &self.text.bytes[self.at..self.text.end];
        self.at += if rest[0] == b'\n' { 1 } else { memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1) };
    }
}
