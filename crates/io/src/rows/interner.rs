//! Swaps ids for tokens, on many threads.
//!
//! The table is far larger than the cache, so ids are looked up in batches, whose cache misses overlap. It is cut into
//! shards, and a thread takes each shard's lock once for a batch. Ids are always compared in full.

use std::sync::{Mutex, PoisonError};

use foldhash::quality::RandomState;
use pregolya_graph::Buffer;
use pregolya_graph::memory::prefetch;

use super::key::{Integer, Key, Text};
use super::lock;

const SHARDS: usize = 32;

/// The token of an id is its number within its shard, times this, plus the shard; the shards of text follow those of
/// integers.
pub(super) const TOKEN_STRIDE: usize = 2 * SHARDS;

/// How many slots are fetched at a time.
const FETCHED: usize = 128;

/// Ids that wait for their tokens. A key's number is here the place of its token in the batch.
#[derive(Default)]
pub(super) struct Requests {
    integers: [Vec<Integer>; SHARDS],
    texts: [Vec<Text>; SHARDS],
    long_ids: Vec<u8>,
    count: u32,
}

impl Requests {
    #[inline(always)]
    pub fn push_integer(&mut self, interner: &Interner, id: i128) {
        let key = Integer::new(id, self.count);
        self.integers[shard_of(key.hash(&interner.hasher))].push(key);
        self.count += 1;
    }

    #[inline(always)]
    pub fn push_text(&mut self, interner: &Interner, id: &[u8]) {
        let key = Text::new(id, self.count, &interner.hasher, &mut self.long_ids);
        self.texts[shard_of(key.hash(&interner.hasher))].push(key);
        self.count += 1;
    }
}

/// Integers and text have tables of their own, since an integer's slot is half the size.
#[derive(Default)]
pub(super) struct Interner {
    hasher: RandomState,
    integers: [Mutex<Shard<Integer>>; SHARDS],
    texts: [Mutex<Shard<Text>>; SHARDS],
}

impl Interner {
    /// Writes the token of each request to its place in `tokens`, and empties the requests.
    pub fn resolve(&self, requests: &mut Requests, tokens: &mut [u32]) {
        // A shard that another thread holds is left for the second turn.
        for wait in [false, true] {
            for shard in 0..SHARDS {
                let lookup =
                    |first_token| Lookup { hasher: &self.hasher, long_ids: &requests.long_ids, first_token, wait };
                lookup(shard).run(&self.integers[shard], &mut requests.integers[shard], tokens);
                lookup(SHARDS + shard).run(&self.texts[shard], &mut requests.texts[shard], tokens);
            }
        }
        requests.long_ids.clear();
        requests.count = 0;
    }

    /// Whether any of the requested ids is there.
    pub fn contains(&self, requests: &Requests) -> bool {
        (0..SHARDS).any(|shard| {
            lock(&self.integers[shard]).contains(&requests.integers[shard], &requests.long_ids, &self.hasher)
                || lock(&self.texts[shard]).contains(&requests.texts[shard], &requests.long_ids, &self.hasher)
        })
    }

    pub fn has_text(&self) -> bool {
        self.texts.iter().any(|shard| lock(shard).count > 0)
    }

    /// The shards of integers and of text, in the order of their tokens.
    pub fn into_shards(self) -> (Vec<Shard<Integer>>, Vec<Shard<Text>>) {
        fn open<K>(shards: [Mutex<K>; SHARDS]) -> Vec<K> {
            shards.map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner)).into()
        }
        (open(self.integers), open(self.texts))
    }
}

struct Lookup<'a> {
    hasher: &'a RandomState,
    long_ids: &'a [u8],
    first_token: usize,
    wait: bool,
}

impl Lookup<'_> {
    #[inline(never)]
    fn run<K: Key>(&self, shard: &Mutex<Shard<K>>, batch: &mut Vec<K>, tokens: &mut [u32]) {
        if batch.is_empty() {
            return;
        }
        let Some(mut shard) = (if self.wait { Some(lock(shard)) } else { shard.try_lock().ok() }) else { return };
        shard.reserve(batch.len(), self.hasher);
        let Shard { slots, long_ids, count } = &mut *shard;
        let (slots, mut homes) = (&mut slots[..], [0; FETCHED]);
        for keys in batch.chunks(FETCHED) {
            for (home, key) in homes.iter_mut().zip(keys) {
                *home = key.hash(self.hasher) as usize & (slots.len() - 1);
                prefetch(slots, *home);
            }
            homes.iter().zip(keys).for_each(|(&home, key)| key.fetch_rest(slots, home, long_ids));
            for (&home, key) in homes.iter().zip(keys) {
                let slot = &mut slots[probe(slots, long_ids, home, key, self.long_ids)];
                if slot.is_free() {
                    *slot = key.stored(*count as u32, self.long_ids, long_ids);
                    *count += 1;
                }
                tokens[key.number() as usize] = token(self.first_token, slot.number());
            }
        }
        batch.clear();
    }
}

/// A table with linear probing.
pub(super) struct Shard<K> {
    slots: Buffer<K>,
    pub long_ids: Vec<u8>,
    pub count: usize,
}

impl<K> Default for Shard<K> {
    fn default() -> Self {
        Self { slots: Buffer::default(), long_ids: Vec::new(), count: 0 }
    }
}

impl<K: Key> Shard<K> {
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.slots.iter().filter(|slot| !slot.is_free())
    }

    fn contains(&self, keys: &[K], long_ids: &[u8], hasher: &RandomState) -> bool {
        let slot = |key: &K| self.slots[probe(&self.slots, &self.long_ids, key.hash(hasher) as usize, key, long_ids)];
        self.count > 0 && keys.iter().any(|key| !slot(key).is_free())
    }

    fn reserve(&mut self, more: usize, hasher: &RandomState) {
        let needed = (self.count + more) * 8 / 5 + 1;
        if needed <= self.slots.len() {
            return;
        }
        let old = std::mem::replace(&mut self.slots, Buffer::zeroed(needed.next_power_of_two()));
        let slots = &mut self.slots[..];
        for key in old.iter().filter(|slot| !slot.is_free()) {
            slots[probe(slots, &self.long_ids, key.hash(hasher) as usize, key, &self.long_ids)] = *key;
        }
    }
}

/// The index of the slot that holds the key, or of the free one where it belongs.
#[inline(always)]
fn probe<K: Key>(slots: &[K], stored_ids: &[u8], mut index: usize, key: &K, requested_ids: &[u8]) -> usize {
    loop {
        index &= slots.len() - 1;
        if key.matches(requested_ids, &slots[index], stored_ids) || slots[index].is_free() {
            return index;
        }
        index += 1;
    }
}

/// It wraps around past the limit on ids, which is checked when they are numbered.
#[inline]
pub(super) fn token(shard: usize, number: u32) -> u32 {
    number.wrapping_mul(TOKEN_STRIDE as u32) + shard as u32
}

#[inline]
fn shard_of(hash: u64) -> usize {
    (hash >> (64 - SHARDS.ilog2())) as usize
}
