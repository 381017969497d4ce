//! Keeping masters and mirrors in step without sending ids.
//!
//! When a graph is built, each pair of partitions agrees on an order for the vertices that they share: by [`Role`],
//! then by ordinal. From then on a batch names vertices by their position in that order, in whichever of three forms
//! is smallest, and an empty batch is not sent.

use std::ops::Range;

use bytemuck::Pod;
use pregolya_exchange::Error;
use serde::{Deserialize, Serialize};

use crate::{Bitset, Buffer};

/// Which ends of its partition's edges a mirror is. The order makes each [`Side`] one range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// Only a source.
    Source,
    /// A source and a target.
    Both,
    /// Only a target.
    Target,
}

/// The mirrors that take part in a sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Those with out-edges.
    Sources,
    /// Those with in-edges.
    Targets,
    /// All.
    All,
}

impl Side {
    fn roles(self) -> Range<usize> {
        match self {
            Self::Sources => 0..2,
            Self::Targets => 1..3,
            Self::All => 0..3,
        }
    }
}

/// Some masters, each once.
#[derive(Clone, Copy)]
pub enum Chosen<'a> {
    /// A few, which then cost no look at the others.
    Listed(&'a [u32]),
    /// Many.
    Marked(&'a Bitset),
}

/// The vertices that a partition shares with one other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Peer {
    /// The local indices at which our mirrors of the peer's masters start, for each role, and where the last end.
    pub mirror_starts: [u32; 4],
    /// Our masters that the peer mirrors, in the agreed order.
    pub masters: Buffer<u32>,
    /// Where each role starts among those, and where the last ends.
    pub master_starts: [u32; 4],
}

impl Peer {
    fn mirrors(&self, side: Side) -> Range<u32> {
        self.mirror_starts[side.roles().start]..self.mirror_starts[side.roles().end]
    }

    fn pack<T: Pod>(&self, side: Side, chosen: Chosen<'_>, mut value: impl FnMut(u32) -> T) -> Option<Update<T>> {
        let masters = Some(self.masters(side.roles())).filter(|masters| !masters.is_empty())?;
        let positions = match chosen {
            Chosen::Listed(listed) => {
                let position = |master: &u32| {
                    side.roles().find_map(|role| {
                        let before = self.master_starts[role] - self.master_starts[side.roles().start];
                        Some(before + self.masters(role..role + 1).binary_search(master).ok()? as u32)
                    })
                };
                let mut positions: Vec<u32> = listed.iter().filter_map(position).collect();
                positions.sort_unstable();
                positions
            }
            Chosen::Marked(bits) => {
                (0..).zip(masters).filter(|&(_, &master)| bits.contains(master)).map(|(at, _)| at).collect()
            }
        };
        Update::new(masters.len(), positions, |at| value(masters[at as usize]))
    }

    fn masters(&self, roles: Range<usize>) -> &[u32] {
        &self.masters[self.master_starts[roles.start] as usize..self.master_starts[roles.end] as usize]
    }
}

/// Values for some of the vertices that two partitions share.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "T: Pod")]
pub struct Update<T: Pod> {
    selection: Selection,
    values: Buffer<T>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Selection {
    All,
    Bits(Bitset),
    Offsets(Buffer<u32>),
}

impl<T: Pod> Update<T> {
    /// Takes ascending positions among `shared` vertices.
    fn new(shared: usize, positions: Vec<u32>, mut value: impl FnMut(u32) -> T) -> Option<Self> {
        let mut values = Buffer::zeroed(positions.len());
        values.iter_mut().zip(&positions).for_each(|(slot, &position)| *slot = value(position));
        let selection = match positions.len() {
            0 => return None,
            count if count == shared => Selection::All,
            count if count * size_of::<u32>() <= shared.div_ceil(64) * size_of::<u64>() => {
                Selection::Offsets(positions.into())
            }
            _ => {
                let mut bits = Bitset::new(shared);
                positions.into_iter().for_each(|position| bits.insert(position));
                Selection::Bits(bits)
            }
        };
        Some(Self { selection, values })
    }

    fn apply(&self, from: usize, shared: usize, mut apply: impl FnMut(u32, T)) -> Result<(), Error> {
        let values = &self.values[..];
        let fits = |position: u32| (position as usize) < shared;
        match &self.selection {
            Selection::All if values.len() == shared => (0..).zip(values).for_each(|(at, &value)| apply(at, value)),
            Selection::Bits(bits) if bits.count() == values.len() && bits.iter().last().is_none_or(fits) => {
                bits.iter().enumerate().for_each(|(index, at)| apply(at, values[index]));
            }
            Selection::Offsets(offsets) if offsets.len() == values.len() && offsets.iter().copied().all(fits) => {
                offsets.iter().zip(values).for_each(|(&at, &value)| apply(at, value));
            }
            _ => return Err(Error::Malformed { from }),
        }
        Ok(())
    }
}

/// A partition's mirrors, and its masters that are mirrored elsewhere. Mirrors are numbered after the masters, by the
/// partition of their master and then in the agreed order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mirrors {
    /// The ordinal of each mirror.
    pub ordinals: Buffer<u64>,
    /// What is shared with each partition, this one included.
    pub peers: Vec<Peer>,
}

impl Mirrors {
    /// Whether any mirror here is on this side.
    pub fn any(&self, side: Side) -> bool {
        self.peers.iter().any(|peer| !peer.mirrors(side).is_empty())
    }

    /// The partition of a mirror's master.
    fn master_of(&self, mirror: u32) -> usize {
        self.peers.partition_point(|peer| peer.mirrors(Side::All).end <= mirror)
    }

    /// The partition of a mirror's master, and the mirror's position among the vertices that are shared with it.
    #[inline]
    pub fn address(&self, mirror: u32) -> (usize, u32) {
        let peer = self.master_of(mirror);
        (peer, mirror - self.peers[peer].mirror_starts[0])
    }

    /// The master whose mirror on partition `from` has this [`address`](Self::address).
    #[inline]
    pub fn addressed(&self, from: usize, position: u32) -> Result<u32, Error> {
        self.peers
            .get(from)
            .and_then(|peer| peer.masters.get(position as usize).copied())
            .ok_or(Error::Malformed { from })
    }

    /// Our masters that have a mirror somewhere, each once for every mirror.
    pub fn mirrored_masters(&self) -> impl Iterator<Item = u32> + '_ {
        self.peers.iter().flat_map(|peer| peer.masters.iter().copied())
    }

    /// Packs the values of some mirrors, given in ascending order, for their masters.
    pub fn to_masters<T: Pod>(
        &self,
        side: Side,
        mirrors: &[u32],
        mut value: impl FnMut(u32) -> T,
        mut send: impl FnMut(usize, Update<T>),
    ) {
        let mut rest = mirrors;
        while let Some(&first) = rest.first() {
            let to = self.master_of(first);
            let shared = self.peers[to].mirrors(side);
            let theirs =
                rest.split_off(..rest.partition_point(|&mirror| mirror < self.peers[to].mirrors(Side::All).end));
            let positions = theirs
                .into_iter()
                .flatten()
                .filter(|mirror| shared.contains(mirror))
                .map(|mirror| mirror - shared.start);
            if let Some(update) = Update::new(shared.len(), positions.collect(), |at| value(shared.start + at)) {
                send(to, update);
            }
        }
    }

    /// Unpacks what [`Self::to_masters`] sent from partition `from`: each master with its mirror's value.
    pub fn at_masters<T: Pod>(
        &self,
        side: Side,
        from: usize,
        update: &Update<T>,
        mut apply: impl FnMut(u32, T),
    ) -> Result<(), Error> {
        let masters = self.peers.get(from).ok_or(Error::Malformed { from })?.masters(side.roles());
        update.apply(from, masters.len(), |at, value| apply(masters[at as usize], value))
    }

    /// Packs the values of some masters for their mirrors.
    pub fn to_mirrors<T: Pod>(
        &self,
        side: Side,
        chosen: Chosen<'_>,
        mut value: impl FnMut(u32) -> T,
        mut send: impl FnMut(usize, Update<T>),
    ) {
        if matches!(chosen, Chosen::Listed([])) {
            return;
        }
        for (to, peer) in self.peers.iter().enumerate() {
            peer.pack(side, chosen, &mut value).into_iter().for_each(|update| send(to, update));
        }
    }

    /// The same for a list of some of so many masters, in whichever way is faster.
    pub fn listed_to_mirrors<T: Pod>(
        &self,
        side: Side,
        (listed, masters): (&[u32], usize),
        value: impl FnMut(u32) -> T,
        send: impl FnMut(usize, Update<T>),
    ) {
        if listed.len() <= masters / 64 || !self.any_mirrored() {
            return self.to_mirrors(side, Chosen::Listed(listed), value, send);
        }
        let mut marks = Bitset::new(masters);
        listed.iter().for_each(|&master| marks.insert(master));
        self.to_mirrors(side, Chosen::Marked(&marks), value, send);
    }

    /// The same for the mirrors on one partition. `value` is called in the order in which that unpacks them.
    pub fn to_peer<T: Pod>(&self, peer: usize, masters: &[u32], value: impl FnMut(u32) -> T) -> Option<Update<T>> {
        self.peers[peer].pack(Side::All, Chosen::Listed(masters), value)
    }

    /// Whether any master here has a mirror.
    pub fn any_mirrored(&self) -> bool {
        self.peers.iter().any(|peer| !peer.masters.is_empty())
    }

    /// Unpacks what [`Self::to_mirrors`] sent from partition `from`: each mirror with its master's value.
    pub fn at_mirrors<T: Pod>(
        &self,
        side: Side,
        from: usize,
        update: &Update<T>,
        mut apply: impl FnMut(u32, T),
    ) -> Result<(), Error> {
        let shared = self.peers.get(from).ok_or(Error::Malformed { from })?.mirrors(side);
        update.apply(from, shared.len(), |at, value| apply(shared.start + at, value))
    }
}

#[cfg(test)]
mod tests {
    use pregolya_exchange::{decode, encode};

    use super::*;

    #[test]
    fn an_update_takes_its_smallest_form_and_survives_encoding() {
        const SHARED: usize = 6400;
        for (step, naming_bytes) in [(1, 0), (2, SHARED / 8), (100, 64 * 4)] {
            let positions: Vec<u32> = (0..SHARED as u32).step_by(step).collect();
            let bytes = encode(&Update::new(SHARED, positions.clone(), |at| u64::from(at) * 3).unwrap()).unwrap();
            assert!(bytes.len().abs_diff(positions.len() * 8 + naming_bytes) < 8, "every {step}: {}", bytes.len());

            let update: Update<u64> = decode(&bytes).unwrap();
            let mut seen = Vec::new();
            update.apply(0, SHARED, |at, value| seen.push((at, value))).unwrap();
            assert_eq!(seen, positions.iter().map(|&at| (at, u64::from(at) * 3)).collect::<Vec<_>>());
            assert!(update.apply(0, SHARED / 2, |_, _| ()).is_err());
        }
        assert!(Update::new(SHARED, Vec::new(), |_| 0u64).is_none());
    }
}
