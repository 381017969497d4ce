//! Numbers the ids that one partition has read, in id order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pregolya_graph::{Ascending, Bitset, Buffer, EdgeChunk, IdList, MAX_LOCAL_VERTICES, Texts};
use rayon::prelude::*;

use super::interner::{Interner, Requests, Shard, TOKEN_STRIDE, token};
use super::key::{Integer, Key, Text};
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
            sort_texts(spell(integers, texts), &mut positions)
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

/// The ids of each shard as text, with their numbers.
fn spell(integers: Vec<Shard<Integer>>, texts: Vec<Shard<Text>>) -> Vec<(Texts, Vec<u32>)> {
    let integers = integers
        .into_par_iter()
        .map(|shard| (shard.keys().map(|key| key.id().to_string()).collect(), shard.keys().map(Key::number).collect()));
    let texts = texts.into_par_iter().map(|shard| {
        let (mut texts, mut room) = (Texts::default(), Default::default());
        shard.keys().for_each(|key| texts.push(&String::from_utf8_lossy(key.id(&shard.long_ids, &mut room))));
        (texts, shard.keys().map(Key::number).collect())
    });
    integers.chain(texts).collect()
}

/// Sorts the ids bytewise, and writes the position of each to its token's place.
fn sort_texts(by_shard: Vec<(Texts, Vec<u32>)>, positions: &mut [u32]) -> IdList {
    let text = |key: u128| by_shard[key as u32 as usize % TOKEN_STRIDE].0.get(key as u32 as usize / TOKEN_STRIDE);
    let all = || by_shard.iter().flat_map(|(texts, _)| (0..texts.len()).map(|place| texts.get(place).as_bytes()));
    let first = all().next().unwrap_or_default();
    let shared =
        all().fold(first.len(), |shared, id| first[..shared].iter().zip(id).take_while(|(a, b)| a == b).count());

    // A key is the first twelve bytes in which ids can differ, and then where the id is.
    let mut keys: Vec<u128> = Vec::with_capacity(by_shard.iter().map(|(texts, _)| texts.len()).sum());
    for (index, (texts, _)) in by_shard.iter().enumerate() {
        keys.extend((0..texts.len()).map(|place| {
            let mut head = [0; 16];
            head[..12].iter_mut().zip(&texts.get(place).as_bytes()[shared..]).for_each(|(slot, &byte)| *slot = byte);
            u128::from_be_bytes(head) | u128::from(token(index, place as u32))
        }));
    }
    keys.par_sort_unstable();
    keys.par_chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1).for_each(|ties| {
        ties.par_sort_unstable_by_key(|&key| text(key));
    });
    for (&key, position) in keys.iter().zip(0..) {
        let (shard, place) = (key as u32 as usize % TOKEN_STRIDE, key as u32 as usize / TOKEN_STRIDE);
        positions[token(shard, by_shard[shard].1[place]) as usize] = position;
    }
    IdList::Texts(keys.iter().map(|&key| text(key)).collect())
}
