//! What an exchange needs from outside when its partitions live in several processes.

use std::any::Any;
use std::io;

use crate::Error;

/// An encoded batch on its way to a partition that is not hosted here.
pub struct Parcel {
    /// The sender.
    pub from: usize,
    /// The receiver.
    pub to: usize,
    /// Whether the sender has no more for the receiver in this round.
    pub last: bool,
    /// The batch; or nothing, if the parcel only says that it is the last.
    pub bytes: Option<Vec<u8>>,
}

/// Decodes a batch of the current round. A link does so as batches come, so that their bytes do not pile up.
pub type Open = fn(&[u8]) -> Result<Box<dyn Any + Send>, Error>;

/// The batches that one partition has sent to another in a round.
pub struct Delivered {
    /// The sender.
    pub from: usize,
    /// The receiver.
    pub to: usize,
    /// What [`Open`] made of them, in order.
    pub batches: Vec<Box<dyn Any + Send>>,
}

type Bytes = Result<Vec<u8>, Error>;

/// What one process brings to the barrier that ends a round.
pub struct Meeting<'a> {
    /// The value of the hosted partitions. The coordinator has none.
    pub part: Vec<u8>,
    /// For each hosted partition, the partitions that it has sent to, hosted or not.
    pub receivers: Vec<usize>,
    /// Decodes a batch.
    pub open: Open,
    /// Joins the values of two neighbouring runs of partitions.
    pub combine: &'a dyn Fn(&[u8], &[u8]) -> Bytes,
    /// Makes the verdict from the value of all partitions. Only the coordinator calls it, and once.
    pub decide: &'a mut dyn FnMut(&[u8]) -> Bytes,
}

/// The way to the other processes of a run. All of them meet the same number of times, for the same purposes.
pub trait Link: Send + Sync {
    /// Sends a parcel, and waits if too many are under way.
    fn post(&self, parcel: Parcel, open: Open) -> Result<(), Error>;

    /// Waits for all processes, and gives the verdict and all that was sent to the hosted partitions from elsewhere.
    fn meet(&self, meeting: Meeting<'_>) -> Result<(Vec<u8>, Vec<Delivered>), Error>;
}

/// Input that only the process that started the run could read, such as a pipe, and that it now keeps for all.
pub trait Attachment: Send + Sync {
    /// How many bytes it has.
    fn size(&self) -> u64;

    /// Fills a buffer from an offset on.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}
