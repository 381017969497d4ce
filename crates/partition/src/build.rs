//! Places the masters, sends each edge to its owner, and lets the partitions agree on the order of shared vertices.

use itertools::Itertools;
use pregolya_exchange::{Exchange, Outbox};
use pregolya_graph::{Ascending, Buffer, Graph, Home, Mirrors, Ordinal, Partition, Placement, Side};

use crate::assemble::assemble;
use crate::route::route;
use crate::{Error, Numbered, Rules, checked_partition};

/// The ordinals of one partition's mirrors of another's masters, in the agreed order, and where each role starts.
type Shared = (Buffer<u64>, [u32; 4]);

/// Cuts a graph into the exchange's partitions. Its edges are left as a stream.
pub fn build(exchange: &Exchange, numbered: Numbered, rules: &impl Rules) -> Result<Graph, Error> {
    let Numbered { mut facts, mut homes, shares, columns } = numbered;
    let partitions = exchange.partitions();

    let (_, inboxes) =
        exchange.round(&mut homes.hosted, |home, outbox| place_masters(home, rules, facts.vertices, outbox))?;
    let masters = inboxes.into_iter().map(|inbox| Ascending::concat(inbox.into_iter().map(|(_, part)| part).collect()));
    let masters = masters.collect_vec();

    let placements = homes.masters_of(exchange, shares.iter().map(|share| &share.ordinals))?;
    let (_, inboxes) = exchange.round(shares.into_iter().zip(placements), |(share, placement), outbox| {
        route(share, &placement, rules, partitions)?
            .into_iter()
            .for_each(|(owner, delivery)| outbox.send(owner, delivery));
        Ok::<_, Error>(())
    })?;

    let (assembled, inboxes) = exchange.round(masters.iter().zip(inboxes), |(masters, inbox), outbox| {
        let (mirrors, edges) =
            assemble(masters, inbox.into_iter().map(|(_, delivery)| delivery).collect(), partitions)?;
        announce_mirrors(&mirrors, masters.len(), outbox);
        Ok::<_, Error>((mirrors, edges))
    })?;
    let states = exchange.hosted().zip(masters).zip(assembled).zip(inboxes);
    let built = exchange.each(states, |(((index, masters), (mut mirrors, edges)), inbox)| {
        for (from, (ordinals, starts)) in inbox {
            let local = |&ordinal: &u64| masters.position(ordinal).map(|position| position as u32);
            let locals = ordinals.iter().map(local).collect::<Option<_>>();
            mirrors.peers[from].masters = locals.ok_or(pregolya_exchange::Error::Malformed { from })?;
            mirrors.peers[from].master_starts = starts;
        }
        Ok::<_, Error>(Partition::new(index, masters, mirrors, edges))
    })?;
    facts.vertex_cut =
        exchange.all_reduce(built.iter().map(|partition| partition.mirrors().any(Side::Sources)), |a, b| a || b)?;
    Ok(Graph::new(exchange.clone(), facts, homes, built, columns))
}

/// Applies the master rule to a home's vertices, and tells each partition which are its own.
fn place_masters(
    home: &mut Home,
    rules: &impl Rules,
    vertices: u64,
    outbox: &mut Outbox<Ascending>,
) -> Result<(), Error> {
    let partitions = outbox.partitions();
    if partitions == 1 {
        outbox.send(0, Ascending::Run(home.ordinals()));
        return Ok(());
    }
    let master = |ordinal| checked_partition(rules.master(Ordinal(ordinal), vertices, partitions), partitions);
    let masters: Buffer<u16> = home.ordinals().map(master).try_collect()?;
    let mut by_partition = vec![Vec::new(); partitions];
    home.ordinals().zip(masters.iter()).for_each(|(ordinal, &master)| by_partition[usize::from(master)].push(ordinal));
    for (partition, ordinals) in by_partition.into_iter().enumerate().filter(|(_, ordinals)| !ordinals.is_empty()) {
        outbox.send(partition, ordinals.into());
    }
    home.masters = Placement::Each(masters);
    Ok(())
}

fn announce_mirrors(mirrors: &Mirrors, masters: usize, outbox: &mut Outbox<Shared>) {
    for (to, peer) in mirrors.peers.iter().enumerate() {
        let [first, .., end] = peer.mirror_starts;
        if first < end {
            let ordinals = Buffer::copied(&mirrors.ordinals[first as usize - masters..end as usize - masters]);
            outbox.send(to, (ordinals, peer.mirror_starts.map(|start| start - first)));
        }
    }
}
