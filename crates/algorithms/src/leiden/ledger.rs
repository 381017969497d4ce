//! The total weight of each community, as one partition knows it.
//!
//! A community is named by the ordinal of a vertex, whose home keeps its total and tells the partitions that have asked
//! for it whenever it changes. A partition has a *slot* for each community that it has met: the local index of that
//! vertex if it is here, and otherwise one past those.

use std::collections::BTreeMap;

use pregolya_engine::{Ascending, Buffer, Homes, Partition, grouping};
use serde::{Deserialize, Serialize};

/// Communities, each with a change to its total or with the total itself.
pub(super) type Entries = Buffer<[u64; 2]>;

#[derive(Serialize, Deserialize)]
pub(super) struct Ledger {
    /// By slot.
    pub totals: Vec<u64>,
    /// The ordinals of the local vertices, and the local index of each unless that would change nothing.
    known: Ascending,
    locals: Vec<u32>,
    foreign: BTreeMap<u64, u32>,
    foreign_names: Vec<u64>,
    /// The slots from here on have not been asked for.
    asked: usize,
    changes: Vec<[u64; 2]>,
    /// At the home: each total, and a bit for each partition, modulo 64, that wants it.
    kept: Buffer<[u64; 2]>,
    /// Whether this is the only partition, which then needs to tell no one.
    pub is_alone: bool,
}

impl Ledger {
    pub fn new(partition: &Partition, is_alone: bool) -> Self {
        let (known, locals) = partition.in_ordinal_order();
        let (totals, (foreign, foreign_names, changes, kept)) = (vec![0; known.len()], Default::default());
        Self { totals, known: known.packed(), locals, foreign, foreign_names, asked: 0, changes, kept, is_alone }
    }

    #[inline]
    pub fn name(&self, partition: &Partition, slot: u32) -> u64 {
        (slot as usize)
            .checked_sub(self.known.len())
            .map_or_else(|| partition.ordinal(slot).0, |at| self.foreign_names[at])
    }

    #[inline]
    fn find(&self, name: u64) -> Option<u32> {
        let local = self.known.position(name).map(|at| *self.locals.get(at).unwrap_or(&(at as u32)));
        local.or_else(|| self.foreign.get(&name).copied())
    }

    #[inline]
    pub fn slot(&mut self, name: u64) -> u32 {
        self.find(name).unwrap_or_else(|| {
            self.foreign.insert(name, self.totals.len() as u32);
            self.foreign_names.push(name);
            self.totals.push(0);
            self.totals.len() as u32 - 1
        })
    }

    /// Adds an amount that may be negative, as two's complement.
    #[inline]
    pub fn add(&mut self, partition: &Partition, slot: u32, amount: u64) {
        if self.is_alone {
            self.totals[slot as usize] = self.totals[slot as usize].wrapping_add(amount);
        } else {
            self.changes.push([self.name(partition, slot), amount]);
        }
    }

    /// Sends the homes the changes, and the names of the communities that are new here.
    pub fn report(&mut self, partition: &Partition, homes: &Homes, mut send: impl FnMut(usize, Entries, Ascending)) {
        if self.is_alone {
            return;
        }
        let new = std::mem::replace(&mut self.asked, self.totals.len()) as u32..self.totals.len() as u32;
        let wanted = grouping::distinct(new.map(|slot| self.name(partition, slot)));
        self.changes.sort_unstable_by_key(|&[name, _]| name);
        let mut changes = &self.changes[..];
        for (home, names) in homes.starts.windows(2).enumerate() {
            let own = changes.split_off(..changes.partition_point(|&[name, _]| name < names[1])).unwrap_or_default();
            let wanted = wanted.slice(wanted.count_below(names[0])..wanted.count_below(names[1]));
            if !own.is_empty() || !wanted.is_empty() {
                send(home, Buffer::copied(own), wanted);
            }
        }
        self.changes = Vec::new();
    }

    /// At a home: takes the reports, and sends each partition the totals that it is to know.
    pub fn answer(
        &mut self,
        names: std::ops::Range<u64>,
        partitions: usize,
        reports: &[(usize, Entries, Ascending)],
        mut send: impl FnMut(usize, Entries),
    ) {
        if self.kept.is_empty() && !reports.is_empty() {
            self.kept = Buffer::zeroed((names.end - names.start) as usize);
        }
        let (kept, mut answers) = (&mut self.kept[..], vec![Vec::new(); partitions]);
        let changes = || reports.iter().flat_map(|(_, changes, _)| changes.iter());
        changes().for_each(|&[name, amount]| {
            kept[(name - names.start) as usize][0] = kept[(name - names.start) as usize][0].wrapping_add(amount)
        });
        for name in grouping::distinct(changes().map(|&[name, _]| name).collect::<Vec<_>>().into_iter()).iter() {
            let [total, wanting] = kept[(name - names.start) as usize];
            pregolya_engine::ones(wanting)
                .flat_map(|bit| (bit as usize..partitions).step_by(64))
                .for_each(|to| answers[to].push([name, total]));
        }
        for (from, _, wanted) in reports {
            for name in wanted.iter() {
                let [total, wanting] = &mut kept[(name - names.start) as usize];
                *wanting |= 1 << (from % 64);
                answers[*from].push([name, *total]);
            }
        }
        answers
            .into_iter()
            .enumerate()
            .filter(|(_, totals)| !totals.is_empty())
            .for_each(|(to, totals)| send(to, totals.into()));
    }

    pub fn learn(&mut self, totals: &Entries) {
        for &[name, total] in totals.iter() {
            self.find(name).into_iter().for_each(|slot| self.totals[slot as usize] = total);
        }
    }
}
