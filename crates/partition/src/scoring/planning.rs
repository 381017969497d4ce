//! Lets a rule plan on sketches of a bounded size.
//!
//! A small graph is its own sketch. In a large one, *cells* grow around evenly spread seeds, and the rule first cuts the
//! graph of the cells. It then sees the vertices near that cut one by one, with the rest of each partition as one node.

use itertools::{Itertools, izip};
use pregolya_graph::{Buffer, Graph, Partition, mix};
use rayon::prelude::*;

use super::stage::{for_each_neighbour, share_with_mirrors};
use crate::cut::checked;
use crate::sketch::Tally;
use crate::{Error, MasterRule, Sketch, Totals};

const MOST_NODES: u64 = 1 << 17;
const MOST_CELLS: u64 = 1 << 16;
const MOST_EDGES: u64 = 1 << 19;
const MOST_GROWTH_ROUNDS: u64 = 48;
const SMOOTHING_ROUNDS: u64 = 4;
/// How far from the cut a vertex may be a node of its own, and how many times the cut is looked at so.
const BAND_WIDTH: usize = 6;
const BAND_TURNS: usize = 2;
const NONE: u32 = u32::MAX;

/// A number for each master and mirror of each hosted partition.
type Labels = Vec<Buffer<u32>>;

pub(super) struct Planner<'a> {
    /// Its masters are in ordinal order across the partitions, and have all their neighbours.
    pub graph: &'a Graph,
    pub rule: &'a dyn MasterRule,
    pub totals: &'a Totals,
}

impl Planner<'_> {
    /// The partition of each master and mirror, and whether the rule has seen every vertex at the cut.
    pub fn plan(&self) -> Result<(Vec<Buffer<u16>>, bool), Error> {
        let (vertices, partitions) = (self.totals.vertices, self.totals.partitions as u32);
        let is_small = vertices <= MOST_NODES && self.totals.edges <= 2 * MOST_EDGES;
        let mut parts = if is_small {
            self.cut_nodes(self.labels(|_, partition, local| partition.ordinal(local).0 as u32), vertices, None)?.0
        } else {
            let stride = vertices.div_ceil(MOST_CELLS);
            self.cut_nodes(self.cells(stride)?, vertices.div_ceil(stride), None)?.0
        };
        let mut seen = is_small;
        for _ in 0..if is_small { 0 } else { BAND_TURNS } {
            let Some((nodes, count)) = self.band(&parts)? else { break };
            let mut start = Vec::from_iter(0..partitions as u16);
            let own = izip!(self.graph.partitions(), &nodes, &parts).map(|(partition, nodes, parts)| {
                let masters = nodes.iter().zip(parts.iter()).take(partition.masters().len());
                masters.filter(|(node, _)| **node >= partitions).map(|(_, &part)| part as u16).collect_vec()
            });
            start.extend(self.graph.exchange().all_gather(own)?.concat());
            (parts, seen) = self.cut_nodes(nodes, count, Some(start))?;
        }
        Ok((parts.iter().map(|parts| parts.iter().map(|&part| part as u16).collect()).collect(), seen))
    }

    fn labels(&self, label: impl Fn(usize, &Partition, u32) -> u32 + Sync) -> Labels {
        let of_partition = |(index, partition): (usize, &Partition)| {
            (0..partition.local_vertices() as u32).map(|local| label(index, partition, local)).collect()
        };
        self.graph.partitions().par_iter().enumerate().map(of_partition).collect()
    }

    /// Gives every master at once any new label that `choose` finds among the old ones, and counts those.
    fn relabel(
        &self,
        labels: &mut Labels,
        keys: u64,
        choose: impl Fn(usize, &[u32], u32, &mut Tally) -> Option<u32> + Sync,
    ) -> Result<u64, Error> {
        let exchange = self.graph.exchange();
        let changed = exchange.each(
            self.graph.partitions().iter().zip(&mut *labels).enumerate(),
            |(index, (partition, labels))| {
                let (old, masters) = (&labels[..], (0..partition.masters().len() as u32).into_par_iter());
                let choose = |tally: &mut Tally, master| Some((master, choose(index, old, master, tally)?));
                let changes: Vec<(u32, u32)> = masters
                    .with_min_len(1 << 14)
                    .map_init(|| Tally::new(keys as usize), choose)
                    .flatten_iter()
                    .collect();
                changes.iter().for_each(|&(master, label)| labels[master as usize] = label);
                Ok::<_, Error>(changes.into_iter().map(|(master, _)| master).collect_vec())
            },
        )?;
        share_with_mirrors(self.graph, labels.iter_mut(), &changed)?;
        Ok(exchange.all_reduce(changed.iter().map(|changed| changed.len() as u64), |a, b| a + b)?)
    }

    fn sizes(&self, nodes: &Labels, count: u64) -> Result<Vec<u64>, Error> {
        let local = self.graph.partitions().iter().zip(nodes).map(|(partition, nodes)| {
            let mut sizes = vec![0; count as usize];
            nodes[..partition.masters().len()]
                .iter()
                .filter(|&&node| node != NONE)
                .for_each(|&node| sizes[node as usize] += 1);
            sizes
        });
        Ok(self.graph.exchange().all_reduce(local, |a: Vec<u64>, b| a.iter().zip(b).map(|(a, b)| a + b).collect())?)
    }

    /// One cell for each `stride` ordinals. A vertex joins the cell that most of its neighbours are in.
    fn cells(&self, stride: u64) -> Result<Labels, Error> {
        let (count, partitions) = (self.totals.vertices.div_ceil(stride), self.graph.partitions());
        let mut cells = self.labels(|_, partition, local| {
            let vertex = partition.ordinal(local).0;
            if vertex % stride == mix(vertex / stride) % stride { (vertex / stride) as u32 } else { NONE }
        });
        let largest = self.totals.capacity as u64 / 32;
        let (mut round, mut smoothed) = (0, 0);
        while stride > 1 && smoothed < SMOOTHING_ROUNDS {
            let sizes = self.sizes(&cells, count)?;
            let moved = self.relabel(&mut cells, count, |index, cells, master, tally| {
                let (own, luck) = (cells[master as usize], mix(partitions[index].ordinal(master).0));
                // If all moved at once, neighbours would only swap their cells.
                if own != NONE && (smoothed == 0 || (luck + round) % 2 == 0) {
                    return None;
                }
                for_each_neighbour(self.graph, &partitions[index], master, |neighbour| {
                    Some(cells[neighbour as usize])
                        .filter(|&cell| cell != NONE)
                        .into_iter()
                        .for_each(|cell| tally.add(cell, 1));
                });
                let open = tally.drain().filter(|&(cell, _)| cell == own || sizes[cell as usize] < largest);
                let best = open.max_by_key(|&(cell, votes)| (votes, cell == own, mix(luck ^ u64::from(cell))));
                best.map(|(cell, _)| cell).filter(|&cell| cell != own)
            })?;
            round += 1;
            smoothed += u64::from(smoothed > 0 || moved <= self.totals.vertices / 1024 || round >= MOST_GROWTH_ROUNDS);
        }
        Ok(self.labels(|index, partition, local| match cells[index][local as usize] {
            NONE => (partition.ordinal(local).0 / stride) as u32,
            cell => cell,
        }))
    }

    /// A node for the inside of each partition, and one for each vertex near the cut, unless those are too many.
    fn band(&self, parts: &Labels) -> Result<Option<(Labels, u64)>, Error> {
        let (partitions, mut depths) = (self.graph.partitions(), self.labels(|_, _, _| NONE));
        let (mut count, mut width) = (self.totals.partitions as u64, 0);
        while (width as usize) < BAND_WIDTH {
            let added = self.relabel(&mut depths, 0, |index, depths, master, _| {
                let (parts, mut near) = (&parts[index][..], false);
                for_each_neighbour(self.graph, &partitions[index], master, |other| {
                    near |= depths[other as usize] != NONE || parts[other as usize] != parts[master as usize];
                });
                (near && depths[master as usize] == NONE).then_some(width)
            })?;
            if count + added > MOST_NODES {
                break;
            }
            (count, width) = (count + added, width + 1);
        }
        if width == 0 {
            return Ok(None);
        }
        let near = |(partition, depths): (&Partition, &Buffer<u32>)| {
            (0..partition.masters().len() as u32).filter(|&master| depths[master as usize] < width).collect_vec()
        };
        let near = partitions.iter().zip(&depths).map(near).collect_vec();
        let counts = self.graph.exchange().all_gather(near.iter().map(Vec::len))?;
        let mut nodes = parts.clone();
        for (partition, nodes, near) in izip!(partitions, &mut nodes, &near) {
            let first = self.totals.partitions + counts[..partition.index()].iter().sum::<usize>();
            near.iter().zip(first as u32..).for_each(|(&master, node)| nodes[master as usize] = node);
        }
        share_with_mirrors(self.graph, nodes.iter_mut(), &near)?;
        Ok(Some((nodes, count)))
    }

    /// Replaces each node with the partition that the rule gives it, and tells whether the sketch had every edge.
    fn cut_nodes(&self, mut nodes: Labels, count: u64, start: Option<Vec<u16>>) -> Result<(Labels, bool), Error> {
        let (exchange, sizes) = (self.graph.exchange(), self.sizes(&nodes, count)?);
        let hosted = || self.graph.partitions().iter().zip(&nodes);
        let crossing = hosted().map(|(partition, nodes)| {
            self.crossing(partition, nodes, u64::MAX, |count: &mut u64, _| *count += 1).sum::<u64>()
        });
        let crossing = exchange.all_reduce(crossing, |a, b| a + b)?;
        let is_whole = crossing <= 2 * MOST_EDGES;
        let chance = if is_whole { u64::MAX } else { u64::MAX / crossing * MOST_EDGES };
        let (_, inboxes) = exchange.round(hosted(), |(partition, nodes), outbox| {
            let sample: Vec<_> = self.crossing(partition, nodes, chance, Vec::push).collect();
            outbox.send(0, Buffer::from(sample.concat()));
            Ok::<_, Error>(())
        })?;
        let plans = exchange.hosted().zip(inboxes).map(|(index, inbox)| {
            let edges = inbox.into_iter().flat_map(|(_, edges)| edges.to_vec()).collect_vec();
            let sketch = (index == 0).then(|| Sketch::new(sizes.clone(), &edges));
            drop(edges);
            sketch.map(|sketch| self.rule.plan(&sketch, start.clone(), self.totals))
        });
        let plan = exchange.all_reduce(plans, Option::or)?.filter(|plan| plan.len() == sizes.len());
        let plan = plan.ok_or_else(|| Error::Setting("a rule's plan must have a partition for each node".into()))?;
        plan.iter().try_for_each(|&part| checked(part.into(), self.totals).map(drop))?;
        nodes.iter_mut().flat_map(|nodes| nodes.iter_mut()).for_each(|node| *node = plan[*node as usize].into());
        Ok((nodes, is_whole))
    }

    /// Folds the edges between two nodes, each taken with a chance out of 2^64 that depends on its ends alone.
    fn crossing<T: Default + Send>(
        &self,
        partition: &Partition,
        nodes: &[u32],
        chance: u64,
        add: impl Fn(&mut T, [u32; 2]) + Send + Sync,
    ) -> impl ParallelIterator<Item = T> {
        let masters = (0..partition.masters().len() as u32).into_par_iter().with_min_len(1 << 12);
        masters.fold(T::default, move |mut total, master| {
            let (own, luck) = (nodes[master as usize], mix(partition.ordinal(master).0));
            for_each_neighbour(self.graph, partition, master, |other| {
                let taken = chance == u64::MAX || mix(luck ^ partition.ordinal(other).0) <= chance;
                if taken && own < nodes[other as usize] {
                    add(&mut total, [own, nodes[other as usize]]);
                }
            });
            total
        })
    }
}
