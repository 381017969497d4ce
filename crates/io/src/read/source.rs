//! Hands out a file as pieces of whole rows, to many threads, in buffers that they reuse.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flate2::read::MultiGzDecoder;

use super::fields::{PADDING, Separator, Text, last_row_end};
use crate::Cause;
use crate::rows::lock;

/// The longest row.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;

/// A piece stays in the L2 cache from being read to being parsed.
const PIECE_BYTES: usize = 256 << 10;

/// A place in the input: a byte, with its line if that is known without counting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub byte: u64,
    pub line: Option<u64>,
}

impl Place {
    /// The place after these bytes.
    pub fn after(self, bytes: &[u8]) -> Self {
        let line = self.line.map(|line| line + memchr::memchr_iter(b'\n', bytes).count() as u64);
        Self { byte: self.byte + bytes.len() as u64, line }
    }
}

pub(super) type Failure = (Place, Cause);

pub(super) struct Piece<'a> {
    pub text: Text<'a>,
    pub start: Place,
}

pub(super) trait Pieces: Sync {
    /// The next piece. Pieces are handed out in order, so all before a failed one are already being parsed.
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure>;
}

/// An open file, and as much of its start as has been looked at.
pub(super) struct Source {
    /// The file and its length, if it can be read at any place.
    pub seekable: Option<(File, u64)>,
    stream: Stream,
    pub head: Vec<u8>,
}

struct Stream {
    reader: Box<dyn Read + Send>,
    compressed: bool,
}

impl Stream {
    /// Appends up to `len` bytes, and tells whether the stream has ended.
    fn read(&mut self, len: usize, into: &mut Vec<u8>) -> Result<bool, Cause> {
        into.reserve(len);
        match self.reader.by_ref().take(len as u64).read_to_end(into) {
            Ok(read) => Ok(read < len),
            Err(error) if self.compressed && error.raw_os_error().is_none() => Err(Cause::Compression(error)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        let (_, compressed) = crate::extension(path);
        let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path })?;
        let metadata = file.metadata()?;
        let seekable = if metadata.is_file() && !compressed { Some((file.try_clone()?, metadata.len())) } else { None };
        let reader: Box<dyn Read + Send> =
            if compressed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        Ok(Self { seekable, stream: Stream { reader, compressed }, head: Vec::new() })
    }

    /// Extends the head to `len` bytes, and tells whether that is the whole file.
    pub fn peek(&mut self, len: usize) -> Result<bool, Cause> {
        self.stream.read(len.saturating_sub(self.head.len()), &mut self.head)
    }

    /// The rows from a place in the head on, read by one thread at a time.
    pub fn into_sequence(mut self, start: Place, separator: Separator) -> Sequence {
        self.head.drain(..self.head.len().min(start.byte as usize));
        Sequence { separator, state: Mutex::new((self.stream, self.head, Some(start))) }
    }
}

/// Ends `buffer[start..end]` with a line feed and padding.
pub(super) fn padded(buffer: &mut Vec<u8>, start: usize, mut end: usize) -> Text<'_> {
    if buffer.len() <= end + PADDING {
        buffer.resize(end + PADDING + 1, 0);
    }
    if end > start && buffer[end - 1] != b'\n' {
        buffer[end] = b'\n';
        end += 1;
    }
    Text { bytes: &buffer[start..], end: end - start }
}

/// Input that can only be read from start to end: compressed, a pipe, or with line ends within quotes.
pub(super) struct Sequence {
    separator: Separator,
    /// The stream, the start of a row that has been read from it, and the place of that row until the stream ends.
    state: Mutex<(Stream, Vec<u8>, Option<Place>)>,
}

impl Pieces for Sequence {
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure> {
        let (stream, carried, place) = &mut *lock(&self.state);
        let Some(start) = place.take() else { return Ok(None) };
        buffer.clear();
        buffer.append(carried);
        let end = loop {
            if stream.read(PIECE_BYTES.max(buffer.len()), buffer).map_err(|cause| (start, cause))? {
                break buffer.len();
            }
            if let Some(end) = last_row_end(buffer, self.separator) {
                carried.extend_from_slice(&buffer[end..]);
                *place = Some(start.after(&buffer[..end]));
                break end;
            }
            if buffer.len() > MAX_LINE_BYTES {
                return Err((start, Cause::LineTooLong));
            }
        };
        Ok(Some(Piece { text: padded(buffer, 0, end), start }))
    }
}

/// The lines of a file that start within a range of its bytes.
pub(super) struct Split<'a> {
    file: &'a File,
    file_len: u64,
    /// Where the first row of the whole file starts.
    first_row: u64,
    next: AtomicU64,
    end: u64,
}

impl<'a> Split<'a> {
    /// Split `index` of `count` of the rows in `rows`, which reach to the end of the file.
    pub fn new(file: &'a File, rows: Range<u64>, index: usize, count: usize) -> Self {
        let len = u128::from(rows.end.saturating_sub(rows.start));
        let bound = |index: usize| rows.start + (len * index as u128 / count as u128) as u64;
        Self { file, file_len: rows.end, first_row: rows.start, next: bound(index).into(), end: bound(index + 1) }
    }

    /// Reads so that `buffer[..len]`, or as much of it as the file has, holds the bytes from `from` on.
    fn fill(&self, buffer: &mut Vec<u8>, from: u64, filled: usize, len: usize) -> io::Result<usize> {
        let len = (self.file_len - from).min(len as u64) as usize;
        buffer.resize(buffer.len().max(len), 0);
        self.file.read_exact_at(&mut buffer[filled..len], from + filled as u64)?;
        Ok(len)
    }
}

impl Pieces for Split<'_> {
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure> {
        let from = self.next.fetch_add(PIECE_BYTES as u64, Relaxed);
        if from >= self.end {
            return Ok(None);
        }
        // The byte before the range tells whether a line starts at its first byte.
        let origin = from - u64::from(from > self.first_row);
        let last = (self.end.min(from + PIECE_BYTES as u64) - 1 - origin) as usize;
        let place = |offset: usize| Place { byte: origin + offset as u64, line: None };
        let failure = |error: io::Error| (place(0), error.into());

        let mut filled = self.fill(buffer, origin, 0, last + 256).map_err(failure)?;
        let first_line = if origin == from { Some(0) } else { memchr::memchr(b'\n', &buffer[..last]).map(|at| at + 1) };
        let Some(start) = first_line else { return Ok(Some(Piece { text: padded(buffer, 0, 0), start: place(0) })) };
        let end = loop {
            if let Some(at) = memchr::memchr(b'\n', &buffer[last..filled]) {
                break last + at + 1;
            }
            if origin + filled as u64 == self.file_len {
                break filled;
            }
            if filled - last > MAX_LINE_BYTES {
                return Err((place(last), Cause::LineTooLong));
            }
            filled = self.fill(buffer, origin, filled, 2 * filled).map_err(failure)?;
        };
        Ok(Some(Piece { text: padded(buffer, start, end), start: place(start) }))
    }
}

/// The line that holds a byte of a file. It is counted only for a message, so that reading need not count lines.
pub(super) fn line_of(file: &File, byte: u64) -> io::Result<u64> {
    let mut buffer = vec![0; PIECE_BYTES];
    let mut place = Place { byte: 0, line: Some(1) };
    while place.byte < byte {
        let part = &mut buffer[..(byte - place.byte).min(PIECE_BYTES as u64) as usize];
        file.read_exact_at(part, place.byte)?;
        place = place.after(part);
    }
    Ok(place.line.unwrap_or(1))
}
