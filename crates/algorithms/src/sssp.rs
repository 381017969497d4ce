//! Shortest paths: the least total weight from any source, along the edges' direction, added up in `f64`.
//!
//! A vertex passes on every distance that improves on its own. With the distance as the priority, the engine makes this
//! the method of Meyer and Sanders, "Δ-stepping: a parallelizable shortest path algorithm" (2003).

use pregolya_engine::{
    Algorithm, BroadcastProgram, BroadcastVertex, Engine, Error, Extras, Graph, Hint, Min, Needs, Ordinal, Outcome,
    Summary, Values, WeightUse,
};
use serde::Serialize;

use crate::PathOptions;

/// Find the least total weight from the sources to each vertex
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Sssp {
    /// A vertex to start from; may be repeated
    #[arg(long = "source", value_name = "ID", required = true, allow_negative_numbers = true)]
    pub sources: Vec<String>,
    /// How far and which way to search, and what to tell of the paths.
    #[command(flatten)]
    pub paths: PathOptions,
}

impl Sssp {
    /// A plain search from these vertices.
    pub fn from(sources: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { sources: sources.into_iter().map(|source| source.to_string()).collect(), ..Self::default() }
    }
}

#[derive(Serialize)]
struct Row {
    distance: Option<f64>,
}

struct Relax {
    sources: Vec<Ordinal>,
    furthest: f64,
}

impl BroadcastProgram for Relax {
    type Value = f64;
    type Signal = f64;
    /// The bits of a distance, which order as the distances do, and compare faster.
    type Message = Min<u64>;
    type Aggregate = ();
    type Shared = ();

    const HINT: Hint = Hint::LowestFirst;

    fn needs(&self) -> Needs {
        Needs { weights: WeightUse::Required, ..Needs::default() }
    }

    fn init(&self, _: Ordinal) -> f64 {
        f64::NAN
    }

    fn seeds(&self) -> Option<Vec<(Ordinal, Min<u64>)>> {
        Some(self.sources.iter().map(|&source| (source, Min(0f64.to_bits()))).collect())
    }

    #[inline(always)]
    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, Min(bits): Min<u64>) {
        if bits < vertex.value.to_bits() && f64::from_bits(bits) <= self.furthest {
            *vertex.value = f64::from_bits(bits);
            vertex.broadcast(*vertex.value);
        }
        vertex.vote_to_halt();
    }

    #[inline]
    fn along(&self, distance: f64, weight: f64) -> Min<u64> {
        Min((distance + weight).to_bits())
    }

    #[inline]
    fn priority(&self, Min(bits): Min<u64>) -> f64 {
        f64::from_bits(bits)
    }
}

impl Algorithm for Sssp {
    /// Not a number where there is no path, and infinite where the distance is past the range of `f64`.
    type Value = f64;
    type Edge = ();

    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("sssp", 1));

    fn needs(&self) -> Needs {
        self.paths.needs(Relax::HINT.needs(Relax { sources: Vec::new(), furthest: 0.0 }.needs()))
    }

    fn check(&self) -> Result<(), Error> {
        self.paths.check()
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<f64>, Error> {
        let sources = graph.ordinals_of(&self.sources)?;
        let furthest = self.paths.max_distance.unwrap_or(f64::INFINITY);
        self.paths.on(graph, |graph| engine.broadcast(graph, &Relax { sources, furthest })).map(Outcome::from)
    }

    fn extras(&self, engine: &mut Engine, graph: &mut Graph, distances: &Values<f64>) -> Result<Extras, Error> {
        self.paths.extras(engine, graph, (&self.sources, WeightUse::Required), || distances.clone())
    }

    fn row(&distance: &f64) -> impl Serialize {
        Row { distance: (!distance.is_nan()).then_some(distance) }
    }
}
