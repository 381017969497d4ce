//! A host's side of the protocol. It runs on the job's own thread, whenever that sends or waits.
//!
//! In a round, a host posts its parcels, reports up the tree, and waits for the verdict and for as many senders as that
//! names. A new table voids whatever was under way, so the host then reports again, and asks all others for the round's
//! parcels. A host that has been started again does the same for every round until it has caught up, with the verdicts
//! that the coordinator has kept.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use pregolya_exchange::{Delivered, Error, Meeting, Open, Parcel};
use tokio::sync::mpsc::{self, error::TryRecvError};

use super::arrivals::Arrivals;
use super::log::Log;
use super::router::Router;
use crate::checkpoint::Marks;
use crate::protocol::{COORDINATOR, Combine, Frame, HostId, Label, Message, Report, Seat, Streams, Table, combined};

pub(super) struct Host {
    router: Arc<Router>,
    table: Arc<Table>,
    seat: Seat,
    /// Whom it reports to, and who report to it.
    family: (HostId, Vec<HostId>),
    frames: mpsc::UnboundedReceiver<Frame>,
    marks: Arc<Marks>,
    position: u64,
    /// Whether it has asked for this round's parcels, and made its report, under this table.
    has_asked: bool,
    has_reported: bool,
    /// How many parcels each sender has posted to each receiver in this round.
    posted: BTreeMap<(usize, usize), usize>,
    arrivals: Arrivals,
    reports: BTreeMap<(u64, HostId), Report>,
    /// From this position on.
    verdicts: VecDeque<(Arc<Streams>, Bytes)>,
    wants: Vec<(HostId, u64)>,
    fetched: Option<Bytes>,
    log: Log,
}

impl Host {
    pub fn new(
        router: Arc<Router>,
        table: Arc<Table>,
        seat: Seat,
        frames: mpsc::UnboundedReceiver<Frame>,
        marks: Arc<Marks>,
    ) -> Self {
        Self {
            log: Log::new(router.job.log_limit),
            position: table.start.0,
            family: table.family(seat.host),
            router,
            table,
            seat,
            frames,
            marks,
            has_asked: false,
            has_reported: false,
            posted: BTreeMap::new(),
            arrivals: Arrivals::default(),
            reports: BTreeMap::new(),
            verdicts: VecDeque::new(),
            wants: Vec::new(),
            fetched: None,
        }
    }

    pub fn post(&mut self, Parcel { from, to, last, bytes }: Parcel, open: Open) -> Result<(), Error> {
        self.look_around(open)?;
        let count = self.posted.entry((from, to)).or_default();
        let label = Label { position: self.position, from, to, index: *count, last, has_batch: bytes.is_some() };
        *count += 1;
        let body = Bytes::from(bytes.unwrap_or_default());
        self.log.add(label, &body);
        if let Some(seat) = self.table.seat_of(to).filter(|_| !self.is_on_request()) {
            self.send(seat.host, Message::Parcel(label), body);
        }
        Ok(())
    }

    pub fn meet(
        &mut self,
        Meeting { part, receivers, open, combine, .. }: Meeting<'_>,
    ) -> Result<(Vec<u8>, Vec<Delivered>), Error> {
        let mut streams = Streams::new();
        receivers.iter().for_each(|&to| *streams.entry(to).or_default() += 1);
        let hosted = self.seat.partitions.clone();
        let senders = |streams: &Streams| streams.range(hosted.clone()).map(|(_, count)| count).sum::<usize>();
        let (within, own) = (senders(&streams), (Ok(streams), Bytes::from(part)));
        loop {
            self.look_around(open)?;
            self.serve_wants(self.position + 1);
            match self.verdicts.front() {
                None => self.report(&own, combine),
                Some((streams, _)) if senders(streams) == within + self.arrivals.whole => {
                    break;
                }
                Some(_) => {}
            }
            self.wait()?;
        }
        self.position += 1;
        self.marks.reach(self.position);
        (self.has_asked, self.has_reported) = (false, false);
        self.posted.clear();
        Ok((self.verdicts.pop_front().unwrap_or_default().1.into(), self.arrivals.take()))
    }

    /// Reports an error in the place of this round's value, so that the user gets that of the first partition.
    pub fn fail(&mut self, cause: String) {
        if self.has_reported || !self.verdicts.is_empty() || self.is_behind() {
            return self.tell_coordinator(Message::Failed(cause));
        }
        let own = (Err(cause), Bytes::new());
        loop {
            self.serve_wants(self.position);
            self.report(&own, &|_, _| Err(Error::Stopped));
            if self.wait().is_err() {
                return;
            }
        }
    }

    pub fn fetch(&mut self, request: Message) -> Result<Bytes, Error> {
        self.tell_coordinator(request);
        loop {
            self.wait()?;
            if let Some(bytes) = self.fetched.take() {
                return Ok(bytes);
            }
        }
    }

    pub fn tell_coordinator(&self, message: Message) {
        self.send(COORDINATOR, message, Bytes::new());
    }

    fn is_behind(&self) -> bool {
        self.table.frontier.is_some_and(|frontier| self.position < frontier)
    }

    fn is_on_request(&self) -> bool {
        self.table.frontier.is_some_and(|frontier| self.position <= frontier)
    }

    fn send(&self, to: HostId, message: Message, body: Bytes) {
        let frame = Frame { epoch: self.table.epoch, from: self.seat.host, to, message, body };
        match self.table.seat(to) {
            Some(seat) => self.router.to_worker(seat.worker, frame),
            None => self.router.to_coordinator(frame),
        }
    }

    /// Does all that needs no waiting.
    fn look_around(&mut self, open: Open) -> Result<(), Error> {
        loop {
            match self.frames.try_recv() {
                Ok(frame) => self.take(frame),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return Err(Error::Stopped),
            }
        }
        if self.table.task.checkpoints.is_some() {
            self.marks.newly_sealed().into_iter().for_each(|position| self.log.begin(position));
            self.log.trim(self.marks.committed());
        }
        if self.is_on_request() && !std::mem::replace(&mut self.has_asked, true) {
            let others = self.table.seats.iter().filter(|seat| seat.host != self.seat.host);
            others.for_each(|seat| self.send(seat.host, Message::Want(self.position), Bytes::new()));
        }
        self.arrivals.open(self.position, open)
    }

    fn wait(&mut self) -> Result<(), Error> {
        let frame = self.router.wait_for(self.frames.recv()).flatten().ok_or(Error::Stopped)?;
        self.take(frame);
        Ok(())
    }

    fn take(&mut self, Frame { from, message, body, .. }: Frame) {
        match message {
            Message::Table(table) => {
                (self.family, self.table) = (table.family(self.seat.host), table);
                (self.has_asked, self.has_reported) = (false, false);
                self.arrivals.drop_partial();
                self.reports.clear();
                self.wants.clear();
            }
            Message::Parcel(label) => self.arrivals.add(label, body),
            Message::Want(position) => self.wants.push((from, position)),
            Message::Part(position, part) => drop(self.reports.insert((position, from), (part, body))),
            Message::Verdict(streams) => self.verdicts.push_back((streams, body)),
            Message::Fetched => self.fetched = Some(body),
            _ => {}
        }
    }

    fn report(&mut self, own: &Report, combine: Combine<'_>) {
        if self.has_reported || self.is_behind() {
            return;
        }
        let below = self.family.1.iter().map(|&child| self.reports.get(&(self.position, child)));
        if let Some((part, value)) = combined([Some(own)].into_iter().chain(below), combine) {
            self.send(self.family.0, Message::Part(self.position, part), value);
            self.reports.clear();
            self.has_reported = true;
        }
    }

    /// Sends again what others want of the rounds before `end`.
    fn serve_wants(&mut self, end: u64) {
        for (host, position) in self.wants.extract_if(.., |(_, position)| *position < end).collect::<Vec<_>>() {
            let parcels = self.table.seat(host).and_then(|seat| self.log.parcels(position, seat.partitions.clone()));
            let send =
                |parcel: std::io::Result<_>| parcel.map(|(label, body)| self.send(host, Message::Parcel(label), body));
            if parcels.is_none_or(|mut parcels| parcels.try_for_each(send).is_err()) {
                self.tell_coordinator(Message::LogGone);
            }
        }
    }
}
