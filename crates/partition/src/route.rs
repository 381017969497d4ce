//! Sorts the edges that one partition has read by their owners.

use pregolya_exchange::sort_by_partition;
use pregolya_graph::{Ascending, Bitset, Buffer, EdgeChunk, Role};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numbering::Share;
use crate::{Cut, Ends, Error};

/// The edges that one partition has read for another.
#[derive(Serialize, Deserialize)]
pub(crate) struct Delivery {
    /// The endpoints.
    pub ordinals: Ascending,
    /// What the edges call each endpoint.
    pub names: Ascending,
    /// The endpoints whose masters are not at the owner: the partition of the master, the ordinal and the role.
    pub mirrors: Vec<(u16, u64, Role)>,
    pub edges: Vec<EdgeChunk>,
}

impl Delivery {
    /// All of a share, for the partition that has all masters.
    pub fn whole(Share { ordinals, edges }: Share) -> Self {
        Self { names: Ascending::Run(0..ordinals.len() as u64), ordinals, mirrors: Vec::new(), edges }
    }
}

/// One delivery for each owner that gets any edge.
pub(crate) fn route(edges: Vec<EdgeChunk>, cut: &Cut, ends: &Ends) -> Result<Vec<(usize, Delivery)>, Error> {
    let pieces: Vec<_> = edges
        .into_par_iter()
        .map_init(Vec::new, |groups, chunk| split(&chunk, cut, ends, groups))
        .collect::<Result<_, _>>()?;
    let by_owner: Vec<_> = sort_by_partition(pieces.into_iter().flatten()).collect();
    Ok(by_owner
        .into_par_iter()
        .map(|(owner, edges)| (owner, deliver(owner, edges, &ends.ordinals, &ends.masters)))
        .collect())
}

/// Some edges of a chunk, and where they stand in it.
type Group = (Vec<[u32; 2]>, Vec<u32>);

/// An undirected edge stays one edge where both of its directions have the same owner.
fn split(chunk: &EdgeChunk, cut: &Cut, ends: &Ends, groups: &mut Vec<Group>) -> Result<Vec<(usize, EdgeChunk)>, Error> {
    const BATCH: usize = 1 << 12;
    groups.resize_with(2 * cut.totals.partitions, Group::default);
    let mut add = |owner: usize, both_ways: bool, ends, position| {
        let group = &mut groups[2 * owner + usize::from(both_ways)];
        group.0.push(ends);
        group.1.push(position);
    };
    for (edges, first) in chunk.ends.chunks(BATCH).zip((0..).step_by(BATCH)) {
        let [forward, backward] = cut.owners(ends, edges, chunk.both_ways)?;
        for (index, (&[source, target], forward)) in edges.iter().zip(forward).enumerate() {
            let (backward, position) = (backward.get(index).copied(), first + index as u32);
            add(forward, backward == Some(forward), [source, target], position);
            if let Some(backward) = backward.filter(|&backward| backward != forward) {
                add(backward, false, [target, source], position);
            }
        }
    }
    let pieces =
        groups.iter_mut().enumerate().filter(|(_, (ends, _))| !ends.is_empty()).map(|(group, (ends, positions))| {
            let piece = EdgeChunk {
                ends: Buffer::copied(ends),
                weights: chunk.weights.select(positions),
                records: chunk.records.select(positions.iter().map(|&position| position as usize)),
                both_ways: group % 2 == 1,
            };
            ends.clear();
            positions.clear();
            (group / 2, piece)
        });
    Ok(pieces.collect())
}

fn deliver(owner: usize, edges: Vec<EdgeChunk>, ordinals: &Ascending, masters: &[u16]) -> Delivery {
    let (mut sources, mut targets) = (Bitset::new(ordinals.len()), Bitset::new(ordinals.len()));
    for chunk in &edges {
        for &[source, target] in chunk.ends.iter() {
            sources.insert(source);
            targets.insert(target);
            if chunk.both_ways {
                sources.insert(target);
                targets.insert(source);
            }
        }
    }
    let used = Bitset::from(sources.words().iter().zip(targets.words()).map(|(a, b)| a | b).collect::<Vec<_>>());
    let mirror = |name: u32| {
        let role = match (sources.contains(name), targets.contains(name)) {
            (true, true) => Role::Both,
            (true, false) => Role::Source,
            (false, _) => Role::Target,
        };
        (masters[name as usize], ordinals.get(name as usize), role)
    };
    Delivery {
        ordinals: used.iter().map(|name| ordinals.get(name as usize)).collect::<Vec<_>>().into(),
        names: used.iter().map(u64::from).collect::<Vec<_>>().into(),
        mirrors: used.iter().filter(|&name| usize::from(masters[name as usize]) != owner).map(mirror).collect(),
        edges,
    }
}
