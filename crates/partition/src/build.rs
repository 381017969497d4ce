//! Places the masters, sends each edge to its owner, and lets the partitions agree on the order of shared vertices.

use itertools::{Itertools, izip};
use pregolya_exchange::{Exchange, Outbox};
use pregolya_graph::{Ascending, Buffer, Graph, Home, Homes, Mirrors, Needs, Partition, Placement, Side};

use crate::assemble::{Delivery, assemble};
use crate::numbering::Share;
use crate::route::{Copies, route};
use crate::{Cut, CutOptions, Error, Numbered, Survey};

/// The ordinals of one partition's mirrors of another's masters, for each role.
type Shared = [Ascending; 3];

/// Cuts a graph into the exchange's partitions, for a program with these needs. It must still be arranged.
pub fn build(exchange: &Exchange, numbered: Numbered, options: &CutOptions, needs: Needs) -> Result<Graph, Error> {
    let options = &CutOptions { partitions: Some(exchange.partitions()), ..options.clone() };
    // Sending second copies now spares the program a copy of the graph. Only a stream has the edges' records.
    let wants_both =
        needs.whole_masters && (needs.in_edges || needs.neighbours) && numbered.columns[1].names.is_empty();
    let mut survey = Survey::of_rows(exchange, &numbered);
    // A policy that was asked for keeps its formula; `auto` balances the edges that partitions will hold.
    survey.counts_both_ends = wants_both && options.chosen()?.is_none();
    let (policy, cut) = if exchange.partitions() > 1 {
        let cut = survey.cut(survey.policy(options, needs)?, options)?;
        (cut.policy.clone(), Some(cut))
    } else {
        // With one partition there is nothing to decide, but a rule may still not suit the graph.
        let policy = options.chosen()?.unwrap_or_default();
        policy.master.check(&survey.totals(options)).map_err(Error::Setting)?;
        (policy, None)
    };
    drop(survey);
    let copies = if wants_both && policy.edge.keeps_at_source() { Copies::AtBothOwners } else { Copies::One };
    by_cut(exchange, numbered, cut.map(|cut| (cut, copies)), policy.name)
}

/// One partition needs no cut.
pub(crate) fn by_cut(
    exchange: &Exchange,
    numbered: Numbered,
    cut: Option<(Cut, Copies)>,
    policy: String,
) -> Result<Graph, Error> {
    let has_edges_twice =
        matches!(cut, Some((_, Copies::AtBothOwners))) && !numbered.facts.undirected && exchange.partitions() > 1;
    let Numbered { mut facts, mut homes, shares, columns, .. } = numbered;
    let built = match cut.filter(|_| exchange.partitions() > 1) {
        Some(cut) => apply(exchange, &mut homes, shares, cut)?,
        None => shares.into_iter().map(|share| whole(share, facts.vertices)).collect::<Result<_, _>>()?,
    };
    facts.vertex_cut =
        exchange.all_reduce(built.iter().map(|partition| partition.mirrors().any(Side::Sources)), |a, b| a || b)?;
    let graph = Graph::new(exchange.clone(), facts, homes, built, columns, policy);
    Ok(if has_edges_twice { graph.with_edges_twice() } else { graph })
}

/// The only partition.
fn whole(Share { ordinals, mut edges }: Share, vertices: u64) -> Result<Partition, Error> {
    let count = u32::try_from(vertices).map_err(|_| Error::TooManyVertices)?;
    if ordinals.len() != count as usize {
        pregolya_graph::EdgeChunk::rename(
            &mut edges,
            &Buffer::exactly(ordinals.len(), ordinals.iter().map(|ordinal| ordinal as u32)),
        );
    }
    let peers = vec![pregolya_graph::Peer { mirror_starts: [count; 4], ..Default::default() }];
    Ok(Partition::new(0, Ascending::Run(0..vertices), Mirrors { peers, ..Mirrors::default() }, edges))
}

fn apply(
    exchange: &Exchange,
    homes: &mut Homes,
    shares: Vec<Share>,
    (mut cut, copies): (Cut, Copies),
) -> Result<Vec<Partition>, Error> {
    let (ordinals, pieces) =
        exchange.round(shares.into_iter().enumerate(), |(index, Share { ordinals, edges }), outbox| {
            route(edges, (&cut, copies), cut.ends(index, &ordinals), outbox).map(|()| ordinals)
        })?;
    cut.tables.clear();
    let (deliveries, asked) = exchange.round(pieces, |pieces, outbox| {
        let deliveries = Delivery::all_of(pieces);
        deliveries.iter().for_each(|delivery| outbox.send(delivery.from, delivery.names.clone()));
        Ok::<_, Error>(deliveries)
    })?;
    let (_, answers) = exchange.round(ordinals.into_iter().zip(asked), |(ordinals, asked), outbox| {
        for (to, names) in asked {
            let ordinal = |name: u64| ordinals.get(name as usize);
            let span = ordinal(names.span().start)..ordinal(names.span().end - 1) + 1;
            outbox.send(to, Ascending::packing(names.len(), span, names.iter().map(ordinal)));
        }
        Ok::<_, Error>(())
    })?;
    let endpoints = exchange
        .each(&answers, |answers| Ok::<_, Error>(Ascending::union(answers.iter().map(|(_, ordinals)| ordinals))))?;
    let placed = homes.fetch(exchange, &cut.masters, &endpoints)?;
    let (_, announced) = exchange.round(homes.hosted.iter_mut().zip(cut.masters), |(home, masters), outbox| {
        announce_masters(home, &masters, outbox);
        home.masters = Placement::Each(masters);
        Ok::<_, Error>(())
    })?;

    let (assembled, shared) = exchange.round(
        izip!(announced, deliveries, answers, endpoints, placed),
        |(announced, deliveries, answers, endpoints, placed), outbox| {
            let masters = Ascending::union(announced.iter().map(|(_, part)| part));
            let deliveries = deliveries.into_iter().zip(answers.into_iter().map(|(_, ordinals)| ordinals)).collect();
            let (mirrors, edges) =
                assemble((outbox.from(), outbox.partitions()), &masters, deliveries, (&endpoints, &placed), copies)?;
            announce_mirrors(&mirrors, masters.len(), outbox);
            Ok::<_, Error>((masters, mirrors, edges))
        },
    )?;
    exchange.each(izip!(exchange.hosted(), assembled, shared), |(index, (masters, mut mirrors, edges), shared)| {
        for (from, roles) in shared {
            let (peer, [a, b, c]) = (&mut mirrors.peers[from], roles.each_ref().map(|role| role.len() as u32));
            let locals = roles.iter().flat_map(Ascending::iter).map(|ordinal| masters.count_below(ordinal) as u32);
            (peer.masters, peer.master_starts) =
                (Buffer::exactly((a + b + c) as usize, locals), [0, a, a + b, a + b + c]);
        }
        Ok(Partition::new(index, masters.unpacked(), mirrors, edges))
    })
}

/// Tells each partition which of a home's vertices are its masters.
fn announce_masters(home: &Home, masters: &[u16], outbox: &mut Outbox<'_, Ascending>) {
    let mut runs = vec![Vec::new(); outbox.partitions()];
    masters.chunk_by(u16::eq).fold(home.first, |first, run| {
        runs[usize::from(run[0])].push(first..first + run.len() as u64);
        first + run.len() as u64
    });
    for (to, runs) in runs.into_iter().enumerate().filter(|(_, runs)| !runs.is_empty()) {
        let (count, span) =
            (runs.iter().map(|run| run.end - run.start).sum::<u64>(), runs[0].start..runs[runs.len() - 1].end);
        outbox.send(to, Ascending::packing(count as usize, span, runs.into_iter().flatten()));
    }
}

fn announce_mirrors(mirrors: &Mirrors, masters: usize, outbox: &mut Outbox<'_, Shared>) {
    for (to, peer) in mirrors.peers.iter().enumerate().filter(|(_, peer)| !peer.mirror_starts.iter().all_equal()) {
        let of_role = |role: usize| {
            let ordinals = &mirrors.ordinals
                [peer.mirror_starts[role] as usize - masters..peer.mirror_starts[role + 1] as usize - masters];
            let span = ordinals.first().zip(ordinals.last()).map_or(0..0, |(first, last)| *first..last + 1);
            Ascending::packing(ordinals.len(), span, ordinals.iter().copied())
        };
        outbox.send(to, std::array::from_fn(of_role));
    }
}
