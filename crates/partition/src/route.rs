//! Sorts the edges that one partition has read by their owners.

use pregolya_graph::{Ascending, Bitset, Buffer, EdgeChunk, Ordinal, Placement, Role};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numbering::Share;
use crate::{Endpoint, Error, Rules, checked_partition};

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

/// One delivery for each owner that gets any edge.
pub(crate) fn route(
    share: Share,
    masters: &Placement,
    rules: &impl Rules,
    partitions: usize,
) -> Result<Vec<(usize, Delivery)>, Error> {
    let Share { ordinals, edges } = share;
    if partitions == 1 {
        let names = Ascending::Run(0..ordinals.len() as u64);
        return Ok(vec![(0, Delivery { ordinals, names, mirrors: Vec::new(), edges })]);
    }
    let endpoint =
        |name: u32| Endpoint { vertex: Ordinal(ordinals.get(name as usize)), master: masters.get(name as usize) };
    let owner =
        |source, target| checked_partition(rules.owner(endpoint(source), endpoint(target), partitions), partitions);
    let pieces: Vec<_> =
        edges.into_par_iter().map(|chunk| split(&chunk, owner, partitions)).collect::<Result<_, _>>()?;
    let mut by_owner: Vec<Vec<EdgeChunk>> = (0..partitions).map(|_| Vec::new()).collect();
    pieces.into_iter().flatten().for_each(|(owner, chunk)| by_owner[owner].push(chunk));
    let owners = by_owner.into_par_iter().enumerate().filter(|(_, edges)| !edges.is_empty());
    Ok(owners.map(|(owner, edges)| (owner, deliver(owner, edges, &ordinals, masters))).collect())
}

/// An undirected edge stays one edge where both of its directions have the same owner.
fn split(
    chunk: &EdgeChunk,
    owner: impl Fn(u32, u32) -> Result<u16, Error>,
    partitions: usize,
) -> Result<Vec<(usize, EdgeChunk)>, Error> {
    let mut groups: Vec<(Vec<[u32; 2]>, Vec<u32>)> = vec![Default::default(); 2 * partitions];
    let mut add = |owner: u16, both_ways: bool, ends, position| {
        let group = &mut groups[2 * usize::from(owner) + usize::from(both_ways)];
        group.0.push(ends);
        group.1.push(position);
    };
    for (&[source, target], position) in chunk.ends.iter().zip(0..) {
        let forward = owner(source, target)?;
        let backward = if chunk.both_ways { owner(target, source)? } else { forward };
        add(forward, chunk.both_ways && forward == backward, [source, target], position);
        if forward != backward {
            add(backward, false, [target, source], position);
        }
    }
    let groups = groups.into_iter().enumerate().filter(|(_, (ends, _))| !ends.is_empty());
    let piece = |(group, (ends, positions)): (usize, (Vec<_>, Vec<_>))| {
        (
            group / 2,
            EdgeChunk {
                ends: Buffer::copied(&ends),
                weights: chunk.weights.select(&positions),
                records: chunk.records.select(positions.iter().map(|&position| position as usize)),
                both_ways: group % 2 == 1,
            },
        )
    };
    Ok(groups.map(piece).collect())
}

fn deliver(owner: usize, edges: Vec<EdgeChunk>, ordinals: &Ascending, masters: &Placement) -> Delivery {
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
        (masters.get(name as usize) as u16, ordinals.get(name as usize), role)
    };
    Delivery {
        ordinals: used.iter().map(|name| ordinals.get(name as usize)).collect::<Vec<_>>().into(),
        names: used.iter().map(u64::from).collect::<Vec<_>>().into(),
        mirrors: used.iter().filter(|&name| masters.get(name as usize) != owner).map(mirror).collect(),
        edges,
    }
}
