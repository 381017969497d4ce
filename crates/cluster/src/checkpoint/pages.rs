//! The files of a checkpoint, as they are written and read.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};

use pregolya_exchange::Error;
use pregolya_graph::Mapped;
use pregolya_io::storage::{Draft, Storage};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::manifest::{PREFIX, Stored};
use super::retried;

/// A file that is being written, on local disk.
pub(super) struct Page {
    draft: Draft,
    hasher: Xxh3Default,
    length: u64,
    failure: Option<io::Error>,
}

impl Page {
    pub fn new(storage: &dyn Storage) -> io::Result<Self> {
        Ok(Self { draft: retried(|| storage.draft())?, hasher: Xxh3Default::new(), length: 0, failure: None })
    }

    pub fn add(&mut self, put: &dyn Fn(&mut dyn Write) -> Result<(), Error>) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(256 << 10, &mut *self);
        let written = put(&mut out).map_err(io::Error::other).and_then(|()| out.flush());
        drop(out);
        // The encoder does not pass on why a write failed.
        written.map_err(|error| self.failure.take().unwrap_or(error))
    }

    pub fn store(&mut self, storage: &dyn Storage) -> io::Result<Stored> {
        let name = format!("{PREFIX}{:032x}.data", fastrand::u128(..));
        storage.create(&name, &mut self.draft)?;
        Ok(Stored { name, length: self.length, checksum: self.hasher.digest() })
    }
}

impl Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Little enough to be still in the cache when it is hashed.
        let written = self
            .draft
            .file
            .write(&bytes[..bytes.len().min(512 << 10)])
            .map_err(|error| self.failure.insert(error).kind())?;
        self.hasher.update(&bytes[..written]);
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The records of one slot and track that are yet to be read.
#[derive(Default)]
pub(super) struct Unread(VecDeque<Mapped>);

impl Unread {
    pub fn checked(storage: &dyn Storage, files: &[Stored]) -> Result<Self, String> {
        let read = |Stored { name, length, checksum }: &Stored| {
            let file = retried(|| storage.get(name)).map_err(|error| format!("{name}: {error}"))?;
            let is_whole = file.bytes().len() as u64 == *length && xxh3_64(file.bytes()) == *checksum;
            is_whole.then_some(file).ok_or_else(|| format!("{name} fails its checksum"))
        };
        files.iter().filter(|file| file.length > 0).map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn read(&mut self, take: &mut dyn FnMut(&[u8]) -> Result<usize, Error>) -> Result<(), Error> {
        let Some(file) = self.0.pop_front() else { return take(&[]).map(drop) };
        let taken = take(file.bytes())?;
        file.part(taken, file.bytes().len() - taken)
            .filter(|rest| !rest.bytes().is_empty())
            .into_iter()
            .for_each(|rest| self.0.push_front(rest));
        Ok(())
    }
}
