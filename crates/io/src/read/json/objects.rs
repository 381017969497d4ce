//! JSON Lines: an object on each line, whose keys are the columns.

use pregolya_graph::IdType;

use super::tokens::{Tokens, Value};
use super::{JsonPart, for_each_line, start};
use crate::read::columns::{Chooser, Columns};
use crate::read::part::{Part, Request, Understood};
use crate::read::scan::Lines;
use crate::read::source::{Failure, MAX_LINE_BYTES, Piece, Source, padded};
use crate::rows::RowWriter;
use crate::{Cause, Error};

/// A writer may leave out a key whose value is null, so the keys of up to this many lines are taken together.
const SAMPLED_LINES: usize = 500;
const MOST_KEYS: usize = 2048;

#[derive(Default)]
struct Objects {
    keys: Vec<String>,
    /// Each key as it is usually written, with its quotes and colon.
    written: Vec<Vec<u8>>,
    columns: Columns,
}

pub(in crate::read) fn open(request: &Request<'_>, mut source: Source) -> Result<Box<dyn Part>, Error> {
    let (lines, understood) = plan(request, &mut source).map_err(|failure| source.locate(failure))?;
    Ok(Box::new(JsonPart { source, lines, longest_line: MAX_LINE_BYTES, understood }))
}

fn plan(request: &Request<'_>, source: &mut Source) -> Result<(Objects, Understood), Failure> {
    let start = start(source);
    let mut head = source.first_lines().map_err(|cause| (start, cause))?.to_vec();
    let end = head.len();
    let text = padded(&mut head, start.byte as usize, end);
    let (mut tokens, mut keys, mut strings) = (Tokens::new(text), Vec::new(), Vec::new());
    let mut first = None;
    for _ in 0..SAMPLED_LINES {
        if !tokens.has_lines() {
            break;
        }
        if tokens.peek() != b'\n' {
            let learn = |key: &[u8], value: Value<'_>| {
                let key = String::from_utf8_lossy(key).into_owned();
                if keys.len() <= MOST_KEYS && !keys.contains(&key) {
                    keys.push(key);
                    strings.push(matches!(value, Value::String(_)));
                }
            };
            let is_object = members(&mut tokens, learn).is_ok();
            first.get_or_insert((start.after(&text.bytes[..tokens.line_start]), is_object));
        }
        tokens.next_line();
    }
    let Some((first, is_object)) = first else { return Ok((Objects::default(), request.of_no_rows())) };
    if !is_object && (keys.is_empty() || !request.options.drop_bad_rows) {
        let problem = "expected JSON Lines, with a whole object on each line, in UTF-8; convert any other JSON to that, or pass --format giraph-json or --encoding";
        return Err((first, Cause::Columns(problem.into())));
    }
    if keys.len() > MOST_KEYS {
        return Err((
            first,
            Cause::Columns(format!("expected an edge on each line, found more than {MOST_KEYS} keys")),
        ));
    }
    let chooser = Chooser::of_names(&keys);
    let columns = chooser.choose(request, false).map_err(|cause| (first, cause))?;
    let id_type = if columns.ends.iter().any(|&end| strings[end]) { IdType::Text } else { IdType::Unstated };
    let understood = request.understood("jsonl", &chooser, &columns, id_type);
    let written = keys.iter().map(|key| format!("{}:", serde_json::json!(key)).into_bytes()).collect();
    Ok((Objects { keys, written, columns }, understood))
}

fn members<'a>(tokens: &mut Tokens<'a>, mut take: impl FnMut(&[u8], Value<'a>)) -> Result<(), Cause> {
    object(tokens, |tokens| {
        let key = key(tokens)?;
        tokens.value().map(|value| take(key.text(), value))
    })
}

#[inline(always)]
fn object<'a>(
    tokens: &mut Tokens<'a>,
    mut member: impl FnMut(&mut Tokens<'a>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    tokens.expect(b'{')?;
    let mut more = tokens.peek() != b'}';
    while more {
        member(tokens)?;
        more = tokens.take(b',');
    }
    tokens.expect(b'}')?;
    tokens.expect_end()
}

fn key<'a>(tokens: &mut Tokens<'a>) -> Result<Value<'a>, Cause> {
    if tokens.peek() != b'"' {
        return Err(tokens.unexpected("a key in quotes"));
    }
    tokens.value().and_then(|key| tokens.expect(b':').map(|()| key))
}

impl Lines for Objects {
    fn parse(&self, piece: Piece<'_>, _: u64, writer: &mut RowWriter<'_>) -> Result<(), Failure> {
        let (columns, mut values, mut record) = (&self.columns, vec![Value::Null; self.keys.len()], String::new());
        let is_bare = columns.kept.is_empty() && !columns.is_compound();
        for_each_line(piece, writer, |tokens, writer| {
            values.fill_with(Value::default);
            let mut next = 0;
            object(tokens, |tokens| {
                tokens.peek();
                if !self.written.get(next).is_some_and(|written| tokens.take_all(written)) {
                    let key = key(tokens)?;
                    next = self.keys.iter().position(|known| known.as_bytes() == key.text()).unwrap_or(values.len());
                }
                let value = tokens.value()?;
                if let Some(slot) = values.get_mut(next) {
                    *slot = value;
                }
                next += 1;
                Ok(())
            })?;
            let weight = columns.weight.map_or(Ok(1.0), |column| values[column].weight())?;
            if is_bare {
                return tokens.push(columns.ends.map(|end| &values[end]), weight, writer);
            }
            columns.of_ids().try_for_each(|column| values[column].id().map(drop))?;
            let cell = |column: usize| values[column].text().into();
            let [source, target] = columns.ids(cell);
            tokens.push_ids([&source, &target], weight, columns.record(cell, &mut record)?, writer)
        })
    }
}
