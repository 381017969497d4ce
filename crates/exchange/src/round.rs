//! The in-memory exchange: all partitions live in this process, and a batch moves without being copied.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::wire::encoded_len;
use crate::{Error, Progress, Wire};

/// Work that takes less than this is over before another thread has woken to share it.
const WORTH_SHARING: Duration = Duration::from_micros(50);

/// The batches that reached one partition in a round, each with its sender: by sender, then in the order of sending.
pub type Inbox<T> = Vec<(usize, T)>;

/// Where one partition puts its batches during a round.
#[derive(Debug)]
pub struct Outbox<T> {
    from: usize,
    partitions: usize,
    batches: Vec<(usize, T)>,
}

impl<T: Wire> Outbox<T> {
    /// An outbox with which to step partition `from` alone.
    pub fn new(from: usize, partitions: usize) -> Self {
        Self { from, partitions, batches: Vec::new() }
    }

    /// The partition that sends.
    pub fn from(&self) -> usize {
        self.from
    }

    /// How many partitions there are.
    pub fn partitions(&self) -> usize {
        self.partitions
    }

    /// Sends a batch, to be read in the next round. A partition may send to itself.
    ///
    /// # Panics
    /// If there is no partition `to`.
    pub fn send(&mut self, to: usize, batch: T) {
        assert!(to < self.partitions, "there is no partition {to}");
        self.batches.push((to, batch));
    }

    /// What was sent, each batch with its receiver.
    pub fn batches(&self) -> &[(usize, T)] {
        &self.batches
    }

    fn bytes_leaving(&self) -> Result<usize, Error> {
        self.batches.iter().filter(|(to, _)| *to != self.from).map(|(_, batch)| encoded_len(batch)).sum()
    }
}

impl<T: Wire> Outbox<Vec<T>> {
    /// Sends each item to the partition that it comes with, in one batch for each, keeping their order.
    pub fn send_sorted(&mut self, items: impl IntoIterator<Item = (usize, T)>) {
        sort_by_partition(items).for_each(|(to, batch)| self.send(to, batch));
    }
}

/// The items for each partition that has any, in their order.
pub fn sort_by_partition<T>(items: impl IntoIterator<Item = (usize, T)>) -> impl Iterator<Item = (usize, Vec<T>)> {
    let mut lists: Vec<Vec<T>> = Vec::new();
    for (to, item) in items {
        if lists.len() <= to {
            lists.resize_with(to + 1, Vec::new);
        }
        lists[to].push(item);
    }
    lists.into_iter().enumerate().filter(|(_, list)| !list.is_empty())
}

/// The meeting place of a run's partitions. Clones share their counters.
#[derive(Clone, Debug)]
pub struct Exchange {
    partitions: usize,
    bytes_sent: Arc<AtomicU64>,
    was_short: Arc<AtomicBool>,
    progress: Arc<Progress>,
}

impl Exchange {
    /// An exchange between partitions that all live in this process.
    pub fn in_memory(partitions: NonZeroUsize, progress: Arc<Progress>) -> Self {
        Self { partitions: partitions.get(), bytes_sent: Arc::default(), was_short: Arc::default(), progress }
    }

    /// How many partitions there are in all.
    pub fn partitions(&self) -> usize {
        self.partitions
    }

    /// The partitions of this process. Every per-partition list that the exchange takes or gives is in this order.
    pub fn hosted(&self) -> Range<usize> {
        0..self.partitions
    }

    /// The encoded size of all batches that have passed from one partition to another.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Relaxed)
    }

    /// The progress of the run.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Runs `step` on the state of each hosted partition, and gives what each returned and what each was sent.
    /// If several partitions fail, the error is that of the first.
    pub fn round<S, T, R, E>(
        &self,
        states: impl IntoIterator<Item = S>,
        step: impl Fn(S, &mut Outbox<T>) -> Result<R, E> + Sync,
    ) -> Result<(Vec<R>, Vec<Inbox<T>>), E>
    where
        S: Send,
        T: Wire,
        R: Send,
        E: From<Error> + Send,
    {
        let outcomes = self.each(self.hosted().zip(states), |(from, state)| {
            let mut outbox = Outbox::new(from, self.partitions);
            let result = step(state, &mut outbox)?;
            if self.partitions > 1 {
                self.bytes_sent.fetch_add(outbox.bytes_leaving()? as u64, Relaxed);
            }
            Ok::<_, E>((result, outbox))
        })?;
        let mut inboxes: Vec<Inbox<T>> = self.hosted().map(|_| Vec::new()).collect();
        let results = outcomes.into_iter().map(|(result, outbox)| {
            for (to, batch) in outbox.batches {
                inboxes[to].push((outbox.from, batch));
            }
            result
        });
        Ok((results.collect(), inboxes))
    }

    /// Runs `work` on the state of each hosted partition, with nothing sent.
    pub fn each<S: Send, R: Send, E: Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        if self.partitions == 1 {
            return states.into_iter().map(work).collect();
        }
        let (mut states, mut results, start) =
            (states.into_iter(), Vec::with_capacity(self.partitions), Instant::now());
        // After a short round, partitions take turns on this thread until the round proves long enough to share out.
        while self.was_short.load(Relaxed) && start.elapsed() < WORTH_SHARING {
            let Some(state) = states.next() else { return Ok(results) };
            results.push(work(state)?);
        }
        let rest: Vec<_> = states.collect::<Vec<S>>().into_par_iter().map(&work).collect();
        self.was_short.store(start.elapsed() < WORTH_SHARING, Relaxed);
        results.into_iter().map(Ok).chain(rest).collect()
    }

    /// Takes one value from each hosted partition, and gives those of all partitions.
    pub fn all_gather<T: Wire>(&self, values: impl IntoIterator<Item = T>) -> Result<Vec<T>, Error> {
        Ok(values.into_iter().collect())
    }

    /// Takes one value from each hosted partition, and combines those of all partitions in order.
    pub fn all_reduce<T: Wire>(
        &self,
        values: impl IntoIterator<Item = T>,
        combine: impl Fn(T, T) -> T,
    ) -> Result<T, Error> {
        values.into_iter().reduce(combine).ok_or(Error::Malformed { from: self.hosted().start })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exchange(partitions: usize) -> Exchange {
        Exchange::in_memory(NonZeroUsize::new(partitions).unwrap(), Arc::default())
    }

    #[test]
    fn batches_arrive_by_sender_then_in_sending_order_and_only_those_that_leave_are_counted() {
        let exchange = exchange(3);
        let (_, inboxes) = exchange
            .round([10u8, 20, 30], |base, outbox| {
                std::thread::sleep(2 * WORTH_SHARING);
                outbox.send(1, base + 1);
                outbox.send(1, base);
                Ok::<_, Error>(())
            })
            .unwrap();
        assert_eq!(inboxes, [vec![], vec![(0, 11), (0, 10), (1, 21), (1, 20), (2, 31), (2, 30)], vec![]]);
        assert_eq!(exchange.bytes_sent(), 4);
    }

    #[test]
    fn the_first_partition_to_fail_gives_the_error() {
        let outcome = exchange(4).each(0..4, |index| {
            std::thread::sleep(2 * WORTH_SHARING);
            if index < 2 { Ok(()) } else { Err(index) }
        });
        assert_eq!(outcome, Err(2));
    }
}
