//! The policy `auto`. It chooses among the rules that cost about as little as reading the edges once more.

use pregolya_graph::{Bitset, EdgeChunk, Needs, has_bit, mix};

use crate::owners::Cartesian;
use crate::{CutOptions, Error, Policy, Survey};

/// A vertex cut doubles the rounds of a superstep, so it must promise to send at most this share of the bytes.
const WORTH_A_VERTEX_CUT: f64 = 0.85;

/// About how many vertices have their edges looked at, to see if ids are local.
const SAMPLED_SOURCES: u64 = 1 << 14;

impl Survey<'_> {
    /// The policy that the options ask for, or else one that suits the graph and the program's needs.
    pub fn policy(&self, options: &CutOptions, needs: Needs) -> Result<Policy, Error> {
        if let Some(policy) = options.chosen()? {
            return Ok(policy);
        }
        let (partitions, columns) = (options.count(), Cartesian::new(options.count()).columns());
        if needs.ordered_edges || needs.whole_masters || self.ids_are_local(partitions)? {
            return options.named("oec");
        }
        let (outward, inward) = (self.histogram(false)?, self.histogram(true)?);
        let all = |_| 1.0;
        let on_a_grid = outward.mirrors(columns, all) + inward.mirrors(partitions / columns, all);
        // An edge leaves a vertex's partition if its other end has a lower degree; both directions then need a sync.
        let below = outward.share_below();
        let at_low_degrees = 2.0 * outward.mirrors(partitions, |degree| below[degree]);
        let costs = [
            ("oec", WORTH_A_VERTEX_CUT * inward.mirrors(partitions, all)),
            ("cvc", on_a_grid),
            ("contiguous-eb+low-degree", if self.facts.undirected { at_low_degrees } else { f64::INFINITY }),
        ];
        options.named(costs.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or("oec", |(name, _)| name))
    }

    /// Whether most edges join ids that are much closer than a partition is wide.
    fn ids_are_local(&self, partitions: usize) -> Result<bool, Error> {
        let add = |a: [u64; 2], b: [u64; 2]| [a[0] + b[0], a[1] + b[1]];
        let span = self.facts.vertices.div_ceil(partitions as u64);
        let one_in = (self.facts.vertices / SAMPLED_SOURCES).next_power_of_two();
        let counts = self.shares.iter().map(|share| {
            let mut sampled = Bitset::new(share.ordinals.len());
            share
                .ordinals
                .iter()
                .zip(0..)
                .filter(|&(ordinal, _)| mix(ordinal) & (one_in - 1) == 0)
                .for_each(|(_, name)| sampled.insert(name));
            let count = |[near, all]: &mut [u64; 2], chunk: &EdgeChunk| {
                let words = sampled.words();
                for ends in chunk.ends.iter().filter(|ends| has_bit(words, ends[0].min(ends[1]))) {
                    *near += u64::from(
                        share.ordinals.get(ends[0] as usize).abs_diff(share.ordinals.get(ends[1] as usize)) <= span / 4,
                    );
                    *all += 1;
                }
            };
            share.fold(|| [0; 2], count).into_iter().fold([0; 2], add)
        });
        let [near, all] = self.exchange.all_reduce(counts, add)?;
        Ok(2 * near >= all)
    }

    fn histogram(&self, inward: bool) -> Result<Histogram, Error> {
        let local = self.degrees(inward)?.iter().map(|degrees| {
            let mut bins = vec![(0, 0); LAST_BIN + 1];
            for &degree in degrees.iter() {
                let (vertices, edges) = &mut bins[(degree as usize).min(LAST_BIN)];
                (*vertices, *edges) = (*vertices + 1, *edges + u64::from(degree));
            }
            bins
        });
        let add =
            |a: Vec<(u64, u64)>, b: Vec<(u64, u64)>| a.iter().zip(b).map(|(a, b)| (a.0 + b.0, a.1 + b.1)).collect();
        Ok(Histogram(self.exchange.all_reduce(local, add)?))
    }
}

/// Higher degrees share this bin: their vertices have a mirror in every partition anyway.
const LAST_BIN: usize = 1 << 13;

/// For each degree, how many vertices have it, and how many edges those have.
struct Histogram(Vec<(u64, u64)>);

impl Histogram {
    /// How many mirrors there would be if a share of each vertex's edges fell at random among `choices` partitions.
    fn mirrors(&self, choices: usize, share: impl Fn(usize) -> f64) -> f64 {
        let others = (choices - 1) as f64;
        let each = |degree: usize| others * (1.0 - (others / choices as f64).powf(degree as f64 * share(degree)));
        self.0.iter().enumerate().map(|(degree, &(vertices, _))| vertices as f64 * each(degree)).sum()
    }

    /// For each degree, the share of edges whose other end has a lower one, with ties counted as half.
    fn share_below(&self) -> Vec<f64> {
        let (total, mut below) = (self.0.iter().map(|bin| bin.1).sum::<u64>().max(1) as f64, 0);
        let share = |&(_, edges): &(u64, u64)| {
            below += edges;
            (below as f64 - edges as f64 / 2.0) / total
        };
        self.0.iter().map(share).collect()
    }
}
