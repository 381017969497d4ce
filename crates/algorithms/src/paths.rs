//! What `bfs` and `sssp` can tell of the shortest paths themselves.
//!
//! Once the distances are known, a breadth-first search follows only the edges that shortest paths use. So of several
//! paths those with the fewest hops count, and then the smallest id, and edges of weight 0 make no cycle.

use bytemuck::{Pod, Zeroable};
use pregolya_engine::{
    BroadcastProgram, BroadcastVertex, Column, Combine, Engine, Error, Extras, Facts, Graph, Handed, Min, Needs, Next,
    Ordinal, Partition, PartitionProgram, Round, Values, WeightUse, derived,
};
use serde::{Deserialize, Serialize};

/// The options of a search.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct PathOptions {
    /// Give no distance to the vertices that are further than this
    #[arg(long, value_name = "DISTANCE", allow_negative_numbers = true)]
    pub max_distance: Option<f64>,
    /// Follow edges backwards, which gives the distances to the sources
    #[arg(long)]
    pub reverse: bool,
    /// Add the vertex before each on its shortest path
    #[arg(long)]
    pub predecessor: bool,
    /// Add the source that is nearest to each vertex
    #[arg(long)]
    pub nearest_source: bool,
    /// Give only the vertices on the shortest path to this one, in their order
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub target: Option<String>,
}

impl PathOptions {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let refusal =
            |found: f64| Error::Setting { option: "--max-distance", valid: "0 or more", found: format!("{found:?}") };
        self.max_distance.filter(|most| most.is_nan() || *most < 0.0).map_or(Ok(()), |found| Err(refusal(found)))
    }

    /// What the loaded graph needs, if a search needs this of the graph that it runs on.
    pub(crate) fn needs(&self, search: Needs) -> Needs {
        if self.reverse { Needs { weights: search.weights, ..Needs::NONE } } else { search }
    }

    /// Runs a search along the edges or against them. An unknown target is refused first.
    pub(crate) fn on<T>(
        &self,
        graph: &mut Graph,
        search: impl FnOnce(&mut Graph) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check()?;
        if self.target.is_some() {
            graph.ordinals_of(self.target.as_slice())?;
        }
        if self.reverse && !graph.facts().undirected { search(&mut derived::turned(graph)?) } else { search(graph) }
    }

    /// Takes the distances, which are not a number where there is no path.
    pub(crate) fn extras(
        &self,
        engine: &mut Engine,
        graph: &mut Graph,
        (sources, weights): (&[String], WeightUse),
        distances: impl FnOnce() -> Values<f64>,
    ) -> Result<Extras, Error> {
        let mut extras = Extras::default();
        if !self.predecessor && !self.nearest_source && self.target.is_none() {
            return Ok(extras);
        }
        let program = Retrace { sources: graph.ordinals_of(sources)?, weights };
        let start = distances().into_map(|distance| Step { distance, ..Step::default() });
        let steps = self.on(graph, |graph| engine.broadcast_from(graph, &program, start))?;
        let mut add = |name: &str, vertex: fn(&Step) -> Option<Ordinal>| {
            extras.columns.push((name.into(), Column::Vertices(steps.map(vertex))))
        };
        self.predecessor.then(|| add("predecessor", |step| step.predecessor));
        self.nearest_source.then(|| add("source", |step| step.source));
        if let Some(id) = &self.target {
            let follow = Follow { target: graph.ordinals_of(&[id])?[0], steps: Handed::new(graph, steps.0) };
            let places = Values(engine.run_partitions(graph, &follow)?);
            if !graph
                .exchange()
                .all_reduce(places.0.iter().map(|places| places.iter().any(Option::is_some)), |a, b| a || b)?
            {
                return Err(Error::Program(format!(
                    "there is no path from a source to {id:?}{}",
                    if self.max_distance.is_some() { " within --max-distance" } else { "" }
                )));
            }
            extras.places = Some(places);
        }
        Ok(extras)
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Step {
    distance: f64,
    hops: u64,
    predecessor: Option<Ordinal>,
    source: Option<Ordinal>,
}

/// The bits of the least distance on offer, the least predecessor with that, and the source of its path.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offer([u64; 3]);

impl Combine for Offer {
    fn identity() -> Self {
        Self([u64::MAX; 3])
    }

    #[inline]
    fn combine(&mut self, Self(other): Self) {
        self.0 = self.0.min(other);
    }
}

struct Retrace {
    sources: Vec<Ordinal>,
    weights: WeightUse,
}

impl BroadcastProgram for Retrace {
    type Value = Step;
    type Signal = Offer;
    type Message = Offer;
    type Aggregate = ();
    type Shared = ();

    fn needs(&self) -> Needs {
        Needs { weights: self.weights, ..Needs::NONE }
    }

    fn init(&self, _: Ordinal) -> Step {
        Step::default()
    }

    fn seeds(&self) -> Option<Vec<(Ordinal, Offer)>> {
        Some(self.sources.iter().map(|&source| (source, Offer([0, source.0, source.0]))).collect())
    }

    #[inline(always)]
    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, Offer([distance, predecessor, source]): Offer) {
        if vertex.value.source.is_none() && distance == vertex.value.distance.to_bits() {
            let (hops, predecessor) = (vertex.superstep(), (vertex.superstep() > 0).then_some(Ordinal(predecessor)));
            *vertex.value = Step { hops, predecessor, source: Some(Ordinal(source)), ..*vertex.value };
            vertex.broadcast(Offer([distance, vertex.ordinal().0, source]));
        }
        vertex.vote_to_halt();
    }

    #[inline]
    fn along(&self, Offer([distance, sender, source]): Offer, weight: f64) -> Offer {
        let length = if self.weights == WeightUse::Ignored { 1.0 } else { weight };
        Offer([(f64::from_bits(distance) + length).to_bits(), sender, source])
    }
}

/// Goes back from the target, as far as one partition can in each round.
struct Follow {
    target: Ordinal,
    steps: Handed<Vec<Step>>,
}

impl PartitionProgram for Follow {
    type State = (Vec<Step>, Vec<Option<u64>>);
    type Header = u64;
    type Batch = ();
    /// Where the path goes on.
    type Report = Min<u64>;
    /// The place of each master on the path.
    type Output = Vec<Option<u64>>;

    fn needs(&self) -> Needs {
        Needs::NONE
    }

    fn start(&self, _: &Facts) -> u64 {
        self.target.0
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<Self::State, Error> {
        Ok((self.steps.take(partition).unwrap_or_default(), vec![None; partition.masters().len()]))
    }

    fn round(&self, (steps, places): &mut Self::State, round: Round<'_, '_, Self>) -> Result<Min<u64>, Error> {
        let (mut vertex, mut next) = (*round.header, Min::identity());
        while let Some(master) = round.partition.masters().position(vertex) {
            places[master] = steps[master].source.map(|_| steps[master].hops);
            vertex = steps[master].predecessor.map_or(u64::MAX, |before| before.0);
            next = Min(vertex);
        }
        Ok(next)
    }

    fn next(&self, vertex: &mut u64, Min(next): Min<u64>, _: &Facts) -> Result<Next, Error> {
        *vertex = next;
        Ok(if next == u64::MAX { Next::Stop } else { Next::Round })
    }

    fn finish(&self, _: &Partition, (_, places): Self::State) -> Self::Output {
        places
    }
}
