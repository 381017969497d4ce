//! Writes a table as CSV or TSV.

use std::io::Write;
use std::path::Path;

use super::{Cell, Spout, Table};
use crate::{Cause, Error};

/// Writes a header and all rows. `name` is what an error calls the destination.
pub fn write_delimited(
    table: &Table<'_>,
    separator: u8,
    sink: &mut (dyn Write + Send),
    name: &Path,
) -> Result<(), Error> {
    write_rows(table, None, separator, Spout { sink: &mut *sink, name })?;
    sink.flush().map_err(|error| Cause::from(error).in_file(name))
}

/// Writes a header, and all rows or those of one hosted partition.
pub(super) fn write_rows(
    table: &Table<'_>,
    part: Option<usize>,
    separator: u8,
    mut spout: Spout<'_>,
) -> Result<(), Error> {
    let mut header = Vec::new();
    let names: Vec<Cell<'_>> = table.columns().iter().map(|name| Cell::Text(name.into())).collect();
    append_row(&names, separator, &mut header);
    spout.write(&header)?;
    let render = |batch, bytes: &mut Vec<u8>| table.for_each_row_of(batch, |row| append_row(row, separator, bytes));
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
    if special || text.starts_with([' ', '\t']) || text.ends_with([' ', '\t']) {
        bytes.push(b'"');
        bytes.extend_from_slice(text.replace('"', "\"\"").as_bytes());
        bytes.push(b'"');
    } else {
        bytes.extend_from_slice(text.as_bytes());
    }
}
