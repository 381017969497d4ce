//! How good a cut is.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::izip;
use pregolya_graph::EdgeChunk;
use serde::Serialize;

use crate::{Cut, Error, Survey};

/// The measures of a cut.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Quality {
    /// The fraction of edges whose ends have different masters.
    pub edge_cut: f64,
    /// Masters and mirrors, over vertices.
    pub replication_factor: f64,
    /// The most masters in one partition, over the mean.
    pub vertex_imbalance: f64,
    /// The most directed edges in one partition, over the mean.
    pub edge_imbalance: f64,
}

impl Survey<'_> {
    /// Measures a cut of this graph, without building its partitions.
    pub fn quality(&self, cut: &Cut) -> Result<Quality, Error> {
        let partitions = cut.totals.partitions;
        let words = partitions.div_ceil(64);
        let add = |a: Vec<u64>, b: Vec<u64>| a.iter().zip(b).map(|(a, b)| a + b).collect::<Vec<_>>();
        // The edges of each partition, and then the cut ones.
        let no_counts = || vec![0; partitions + 1];

        let measured = self.exchange.each(self.shares.iter().enumerate(), |(index, share)| {
            let mirrors: Vec<AtomicU64> = (0..share.ordinals.len() * words).map(|_| AtomicU64::new(0)).collect();
            let count = |counts: &mut Vec<u64>, chunk: &EdgeChunk| {
                let (masters, mut owners) = (&cut.tables[index].masters[..], Vec::new());
                for edges in chunk.ends.chunks(crate::route::BATCH) {
                    cut.owners(cut.ends(index, &share.ordinals), edges, chunk.both_ways, &mut owners)?;
                    let direction =
                        |way: usize| izip!(edges, owners.iter().map(move |owners| usize::from(owners[way])));
                    for (ends, owner) in
                        direction(0).chain(direction(1).filter(|(ends, _)| chunk.both_ways && ends[0] != ends[1]))
                    {
                        counts[owner] += 1;
                        for &end in ends {
                            let word = &mirrors[end as usize * words + owner / 64];
                            let bit = u64::from(usize::from(masters[end as usize]) != owner) << (owner % 64);
                            if !word.load(Relaxed) & bit != 0 {
                                word.fetch_or(bit, Relaxed);
                            }
                        }
                    }
                    counts[partitions] +=
                        edges.iter().filter(|ends| masters[ends[0] as usize] != masters[ends[1] as usize]).count()
                            as u64;
                }
                Ok::<_, Error>(())
            };
            let parts = share.fold(
                || Ok(no_counts()),
                |counts, chunk| {
                    if let Some(Err(error)) = counts.as_mut().ok().map(|counts| count(counts, chunk)) {
                        *counts = Err(error);
                    }
                },
            );
            let counts = parts.into_iter().try_fold(no_counts(), |sum, part| part.map(|part| add(sum, part)))?;
            Ok::<_, Error>((counts, mirrors.into_iter().map(AtomicU64::into_inner).collect()))
        })?;
        let (counts, mirrors): (Vec<_>, Vec<_>) = measured.into_iter().unzip();
        let counts = self.exchange.all_reduce(counts, add)?;
        let mirrors = self.merge_at_homes(mirrors, words, |all: &mut u64, some| *all |= some)?;
        let mirrors = mirrors.iter().map(|words| words.iter().map(|word| u64::from(word.count_ones())).sum::<u64>());
        let mirrors = self.exchange.all_reduce(mirrors, |a, b| a + b)?;
        let masters = cut.masters.iter().map(|masters| {
            let mut counts = vec![0; partitions];
            masters.iter().for_each(|&master| counts[usize::from(master)] += 1);
            counts
        });

        let ratio = |part: u64, whole: u64| if whole == 0 { 0.0 } else { part as f64 / whole as f64 };
        let imbalance =
            |counts: &[u64]| ratio(counts.iter().max().unwrap_or(&0) * partitions as u64, counts.iter().sum()).max(1.0);
        Ok(Quality {
            edge_cut: ratio(counts[partitions], self.facts.edges),
            replication_factor: 1.0 + ratio(mirrors, self.facts.vertices),
            vertex_imbalance: imbalance(&self.exchange.all_reduce(masters, add)?),
            edge_imbalance: imbalance(&counts[..partitions]),
        })
    }
}
