//! Applies a master rule that sees neighbours and loads.
//!
//! The vertices are split by id into logical *streams*, whose number depends on the graph alone. Between two barriers a
//! stream places a few of its vertices, seeing its own choices at once and the others' as of the last barrier. At the
//! barrier, the streams' additions to each partition are admitted in stream order while they fit, and the rest are tried
//! again. So threads and workers share the streams out in any way, and the assignment stays the same.

mod planning;
mod stage;

use std::cmp::Reverse;
use std::collections::VecDeque;

use itertools::{Itertools, izip};
use pregolya_graph::{Buffer, Graph, IdList, Partition, Values};
use rayon::prelude::*;

use self::planning::Planner;
use self::stage::{for_each_neighbour, share_with_mirrors};
use crate::cut::{Degrees, checked};
use crate::{Arrival, Error, MasterRule, Part, Sight, Survey, Totals};

const MOST_STREAMS: u64 = 64;

/// A graph gets a stream for each so many vertices. A small one has a single stream, and follows its rule exactly.
const VERTICES_A_STREAM: u64 = 1 << 15;

/// About how many barriers a pass has.
const BARRIERS: usize = 256;

/// Passes end once one of them lowers the cut by less than one part in this many.
const LEAST_GAIN: u64 = 50;
const UNPLACED: u16 = u16::MAX;

fn stream_len(vertices: u64) -> u64 {
    vertices.div_ceil((vertices / VERTICES_A_STREAM).clamp(1, MOST_STREAMS)).max(1)
}

/// What one partition knows while its streams run.
struct Host<'a> {
    partition: &'a Partition,
    ids: IdList,
    degrees: Buffer<u32>,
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
    /// A vertex that is larger could find every partition too full if it came late.
    heavy: f64,
    stage: &'a Graph,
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
        let (graph, exchange) = (self.stage()?, self.exchange);
        let masters = || graph.partitions().iter().map(Partition::masters);
        let (own, before) = (
            self.homes.fetch(exchange, degrees.own, masters()),
            self.homes.fetch(exchange, &degrees.before(), masters()),
        );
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
            stream.vertices().map(|vertex| rule.size(host.degrees[vertex as usize].into(), totals)).sum::<f64>()
        };
        let sizes = exchange
            .all_gather(
                hosts.iter().map(|(streams, host)| streams.iter().map(|stream| size(host, stream)).collect_vec()),
            )?
            .concat();
        let mean = sizes.iter().sum::<f64>() / totals.partitions as f64;
        totals.capacity = (mean * (1.0 + imbalance)).max((mean - 1e-6).ceil());

        let mut shared = Shared {
            rule,
            totals: *totals,
            loads: Vec::new(),
            streams: sizes.len() as f64,
            heavy: (totals.capacity - mean).max(1.0),
            stage: graph,
        };
        let current = |hosts: &[(Vec<Stream>, Host<'_>)]| {
            Values(hosts.iter().map(|(_, host)| host.placed[..host.partition.masters().len()].to_vec()).collect())
        };
        let (mut passes, mut best, mut last_cut) = (rule.passes().max(1), None, u64::MAX);
        if rule.sight() == Sight::Sketch {
            let (plans, is_final) = Planner { graph, rule, totals }.plan()?;
            for ((streams, host), plan) in hosts.iter_mut().zip(plans) {
                streams
                    .iter_mut()
                    .for_each(|stream| stream.own = stream.vertices().map(|vertex| plan[vertex as usize]).collect());
                host.placed = plan;
            }
            if self.fits(&shared, &hosts)? {
                best = Some((cut_edges(graph, &hosts)?, current(&hosts)));
                passes = if is_final { 0 } else { passes };
            }
        }
        for _ in 0..passes {
            shared.loads = vec![0.0; totals.partitions];
            for (streams, host) in &mut hosts {
                streams.par_iter_mut().for_each(|stream| stream.refill(host, &shared));
            }
            while self.barrier(&mut shared, &mut hosts)? {}
            let cut = if passes > 1 || best.is_some() { cut_edges(graph, &hosts)? } else { 0 };
            if best.as_ref().is_none_or(|(least, _)| cut < *least) {
                best = Some((cut, current(&hosts)));
            }
            if std::mem::replace(&mut last_cut, cut) <= cut + cut / LEAST_GAIN {
                break;
            }
        }
        let placed = best.map_or_else(|| current(&hosts), |(_, placed)| placed);
        Ok(graph.to_homes(placed)?.into_iter().map(Buffer::from).collect())
    }

    /// Whether no partition is past its capacity.
    fn fits(&self, Shared { rule, totals, .. }: &Shared<'_>, hosts: &[(Vec<Stream>, Host<'_>)]) -> Result<bool, Error> {
        let loads = |host: &Host<'_>, stream: &Stream| {
            let mut loads = vec![0.0; totals.partitions];
            for (vertex, &part) in stream.vertices().zip(&stream.own) {
                loads[usize::from(part)] += rule.size(host.degrees[vertex as usize].into(), totals);
            }
            loads
        };
        let local = hosts.iter().map(|(streams, host)| streams.iter().map(|stream| loads(host, stream)).collect_vec());
        let all = self.exchange.all_gather(local)?.concat();
        Ok((0..totals.partitions).all(|part| all.iter().map(|loads| loads[part]).sum::<f64>() <= totals.capacity))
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

        let moved = hosts.iter_mut().zip(&verdicts[exchange.hosted()]).map(|((streams, host), verdicts)| {
            let mut moved = Vec::new();
            streams
                .iter_mut()
                .zip(verdicts)
                .for_each(|(stream, admitted)| stream.settle(&mut host.placed, admitted, &mut moved));
            moved
        });
        let moved = moved.collect_vec();
        share_with_mirrors(shared.stage, hosts.iter_mut().map(|(_, host)| &mut host.placed), &moved)?;
        Ok(busy)
    }
}

/// How many edges have their ends in different partitions, counted from both ends.
fn cut_edges(stage: &Graph, hosts: &[(Vec<Stream>, Host<'_>)]) -> Result<u64, Error> {
    let local = hosts.iter().map(|(_, Host { partition, placed, .. })| {
        let (placed, masters) = (&placed[..], (0..partition.masters().len() as u32).into_par_iter());
        let of_master = |master: u32| {
            let mut cut = 0;
            for_each_neighbour(stage, partition, master, |other| {
                cut += u64::from(placed[other as usize] != placed[master as usize])
            });
            cut
        };
        masters.with_min_len(1 << 12).map(of_master).sum::<u64>()
    });
    Ok(stage.exchange().all_reduce(local, |a, b| a + b)?)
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

    fn refill(&mut self, host: &Host<'_>, Shared { rule, totals, heavy, .. }: &Shared<'_>) {
        let (degrees, all) = (&host.degrees[..], rule.passes() > 1);
        let (mut first, rest): (Vec<_>, Vec<_>) =
            self.vertices().partition(|&vertex| all || rule.size(degrees[vertex as usize].into(), totals) > *heavy);
        first.sort_by_key(|&vertex| Reverse(degrees[vertex as usize]));
        self.waiting.extend(first.into_iter().chain(rest));
    }

    /// Places its next vertices, and gives their sizes by partition and their number.
    fn propose(&mut self, host: &Host<'_>, shared: &Shared<'_>) -> Result<(Vec<f64>, usize), Error> {
        let Shared { rule, totals, loads, .. } = shared;
        let mut parts = vec![Part::default(); totals.partitions];
        self.added.fill(0.0);
        for _ in 0..self.own.len().div_ceil(BARRIERS) {
            let Some(vertex) = self.waiting.pop_front() else { break };
            let (index, degree) = (vertex as usize, host.degrees[vertex as usize].into());
            let size = rule.size(degree, totals);
            for (part, load, added) in izip!(&mut parts, loads, &self.added) {
                // The other streams see the same loads, and are likely to be adding about the same.
                let expected = (load + shared.streams * added).min(totals.capacity.max(load + added));
                let fits = load + added + size <= totals.capacity;
                *part = Part { neighbours: 0, load: if fits { expected } else { load + added }, fits };
            }
            let (own, placed) = (&self.own[..], &host.placed[..]);
            for_each_neighbour(shared.stage, host.partition, vertex, |other| {
                let part = own.get(other.wrapping_sub(self.first) as usize).unwrap_or(&placed[other as usize]);
                parts.get_mut(usize::from(*part)).into_iter().for_each(|part| part.neighbours += 1);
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
