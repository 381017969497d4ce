//! Whatever is addressed by an id that the sender's partition does not have, and all requests to change the graph.
//!
//! A letter goes to the home of its id, which knows where the master is, and from there to the master. That takes an
//! extra round, which a superstep with no letters does not have.

use pregolya_graph::{Home, Id, Ordinal};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Where a vertex stands in id order. A loaded vertex has an odd slot, and the added ones between two loaded vertices
/// share the even slot between theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Slot(u64);

impl Slot {
    #[inline]
    pub fn of_loaded(vertex: Ordinal) -> Self {
        Self(2 * vertex.0 + 1)
    }

    pub fn loaded(self) -> Option<Ordinal> {
        (self.0 % 2 == 1).then_some(Ordinal(self.0 / 2))
    }
}

/// A vertex that sends.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sender {
    pub slot: Slot,
    /// Its id, if it was added.
    pub added: Option<Id>,
}

impl Sender {
    pub fn failed(self, superstep: u64, cause: String) -> Error {
        match self.slot.loaded() {
            Some(vertex) => Error::AtOrdinal { vertex, superstep, cause },
            None => Error::Vertex { id: self.added.unwrap_or_default().to_string(), superstep, cause },
        }
    }
}

/// In the order in which they take effect.
#[derive(Serialize, Deserialize)]
pub(super) enum Content<V, E, M> {
    RemoveEdges(Id),
    RemoveVertex,
    AddVertex(V),
    AddEdge(Id, E),
    Message(M),
}

impl<V, E, M> Content<V, E, M> {
    fn turn(&self) -> u8 {
        match self {
            Self::RemoveEdges(_) => 0,
            Self::RemoveVertex => 1,
            Self::AddVertex(_) => 2,
            Self::AddEdge(..) => 3,
            Self::Message(_) => 4,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Letter<V, E, M> {
    pub to: Id,
    /// The slot of `to`, which its home fills in.
    pub slot: Slot,
    pub from: Sender,
    pub content: Content<V, E, M>,
}

pub(super) type Letters<V, E, M> = Vec<Letter<V, E, M>>;

impl<V, E, M> Letter<V, E, M> {
    /// Letters are opened by their vertex, then by their kind, and then by their sender's id.
    pub fn order(&self) -> impl Ord {
        (self.slot, self.to.as_ref(), self.content.turn(), self.from.slot, self.from.added.as_ref().map(Id::as_ref))
    }

    /// At the home: the partition to send it on to. A vertex that was not loaded is placed by a hash of its id.
    pub fn forward(&mut self, home: &Home, partitions: usize) -> usize {
        let to = self.to.as_ref();
        let below = home.ids.count_below(to);
        let loaded = below < home.ids.len() && home.ids.get(below) == to;
        self.slot = Slot(2 * (home.first + below as u64) + u64::from(loaded));
        if loaded { home.masters.get(below) } else { (to.stable_hash() % partitions as u64) as usize }
    }
}
