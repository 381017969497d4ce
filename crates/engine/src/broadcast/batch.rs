//! Broadcast programs whose `compute` takes many vertices at once, as code on arrays does.

use bytemuck::{Pod, Zeroable};
use pregolya_exchange::Wire;
use pregolya_graph::{Facts, Needs, Ordinal, Partition, has_bit};

use super::rounds::{Broadcasting, Parts, State};
use super::vertex::Scene;
use super::{BroadcastProgram, BroadcastVertex, Hint, differ};
use crate::guard::Tally;
use crate::{Combine, Error, Handed, Master, Next, PartitionProgram, Round};

/// The arrays of a batch stay in cache, and calling for each costs next to nothing.
const BATCH: usize = 1 << 15;

/// As a [`BroadcastProgram`], but it keeps each partition's values in a form of its own, and runs the vertices that are
/// due in batches. What it does at a vertex must not depend on which others are in the batch.
pub trait BatchProgram: Sync + Sized {
    /// The values of one partition's masters.
    type Values: Wire;
    /// What a vertex broadcasts.
    type Signal: Pod + Send + Sync;
    /// What an edge makes of a signal. The messages to one vertex are combined.
    type Message: Combine + Pod + Send + Sync;
    /// What the vertices of a superstep add up together, or `()`.
    type Aggregate: Combine + Wire;
    /// What the master step tells every vertex, or `()`.
    type Shared: Default + Wire;

    /// Whether the program uses weights and degrees.
    fn needs(&self) -> Needs;

    /// Whether to take [`Hint::MostSend`].
    fn most_send(&self) -> bool;

    /// The values before the first superstep.
    fn init(&self, partition: &Partition) -> Result<Self::Values, Error>;

    /// Runs some vertices.
    fn compute(&self, values: &mut Self::Values, batch: Batch<'_, Self>) -> Result<(), Error>;

    /// The message that a signal becomes along an edge.
    fn along(&self, signal: Self::Signal, weight: f64) -> Self::Message;

    /// The master step, after each superstep.
    fn master(&self, _master: &mut Master<'_, Self::Aggregate, Self::Shared>) {}
}

/// Some vertices that are due. Each slice has an item for each.
pub struct Batch<'a, P: BatchProgram> {
    /// Their partition.
    pub partition: &'a Partition,
    /// The number of this superstep, from 0.
    pub superstep: u64,
    /// What all vertices aggregated in the superstep before.
    pub aggregated: &'a P::Aggregate,
    /// What the master step has set.
    pub shared: &'a P::Shared,
    /// This superstep's aggregate, to add to.
    pub aggregate: &'a mut P::Aggregate,
    /// Their local indices, ascending.
    pub locals: &'a [u32],
    /// Their messages, or the identity.
    pub messages: &'a [P::Message],
    /// What they broadcast.
    pub signals: &'a mut [P::Signal],
    /// Whether they do; at first none does.
    pub sends: &'a mut [bool],
    /// Whether they vote to halt; at first none does.
    pub halts: &'a mut [bool],
}

/// Carries a batch program's signals. It has no values, and no vertex runs through it.
pub(crate) struct Carrier<'p, P>(pub &'p P);

impl<P: BatchProgram> BroadcastProgram for Carrier<'_, P> {
    type Value = ();
    type Signal = P::Signal;
    type Message = P::Message;
    type Aggregate = P::Aggregate;
    type Shared = P::Shared;

    const HINT: Hint = Hint::MostSend;

    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn init(&self, _: Ordinal) {}

    fn compute(&self, _: &mut BroadcastVertex<'_, Self>, _: P::Message) {}

    #[inline(always)]
    fn along(&self, signal: P::Signal, weight: f64) -> P::Message {
        self.0.along(signal, weight)
    }

    fn master(&self, master: &mut Master<'_, P::Aggregate, P::Shared>) {
        self.0.master(master);
    }
}

type Inner<'p, P> = Broadcasting<'p, Carrier<'p, P>>;

pub(crate) struct Batching<'p, P: BatchProgram> {
    program: &'p P,
    inner: Inner<'p, P>,
}

impl<'p, P: BatchProgram> Batching<'p, P> {
    pub fn new(carrier: &'p Carrier<'p, P>, use_hint: bool) -> Self {
        Self {
            program: carrier.0,
            inner: Broadcasting::new(carrier, use_hint && carrier.0.most_send(), Handed::default()),
        }
    }

    fn compute(
        &self,
        values: &mut P::Values,
        Scene { partition, globals, .. }: &Scene<'_, Carrier<'p, P>>,
        Parts { inboxes, due, awake, senders, scratch, .. }: &mut State<Carrier<'p, P>>,
    ) -> Result<Tally<P::Aggregate>, Error> {
        let (mut tally, listed, inboxes) = (Tally::new(), &mut scratch.vertices, &mut inboxes[..]);
        due.drain_from(0, listed);
        listed.retain(|&local| awake.contains(local) || differ(inboxes[local as usize], P::Message::identity()));
        if listed.len() > BATCH {
            due.bits();
            senders.many.bits();
        }
        let (mut messages, mut chosen, room) = (Vec::new(), Vec::new(), listed.len().min(BATCH));
        let (mut signals, mut sends, mut halts) =
            (vec![P::Signal::zeroed(); room], vec![false; room], vec![false; room]);
        for locals in listed.chunks(BATCH) {
            let (signals, sends, halts) =
                (&mut signals[..locals.len()], &mut sends[..locals.len()], &mut halts[..locals.len()]);
            messages.clear();
            messages.extend(
                locals.iter().map(|&local| std::mem::replace(&mut inboxes[local as usize], P::Message::identity())),
            );
            sends.fill(false);
            halts.fill(false);
            let (superstep, aggregated, shared) = (globals.superstep, &globals.aggregated, &globals.shared);
            let (aggregate, messages) = (&mut tally.aggregate, &messages[..]);
            let batch =
                Batch { partition, superstep, aggregated, shared, aggregate, locals, messages, signals, sends, halts };
            self.program.compute(values, batch)?;

            let stored = &mut senders.signals[..];
            locals.iter().zip(&*signals).for_each(|(&local, &signal)| stored[local as usize] = signal);
            senders.many.extend(where_is(true, locals, sends, &mut chosen));
            due.extend(where_is(false, locals, halts, &mut chosen));
            let awake = awake.words_mut();
            for (&local, &halts) in locals.iter().zip(&*halts) {
                if halts == has_bit(awake, local) {
                    awake[local as usize / 64] ^= 1 << (local % 64);
                }
            }
        }
        Ok(Tally { ran: listed.len() as u64, ..tally })
    }
}

fn where_is<'a>(wanted: bool, locals: &'a [u32], flags: &[bool], room: &'a mut Vec<u32>) -> &'a [u32] {
    if !flags.contains(&!wanted) {
        return locals;
    }
    room.clear();
    room.extend(locals.iter().zip(flags).filter(|&(_, &flag)| flag == wanted).map(|(&local, _)| local));
    room
}

impl<'p, P: BatchProgram> PartitionProgram for Batching<'p, P> {
    type State = (P::Values, State<Carrier<'p, P>>);
    type Header = <Inner<'p, P> as PartitionProgram>::Header;
    type Batch = <Inner<'p, P> as PartitionProgram>::Batch;
    type Report = <Inner<'p, P> as PartitionProgram>::Report;
    type Output = P::Values;

    fn needs(&self) -> Needs {
        self.inner.needs()
    }

    fn start(&self, facts: &Facts) -> Self::Header {
        self.inner.start(facts)
    }

    fn init(&self, partition: &Partition, facts: &Facts) -> Result<Self::State, Error> {
        Ok((self.program.init(partition)?, self.inner.init(partition, facts)?))
    }

    fn round(&self, (values, state): &mut Self::State, round: Round<'_, '_, Self>) -> Result<Self::Report, Error> {
        let Round { partition, home, homes, facts, header, inbox, outbox } = round;
        let round = Round { partition, home, homes, facts, header, inbox, outbox };
        self.inner.round_with(state, round, |scene, state| self.compute(values, scene, state))
    }

    fn next(&self, header: &mut Self::Header, report: Self::Report, facts: &Facts) -> Result<Next, Error> {
        self.inner.next(header, report, facts)
    }

    fn gauges(&self, header: &Self::Header) -> Vec<(String, f64)> {
        self.inner.gauges(header)
    }

    fn supersteps_left(&self, header: &Self::Header, so_far: u64) -> Option<u64> {
        self.inner.supersteps_left(header, so_far)
    }

    fn finish(&self, _: &Partition, (values, _): Self::State) -> P::Values {
        values
    }
}
