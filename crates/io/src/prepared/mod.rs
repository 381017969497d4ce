//! The prepared graph: a numbered and partitioned graph in one file, whose edges are mapped instead of read.
//!
//! `docs/prepared-graph.md` describes the format. Any change to it, or to [`manifest`], needs a new version.

mod manifest;
mod open;
mod rows;
mod save;

use std::io::Read;
use std::path::Path;

pub use open::Prepared;
use rayon::prelude::*;
pub use save::save_prepared;
use xxhash_rust::xxh3::xxh3_64;

const _: () =
    assert!(cfg!(all(target_endian = "little", target_pointer_width = "64")), "arrays are stored as in memory");

const MAGIC: [u8; 8] = *b"PREGOLYA";
const VERSION: u64 = 1;

/// The magic, the version, and the manifest's offset, length and checksum.
const HEADER_WORDS: usize = 5;

/// Every section starts at a multiple of this.
const ALIGNMENT: usize = 64;

/// Whether a file is meant to be a prepared graph, by its name or its first bytes.
pub fn is_prepared(path: &Path) -> bool {
    let mut start = [0; 16];
    // Looking into a pipe would take its bytes away.
    let read = path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    crate::extension(path) == ("pgl".into(), None) || read && starts_as_prepared(&start)
}

/// Text may start with the word of the magic, but has no zero byte.
pub(crate) fn starts_as_prepared(head: &[u8]) -> bool {
    head.starts_with(&MAGIC) && head.get(15) == Some(&0)
}

/// The hash of the hashes of each MiB, so that threads can share the work.
fn checksum(bytes: &[u8]) -> u64 {
    xxh3_64(bytemuck::cast_slice(&bytes.par_chunks(1 << 20).map(xxh3_64).collect::<Vec<u64>>()))
}
