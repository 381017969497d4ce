//! The coordinator's side of a round, and the events that it takes while it waits.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use pregolya_exchange::{Delivered, Error as RoundError, Link, Meeting, Open, Parcel, Phase, lock};

use super::front::Event;
use super::{Halt, Shared, State};
use crate::Error;
use crate::protocol::{COORDINATOR, Frame, Message, Seat, WorkerId, combined};

/// How long workers get to take their leave.
const FAREWELL: Duration = Duration::from_secs(2);

impl Link for Shared {
    fn post(&self, _: Parcel, _: Open) -> Result<(), RoundError> {
        Err(RoundError::Stopped)
    }

    fn meet(&self, meeting: Meeting<'_>) -> Result<(Vec<u8>, Vec<Delivered>), RoundError> {
        lock(&self.0).meet(meeting).map(|verdict| (verdict, Vec::new()))
    }
}

impl State {
    fn meet(&mut self, Meeting { combine, decide, .. }: Meeting<'_>) -> Result<Vec<u8>, RoundError> {
        if let Some((position, manifest)) = self.marks.take_checkpoint() {
            self.history.drain(..(position - self.restart.0) as usize);
            self.restart = (position, Some(manifest));
            self.recoveries.checkpoints += 1;
        }
        let (part, value) = loop {
            if let Err(error) = self.recover() {
                self.halt = Some(Halt::Fatal(error));
            }
            if self.halt.is_some() {
                return Err(RoundError::Stopped);
            }
            let reports = self.table.family(COORDINATOR).1.into_iter().map(|host| self.reports.get(&host));
            if let Some(report) = combined(reports, combine) {
                break report;
            }
            self.take_event()?;
        };
        let streams = part.map_err(RoundError::Elsewhere)?;
        let verdict = decide(&value)?;
        let frame = Frame { body: verdict.clone().into(), ..Message::Verdict(streams.into()).into() };
        self.table.seats.iter().for_each(|seat| self.send(seat, frame.clone()));
        self.history.extend(self.task.checkpoints.as_ref().map(|_| frame));
        self.reports.clear();
        self.position += 1;
        self.marks.reach(self.position);
        self.recoveries.pass_barrier(self.position, &self.progress, self.world.machine.now());
        Ok(verdict)
    }

    pub(super) fn send(&self, seat: &Seat, frame: Frame) {
        self.members.send(seat.worker, Frame { epoch: self.table.epoch, to: seat.host, ..frame });
    }

    pub(super) fn listening(&mut self) -> Result<SocketAddr, Error> {
        loop {
            match (self.members.listening, self.halt.take()) {
                (_, Some(Halt::Fatal(error))) => return Err(error),
                (Some(address), halt) => {
                    self.halt = halt;
                    return Ok(address);
                }
                _ => self.take_event()?,
            }
        }
    }

    pub(super) fn finish(&mut self) {
        self.table = Default::default();
        self.members.release();
        let deadline = self.world.machine.now() + FAREWELL;
        while !self.members.joined.is_empty() && self.world.machine.now() < deadline && self.take_event().is_ok() {}
    }

    pub(super) fn take_event(&mut self) -> Result<(), RoundError> {
        match self.world.machine.block_on(self.events.recv()).flatten().ok_or(RoundError::Stopped)? {
            Event::Listening(Ok(address)) => {
                (self.members.listening, self.members.invitation.address) = (Some(address), address.to_string())
            }
            Event::Listening(Err(error)) => {
                self.halt =
                    Some(Halt::Fatal(Error::trying(format!("listen on {}", self.members.invitation.address))(error)));
            }
            Event::Called(worker, orders) => self.members.called(worker, orders),
            Event::Frame(worker, frame) => self.take_frame(worker, frame),
            Event::Left(worker, cause) => self.lose(worker, &cause),
            Event::Tick => {
                self.members.poll_launcher();
                self.progress.advance(0)?;
            }
        }
        Ok(())
    }

    fn take_frame(&mut self, worker: WorkerId, Frame { epoch, from, message, body, .. }: Frame) {
        let is_current = epoch == self.table.epoch && self.members.joined.contains_key(&worker);
        let seat =
            self.table.seat(from).filter(|seat| seat.worker == worker && self.members.joined.contains_key(&worker));
        match (message, seat) {
            (Message::Hello { build, address, ticket }, _) => {
                if let Some(reason) = self.members.greet(worker, build == self.world.build, address.clone(), ticket) {
                    (self.say)(&format!("turned away the worker at {address}: {reason}"));
                }
            }
            (Message::Unreachable(other), _) if is_current && self.members.joined.contains_key(&other) => {
                // A connection may just have broken. If the next one does too, one of its ends has to go.
                if let Some(culprit) = self.recoveries.suspect(worker, other) {
                    self.lose(culprit, &io::Error::other("it and other workers cannot reach each other"));
                }
            }
            (Message::Part(position, part), Some(_)) if is_current && position == self.position => {
                drop(self.reports.insert(from, (part, body)))
            }
            (Message::Progress(phase, done, pass), Some(_)) => {
                self.work_done.insert(from, if phase == self.progress.phase() { (done, pass) } else { (0, (0, 0)) });
                let add = |sum: (u64, (u64, u64)), (done, pass): &(u64, (u64, u64))| {
                    (sum.0 + done, (sum.1.0 + pass.0, sum.1.1 + pass.1))
                };
                let (done, pass) = self.work_done.values().fold((0, (0, 0)), add);
                matches!(self.progress.phase(), Phase::Read | Phase::Write).then(|| self.progress.set(done));
                self.progress.set_pass(pass);
            }
            (Message::Vitals(vitals), _) if is_current => {
                self.progress.with_history(|history| history.hear(worker, vitals));
            }
            (Message::Fetch { attachment, offset, len }, Some(seat)) => {
                let Some((name, bytes)) = self.attachments.get(attachment) else { return };
                let mut piece = vec![0; len.min(bytes.size() as usize)];
                match bytes.read_exact_at(&mut piece, offset) {
                    Ok(()) => self.send(seat, Frame { body: Bytes::from(piece), ..Message::Fetched.into() }),
                    Err(error) => {
                        self.halt = Some(Halt::Fatal(Error::trying(format!("read {}", name.display()))(error)))
                    }
                }
            }
            (Message::LogGone, Some(_)) if self.halt.is_none() => {
                (self.say)("a log or a graph that recovery needs is gone, so all partitions go back");
                self.halt = Some(Halt::Restart);
            }
            (Message::Unreadable(cause), Some(_)) => self.halt = Some(Halt::Unreadable(cause)),
            (Message::Failed(cause), Some(_)) => self.halt = Some(Halt::Fatal(RoundError::Elsewhere(cause).into())),
            _ => {}
        }
    }
}
