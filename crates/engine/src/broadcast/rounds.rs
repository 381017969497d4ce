//! A broadcast program as a partition program.
//!
//! A superstep is one round: take in the mirrors' inboxes, compute, spread the signals, and send the inboxes of this
//! partition's mirrors to their masters. Under a vertex cut it is two, since signals must first reach the mirrors.

use bytemuck::Pod;
use pregolya_exchange::Outbox;
use pregolya_graph::{Bitset, Buffer, Facts, Needs, Partition, Side, Update, with_layouts};
use serde::{Deserialize, Serialize};

use super::buckets::{Buckets, buckets_per_unit};
use super::ceilings::Scale;
use super::compute::compute;
use super::senders::Senders;
use super::spread::spread;
use super::vertex::Scene;
use super::vertex_set::VertexSet;
use super::{BroadcastProgram, Hint, deliver, differ, push};
use crate::guard::Tally;
use crate::master::Globals;
use crate::{Combine, Error, Handed, Max, Min, Next, PartitionProgram, Round, gauges_of};

pub(crate) struct Broadcasting<'p, P: BroadcastProgram> {
    from: Handed<Vec<P::Value>>,
    program: &'p P,
    hint: Hint,
}

/// The parts of a state, by the program's types rather than the program, which may borrow.
pub(crate) type State<P> =
    Parts<<P as BroadcastProgram>::Value, <P as BroadcastProgram>::Signal, <P as BroadcastProgram>::Message>;

#[derive(Serialize, Deserialize)]
#[serde(bound = "V: crate::Wire, S: Pod, M: Pod")]
pub(crate) struct Parts<V, S, M> {
    /// Of the masters.
    pub(super) values: Vec<V>,
    /// Of masters and mirrors.
    pub(super) inboxes: Buffer<M>,
    /// The vertices that are awake or whose inbox has changed. Between rounds these are masters.
    pub(super) due: VertexSet,
    pub(super) awake: Bitset,
    pub(super) senders: Senders<S>,
    buckets: Buckets,
    /// Whether any vertex has ever stayed awake.
    pub(super) any_stayed_awake: bool,
    /// How many edges have carried a signal so far.
    pub(super) spent_edges: usize,
    #[serde(skip, default = "Scratch::new")]
    pub(super) scratch: Scratch<S, M>,
}

pub(super) struct Scratch<S, M> {
    pub vertices: Vec<u32>,
    later: Vec<(u64, u32)>,
    pub push: push::Room<S, M>,
}

impl<S, M> Scratch<S, M> {
    fn new() -> Self {
        Self { vertices: Vec::new(), later: Vec::new(), push: push::Room::default() }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Header<A, S> {
    globals: Globals<A, S>,
    /// Whether this is the second round of a superstep under a vertex cut.
    spreading: bool,
    /// The bucket whose vertices run, and how many there are to a unit of priority.
    bucket: u64,
    buckets_per_unit: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "S: Pod, M: Pod")]
pub(crate) enum Batch<S: Pod, M: Pod> {
    Signals(Update<S>),
    Inboxes(Update<M>),
}

/// The aggregate, whether any vertex ran, whether any is left to run, and the lowest bucket of those.
type Report<A> = (A, Max<bool>, Max<bool>, Min<u64>);

impl<'p, P: BroadcastProgram> Broadcasting<'p, P> {
    pub fn new(program: &'p P, use_hint: bool, from: Handed<Vec<P::Value>>) -> Self {
        Self { from, program, hint: if use_hint { P::HINT } else { Hint::None } }
    }

    /// A round in which `compute` runs the vertices that are due.
    #[inline]
    pub(super) fn round_with(
        &self,
        state: &mut State<P>,
        round: Round<'_, '_, Self>,
        compute: impl FnOnce(&Scene<'_, P>, &mut State<P>) -> Result<Tally<P::Aggregate>, Error>,
    ) -> Result<Report<P::Aggregate>, Error> {
        let Round { partition, facts, header, inbox, outbox, .. } = round;
        let (mut aggregate, mut ran) = (P::Aggregate::identity(), false);
        let received = !inbox.is_empty();
        inbox.into_iter().try_for_each(|(from, batch)| self.receive(state, partition, from, batch))?;
        if !header.spreading {
            if self.has_priority() {
                self.open_bucket(state, header);
                if received {
                    self.postpone(state, header);
                }
            }
            let (out_degrees, out_weights) = (
                partition.out_degrees(),
                partition.out_weights().filter(|_| facts.gives_weights(self.program.needs().weights)),
            );
            let scene = Scene { partition, facts, globals: &header.globals, out_degrees, out_weights };
            let tally = compute(&scene, state)?;
            (aggregate, ran) = (tally.aggregate, tally.ran > 0);
            outbox.count(tally.ran, 0);
        }
        if facts.vertex_cut && !header.spreading {
            state.senders.spill();
            let Senders { many, signals, .. } = &mut state.senders;
            if !many.is_shorter_than(partition.masters().len() / 32 + 1) {
                many.bits();
            }
            let send = |to, update| outbox.send(to, Batch::Signals(update));
            partition.mirrors().to_mirrors(Side::Sources, many.members(), |master| signals[master as usize], send);
            return Ok((aggregate, Max(ran), Max(true), Min(header.bucket)));
        }

        let scale = Scale { bucket: header.bucket as f64, buckets_per_unit: header.buckets_per_unit };
        let spent_edges = state.spent_edges;
        with_layouts!(partition.layouts(), layouts => spread(self.program, self.hint, scale, layouts, state));
        outbox.count(0, (state.spent_edges - spent_edges) as u64);
        let in_flight = self.send_inboxes(state, partition, header.buckets_per_unit, outbox);
        if self.has_priority() {
            self.postpone(state, header);
        }
        let due = (!state.due.is_empty()).then_some(header.bucket);
        let lowest = [due, in_flight, state.buckets.lowest()].into_iter().flatten().min();
        Ok((aggregate, Max(ran), Max(lowest.is_some()), Min(lowest.unwrap_or(u64::MAX))))
    }

    fn has_priority(&self) -> bool {
        P::HINT == Hint::LowestFirst && self.hint == P::HINT
    }

    /// The bucket of a vertex with this inbox. One that has had no message is in the first.
    #[inline]
    fn bucket(&self, inbox: P::Message, per_unit: f64) -> u64 {
        let bucket = || ((self.program.priority(inbox) * per_unit) as i64).max(0) as u64;
        if differ(inbox, P::Message::identity()) { bucket() } else { 0 }
    }

    /// Leaves due only the vertices whose turn it is, and puts the others into the buckets of their messages.
    fn postpone(&self, state: &mut State<P>, header: &Header<P::Aggregate, P::Shared>) {
        let Parts { inboxes, due, buckets, scratch: Scratch { vertices, later, .. }, .. } = state;
        let inboxes = &inboxes[..];
        due.drain(vertices);
        later.resize(vertices.len(), (0, 0));
        let (listed, later, mut now, mut waiting) = (&mut vertices[..], &mut later[..], 0, 0);
        for position in 0..listed.len() {
            let vertex = listed[position];
            let bucket = self.bucket(inboxes[vertex as usize], header.buckets_per_unit);
            (listed[now], later[waiting]) = (vertex, (bucket, vertex));
            now += usize::from(bucket <= header.bucket);
            waiting = position + 1 - now;
        }
        later[..waiting].iter().for_each(|&(bucket, vertex)| buckets.push(bucket, vertex));
        due.extend(&listed[..now]);
    }

    /// Makes the vertices of the header's bucket due, except those that a better message has made run already.
    fn open_bucket(&self, state: &mut State<P>, header: &Header<P::Aggregate, P::Shared>) {
        let Parts { inboxes, due, buckets, scratch: Scratch { vertices, .. }, .. } = state;
        buckets.open(header.bucket, vertices);
        let (inboxes, listed) = (&inboxes[..], &mut vertices[..]);
        let mut kept = 0;
        for position in 0..listed.len() {
            listed[kept] = listed[position];
            kept += usize::from(self.bucket(inboxes[listed[kept] as usize], header.buckets_per_unit) >= header.bucket);
        }
        due.extend(&listed[..kept]);
    }

    fn receive(
        &self,
        state: &mut State<P>,
        partition: &Partition,
        from: usize,
        batch: Batch<P::Signal, P::Message>,
    ) -> Result<(), Error> {
        let Parts { inboxes, due, senders, scratch: Scratch { vertices, .. }, .. } = state;
        vertices.clear();
        match batch {
            Batch::Signals(update) => {
                let signals = &mut senders.signals[..];
                partition.mirrors().at_mirrors(Side::Sources, from, &update, |mirror, signal| {
                    signals[mirror as usize] = signal;
                    vertices.push(mirror);
                })?;
                senders.many.extend(vertices);
            }
            Batch::Inboxes(update) => {
                let inboxes = &mut inboxes[..];
                partition.mirrors().at_masters(Side::Targets, from, &update, |master, message| {
                    if deliver(&mut inboxes[master as usize], message) {
                        vertices.push(master);
                    }
                })?;
                due.extend(vertices);
            }
        }
        Ok(())
    }

    /// Sends the inboxes of the mirrors that are due to their masters, and gives the lowest of their buckets.
    fn send_inboxes(
        &self,
        state: &mut State<P>,
        partition: &Partition,
        per_unit: f64,
        outbox: &mut Outbox<'_, Batch<P::Signal, P::Message>>,
    ) -> Option<u64> {
        let Parts { inboxes, due, scratch: Scratch { vertices, .. }, .. } = state;
        if partition.mirror_indices().is_empty() {
            return None;
        }
        due.drain_from(partition.mirror_indices().start, vertices);
        let inboxes = &mut inboxes[..];
        let bucket =
            |&mirror: &u32| if self.has_priority() { self.bucket(inboxes[mirror as usize], per_unit) } else { 0 };
        let lowest = vertices.iter().map(bucket).min();
        let take = |mirror: u32| {
            let inbox = &mut inboxes[mirror as usize];
            if self.hint.keeps_inboxes() { *inbox } else { std::mem::replace(inbox, P::Message::identity()) }
        };
        partition
            .mirrors()
            .to_masters(Side::Targets, vertices, take, |to, update| outbox.send(to, Batch::Inboxes(update)));
        lowest
    }
}

impl<P: BroadcastProgram> PartitionProgram for Broadcasting<'_, P> {
    type State = State<P>;
    type Header = Header<P::Aggregate, P::Shared>;
    type Batch = Batch<P::Signal, P::Message>;
    type Report = Report<P::Aggregate>;
    type Output = Vec<P::Value>;

    fn needs(&self) -> Needs {
        self.hint.needs(self.program.needs())
    }

    fn start(&self, facts: &Facts) -> Self::Header {
        Header { globals: Globals::new(), spreading: false, bucket: 0, buckets_per_unit: buckets_per_unit(facts) }
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<Self::State, Error> {
        let (masters, vertices) = (partition.masters(), partition.local_vertices());
        let values = self.from.take(partition).unwrap_or_else(|| {
            crate::parallel::collect(masters.len(), |local| self.program.init(partition.ordinal(local)))
        });
        let mut state = Parts {
            values,
            inboxes: Buffer::filled(vertices, P::Message::identity()),
            due: VertexSet::new(vertices),
            awake: Bitset::new(vertices),
            senders: Senders::new(vertices),
            buckets: Buckets::new(),
            spent_edges: 0,
            any_stayed_awake: false,
            scratch: Scratch::new(),
        };
        let Some(seeds) = self.program.seeds() else {
            state.due.bits().insert_below(masters.len());
            state.awake.insert_below(masters.len());
            return Ok(state);
        };
        for (local, message) in
            seeds.into_iter().filter_map(|(vertex, message)| Some((masters.position(vertex.0)?, message)))
        {
            if deliver(&mut state.inboxes[local], message) {
                state.due.extend(&[local as u32]);
            }
        }
        Ok(state)
    }

    fn round(&self, state: &mut Self::State, round: Round<'_, '_, Self>) -> Result<Self::Report, Error> {
        self.round_with(state, round, |scene, state| compute(self.program, self.hint, scene, state))
    }

    fn next(&self, header: &mut Self::Header, report: Self::Report, facts: &Facts) -> Result<Next, Error> {
        let (aggregate, Max(ran), Max(busy), Min(lowest)) = report;
        // A round in which no vertex ran is an accident of the cut, and must not be seen by the master step.
        let go_on = !ran || header.globals.advance(aggregate, facts, |master| self.program.master(master))?;
        header.bucket = header.bucket.max(lowest);
        header.spreading = facts.vertex_cut && !header.spreading;
        Ok(match (go_on && busy, header.spreading) {
            (false, _) => Next::Finish,
            (true, true) => Next::Round,
            (true, false) => Next::Superstep,
        })
    }

    fn gauges(&self, header: &Self::Header) -> Vec<(String, f64)> {
        gauges_of(&header.globals.aggregated)
    }

    fn supersteps_left(&self, Header { globals, .. }: &Self::Header, _: u64) -> Option<u64> {
        self.program.supersteps_left(globals.superstep, &globals.aggregated)
    }

    fn finish(&self, _: &Partition, state: Self::State) -> Vec<P::Value> {
        state.values
    }
}
