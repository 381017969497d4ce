//! Where checkpoints fall among the barriers, which is all that a link needs to know of them.

use std::sync::Mutex;

use pregolya_exchange::lock;

use super::Manifest;

pub(crate) struct Marks(Mutex<Positions>);

struct Positions {
    current: u64,
    sealed: u64,
    is_new: bool,
    committed: u64,
    manifest: Option<Manifest>,
}

impl Marks {
    /// The position that a process starts at counts as a checkpoint.
    pub fn at(start: u64) -> Self {
        Self(Mutex::new(Positions { current: start, sealed: start, is_new: true, committed: start, manifest: None }))
    }

    pub fn reach(&self, position: u64) {
        lock(&self.0).current = position;
    }

    pub(super) fn seal(&self) {
        let mut positions = lock(&self.0);
        (positions.sealed, positions.is_new) = (positions.current, true);
    }

    /// Only the leader has the manifest.
    pub(super) fn commit(&self, manifest: Option<Manifest>) {
        let mut positions = lock(&self.0);
        (positions.committed, positions.manifest) = (positions.sealed, manifest);
    }

    /// The position of a checkpoint that has been begun since the last call.
    pub fn newly_sealed(&self) -> Option<u64> {
        let mut positions = lock(&self.0);
        std::mem::take(&mut positions.is_new).then_some(positions.sealed)
    }

    pub fn committed(&self) -> u64 {
        lock(&self.0).committed
    }

    /// A checkpoint that has come to count since the last call.
    pub fn take_checkpoint(&self) -> Option<(u64, Manifest)> {
        let mut positions = lock(&self.0);
        positions.manifest.take().map(|manifest| (positions.committed, manifest))
    }
}
