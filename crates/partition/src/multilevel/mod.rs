//! Cuts a [`Sketch`]: merge nodes level by level, cut the smallest level, and improve the cut on the way back up.
//!
//! After Karypis and Kumar, "Multilevel k-way Partitioning Scheme for Irregular Graphs" (1998), with the clusters of
//! Meyerhenke, Sanders and Schulz, "Partitioning Complex Networks via Size-Constrained Clustering" (2014).

mod coarsen;
mod refine;

use pregolya_graph::mix;
use rayon::prelude::*;

use self::coarsen::clusters;
use self::refine::Refiner;
use crate::Sketch;

/// A sketch is cut again, from other seeds, for as long as this much work allows.
const EFFORT: usize = 1 << 20;
const MOST_TRIES: usize = 8;
const NODES_A_PART: usize = 60;
const GROWN_TRIES: u64 = 6;

/// A part for each node, after how far that is from fitting and the weight that it cuts.
type Scored = ((u64, u64), Vec<u16>);

/// The part of each node, perhaps improving on a `start`.
pub(crate) fn cut(sketch: &Sketch, capacity: u64, parts: usize, start: Option<Vec<u16>>) -> Vec<u16> {
    let (capacities, tries) = (vec![capacity; parts], (EFFORT / sketch.work().max(1)).clamp(1, MOST_TRIES));
    // With no room to spare no node could move, so the first cycle gets some.
    let loose = vec![capacity.max(sketch.sizes().iter().sum::<u64>() * 101 / 100 / parts as u64); parts];
    let one_try = |seed| {
        let mut seed = Seed(mix(seed as u64));
        let first = cycle(sketch, &loose, start.as_deref(), &mut seed);
        if tries > 1 || loose != capacities { cycle(sketch, &capacities, Some(&first.1), &mut seed) } else { first }
    };
    (0..tries).into_par_iter().map(one_try).min().unwrap_or_default().1
}

/// Goes down to the smallest level and up again. With a `start`, only nodes of one part merge.
fn cycle(sketch: &Sketch, capacities: &[u64], start: Option<&[u16]>, seed: &mut Seed) -> Scored {
    let few = NODES_A_PART * capacities.len();
    let largest = 2 * sketch.sizes().iter().sum::<u64>() / few as u64;
    let coarser = (sketch.sizes().len() > few).then(|| clusters(sketch, largest, start, seed));
    let parts = match (coarser.filter(|&(_, count)| 20 * count < 19 * sketch.sizes().len()), start) {
        (Some((groups, count)), _) => {
            let start = start.map(|parts| {
                let mut merged = vec![0; count];
                groups.iter().zip(parts).for_each(|(&group, &part)| merged[group as usize] = part);
                merged
            });
            let (_, parts) = cycle(&sketch.contracted(&groups, count), capacities, start.as_deref(), seed);
            groups.iter().map(|&group| parts[group as usize]).collect()
        }
        (None, Some(start)) => start.to_vec(),
        (None, None) if capacities.len() == 2 => return grown(sketch, capacities, seed),
        (None, None) => halved(sketch, capacities, seed),
    };
    Refiner::new(sketch, capacities, parts).refined(seed)
}

/// Cuts in two by growing one part from a node, since the other is too full.
fn grown(sketch: &Sketch, capacities: &[u64], seed: &mut Seed) -> Scored {
    let one_try = |_| {
        let mut parts = vec![0; sketch.sizes().len()];
        let first = seed.next() as usize % parts.len().max(1);
        parts.get_mut(first).into_iter().for_each(|part| *part = 1);
        Refiner::new(sketch, capacities, parts).refined(seed)
    };
    (0..GROWN_TRIES).map(one_try).min().unwrap_or_default()
}

/// Cuts in two, and then each half in the same way.
fn halved(sketch: &Sketch, capacities: &[u64], seed: &mut Seed) -> Vec<u16> {
    if capacities.len() < 2 || sketch.sizes().is_empty() {
        return vec![0; sketch.sizes().len()];
    }
    let halves: [&[u64]; 2] = capacities.split_at(capacities.len() / 2).into();
    let (size, room) = (sketch.sizes().iter().sum::<u64>() as f64, capacities.iter().sum::<u64>() as f64);
    // Each of the cuts to come gets a share of the room to spare.
    let spare = (room / size - 1.0).max(0.0) / f64::from(capacities.len().next_power_of_two().ilog2());
    let limits = halves.map(|half| (size * half.iter().sum::<u64>() as f64 / room * (1.0 + spare)).ceil() as u64);
    let (_, sides) = cycle(sketch, &limits, None, seed);
    let seeds = [seed.next(), seed.next()];
    let cut_side = |side: usize| {
        let mut count = 0;
        let number = |&of: &u16| {
            count += u32::from(usize::from(of) == side);
            if usize::from(of) == side { count - 1 } else { u32::MAX }
        };
        let numbers: Vec<u32> = sides.iter().map(number).collect();
        halved(&sketch.contracted(&numbers, count as usize), halves[side], &mut Seed(seeds[side])).into_iter()
    };
    let mut parts: [_; 2] = rayon::join(|| cut_side(0), || cut_side(1)).into();
    sides.iter().filter_map(|&side| Some(parts[usize::from(side)].next()? + side * halves[0].len() as u16)).collect()
}

struct Seed(u64);

impl Seed {
    fn next(&mut self) -> u64 {
        self.0 = mix(self.0);
        self.0
    }

    fn shuffle(&mut self, nodes: &mut [u32]) {
        (1..nodes.len()).for_each(|at| nodes.swap(at, self.next() as usize % (at + 1)));
    }
}
