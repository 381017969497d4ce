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

impl<M: Clone> Combiner<M> {
    /// The messages merged in their order, if there are any and they merge. It starts from the identity, as totals do.
    #[inline(always)]
    pub(super) fn fold(&self, messages: &[M]) -> Option<M> {
        let merge = self.merge.filter(|_| !messages.is_empty())?;
        let identity = self.identity.as_ref().map(|identity| (identity.make)());
        identity.into_iter().chain(messages.iter().cloned()).reduce(|mut total, message| {
            merge(&mut total, message);
            total
        })
    }
}

impl<M: Combine + PartialEq> Combiner<M> {
    /// Messages are merged by their type's [`Combine`], in any order and as early as they are sent, which is several
    /// times faster. In a program that changes the graph they are merged at the receiver.
    pub const EARLY: Self = Self {
        merge: Some(M::combine),
        identity: Some(Identity { make: M::identity, is: |message| *message == M::identity() }),
    };
}
