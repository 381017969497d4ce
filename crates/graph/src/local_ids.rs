//! The ids of a partition's masters and mirrors, for programs that see ids.

use pregolya_exchange::Exchange;

use crate::partition::ranks_of;
use crate::{Error, Homes, IdList, IdRef, Partition};

/// The id of every local vertex, and the local vertex of an id.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct LocalIds {
    ascending: IdList,
    /// The position there of each local index, and the reverse. Both are empty if they would change nothing.
    ranks: Vec<u32>,
    locals: Vec<u32>,
}

impl LocalIds {
    pub(crate) fn fetch(exchange: &Exchange, homes: &Homes, partitions: &[Partition]) -> Result<Vec<Self>, Error> {
        let orders = exchange.each(partitions, |partition| Ok::<_, Error>(partition.in_ordinal_order()))?;
        let ids = homes.ids_of(exchange, orders.iter().map(|(ordinals, _)| ordinals))?;
        exchange.each(ids.into_iter().zip(orders), |(ascending, (_, locals))| {
            let ranks = ranks_of(&locals);
            Ok(Self { ascending, ranks, locals })
        })
    }

    /// How many local vertices have a lower id.
    #[inline]
    pub fn rank(&self, local: u32) -> u32 {
        self.ranks.get(local as usize).copied().unwrap_or(local)
    }

    /// The id of a master or mirror.
    #[inline]
    pub fn id(&self, local: u32) -> IdRef<'_> {
        self.ascending.get(self.rank(local) as usize)
    }

    /// The local index of the vertex with an id of this graph's kind, if it is here.
    #[inline]
    pub fn local(&self, id: IdRef<'_>) -> Option<u32> {
        self.ascending.position(id).map(|rank| self.locals.get(rank).copied().unwrap_or(rank as u32))
    }
}
