//! The superstep loop.

use itertools::izip;
use pregolya_exchange::{Inbox, Outbox, decode, encode};
use pregolya_graph::{Graph, Values};

use crate::broadcast::Broadcasting;
use crate::guard::without_panic;
use crate::{BroadcastProgram, Combine, Error, Next, Outcome, PartitionProgram, Round, VertexProgram, vertex};

/// Runs programs, one after another, and counts their supersteps.
#[derive(Clone, Debug, Default)]
pub struct Engine {
    ignore_hints: bool,
    check_replay: bool,
    eager: bool,
    limit: Option<u64>,
    supersteps: u64,
}

impl Engine {
    /// An engine that takes no [`Hint`](crate::Hint), and merges a vertex program's messages only at the receiver and
    /// in order. Results must be the same, so tests compare the two.
    pub fn without_hints(self) -> Self {
        Self { ignore_hints: true, ..self }
    }

    /// An engine that saves and restores every partition before every round, steps it alone, and fails unless it does
    /// the same. It is slow, and meant for tests.
    pub fn checking_replay(self) -> Self {
        Self { check_replay: true, ..self }
    }

    /// An engine that shares out a vertex program's work and combines early however little there is, so that a test on
    /// a small graph takes the paths of a large one.
    pub fn eager(self) -> Self {
        Self { eager: true, ..self }
    }

    /// An engine that stops vertex programs once it has run this many supersteps, as a master step would.
    pub fn stopping_after(self, supersteps: u64) -> Self {
        Self { limit: Some(supersteps), ..self }
    }

    /// How many supersteps all programs so far have taken.
    pub fn supersteps(&self) -> u64 {
        self.supersteps
    }

    /// Runs a vertex program until every vertex has halted and no message is in flight, or its master step stops it.
    ///
    /// If the program asks for any change, `graph` becomes the changed one. That is directed, has no columns, and has
    /// the weights that [`EdgeValue::weight`](crate::EdgeValue::weight) gives.
    pub fn run<P: VertexProgram>(
        &mut self,
        graph: &mut Graph,
        program: &P,
    ) -> Result<Outcome<P::Value, P::Edge>, Error> {
        vertex::run(self, graph, program, None)
    }

    /// As [`Engine::run`], but the program starts from the given [`Values`], or from a whole [`Outcome`] with its edges'
    /// values, instead of reading its own.
    pub fn run_from<P: VertexProgram>(
        &mut self,
        graph: &mut Graph,
        program: &P,
        from: impl Into<Outcome<P::Value, P::Edge>>,
    ) -> Result<Outcome<P::Value, P::Edge>, Error> {
        vertex::run(self, graph, program, Some(from.into()))
    }

    /// Runs a broadcast program until every vertex has halted and no message is in flight, or its master step stops it.
    pub fn broadcast<P: BroadcastProgram>(
        &mut self,
        graph: &mut Graph,
        program: &P,
    ) -> Result<Values<P::Value>, Error> {
        self.run_partitions(graph, &Broadcasting::new(program, self.takes_hints())).map(Values)
    }

    /// Runs a partition program to its end, and gives the output of each hosted partition.
    pub fn run_partitions<P: PartitionProgram>(
        &mut self,
        graph: &mut Graph,
        program: &P,
    ) -> Result<Vec<P::Output>, Error> {
        graph.arrange(program.needs())?;
        self.run_arranged(graph, program)
    }

    pub(crate) fn is_eager(&self) -> bool {
        self.eager
    }

    pub(crate) fn takes_hints(&self) -> bool {
        !self.ignore_hints
    }

    pub(crate) fn supersteps_left(&self) -> u64 {
        self.limit.map_or(u64::MAX, |limit| limit.saturating_sub(self.supersteps))
    }

    pub(crate) fn run_arranged<P: PartitionProgram>(
        &mut self,
        graph: &Graph,
        program: &P,
    ) -> Result<Vec<P::Output>, Error> {
        without_panic(|| self.run_rounds(graph, program)).or_else(|error| match error {
            Error::AtOrdinal { vertex, superstep, cause } => {
                Err(Error::Vertex { id: graph.id_of(vertex)?, superstep, cause })
            }
            other => Err(other),
        })
    }

    fn run_rounds<P: PartitionProgram>(&mut self, graph: &Graph, program: &P) -> Result<Vec<P::Output>, Error> {
        let (exchange, facts, partitions) = (graph.exchange(), graph.facts(), graph.partitions());
        let mut states = exchange.each(partitions, |partition| program.init(partition, facts))?;
        let mut inboxes: Vec<Inbox<P::Batch>> = partitions.iter().map(|_| Vec::new()).collect();
        let mut header = program.start(facts);
        for number in 0.. {
            let hosted = izip!(partitions, &graph.homes().hosted, &mut states, inboxes);
            let (reports, sent) = exchange.round(hosted, |(partition, home, state, inbox), outbox| {
                let round = Round { partition, home, facts, header: &header, inbox, outbox };
                if self.check_replay { replayed(program, state, round, number) } else { program.round(state, round) }
            })?;
            inboxes = sent;
            let next = program.next(&mut header, exchange.all_reduce(reports, Combine::combined)?, facts)?;
            if matches!(next, Next::Superstep | Next::Finish) {
                self.supersteps += 1;
                exchange.progress().advance(1)?;
            }
            if matches!(next, Next::Finish | Next::Stop) {
                break;
            }
        }
        exchange.each(partitions.iter().zip(states), |(partition, state)| Ok(program.finish(partition, state)))
    }
}

/// Runs a round twice: as it is, and from the bytes of its state, header and inbox. The run goes on from the second.
fn replayed<P: PartitionProgram>(
    program: &P,
    state: &mut P::State,
    round: Round<'_, P>,
    number: u64,
) -> Result<P::Report, Error> {
    let Round { partition, home, facts, header, inbox, outbox } = round;
    let saved = encode(&(&*state, header, &inbox))?;
    let mut first = Outbox::new(outbox.from(), outbox.partitions());
    let expected = program.round(state, Round { partition, home, facts, header, inbox, outbox: &mut first })?;

    let (restored, header, inbox) = decode(&saved)?;
    *state = restored;
    let report = program.round(state, Round { partition, home, facts, header: &header, inbox, outbox })?;
    if encode(&(first.batches(), &expected))? != encode(&(outbox.batches(), &report))? {
        return Err(Error::NotRepeatable { partition: partition.index(), round: number });
    }
    Ok(report)
}
