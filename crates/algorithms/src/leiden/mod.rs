//! Communities of high modularity, each connected and labelled by its smallest id. Direction is ignored; repeated edges
//! and self-loops count each time.
//!
//! After Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected communities" (2019). On each
//! level vertices move between communities; then they merge, along edges and within their communities, into the vertices
//! of the next level. The result is the vertices of the last. Weights are whole numbers inside, so sums are exact.

mod edges;
mod ledger;
mod moving;
mod quotient;

use pregolya_engine::{
    Algorithm, Engine, Error, Graph, Handed, Max, Needs, Ordinal, Outcome, Summary, Values, WeightUse, grouping, mix,
    with_layouts,
};
use serde::Serialize;

use self::edges::Scale;
use self::moving::Moving;
use self::quotient::quotient;

const NEEDS: Needs =
    Needs { weights: WeightUse::IfNamed, out_edges: true, in_edges: true, whole_masters: true, ..Needs::NONE };
/// A graph with fewer edges than this is gone through again from its own result, which improves that a little.
const SMALL_GRAPH: u64 = 1 << 18;
/// A level with fewer edges than this is swept with more care, if it is also a small part of a graph that is not small.
const SMALL_LEVEL: f64 = 1e6;

/// Find connected communities of high modularity
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Leiden {
    /// A higher resolution gives more and smaller communities
    #[arg(long, default_value_t = Self::default().resolution, allow_negative_numbers = true)]
    pub resolution: f64,
    /// Another seed may give other communities
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

impl Default for Leiden {
    fn default() -> Self {
        Self { resolution: 1.0, seed: 0 }
    }
}

#[derive(Serialize)]
struct Row {
    community: Ordinal,
}

impl Leiden {
    /// Gives each vertex a label below the number of vertices, and the modularity. The graph's masters have all their edges.
    fn descend(
        &self,
        engine: &mut Engine,
        graph: &Graph,
        (scale, few_vertices): (Scale, f64),
        start: Option<Values<u64>>,
        seed: u64,
    ) -> Result<(Values<u64>, f64), Error> {
        let (vertices, start) =
            (graph.facts().vertices, Handed::new(graph, start.into_iter().flat_map(|start| start.0)));
        let is_small = vertices as f64 <= few_vertices;
        let level =
            engine.run_arranged(graph, &Moving { scale, resolution: self.resolution, seed, is_small, start })?;
        let (communities, merged): (Vec<_>, Vec<_>) = level.into_iter().unzip();
        let (communities, merged) = (Values(communities), Values(merged));
        let are_alone = graph
            .partitions()
            .iter()
            .zip(&merged.0)
            .map(|(partition, labels)| partition.masters().iter().eq(labels.iter().copied()));
        if graph.exchange().all_reduce(are_alone, |a, b| a && b)? {
            return Ok((merged, quotient::modularity(graph, scale, self.resolution)?));
        }
        let coarse = quotient(graph, scale, &merged)?;
        // A vertex of the next level has for its id the label of those that it stands for.
        let ids = coarse.ids()?.map(|id| id.as_integer().unwrap_or(0) as u64);
        let theirs = grouping::totals(graph, vertices, (&merged, &communities.map(|&label| Max(label))), &ids)?;
        let start = grouping::least_members(&coarse, vertices, &theirs.into_map(|label| label.0))?;
        let (labels, modularity) =
            self.descend(engine, &coarse, (Scale::AsTheyAre, few_vertices), Some(start), mix(seed))?;
        Ok((
            grouping::totals(graph, vertices, (&ids, &labels.into_map(Max)), &merged)?.into_map(|label| label.0),
            modularity,
        ))
    }
}

/// Makes the weights whole numbers whose sum a float holds exactly.
fn scale_of(graph: &Graph) -> Result<Scale, Error> {
    if !graph.facts().gives_weights(NEEDS.weights) {
        return Ok(Scale::Ones);
    }
    let largest = graph.partitions().iter().map(|partition| {
        with_layouts!(partition.layouts(), layouts => layouts.out_edges().iter().flat_map(|edges| edges.links()).fold(0.0, |most, link| link.value().max(most)))
    });
    let largest = graph.exchange().all_reduce(largest, f64::max)?;
    let (exponent, edge_bits) =
        ((largest.to_bits() >> 52) as i32 - 1022, graph.facts().edges.max(1).ilog2() as i32 + 2);
    Ok(Scale::By([0, 1].map(|half| 2f64.powi((52 - edge_bits - exponent + half).div_euclid(2)))))
}

impl Algorithm for Leiden {
    type Value = Ordinal;
    type Edge = ();
    const SUMMARY: Summary = Summary::Groups;
    const REVISION: Option<(&str, u32)> = Some(("leiden", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn check(&self) -> Result<(), Error> {
        let found = format!("{:?}", self.resolution);
        if (0.0..=1e12).contains(&self.resolution) {
            Ok(())
        } else {
            Err(Error::Setting { option: "--resolution", valid: "from 0 to 1e12", found })
        }
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Ordinal>, Error> {
        self.check()?;
        engine.arranged(graph, NEEDS, |engine, graph| {
            let (scale, mut found) = (scale_of(graph)?, None);
            let (edges, vertices) = (graph.facts().edges, graph.facts().vertices as f64);
            // A level's own count of edges depends on how many partitions hold a part of each, so its vertices tell its size.
            let (turns, share) =
                if edges < SMALL_GRAPH { (2, 1.0) } else { (1, (SMALL_LEVEL / edges as f64).min(0.125)) };
            for turn in 0..turns {
                let (labels, modularity) =
                    self.descend(engine, graph, (scale, share * vertices), found.take(), mix(self.seed) ^ turn)?;
                found = Some(grouping::least_members(graph, graph.facts().vertices, &labels)?);
                engine.note("modularity", modularity);
            }
            Ok(found.unwrap_or(Values(Vec::new())).into_map(Ordinal).into())
        })
    }

    fn row(&community: &Ordinal) -> impl Serialize {
        Row { community }
    }
}
