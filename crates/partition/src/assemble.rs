//! Gives one partition's masters and mirrors their local indices, and renames the edges that it was sent.

use itertools::Itertools;
use pregolya_graph::{Ascending, Buffer, EdgeChunk, MAX_LOCAL_VERTICES, Mirrors, Peer, Role};
use rayon::prelude::*;

use crate::Error;
use crate::route::Delivery;

/// The mirrors, still without the lists of mirrored masters, and the edges between local indices.
pub(crate) fn assemble(
    masters: &Ascending,
    mut deliveries: Vec<Delivery>,
    partitions: usize,
) -> Result<(Mirrors, Vec<EdgeChunk>), Error> {
    let reported = deliveries.iter_mut().map(|delivery| std::mem::take(&mut delivery.mirrors));
    let by_ordinal = reported.kmerge_by(|a, b| a.1 < b.1).coalesce(|a, b| match (a.1 == b.1, a.2 == b.2) {
        (true, true) => Ok(a),
        (true, false) => Ok((a.0, a.1, Role::Both)),
        (false, _) => Err((a, b)),
    });
    let by_ordinal = by_ordinal.collect_vec();
    if masters.len() + by_ordinal.len() > MAX_LOCAL_VERTICES {
        return Err(Error::TooManyVertices);
    }

    let group = |&(peer, _, role): &(u16, u64, Role)| 3 * usize::from(peer) + role as usize;
    let mut starts = vec![0; 3 * partitions + 1];
    by_ordinal.iter().for_each(|mirror| starts[group(mirror) + 1] += 1);
    starts[0] = masters.len() as u32;
    (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    let peer =
        |peer: usize| Peer { mirror_starts: std::array::from_fn(|role| starts[3 * peer + role]), ..Peer::default() };
    let peers = (0..partitions).map(peer).collect();

    let mut ordinals = Buffer::zeroed(by_ordinal.len());
    let locals = by_ordinal.iter().map(|mirror| {
        let local = starts[group(mirror)];
        starts[group(mirror)] += 1;
        ordinals[local as usize - masters.len()] = mirror.1;
        (mirror.1, local)
    });
    let locals = locals.collect_vec();
    deliveries.par_iter_mut().for_each(|delivery| rename(delivery, masters, &locals));
    Ok((Mirrors { ordinals, peers }, deliveries.into_iter().flat_map(|delivery| delivery.edges).collect()))
}

/// Takes the ordinal and local index of each mirror, ascending.
fn rename(delivery: &mut Delivery, masters: &Ascending, mirrors: &[(u64, u32)]) {
    let Delivery { ordinals, names, edges, .. } = delivery;
    if ordinals == masters && *names == Ascending::Run(0..masters.len() as u64) || names.is_empty() {
        return;
    }
    let mut locals = Buffer::zeroed(names.get(names.len() - 1) as usize + 1);
    let mut known = masters.iter().zip(0..).merge(mirrors.iter().copied());
    for (ordinal, name) in ordinals.iter().zip(names.iter()) {
        locals[name as usize] = known.find(|&(other, _)| other == ordinal).map_or(0, |(_, local)| local);
    }
    EdgeChunk::rename(edges, &locals);
}
