//! The parcels that a host has sent since the last checkpoint, in temporary files that have no name.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bytes::Bytes;

use crate::protocol::Label;

/// What a parcel counts for beside its bytes, which also bounds the memory of the index.
const ENTRY_BYTES: u64 = 4096;

pub(super) struct Log {
    limit: u64,
    /// One from each checkpoint on. There is none while the log has been dropped.
    volumes: VecDeque<Volume>,
    /// A file whose parcels are no longer needed. Writing over it is faster than filling a new one, so it is kept if it is small.
    spare: Option<File>,
}

struct Volume {
    start: u64,
    file: File,
    len: u64,
    entries: Vec<(Label, Range<u64>)>,
}

impl Log {
    pub fn new(limit: u64) -> Self {
        Self { limit, volumes: VecDeque::new(), spare: None }
    }

    /// Starts a volume at the position of a checkpoint.
    pub fn begin(&mut self, start: u64) {
        if let Some(file) = self.spare.take().or_else(|| tempfile::tempfile().ok()) {
            self.volumes.push_back(Volume { start, file, len: 0, entries: Vec::new() });
        }
    }

    /// Forgets what was sent before a checkpoint that now counts.
    pub fn trim(&mut self, position: u64) {
        while self.volumes.get(1).is_some_and(|next| next.start <= position) {
            self.spare = self
                .volumes
                .pop_front()
                .map(|volume| volume.file)
                .filter(|file| file.metadata().is_ok_and(|kept| kept.len() <= self.limit / 8));
        }
    }

    /// Past the limit, or on a full disk, the whole log is dropped until the next checkpoint.
    pub fn add(&mut self, label: Label, bytes: &[u8]) {
        let held: u64 = self.volumes.iter().map(|volume| volume.len + ENTRY_BYTES * volume.entries.len() as u64).sum();
        let Some(volume) = self.volumes.back_mut() else { return };
        if held + bytes.len() as u64 > self.limit || volume.file.write_all_at(bytes, volume.len).is_err() {
            return *self = Self::new(self.limit);
        }
        volume.entries.push((label, volume.len..volume.len + bytes.len() as u64));
        volume.len += bytes.len() as u64;
    }

    /// The parcels of a round for some partitions, unless they are gone.
    pub fn parcels(&self, position: u64, to: Range<usize>) -> Option<impl Iterator<Item = io::Result<(Label, Bytes)>>> {
        let Volume { file, entries, .. } = self.volumes.iter().rfind(|volume| volume.start <= position)?;
        let round = entries[entries.partition_point(|(label, _)| label.position < position)..].iter();
        let wanted = round
            .take_while(move |(label, _)| label.position == position)
            .filter(move |(label, _)| to.contains(&label.to));
        Some(wanted.map(|(label, range)| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            file.read_exact_at(&mut bytes, range.start).map(|()| (*label, bytes.into()))
        }))
    }
}
