//! Places the masters, sends each edge to its owner, and lets the partitions agree on the order of shared vertices.

use itertools::Itertools;
use pregolya_exchange::{Exchange, Outbox, sort_by_partition};
use pregolya_graph::{Ascending, Buffer, Graph, Home, Mirrors, Needs, Partition, Placement, Side};

use crate::assemble::assemble;
use crate::route::{Delivery, route};
use crate::{CutOptions, Error, Numbered, Survey};

/// The ordinals of one partition's mirrors of another's masters, in the agreed order, and where each role starts.
type Shared = (Buffer<u64>, [u32; 4]);

/// Cuts a graph into the exchange's partitions, for a program with these needs. Its edges are left as a stream.
pub fn build(exchange: &Exchange, numbered: Numbered, options: &CutOptions, needs: Needs) -> Result<Graph, Error> {
    let partitions = exchange.partitions();
    let options = &CutOptions { partitions: Some(partitions), ..options.clone() };
    let survey = Survey::of_rows(exchange, &numbered);
    let (policy, cut) = if partitions > 1 {
        let cut = survey.cut(survey.policy(options, needs)?, options)?;
        (cut.policy.clone(), Some(cut))
    } else {
        // With one partition there is nothing to decide, but a rule may still not suit the graph.
        let policy = options.chosen()?.unwrap_or_default();
        policy.master.check(&survey.totals(options)).map_err(Error::Setting)?;
        (policy, None)
    };
    drop(survey);
    let Numbered { mut facts, mut homes, shares, columns } = numbered;

    let (_, inboxes) = exchange.round(homes.hosted.iter_mut().enumerate(), |(index, home), outbox| {
        home.masters = cut.as_ref().map_or(Placement::All(0), |cut| Placement::Each(cut.masters[index].clone()));
        announce_masters(home, outbox);
        Ok::<_, Error>(())
    })?;
    let masters = inboxes.into_iter().map(|inbox| Ascending::concat(inbox.into_iter().map(|(_, part)| part).collect()));
    let masters = masters.collect_vec();

    let (_, inboxes) = exchange.round(shares.into_iter().enumerate(), |(index, share), outbox| {
        let deliveries = match &cut {
            Some(cut) => route(share.edges, cut, &cut.ends[index])?,
            None => vec![(0, Delivery::whole(share))],
        };
        deliveries.into_iter().for_each(|(owner, delivery)| outbox.send(owner, delivery));
        Ok::<_, Error>(())
    })?;
    drop(cut);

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
    Ok(Graph::new(exchange.clone(), facts, homes, built, columns, policy.name))
}

/// Tells each partition which of a home's vertices are its masters.
fn announce_masters(home: &Home, outbox: &mut Outbox<'_, Ascending>) {
    match &home.masters {
        Placement::All(partition) => outbox.send(*partition, Ascending::Run(home.ordinals())),
        Placement::Each(masters) => sort_by_partition(masters.iter().map(|&master| master.into()).zip(home.ordinals()))
            .for_each(|(partition, ordinals)| outbox.send(partition, ordinals.into())),
    }
}

fn announce_mirrors(mirrors: &Mirrors, masters: usize, outbox: &mut Outbox<'_, Shared>) {
    for (to, peer) in mirrors.peers.iter().enumerate() {
        let [first, .., end] = peer.mirror_starts;
        if first < end {
            let ordinals = Buffer::copied(&mirrors.ordinals[first as usize - masters..end as usize - masters]);
            outbox.send(to, (ordinals, peer.mirror_starts.map(|start| start - first)));
        }
    }
}
