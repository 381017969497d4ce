//! Which workers there are, and getting more.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use crate::launch::{KILLED, Launcher};
use crate::protocol::{Frame, Job, Message, WorkerId};
use crate::{Error, Invitation};

pub(super) struct Members {
    launcher: Box<dyn Launcher>,
    pub invitation: Invitation,
    pub listening: Option<SocketAddr>,
    job: Job,
    pub wanted: usize,
    pub patience: Duration,
    /// Connections that have not said hello, or have been dismissed and are yet to close.
    callers: BTreeMap<WorkerId, UnboundedSender<Frame>>,
    pub joined: BTreeMap<WorkerId, Member>,
    tickets: u64,
    /// The tickets of workers that have been started and have not joined.
    pub expected: BTreeSet<u64>,
    /// Why the last of those never did.
    pub failure: Option<String>,
    pub false_starts: usize,
    pub has_lost_any: bool,
}

pub(super) struct Member {
    orders: UnboundedSender<Frame>,
    pub address: String,
    ticket: Option<u64>,
}

impl Members {
    pub fn new(
        launcher: Box<dyn Launcher>,
        invitation: Invitation,
        job: Job,
        wanted: usize,
        patience: Duration,
    ) -> Self {
        let (callers, joined, expected) = Default::default();
        Self {
            launcher,
            invitation,
            listening: None,
            job,
            wanted,
            patience,
            callers,
            joined,
            tickets: 0,
            expected,
            failure: None,
            false_starts: 0,
            has_lost_any: false,
        }
    }

    /// Starts as many as are missing, if the launcher can.
    pub fn launch(&mut self) -> Result<(), Error> {
        while self.launcher.can_start() && self.joined.len() + self.expected.len() < self.wanted {
            self.tickets += 1;
            let invitation = Invitation { ticket: Some(self.tickets), ..self.invitation.clone() };
            self.launcher.start(&invitation).map_err(Error::trying("start a worker"))?;
            self.expected.insert(self.tickets);
        }
        Ok(())
    }

    /// Whether more may join if they are waited for.
    pub fn awaits_any(&self, at_first: bool) -> bool {
        self.joined.len() < self.wanted
            && if self.launcher.can_start() { !self.expected.is_empty() } else { at_first || self.joined.is_empty() }
    }

    pub fn shortage(&self) -> String {
        let why = self
            .failure
            .clone()
            .unwrap_or_else(|| format!("after {} s; {}", self.patience.as_secs(), self.launcher.advice()));
        format!("only {} of {} workers have joined: {why}", self.joined.len(), self.wanted)
    }

    pub fn poll_launcher(&mut self) {
        for (ticket, cause) in self.launcher.ended() {
            if self.expected.remove(&ticket) {
                self.false_starts += 1;
                self.failure = Some(format!("one ended before it did ({cause})"));
            }
        }
    }

    pub fn called(&mut self, worker: WorkerId, orders: UnboundedSender<Frame>) {
        self.callers.insert(worker, orders);
    }

    /// Admits a worker, or gives the reason why not.
    pub fn greet(
        &mut self,
        worker: WorkerId,
        same_build: bool,
        address: String,
        ticket: Option<u64>,
    ) -> Option<&'static str> {
        let orders = self.callers.remove(&worker)?;
        if !same_build {
            let reason = "it is another build; every process of a run must be the same executable";
            let _ = orders.send(Message::Dismissed(reason.into()).into());
            return Some(reason);
        }
        ticket.map(|ticket| self.expected.remove(&ticket));
        let _ = orders.send(Message::Welcome(worker, Box::new(self.job.clone())).into());
        self.joined.insert(worker, Member { orders, address, ticket });
        None
    }

    /// A frame for a worker that is gone is dropped; its loss is an event of its own.
    pub fn send(&self, worker: WorkerId, frame: Frame) {
        self.joined.get(&worker).map(|member| member.orders.send(frame));
    }

    /// Shuts a worker out for good. If it was a member, gives its address and the best that is known of the cause.
    pub fn remove(&mut self, worker: WorkerId, cause: &io::Error) -> Option<(String, String)> {
        self.callers.remove(&worker);
        let Member { orders, address, ticket } = self.joined.remove(&worker)?;
        let _ = orders.send(Message::Dismissed(format!("it was declared lost, as {cause}")).into());
        self.has_lost_any = true;
        let end = ticket.and_then(|ticket| self.launcher.stop(ticket));
        Some((
            address,
            end.filter(|end| end != KILLED || cause.kind() == io::ErrorKind::ConnectionReset)
                .unwrap_or_else(|| cause.to_string()),
        ))
    }

    /// Tells all that the run is over. Only those that no launcher can end stay members, until they have left.
    pub fn release(&mut self) {
        self.joined.keys().for_each(|&worker| self.send(worker, Message::Finished.into()));
        self.joined.retain(|_, member| member.ticket.is_none());
        self.launcher.stop_all();
    }
}
