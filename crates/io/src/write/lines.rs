//! Writes a table in the formats that have a line for each row.

use std::io::Write;
use std::path::Path;

use super::types::{COUNT, ColumnType};
use super::{Cell, Spout, Table};
use crate::{Cause, Error};

/// Writes a header and all rows. `name` is what an error calls the destination.
pub fn write_delimited(
    table: &Table<'_>,
    separator: u8,
    sink: &mut (dyn Write + Send),
    name: &Path,
) -> Result<(), Error> {
    write_separated(table, None, separator, Spout { sink: &mut *sink, name })?;
    sink.flush().map_err(|error| Cause::from(error).in_file(name))
}

/// Writes a header, and all rows or those of one hosted partition.
pub(super) fn write_separated(
    table: &Table<'_>,
    part: Option<usize>,
    separator: u8,
    mut spout: Spout<'_>,
) -> Result<(), Error> {
    let mut header = Vec::new();
    let names: Vec<Cell<'_>> = table.columns().iter().map(|name| Cell::Text(name.into())).collect();
    append_row(&names, separator, &mut header);
    spout.write(&header)?;
    write_lines(table, part, spout, |row, bytes| {
        append_row(row, separator, bytes);
        Ok(())
    })
}

/// JSON has no infinity, so that is a string, which its readers take for a float.
pub(super) fn write_json(table: &Table<'_>, part: Option<usize>, spout: Spout<'_>) -> Result<(), Error> {
    let keys: Vec<String> = table.columns().iter().map(|name| format!("{}:", serde_json::json!(name))).collect();
    write_lines(table, part, spout, |row, bytes| {
        for (at, cell) in row.iter().enumerate() {
            bytes.push(if at == 0 { b'{' } else { b',' });
            bytes.extend_from_slice(keys[at].as_bytes());
            let written = match *cell {
                Cell::Integer(_) if table.types[at] == ColumnType::Text => {
                    serde_json::to_writer(&mut *bytes, &cell.to_string())
                }
                Cell::Float(number) if !number.is_finite() => serde_json::to_writer(&mut *bytes, spelled(number)),
                _ => serde_json::to_writer(&mut *bytes, cell),
            };
            written.map_err(|error| Error::Row(error.to_string()))?;
        }
        bytes.extend_from_slice(b"}\n");
        Ok(())
    })
}

/// No header and no quotes, and the largest value where there is none.
pub(super) fn write_graphalytics(table: &Table<'_>, part: Option<usize>, spout: Spout<'_>) -> Result<(), Error> {
    write_lines(table, part, spout, |row, bytes| {
        for (cell, &column) in row.iter().zip(&table.types) {
            let text = match *cell {
                Cell::Empty if column == COUNT => i64::MAX.to_string(),
                Cell::Empty => spelled(f64::INFINITY).into(),
                Cell::Float(number) if !number.is_finite() => spelled(number).into(),
                _ => cell.to_string(),
            };
            if text.contains(char::is_whitespace) {
                return Err(Error::Row(format!("the format of Graphalytics has no place for the blank in {text:?}")));
            }
            bytes.extend_from_slice(text.as_bytes());
            bytes.push(b' ');
        }
        bytes.pop();
        bytes.push(b'\n');
        Ok(())
    })
}

fn spelled(not_finite: f64) -> &'static str {
    match not_finite {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

#[inline]
fn write_lines(
    table: &Table<'_>,
    part: Option<usize>,
    mut spout: Spout<'_>,
    append: impl Fn(&[Cell<'_>], &mut Vec<u8>) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let render = |batch, bytes: &mut Vec<u8>| {
        table.with_cells(batch, &mut |cells| {
            cells.chunks_exact(table.columns().len()).try_for_each(|row| append(row, bytes))
        })
    };
    match part {
        Some(part) => spout.take_turns(table.batches_of(part), render),
        None => spout.pour_table(table, render),
    }
}

#[inline]
fn append_row(row: &[Cell<'_>], separator: u8, bytes: &mut Vec<u8>) {
    for cell in row {
        match cell {
            Cell::Empty => {}
            Cell::Integer(number) => match u64::try_from(*number) {
                Ok(number) => bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
                Err(_) => bytes.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
            },
            Cell::Float(number) => bytes.extend_from_slice(zmij::Buffer::new().format(*number).as_bytes()),
            Cell::Text(text) => append_text(text, separator, bytes),
            Cell::Bool(_) | Cell::List(_) | Cell::Record(_) => append_text(&cell.to_string(), separator, bytes),
        }
        bytes.push(separator);
    }
    bytes.pop();
    bytes.push(b'\n');
}

/// Quotes text that would not be read back as it is.
fn append_text(text: &str, separator: u8, bytes: &mut Vec<u8>) {
    let special =
        text.bytes().fold(false, |any, byte| any | (byte == separator) | matches!(byte, b'"' | b'\n' | b'\r'));
    if special || text.starts_with([' ', '\t', '\u{feff}']) || text.ends_with([' ', '\t']) {
        bytes.push(b'"');
        bytes.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        bytes.push(b'"');
    } else {
        bytes.extend_from_slice(text.as_bytes());
    }
}
