//! Improves a cut by chains of moves, each of which may make it worse for a while: Fiduccia and Mattheyses, "A
//! Linear-Time Heuristic for Improving Network Partitions" (1982).

use std::collections::BinaryHeap;

use super::{Scored, Seed};
use crate::Sketch;
use crate::sketch::Tally;

const MOST_ROUNDS: usize = 6;
/// A chain starts from this many nodes, and ends after this many moves that bring nothing.
const STARTS: usize = 16;
const PATIENCE: usize = 40;

pub(super) struct Refiner<'a> {
    sketch: &'a Sketch,
    capacities: &'a [u64],
    parts: Vec<u16>,
    loads: Vec<u64>,
    /// For each node, the parts that it has links to and their weights: at most one for each link and part.
    ties: Vec<(u16, u32)>,
    spans: Vec<(u32, u32)>,
    locked: Vec<bool>,
    /// Gains that may be out of date, the latest first among equals.
    queue: BinaryHeap<(i64, u32, u32)>,
    clock: u32,
}

impl<'a> Refiner<'a> {
    pub fn new(sketch: &'a Sketch, capacities: &'a [u64], parts: Vec<u16>) -> Self {
        let (mut loads, mut weights) = (vec![0; capacities.len()], Tally::new(capacities.len()));
        let (mut ties, mut spans) = (Vec::new(), Vec::new());
        for node in sketch.nodes() {
            loads[usize::from(parts[node as usize])] += sketch.sizes()[node as usize];
            sketch.links(node).iter().for_each(|&(other, weight)| weights.add(parts[other as usize].into(), weight));
            let start = ties.len();
            ties.extend(weights.drain().map(|(part, weight)| (part as u16, weight)));
            spans.push((start as u32, ties.len() as u32));
            ties.resize(start + sketch.links(node).len().min(capacities.len()), (0, 0));
        }
        let locked = vec![false; parts.len()];
        Self { sketch, capacities, parts, loads, ties, spans, locked, queue: BinaryHeap::new(), clock: 0 }
    }

    pub fn refined(mut self, seed: &mut Seed) -> Scored {
        self.unload();
        let mut cut = self.cut();
        for _ in 0..MOST_ROUNDS {
            let promising = |&node: &u32| self.best_move(node, false).is_some();
            let mut border: Vec<u32> = self.sketch.nodes().filter(promising).collect();
            seed.shuffle(&mut border);
            let mut gained = self.chain(&border, 4 * PATIENCE);
            self.locked.fill(false);
            // A dense graph has a border everywhere, and little to gain from searching all of it.
            gained += border.chunks(STARTS).take(256).map(|starts| self.chain(starts, PATIENCE)).sum::<u64>();
            self.locked.fill(false);
            cut -= gained;
            if gained <= cut / 200 {
                break;
            }
        }
        let excess = self.loads.iter().zip(self.capacities).map(|(load, capacity)| load.saturating_sub(*capacity));
        ((excess.sum(), cut), self.parts)
    }

    fn cut(&self) -> u64 {
        let foreign = |node| {
            self.ties_of(node)
                .iter()
                .filter(|tie| tie.0 != self.parts[node as usize])
                .map(|tie| u64::from(tie.1))
                .sum::<u64>()
        };
        self.sketch.nodes().map(foreign).sum::<u64>() / 2
    }

    #[inline]
    fn ties_of(&self, node: u32) -> &[(u16, u32)] {
        let (start, end) = self.spans[node as usize];
        &self.ties[start as usize..end as usize]
    }

    fn room(&self, part: u16) -> i64 {
        self.capacities[usize::from(part)] as i64 - self.loads[usize::from(part)] as i64
    }

    /// The gain and the part of a node's best move: to one that it has a link to, or `anywhere`.
    #[inline]
    fn best_move(&self, node: u32, anywhere: bool) -> Option<(i64, u16)> {
        let (own, size) = (self.parts[node as usize], self.sketch.sizes()[node as usize] as i64);
        let (mut kept, mut best) = (0, None);
        for &(part, weight) in self.ties_of(node) {
            if part == own {
                kept = weight;
            } else if self.room(part) >= size {
                best = best.max(Some((weight, self.room(part), part)));
            }
        }
        let emptiest = || {
            let parts = (0..self.loads.len() as u16).map(|part| (0, self.room(part), part));
            parts.max().filter(|&(_, room, part)| room >= size && part != own)
        };
        let (weight, _, part) = best.or_else(|| anywhere.then(emptiest)?)?;
        Some((i64::from(weight) - i64::from(kept), part))
    }

    #[inline]
    fn offer(&mut self, node: u32, anywhere: bool) {
        if let Some((gain, _)) = (!self.locked[node as usize]).then(|| self.best_move(node, anywhere)).flatten() {
            self.clock = self.clock.wrapping_add(1);
            self.queue.push((gain, self.clock, node));
        }
    }

    /// The node whose move gains the most, with the gain and the part.
    fn take(&mut self, anywhere: bool) -> Option<(u32, i64, u16)> {
        loop {
            let (promised, _, node) = self.queue.pop()?;
            match (!self.locked[node as usize]).then(|| self.best_move(node, anywhere)).flatten() {
                Some((gain, part)) if gain >= promised => return Some((node, gain, part)),
                Some(_) => self.offer(node, anywhere),
                None => {}
            }
        }
    }

    /// Moves a node, and offers the neighbours that it leaves behind.
    fn shift(&mut self, node: u32, to: u16, offering: Option<bool>) {
        let (from, size) = (std::mem::replace(&mut self.parts[node as usize], to), self.sketch.sizes()[node as usize]);
        self.loads[usize::from(from)] -= size;
        self.loads[usize::from(to)] += size;
        for &(other, weight) in self.sketch.links(node) {
            let (start, end) = &mut self.spans[other as usize];
            let ties = &mut self.ties[*start as usize..];
            let mut len = (*end - *start) as usize;
            if let Some(at) = ties[..len].iter().position(|tie| tie.0 == from) {
                ties[at].1 -= weight;
                if ties[at].1 == 0 {
                    len -= 1;
                    ties.swap(at, len);
                }
            }
            match ties[..len].iter_mut().find(|tie| tie.0 == to) {
                Some(tie) => tie.1 += weight,
                None => (ties[len], len) = ((to, weight), len + 1),
            }
            *end = *start + len as u32;
            if let Some(anywhere) = offering.filter(|_| self.parts[other as usize] != to) {
                self.offer(other, anywhere);
            }
        }
    }

    /// Moves nodes out of the parts that are too full, at the least cost.
    fn unload(&mut self) {
        let is_over = |refiner: &Self, node: u32| refiner.room(refiner.parts[node as usize]) < 0;
        for node in self.sketch.nodes() {
            if is_over(self, node) {
                self.offer(node, true);
            }
        }
        while let Some((node, _, part)) = self.take(true) {
            if is_over(self, node) {
                self.shift(node, part, Some(true));
            } else if (0..self.loads.len() as u16).all(|part| self.room(part) >= 0) {
                self.queue.clear();
            }
        }
    }

    /// Makes the best moves one after another, takes back those after the best cut, and gives what that gained.
    fn chain(&mut self, starts: &[u32], patience: usize) -> u64 {
        starts.iter().for_each(|&node| self.offer(node, false));
        let (mut undo, mut total, mut best, mut fruitless) = (Vec::new(), 0, 0, 0);
        while let Some((node, gain, part)) = self.take(false).filter(|_| fruitless < patience) {
            undo.push((node, self.parts[node as usize]));
            self.locked[node as usize] = true;
            self.shift(node, part, Some(false));
            total += gain;
            fruitless = if total > best { 0 } else { fruitless + 1 };
            if total >= best {
                best = total;
                undo.clear();
            }
        }
        undo.into_iter().rev().for_each(|(node, part)| self.shift(node, part, None));
        self.queue.clear();
        best as u64
    }
}
