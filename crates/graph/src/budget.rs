//! How much memory the edges of this process may take, and where they go beyond that.
//!
//! An array of edges that is *spilled* is a mapping of a nameless temporary file. Every pass of reading and building
//! goes through its arrays in order, or a block at a time, so the system can keep just the pages in use.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use memmap2::MmapMut;
use pregolya_exchange::lock;

/// Edges stay in memory until they take this fraction of the limit. The rest is left for the vertices.
const EDGES_SHARE: u64 = 8;

static LIMIT: AtomicU64 = AtomicU64::new(u64::MAX);
static SPILLS: AtomicBool = AtomicBool::new(false);
static HELD: Mutex<u64> = Mutex::new(0);
static FAILURE: OnceLock<String> = OnceLock::new();

/// Says how many bytes this process may allocate, and whether edges are to go to disk instead of passing that.
pub fn set(limit: u64, spills: bool) {
    LIMIT.store(limit, Relaxed);
    SPILLS.store(spills, Relaxed);
}

/// Keeps the limit, but puts no more edges on disk.
pub fn stop_spilling() {
    SPILLS.store(false, Relaxed);
}

/// Why edges that should have gone to disk could not.
pub fn spill_failure() -> Option<&'static str> {
    FAILURE.get().map(String::as_str)
}

/// Whether a layout that only saves time is worth building, if that takes so many bytes.
pub(crate) fn affords(bytes: usize) -> bool {
    (bytes as u64) < LIMIT.load(Relaxed) / if SPILLS.load(Relaxed) { EDGES_SHARE } else { 2 }
}

/// Bytes of edges that are in memory, until this is dropped.
pub(crate) struct Claim(u64);

impl Drop for Claim {
    fn drop(&mut self) {
        *lock(&HELD) -= self.0;
    }
}

pub(crate) enum Room {
    Memory(Option<Claim>),
    Disk(MmapMut),
}

pub(crate) fn room_for_edges(bytes: usize) -> Room {
    if !SPILLS.load(Relaxed) {
        return Room::Memory(None);
    }
    let mut held = lock(&HELD);
    if *held + bytes as u64 <= LIMIT.load(Relaxed) / EDGES_SHARE {
        *held += bytes as u64;
        return Room::Memory(Some(Claim(bytes as u64)));
    }
    drop(held);
    crate::memory::map_temporary(bytes).map_or_else(
        |error: io::Error| {
            FAILURE.get_or_init(|| format!("{}: {error}", std::env::temp_dir().display()));
            Room::Memory(None)
        },
        Room::Disk,
    )
}
