//! Out-degrees and sums of out-weights over the whole graph, which are the same however the edges are cut or ordered.

use bytemuck::Pod;
use pregolya_exchange::Exchange;
use rayon::prelude::*;

use crate::{Buffer, Error, FloatSum, Graph, Partition, Side, with_layouts};

/// Takes each partition's local out-degrees, where they have been counted already.
pub(crate) fn count_degrees(
    exchange: &Exchange,
    partitions: &mut [Partition],
    counted: Vec<Option<Buffer<u32>>>,
) -> Result<(), Error> {
    let local = exchange.each(partitions.iter().zip(counted), |(partition, counted)| {
        Ok::<_, Error>(counted.unwrap_or_else(|| partition.local_out_degrees()))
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

impl Graph {
    /// Each master's count of out-edges, whether or not degrees were asked for. Nothing is built or kept.
    pub fn count_out_degrees(&self) -> Result<Vec<Buffer<u32>>, Error> {
        let local =
            self.exchange().each(self.partitions(), |partition| Ok::<_, Error>(partition.local_out_degrees()))?;
        add_mirrors(self.exchange(), self.partitions(), local, |sum, part| *sum = sum.saturating_add(part))
    }
}

pub(crate) fn sum_weights(exchange: &Exchange, partitions: &mut [Partition]) -> Result<(), Error> {
    let add = |sum: &mut FloatSum, weight| sum.merge(FloatSum::new(weight));
    let local = exchange.each(&*partitions, |partition| Ok::<_, Error>(fold_locally(partition, add)))?;
    let totals = add_mirrors(exchange, partitions, local, FloatSum::merge)?;
    for (partition, sums) in partitions.iter_mut().zip(totals) {
        let mut weights = Buffer::zeroed(sums.len());
        weights
            .par_iter_mut()
            .zip(&sums[..])
            .with_min_len(1 << 12)
            .for_each(|(weight, sum)| *weight = sum.get_unsigned());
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
