//! Swaps ids for tokens, on many threads.
//!
//! The table is far larger than the cache, so ids are looked up in batches, whose cache misses overlap. It is cut into
//! shards, and a thread takes each shard's lock once for a batch. Ids are always compared in full.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use foldhash::quality::RandomState;
use pregolya_graph::Buffer;
use pregolya_graph::memory::prefetch;

use super::key::{INLINE_BYTES, IdBytes, pack};
use super::lock;

/// A token is its number within its shard, times this, plus the shard.
pub(super) const SHARDS: usize = 32;

/// A short id is its packed words. A long one is its hash and where its bytes are. A free slot has no length.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    words: [u64; 3],
    len: u32,
    number: u32,
}

/// Ids that wait for their tokens. A slot's `number` is here the place of the token in the batch.
#[derive(Default)]
pub(super) struct Requests {
    by_shard: [Vec<(u64, Slot)>; SHARDS],
    long_ids: Vec<u8>,
    count: u32,
}

impl Requests {
    #[inline]
    pub fn push(&mut self, interner: &Interner, id: &[u8]) {
        let words = if id.len() <= INLINE_BYTES {
            pack(id)
        } else {
            self.long_ids.extend_from_slice(id);
            [interner.hasher.hash_one(id), (self.long_ids.len() - id.len()) as u64, 0]
        };
        let slot = Slot { words, len: id.len() as u32, number: self.count };
        let hash = hash(&interner.hasher, &slot);
        self.by_shard[shard_of(hash)].push((hash, slot));
        self.count += 1;
    }
}

#[derive(Default)]
pub(super) struct Interner {
    hasher: RandomState,
    shards: [Mutex<Shard>; SHARDS],
}

impl Interner {
    /// Writes the token of each request to its place in `tokens`, and empties the requests.
    pub fn resolve(&self, requests: &mut Requests, tokens: &mut [u32]) {
        // A shard that another thread holds is left for the second turn.
        for wait in [false, true] {
            for (index, batch) in requests.by_shard.iter_mut().enumerate().filter(|(_, batch)| !batch.is_empty()) {
                let shard = if wait { Some(lock(&self.shards[index])) } else { self.shards[index].try_lock().ok() };
                if let Some(mut shard) = shard {
                    shard.reserve(batch.len(), &self.hasher);
                    shard.resolve(batch, &requests.long_ids, |place, number| {
                        tokens[place as usize] = number.wrapping_mul(SHARDS as u32) + index as u32;
                    });
                    batch.clear();
                }
            }
        }
        requests.long_ids.clear();
        requests.count = 0;
    }

    pub fn contains(&self, id: &[u8]) -> bool {
        let mut requests = Requests::default();
        requests.push(self, id);
        requests.by_shard.iter().flatten().any(|(hash, request)| {
            let shard = lock(&self.shards[shard_of(*hash)]);
            shard.count > 0 && shard.slots[probe(&shard.slots, &shard.long_ids, *hash, request, id)].len > 0
        })
    }

    pub fn shards(&mut self) -> Vec<&Shard> {
        self.shards.iter_mut().map(|shard| &*shard.get_mut().unwrap_or_else(PoisonError::into_inner)).collect()
    }
}

/// A table with linear probing.
#[derive(Default)]
pub(super) struct Shard {
    slots: Buffer<Slot>,
    long_ids: Vec<u8>,
    pub count: usize,
}

impl Shard {
    /// Each id with its number within the shard.
    pub fn entries(&self) -> impl Iterator<Item = (IdBytes<'_>, u32)> {
        self.slots.iter().filter(|slot| slot.len > 0).map(|slot| {
            let id = match slot.len as usize {
                len @ ..=INLINE_BYTES => IdBytes::unpack(slot.words, len),
                _ => IdBytes::Long(long_id(slot, &self.long_ids)),
            };
            (id, slot.number)
        })
    }

    fn reserve(&mut self, more: usize, hasher: &RandomState) {
        let needed = (self.count + more) * 8 / 5 + 1;
        if needed <= self.slots.len() {
            return;
        }
        let old = std::mem::replace(&mut self.slots, Buffer::zeroed(needed.next_power_of_two()));
        let slots = &mut self.slots[..];
        let mask = slots.len() - 1;
        for slot in old.iter().filter(|slot| slot.len > 0) {
            let mut index = hash(hasher, slot) as usize & mask;
            while slots[index].len > 0 {
                index = (index + 1) & mask;
            }
            slots[index] = *slot;
        }
    }

    #[inline]
    fn resolve(&mut self, batch: &[(u64, Slot)], long_ids: &[u8], mut found: impl FnMut(u32, u32)) {
        const AHEAD: usize = 32;
        let slots = &mut self.slots[..];
        let mask = slots.len() - 1;
        let fetch = |slots: &[Slot], hash: u64| [0, 2].map(|next| prefetch(slots, (hash as usize & mask) + next));
        for (hash, _) in batch.iter().take(AHEAD) {
            fetch(slots, *hash);
        }
        for (position, (hash, request)) in batch.iter().enumerate() {
            if let Some((hash, _)) = batch.get(position + AHEAD) {
                fetch(slots, *hash);
            }
            if let Some((hash, _)) = batch.get(position + AHEAD / 2).filter(|_| is_long(request)) {
                prefetch(&self.long_ids, slots[*hash as usize & mask].words[1] as usize);
            }
            let slot = &mut slots[probe(slots, &self.long_ids, *hash, request, long_ids)];
            if slot.len == 0 {
                *slot = Slot { number: self.count as u32, ..*request };
                self.count += 1;
                if is_long(request) {
                    slot.words[1] = self.long_ids.len() as u64;
                    self.long_ids.extend_from_slice(long_id(request, long_ids));
                }
            }
            found(request.number, slot.number);
        }
    }
}

/// The index of the slot that holds the requested id, or of the free one where it belongs.
#[inline]
fn probe(slots: &[Slot], stored_ids: &[u8], hash: u64, request: &Slot, requested_ids: &[u8]) -> usize {
    let mask = slots.len() - 1;
    let mut index = hash as usize & mask;
    loop {
        let slot = &slots[index];
        let head = (slot.words[0] ^ request.words[0]) | u64::from(slot.len ^ request.len);
        let same = if is_long(request) {
            head == 0 && long_id(slot, stored_ids) == long_id(request, requested_ids)
        } else {
            head | (slot.words[1] ^ request.words[1]) | (slot.words[2] ^ request.words[2]) == 0
        };
        if same || slot.len == 0 {
            return index;
        }
        index = (index + 1) & mask;
    }
}

#[inline]
fn is_long(slot: &Slot) -> bool {
    slot.len as usize > INLINE_BYTES
}

#[inline]
fn long_id<'a>(slot: &Slot, long_ids: &'a [u8]) -> &'a [u8] {
    &long_ids[slot.words[1] as usize..][..slot.len as usize]
}

#[inline]
fn hash(hasher: &RandomState, slot: &Slot) -> u64 {
    let [first, middle, last] = slot.words;
    if is_long(slot) { first } else { hasher.hash_one((first, middle, last, slot.len)) }
}

#[inline]
fn shard_of(hash: u64) -> usize {
    (hash >> (64 - SHARDS.ilog2())) as usize
}
