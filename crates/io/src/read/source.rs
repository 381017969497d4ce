//! Hands out a file as pieces of whole rows, to many threads, in buffers that they reuse.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use pregolya_exchange::{Exchange, lock};

use super::fields::{PADDING, Separator, Text, last_row_end};
use super::scan::Body;
use crate::extension::Compression;
use crate::storage::{Listed, Object};
use crate::{Cause, Error};

/// The longest row.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;

/// How much of a file is looked at first, to see what it is.
pub(super) const HEAD_BYTES: usize = 64 << 10;
/// A piece of a stream stays in the L2 cache from being read to being parsed.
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

#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub text: Text<'a>,
    pub start: Place,
    /// How many came before it, in a [`Sequence`].
    pub number: usize,
    /// How many bytes of the file it stands for.
    pub stored_bytes: u64,
}

impl<'a> Piece<'a> {
    pub fn at(start: Place, text: Text<'a>) -> Self {
        Self { text, start, number: 0, stored_bytes: text.end as u64 }
    }
}

pub(super) trait Pieces: Sync {
    /// The next piece. Pieces are handed out in order, so all before a failed one are already being parsed.
    fn next<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<Option<Piece<'a>>, Failure>;
}

/// An open file, and as much of its start as has been looked at.
pub(super) struct Source {
    pub path: PathBuf,
    /// The file, if it can be read at any place.
    pub seekable: Option<Object>,
    stream: Stream,
    pub head: Vec<u8>,
}

struct Stream {
    /// In a mutex only so that threads may share the source.
    reader: Mutex<Box<dyn Read + Send>>,
    compression: Option<Compression>,
    /// The bytes of the file that have been read, and not yet been counted for a piece.
    consumed: Arc<AtomicU64>,
}

impl Stream {
    /// Appends up to `len` bytes, and tells whether the stream has ended.
    fn read(&mut self, len: usize, into: &mut Vec<u8>) -> Result<bool, Cause> {
        into.reserve(len);
        match (lock(&self.reader).by_ref().take(len as u64).read_to_end(into), self.compression) {
            (Ok(read), _) => Ok(read < len),
            (Err(error), Some(kind)) if error.raw_os_error().is_none() => Err(Cause::Compression(kind.name(), error)),
            (Err(error), _) => Err(error.into()),
        }
    }
}

struct Counting<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&read| _ = self.1.fetch_add(read as u64, Relaxed))
    }
}

impl Source {
    pub fn open(exchange: &Exchange, listed: &Listed, encoding: Option<&'static Encoding>) -> Result<Self, Cause> {
        let (path, consumed) = (&listed.path, Arc::<AtomicU64>::default());
        let opened = exchange.attachment(path).map_or_else(|| Object::open(path), |bytes| Ok(Ok(Object::far(bytes))));
        let (file, bytes): (_, Box<dyn Read + Send>) = match opened? {
            Ok(file) => (Some(file.clone()), Box::new(file.reader())),
            Err(stream) => (None, Box::new(stream)),
        };
        if file.as_ref().map(Object::len) != listed.len {
            let problem = "it has just changed, or the workers find another file at this path than this process does";
            return Err(Cause::Unsupported(problem.into()));
        }
        let (bytes, compression) = (Counting(bytes, Arc::clone(&consumed)), crate::extension(path).1);
        let mut reader: Box<dyn Read + Send> = match compression {
            None => Box::new(bytes),
            Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(bytes)),
            Some(Compression::Zstd) => Box::new(zstd::Decoder::new(bytes)?),
        };
        if encoding.is_some() {
            reader = Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).bom_override(true).build(reader));
        }
        Ok(Self {
            path: path.clone(),
            seekable: file.filter(|_| compression.is_none() && encoding.is_none()),
            stream: Stream { reader: reader.into(), compression, consumed },
            head: Vec::new(),
        })
    }

    /// The file in a form that can be read at any place, and is mapped if it is local.
    pub fn into_object(self) -> io::Result<Object> {
        match self.seekable {
            Some(file) if file.is_far() => Ok(file),
            Some(_) => Object::open_to_map(&self.path),
            None => Object::copy_of(self.head.chain(&mut *lock(&self.stream.reader))),
        }
    }

    /// The whole lines of the head, which grows until one of them is not blank.
    pub fn first_lines(&mut self) -> Result<&[u8], Cause> {
        let mut len = HEAD_BYTES;
        while !self.peek(len)? {
            match memchr::memrchr(b'\n', &self.head).filter(|&end| !self.head[..end].trim_ascii().is_empty()) {
                Some(end) => return Ok(&self.head[..=end]),
                None if len > MAX_LINE_BYTES => return Err(Cause::LineTooLong),
                None => len *= 4,
            }
        }
        Ok(&self.head)
    }

    /// Extends the head to `len` bytes, and tells whether that is the whole file.
    pub fn peek(&mut self, len: usize) -> Result<bool, Cause> {
        self.stream.read(len.saturating_sub(self.head.len()), &mut self.head)
    }

    /// The rows from a place in the head on, read by one thread at a time.
    pub fn sequence(&mut self, body: &Body) -> Sequence<'_> {
        let rest = self.head.split_off(self.head.len().min(body.start.byte as usize));
        let state = Mutex::new((&mut self.stream, rest, Some((body.start, 0))));
        Sequence { separator: body.separator, longest_line: body.longest_line, state }
    }

    /// Names the file and, where the cause has one, the line.
    pub fn locate(&self, (place, cause): Failure) -> Error {
        let of_a_line = !matches!(cause, Cause::System(_) | Cause::Compression(..) | Cause::Unsupported(_));
        let line = of_a_line.then(|| place.line.or_else(|| line_of(self.seekable.as_ref()?, place.byte).ok()));
        Error::File { path: self.path.clone(), line: line.flatten(), cause }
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
pub(super) struct Sequence<'s> {
    separator: Separator,
    longest_line: usize,
    /// The stream, the start of a row that has been read from it, and the place of that row until the stream ends.
    state: Mutex<(&'s mut Stream, Vec<u8>, Option<Next>)>,
}

/// Where a piece starts, and its number.
type Next = (Place, usize);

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

/// The line that holds a byte of a file. It is counted only for a message, so that reading need not count lines.
fn line_of(file: &Object, byte: u64) -> io::Result<u64> {
    let mut buffer = vec![0; file.piece_bytes];
    let mut place = Place { byte: 0, line: Some(1) };
    while place.byte < byte {
        let part = &mut buffer[..(byte - place.byte).min(file.piece_bytes as u64) as usize];
        file.read_exact_at(part, place.byte)?;
        place = place.after(part);
    }
    Ok(place.line.unwrap_or(1))
}
