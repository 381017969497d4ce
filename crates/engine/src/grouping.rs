//! Totals by label, wherever the vertices with one label are. No partition holds more than its share of the labels.

use bytemuck::Pod;
use itertools::izip;
use pregolya_exchange::Error::Malformed;
use pregolya_graph::{Ascending, Bitset, Buffer, Graph, Values, set_bit};

use crate::{Combine, Error, parallel};

/// The distinct numbers among some, in a form in which each is found at once unless they are few.
pub fn distinct(numbers: impl ExactSizeIterator<Item = u64> + Clone) -> Ascending {
    let end = numbers.clone().max().map_or(0, |last| last + 1);
    if end / 64 > numbers.len() as u64 || end > u32::MAX.into() {
        let mut sorted: Vec<u64> = numbers.collect();
        parallel::sort(&mut sorted);
        sorted.dedup();
        return Ascending::from(sorted).packed();
    }
    let mut bits = Bitset::new(end as usize);
    let words = bits.words_mut();
    numbers.for_each(|number| set_bit(words, number));
    Ascending::of_bits(&bits)
}

/// For each of `wanted`, the combination of all values that are `given` with that label. Labels are below `bound`, and
/// each list is that of one of the graph's hosted partitions.
pub fn totals<T: Combine + Pod + Send + Sync>(
    graph: &Graph,
    bound: u64,
    given: (&Values<u64>, &Values<T>),
    wanted: &Values<u64>,
) -> Result<Values<T>, Error> {
    let exchange = graph.exchange();
    let width = bound.div_ceil(exchange.partitions() as u64).max(1);
    let by_keeper = |labels: &Ascending| {
        let shares = (0..exchange.partitions() as u64)
            .map(|keeper| labels.count_below(keeper * width)..labels.count_below((keeper + 1) * width));
        shares.enumerate().filter(|(_, positions)| !positions.is_empty()).collect::<Vec<_>>()
    };
    let (_, parts) = exchange.round(given.0.0.iter().zip(&given.1.0), |(labels, values), outbox| {
        let keys = distinct(labels.iter().copied());
        let totals = &mut Buffer::filled(keys.len(), T::identity())[..];
        labels.iter().zip(values).for_each(|(&label, &value)| totals[keys.count_below(label)].combine(value));
        by_keeper(&keys)
            .into_iter()
            .for_each(|(keeper, at)| outbox.send(keeper, (keys.slice(at.clone()), Buffer::copied(&totals[at]))));
        Ok::<_, Error>(())
    })?;
    let (keys, questions) = exchange.round(&wanted.0, |labels, outbox| {
        let keys = distinct(labels.iter().copied());
        by_keeper(&keys).into_iter().for_each(|(keeper, at)| outbox.send(keeper, keys.slice(at)));
        Ok::<_, Error>(keys)
    })?;
    let (_, answers) = exchange.round(parts.into_iter().zip(questions), |(parts, questions), outbox| {
        let keys = Ascending::union(parts.iter().map(|(_, (keys, _))| keys));
        let totals = &mut Buffer::filled(keys.len(), T::identity())[..];
        for (_, (labels, values)) in &parts {
            labels.iter().zip(values.iter()).for_each(|(label, &value)| totals[keys.count_below(label)].combine(value));
        }
        for (to, labels) in questions {
            outbox.send(
                to,
                Buffer::exactly(
                    labels.len(),
                    labels.iter().map(|label| keys.position(label).map_or_else(T::identity, |at| totals[at])),
                ),
            );
        }
        Ok::<_, Error>(())
    })?;
    let found =
        exchange.each(izip!(exchange.hosted(), &wanted.0, keys, answers), |(from, labels, keys, answers)| {
            let totals = Buffer::exactly(keys.len(), answers.iter().flat_map(|(_, totals)| totals.iter().copied()));
            let is_whole = answers.iter().map(|(_, totals)| totals.len()).sum::<usize>() == keys.len();
            is_whole
                .then(|| parallel::collect(labels.len(), |at| totals[keys.count_below(labels[at as usize])]))
                .ok_or(Malformed { from })
        })?;
    Ok(Values(found))
}

/// For each vertex, the least ordinal among the vertices with its label, which is below `bound`.
pub fn least_members(graph: &Graph, bound: u64, labels: &Values<u64>) -> Result<Values<u64>, Error> {
    let ordinals = Values(
        graph.partitions().iter().map(|partition| partition.masters().iter().map(crate::Min).collect()).collect(),
    );
    Ok(totals(graph, bound, (labels, &ordinals), labels)?.map(|least| least.0))
}
