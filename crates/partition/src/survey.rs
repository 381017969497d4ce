//! A look at a numbered graph's edges wherever they lie, from which a cut is worked out and measured.

use std::sync::{Mutex, OnceLock, PoisonError};

use bytemuck::Pod;
use pregolya_exchange::Exchange;
use pregolya_graph::{Ascending, Buffer, EdgeChunk, Facts, Graph, Homes, Partition};

use crate::{Error, Numbered};

/// A graph that is to be cut. The partitions that it lies in now have nothing to do with the ones it is cut into.
pub struct Survey<'a> {
    pub(crate) exchange: &'a Exchange,
    pub(crate) facts: Facts,
    pub(crate) homes: &'a Homes,
    pub(crate) shares: Vec<ShareView<'a>>,
    /// The graph, if one partition has every vertex's neighbours already.
    pub(crate) whole: Option<&'a Graph>,
    /// Otherwise, one that is made to have them.
    pub(crate) stage: OnceLock<Graph>,
    /// Out-degrees and in-degrees, at the homes.
    degrees: [OnceLock<Vec<Buffer<u64>>>; 2],
}

/// The edges of one partition, between positions in a list of ordinals.
pub(crate) struct ShareView<'a> {
    pub ordinals: &'a Ascending,
    edges: Edges<'a>,
}

enum Edges<'a> {
    Read(&'a [EdgeChunk]),
    Built(&'a Partition),
}

impl ShareView<'_> {
    /// Folds the chunks on all threads, and gives each thread's result. Which chunks went into which is left to chance.
    pub fn fold<T: Send>(&self, new: impl Fn() -> T + Sync, add: impl Fn(&mut T, &EdgeChunk) + Sync) -> Vec<T> {
        let idle = Mutex::new(Vec::new());
        let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let visit = |chunk: &EdgeChunk| {
            let taken = lock().pop();
            let mut total = taken.unwrap_or_else(&new);
            add(&mut total, chunk);
            lock().push(total);
        };
        match self.edges {
            Edges::Read(chunks) => EdgeChunk::for_each(chunks, visit),
            Edges::Built(partition) => partition.for_each_chunk(visit),
        }
        std::mem::take(&mut *lock())
    }
}

impl<'a> Survey<'a> {
    pub(crate) fn of_rows(exchange: &'a Exchange, numbered: &'a Numbered) -> Self {
        let shares = numbered
            .shares
            .iter()
            .map(|share| ShareView { ordinals: &share.ordinals, edges: Edges::Read(&share.edges) });
        Self::new(exchange, numbered.facts, &numbered.homes, shares.collect(), None)
    }

    /// A survey of a graph in one partition, which has its out-edges and in-edges.
    pub fn of_graph(graph: &'a Graph) -> Result<Self, Error> {
        let [partition] = graph.partitions() else { return Err(Error::AlreadyCut) };
        let share = ShareView { ordinals: partition.masters(), edges: Edges::Built(partition) };
        Ok(Self::new(graph.exchange(), *graph.facts(), graph.homes(), vec![share], Some(graph)))
    }

    fn new(
        exchange: &'a Exchange,
        facts: Facts,
        homes: &'a Homes,
        shares: Vec<ShareView<'a>>,
        whole: Option<&'a Graph>,
    ) -> Self {
        Self { exchange, facts, homes, shares, whole, stage: OnceLock::new(), degrees: Default::default() }
    }

    /// Each home's degrees.
    pub(crate) fn degrees(&self, inward: bool) -> Result<&[Buffer<u64>], Error> {
        let end = usize::from(inward && !self.facts.undirected);
        if let Some(degrees) = self.degrees[end].get() {
            return Ok(degrees);
        }
        let counted = self.exchange.each(&self.shares, |share| {
            let new = || Buffer::<u64>::zeroed(share.ordinals.len());
            let parts = share.fold(new, |degrees, chunk| {
                let degrees = &mut degrees[..];
                for ends in chunk.ends.iter() {
                    degrees[ends[end] as usize] += 1;
                    if chunk.both_ways && ends[0] != ends[1] {
                        degrees[ends[1 - end] as usize] += 1;
                    }
                }
            });
            let sum = parts.into_iter().reduce(|mut sum, part| {
                sum.iter_mut().zip(part.iter()).for_each(|(sum, part)| *sum += part);
                sum
            });
            Ok::<_, Error>(sum.unwrap_or_else(new))
        })?;
        let degrees = self.merge_at_homes(counted, 1, |sum, part| *sum += part)?;
        Ok(self.degrees[end].get_or_init(|| degrees))
    }

    /// Takes `width` items for each endpoint of each share, and merges them into zeros at the endpoints' homes.
    pub(crate) fn merge_at_homes<T: Pod + Send + Sync>(
        &self,
        tables: Vec<Buffer<T>>,
        width: usize,
        merge: impl Fn(&mut T, T) + Sync,
    ) -> Result<Vec<Buffer<T>>, Error> {
        let (_, inboxes) = self.exchange.round(self.shares.iter().zip(tables), |(share, table), outbox| {
            for (home, positions) in self.homes.split(share.ordinals) {
                let items = Buffer::copied(&table[positions.start * width..positions.end * width]);
                outbox.send(home, (share.ordinals.slice(positions), items));
            }
            Ok::<_, Error>(())
        })?;
        self.exchange.each(self.homes.hosted.iter().zip(inboxes), |(home, inbox)| {
            let mut merged = Buffer::zeroed(home.ids.len() * width);
            for (_, (ordinals, items)) in inbox {
                let totals = &mut merged[..];
                for (position, items) in home.positions(&ordinals).zip(items.chunks(width)) {
                    totals[position * width..].iter_mut().zip(items).for_each(|(total, &item)| merge(total, item));
                }
            }
            Ok(merged)
        })
    }
}
