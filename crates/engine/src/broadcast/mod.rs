//! Broadcast programs, in which a vertex gets one combined message and sends one signal along all its out-edges.
//!
//! That much regularity lets the engine choose how the signals travel: pushed from a few senders, pulled by the
//! vertices that still wait, or swept through tiles, and over mirrors under any edge rule.

mod batch;
mod buckets;
mod ceilings;
mod compute;
mod gather;
mod pull;
mod push;
mod push_many;
mod rounds;
mod senders;
mod spread;
mod sweep;
mod vertex;
mod vertex_set;

use bytemuck::Pod;
use pregolya_exchange::Wire;
use pregolya_graph::{Needs, Ordinal};

pub use self::batch::{Batch, BatchProgram};
pub(crate) use self::batch::{Batching, Carrier};
pub(crate) use self::rounds::Broadcasting;
pub use self::vertex::BroadcastVertex;
use crate::{Combine, Master};

/// A vertex program in which a vertex sends the same signal along all its out-edges, or nothing.
///
/// In each superstep, `compute` runs at every vertex that has not voted to halt or whose combined message is not the
/// identity. The run ends when there is no such vertex.
pub trait BroadcastProgram: Sync + Sized {
    /// What a vertex keeps, and its result.
    type Value: Wire;
    /// What a vertex broadcasts.
    type Signal: Pod + Send + Sync;
    /// What an edge makes of a signal. The messages to one vertex are combined.
    type Message: Combine + Pod + Send + Sync;
    /// What the vertices of a superstep add up together, or `()`.
    type Aggregate: Combine + Wire;
    /// What the master step tells every vertex, or `()`.
    type Shared: Default + Wire;

    /// A promise about the program that lets the engine run it faster.
    const HINT: Hint = Hint::None;

    /// Whether the program uses weights and degrees. The engine adds the layouts that suit the hint.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// A vertex's value before the first superstep.
    fn init(&self, vertex: Ordinal) -> Self::Value;

    /// The messages of the first superstep, whose targets alone then run. By default every vertex runs.
    fn seeds(&self) -> Option<Vec<(Ordinal, Self::Message)>> {
        None
    }

    /// One vertex's part of a superstep. `message` is the identity if nothing came. Mark it `#[inline(always)]` if it is
    /// short and speed matters.
    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, message: Self::Message);

    /// The message that a signal becomes along an edge, whose weight means something only if the program's needs ask for it.
    fn along(&self, signal: Self::Signal, weight: f64) -> Self::Message;

    /// The master step, after each superstep.
    fn master(&self, _master: &mut Master<'_, Self::Aggregate, Self::Shared>) {}

    /// About how many more supersteps there will be after so many, given the last one's aggregate, if that can be told.
    fn supersteps_left(&self, _supersteps: u64, _aggregated: &Self::Aggregate) -> Option<u64> {
        None
    }

    /// Under [`Hint::LowestFirst`], how urgent a message is: the lower, the sooner. It is in the units of the weights,
    /// and a message never improves on a more urgent one.
    fn priority(&self, _message: Self::Message) -> f64 {
        0.0
    }
}

/// A promise that a [`BroadcastProgram`] makes. If it is kept, it changes the speed and never the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// No promise. Signals are pushed along the senders' edges.
    None,
    /// Most vertices send in most supersteps, as in PageRank. Signals are swept through tiles.
    MostSend,
    /// A vertex does nothing with a message that, combined with all its earlier ones, changes nothing; and the
    /// combination of them all serves as well as the latest. Such messages are dropped on the way.
    OnlyImprovements,
    /// As `OnlyImprovements`; and all messages of one superstep are equal, and none improves on an earlier superstep's,
    /// as in breadth-first search. When many send, the vertices that still wait pull, and stop at their first message.
    FirstArrivalSettles,
    /// As `OnlyImprovements`; and the result is the same in whatever order vertices run, as in shortest paths. They run
    /// in buckets of rising [`priority`](BroadcastProgram::priority), and can use neither the superstep's number nor
    /// aggregates.
    LowestFirst,
}

impl Hint {
    /// What a program with this hint needs: its own needs, and the layouts in which its signals travel.
    pub fn needs(self, own: Needs) -> Needs {
        let tiles = self == Self::MostSend;
        Needs { tiles, out_edges: !tiles, in_edges: self == Self::FirstArrivalSettles, stream: false, ..own }
    }

    /// Whether an inbox keeps its message after it is read, so that it filters those that follow.
    #[inline]
    fn keeps_inboxes(self) -> bool {
        matches!(self, Self::OnlyImprovements | Self::FirstArrivalSettles | Self::LowestFirst)
    }
}

#[inline(always)]
fn differ<T: Pod>(a: T, b: T) -> bool {
    bytemuck::bytes_of(&a) != bytemuck::bytes_of(&b)
}

/// Combines a message into an inbox, and tells whether that changed it.
#[inline(always)]
fn deliver<M: Combine + Pod>(inbox: &mut M, message: M) -> bool {
    let before = *inbox;
    *inbox = before.combined(message);
    differ(before, *inbox)
}
