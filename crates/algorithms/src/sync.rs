//! Sending a value for every mirror, in either direction.

use bytemuck::Pod;
use pregolya_engine::{Bitset, Chosen, Partition, Side, Update};

/// Sends the value of each master to its mirrors.
pub(crate) fn all_to_mirrors<T: Pod>(
    partition: &Partition,
    value: impl FnMut(u32) -> T,
    send: impl FnMut(usize, Update<T>),
) {
    let mut all = Bitset::new(partition.masters().len());
    all.insert_below(partition.masters().len());
    partition.mirrors().to_mirrors(Side::All, Chosen::Marked(&all), value, send);
}

/// Sends the values of some masters, each listed once, to their mirrors.
pub(crate) fn to_mirrors<T: Pod>(
    partition: &Partition,
    masters: &[u32],
    value: impl FnMut(u32) -> T,
    send: impl FnMut(usize, Update<T>),
) {
    partition.mirrors().listed_to_mirrors(Side::All, (masters, partition.masters().len()), value, send);
}

/// Sends the values of the mirrors that have one to their masters.
pub(crate) fn all_to_masters<T: Pod>(
    partition: &Partition,
    value: impl Fn(u32) -> Option<T>,
    send: impl FnMut(usize, Update<T>),
) {
    let mirrors: Vec<u32> = partition.mirror_indices().filter(|&mirror| value(mirror).is_some()).collect();
    partition.mirrors().to_masters(Side::All, &mirrors, |mirror| value(mirror).unwrap_or(T::zeroed()), send);
}
