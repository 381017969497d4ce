//! The jobs that are simulated, each from its input file to the bytes of its result.

use std::path::Path;

use pregolya::algorithms::{Components, PageRank, Sssp};
use pregolya::{
    Algorithm, CutOptions, Engine, Error, Graph, Id, Loader, Master, Missing, Needs, Outcome, ProgramError, Sticky,
    Sum, Vertex, VertexProgram, derived,
};
use pregolya_exchange::Exchange;

/// Sends at random, and changes the graph as it goes.
struct Wander;

impl VertexProgram for Wander {
    type Value = u64;
    type Edge = ();
    type Message = u64;
    type Aggregate = Sticky<Sum<u64>>;
    type Shared = u64;
    const CHANGES_GRAPH: bool = true;

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[u64]) {
        let seen = vertex.aggregated().0.0 ^ vertex.shared();
        *vertex.value =
            messages.iter().fold(*vertex.value ^ seen, |mixed, message| mixed.wrapping_mul(31).wrapping_add(*message));
        vertex.aggregate(Sticky(Sum(*vertex.value % 100)));
        let (id, other) = (vertex.id(), Id::from(vertex.random().below(70) as u64));
        match vertex.random().below(20) {
            0 => vertex.remove_vertex(&other),
            1 => vertex.add_vertex(&other, 7),
            2..5 => vertex.add_edge(&id, &other, ()),
            5..9 => vertex.send(&other, *vertex.value),
            _ => vertex.send_to_neighbours(*vertex.value),
        }
    }

    fn master(&self, master: &mut Master<'_, Self::Aggregate, u64>) {
        *master.shared() += master.aggregated().0.0;
        if master.superstep() == 7 {
            master.stop();
        }
    }

    fn missing_vertex(&self, _: &Id) -> Missing<u64> {
        Missing::Drop
    }
}

/// Several programs on several graphs, with values that live across them.
struct Chain;

impl Algorithm for Chain {
    type Value = (u64, Option<f64>);
    type Edge = ();

    fn needs(&self) -> Needs {
        Needs::NONE
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Self::Value>, ProgramError> {
        let ranks =
            PageRank { iterations: Some(4), ..PageRank::default() }.run(engine, graph)?.values.map(|rank| rank.rank);
        let mut core = derived::filtered(graph, ranks.map(|&rank| rank > 0.006), |_| true)?;
        let first = engine.run(&mut core, &Wander)?;
        let second = engine.run_from(&mut core, &Wander, first)?.values;
        let ranks = graph.look_up(ranks, &core.ids()?)?;
        *graph = core;
        Ok(second.zip(ranks, |value, rank| (value, rank)).into())
    }
}

pub const JOBS: usize = 5;

/// Only the leader gets the rows.
pub fn run(job: usize, exchange: &Exchange, edges: &Path) -> Result<Vec<u8>, Error> {
    fn run(algorithm: impl Algorithm, policy: &str, exchange: &Exchange, edges: &Path) -> Result<Vec<u8>, Error> {
        let loader =
            Loader { cut: CutOptions { policy: Some(policy.into()), ..CutOptions::default() }, ..Loader::default() };
        let (mut graph, mut bytes) = (loader.load_with(exchange, edges, algorithm.needs())?, Vec::new());
        exchange.progress().begin(pregolya_exchange::Phase::Compute, None);
        pregolya::write_delimited(
            &pregolya::run(&algorithm, &mut Engine::default(), &mut graph)?,
            b',',
            &mut bytes,
            edges,
        )?;
        Ok(bytes)
    }
    match job {
        0 => run(PageRank { iterations: Some(15), ..PageRank::default() }, "hash+low-degree", exchange, edges),
        1 => run(Sssp::from(["0"]), "cvc", exchange, edges),
        2 => run(Components::default(), "hash", exchange, edges),
        3 => run(Wander, "oec", exchange, edges),
        _ => run(Chain, "hash", exchange, edges),
    }
}

pub fn edges() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..130).map(|edge| format!("{} {} {}\n", edge % 60, random.u8(..60), random.u8(1..9))).collect()
}
