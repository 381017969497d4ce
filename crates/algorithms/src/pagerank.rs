//! PageRank: how much of its time a random walker spends at each vertex. Ranks sum to 1.
//!
//! This is the power method of Page, Brin, Motwani and Winograd, "The PageRank Citation Ranking" (1999). The walker
//! follows an out-edge, in proportion to its weight if there are weights, or else teleports: to any vertex, or to one of
//! the sources. It starts as it teleports, and always teleports from a vertex that has no weight to follow.
//!
//! Each round shrinks the distance to the limit by the damping d. So after k rounds, of which the last changed the
//! ranks by c in all, that distance is at most min(2 d^k, c d / (1 − d)). The run ends when this is within the tolerance.

use std::marker::PhantomData;

use bytemuck::Pod;
use pregolya_engine::{
    Algorithm, BoundedSum, BroadcastProgram, BroadcastVertex, Combine, Engine, Error, Graph, Hint, Master, Needs,
    Ordinal, Outcome, Summary, WeightUse,
};
use serde::{Deserialize, Serialize};

/// Rank vertices by how often a random walk visits them
#[derive(Clone, Debug, clap::Args)]
pub struct PageRank {
    /// The chance of following an edge instead of teleporting
    #[arg(long, default_value_t = Self::default().damping, allow_negative_numbers = true)]
    pub damping: f64,
    /// Run until the ranks are within this of their limit, summed over all vertices
    #[arg(long, default_value_t = Self::default().tolerance, allow_negative_numbers = true)]
    pub tolerance: f64,
    /// Run exactly this many rounds instead
    #[arg(long, value_name = "N", conflicts_with = "tolerance")]
    pub iterations: Option<u64>,
    /// Teleport only to this vertex, which personalises the ranks; may be repeated
    #[arg(long = "source", value_name = "ID", allow_negative_numbers = true)]
    pub sources: Vec<String>,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { damping: 0.85, tolerance: 1e-6, iterations: None, sources: Vec::new() }
    }
}

/// A row of [`PageRank`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rank {
    /// The vertex's share of all visits.
    pub rank: f64,
}

/// A sum of ranks, or of their changes, which is at most 2.
type Mass = BoundedSum<2>;

#[derive(Serialize, Deserialize)]
struct Totals {
    change: Mass,
    /// The rank that has no edge to follow.
    stranded: Mass,
}

impl Combine for Totals {
    fn identity() -> Self {
        Self { change: Mass::identity(), stranded: Mass::identity() }
    }

    #[inline]
    fn combine(&mut self, other: Self) {
        self.change.combine(other.change);
        self.stranded.combine(other.stranded);
    }
}

const NEEDS: Needs = Needs { weights: WeightUse::IfNamed, degrees: true, ..Needs::NONE };

/// What a vertex sends for each unit of weight. Without weights it is made fixed point once, not at each edge.
trait Share: Pod + Send + Sync {
    fn new(rank_per_weight: f64) -> Self;
    fn times(self, weight: f64) -> Mass;
}

impl Share for Mass {
    #[inline]
    fn new(rank_per_edge: f64) -> Self {
        Self::new(rank_per_edge)
    }

    #[inline]
    fn times(self, _: f64) -> Mass {
        self
    }
}

impl Share for f64 {
    fn new(rank_per_weight: f64) -> Self {
        rank_per_weight
    }

    #[inline]
    fn times(self, weight: f64) -> Mass {
        Mass::new(self * weight)
    }
}

struct Walk<'a, S> {
    settings: &'a PageRank,
    sources: Vec<Ordinal>,
    /// The chance of landing on each vertex that can be teleported to.
    landing: f64,
    share: PhantomData<S>,
}

impl<S: Share> BroadcastProgram for Walk<'_, S> {
    type Value = Rank;
    type Signal = S;
    type Message = Mass;
    type Aggregate = Totals;
    /// The rank that teleports, if not all.
    type Shared = Option<f64>;

    const HINT: Hint = Hint::MostSend;

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn init(&self, _: Ordinal) -> Rank {
        Rank::default()
    }

    #[inline(always)]
    fn compute(&self, vertex: &mut BroadcastVertex<'_, Self>, received: Mass) {
        let (Some(received), weight @ ..=f64::MAX) = (received.get(), vertex.out_weight()) else {
            return vertex
                .fail("the weights of its edges, or of those of a vertex with an edge to it, are near the limits of a float; rescale them");
        };
        let lands = self.sources.is_empty() || self.sources.binary_search(&vertex.ordinal()).is_ok();
        let teleported = if lands { vertex.shared().unwrap_or(1.0) * self.landing } else { 0.0 };
        let rank = self.settings.damping * received + teleported;
        let change = (rank - std::mem::replace(&mut vertex.value.rank, rank)).abs();
        let (share, stranded) = if weight > 0.0 { (rank / weight, 0.0) } else { (0.0, rank) };
        vertex.aggregate(Totals { change: Mass::new(change), stranded: Mass::new(stranded) });
        if self.settings.iterations == Some(vertex.superstep()) {
            vertex.vote_to_halt();
        } else {
            vertex.broadcast(S::new(share));
        }
    }

    #[inline]
    fn along(&self, share: S, weight: f64) -> Mass {
        share.times(weight)
    }

    fn master(&self, master: &mut Master<'_, Totals, Option<f64>>) {
        let PageRank { damping, tolerance, iterations, .. } = *self.settings;
        let (Some(change), Some(stranded)) = (master.aggregated().change.get(), master.aggregated().stranded.get())
        else {
            return master.fail("the ranks no longer sum to 1");
        };
        *master.shared() = Some(1.0 - damping + damping * stranded);
        let rounds = master.superstep() as f64;
        let error = (2.0 * damping.powf(rounds)).min(change * damping / (1.0 - damping));
        if iterations.is_none() && rounds > 0.0 && error <= tolerance {
            master.stop();
        }
    }

    fn supersteps_left(&self, supersteps: u64, totals: &Totals) -> Option<u64> {
        let PageRank { damping, tolerance, iterations, .. } = *self.settings;
        let at_most =
            || Some((tolerance * (1.0 - damping) / (totals.change.get()? * damping)).log(damping).ceil() as u64);
        iterations.map_or_else(at_most, |rounds| Some(rounds.saturating_add(1).saturating_sub(supersteps)))
    }
}

impl Algorithm for PageRank {
    type Value = Rank;
    type Edge = ();

    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("pagerank", 1));

    fn needs(&self) -> Needs {
        Walk::<Mass>::HINT.needs(NEEDS)
    }

    fn check(&self) -> Result<(), Error> {
        let refuse = |option, valid, found: f64| Err(Error::Setting { option, valid, found: format!("{found:?}") });
        if !(0.0..=1.0).contains(&self.damping) || self.damping == 1.0 && self.iterations.is_none() {
            return refuse("--damping", "from 0 to below 1 (or 1, with --iterations)", self.damping);
        }
        if !(1e-12..=1.0).contains(&self.tolerance) {
            return refuse("--tolerance", "from 1e-12 to 1", self.tolerance);
        }
        Ok(())
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Rank>, Error> {
        self.check()?;
        let sources = graph.ordinals_of(&self.sources)?;
        let landing = 1.0 / if sources.is_empty() { graph.facts().vertices as f64 } else { sources.len() as f64 };
        if graph.facts().gives_weights(NEEDS.weights) {
            engine
                .broadcast(graph, &Walk::<f64> { settings: self, sources, landing, share: PhantomData })
                .map(Outcome::from)
        } else {
            engine
                .broadcast(graph, &Walk::<Mass> { settings: self, sources, landing, share: PhantomData })
                .map(Outcome::from)
        }
    }
}
