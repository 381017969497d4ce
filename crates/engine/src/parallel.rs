//! Ways for a partition program to use all threads and still do the same on any number of them.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use pregolya_exchange::{Pass, lock};
use pregolya_graph::memory::huge_vec;
use rayon::prelude::*;

/// Calls `work` on each block of `0..len`, and gives the results in order. Each thread has one `room` to work in, which
/// must not affect the results.
pub fn blocks<R, T: Send>(
    len: usize,
    block: usize,
    room: impl Fn() -> R + Sync,
    work: impl Fn(&mut R, Range<usize>) -> T + Sync,
) -> Vec<T> {
    let (count, next) = (len.div_ceil(block), AtomicUsize::new(0));
    let pass = Pass::begin(count);
    let work = |room: &mut R, items| {
        // Half of a result is of no use to the program, so it is left. The engine catches this, and nothing is printed.
        pass.is_cancelled().then(|| std::panic::resume_unwind(Box::new("the run was cancelled")));
        let result = work(room, items);
        pass.advance();
        result
    };
    let serve = |_| {
        let (mut own, claimed) =
            (None, std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < count));
        claimed
            .map(|index| (index, work(own.get_or_insert_with(&room), index * block..len.min((index + 1) * block))))
            .collect::<Vec<_>>()
    };
    let threads = 0..count.min(rayon::current_num_threads());
    let mut results =
        if count <= 1 { serve(0) } else { threads.into_par_iter().with_max_len(1).flat_map_iter(serve).collect() };
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// As [`blocks`], but `work` gets the position of each block of some items, and the block to change.
pub fn blocks_of<I: Send, R, T: Send>(
    items: &mut [I],
    block: usize,
    room: impl Fn() -> R + Sync,
    work: impl Fn(&mut R, usize, &mut [I]) -> T + Sync,
) -> Vec<T> {
    let parts: Vec<Mutex<&mut [I]>> = items.chunks_mut(block).map(Mutex::new).collect();
    blocks(parts.len(), 1, room, |room, part| work(room, part.start * block, &mut lock(&parts[part.start])))
}

/// What `item` makes of each of `0..len`.
pub fn collect<T: Send>(len: usize, item: impl Fn(u32) -> T + Sync + Send) -> Vec<T> {
    let mut items = huge_vec(len);
    items.par_extend((0..len as u32).into_par_iter().with_min_len(1 << 12).map(item));
    items
}

/// Sorts items, of which those that compare as equal must be alike.
pub fn sort<T: Ord + Send>(items: &mut [T]) {
    items.par_sort_unstable();
}

/// Sums that many threads add to at once.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Counters(Vec<AtomicU64>);

impl Counters {
    /// So many zeros.
    pub fn new(len: usize) -> Self {
        Self(collect(len, |_| AtomicU64::new(0)))
    }

    /// Adds to one.
    #[inline]
    pub fn add(&self, index: u32, amount: u64) {
        self.0[index as usize].fetch_add(amount, Relaxed);
    }

    /// One of them.
    #[inline]
    pub fn get(&self, index: u32) -> u64 {
        self.0[index as usize].load(Relaxed)
    }

    /// All the counts.
    pub fn into_vec(self) -> Vec<u64> {
        self.0.into_iter().map(AtomicU64::into_inner).collect()
    }
}
