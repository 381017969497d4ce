//! What processes say to each other.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use pregolya_exchange::{Phase, Vitals};
use serde::{Deserialize, Serialize};

use crate::checkpoint::Manifest;

pub(crate) type WorkerId = u64;
/// A host keeps its number for life, and no other gets it.
pub(crate) type HostId = u64;
pub(crate) const COORDINATOR: HostId = 0;
/// How many hosts report to one.
const FAN_IN: usize = 4;

/// A message, with any bytes that go with it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Frame {
    /// The table under which it was sent. A frame of an earlier one is dropped.
    pub epoch: u64,
    pub from: HostId,
    pub to: HostId,
    pub message: Message,
    #[serde(skip)]
    pub body: Bytes,
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        Self { epoch: 0, from: COORDINATOR, to: COORDINATOR, message, body: Bytes::new() }
    }
}

/// A *position* counts the barriers since the job was last started as a whole.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Message {
    // These two must keep their encoding, so that another build can be told why it is turned away.
    Hello {
        build: u64,
        address: String,
        ticket: Option<u64>,
    },
    Dismissed(String),
    Welcome(WorkerId, Box<Job>),
    Table(Arc<Table>),
    Finished,
    /// What is done of the phase, and of the passes under way.
    Progress(Phase, u64, (u64, u64)),
    Vitals(Vitals),
    Unreachable(WorkerId),
    Parcel(Label),
    /// Asks for the parcels of a round again.
    Want(u64),
    /// The value of a subtree of hosts.
    Part(u64, Part),
    /// A host gets that of every barrier from its start on, in order.
    Verdict(Arc<Streams>),
    Fetch {
        attachment: usize,
        offset: u64,
        len: usize,
    },
    Fetched,
    LogGone,
    /// The checkpoint to resume from cannot be read.
    Unreadable(String),
    Failed(String),
}

/// Each partition that was sent anything in a round, with the number of its senders.
pub(crate) type Streams = std::collections::BTreeMap<usize, usize>;
/// Or else the first error in the subtree.
pub(crate) type Part = Result<Streams, String>;

/// Which parcel this is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Label {
    pub position: u64,
    pub from: usize,
    pub to: usize,
    pub index: usize,
    pub last: bool,
    pub has_batch: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    /// What to run, in the terms of whoever started it.
    pub description: Vec<u8>,
    pub attachments: Vec<(PathBuf, u64)>,
    pub log_limit: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub host: HostId,
    pub worker: WorkerId,
    pub address: String,
    pub partitions: Range<usize>,
}

/// Who has which partitions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Table {
    pub epoch: u64,
    /// In the order of their partitions.
    pub seats: Vec<Seat>,
    /// After a confined recovery, the barrier that all were heading for. Up to it, parcels are sent only on request.
    pub frontier: Option<u64>,
    /// Where a host that is new in this table starts: a position, and the checkpoint there unless that is the input.
    pub start: (u64, Option<Manifest>),
    pub task: Task,
}

/// What differs between the jobs that one set of workers runs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Task {
    pub number: u64,
    /// The folder of the checkpoints, and any fixed number of supersteps between them.
    pub checkpoints: Option<(PathBuf, Option<u64>)>,
    /// Whether anyone looks at the workers' vitals.
    pub is_watched: bool,
}

impl Table {
    pub fn seat_of(&self, partition: usize) -> Option<&Seat> {
        self.seats.get(self.seats.partition_point(|seat| seat.partitions.end <= partition))
    }

    pub fn seat(&self, host: HostId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.host == host)
    }

    /// Whom a host reports to, and who report to it. Each subtree is a run of seats, so values combine in order.
    pub fn family(&self, host: HostId) -> (HostId, Vec<HostId>) {
        let (mut parent, mut node, mut below) = (COORDINATOR, COORDINATOR, &self.seats[..]);
        loop {
            let mut subtrees = below.chunks(below.len().div_ceil(FAN_IN).max(1));
            if node == host {
                return (parent, subtrees.map(|subtree| subtree[0].host).collect());
            }
            let Some(subtree) = subtrees.find(|subtree| subtree.iter().any(|seat| seat.host == host)) else {
                return (parent, Vec::new());
            };
            (parent, node, below) = (node, subtree[0].host, &subtree[1..]);
        }
    }
}

/// A part with its value.
pub(crate) type Report = (Part, Bytes);
pub(crate) type Combine<'a> = &'a dyn Fn(&[u8], &[u8]) -> Result<Vec<u8>, pregolya_exchange::Error>;

/// Combines reports in order, once all have come or the first error is known.
pub(crate) fn combined<'a>(reports: impl Iterator<Item = Option<&'a Report>>, combine: Combine<'_>) -> Option<Report> {
    let mut parts = Vec::new();
    for report in reports {
        match report? {
            (Ok(streams), value) => parts.push((streams, value)),
            failed => return Some(failed.clone()),
        }
    }
    let (mut all, mut value) = (Streams::new(), parts.first()?.1.clone());
    parts.iter().flat_map(|(streams, _)| *streams).for_each(|(&to, count)| *all.entry(to).or_default() += count);
    for (_, next) in &parts[1..] {
        match combine(&value, next) {
            Ok(both) => value = both.into(),
            Err(error) => return Some((Err(error.to_string()), Bytes::new())),
        }
    }
    Some((Ok(all), value))
}
