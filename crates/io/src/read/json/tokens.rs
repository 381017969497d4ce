//! Walks over a line of JSON. Plain strings and numbers are taken as they lie; all else goes to `serde_json`.

use std::borrow::Cow;

use pregolya_graph::leading_integer;
use serde_json::value::RawValue;

use crate::Cause;
use crate::error::excerpt;
use crate::read::fields::{Text, number};
use crate::rows::{RowWriter, usable_weight};

#[derive(Clone, Default)]
pub(super) enum Value<'a> {
    #[default]
    Null,
    /// A short whole number, and how it is written.
    Small(u32, &'a [u8]),
    String(Cow<'a, [u8]>),
    Other(&'a [u8]),
}

impl Value<'_> {
    /// As it would stand in a cell of CSV.
    #[inline(always)]
    pub fn text(&self) -> &[u8] {
        match self {
            Self::Null => b"",
            Self::Small(_, text) | Self::Other(text) => text,
            Self::String(text) => text,
        }
    }

    #[inline(always)]
    pub fn id(&self) -> Result<&[u8], Cause> {
        match self {
            Self::Other(text) if !text.strip_prefix(b"-").unwrap_or(text).iter().all(u8::is_ascii_digit) => {
                let problem = format!("expected an integer or a string for an id, found {}", excerpt(text));
                // pandas writes a whole column as floats if one id is missing, so dropping would leave no row.
                Err(if text.ends_with(b".0") {
                    Cause::Columns(problem + "; cast its column to integers")
                } else {
                    Cause::BadRow(problem)
                })
            }
            _ => Ok(self.text()),
        }
    }

    #[inline(always)]
    pub fn weight(&self) -> Result<f64, Cause> {
        match self {
            &Self::Small(whole, _) => Ok(whole.into()),
            _ => {
                number(self.text(), false).and_then(usable_weight).ok_or_else(|| Cause::BadWeight(excerpt(self.text())))
            }
        }
    }
}

pub(super) struct Tokens<'a> {
    text: Text<'a>,
    at: usize,
    pub line_start: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self { text, at: 0, line_start: 0 }
    }

    pub fn has_lines(&self) -> bool {
        self.at < self.text.end
    }

    #[inline(always)]
    pub fn next_line(&mut self) {
        self.at = if self.text.bytes[self.at] == b'\n' { self.at + 1 } else { self.line_start + self.line().len() + 1 };
        self.line_start = self.at;
    }

    fn line(&self) -> &'a [u8] {
        let rest = &self.text.bytes[self.line_start..self.text.end];
        &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    /// The next byte that is not a blank. It never passes the end of the line.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.text.bytes[self.at] {
                b' ' | b'\t' | b'\r' => self.at += 1,
                byte => return byte,
            }
        }
    }

    #[inline(always)]
    pub fn take(&mut self, mark: u8) -> bool {
        let found = self.text.bytes[self.at] == mark || self.peek() == mark;
        self.at += usize::from(found);
        found
    }

    /// Passes these bytes, which hold no line end, if they come next.
    #[inline(always)]
    pub fn take_all(&mut self, bytes: &[u8]) -> bool {
        let rest = &self.text.bytes[self.at..self.text.end];
        let found = rest.len() > bytes.len() && rest.iter().zip(bytes).all(|(a, b)| a == b);
        self.at += if found { bytes.len() } else { 0 };
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, mark: u8) -> Result<(), Cause> {
        if self.take(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", char::from(mark)))) }
    }

    #[inline(always)]
    pub fn expect_end(&mut self) -> Result<(), Cause> {
        if self.peek() == b'\n' { Ok(()) } else { Err(self.unexpected("the end of the line")) }
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Cause {
        let (column, line) = (self.at - self.line_start + 1, excerpt(self.line()));
        Cause::BadRow(format!("expected {wanted} at byte {column} of {line:?}"))
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Value<'a>, Cause> {
        let (first, start, bytes) = (self.peek(), self.at, self.text.bytes);
        if first == b'"' {
            let end = self.text.find(start + 1, [b'"', b'\\']);
            if bytes[end] == b'"' {
                self.at = end + 1;
                return Ok(Value::String(bytes[start + 1..end].into()));
            }
        } else if let Some((whole, len)) = bytes[start..].first_chunk().and_then(|digits| leading_integer(*digits))
            && matches!(bytes[start + len], b',' | b'}' | b']')
        {
            self.at += len;
            return Ok(Value::Small(whole, &bytes[start..self.at]));
        }
        self.any_value()
    }

    fn any_value(&mut self) -> Result<Value<'a>, Cause> {
        let rest = &self.text.bytes[self.at..self.text.end];
        // Python writes `NaN` and `Infinity`, which do no harm in a column that is not used.
        let len = if matches!(rest[0], b'"' | b'[' | b'{') {
            let raw = serde_json::Deserializer::from_slice(rest).into_iter::<&RawValue>().next();
            raw.and_then(Result::ok).map(RawValue::get).filter(|raw| !raw.contains('\n')).map_or(0, str::len)
        } else {
            rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)).count()
        };
        let value = match &rest[..len] {
            [] => None,
            b"null" => Some(Value::Null),
            raw @ [b'"', ..] => {
                serde_json::from_slice::<String>(raw).ok().map(|text| Value::String(text.into_bytes().into()))
            }
            raw => Some(Value::Other(raw)),
        };
        value.inspect(|_| self.at += len).ok_or_else(|| self.unexpected("a JSON value"))
    }

    /// Adds an edge of this line.
    #[inline(always)]
    pub fn push(&self, ends: [&Value<'_>; 2], weight: f64, writer: &mut RowWriter<'_>) -> Result<(), Cause> {
        match ends {
            [&Value::Small(source, _), &Value::Small(target, _)] => {
                writer.push_small([source, target], weight);
                Ok(())
            }
            [source, target] => self.push_ids([source.id()?, target.id()?], weight, None, writer),
        }
    }

    #[inline(always)]
    pub fn push_ids(
        &self,
        [source, target]: [&[u8]; 2],
        weight: f64,
        record: Option<&str>,
        writer: &mut RowWriter<'_>,
    ) -> Result<(), Cause> {
        if source.is_empty() || target.is_empty() {
            return Err(Cause::EmptyId(excerpt(self.line())));
        }
        writer.push(source, target, weight, record)
    }
}
