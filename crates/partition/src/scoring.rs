//! Applies a master rule that sees neighbours and loads.
//!
//! The vertices are split by id into logical *streams*, whose number depends on the graph alone. Between two barriers a
//! stream places a few of its vertices, seeing its own choices at once and the others' as of the last barrier. At the
//! barrier, the streams' additions to each partition are admitted in stream order while they fit, and the rest are tried
//! again. So threads and workers share the streams out in any way, and the assignment stays the same.

use std::cmp::Reverse;
use std::collections::VecDeque;

use itertools::{Itertools, izip};
use pregolya_graph::{
    Adjacency, Buffer, Chosen, EdgeChunk, Facts, Graph, IdList, Needs, Partition, Side, Values, Weight, with_layouts,
};
use rayon::prelude::*;

use crate::cut::{Degrees, checked};
use crate::numbering::Share;
use crate::owners::Source;
use crate::{Arrival, CutOptions, Error, MasterRule, Numbered, Part, Policy, Survey, Totals};

const MOST_STREAMS: u64 = 64;

/// A graph gets a stream for each so many vertices. A small one has a single stream, and follows its rule exactly.
const VERTICES_A_STREAM: u64 = 1 << 15;

/// About how many barriers a pass has.
const BARRIERS: usize = 256;

const UNPLACED: u16 = u16::MAX;

fn stream_len(vertices: u64) -> u64 {
    vertices.div_ceil((vertices / VERTICES_A_STREAM).clamp(1, MOST_STREAMS)).max(1)
}

/// Keeps each stream within one partition.
struct WholeStreams;

impl MasterRule for WholeStreams {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        let len = stream_len(totals.vertices);
        (vertex.vertex.0 / len * totals.partitions as u64 / totals.vertices.div_ceil(len)) as usize
    }
}

/// What one partition knows while its streams run.
struct Host<'a> {
    partition: &'a Partition,
    ids: IdList,
    degrees: Buffer<u64>,
    degrees_before: Buffer<u64>,
    /// Where each master and mirror was at the last barrier.
    placed: Buffer<u16>,
}

struct Stream {
    first: u32,
    /// Where its own vertices are now.
    own: Vec<u16>,
    waiting: VecDeque<u32>,
    /// The vertices that it has placed since the barrier, and their sizes by partition.
    proposed: Vec<u32>,
    added: Vec<f64>,
}

/// What all streams share between two barriers.
struct Shared<'a> {
    rule: &'a dyn MasterRule,
    totals: Totals,
    loads: Vec<f64>,
    streams: f64,
    undirected: bool,
}

impl Survey<'_> {
    /// The partition of each vertex, at its home. It fills in the capacity.
    pub(crate) fn score(
        &self,
        rule: &dyn MasterRule,
        degrees: &Degrees<'_>,
        totals: &mut Totals,
        imbalance: f64,
    ) -> Result<Vec<Buffer<u16>>, Error> {
        let (graph, exchange) = (self.neighbourhoods()?, self.exchange);
        let masters = || graph.partitions().iter().map(Partition::masters);
        let [own, before] = [degrees.own, &degrees.before].map(|tables| self.homes.fetch(exchange, tables, masters()));
        let hosts = izip!(graph.partitions(), self.homes.ids_of(exchange, masters())?, own?, before?).map(
            |(partition, ids, degrees, degrees_before)| Host {
                partition,
                ids,
                degrees,
                degrees_before,
                placed: Buffer::filled(partition.local_vertices(), UNPLACED),
            },
        );
        let mut hosts = hosts.map(|host| (host.streams(totals), host)).collect_vec();

        let size = |host: &Host<'_>, stream: &Stream| {
            stream.vertices().map(|vertex| rule.size(host.degrees[vertex as usize], totals)).sum::<f64>()
        };
        let sizes = exchange
            .all_gather(
                hosts.iter().map(|(streams, host)| streams.iter().map(|stream| size(host, stream)).collect_vec()),
            )?
            .concat();
        let mean = sizes.iter().sum::<f64>() / totals.partitions as f64;
        totals.capacity = (mean * (1.0 + imbalance)).max((mean - 1e-6).ceil());

        let undirected = graph.facts().undirected;
        let mut shared = Shared { rule, totals: *totals, loads: Vec::new(), streams: sizes.len() as f64, undirected };
        for _ in 0..rule.passes().max(1) {
            shared.loads = vec![0.0; totals.partitions];
            for (streams, host) in &mut hosts {
                streams.par_iter_mut().for_each(|stream| stream.refill(host, rule.passes() > 1));
            }
            while self.barrier(&mut shared, &mut hosts)? {}
        }
        let placed = hosts.into_iter().map(|(streams, _)| streams.into_iter().flat_map(|stream| stream.own).collect());
        Ok(graph.to_homes(Values(placed.collect()))?.into_iter().map(Buffer::from).collect())
    }

    /// Lets every stream place some vertices, and shares what they did. Tells whether any did.
    fn barrier(&self, shared: &mut Shared<'_>, hosts: &mut [(Vec<Stream>, Host<'_>)]) -> Result<bool, Error> {
        let exchange = self.exchange;
        let proposals = exchange.each(&mut *hosts, |(streams, host)| {
            streams.par_iter_mut().map(|stream| stream.propose(host, shared)).collect::<Result<Vec<_>, Error>>()
        })?;
        let proposals = exchange.all_gather(proposals)?;
        let busy = proposals.iter().flatten().any(|(_, count)| *count > 0);
        let mut touched = vec![false; shared.loads.len()];
        let mut admit = |added: &[f64]| {
            let admitted = izip!(added, &mut shared.loads, &mut touched).map(|(&added, load, touched)| {
                // The first stream saw the true load, so its choice stands; that also ensures progress.
                let admitted = !*touched || *load + added <= shared.totals.capacity;
                *touched |= added > 0.0;
                *load += if admitted { added } else { 0.0 };
                admitted
            });
            admitted.collect_vec()
        };
        let verdicts =
            proposals.iter().map(|streams| streams.iter().map(|(added, _)| admit(added)).collect_vec()).collect_vec();

        let (_, inboxes) = exchange.round(
            hosts.iter_mut().zip(&verdicts[exchange.hosted()]),
            |((streams, host), verdicts), outbox| {
                let mut moved = Vec::new();
                streams
                    .iter_mut()
                    .zip(verdicts)
                    .for_each(|(stream, admitted)| stream.settle(&mut host.placed, admitted, &mut moved));
                let placed = |master| host.placed[master as usize];
                host.partition
                    .mirrors()
                    .to_mirrors(Side::All, Chosen::Listed(&moved), placed, |to, update| outbox.send(to, update));
                Ok::<_, Error>(())
            },
        )?;
        exchange.each(hosts.iter_mut().zip(inboxes), |((_, host), inbox)| {
            let (mirrors, placed) = (host.partition.mirrors(), &mut host.placed[..]);
            inbox.iter().try_for_each(|(from, update)| {
                mirrors.at_mirrors(Side::All, *from, update, |mirror, part| placed[mirror as usize] = part)
            })
        })?;
        Ok(busy)
    }

    /// A graph in which each vertex has all its neighbours at its master, and each stream is within one partition.
    fn neighbourhoods(&self) -> Result<&Graph, Error> {
        if let Some(graph) = self.whole.or(self.stage.get()) {
            return Ok(graph);
        }
        let both_ways =
            |chunk: &EdgeChunk| EdgeChunk { ends: chunk.ends.clone(), both_ways: true, ..EdgeChunk::default() };
        let shares = self.shares.iter().map(|share| Share {
            ordinals: share.ordinals.clone(),
            edges: share.fold(Vec::new, |chunks, chunk| chunks.push(both_ways(chunk))).into_iter().flatten().collect(),
        });
        let facts = Facts { undirected: true, weighted: false, ..self.facts };
        let numbered =
            Numbered { facts, homes: self.homes.clone(), shares: shares.collect(), columns: Default::default() };
        let rules = Some(Policy::new("streams", WholeStreams, Source));
        let options = CutOptions { rules, ..CutOptions::into_parts(self.exchange.partitions()) };
        let mut stage = crate::build(self.exchange, numbered, &options, Needs::NONE)?;
        stage.arrange(Needs { out_edges: true, ..Needs::NONE })?;
        Ok(self.stage.get_or_init(|| stage))
    }
}

impl Host<'_> {
    fn streams(&self, totals: &Totals) -> Vec<Stream> {
        let (masters, len) = (self.partition.masters().len(), stream_len(totals.vertices) as usize);
        let stream = |first: usize| Stream {
            first: first as u32,
            own: vec![UNPLACED; len.min(masters - first)],
            waiting: VecDeque::new(),
            proposed: Vec::new(),
            added: vec![0.0; totals.partitions],
        };
        (0..masters).step_by(len).map(stream).collect()
    }
}

impl Stream {
    fn vertices(&self) -> std::ops::Range<u32> {
        self.first..self.first + self.own.len() as u32
    }

    fn refill(&mut self, host: &Host<'_>, by_falling_degree: bool) {
        self.waiting.extend(self.vertices());
        if by_falling_degree {
            self.waiting.make_contiguous().sort_by_key(|&vertex| Reverse(host.degrees[vertex as usize]));
        }
    }

    /// Places its next vertices, and gives their sizes by partition and their number.
    fn propose(&mut self, host: &Host<'_>, shared: &Shared<'_>) -> Result<(Vec<f64>, usize), Error> {
        let Shared { rule, totals, loads, .. } = shared;
        let mut parts = vec![Part::default(); totals.partitions];
        self.added.fill(0.0);
        for _ in 0..self.own.len().div_ceil(BARRIERS) {
            let Some(vertex) = self.waiting.pop_front() else { break };
            let (index, degree) = (vertex as usize, host.degrees[vertex as usize]);
            let size = rule.size(degree, totals);
            for (part, load, added) in izip!(&mut parts, loads, &self.added) {
                // The other streams see the same loads, and are likely to be adding about the same.
                let expected = (load + shared.streams * added).min(totals.capacity.max(load + added));
                *part = Part { neighbours: 0, load: expected, fits: load + added + size <= totals.capacity };
            }
            with_layouts!(host.partition.layouts(), layouts => {
                for edges in [layouts.out_edges(), layouts.in_edges().filter(|_| !shared.undirected)].into_iter().flatten() {
                    self.count_neighbours(edges, vertex, &host.placed, &mut parts);
                }
            });
            let (id, degrees_before) = (host.ids.get(index), host.degrees_before[index]);
            let arrival = Arrival { vertex: host.partition.ordinal(vertex), id, degree, degrees_before, parts: &parts };
            let chosen = checked(rule.master(&arrival, totals), totals)?;
            self.own[(vertex - self.first) as usize] = chosen;
            self.added[usize::from(chosen)] += size;
            self.proposed.push(vertex);
        }
        Ok((self.added.clone(), self.proposed.len()))
    }

    #[inline]
    fn count_neighbours<W: Weight>(&self, edges: &Adjacency<W>, vertex: u32, placed: &[u16], parts: &mut [Part]) {
        for neighbour in edges.of(vertex).iter().map(|link| link.neighbour).filter(|&neighbour| neighbour != vertex) {
            let part = self.own.get(neighbour.wrapping_sub(self.first) as usize).unwrap_or(&placed[neighbour as usize]);
            if let Some(part) = parts.get_mut(usize::from(*part)) {
                part.neighbours += 1;
            }
        }
    }

    /// Keeps the proposals for the partitions that admitted them, and takes the others back.
    fn settle(&mut self, placed: &mut [u16], admitted: &[bool], moved: &mut Vec<u32>) {
        for vertex in self.proposed.drain(..).rev() {
            let (own, placed) = (&mut self.own[(vertex - self.first) as usize], &mut placed[vertex as usize]);
            if !admitted[usize::from(*own)] {
                *own = *placed;
                self.waiting.push_front(vertex);
            } else if std::mem::replace(placed, *own) != *own {
                moved.push(vertex);
            }
        }
    }
}
