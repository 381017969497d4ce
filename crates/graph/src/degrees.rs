//! Out-degrees and sums of out-weights over the whole graph, which are the same however the edges are cut or ordered.

use bytemuck::{Pod, Zeroable};
use pregolya_exchange::Exchange;
use rayon::prelude::*;

use crate::{Buffer, Error, Partition, Side, with_layouts};

/// Takes each partition's local out-degrees, where they have been counted already.
pub(crate) fn count_degrees(
    exchange: &Exchange,
    partitions: &mut [Partition],
    counted: Vec<Option<Buffer<u32>>>,
) -> Result<(), Error> {
    let local = exchange.each(partitions.iter().zip(counted), |(partition, counted)| {
        let count = |degree: &mut u32, _| *degree = degree.saturating_add(1);
        Ok::<_, Error>(counted.unwrap_or_else(|| fold_locally(partition, count)))
    })?;
    let totals = add_mirrors(exchange, partitions, local, |sum, part| *sum = sum.saturating_add(part))?;
    for (partition, degrees) in partitions.iter_mut().zip(totals) {
        if degrees.iter().fold(0, |most, &degree| degree.max(most)) == u32::MAX {
            return Err(Error::DegreeTooLarge);
        }
        partition.out_degrees = Some(degrees);
    }
    Ok(())
}

pub(crate) fn sum_weights(exchange: &Exchange, partitions: &mut [Partition]) -> Result<(), Error> {
    let add = |sum: &mut BinnedSum, weight| sum.merge(BinnedSum::of(weight));
    let local = exchange.each(&*partitions, |partition| Ok::<_, Error>(fold_locally(partition, add)))?;
    let totals = add_mirrors(exchange, partitions, local, BinnedSum::merge)?;
    for (partition, sums) in partitions.iter_mut().zip(totals) {
        let mut weights = Buffer::zeroed(sums.len());
        weights.par_iter_mut().zip(&sums[..]).with_min_len(1 << 12).for_each(|(weight, sum)| *weight = sum.value());
        partition.out_weights = Some(weights);
    }
    Ok(())
}

fn fold_locally<T: Pod + Send>(partition: &Partition, add: impl Fn(&mut T, f64) + Sync) -> Buffer<T> {
    let mut totals = Buffer::zeroed(partition.local_vertices());
    with_layouts!(partition.layouts(), layouts => layouts.fold_out_edges(&mut totals, add));
    totals
}

/// Adds the totals of mirrors to those of their masters, and keeps only the latter.
fn add_mirrors<T: Pod + Send + Sync>(
    exchange: &Exchange,
    partitions: &[Partition],
    totals: Vec<Buffer<T>>,
    merge: impl Fn(&mut T, T) + Sync,
) -> Result<Vec<Buffer<T>>, Error> {
    let (_, inboxes) = exchange.round(partitions.iter().zip(&totals), |(partition, totals), outbox| {
        let mirrors: Vec<u32> = partition.mirror_indices().collect();
        let total = |mirror| totals[mirror as usize];
        partition.mirrors().to_masters(Side::Sources, &mirrors, total, |to, update| outbox.send(to, update));
        Ok::<_, Error>(())
    })?;
    exchange.each(partitions.iter().zip(totals).zip(inboxes), |((partition, mut totals), inbox)| {
        for (from, update) in inbox {
            let add = |master, part| merge(&mut totals[master as usize], part);
            partition.mirrors().at_masters(Side::Sources, from, &update, add)?;
        }
        totals.truncate(partition.masters().len());
        Ok(totals)
    })
}

/// A sum of up to 2^32 non-negative floats that does not depend on their order.
///
/// The range of `f64` is cut into bins of 32 bits at fixed places. The sum keeps the highest bin that any term reaches
/// and the two below it, with no carry between them, so what is dropped from a term never depends on when it came.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BinnedSum {
    top: u64,
    bins: [u64; 3],
}

impl BinnedSum {
    #[inline]
    fn of(term: f64) -> Self {
        let (exponent, fraction) = (term.to_bits() >> 52, term.to_bits() & ((1 << 52) - 1));
        let mantissa = fraction | u64::from(exponent > 0) << 52;
        // The term is `mantissa` times 2^(exponent − 1075), and its leading bit lies in bin `top`.
        let leading = exponent.max(1) + 52;
        let aligned = u128::from(mantissa) << (12 + leading % 32);
        Self { top: leading / 32, bins: [64, 32, 0].map(|shift| u64::from((aligned >> shift) as u32)) }
    }

    #[inline]
    fn merge(&mut self, mut other: Self) {
        if other.top > self.top {
            std::mem::swap(self, &mut other);
        }
        let lower_by = (self.top - other.top).min(3) as usize;
        self.bins[lower_by..].iter_mut().zip(other.bins).for_each(|(bin, part)| *bin = bin.wrapping_add(part));
    }

    fn value(self) -> f64 {
        let digits = self.bins.iter().fold(0u128, |digits, &bin| (digits << 32).wrapping_add(bin.into()));
        // The scale may lie outside the range of `f64` when the sum does not, so it is applied in halves.
        let scale = self.top as i64 * 32 - 64 - 1075;
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        digits as f64 * power(scale / 2) * power(scale - scale / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: impl Iterator<Item = f64>) -> f64 {
        let mut sum = BinnedSum::zeroed();
        terms.for_each(|term| sum.merge(BinnedSum::of(term)));
        sum.value()
    }

    #[test]
    fn one_term_comes_back_exactly() {
        for term in [0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 0.1, 1.0, 255.0, 1e300, f64::MAX] {
            assert_eq!(sum([term].into_iter()), term);
        }
    }

    #[test]
    fn the_order_of_terms_does_not_matter() {
        let terms = [1e16, 1.0, 1.0, 1e-30, 0.0, 1.0, 1.0];
        assert_eq!(sum(terms.into_iter()), 1e16 + 4.0);
        assert_eq!(sum(terms.into_iter().rev()), 1e16 + 4.0);
    }
}
