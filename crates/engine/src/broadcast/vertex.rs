//! What a broadcast program's `compute` can see and do.

use pregolya_graph::{Facts, Ordinal, Partition};

use super::{BroadcastProgram, Hint};
use crate::Combine;
use crate::master::Globals;

/// What is the same for all vertices of a partition in one superstep.
pub(super) struct Scene<'a, P: BroadcastProgram> {
    pub partition: &'a Partition,
    pub facts: &'a Facts,
    pub globals: &'a Globals<P::Aggregate, P::Shared>,
    pub out_degrees: &'a [u32],
    pub out_weights: Option<&'a [f64]>,
}

/// One vertex, during its `compute`.
pub struct BroadcastVertex<'a, P: BroadcastProgram> {
    /// Its value.
    pub value: &'a mut P::Value,
    pub(super) local: u32,
    pub(super) scene: &'a Scene<'a, P>,
    pub(super) aggregate: &'a mut P::Aggregate,
    pub(super) failure: &'a mut Option<String>,
    pub(super) signal: Option<P::Signal>,
    pub(super) halted: bool,
}

impl<'a, P: BroadcastProgram> BroadcastVertex<'a, P> {
    const IN_STEP: () =
        assert!(!matches!(P::HINT, Hint::LowestFirst), "a program with a priority has no supersteps or aggregates");

    /// Its rank in id order.
    #[inline]
    pub fn ordinal(&self) -> Ordinal {
        self.scene.partition.ordinal(self.local)
    }

    /// What is known of the whole graph.
    #[inline]
    pub fn facts(&self) -> &'a Facts {
        self.scene.facts
    }

    /// How many out-edges it has.
    ///
    /// # Panics
    /// Unless the program's needs include degrees.
    #[inline]
    pub fn out_degree(&self) -> u64 {
        (*self.scene.out_degrees.get(self.local as usize).expect("the program's needs do not include degrees")).into()
    }

    /// The sum of its out-edges' weights; without weights, their number.
    ///
    /// # Panics
    /// Unless the program's needs include degrees.
    #[inline]
    pub fn out_weight(&self) -> f64 {
        self.scene.out_weights.map_or_else(|| self.out_degree() as f64, |weights| weights[self.local as usize])
    }

    /// The number of this superstep, from 0.
    #[inline]
    pub fn superstep(&self) -> u64 {
        let () = Self::IN_STEP;
        self.scene.globals.superstep
    }

    /// What all vertices aggregated in the superstep before.
    #[inline]
    pub fn aggregated(&self) -> &'a P::Aggregate {
        let () = Self::IN_STEP;
        &self.scene.globals.aggregated
    }

    /// What the master step has set.
    #[inline]
    pub fn shared(&self) -> &'a P::Shared {
        let () = Self::IN_STEP;
        &self.scene.globals.shared
    }

    /// Adds to this superstep's aggregate.
    #[inline]
    pub fn aggregate(&mut self, part: P::Aggregate) {
        let () = Self::IN_STEP;
        self.aggregate.combine(part);
    }

    /// Sends a signal along all its out-edges, in place of any that it has sent in this superstep.
    #[inline]
    pub fn broadcast(&mut self, signal: P::Signal) {
        self.signal = Some(signal);
    }

    /// Stops running until a message comes.
    #[inline]
    pub fn vote_to_halt(&mut self) {
        self.halted = true;
    }

    /// Ends the run with an error that names this vertex.
    #[inline]
    pub fn fail(&mut self, cause: impl ToString) {
        *self.failure = Some(cause.to_string());
    }
}
