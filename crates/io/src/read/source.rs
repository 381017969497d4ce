//! A file that is open, with its compression and encoding undone, and places in it.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use pregolya_exchange::{Exchange, lock};

use super::fields::{PADDING, Text};
use crate::extension::Compression;
use crate::storage::{Listed, Object};
use crate::{Cause, Error};

/// The longest row.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;

/// How much of a file is looked at first, to see what it is.
pub(super) const HEAD_BYTES: usize = 64 << 10;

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
    /// How many came before it, in a file that is read in order.
    pub number: usize,
    /// How many bytes of the file it stands for.
    pub stored_bytes: u64,
}

impl<'a> Piece<'a> {
    pub fn at(start: Place, text: Text<'a>) -> Self {
        Self { text, start, number: 0, stored_bytes: text.end as u64 }
    }
}

/// An open file, and as much of its start as has been looked at.
pub(super) struct Source {
    pub path: PathBuf,
    /// The file, if it can be read at any place.
    pub seekable: Option<Object>,
    pub stream: Stream,
    pub head: Vec<u8>,
}

pub(super) struct Stream {
    /// In a mutex only so that threads may share the source.
    reader: Mutex<Box<dyn Read + Send>>,
    compression: Option<Compression>,
    /// The bytes of the file that have been read, and not yet been counted for a piece.
    pub consumed: Arc<AtomicU64>,
    pub is_decoded: bool,
}

impl Stream {
    /// Appends up to `len` bytes, and tells whether the stream has ended.
    pub fn read(&mut self, len: usize, into: &mut Vec<u8>) -> Result<bool, Cause> {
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
            stream: Stream { reader: reader.into(), compression, consumed, is_decoded: encoding.is_some() },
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
