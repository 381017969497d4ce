//! One partition's part in the search from one source.

use pregolya_engine::{Bitset, Buffer, Error, Partition, Side, Update, has_bit, ones, prefetch, set_bit};
use serde::{Deserialize, Serialize};

use super::wide::Wide;
use crate::sync::to_mirrors;

/// What a lane does in a round.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Stage {
    Idle,
    /// Puts a source into level 0.
    Start(u64),
    /// Finds the vertices of a level, and counts the paths to them.
    Find(usize),
    Count(usize),
    /// Works out the dependencies of a level.
    Return(usize),
}

impl Stage {
    /// The next, unless the search is over.
    pub fn after(self, found_any: bool) -> Option<Self> {
        match (self, found_any) {
            (Self::Start(_), true) => Some(Self::Find(1)),
            (Self::Find(level), _) => Some(Self::Count(level)),
            (Self::Count(level), true) => Some(Self::Find(level + 1)),
            (Self::Count(level) | Self::Return(level), _) => level.checked_sub(1).map(Self::Return),
            (Self::Idle | Self::Start(_), _) => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum News {
    Found(Update<u8>),
    Numbers(Update<Wide>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Lane {
    /// For each local vertex, its paths; and on the way back, 1 plus its dependency over those.
    numbers: Buffer<Wide>,
    seen: Bitset,
    /// The local vertices of the level that has just been worked on, as a set and as a list.
    current: Bitset,
    listed: Vec<u32>,
    /// The masters by level, and where each level starts. Then the mirrors that are marked as seen.
    order: Vec<u32>,
    levels: Vec<usize>,
    mirrors: Vec<u32>,
    pub dependencies: Buffer<f64>,
    pub is_done: bool,
}

impl Lane {
    pub fn new(partition: &Partition) -> Self {
        let (vertices, (listed, order, levels, mirrors)) = (partition.local_vertices(), Default::default());
        let (numbers, seen, current, dependencies) = (
            Buffer::zeroed(vertices),
            Bitset::new(vertices),
            Bitset::new(vertices),
            Buffer::zeroed(partition.masters().len()),
        );
        Self { numbers, seen, current, listed, order, levels, mirrors, dependencies, is_done: false }
    }

    pub fn reached(&self) -> &[u32] {
        &self.order
    }

    pub fn clear(&mut self) {
        let (seen, dependencies) = (self.seen.words_mut(), &mut self.dependencies[..]);
        if self.order.len() > dependencies.len() / 16 {
            seen.fill(0);
            dependencies.fill(0.0);
        } else {
            self.order.iter().for_each(|&master| dependencies[master as usize] = 0.0);
            self.order.iter().chain(&self.mirrors).for_each(|&vertex| seen[vertex as usize / 64] = 0);
        }
        self.make_current(0..0);
        [&mut self.order, &mut self.mirrors].into_iter().for_each(Vec::clear);
        self.levels.clear();
        self.is_done = false;
    }

    /// Tells whether it has found any vertex, and what to send. A partition that is alone makes the whole search at once.
    pub fn step<'a>(
        &mut self,
        partition: &Partition,
        mut stage: Stage,
        news: impl Iterator<Item = (usize, &'a News)>,
        is_alone: bool,
    ) -> Result<(bool, Vec<(usize, News)>), Error> {
        for (from, news) in news {
            match news {
                News::Found(update) => {
                    partition.mirrors().at_masters(Side::All, from, update, |master, _| self.see(master))?
                }
                News::Numbers(update) => {
                    partition.mirrors().at_mirrors(Side::All, from, update, |mirror, number| {
                        self.numbers[mirror as usize] = number;
                        self.current.insert(mirror);
                        self.listed.push(mirror);
                    })?
                }
            }
        }
        let mut sent = Vec::new();
        loop {
            let found_any = self.work(partition, stage, &mut sent);
            match stage.after(found_any).filter(|_| is_alone) {
                Some(next) => stage = next,
                None => return Ok((!is_alone && (found_any || matches!(stage, Stage::Start(_))), sent)),
            }
        }
    }

    fn see(&mut self, master: u32) {
        if !self.seen.contains(master) {
            self.seen.insert(master);
            self.order.push(master);
        }
    }

    fn level(&self, level: usize) -> std::ops::Range<usize> {
        self.levels[level]..*self.levels.get(level + 1).unwrap_or(&self.order.len())
    }

    fn work(&mut self, partition: &Partition, stage: Stage, sent: &mut Vec<(usize, News)>) -> bool {
        let positions = match stage {
            Stage::Idle => return false,
            Stage::Find(level) => {
                let (found, first) = (self.level(level - 1), self.mirrors.len());
                self.levels.push(self.order.len());
                self.find(partition, found);
                self.mirrors[first..].sort_unstable();
                partition.mirrors().to_masters(
                    Side::All,
                    &self.mirrors[first..],
                    |_| 0,
                    |to, update| sent.push((to, News::Found(update))),
                );
                return false;
            }
            Stage::Start(source) => {
                self.levels.push(0);
                partition.masters().position(source).into_iter().for_each(|master| self.see(master as u32));
                self.order.iter().for_each(|&master| self.numbers[master as usize] = Wide::ONE);
                self.level(0)
            }
            Stage::Count(level) => {
                self.sort(self.level(level), partition.masters().len());
                self.gather(partition, self.level(level), true, |number, sum, _| *number = sum);
                self.level(level)
            }
            Stage::Return(0) => {
                self.is_done = true;
                return false;
            }
            Stage::Return(level) => {
                self.gather(partition, self.level(level), false, |number, sum, dependency| {
                    *dependency = number.times(sum);
                    *number = number.dividing(1.0 + *dependency);
                });
                self.level(level)
            }
        };
        self.make_current(positions.clone());
        to_mirrors(
            partition,
            &self.order[positions.clone()],
            |master| self.numbers[master as usize],
            |to, update| sent.push((to, News::Numbers(update))),
        );
        !positions.is_empty()
    }

    fn find(&mut self, partition: &Partition, found: std::ops::Range<usize>) {
        let (neighbours, masters, seen) =
            (partition.neighbours(), partition.masters().len() as u32, self.seen.words_mut());
        // When many have just been found, most of the others have one of them among their first few edges.
        if found.len() > masters as usize / 32 && partition.mirror_indices().is_empty() {
            let current = self.current.words();
            for (word, index) in seen.iter_mut().zip(0..) {
                for vertex in ones(!*word).map(|bit| index * 64 + bit).filter(|&vertex| vertex < masters) {
                    if neighbours.along(vertex, true).iter().any(|&other| has_bit(current, other)) {
                        *word |= 1 << (vertex % 64);
                        self.order.push(vertex);
                    }
                }
            }
            return;
        }
        for position in found.clone() {
            neighbours.look_ahead(&self.order[..found.end], position);
            for &other in neighbours.along(self.order[position], false) {
                if !has_bit(seen, other) {
                    set_bit(seen, other);
                    if other < masters { self.order.push(other) } else { self.mirrors.push(other) }
                }
            }
        }
    }

    /// A large level is gone over faster in the order of its edges.
    fn sort(&mut self, positions: std::ops::Range<usize>, masters: usize) {
        if positions.len() > masters / 256 && !self.order[positions.clone()].is_sorted() {
            let mut bits = Bitset::new(masters);
            self.order[positions.clone()].iter().for_each(|&master| bits.insert(master));
            self.order[positions].iter_mut().zip(bits.iter()).for_each(|(slot, master)| *slot = master);
        }
    }

    /// Gives `take` each of some masters' number, the sum of those of its neighbours in the current level, and its
    /// dependency.
    #[inline(always)]
    fn gather(
        &mut self,
        partition: &Partition,
        positions: std::ops::Range<usize>,
        backwards: bool,
        take: impl Fn(&mut Wide, Wide, &mut f64),
    ) {
        let (neighbours, masters, current) = (partition.neighbours(), &self.order[positions], self.current.words());
        let (numbers, dependencies, mut hits) = (&mut self.numbers[..], &mut self.dependencies[..], Vec::new());
        for (position, &master) in masters.iter().enumerate() {
            neighbours.look_ahead(masters, position);
            if let Some(&later) = masters.get(position + 8) {
                prefetch(numbers, later as usize);
                prefetch(dependencies, if backwards { 0 } else { later as usize });
            }
            let (others, mut len) = (if self.listed.is_empty() { &[] } else { neighbours.along(master, backwards) }, 0);
            hits.resize(hits.len().max(others.len()), 0);
            for &other in others {
                hits[len] = other;
                len += usize::from(has_bit(current, other));
            }
            let sum = Wide::sum(hits[..len].iter().map(|&other| numbers[other as usize]));
            take(&mut numbers[master as usize], sum, &mut dependencies[master as usize]);
        }
    }

    fn make_current(&mut self, positions: std::ops::Range<usize>) {
        let words = self.current.words_mut();
        self.listed.drain(..).for_each(|vertex| words[vertex as usize / 64] = 0);
        self.listed.extend(&self.order[positions]);
        self.listed.iter().for_each(|&vertex| set_bit(words, vertex));
    }
}
