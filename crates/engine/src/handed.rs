//! What a job hands to the partitions of its next program.

use std::collections::BTreeMap;
use std::sync::Mutex;

use pregolya_exchange::lock;
use pregolya_graph::{Graph, Partition};

/// One item for each hosted partition, which takes it when its state is made.
pub struct Handed<T>(Mutex<BTreeMap<usize, T>>);

impl<T> Handed<T> {
    /// Takes the items in the order of the graph's partitions.
    pub fn new(graph: &Graph, items: impl IntoIterator<Item = T>) -> Self {
        Self(Mutex::new(graph.exchange().hosted().zip(items).collect()))
    }

    /// A partition's item, unless there was none.
    pub fn take(&self, partition: &Partition) -> Option<T> {
        lock(&self.0).remove(&partition.index())
    }
}

impl<T> Default for Handed<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
