//! Sorts the distinct ids as text.

use pregolya_graph::memory::{huge_vec, prefetch};
use pregolya_graph::{Buffer, Texts};
use rayon::prelude::*;

use super::interner::{Shard, TOKEN_STRIDE, token};
use super::key::{Integer, Key, Text};
use crate::Error;

/// How many ids are fetched from memory at a time.
const FETCHED: usize = 128;
const BLOCK: usize = 64 * FETCHED;

/// The ids of one shard.
struct Spelt {
    bytes: Vec<u8>,
    /// Where each id starts and ends in the bytes, by its number.
    spans: Buffer<[usize; 2]>,
}

impl Spelt {
    fn of_integers(shard: Shard<Integer>) -> Self {
        let (mut bytes, mut spans) = (Vec::new(), Buffer::zeroed(shard.count));
        for key in shard.keys() {
            let start = bytes.len();
            bytes.extend_from_slice(itoa::Buffer::new().format(key.id()).as_bytes());
            spans[key.number() as usize] = [start, bytes.len()];
        }
        Self { bytes, spans }
    }

    fn of_texts(mut shard: Shard<Text>) -> Self {
        let (mut bytes, mut spans) = (std::mem::take(&mut shard.long_ids), Buffer::zeroed(shard.count));
        shard.keys().for_each(|key| spans[key.number() as usize] = key.spell(&mut bytes));
        Self { bytes, spans }
    }

    fn ids(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|&[start, end]| &self.bytes[start..end])
    }
}

/// Sorts the ids bytewise, and writes the position of each to its token's place.
pub(super) fn sort_texts(
    integers: Vec<Shard<Integer>>,
    texts: Vec<Shard<Text>>,
    positions: &mut [u32],
) -> Result<Texts, Error> {
    let mut shards: Vec<Spelt> = integers.into_par_iter().map(Spelt::of_integers).collect();
    shards.par_extend(texts.into_par_iter().with_max_len(1).map(Spelt::of_texts));
    let mut keys = keys(&shards);
    keys.par_sort_unstable();
    keys.par_chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1).for_each(|ties| {
        ties.par_sort_unstable_by_key(|&key| {
            let (shard, number) = place(&shards, key);
            let [start, end] = shard.spans[number];
            &shard.bytes[start..end]
        });
    });
    keys.iter().zip(0..).for_each(|(&key, position)| positions[key as u32 as usize] = position);
    gather(&shards, &mut keys)
}

/// For each id, the first twelve bytes in which ids can differ, and then its token.
fn keys(shards: &[Spelt]) -> Buffer<u128> {
    let first = shards.iter().find_map(|shard| shard.ids().next()).unwrap_or_default();
    let common = |len: usize, id: &[u8]| first[..len].iter().zip(id).take_while(|(a, b)| a == b).count();
    let shared = shards.par_iter().map(|shard| shard.ids().fold(first.len(), common)).min().unwrap_or(0);

    let mut keys = Buffer::zeroed(shards.iter().map(|shard| shard.spans.len()).sum());
    let mut rest = &mut keys[..];
    let parts: Vec<_> = shards.iter().filter_map(|shard| rest.split_off_mut(..shard.spans.len())).collect();
    parts.into_par_iter().zip(shards).enumerate().with_max_len(1).for_each(|(index, (keys, shard))| {
        for ((key, id), number) in keys.iter_mut().zip(shard.ids()).zip(0..) {
            let mut head = [0; 16];
            head[..12].iter_mut().zip(&id[shared..]).for_each(|(slot, &byte)| *slot = byte);
            *key = u128::from_be_bytes(head) | u128::from(token(index, number));
        }
    });
    keys
}

/// The shard and the number that a key's token names.
fn place(shards: &[Spelt], key: u128) -> (&Spelt, usize) {
    (&shards[key as u32 as usize % TOKEN_STRIDE], key as u32 as usize / TOKEN_STRIDE)
}

/// Lays the ids end to end, in the order of their keys. On the way, a key's head gives way to where its id starts.
fn gather(shards: &[Spelt], keys: &mut [u128]) -> Result<Texts, Error> {
    let mut ends = huge_vec(keys.len());
    ends.par_extend(keys.par_iter_mut().map(|key| {
        let (shard, number) = place(shards, *key);
        let [start, end] = shard.spans[number];
        *key = (start as u128) << 32 | u128::from(*key as u32);
        end - start
    }));
    let mut total = 0;
    for end in &mut ends {
        total += *end;
        *end = total;
    }
    let mut joined = huge_vec(total);
    joined.par_extend(rayon::iter::repeat_n(0, total));

    let mut rest = &mut joined[..];
    let blocks = ends.chunks(BLOCK).filter_map(|ends| {
        let first = total - rest.len();
        Some((first, ends, rest.split_off_mut(..ends.last()? - first)?))
    });
    let from = |&key: &u128| &place(shards, key).0.bytes[(key >> 32) as usize..];
    Vec::from_iter(blocks).into_par_iter().zip(keys.par_chunks(BLOCK)).for_each(|((first, ends, room), keys)| {
        let mut start = 0;
        for (keys, ends) in keys.chunks(FETCHED).zip(ends.chunks(FETCHED)) {
            keys.iter().for_each(|key| [0, 63].into_iter().for_each(|byte| prefetch(from(key), byte)));
            for (key, end) in keys.iter().zip(ends.iter().map(|end| end - first)) {
                room[start..end].copy_from_slice(&from(key)[..end - start]);
                start = end;
            }
        }
    });
    Ok(Texts::from_parts(String::from_utf8(joined).map_err(|_| Error::IdNotText)?, ends))
}
