//! A file that can be read at any place, wherever it is.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use pregolya_exchange::Attachment;
use pregolya_graph::Mapped;
use xxhash_rust::xxh3::xxh3_64;

use super::Remote;
use crate::Cause;

/// A piece stays in the L2 cache from being read to being parsed.
const LOCAL_PIECE_BYTES: usize = 256 << 10;
/// A request over the network must carry more to be worth its wait.
const REMOTE_PIECE_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Object {
    bytes: Arc<dyn Attachment>,
    /// The whole of a local file.
    mapped: Option<Mapped>,
    pub piece_bytes: usize,
}

struct Local(File, u64);

impl Attachment for Local {
    fn size(&self) -> u64 {
        self.1
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }
}

pub(super) fn local_name(path: &Path) -> &Path {
    if path == "-" { Path::new("/dev/stdin") } else { path }
}

fn open_local(path: &Path) -> io::Result<File> {
    File::open(local_name(path))
}

impl Object {
    /// The file, or else the pipe or device, that a path or URL names.
    pub fn open(path: &Path) -> io::Result<Result<Self, File>> {
        if let Some(remote) = Remote::at(path)? {
            return Ok(Ok(Self::far(Arc::new(remote.open()?))));
        }
        let file = open_local(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(Err(file));
        }
        Ok(Ok(Self { bytes: Arc::new(Local(file, metadata.len())), mapped: None, piece_bytes: LOCAL_PIECE_BYTES }))
    }

    /// A file whose [`section`](Self::section)s are mapped if it is local.
    pub fn open_to_map(path: &Path) -> io::Result<Self> {
        let object = Self::open(path)?.map_err(|_| io::Error::other("this is not a plain file"))?;
        Ok(Self { mapped: (!object.is_far()).then(|| Mapped::new(&open_local(path)?)).transpose()?, ..object })
    }

    /// All that a stream gives, in a temporary file that is mapped.
    pub fn copy_of(mut stream: impl Read) -> io::Result<Self> {
        let mut file = super::Draft::temporary()?.file;
        let len = io::copy(&mut stream, &mut file)?;
        Ok(Self {
            mapped: Some(Mapped::new(&file)?),
            bytes: Arc::new(Local(file, len)),
            piece_bytes: LOCAL_PIECE_BYTES,
        })
    }

    pub fn is_far(&self) -> bool {
        self.piece_bytes == REMOTE_PIECE_BYTES
    }

    pub fn far(bytes: Arc<dyn Attachment>) -> Self {
        Self { bytes, mapped: None, piece_bytes: REMOTE_PIECE_BYTES }
    }

    pub fn len(&self) -> u64 {
        self.bytes.size()
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.bytes.read_exact_at(buffer, offset)
    }

    /// Some of its bytes, if it has that many.
    pub fn section(&self, offset: usize, len: usize) -> io::Result<Option<Mapped>> {
        if let Some(mapped) = &self.mapped {
            return Ok(mapped.part(offset, len));
        }
        let fits = offset.checked_add(len).is_some_and(|end| end as u64 <= self.len());
        fits.then(|| Mapped::filled(len, |bytes| self.read_exact_at(bytes, offset as u64))).transpose()
    }

    /// Some of its bytes, which a file of Parquet or Arrow says are there.
    pub fn bytes(&self, offset: u64, len: usize) -> Result<Bytes, Cause> {
        let section = self.section(offset as usize, len)?;
        section.map(Bytes::from_owner).ok_or_else(|| Cause::Undecodable("it is shorter than it says".into()))
    }

    /// Its bytes from start to end.
    pub fn reader(&self) -> impl Read + Send + use<> {
        BufReader::with_capacity(self.piece_bytes / 4, Cursor(self.clone(), 0))
    }
}

struct Cursor(Object, u64);

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (self.0.len() - self.1).min(buffer.len() as u64) as usize;
        self.0.read_exact_at(&mut buffer[..len], self.1)?;
        self.1 += len as u64;
        Ok(len)
    }
}

/// All the text of a file or URL.
pub fn read_to_string(path: &Path) -> io::Result<String> {
    Object::open(path)?.map_or_else(io::read_to_string, |object| io::read_to_string(object.reader()))
}

/// A copy, in a temporary file, of input that can be read only once or only by this process.
pub struct Spool {
    /// The copy.
    pub bytes: Arc<dyn Attachment>,
    /// What [`fingerprint`](super::fingerprint) is to a file.
    pub fingerprint: String,
}

impl Spool {
    /// Copies standard input or a pipe. Any other input needs no copy.
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        let is_own = path == "-" || ["/dev/stdin", "/dev/fd", "/proc/self"].iter().any(|own| path.starts_with(own));
        if !is_own && !path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            return Ok(None);
        }
        Self::filled(|copy| io::copy(&mut open_local(path)?, copy).map(drop)).map(Some)
    }

    /// Keeps what `fill` writes.
    pub fn filled(fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Self> {
        let mut copy = super::Draft::temporary()?.file;
        let len = fill(&mut copy).and_then(|()| copy.metadata())?.len();
        let (mut hasher, mut piece, bytes) = (0, vec![0; LOCAL_PIECE_BYTES], Arc::new(Local(copy, len)));
        for offset in (0..len).step_by(piece.len()) {
            piece.truncate((len - offset) as usize);
            bytes.read_exact_at(&mut piece, offset)?;
            hasher = pregolya_graph::mix(hasher) ^ xxh3_64(&piece);
        }
        Ok(Self { bytes, fingerprint: format!("{len} bytes, hash {hasher:016x}") })
    }
}
