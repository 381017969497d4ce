//! Runs `compute` at the vertices that are due: a few on this thread, or many in blocks on all.

use pregolya_graph::memory::prefetch;
use rayon::prelude::*;

use super::rounds::{Parts, State};
use super::vertex::Scene;
use super::{BroadcastProgram, BroadcastVertex, Hint, differ};
use crate::guard::{Current, Tally, guarded};
use crate::{Combine, Error};

/// Vertices that one thread takes at a time; a multiple of 64.
pub(super) const BLOCK: usize = 1 << 13;

/// Runs vertices one after another. Its methods take what they write as arguments of their own, which tells the
/// compiler that the rest stays the same from vertex to vertex.
struct Runner<'a, P: BroadcastProgram> {
    program: &'a P,
    scene: &'a Scene<'a, P>,
    keeps_inboxes: bool,
}

/// The words of a block in the sets of due, awake and sending vertices.
type Words<'a> = [&'a mut [u64]; 3];

impl<P: BroadcastProgram> Runner<'_, P> {
    /// Runs the current vertex, and gives its signal and whether it stays awake.
    #[inline(always)]
    fn run(
        &self,
        current: &mut Current,
        (aggregate, ran): &mut (P::Aggregate, u64),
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
        *ran += 1;
        let (local, failure) = (current.local, &mut current.failure);
        let mut vertex =
            BroadcastVertex { value, local, scene: self.scene, aggregate, failure, signal: None, halted: false };
        self.program.compute(&mut vertex, message);
        (vertex.signal, !vertex.halted)
    }

    fn run_few(&self, state: &mut State<P>) -> Tally<P::Aggregate> {
        let Parts { values, inboxes, due, awake, senders, scratch, any_stayed_awake, .. } = state;
        // An inbox that settles at its first message makes its vertex due only once.
        if P::HINT == Hint::FirstArrivalSettles && self.keeps_inboxes && !*any_stayed_awake {
            due.drain(&mut scratch.vertices);
        } else {
            due.drain_distinct(&mut scratch.vertices);
        }
        let (listed, few) = (&mut scratch.vertices, &mut senders.few);
        let tally = guarded(|current| self.run_listed(current, listed, values, inboxes, awake.words_mut(), few));
        *any_stayed_awake |= !listed.is_empty();
        due.extend(listed);
        tally
    }

    /// Leaves in the list the vertices that stay awake.
    #[inline(never)]
    fn run_listed(
        &self,
        current: &mut Current,
        listed: &mut Vec<u32>,
        values: &mut [P::Value],
        inboxes: &mut [P::Message],
        awake: &mut [u64],
        senders: &mut Vec<(u32, P::Signal)>,
    ) -> (P::Aggregate, u64) {
        let (mut totals, mut kept) = ((P::Aggregate::identity(), 0), 0);
        listed.iter().for_each(|&local| prefetch(values, local as usize));
        for position in 0..listed.len() {
            current.local = listed[position];
            let (index, bit) = (current.local as usize, 1 << (current.local % 64));
            let was_awake = || {
                let word = &mut awake[index / 64];
                std::mem::replace(word, *word & !bit) & bit != 0
            };
            let (signal, stays_awake) =
                self.run(current, &mut totals, (&mut values[index], &mut inboxes[index]), was_awake);
            if current.failure.is_some() {
                break;
            }
            if let Some(signal) = signal {
                senders.push((current.local, signal));
            }
            if stays_awake {
                awake[index / 64] |= bit;
                listed[kept] = current.local;
                kept += 1;
            }
        }
        listed.truncate(kept);
        totals
    }

    fn run_many(&self, state: &mut State<P>) -> Tally<P::Aggregate> {
        let Parts { values, inboxes, due, awake, senders, any_stayed_awake, .. } = state;
        let blocks = (
            values.par_chunks_mut(BLOCK),
            inboxes.par_chunks_mut(BLOCK),
            senders.signals.par_chunks_mut(BLOCK),
            due.bits().words_mut().par_chunks_mut(BLOCK / 64),
            awake.words_mut().par_chunks_mut(BLOCK / 64),
            senders.many.bits().words_mut().par_chunks_mut(BLOCK / 64),
        );
        let tallies =
            blocks.into_par_iter().enumerate().map(|(block, (values, inboxes, signals, due, awake, sent))| {
                guarded(|current| self.run_block(current, block * BLOCK, values, inboxes, signals, [due, awake, sent]))
            });
        let tally = tallies.reduce(Tally::new, Tally::merged);
        *any_stayed_awake |= !due.is_empty();
        tally
    }

    #[inline(never)]
    fn run_block(
        &self,
        current: &mut Current,
        first: usize,
        values: &mut [P::Value],
        inboxes: &mut [P::Message],
        signals: &mut [P::Signal],
        [due, awake, sent]: Words<'_>,
    ) -> (P::Aggregate, u64) {
        let scene = Scene { ..*self.scene };
        let runner = Runner { scene: &scene, ..*self };
        let (inboxes, signals) = (&mut inboxes[..values.len()], &mut signals[..values.len()]);
        let mut totals = (P::Aggregate::identity(), 0);
        current.failure = None;
        for word in 0..due.len() {
            let (was_awake, mut halted, mut silent, mut left) = (awake[word], 0, 0, due[word]);
            while left != 0 {
                let (index, bit) = (word * 64 + left.trailing_zeros() as usize, left & left.wrapping_neg());
                left ^= bit;
                current.local = (first + index) as u32;
                let slots = (&mut values[index], &mut inboxes[index]);
                let (signal, stays_awake) = runner.run(current, &mut totals, slots, || was_awake & bit != 0);
                if current.failure.is_some() {
                    return totals;
                }
                match signal {
                    Some(signal) => signals[index] = signal,
                    None => silent |= bit,
                }
                if !stays_awake {
                    halted |= bit;
                }
            }
            sent[word] = due[word] & !silent;
            due[word] &= !halted;
            awake[word] = due[word];
        }
        totals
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
    let few = state.due.is_shorter_than(BLOCK.max(state.values.len() / 256));
    let mut tally = if few { runner.run_few(state) } else { runner.run_many(state) };
    match tally.failure.take() {
        Some((local, cause)) => {
            Err(Error::AtOrdinal { vertex: scene.partition.ordinal(local), superstep: scene.globals.superstep, cause })
        }
        None => Ok(tally),
    }
}
