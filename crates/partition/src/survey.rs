//! A look at a numbered graph's edges wherever they lie, from which a cut is worked out and measured.

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock};

use bytemuck::Pod;
use pregolya_exchange::{Exchange, lock};
use pregolya_graph::memory::prefetch;
use pregolya_graph::{Ascending, Buffer, EdgeChunk, Facts, Graph, Homes, Partition, with_layouts};

use crate::{Error, Numbered};

/// A graph that is to be cut. The partitions that it lies in now have nothing to do with the ones it is cut into.
pub struct Survey<'a> {
    pub(crate) exchange: &'a Exchange,
    pub(crate) facts: Facts,
    /// Whether degrees ignore direction.
    pub(crate) counts_both_ends: bool,
    pub(crate) homes: &'a Homes,
    pub(crate) shares: Vec<ShareView<'a>>,
    /// The graph, if one partition has every vertex's neighbours already.
    pub(crate) whole: Option<&'a Graph>,
    /// Otherwise, one that is made to have them.
    pub(crate) stage: OnceLock<Graph>,
    /// Out-degrees and in-degrees, at the homes.
    degrees: [OnceLock<Vec<Buffer<u32>>>; 2],
}

/// The edges of one partition, between positions in a list of ordinals.
pub(crate) struct ShareView<'a> {
    pub ordinals: Cow<'a, Ascending>,
    edges: Edges<'a>,
}

enum Edges<'a> {
    Read(&'a [EdgeChunk]),
    /// With the position of each local index, unless that would change nothing, and whether the graph is undirected.
    Built(&'a Partition, Vec<u32>, bool),
}

impl ShareView<'_> {
    /// How many masters its partition has, if it is built.
    pub fn masters(&self) -> usize {
        if let Edges::Built(partition, ..) = self.edges { partition.masters().len() } else { 0 }
    }

    /// The position of a local index among the ordinals.
    #[inline]
    pub fn name(&self, local: u32) -> u32 {
        if let Edges::Built(_, ranks, _) = &self.edges { *ranks.get(local as usize).unwrap_or(&local) } else { local }
    }

    /// Folds the chunks on all threads, and gives each thread's result. Which chunks went into which is left to chance.
    pub fn fold<T: Send>(&self, new: impl Fn() -> T + Sync, add: impl Fn(&mut T, &EdgeChunk) + Sync) -> Vec<T> {
        let idle = Mutex::new(Vec::new());
        let visit = |chunk: &EdgeChunk| {
            let taken = lock(&idle).pop();
            let mut total = taken.unwrap_or_else(&new);
            add(&mut total, chunk);
            lock(&idle).push(total);
        };
        match &self.edges {
            Edges::Read(chunks) => EdgeChunk::for_each(chunks, visit),
            &Edges::Built(partition, ref ranks, both_ways) => partition.for_each_chunk(|chunk| {
                if ranks.is_empty() && chunk.both_ways == both_ways {
                    return visit(chunk);
                }
                // The two directions of an undirected edge may be stored apart; one of them stands for both.
                let is_twin = |&[source, target]: &[u32; 2]| both_ways && !chunk.both_ways && source > target;
                let ends = chunk.ends.iter().map(|ends| ends.map(|end| self.name(end))).filter(|ends| !is_twin(ends));
                visit(&EdgeChunk { ends: ends.collect(), both_ways, ..EdgeChunk::default() });
            }),
        }
        std::mem::take(&mut *lock(&idle))
    }
}

impl<'a> Survey<'a> {
    pub(crate) fn of_rows(exchange: &'a Exchange, numbered: &'a Numbered) -> Self {
        let shares = numbered
            .shares
            .iter()
            .map(|share| ShareView { ordinals: Cow::Borrowed(&share.ordinals), edges: Edges::Read(&share.edges) });
        Self::new(exchange, numbered.facts, &numbered.homes, shares.collect(), None)
    }

    /// A survey of a graph that has its edge stream or its out-edges.
    pub fn of_graph(graph: &'a Graph) -> Self {
        let shares = graph.partitions().iter().map(|partition| {
            let (ordinals, ranks) = partition.ranks();
            ShareView {
                ordinals: Cow::Owned(ordinals),
                edges: Edges::Built(partition, ranks, graph.facts().undirected),
            }
        });
        let has_neighbours =
            |partition: &Partition| with_layouts!(partition.layouts(), layouts => layouts.in_edges().is_some());
        let is_whole = graph.exchange().partitions() == 1
            && !graph.exchange().is_linked()
            && graph.partitions().iter().all(has_neighbours);
        Self::new(graph.exchange(), *graph.facts(), graph.homes(), shares.collect(), is_whole.then_some(graph))
    }

    fn new(
        exchange: &'a Exchange,
        facts: Facts,
        homes: &'a Homes,
        shares: Vec<ShareView<'a>>,
        whole: Option<&'a Graph>,
    ) -> Self {
        Self {
            exchange,
            facts,
            homes,
            shares,
            whole,
            counts_both_ends: false,
            stage: OnceLock::new(),
            degrees: Default::default(),
        }
    }

    /// Each home's degrees, which stop at `u32::MAX`.
    pub(crate) fn degrees(&self, inward: bool) -> Result<&[Buffer<u32>], Error> {
        const AHEAD: usize = 24;
        let add = |sum: &mut u32, part: u32| *sum = sum.saturating_add(part);
        let end = usize::from(inward && !self.facts.undirected);
        if let Some(degrees) = self.degrees[end].get() {
            return Ok(degrees);
        }
        let counted = self.exchange.each(&self.shares, |share| {
            if let (Some(_), Edges::Built(partition, ..)) = (self.whole, &share.edges) {
                let starts = with_layouts!(partition.layouts(), layouts => [layouts.out_edges(), layouts.in_edges()][end].map(|edges| edges.starts()));
                return Ok(starts.unwrap_or_default().windows(2).map(|pair| (pair[1] - pair[0]).try_into().unwrap_or(u32::MAX)).collect());
            }
            let new = || Buffer::<u32>::zeroed(share.ordinals.len());
            let parts = share.fold(new, |degrees, chunk| {
                let degrees = &mut degrees[..];
                let edges = &chunk.ends[..];
                for (position, ends) in edges.iter().enumerate() {
                    edges.get(position + AHEAD).into_iter().flatten().for_each(|&later| prefetch(degrees, later as usize));
                    add(&mut degrees[ends[end] as usize], 1);
                    if (chunk.both_ways || self.counts_both_ends) && ends[0] != ends[1] {
                        add(&mut degrees[ends[1 - end] as usize], 1);
                    }
                }
            });
            let sum = parts.into_iter().reduce(|mut sum, part| {
                sum.iter_mut().zip(part.iter()).for_each(|(sum, &part)| add(sum, part));
                sum
            });
            Ok::<_, Error>(sum.unwrap_or_else(new))
        })?;
        let degrees = self.merge_at_homes(counted, 1, add)?;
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
            for (home, positions) in self.homes.split(&share.ordinals) {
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
