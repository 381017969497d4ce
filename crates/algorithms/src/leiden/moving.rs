//! One level: vertices move between communities, and then merge within them.
//!
//! Both go in *sweeps*, in which each vertex has a *turn* at random. All vertices of a turn choose at once, from the
//! state before it, so the choices do not depend on the threads or the cut.

use pregolya_engine::{
    Ascending, Bitset, Error, Facts, Handed, Max, Needs, Next, Partition, PartitionProgram, Round, Side, Sum, Update,
    Weight, has_bit, mix, parallel, prefetch, with_layouts,
};
use serde::{Deserialize, Serialize};

use super::edges::{Edges, Scale, Sums, WAVE};
use super::ledger::{Entries, Ledger};
use crate::sync::to_mirrors;

const MOST_SWEEPS: u64 = 12;
const MOST_MERGING_SWEEPS: u64 = 8;
/// Moving ends with a sweep that adds less than this to the modularity, if the level is large.
const LEAST_GAIN: f64 = 0.002;
const BLOCK: usize = 1 << 9;

pub(super) struct Moving {
    pub scale: Scale,
    pub resolution: f64,
    pub seed: u64,
    /// A small level is swept until no vertex moves.
    pub is_small: bool,
    /// The community that each master starts in, if not one of its own.
    pub start: Handed<Vec<u64>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Step {
    /// Counts every master into its community or, for merging, into one of its own.
    Open,
    Choose,
    Report,
    Answer,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    step: Step,
    is_merging: bool,
    sweep: u64,
    /// The turn that is next, or none before the first sweep.
    turn: Option<u64>,
    /// What this sweep has gained or merged.
    moved: u64,
    /// Twice the weight of all edges.
    total: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    /// For each local vertex, the slot of its community, and of what it has merged into.
    labels: [Vec<u32>; 2],
    /// The ordinals that name the masters' communities, once moving is over.
    communities: Vec<u64>,
    strengths: Vec<u64>,
    ledger: Ledger,
    /// The masters of this sweep by turn.
    turns: Vec<Vec<u32>>,
    /// The local vertices that have moved in this sweep.
    moved: Bitset,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Batch {
    Labels(Update<u64>),
    Report(Entries, Ascending),
    Totals(Entries),
}

/// The fewer vertices choose at once, the fewer choose on a false picture.
fn turns(facts: &Facts) -> u64 {
    if facts.vertices < 1 << 14 { 32 } else { 8 }
}

impl Moving {
    fn turn_of(&self, facts: &Facts, header: &Header, ordinal: u64) -> u64 {
        mix(ordinal ^ mix(self.seed ^ (2 * header.sweep + u64::from(header.is_merging)))) & (turns(facts) - 1)
    }

    fn open(&self, state: &mut State, (partition, facts): (&Partition, &Facts), is_merging: bool) -> Vec<u32> {
        let masters = 0..partition.masters().len() as u32;
        if is_merging {
            state.communities =
                masters.clone().map(|master| state.ledger.name(partition, state.labels[0][master as usize])).collect();
            (state.ledger, state.labels[1]) = (
                Ledger::new(partition, state.ledger.is_alone),
                parallel::collect(partition.local_vertices(), |local| local),
            );
        } else {
            state.strengths = with_layouts!(partition.layouts(), layouts => {
                let edges = Edges::new(layouts, facts, self.scale);
                parallel::collect(masters.len(), |master| edges.strength(master))
            });
        }
        let labels = &state.labels[usize::from(is_merging)];
        masters
            .clone()
            .for_each(|master| state.ledger.add(partition, labels[master as usize], state.strengths[master as usize]));
        masters.filter(|&master| labels[master as usize] != master).collect()
    }

    /// Lists the masters that have a turn: when moving, those that have a neighbour that has just moved; when merging,
    /// those that are still alone.
    fn deal<W: Weight>(
        &self,
        state: &mut State,
        (partition, facts): (&Partition, &Facts),
        edges: &Edges<'_, W>,
        header: &Header,
    ) {
        let State { labels, strengths, ledger, moved, .. } = &*state;
        let (moved, is_calm) = (moved.words(), header.sweep > 0);
        let is_due = |master: u32| {
            let at = master as usize;
            match header.is_merging {
                true if labels[1][at] != master || ledger.totals[at] != strengths[at] => false,
                false if is_calm => edges.any(master, |other| has_bit(moved, other)),
                _ => edges.any(master, |other| other != master),
            }
        };
        let blocks = parallel::blocks(
            strengths.len(),
            32 * BLOCK,
            || (),
            |(), masters| {
                let mut lists = vec![Vec::new(); turns(facts) as usize];
                let due = (masters.start as u32..masters.end as u32)
                    .filter(|&master| strengths[master as usize] > 0 && is_due(master));
                due.for_each(|master| {
                    lists[self.turn_of(facts, header, partition.ordinal(master).0) as usize].push(master)
                });
                lists
            },
        );
        state.turns = (0..turns(facts) as usize)
            .map(|turn| blocks.iter().flat_map(|lists| &lists[turn]).copied().collect())
            .collect();
        state.moved.words_mut().fill(0);
    }

    /// The slot that a master gains the most by going to, and about what it gains, if anything.
    #[inline(always)]
    fn choose<W: Weight>(
        &self,
        state: &State,
        (partition, facts): (&Partition, &Facts),
        edges: &Edges<'_, W>,
        header: &Header,
        master: u32,
        sums: &mut Sums,
    ) -> Option<(u32, u64)> {
        let (at, totals, [communities, merged]) = (master as usize, &state.ledger.totals[..], &state.labels);
        let (strength, own) = (state.strengths[at], state.labels[usize::from(header.is_merging)][at]);
        if header.is_merging && totals[own as usize] != strength {
            return None;
        }
        let (communities, merged) = (&communities[..], &merged[..]);
        sums.terms.clear();
        if header.is_merging {
            sums.gather(edges, master, |other| {
                (other, (other != master) & (communities[other as usize] == communities[at]))
            });
            sums.terms.iter_mut().for_each(|term| term.0 = merged[term.0 as usize]);
        } else {
            sums.gather(edges, master, |other| (communities[other as usize], other != master));
        }
        if sums.terms.iter().all(|term| term.0 == own) {
            return None;
        }
        sums.merge();
        sums.terms.iter().for_each(|term| prefetch(totals, term.0 as usize));
        let pull = self.resolution * strength as f64 / header.total as f64;
        let stays = sums.terms.iter().find(|term| term.0 == own).map_or(0, |term| term.1);
        let staying = stays as f64 - pull * (totals[own as usize] - strength) as f64;
        let (mut most, mut best) = (staying, None);
        let luck = |slot| mix(state.ledger.name(partition, slot) ^ mix(partition.ordinal(master).0 ^ self.seed));
        for &(slot, weight) in sums.terms.iter().filter(|term| term.0 != own) {
            let gain = weight as i64 as f64 - pull * totals[slot as usize] as i64 as f64;
            // One that has the same turn may be leaving, and those who joined it would then not be connected.
            let is_safe = || {
                !header.is_merging
                    || Some(self.turn_of(facts, header, state.ledger.name(partition, slot))) != header.turn
            };
            if (gain > most || gain == most && best.is_some_and(|best| luck(slot) < luck(best))) && is_safe() {
                (most, best) = (gain, Some(slot));
            }
        }
        best.map(|slot| (slot, (most - staying).ceil() as u64))
    }

    /// The masters that move, each with its choice.
    fn choose_all<W: Weight>(
        &self,
        state: &mut State,
        scene: (&Partition, &Facts),
        edges: &Edges<'_, W>,
        (header, turn): (&Header, u64),
    ) -> Vec<Vec<(u32, (u32, u64))>> {
        if turn == 0 {
            self.deal(state, scene, edges, header);
        }
        let due = std::mem::take(&mut state.turns[turn as usize]);
        let (labels, totals) = (&state.labels[usize::from(header.is_merging)][..], &state.ledger.totals[..]);
        parallel::blocks(due.len(), BLOCK, <(Sums, Vec<u32>)>::default, |(sums, others), block| {
            let mut choices = Vec::new();
            for wave in block.clone().step_by(WAVE).map(|first| first..block.end.min(first + WAVE)) {
                edges.first_neighbours(&due, wave.clone(), others);
                others.iter().for_each(|&other| prefetch(&state.labels[0], other as usize));
                others.iter().for_each(|&other| prefetch(totals, labels[other as usize] as usize));
                for &master in &due[wave] {
                    choices
                        .extend(self.choose(state, scene, edges, header, master, sums).map(|choice| (master, choice)));
                }
            }
            choices
        })
    }

    fn take_turn(&self, state: &mut State, scene: (&Partition, &Facts), header: &Header, turn: u64) -> (Vec<u32>, u64) {
        let choices = with_layouts!(scene.0.layouts(), layouts => {
            self.choose_all(state, scene, &Edges::new(layouts, scene.1, self.scale), (header, turn))
        });
        let gain = choices.iter().flatten().fold(0u64, |sum, (_, (_, gain))| sum.wrapping_add(*gain));
        let apply = |(master, (slot, _)): (u32, (u32, u64))| {
            let (left, strength) = (
                std::mem::replace(&mut state.labels[usize::from(header.is_merging)][master as usize], slot),
                state.strengths[master as usize],
            );
            state.ledger.add(scene.0, left, strength.wrapping_neg());
            state.ledger.add(scene.0, slot, strength);
            state.moved.insert(master);
            master
        };
        (choices.into_iter().flatten().map(apply).collect(), gain)
    }
}

impl PartitionProgram for Moving {
    type State = State;
    type Header = Header;
    type Batch = Batch;
    /// The weight that was counted, the gain from moving or the vertices that merged, and whether there are other partitions.
    type Report = (Sum<u64>, Max<bool>);
    /// Each master's community, and what it has merged into.
    type Output = (Vec<u64>, Vec<u64>);

    fn needs(&self) -> Needs {
        super::NEEDS
    }

    fn start(&self, _: &Facts) -> Header {
        Header { step: Step::Open, is_merging: false, sweep: 0, turn: None, moved: 0, total: 0 }
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<State, Error> {
        let mut ledger = Ledger::new(partition, partition.mirrors().peers.len() == 1);
        let mut communities = parallel::collect(partition.local_vertices(), |local| local);
        communities
            .iter_mut()
            .zip(self.start.take(partition).unwrap_or_default())
            .for_each(|(slot, name)| *slot = ledger.slot(name));
        let (labels, moved) = ([communities, Vec::new()], Bitset::new(partition.local_vertices()));
        Ok(State { labels, communities: Vec::new(), strengths: Vec::new(), ledger, turns: Vec::new(), moved })
    }

    fn round(&self, state: &mut State, round: Round<'_, '_, Self>) -> Result<Self::Report, Error> {
        let Round { partition, home, homes, facts, header, inbox, outbox } = round;
        let (kind, mut reports, mut count) = (usize::from(header.is_merging), Vec::new(), 0);
        for (from, batch) in inbox {
            match batch {
                Batch::Labels(update) => partition.mirrors().at_mirrors(Side::All, from, &update, |mirror, name| {
                    state.labels[kind][mirror as usize] = state.ledger.slot(name);
                    state.moved.insert(mirror);
                })?,
                Batch::Report(changes, wanted) => reports.push((from, changes, wanted)),
                Batch::Totals(totals) => state.ledger.learn(&totals),
            }
        }
        let changed = match (header.step, header.turn) {
            (Step::Report, _) => {
                state
                    .ledger
                    .report(partition, homes, |to, changes, wanted| outbox.send(to, Batch::Report(changes, wanted)));
                Vec::new()
            }
            (Step::Answer, _) => {
                state.ledger.answer(home.ordinals(), outbox.partitions(), &reports, |to, totals| {
                    outbox.send(to, Batch::Totals(totals))
                });
                Vec::new()
            }
            (Step::Choose, Some(turn)) => {
                let (moved, gain) = self.take_turn(state, (partition, facts), header, turn);
                count = if header.is_merging { moved.len() as u64 } else { gain };
                moved
            }
            _ => {
                let elsewhere = self.open(state, (partition, facts), header.is_merging);
                count = state.strengths.iter().sum();
                elsewhere
            }
        };
        let name = |master: u32| state.ledger.name(partition, state.labels[kind][master as usize]);
        to_mirrors(partition, &changed, name, |to, update| outbox.send(to, Batch::Labels(update)));
        Ok((Sum(count), Max(outbox.partitions() > 1)))
    }

    fn next(
        &self,
        header: &mut Header,
        (Sum(count), Max(has_others)): Self::Report,
        facts: &Facts,
    ) -> Result<Next, Error> {
        match header.step {
            Step::Open => header.total = count,
            Step::Choose => header.moved += count,
            Step::Report | Step::Answer => {}
        }
        header.step = match header.step {
            Step::Open | Step::Choose if has_others && (count > 0 || header.step == Step::Open) => Step::Report,
            Step::Report => Step::Answer,
            _ => Step::Choose,
        };
        if header.step != Step::Choose {
            return Ok(Next::Round);
        }
        let turn = header.turn.map_or(0, |turn| turn + 1);
        header.turn = Some(turn % turns(facts));
        if turn < turns(facts) {
            return Ok(Next::Superstep);
        }
        let (moved, sweeps) = (std::mem::take(&mut header.moved), header.sweep + 1);
        header.sweep = sweeps;
        let is_over = match header.is_merging {
            false => {
                2.0 * moved as f64 <= header.total as f64 * if self.is_small { 0.0 } else { LEAST_GAIN }
                    || sweeps == MOST_SWEEPS
            }
            // Two vertices that always had the same turn would never merge, so a small level gets more chances.
            true => moved > facts.vertices / 8 || sweeps == MOST_MERGING_SWEEPS || moved == 0 && sweeps > 2,
        };
        match (is_over, header.is_merging) {
            (false, _) => {}
            (true, false) => *header = Header { step: Step::Open, is_merging: true, ..self.start(facts) },
            (true, true) => return Ok(Next::Finish),
        }
        Ok(Next::Superstep)
    }

    fn gauges(&self, header: &Header) -> Vec<(String, f64)> {
        let gain = 2.0 * header.moved as f64 / header.total.max(1) as f64;
        (!header.is_merging).then(|| ("modularity gained in the sweep".into(), gain)).into_iter().collect()
    }

    fn finish(
        &self,
        partition: &Partition,
        State { labels: [_, merged], communities, ledger, .. }: State,
    ) -> Self::Output {
        (
            communities,
            parallel::collect(partition.masters().len(), |master| ledger.name(partition, merged[master as usize])),
        )
    }
}
