//! Hands out a file as pieces of whole rows, to many threads, in buffers that they reuse.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pregolya_exchange::lock;

use super::fields::{Separator, last_row_end};
use super::scan::Body;
use super::source::{Failure, Piece, Place, Source, Stream, padded};
use crate::Cause;
use crate::storage::Object;

/// A piece of a stream stays in the L2 cache from being read to being parsed.
const PIECE_BYTES: usize = 256 << 10;

pub(super) trait Pieces: Sync {
    /// The next piece. Pieces are handed out in order, so all before a failed one are already being parsed.
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure>;
}

/// Input that can only be read from start to end: compressed, a pipe, or with line ends within quotes.
pub(super) struct Sequence<'s> {
    separator: Separator,
    longest_line: usize,
    /// The stream, the start of a row that has been read from it, and the place of that row until the stream ends.
    state: Mutex<(&'s mut Stream, Vec<u8>, Option<Next>)>,
}

/// Where a piece starts, and its number.
type Next = (Place, usize);

impl<'s> Sequence<'s> {
    /// The rows from a place in the head on, read by one thread at a time.
    pub fn new(source: &'s mut Source, body: &Body) -> Self {
        let rest = source.head.split_off(source.head.len().min(body.start.byte as usize));
        let state = Mutex::new((&mut source.stream, rest, Some((body.start, 0))));
        Self { separator: body.separator, longest_line: body.longest_line, state }
    }
}

impl Pieces for Sequence<'_> {
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure> {
        let (stream, carried, place) = &mut *lock(&self.state);
        let Some((start, number)) = place.take() else { return Ok(None) };
        buffer.clear();
        buffer.append(carried);
        let end = loop {
            if stream.read(PIECE_BYTES.max(buffer.len()), buffer).map_err(|cause| (start, cause))? {
                break buffer.len();
            }
            if let Some(end) = last_row_end(buffer, self.separator) {
                carried.extend_from_slice(&buffer[end..]);
                *place = Some((start.after(&buffer[..end]), number + 1));
                break end;
            }
            if buffer.len() > self.longest_line {
                return Err((start, Cause::LineTooLong));
            }
        };
        // A decoder puts this character for any bytes that it cannot read, which would make different ids the same.
        if let Some(at) =
            stream.is_decoded.then(|| memchr::memmem::find(&buffer[..end], "\u{fffd}".as_bytes())).flatten()
        {
            return Err((
                start.after(&buffer[..at]),
                Cause::Columns("this line is not in the encoding that was named".into()),
            ));
        }
        Ok(Some(Piece { text: padded(buffer, 0, end), start, number, stored_bytes: stream.consumed.swap(0, Relaxed) }))
    }
}

/// The lines of a file that start within a range of its bytes.
pub(super) struct Split<'a> {
    file: &'a Object,
    longest_line: usize,
    /// Where the first row of the whole file starts.
    first_row: u64,
    next: AtomicU64,
    end: u64,
}

impl<'a> Split<'a> {
    /// Split `index` of `count` of the rows from `first_row` on.
    pub fn new(file: &'a Object, first_row: u64, longest_line: usize, index: usize, count: usize) -> Self {
        let len = u128::from(file.len().saturating_sub(first_row));
        let bound = |index: usize| first_row + (len * index as u128 / count as u128) as u64;
        Self { file, longest_line, first_row, next: bound(index).into(), end: bound(index + 1) }
    }

    /// Reads so that `buffer[..len]`, or as much of it as the file has, holds the bytes from `from` on.
    fn fill(&self, buffer: &mut Vec<u8>, from: u64, filled: usize, len: usize) -> io::Result<usize> {
        let len = (self.file.len() - from).min(len as u64) as usize;
        buffer.resize(buffer.len().max(len), 0);
        self.file.read_exact_at(&mut buffer[filled..len], from + filled as u64)?;
        Ok(len)
    }
}

impl Pieces for Split<'_> {
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure> {
        let from = self.next.fetch_add(self.file.piece_bytes as u64, Relaxed);
        if from >= self.end {
            return Ok(None);
        }
        // The byte before the range tells whether a line starts at its first byte.
        let origin = from - u64::from(from > self.first_row);
        let last = (self.end.min(from + self.file.piece_bytes as u64) - 1 - origin) as usize;
        let place = |offset: usize| Place { byte: origin + offset as u64, line: None };
        let failure = |error: io::Error| (place(0), error.into());

        let mut filled = self.fill(buffer, origin, 0, last + 256).map_err(failure)?;
        let first_line = if origin == from { Some(0) } else { memchr::memchr(b'\n', &buffer[..last]).map(|at| at + 1) };
        let Some(start) = first_line else {
            return Ok(Some(Piece::at(place(0), padded(buffer, 0, 0))));
        };
        let end = loop {
            if let Some(at) = memchr::memchr(b'\n', &buffer[last..filled]) {
                break last + at + 1;
            }
            if origin + filled as u64 == self.file.len() {
                break filled;
            }
            if filled - last > self.longest_line {
                return Err((place(last), Cause::LineTooLong));
            }
            filled = self.fill(buffer, origin, filled, filled + 4 * (filled - last)).map_err(failure)?;
        };
        Ok(Some(Piece::at(place(start), padded(buffer, start, end))))
    }
}
