//! The ways in which partitions meet: rounds of batches, supersteps, and reductions.

use std::sync::atomic::Ordering::Relaxed;

use crate::outbox::{Sent, open};
use crate::{Error, Exchange, Inbox, Meeting, Order, Outbox, Receipts, Track, Wire, Work, decode, encode};

/// How a round of a program has ended.
pub struct Stepped<D, T> {
    /// What the master step decided.
    pub decision: D,
    /// What each hosted partition was sent.
    pub inboxes: Vec<Inbox<T>>,
    /// Whether the caller is to [`save`](Exchange::save) a checkpoint now.
    pub save: bool,
}

impl Exchange {
    /// Runs `step` on the state of each hosted partition, and gives what each returned and what each was sent.
    /// If several partitions fail, the error is that of the first.
    pub fn round<S: Send, T: Wire, R: Send, E: From<Error> + Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        step: impl Fn(S, &mut Outbox<'_, T>) -> Result<R, E> + Sync,
    ) -> Result<(Vec<R>, Vec<Inbox<T>>), E> {
        let (results, sent) = self.step_all(states, step)?;
        if let Some(((), inboxes)) = self.recall(Track::Steps)? {
            return Ok((results, inboxes));
        }
        let ((), inboxes) =
            self.meet(sent, &mut (), self.hosted().map(drop), |(), ()| (), |(), ()| Ok::<_, Error>(()))?;
        self.record(Track::Steps, &(), &inboxes);
        Ok((results, inboxes))
    }

    /// A round of a program, after `supersteps` whole ones. The leader gives the combined reports to `decide`, which
    /// changes the header for all, and also tells whether the next round starts a superstep.
    pub fn superstep<S: Send, T: Wire, H: Wire, R: Wire, D: Wire, E: From<Error> + Send>(
        &self,
        (header, supersteps): (&mut H, u64),
        states: impl IntoIterator<Item = S>,
        step: impl Fn(&H, S, &mut Outbox<'_, T>) -> Result<R, E> + Sync,
        combine: impl Fn(R, R) -> R,
        decide: impl FnOnce(&mut H, R) -> Result<(D, bool), E>,
    ) -> Result<Stepped<D, T>, E> {
        let (reports, sent) = self.step_all(states, |state, outbox| step(header, state, outbox))?;
        let journal = self.journal.as_deref();
        let mut receipts = journal.filter(|_| !reports.is_empty()).and_then(|journal| journal.receipts(supersteps));
        let parts = reports.into_iter().map(|report| (report, receipts.as_mut().map(std::mem::take)));
        let combine =
            |a: (R, Receipts), b: (R, Receipts)| (combine(a.0, b.0), a.1.zip(b.1).map(|(a, b)| [a, b].concat()));
        let ((decision, order), inboxes) = self.meet(sent, header, parts, combine, |header, (report, receipts)| {
            let (decision, starts) = decide(header, report)?;
            let order = journal.map(|journal| journal.order(receipts, starts.then_some(supersteps + 1)));
            Ok::<(D, Order), E>((decision, order.unwrap_or_default()))
        })?;
        journal.zip(order.settled).into_iter().for_each(|(journal, committed)| journal.settle(committed));
        Ok(Stepped { decision, inboxes, save: order.save })
    }

    /// Takes one value from each hosted partition, and combines those of all partitions in order. The leader alone
    /// gives that to `decide`, and all get what it returns.
    pub fn decide<T: Wire, D: Wire, E: From<Error>>(
        &self,
        values: impl IntoIterator<Item = T>,
        combine: impl Fn(T, T) -> T,
        decide: impl FnOnce(T) -> Result<D, E>,
    ) -> Result<D, E> {
        if let Some((decision, _)) = self.recall::<D, ()>(Track::Steps)? {
            return Ok(decision);
        }
        let (decision, _) = self.meet::<(), _, _, _, _>(Vec::new(), &mut (), values, combine, |(), all| decide(all))?;
        self.record(Track::Steps, &decision, self.hosted().map(drop));
        Ok(decision)
    }

    /// Waits for all partitions, and gives all what the leader then finds.
    pub fn announce<D: Wire, E: From<Error>>(&self, find: impl FnOnce() -> Result<D, E>) -> Result<D, E> {
        self.decide(self.hosted().map(drop), |(), ()| (), |()| find())
    }

    /// Takes one value from each hosted partition, and combines those of all partitions in order.
    pub fn all_reduce<T: Wire>(
        &self,
        values: impl IntoIterator<Item = T>,
        combine: impl Fn(T, T) -> T,
    ) -> Result<T, Error> {
        self.decide(values, combine, Ok)
    }

    /// Takes one value from each hosted partition, and gives those of all partitions.
    pub fn all_gather<T: Wire>(&self, values: impl IntoIterator<Item = T>) -> Result<Vec<T>, Error> {
        self.all_reduce(values.into_iter().map(|value| vec![value]), |mut a, b| {
            a.extend(b);
            a
        })
    }

    fn step_all<S: Send, T: Wire, R: Send, E: From<Error> + Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        step: impl Fn(S, &mut Outbox<'_, T>) -> Result<R, E> + Sync,
    ) -> Result<(Vec<R>, Vec<Sent<T>>), E> {
        let link = self.link.as_deref().filter(|_| !self.is_recalling());
        let outcomes = self.each(self.hosted().zip(states), |(from, state)| {
            let mut outbox = Outbox::new(from, self.partitions()).linked(link, self.hosted());
            Ok::<_, E>((step(state, &mut outbox)?, outbox.close()?))
        })?;
        Ok(outcomes.into_iter().unzip())
    }

    /// The barrier that ends every round.
    fn meet<T: Wire, H: Wire, R: Wire, D: Wire, E: From<Error>>(
        &self,
        sent: Vec<Sent<T>>,
        header: &mut H,
        parts: impl IntoIterator<Item = R>,
        combine: impl Fn(R, R) -> R,
        decide: impl FnOnce(&mut H, R) -> Result<D, E>,
    ) -> Result<(D, Vec<Inbox<T>>), E> {
        let (first, part) = (self.hosted().start, parts.into_iter().reduce(&combine));
        let mut inboxes: Vec<Inbox<T>> = self.hosted().map(|_| Vec::new()).collect();
        let (mut work, mut receivers) = (Work::default(), Vec::new());
        for mut sent in sent {
            sent.batches.into_iter().for_each(|(to, batch)| inboxes[to - first].push((sent.from, batch)));
            work = work + sent.work;
            receivers.append(&mut sent.receivers);
        }
        let Some(link) = &self.link else {
            self.counters.bytes_sent.fetch_add(work.bytes, Relaxed);
            self.progress().count(work);
            return Ok((decide(header, part.ok_or(Error::Malformed { from: first })?)?, inboxes));
        };

        // A job that branches on what only one process knows would meet the others for different purposes.
        let purpose = std::any::type_name::<(T, H, R, D)>()
            .bytes()
            .fold(0u32, |hash, byte| hash.wrapping_mul(31) ^ u32::from(byte));
        let read = |part: &[u8]| match decode::<u32>(part)? == purpose {
            true => decode::<(u32, Work, R)>(part).map(|(_, work, part)| (work, part)),
            false => Err(Error::OutOfStep),
        };
        let (mut decide, mut failure) = (Some(decide), None);
        let met = link.meet(Meeting {
            part: part.map_or(Ok(Vec::new()), |part| encode(&(purpose, work, part)))?,
            receivers,
            open: open::<T>,
            combine: &|a, b| {
                let (a, b) = (read(a)?, read(b)?);
                encode(&(purpose, a.0 + b.0, combine(a.1, b.1)))
            },
            decide: &mut |all| {
                let (work, all) = read(all)?;
                self.progress().count(work);
                let decision = decide.take().ok_or(Error::Stopped)?(header, all).map_err(|error| failure = Some(error));
                encode(&(self.bytes_sent() + work.bytes, decision.map_err(|()| Error::Stopped)?, &*header))
            },
        });
        let (verdict, delivered) = met.map_err(|error| failure.unwrap_or(error.into()))?;
        let (bytes_sent, decision, next) = decode(&verdict)?;
        *header = next;
        self.counters.bytes_sent.store(bytes_sent, Relaxed);
        for crate::Delivered { from, to, batches } in delivered {
            let inbox = inboxes.get_mut(to.wrapping_sub(first)).ok_or(Error::Malformed { from })?;
            for batch in batches {
                inbox.push((from, *batch.downcast().map_err(|_| Error::Malformed { from })?));
            }
        }
        inboxes.iter_mut().for_each(|inbox| inbox.sort_by_key(|(from, _)| *from));
        Ok((decision, inboxes))
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;
    use std::sync::Arc;

    use super::*;
    use crate::exchange::WORTH_SHARING;

    fn exchange(partitions: usize) -> Exchange {
        Exchange::in_memory(NonZeroUsize::new(partitions).unwrap(), Arc::default())
    }

    #[test]
    fn batches_arrive_by_sender_then_in_sending_order_and_only_those_that_leave_are_counted() {
        let exchange = exchange(3);
        let (_, inboxes) = exchange
            .round([10u8, 20, 30], |base, outbox| {
                std::thread::sleep(2 * WORTH_SHARING);
                outbox.send(1, base + 1);
                outbox.send(1, base);
                Ok::<_, Error>(())
            })
            .unwrap();
        assert_eq!(inboxes, [vec![], vec![(0, 11), (0, 10), (1, 21), (1, 20), (2, 31), (2, 30)], vec![]]);
        assert_eq!(exchange.bytes_sent(), 4);
    }

    #[test]
    fn the_first_partition_to_fail_gives_the_error() {
        let outcome = exchange(4).each(0..4, |index| {
            std::thread::sleep(2 * WORTH_SHARING);
            if index < 2 { Ok(()) } else { Err(index) }
        });
        assert_eq!(outcome, Err(2));
    }
}
