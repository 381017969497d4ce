//! How a vertex program's messages merge.

use crate::Combine;

/// How the messages to one vertex merge, if they do.
pub struct Combiner<M> {
    pub(super) merge: Option<fn(&mut M, M)>,
    pub(super) identity: Option<Identity<M>>,
}

pub(super) struct Identity<M> {
    pub make: fn() -> M,
    pub is: fn(&M) -> bool,
}

impl<M> Combiner<M> {
    /// Every message is delivered.
    pub const NONE: Self = Self { merge: None, identity: None };

    /// Messages are merged at the receiver, in the order in which they would be delivered. Any function will do, such
    /// as a sum of plain floats, and the result is still the same on any number of partitions.
    pub const fn in_order(merge: fn(&mut M, M)) -> Self {
        Self { merge: Some(merge), identity: None }
    }
}

impl<M: Combine + PartialEq> Combiner<M> {
    /// Messages are merged by their type's [`Combine`], in any order and as early as they are sent, which is several
    /// times faster.
    pub const EARLY: Self = Self {
        merge: Some(M::combine),
        identity: Some(Identity { make: M::identity, is: |message| *message == M::identity() }),
    };
}
