//! Gives one partition's masters and mirrors their local indices, and renames the edges that it was sent.

use itertools::{Itertools, izip};
use pregolya_exchange::Inbox;
use pregolya_graph::{Ascending, Bitset, Buffer, EdgeChunk, MAX_LOCAL_VERTICES, Mirrors, Peer, Role, has_bit, set_bit};
use rayon::prelude::*;

use crate::Error;
use crate::route::{Copies, Piece};

const SOURCE: u8 = 1;
const TARGET: u8 = 2;

/// The edges that one partition has read for this one.
pub(crate) struct Delivery {
    pub from: usize,
    edges: Vec<EdgeChunk>,
    /// What the edges call their endpoints, and which ends each of those is.
    pub names: Ascending,
    ends: Vec<u8>,
}

impl Delivery {
    pub fn all_of(inbox: Inbox<Piece>) -> Vec<Self> {
        let by_sender = inbox.into_iter().chunk_by(|&(from, (names, _))| (from, names));
        let by_sender = by_sender
            .into_iter()
            .map(|(key, pieces)| (key, pieces.map(|(_, (_, chunk))| chunk).collect()))
            .collect_vec();
        by_sender.into_par_iter().map(|((from, names), edges)| Self::new(from, names, edges)).collect()
    }

    fn new(from: usize, names: usize, edges: Vec<EdgeChunk>) -> Self {
        let [mut sources, mut targets, mut both] = [(); 3].map(|()| Bitset::new(names));
        for chunk in &edges {
            let (sources, targets, both) = (sources.words_mut(), targets.words_mut(), both.words_mut());
            if chunk.both_ways {
                chunk.ends.as_flattened().iter().for_each(|&name| set_bit(both, name));
            } else {
                for &[source, target] in chunk.ends.iter() {
                    set_bit(sources, source);
                    set_bit(targets, target);
                }
            }
        }
        for (source, target, both) in izip!(sources.words_mut(), targets.words_mut(), both.words_mut()) {
            (*source, *target, *both) = (*source | *both, *target | *both, *source | *target | *both);
        }
        let (names, sources, targets) = (Ascending::of_bits(&both), sources.words(), targets.words());
        let ends = names
            .iter()
            .map(|name| u8::from(has_bit(sources, name)) * SOURCE + u8::from(has_bit(targets, name)) * TARGET)
            .collect();
        Self { from, edges, names, ends }
    }
}

/// The mirrors, still without the lists of mirrored masters, and the edges between local indices. It takes the ordinals
/// that each delivery's names stand for, all of those together, and the partition of the master of each.
pub(crate) fn assemble(
    (index, partitions): (usize, usize),
    masters: &Ascending,
    mut deliveries: Vec<(Delivery, Ascending)>,
    (endpoints, placed): (&Ascending, &[u16]),
    copies: Copies,
) -> Result<(Mirrors, Vec<EdgeChunk>), Error> {
    let mut ends = vec![0; endpoints.len()];
    for (delivery, ordinals) in &deliveries {
        ordinals.iter().zip(&delivery.ends).for_each(|(ordinal, end)| ends[endpoints.count_below(ordinal)] |= end);
    }
    if copies == Copies::AtBothOwners {
        // An edge from a mirror is only a copy of one at its master.
        ends.fill(TARGET);
    }
    let group = |peer: u16, ends: u8| {
        3 * usize::from(peer) + [Role::Both, Role::Source, Role::Target, Role::Both][usize::from(ends)] as usize
    };
    let mut counts = vec![0usize; 3 * partitions];
    placed.iter().zip(&ends).for_each(|(&peer, &ends)| counts[group(peer, ends)] += 1);
    counts[3 * index..][..3].fill(0);
    let mirrors: usize = counts.iter().sum();
    if masters.len() + mirrors > MAX_LOCAL_VERTICES {
        return Err(Error::TooManyVertices);
    }
    let mut starts = vec![masters.len() as u32];
    counts.iter().for_each(|&count| starts.push(starts[starts.len() - 1] + count as u32));
    let peer =
        |peer: usize| Peer { mirror_starts: std::array::from_fn(|role| starts[3 * peer + role]), ..Peer::default() };
    let peers = (0..partitions).map(peer).collect();

    let mut ordinals = Buffer::zeroed(mirrors);
    let (slots, first_mirror) = (&mut ordinals[..], masters.len());
    let locals = izip!(endpoints.iter(), placed, &ends).map(|(ordinal, &peer, &ends)| {
        if usize::from(peer) == index {
            return masters.count_below(ordinal) as u32;
        }
        let next = &mut starts[group(peer, ends)];
        slots[*next as usize - first_mirror] = ordinal;
        std::mem::replace(next, *next + 1)
    });
    let locals = &Buffer::exactly(endpoints.len(), locals)[..];
    deliveries.par_iter_mut().for_each_init(
        Buffer::<u32>::default,
        |table, (Delivery { edges, names, .. }, ordinals)| {
            if table.len() < names.span().end as usize {
                *table = Buffer::zeroed(names.span().end as usize);
            }
            let table = &mut table[..];
            names
                .iter()
                .zip(ordinals.iter())
                .for_each(|(name, ordinal)| table[name as usize] = locals[endpoints.count_below(ordinal)]);
            EdgeChunk::rename(edges, table);
        },
    );
    Ok((Mirrors { ordinals, peers }, deliveries.into_iter().flat_map(|(delivery, _)| delivery.edges).collect()))
}
