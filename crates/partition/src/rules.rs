//! The two traits from which every way of cutting a graph is made.

use pregolya_graph::{IdRef, Ordinal};

use crate::{Ends, Sketch};

/// What a rule knows of the whole graph, and the user's settings.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    /// How many partitions there are to choose from.
    pub partitions: usize,
    /// How many vertices there are.
    pub vertices: u64,
    /// How many edges there are; an undirected edge counts once.
    pub edges: u64,
    /// The sum of all degrees, if either rule sees degrees.
    pub degrees: u64,
    /// The degree above which a vertex is a hub.
    pub threshold: u64,
    /// The most load that a partition may have, for a rule that sees neighbours.
    pub capacity: f64,
}

/// How much a master rule sees of a vertex. Each level costs more, and includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    /// Its id and ordinal.
    Id,
    /// Its degree, and those of the vertices before it.
    Degree,
    /// Where its neighbours are, and how full the partitions are.
    Neighbours,
    /// Before any vertex arrives, a [`Sketch`] of the whole graph.
    Sketch,
}

/// A vertex that is being placed. What the rule's [`Sight`] does not include is zero or empty.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    /// Its rank in id order.
    pub vertex: Ordinal,
    /// Its id.
    pub id: IdRef<'a>,
    /// Its out-degree; or its in-degree, if the edge rule counts those.
    pub degree: u64,
    /// The sum of the degrees of the vertices before it.
    pub degrees_before: u64,
    /// The state of each partition.
    pub parts: &'a [Part],
}

/// One partition, as an arriving vertex finds it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    /// How many of the vertex's edges, in either direction, lead to a vertex that is there.
    pub neighbours: u64,
    /// The sum of the sizes of the vertices that are there, with an estimate of what other streams are adding.
    pub load: f64,
    /// Whether the vertex fits without passing the capacity.
    pub fits: bool,
}

impl Arrival<'_> {
    /// The partition with the highest score among those where the vertex fits, or the emptiest if it fits nowhere. Ties
    /// go to the lower load, and then to the first.
    #[inline]
    pub fn best(&self, score: impl Fn(&Part) -> f64) -> usize {
        let key = |part: &Part| (if part.fits { score(part) } else { f64::NEG_INFINITY }, -part.load);
        let keys = self.parts.iter().map(key).enumerate();
        keys.reduce(|best, other| if other.1 > best.1 { other } else { best }).map_or(0, |(partition, _)| partition)
    }
}

/// Chooses the partition of each vertex's master.
pub trait MasterRule: Send + Sync {
    /// The partition of a vertex.
    fn master(&self, vertex: &Arrival<'_>, totals: &Totals) -> usize;

    /// What it needs to see.
    fn sight(&self) -> Sight {
        Sight::Id
    }

    /// What a vertex adds to the load of its partition. The loads are the state that a rule keeps as vertices go by.
    fn size(&self, _degree: u64, _totals: &Totals) -> f64 {
        1.0
    }

    /// How many times at most a rule that sees neighbours goes over the vertices. With one pass each stream gives
    /// its heavy vertices, and then the rest in id order.
    /// With more they come by falling degree, and each pass starts with no loads, but sees where the last left the
    /// neighbours. Passes end when they gain little, and the lowest cut is kept.
    fn passes(&self) -> usize {
        1
    }

    /// For a rule that sees sketches, the partition of each node, perhaps improving on a `start`. The
    /// sizes of nodes count vertices, whatever [`size`](Self::size) says. Passes follow only
    /// if the plan passes the capacity, or the sketches were too small to show every vertex at the cut.
    fn plan(&self, sketch: &Sketch, start: Option<Vec<u16>>, _totals: &Totals) -> Vec<u16> {
        start.unwrap_or_else(|| vec![0; sketch.sizes().len()])
    }

    /// Refuses a graph whose counts do not suit the rule.
    fn check(&self, _totals: &Totals) -> Result<(), String> {
        Ok(())
    }
}

/// One end of an edge that is being placed.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    /// The vertex.
    pub vertex: Ordinal,
    /// The partition of its master.
    pub master: usize,
    /// Its degree, if the rule sees degrees.
    pub degree: u64,
}

/// Chooses the partition of each directed edge.
pub trait EdgeRule: Send + Sync {
    /// The partition of an edge.
    fn owner(&self, source: Endpoint, target: Endpoint, totals: &Totals) -> usize;

    /// Whether it needs the endpoints' degrees.
    fn sees_degrees(&self) -> bool {
        false
    }

    /// Whether degrees, for both rules, are in-degrees.
    fn counts_in_degrees(&self) -> bool {
        false
    }

    /// Whether the owner is always the master of the source.
    fn keeps_at_source(&self) -> bool {
        false
    }

    /// Writes the owners of many edges and of their reverses, and gives the highest, so that a rule behind `dyn` is
    /// still inlined.
    #[doc(hidden)]
    fn owners(
        &self,
        ends: Ends<'_>,
        edges: &[[u32; 2]],
        both_ways: bool,
        totals: &Totals,
        owners: &mut [[u16; 2]],
    ) -> usize {
        const AHEAD: usize = 64;
        let mut highest = 0;
        for (position, (edge, owners)) in edges.iter().zip(owners).enumerate() {
            edges.get(position + AHEAD).into_iter().flatten().for_each(|&later| ends.prefetch(later));
            let [source, target] = edge.map(|end| ends.get(end));
            let forward = self.owner(source, target, totals);
            let backward = if both_ways { self.owner(target, source, totals) } else { forward };
            (*owners, highest) = ([forward as u16, backward as u16], highest.max(forward).max(backward));
        }
        highest
    }
}
