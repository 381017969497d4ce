//! Numbers the ids that one partition has read, in id order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pregolya_graph::{Ascending, Bitset, Buffer, EdgeChunk, IdList, MAX_LOCAL_VERTICES};
use rayon::prelude::*;

use super::interner::{Interner, Requests, Shard, TOKEN_STRIDE, token};
use super::key::{Integer, Key};
use super::texts::sort_texts;
use super::{BATCH, Rows, Stored};
use crate::Error;

/// Rows whose ids have been replaced with their positions in a sorted list.
pub struct NumberedRows {
    /// The distinct ids, ascending.
    pub ids: IdList,
    /// The edges between positions in that list.
    pub edges: Vec<EdgeChunk>,
}

impl Rows {
    /// Sorts the ids, as text or else as numbers, which [`Rows::all_integers`] must allow.
    pub fn numbered(self, as_text: bool) -> Result<NumberedRows, Error> {
        let rows = self.count();
        let Stored { mut small, largest_small, mut tokens, .. } = std::mem::take(&mut *self.settled());
        // A table with an entry for every integer is used while it is not much larger than the edges themselves.
        if !as_text && tokens.is_empty() && u64::from(largest_small) < 16 * rows + (1 << 16) {
            return Ok(number_dense(small, largest_small as usize + 1));
        }
        small.par_iter_mut().for_each(|chunk| intern_integers(&self.interner, chunk.ends.as_flattened_mut()));
        tokens.append(&mut small);

        let (integers, texts) = self.interner.into_shards();
        let counts = integers.iter().map(|shard| shard.count).chain(texts.iter().map(|shard| shard.count));
        let token_bound = TOKEN_STRIDE * counts.max().unwrap_or(0);
        if token_bound > MAX_LOCAL_VERTICES {
            return Err(Error::TooManyIds);
        }
        let mut positions = Buffer::zeroed(token_bound);
        let ids = if as_text {
            IdList::Texts(sort_texts(integers, texts, &mut positions)?)
        } else {
            sort_integers(integers, &mut positions)
        };
        EdgeChunk::rename(&mut tokens, &positions);
        Ok(NumberedRows { ids, edges: tokens })
    }
}

fn number_dense(mut edges: Vec<EdgeChunk>, bound: usize) -> NumberedRows {
    let seen: Vec<AtomicU64> = (0..bound.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
    edges.par_iter().with_max_len(1).for_each(|chunk| {
        let seen = &seen[..];
        for &id in chunk.ends.as_flattened() {
            let (word, bit) = (id as usize / 64, 1 << (id % 64));
            if seen[word].load(Relaxed) & bit == 0 {
                seen[word].fetch_or(bit, Relaxed);
            }
        }
    });
    let seen = Bitset::from(seen.into_iter().map(AtomicU64::into_inner).collect::<Vec<_>>());
    let count = seen.count();
    if count == bound {
        return NumberedRows { ids: IdList::Naturals(Ascending::Run(0..bound as u64)), edges };
    }
    let first = seen.iter().next().unwrap_or(0);
    if first as usize + count == bound {
        edges.par_iter_mut().for_each(|chunk| chunk.ends.as_flattened_mut().iter_mut().for_each(|id| *id -= first));
        return NumberedRows { ids: IdList::Naturals(Ascending::Run(first.into()..bound as u64)), edges };
    }
    let mut positions = Buffer::zeroed(bound);
    seen.iter().zip(0..).for_each(|(id, position)| positions[id as usize] = position);
    EdgeChunk::rename(&mut edges, &positions);
    NumberedRows { ids: IdList::Naturals(Ascending::of_bits(&seen)), edges }
}

fn intern_integers(interner: &Interner, ids: &mut [u32]) {
    let mut requests = Requests::default();
    for batch in ids.chunks_mut(2 * BATCH) {
        batch.iter().for_each(|&id| requests.push_integer(interner, id.into()));
        interner.resolve(&mut requests, batch);
    }
}

/// Sorts the ids as numbers, and writes the position of each to its token's place.
fn sort_integers(shards: Vec<Shard<Integer>>, positions: &mut [u32]) -> IdList {
    let mut keys = Buffer::<i128>::zeroed(shards.iter().map(|shard| shard.count).sum());
    let mut rest = &mut keys[..];
    let parts: Vec<_> = shards.iter().filter_map(|shard| rest.split_off_mut(..shard.count)).collect();
    parts.into_par_iter().zip(shards).enumerate().for_each(|(index, (keys, shard))| {
        for (sorted, key) in keys.iter_mut().zip(shard.keys()) {
            *sorted = key.id() << 32 | i128::from(token(index, key.number()));
        }
    });
    keys.par_sort_unstable();
    for (key, position) in keys.iter_mut().zip(0..) {
        positions[*key as u32 as usize] = position;
        *key >>= 32;
    }
    IdList::Integers(keys)
}
