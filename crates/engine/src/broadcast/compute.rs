//! Runs `compute` at the vertices that are due: a few on this thread, or many in blocks on all.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pregolya_graph::memory::prefetch;
use pregolya_graph::ones;
use rayon::prelude::*;

use super::rounds::{Parts, State};
use super::vertex::Scene;
use super::{BroadcastProgram, BroadcastVertex, Hint, differ};
use crate::error::panic_message;
use crate::{Combine, Error};

/// Vertices that one thread takes at a time; a multiple of 64.
pub(super) const BLOCK: usize = 1 << 13;

/// What some vertices did in a superstep.
pub(super) struct Tally<A> {
    pub aggregate: A,
    pub ran: bool,
    /// The first vertex that failed, and why.
    failure: Option<(u32, String)>,
}

impl<A: Combine> Tally<A> {
    fn new() -> Self {
        Self { aggregate: A::identity(), ran: false, failure: None }
    }

    fn merged(self, other: Self) -> Self {
        let failure = self.failure.into_iter().chain(other.failure).min();
        Self { aggregate: self.aggregate.combined(other.aggregate), ran: self.ran | other.ran, failure }
    }
}

struct Runner<'a, P: BroadcastProgram> {
    program: &'a P,
    scene: &'a Scene<'a, P>,
    keeps_inboxes: bool,
}

/// The running totals of one thread's vertices, which stay in registers.
struct Totals<'a, A> {
    aggregate: A,
    ran: bool,
    current: &'a mut u32,
    failure: &'a mut Option<String>,
}

impl<P: BroadcastProgram> Runner<'_, P> {
    /// Calls `run_all`, and turns a failure or panic into that of the current vertex.
    #[inline(always)]
    fn tally(&self, run_all: impl FnOnce(&mut Totals<'_, P::Aggregate>)) -> Tally<P::Aggregate> {
        let (mut current, mut failure) = (0, None);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut totals = Totals {
                aggregate: P::Aggregate::identity(),
                ran: false,
                current: &mut current,
                failure: &mut failure,
            };
            run_all(&mut totals);
            (totals.aggregate, totals.ran)
        }));
        match outcome {
            Ok((aggregate, ran)) => Tally { aggregate, ran, failure: failure.map(|cause| (current, cause)) },
            Err(panic) => Tally { failure: Some((current, panic_message(&*panic))), ..Tally::new() },
        }
    }

    /// Runs one vertex, and gives its signal and whether it stays awake.
    #[inline(always)]
    fn run(
        &self,
        totals: &mut Totals<'_, P::Aggregate>,
        local: u32,
        (value, inbox): (&mut P::Value, &mut P::Message),
        awake: impl FnOnce() -> bool,
    ) -> (Option<P::Signal>, bool) {
        let message = *inbox;
        if !(P::HINT.keeps_inboxes() && self.keeps_inboxes) {
            *inbox = P::Message::identity();
            // Messages that cancel out wake no one, since they might have cancelled before they were sent.
            if !awake() && !differ(message, P::Message::identity()) {
                return (None, false);
            }
        }
        *totals.current = local;
        totals.ran = true;
        let (aggregate, failure) = (&mut totals.aggregate, &mut *totals.failure);
        let mut vertex =
            BroadcastVertex { value, local, scene: self.scene, aggregate, failure, signal: None, halted: false };
        self.program.compute(&mut vertex, message);
        (vertex.signal, !vertex.halted)
    }

    fn run_few(&self, state: &mut State<P>) -> Tally<P::Aggregate> {
        let Parts { values, inboxes, due, awake, senders, scratch, .. } = state;
        due.drain(&mut scratch.vertices);
        let (values, inboxes, awake) = (&mut values[..], &mut inboxes[..], awake.words_mut());
        // A loop that only fetches has many more cache misses under way than one that also computes.
        scratch.vertices.iter().for_each(|&local| prefetch(values, local as usize));
        self.tally(|totals| {
            for &local in &scratch.vertices {
                let (index, bit) = (local as usize, 1 << (local % 64));
                let was_awake = || {
                    let word = &mut awake[index / 64];
                    std::mem::replace(word, *word & !bit) & bit != 0
                };
                let (signal, stays_awake) =
                    self.run(totals, local, (&mut values[index], &mut inboxes[index]), was_awake);
                if totals.failure.is_some() {
                    return;
                }
                if let Some(signal) = signal {
                    senders.few.push((local, signal));
                }
                if stays_awake {
                    awake[index / 64] |= bit;
                    due.extend(&[local]);
                }
            }
        })
    }

    fn run_many(&self, state: &mut State<P>) -> Tally<P::Aggregate> {
        let Parts { values, inboxes, due, awake, senders, .. } = state;
        let blocks = (
            values.par_chunks_mut(BLOCK),
            inboxes.par_chunks_mut(BLOCK),
            senders.signals.par_chunks_mut(BLOCK),
            due.bits_mut().words_mut().par_chunks_mut(BLOCK / 64),
            awake.words_mut().par_chunks_mut(BLOCK / 64),
            senders.many.bits_mut().words_mut().par_chunks_mut(BLOCK / 64),
        );
        let tallies =
            blocks.into_par_iter().enumerate().map(|(block, (values, inboxes, signals, due, awake, sent))| {
                let (inboxes, signals) = (&mut inboxes[..values.len()], &mut signals[..values.len()]);
                self.tally(|totals| {
                    for (word, due) in due.iter_mut().enumerate().filter(|(_, due)| **due != 0) {
                        let (was_awake, mut is_awake, mut has_sent) = (awake[word], 0, 0);
                        for bit in ones(*due) {
                            let index = word * 64 + bit as usize;
                            let (local, slots) =
                                ((block * BLOCK + index) as u32, (&mut values[index], &mut inboxes[index]));
                            let (signal, stays_awake) = self.run(totals, local, slots, || was_awake >> bit & 1 != 0);
                            if totals.failure.is_some() {
                                return;
                            }
                            if let Some(signal) = signal {
                                signals[index] = signal;
                                has_sent |= 1 << bit;
                            }
                            is_awake |= u64::from(stays_awake) << bit;
                        }
                        (*due, awake[word], sent[word]) = (is_awake, is_awake, has_sent);
                    }
                })
            });
        tallies.reduce(Tally::new, Tally::merged)
    }
}

/// Runs the vertices that are due. Those that stay awake are due again, and those that broadcast become senders.
pub(super) fn compute<P: BroadcastProgram>(
    program: &P,
    hint: Hint,
    scene: &Scene<'_, P>,
    state: &mut State<P>,
) -> Result<Tally<P::Aggregate>, Error> {
    let runner = Runner { program, scene, keeps_inboxes: hint.keeps_inboxes() };
    let few = state.due.list().is_some_and(|due| due.len() < BLOCK.max(state.values.len() / 256));
    let mut tally = if few { runner.run_few(state) } else { runner.run_many(state) };
    match tally.failure.take() {
        Some((local, cause)) => {
            Err(Error::AtOrdinal { vertex: scene.partition.ordinal(local), superstep: scene.globals.superstep, cause })
        }
        None => Ok(tally),
    }
}
