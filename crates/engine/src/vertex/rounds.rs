//! A vertex program as a partition program.
//!
//! A superstep is one round: open the letters, compute, and send the mirrors' mail to their masters. If any vertex
//! wrote a letter, a second round follows, in which the homes send the letters on.

use itertools::Itertools;
use pregolya_exchange::{Outbox, sort_by_partition};
use pregolya_graph::{Facts, Graph, Needs, OrderedEdges, Ordinal, Partition};
use serde::{Deserialize, Serialize};

use super::VertexProgram;
use super::blocks::{Carried, Start, StateOf};
use super::changes::Changes;
use super::compute::{Lane, compute};
use super::context::Scene;
use super::letters::Letter;
use super::post::{Grid, Mail};
use crate::master::Globals;
use crate::{Combine, Error, Handed, Max, Next, PartitionProgram, Round};

pub(super) struct Supersteps<'a, P: VertexProgram> {
    pub program: &'a P,
    pub graph: &'a Graph,
    pub starters: Option<Vec<Ordinal>>,
    /// What each hosted partition starts from, until it takes it.
    pub carried: Handed<Carried<P::Value, P::Edge>>,
    pub combines_early: bool,
    pub eager: bool,
    /// The run stops after this many.
    pub limit: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header<A, S> {
    globals: Globals<A, S>,
    /// Whether this is the round in which homes send letters on.
    forwarding: bool,
    /// Whether the master step has ended the run, and only the last requests remain to take effect.
    stopping: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Batch<V, E, M> {
    /// Its targets are positions among the shared vertices.
    Mail(Mail<M>),
    ToHome(Vec<Letter<V, E, M>>),
    ToMaster(Vec<Letter<V, E, M>>),
}

type BatchOf<P> = Batch<<P as VertexProgram>::Value, <P as VertexProgram>::Edge, <P as VertexProgram>::Message>;

pub(super) fn ordered_edges(partition: &Partition) -> Result<OrderedEdges<'_>, Error> {
    partition.ordered_edges().ok_or(pregolya_graph::Error::VertexCut.into())
}

impl<P: VertexProgram> Supersteps<'_, P> {
    fn receive(&self, state: &mut StateOf<P>, round: &mut Round<'_, '_, Self>) -> Result<(), Error> {
        for (from, batch) in std::mem::take(&mut round.inbox) {
            match batch {
                Batch::Mail(mail) => {
                    let post = &mut state.lanes[0].post;
                    for (position, sender, message) in mail.into_messages() {
                        post.send(round.partition.mirrors().addressed(from, position)?, sender, message);
                    }
                    post.collect().collect::<Vec<_>>().into_iter().for_each(|(block, mail)| state.deliver(block, mail));
                }
                Batch::ToHome(letters) => {
                    let partitions = round.outbox.partitions();
                    let forwarded =
                        letters.into_iter().map(|mut letter| (letter.forward(round.home, partitions), letter));
                    sort_by_partition(forwarded)
                        .for_each(|(to, letters)| round.outbox.send(to, Batch::ToMaster(letters)));
                }
                Batch::ToMaster(letters) => state.letters.extend(letters),
            }
        }
        Ok(())
    }

    /// Sends the mail of blocks of mirrors to their masters, merged first if that cannot change the result.
    fn send_mail(
        &self,
        state: &mut StateOf<P>,
        partition: &Partition,
        mut mail: Vec<(usize, Mail<P::Message>)>,
        outbox: &mut Outbox<'_, BatchOf<P>>,
    ) {
        let (grid, groups) = (Grid::new(partition), &mut state.lanes[0].groups);
        let mut by_peer: Vec<Mail<P::Message>> = Vec::new();
        let mut push = |mirror, sender, message| {
            let (peer, position) = partition.mirrors().address(mirror);
            by_peer.resize_with(by_peer.len().max(peer + 1), Mail::default);
            by_peer[peer].push(position, sender, message);
        };
        mail.sort_by_key(|&(block, _)| block);
        for (block, mail) in &mail.into_iter().chunk_by(|&(block, _)| block) {
            let mail: Vec<_> = mail.map(|(_, mail)| mail).collect();
            if !self.combines_early {
                mail.into_iter()
                    .flat_map(Mail::into_messages)
                    .for_each(|(mirror, sender, message)| push(mirror, sender, message));
                continue;
            }
            groups.sort(grid.locals(block).start, &mail);
            let mut start = 0;
            for &(mirror, end) in &groups.ends {
                let total = P::COMBINER.fold(&groups.messages[std::mem::replace(&mut start, end)..end]);
                total.into_iter().for_each(|total| push(mirror, None, total));
            }
        }
        for (to, mail) in by_peer.into_iter().enumerate().filter(|(_, mail)| !mail.targets.is_empty()) {
            outbox.send(to, Batch::Mail(mail));
        }
    }
}

impl<P: VertexProgram> PartitionProgram for Supersteps<'_, P> {
    type State = StateOf<P>;
    type Header = Header<P::Aggregate, P::Shared>;
    type Batch = BatchOf<P>;
    /// The aggregate, and whether any vertex ran, is left to run, and wrote a letter.
    type Report = (P::Aggregate, Max<bool>, Max<bool>, Max<bool>);
    type Output = StateOf<P>;

    fn needs(&self) -> Needs {
        super::needs::<P>()
    }

    fn start(&self, _: &Facts) -> Self::Header {
        Header { globals: Globals::new(), forwarding: false, stopping: self.limit == 0 }
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<Self::State, Error> {
        let carried = self.carried.take(partition).unwrap_or_default();
        let local = |vertex: &Ordinal| partition.masters().position(vertex.0).map(|local| local as u32);
        let starters = self.starters.as_ref().map(|starters| starters.iter().filter_map(local).collect());
        Start::<P> { graph: self.graph, partition, edges: ordered_edges(partition)?, starters, carried }
            .into_state(self.program)
    }

    fn round(&self, state: &mut Self::State, mut round: Round<'_, '_, Self>) -> Result<Self::Report, Error> {
        let (partition, facts, header) = (round.partition, round.facts, round.header);
        let grid = Grid::new(partition);
        if state.lanes.is_empty() {
            state.lanes.push(Lane::new(grid));
        }
        self.receive(state, &mut round)?;
        let idle = (P::Aggregate::identity(), Max(false), Max(false), Max(false));
        if header.forwarding {
            return Ok(idle);
        }
        let scene = Scene {
            program: self.program,
            partition,
            facts,
            globals: &header.globals,
            edges: ordered_edges(partition)?,
            combines_early: self.combines_early,
            eager: self.eager,
            tracks_senders: P::CHANGES_GRAPH || round.outbox.partitions() > 1 && !self.combines_early,
        };
        if P::CHANGES_GRAPH || !state.letters.is_empty() {
            Changes { scene: &scene, grid, state, stopping: header.stopping }.apply()?;
        }
        if header.stopping {
            return Ok(idle);
        }

        let done = compute(&scene, grid, state)?;
        let messages = done.mail.iter().map(|(_, mail)| mail.targets.len()).sum::<usize>() + done.letters.len();
        round.outbox.count(done.ran, messages as u64);
        let (wrote, mut leaving) = (!done.letters.is_empty(), Vec::new());
        for (block, mail) in done.mail {
            if block < grid.master_blocks() { state.deliver(block, mail) } else { leaving.push((block, mail)) }
        }
        let busy = wrote || !leaving.is_empty() || !state.due.is_empty() || !state.added_due.is_empty();
        if !leaving.is_empty() {
            self.send_mail(state, partition, leaving, round.outbox);
        }
        let letters = done.letters.into_iter().map(|letter| (self.graph.homes().home_of(letter.to.as_ref()), letter));
        sort_by_partition(letters).for_each(|(to, letters)| round.outbox.send(to, Batch::ToHome(letters)));
        Ok((done.aggregate, Max(done.ran > 0), Max(busy), Max(wrote)))
    }

    fn next(&self, header: &mut Self::Header, report: Self::Report, facts: &Facts) -> Result<Next, Error> {
        let (aggregate, Max(ran), Max(busy), Max(wrote)) = report;
        if ran {
            let go_on = header.globals.advance(aggregate, facts, |master| self.program.master(master))?;
            header.stopping = !go_on || header.globals.superstep >= self.limit;
        }
        let was_forwarding = std::mem::replace(&mut header.forwarding, wrote);
        let go_on = wrote || was_forwarding || busy && !header.stopping;
        Ok(match (go_on, ran) {
            (true, true) => Next::Superstep,
            (true, false) => Next::Round,
            (false, true) => Next::Finish,
            (false, false) => Next::Stop,
        })
    }

    fn gauges(&self, header: &Self::Header) -> Vec<(String, f64)> {
        crate::gauges_of(&header.globals.aggregated)
    }

    fn finish(&self, _: &Partition, state: Self::State) -> Self::State {
        state
    }
}
