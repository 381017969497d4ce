//! The one interface that the superstep loop knows.

use pregolya_exchange::{Inbox, Outbox, Wire};
use pregolya_graph::{Facts, Home, Homes, Needs, Partition};

use crate::{Combine, Error};

/// A program over whole partitions, in rounds.
///
/// A round must be a function of the partition's state, its inbox and the header alone: the same three give the same
/// batches and report, on any number of threads. That is what lets one partition be restored and stepped alone.
pub trait PartitionProgram: Sync {
    /// What a partition keeps between rounds.
    type State: Wire;
    /// Every global choice for one round.
    type Header: Wire;
    /// What one partition sends to another.
    type Batch: Wire;
    /// What a partition tells the master step.
    type Report: Combine + Wire;
    /// What a partition gives at the end, such as the value of each master by local index.
    type Output: Wire;

    /// What the program needs of the graph.
    fn needs(&self) -> Needs;

    /// The header of the first round.
    fn start(&self, facts: &Facts) -> Self::Header;

    /// A partition's state before the first round.
    fn init(&self, partition: &Partition, facts: &Facts) -> Result<Self::State, Error>;

    /// One partition's part of a round. What it sends is in the inboxes of the next.
    fn round(&self, state: &mut Self::State, round: Round<'_, '_, Self>) -> Result<Self::Report, Error>;

    /// The master step: from the combined reports, makes the header that of the next round, or ends the run.
    fn next(&self, header: &mut Self::Header, report: Self::Report, facts: &Facts) -> Result<Next, Error>;

    /// Numbers that show how the run is going, such as those of [`gauges_of`](crate::gauges_of) its aggregate.
    fn gauges(&self, _header: &Self::Header) -> Vec<(String, f64)> {
        Vec::new()
    }

    /// About how many more supersteps there will be, if that can be told.
    fn supersteps_left(&self, _header: &Self::Header, _so_far: u64) -> Option<u64> {
        None
    }

    /// What is left of a partition's last state.
    fn finish(&self, partition: &Partition, state: Self::State) -> Self::Output;
}

/// What one partition is given in a round.
pub struct Round<'a, 'b, P: PartitionProgram + ?Sized> {
    /// The partition.
    pub partition: &'a Partition,
    /// What it knows as the home of a range of vertices.
    pub home: &'a Home,
    /// Which ranges the homes have.
    pub homes: &'a Homes,
    /// What is known of the whole graph.
    pub facts: &'a Facts,
    /// The round's header.
    pub header: &'a P::Header,
    /// What the partition was sent in the round before.
    pub inbox: Inbox<P::Batch>,
    /// Where it sends.
    pub outbox: &'a mut Outbox<'b, P::Batch>,
}

/// What follows a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Next {
    /// Another round, with no superstep counted.
    Round,
    /// Another round, after this one has completed a superstep.
    Superstep,
    /// The end of the run, after this round has completed a superstep.
    Finish,
    /// The end of the run, with no superstep counted.
    Stop,
}
