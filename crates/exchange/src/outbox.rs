//! Where batches go as they are sent.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::wire::encoded_len;
use crate::{Error, Link, Parcel, Wire, Work, decode, encode};

/// A smaller batch waits for the next, so that the last can say so itself.
const WORTH_SENDING: usize = 64 << 10;

/// The batches that reached one partition in a round, each with its sender: by sender, then in the order of sending.
pub type Inbox<T> = Vec<(usize, T)>;

/// Where one partition puts its batches during a round. Those for other processes leave at once.
pub struct Outbox<'a, T> {
    from: usize,
    partitions: usize,
    batches: Vec<(usize, T)>,
    post: Option<Post<'a>>,
    work: Work,
}

struct Post<'a> {
    link: &'a dyn Link,
    hosted: Range<usize>,
    /// For each receiver, the batch that waits.
    waiting: BTreeMap<usize, Option<Vec<u8>>>,
    bytes: u64,
    failure: Option<Error>,
}

/// What is left of an outbox when its round is over.
pub(crate) struct Sent<T> {
    pub from: usize,
    /// For the hosted partitions.
    pub batches: Vec<(usize, T)>,
    pub work: Work,
    /// Empty unless there is a link.
    pub receivers: Vec<usize>,
}

pub(crate) fn open<T: Wire>(bytes: &[u8]) -> Result<Box<dyn Any + Send>, Error> {
    Ok(Box::new(decode::<T>(bytes)?))
}

impl<'a, T: Wire> Outbox<'a, T> {
    /// An outbox that keeps every batch, with which to step partition `from` alone.
    pub fn new(from: usize, partitions: usize) -> Self {
        Self { from, partitions, batches: Vec::new(), post: None, work: Work::default() }
    }

    pub(crate) fn linked(self, link: Option<&'a dyn Link>, hosted: Range<usize>) -> Self {
        Self { post: link.map(|link| Post { link, hosted, waiting: BTreeMap::new(), bytes: 0, failure: None }), ..self }
    }

    /// The partition that sends.
    pub fn from(&self) -> usize {
        self.from
    }

    /// How many partitions there are.
    pub fn partitions(&self) -> usize {
        self.partitions
    }

    /// Sends a batch, to be read in the next round. A partition may send to itself.
    ///
    /// # Panics
    /// If there is no partition `to`.
    pub fn send(&mut self, to: usize, batch: T) {
        assert!(to < self.partitions, "there is no partition {to}");
        match self.post.as_mut().filter(|post| !post.hosted.contains(&to)) {
            None => self.batches.push((to, batch)),
            Some(post) if post.failure.is_none() => post.failure = post.send(self.from, to, batch).err(),
            Some(_) => {}
        }
    }

    /// Says how many vertices have run and how many messages they have sent, for whoever watches the run.
    #[inline]
    pub fn count(&mut self, active: u64, messages: u64) {
        self.work = self.work + Work { active, messages, bytes: 0 };
    }

    /// The batches that it has kept, each with its receiver.
    pub fn into_batches(self) -> Vec<(usize, T)> {
        self.batches
    }

    pub(crate) fn close(self) -> Result<Sent<T>, Error> {
        let Self { from, batches, post, work, .. } = self;
        let leaving = batches.iter().filter(|(to, _)| *to != from);
        let bytes = leaving.map(|(_, batch)| encoded_len(batch)).sum::<Result<usize, _>>()? as u64;
        let Some(post) = post else {
            return Ok(Sent { from, batches, work: Work { bytes, ..work }, receivers: Vec::new() });
        };
        post.failure.map_or(Ok(()), Err)?;
        let mut receivers: Vec<usize> = batches.iter().map(|(to, _)| *to).chain(post.waiting.keys().copied()).collect();
        receivers.sort_unstable();
        receivers.dedup();
        for (to, bytes) in post.waiting {
            post.link.post(Parcel { from, to, last: true, bytes }, open::<T>)?;
        }
        Ok(Sent { from, batches, work: Work { bytes: bytes + post.bytes, ..work }, receivers })
    }
}

impl Post<'_> {
    fn send<T: Wire>(&mut self, from: usize, to: usize, batch: T) -> Result<(), Error> {
        let bytes = encode(&batch)?;
        drop(batch);
        self.bytes += bytes.len() as u64;
        let (now, later) = if bytes.len() < WORTH_SENDING { (None, Some(bytes)) } else { (Some(bytes), None) };
        let mut ready = self.waiting.insert(to, later).flatten().into_iter().chain(now);
        ready.try_for_each(|bytes| self.link.post(Parcel { from, to, last: false, bytes: Some(bytes) }, open::<T>))
    }
}

impl<T: Wire> Outbox<'_, Vec<T>> {
    /// Sends each item to the partition that it comes with, in one batch for each, keeping their order.
    pub fn send_sorted(&mut self, items: impl IntoIterator<Item = (usize, T)>) {
        sort_by_partition(items).for_each(|(to, batch)| self.send(to, batch));
    }
}

/// The items for each partition that has any, in their order.
pub fn sort_by_partition<T>(items: impl IntoIterator<Item = (usize, T)>) -> impl Iterator<Item = (usize, Vec<T>)> {
    let mut lists: Vec<Vec<T>> = Vec::new();
    for (to, item) in items {
        if lists.len() <= to {
            lists.resize_with(to + 1, Vec::new);
        }
        lists[to].push(item);
    }
    lists.into_iter().enumerate().filter(|(_, list)| !list.is_empty())
}
