//! The *stage*: a graph in which each vertex has all its neighbours at its master, and each stream is within one
//! partition.

use bytemuck::Pod;
use pregolya_graph::{Buffer, EdgeChunk, Facts, Graph, Needs, Partition, Side, with_layouts};

use super::stream_len;
use crate::numbering::Share;
use crate::owners::Source;
use crate::{Arrival, CutOptions, Error, MasterRule, Numbered, Policy, Survey, Totals};

struct WholeStreams;

impl MasterRule for WholeStreams {
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize {
        let len = stream_len(totals.vertices);
        (vertex.vertex.0 / len * totals.partitions as u64 / totals.vertices.div_ceil(len)) as usize
    }
}

impl Survey<'_> {
    pub(super) fn stage(&self) -> Result<&Graph, Error> {
        if let Some(graph) = self.whole.or(self.stage.get()) {
            return Ok(graph);
        }
        let both_ways =
            |chunk: &EdgeChunk| EdgeChunk { ends: chunk.ends.clone(), both_ways: true, ..EdgeChunk::default() };
        let shares = self.shares.iter().map(|share| Share {
            ordinals: share.ordinals.clone().into_owned(),
            edges: share.fold(Vec::new, |chunks, chunk| chunks.push(both_ways(chunk))).into_iter().flatten().collect(),
        });
        let facts = Facts { undirected: true, weighted: false, ..self.facts };
        let numbered = Numbered {
            facts,
            homes: self.homes.clone(),
            shares: shares.collect(),
            columns: Default::default(),
            repairs: Default::default(),
        };
        let rules = Some(Policy::new("streams", WholeStreams, Source));
        let options = CutOptions { rules, ..CutOptions::into_parts(self.exchange.partitions()) };
        let mut stage = crate::build(self.exchange, numbered, &options, Needs::NONE)?;
        stage.arrange(Needs { out_edges: true, ..Needs::NONE })?;
        Ok(self.stage.get_or_init(|| stage))
    }
}

/// Visits the other end of each of a master's edges, in either direction, but not of its loops.
#[inline]
pub(super) fn for_each_neighbour(stage: &Graph, partition: &Partition, master: u32, mut visit: impl FnMut(u32)) {
    with_layouts!(partition.layouts(), layouts => {
        for edges in layouts.both_ways(stage.facts().undirected).into_iter().flatten() {
            edges.of(master).iter().map(|link| link.neighbour).filter(|&other| other != master).for_each(&mut visit);
        }
    });
}

/// Copies the values of the masters that have changed to their mirrors.
pub(super) fn share_with_mirrors<'a, T: Pod + Send + Sync>(
    stage: &Graph,
    values: impl Iterator<Item = &'a mut Buffer<T>>,
    changed: &[Vec<u32>],
) -> Result<(), Error> {
    let (exchange, hosted) = (stage.exchange(), stage.partitions().iter().zip(values));
    let (hosted, inboxes) = exchange.round(hosted.zip(changed), |((partition, values), changed), outbox| {
        let (masters, value) = ((&changed[..], partition.masters().len()), |master| values[master as usize]);
        partition.mirrors().listed_to_mirrors(Side::All, masters, value, |to, update| outbox.send(to, update));
        Ok::<_, Error>((partition, values))
    })?;
    exchange.each(hosted.into_iter().zip(inboxes), |((partition, values), inbox)| {
        let values = &mut values[..];
        inbox.iter().try_for_each(|(from, update)| {
            partition.mirrors().at_mirrors(Side::All, *from, update, |mirror, value| values[mirror as usize] = value)
        })
    })?;
    Ok(())
}
