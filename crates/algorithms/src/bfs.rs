//! Breadth-first search: the fewest edges from any source, along their direction.
//!
//! A vertex keeps the first distance that reaches it and passes it on. The hint lets the engine switch between pushing
//! and pulling, as in Beamer, Asanović and Patterson, "Direction-Optimizing Breadth-First Search" (2012).

use pregolya_engine::{
    Algorithm, BroadcastProgram, BroadcastVertex, Engine, Error, Extras, Graph, Hint, Min, Needs, Ordinal, Outcome,
    Summary, Values, WeightUse,
};
use serde::Serialize;

use crate::PathOptions;

const UNREACHED: u32 = u32::MAX;

/// Count the fewest edges from the sources to each vertex
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Bfs {
    /// A vertex to start from; may be repeated
    #[arg(long = "source", value_name = "ID", required = true, allow_negative_numbers = true)]
    pub sources: Vec<String>,
    /// How far and which way to search, and what to tell of the paths.
    #[command(flatten)]
    pub paths: PathOptions,
}

impl Bfs {
    /// A plain search from these vertices.
    pub fn from(sources: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { sources: sources.into_iter().map(|source| source.to_string()).collect(), ..Self::default() }
    }
}

#[derive(Serialize)]
struct Row {
    distance: Option<u32>,
}

struct Search {
    sources: Vec<Ordinal>,
    furthest: u32,
}

impl BroadcastProgram for Search {
    type Value = u32;
    type Signal = u32;
    type Message = Min<u32>;
    type Aggregate = ();
    type Shared = ();

    const HINT: Hint = Hint::FirstArrivalSettles;

    fn init(&self, _: Ordinal) -> u32 {
        UNREACHED
    }

    fn seeds(&self) -> Option<Vec<(Ordinal, Min<u32>)>> {
        Some(self.sources.iter().map(|&source| (source, Min(0))).collect())
    }

    #[inline(always)]
    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, Min(distance): Min<u32>) {
        if distance == UNREACHED - 1 {
            vertex.fail("it is 4 billion edges from the nearest source, which is the limit");
        } else if distance < *vertex.value && distance <= self.furthest {
            *vertex.value = distance;
            vertex.broadcast(distance + 1);
        }
        vertex.vote_to_halt();
    }

    #[inline]
    fn along(&self, distance: u32, _: f64) -> Min<u32> {
        Min(distance)
    }
}

impl Algorithm for Bfs {
    /// `u32::MAX` where there is no path.
    type Value = u32;
    type Edge = ();

    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("bfs", 1));

    fn needs(&self) -> Needs {
        self.paths.needs(Search::HINT.needs(Needs::default()))
    }

    fn check(&self) -> Result<(), Error> {
        self.paths.check()
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<u32>, Error> {
        let sources = graph.ordinals_of(&self.sources)?;
        let furthest = self.paths.max_distance.unwrap_or(f64::INFINITY) as u32;
        self.paths.on(graph, |graph| engine.broadcast(graph, &Search { sources, furthest })).map(Outcome::from)
    }

    fn extras(&self, engine: &mut Engine, graph: &mut Graph, distances: &Values<u32>) -> Result<Extras, Error> {
        self.paths.extras(engine, graph, (&self.sources, WeightUse::Ignored), || {
            distances.map(|&hops| if hops == UNREACHED { f64::NAN } else { hops.into() })
        })
    }

    fn row(&distance: &u32) -> impl Serialize {
        Row { distance: (distance != UNREACHED).then_some(distance) }
    }
}
