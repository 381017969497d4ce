//! The policy `auto`. It chooses among the rules that cost about as little as reading the edges once more.

use pregolya_graph::Needs;

use crate::owners::Cartesian;
use crate::{CutOptions, Error, Policy, Survey};

/// A vertex cut doubles the rounds of a superstep, so it must promise to send at most this share of the bytes.
const WORTH_A_VERTEX_CUT: f64 = 0.85;

impl Survey<'_> {
    /// The policy that the options ask for, or else one that suits the graph and the program's needs.
    pub fn policy(&self, options: &CutOptions, needs: Needs) -> Result<Policy, Error> {
        if let Some(policy) = options.chosen()? {
            return Ok(policy);
        }
        let (partitions, columns) = (options.count(), Cartesian::new(options.count()).columns());
        if needs.ordered_edges || columns == 1 || self.ids_are_local(partitions)? {
            return options.named("oec");
        }
        let on_a_grid = self.copies(columns, false)? + self.copies(partitions / columns, true)?;
        let at_sources = self.copies(partitions, true)?;
        options.named(if (on_a_grid as f64) < WORTH_A_VERTEX_CUT * at_sources as f64 { "cvc" } else { "oec" })
    }

    /// Whether most edges join ids that are much closer than a partition is wide.
    fn ids_are_local(&self, partitions: usize) -> Result<bool, Error> {
        let span = self.facts.vertices.div_ceil(partitions as u64);
        let near = self.shares.iter().map(|share| {
            let is_near = |ends: &&[u32; 2]| {
                share.ordinals.get(ends[0] as usize).abs_diff(share.ordinals.get(ends[1] as usize)) <= span / 4
            };
            share
                .fold(|| 0, |near, chunk| *near += chunk.ends.iter().filter(is_near).count() as u64)
                .into_iter()
                .sum::<u64>()
        });
        Ok(2 * self.exchange.all_reduce(near, |a, b| a + b)? >= self.facts.edges)
    }

    /// In 256ths, how many mirrors there would be if each vertex's edges fell at random among `choices` partitions.
    fn copies(&self, choices: usize, inward: bool) -> Result<u64, Error> {
        let others = (choices - 1) as f64;
        let missed = std::iter::successors(Some(1.0), |missed| Some(missed * others / choices as f64));
        let by_degree: Vec<u64> =
            missed.take(8 * choices).map(|missed| (256.0 * others * (1.0 - missed)) as u64).collect();
        let of = |&degree: &u64| by_degree[(degree as usize).min(by_degree.len() - 1)];
        let sums = self.degrees(inward)?.iter().map(|degrees| degrees.iter().map(of).sum::<u64>());
        Ok(self.exchange.all_reduce(sums, |a, b| a + b)?)
    }
}
