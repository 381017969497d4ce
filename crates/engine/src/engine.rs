//! The superstep loop.

use std::collections::BTreeMap;

use itertools::izip;
use pregolya_exchange::{Outbox, Stepped, Track, decode, encode};
use pregolya_graph::{Graph, Needs, Ordinal, Values};
use pregolya_partition::{Wiring, rewired};

use crate::broadcast::{Batching, Broadcasting, Carrier};
use crate::guard::without_panic;
use crate::{
    BatchProgram, BroadcastProgram, Combine, Error, Handed, Next, Outcome, PartitionProgram, Round, VertexProgram,
    vertex,
};

/// Runs programs, one after another, and counts their supersteps.
#[derive(Clone, Debug, Default)]
pub struct Engine {
    ignore_hints: bool,
    check_replay: bool,
    eager: bool,
    limit: Option<u64>,
    supersteps: u64,
    figures: BTreeMap<&'static str, Figure>,
}

/// A number that says something of a whole result.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Figure {
    /// A whole number.
    Count(u64),
    /// Any other.
    Measure(f64),
}

impl From<u64> for Figure {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for Figure {
    fn from(measure: f64) -> Self {
        Self::Measure(measure)
    }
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

    /// Notes a figure of the result, which a command tells and adds to its statistics.
    pub fn note(&mut self, name: &'static str, figure: impl Into<Figure>) {
        self.figures.insert(name, figure.into());
    }

    /// The figures that have been noted.
    pub fn figures(&self) -> &BTreeMap<&'static str, Figure> {
        &self.figures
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
        self.run_partitions(graph, &Broadcasting::new(program, self.takes_hints(), Handed::default())).map(Values)
    }

    /// As [`Engine::broadcast`], but the vertices start with these values.
    pub fn broadcast_from<P: BroadcastProgram>(
        &mut self,
        graph: &mut Graph,
        program: &P,
        from: Values<P::Value>,
    ) -> Result<Values<P::Value>, Error> {
        graph.check_values(&from)?;
        let from = Handed::new(graph, from.0);
        self.run_partitions(graph, &Broadcasting::new(program, self.takes_hints(), from)).map(Values)
    }

    /// Runs a batch program as [`Engine::broadcast`] would, and gives the values of each hosted partition.
    pub fn run_batches<P: BatchProgram>(&mut self, graph: &mut Graph, program: &P) -> Result<Vec<P::Values>, Error> {
        self.run_partitions(graph, &Batching::new(&Carrier(program), self.takes_hints()))
    }

    /// Runs a partition program to its end, and gives the output of each hosted partition.
    pub fn run_partitions<P: PartitionProgram>(
        &mut self,
        graph: &mut Graph,
        program: &P,
    ) -> Result<Vec<P::Output>, Error> {
        self.arranged(graph, program.needs(), |engine, graph| engine.run_arranged(graph, program))
    }

    /// Does some work on a graph that meets these needs: this one, or else a copy with the same masters.
    pub fn arranged<T>(
        &mut self,
        graph: &mut Graph,
        needs: Needs,
        work: impl FnOnce(&mut Self, &Graph) -> Result<T, Error>,
    ) -> Result<T, Error> {
        graph.arrange(needs)?;
        if needs.whole_masters && !graph.has_whole_masters() {
            work(self, &rewired(graph, Wiring::AtBothEnds, needs)?)
        } else {
            work(self, graph)
        }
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

    /// As [`Engine::run_partitions`], on a graph that meets the program's needs already.
    pub fn run_arranged<P: PartitionProgram>(&mut self, graph: &Graph, program: &P) -> Result<Vec<P::Output>, Error> {
        let exchange = graph.exchange();
        let (supersteps, outputs) = match exchange.recall(Track::Steps)? {
            Some(recalled) => recalled,
            None => {
                let within = exchange.within_step();
                let outputs = without_panic(|| self.run_rounds(graph, program));
                // A pass that is cancelled unwinds.
                let outputs =
                    outputs.map_err(|error| exchange.progress().advance(0).map_or_else(Error::from, |()| error))?;
                drop(within);
                exchange.record(Track::Steps, &self.supersteps, &outputs);
                (self.supersteps, outputs)
            }
        };
        self.supersteps = supersteps;
        Ok(outputs)
    }

    fn run_rounds<P: PartitionProgram>(&mut self, graph: &Graph, program: &P) -> Result<Vec<P::Output>, Error> {
        let (exchange, facts, partitions) = (graph.exchange(), graph.facts(), graph.partitions());
        let (mut header, (mut states, mut inboxes)): (P::Header, (Vec<P::State>, Vec<_>)) =
            match exchange.recall(Track::State)? {
                Some(((supersteps, header), saved)) => {
                    self.supersteps = supersteps;
                    exchange.progress().set(supersteps);
                    (header, saved.into_iter().unzip())
                }
                None => {
                    let states = exchange.each(partitions, |partition| program.init(partition, facts))?;
                    (program.start(facts), (states, partitions.iter().map(|_| Vec::new()).collect()))
                }
            };
        for number in 0.. {
            let Stepped { decision, inboxes: sent, save } = exchange.superstep(
                (&mut header, self.supersteps),
                izip!(partitions, &graph.homes().hosted, &mut states, inboxes),
                |header, (partition, home, state, inbox), outbox| {
                    let round = Round { partition, home, homes: graph.homes(), facts, header, inbox, outbox };
                    match if self.check_replay {
                        replayed(program, state, round, number)
                    } else {
                        program.round(state, round)
                    } {
                        Err(Error::AtOrdinal { vertex, superstep, cause }) => Ok(Err((vertex, superstep, cause))),
                        report => report.map(Ok),
                    }
                },
                combine_or_blame,
                |header, report| match report {
                    Ok(report) => program.next(header, report, facts).map(|next| (Ok(next), next == Next::Superstep)),
                    Err(failure) => Ok((Err(failure), false)),
                },
            )?;
            inboxes = sent;
            let next = decision.or_else(|(vertex, superstep, cause)| {
                Err(Error::Vertex { id: graph.id_of(vertex)?, superstep, cause })
            })?;
            if matches!(next, Next::Superstep | Next::Finish) {
                self.supersteps += 1;
                let progress = exchange.progress();
                progress.advance(1)?;
                progress.expect(|| program.supersteps_left(&header, self.supersteps));
                progress.sample(next == Next::Finish, || program.gauges(&header));
            }
            if matches!(next, Next::Finish | Next::Stop) {
                break;
            }
            if save {
                exchange.save(&(self.supersteps, &header), states.iter().zip(&inboxes));
            }
        }
        exchange.each(partitions.iter().zip(states), |(partition, state)| Ok(program.finish(partition, state)))
    }
}

/// A report, or a vertex that failed, with the superstep and the cause. All must learn of that to find its id.
type Reported<R> = Result<R, (Ordinal, u64, String)>;

fn combine_or_blame<R: Combine>(a: Reported<R>, b: Reported<R>) -> Reported<R> {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok(a.combined(b)),
        (Err(a), Err(b)) => Err(a.min(b)),
        (Err(failure), _) | (_, Err(failure)) => Err(failure),
    }
}

/// Runs a round twice: as it is, and from the bytes of its state, header and inbox. The run goes on from the second.
fn replayed<P: PartitionProgram>(
    program: &P,
    state: &mut P::State,
    round: Round<'_, '_, P>,
    number: u64,
) -> Result<P::Report, Error> {
    let Round { partition, home, homes, facts, header, inbox, outbox } = round;
    let saved = encode(&(&*state, header, &inbox))?;
    let [mut first, mut second] = [(); 2].map(|()| Outbox::new(outbox.from(), outbox.partitions()));
    let expected = program.round(state, Round { partition, home, homes, facts, header, inbox, outbox: &mut first })?;

    let (restored, header, inbox) = decode(&saved)?;
    *state = restored;
    let report =
        program.round(state, Round { partition, home, homes, facts, header: &header, inbox, outbox: &mut second })?;
    let batches = second.into_batches();
    if encode(&(first.into_batches(), &expected))? != encode(&(&batches, &report))? {
        return Err(Error::NotRepeatable { partition: partition.index(), round: number });
    }
    batches.into_iter().for_each(|(to, batch)| outbox.send(to, batch));
    Ok(report)
}
