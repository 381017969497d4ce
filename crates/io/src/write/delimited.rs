//! Writes a table as CSV or TSV. All threads format, and take turns to write.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use rayon::prelude::*;

use super::{Cell, Table};
use crate::rows::lock;
use crate::{Cause, Error};

/// How many batches a thread formats for one turn at writing.
const BATCHES_A_TURN: usize = 4;

/// Writes a header and all rows. `name` is what an error calls the destination.
pub fn write_delimited(
    table: &Table<'_>,
    separator: u8,
    sink: &mut (dyn Write + Send),
    name: &Path,
) -> Result<(), Error> {
    let failed = |error: std::io::Error| Cause::from(error).in_file(name);
    let mut header = Vec::new();
    let names: Vec<Cell<'_>> = table.columns().iter().map(|name| Cell::Text(name.into())).collect();
    append_row(&names, separator, &mut header);
    sink.write_all(&header).map_err(failed)?;

    let claimed = AtomicUsize::new(0);
    // The sink, and the batch whose turn it is, until a thread fails.
    let turn = (Mutex::new((sink, Some(0))), Condvar::new());
    (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).try_for_each(|_| {
        let _release = EndOnPanic(&turn);
        let mut bytes = Vec::new();
        loop {
            let first = claimed.fetch_add(BATCHES_A_TURN, Relaxed);
            if first >= table.batches() {
                return Ok::<_, Error>(());
            }
            bytes.clear();
            let formatted = (first..table.batches().min(first + BATCHES_A_TURN))
                .try_for_each(|batch| table.for_each_row_of(batch, |row| append_row(row, separator, &mut bytes)));
            let waited = turn.1.wait_while(lock(&turn.0), |(_, next)| next.is_some_and(|next| next != first));
            let (sink, next) = &mut *waited.unwrap_or_else(PoisonError::into_inner);
            if next.is_none() {
                return Ok(());
            }
            let written = formatted.and_then(|()| sink.write_all(&bytes).map_err(failed));
            *next = written.is_ok().then_some(first + BATCHES_A_TURN);
            turn.1.notify_all();
            written?;
        }
    })?;
    lock(&turn.0).0.flush().map_err(failed)
}

/// Keeps the other threads from waiting for ever for the turn of one whose user code panicked.
struct EndOnPanic<'a, S>(&'a (Mutex<(S, Option<usize>)>, Condvar));

impl<S> Drop for EndOnPanic<'_, S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.0).1 = None;
            self.0.1.notify_all();
        }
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
