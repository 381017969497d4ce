//! Figures of a whole graph: its degrees, loops and repeated edges.

use pregolya_engine::{Adjacency, Buffer, Engine, Error, Graph, Needs, Partition, Weight, parallel, with_layouts};
use serde::{Deserialize, Serialize};

/// How many edges the vertices have, in one direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Degrees {
    /// How many vertices have 0 edges, 1, 2 to 3, 4 to 7, and so on.
    pub histogram: Vec<u64>,
    /// The most that any has.
    pub most: u64,
}

impl Degrees {
    /// The out-degrees of a graph in any layout.
    pub fn of(graph: &Graph) -> Result<Self, Error> {
        let of_masters = |degrees: &Buffer<u32>| {
            let mut counts = Self::default();
            degrees.iter().for_each(|&degree| counts.count(degree.into()));
            counts
        };
        Ok(graph.exchange().all_reduce(graph.count_out_degrees()?.iter().map(of_masters), Self::merged)?)
    }

    /// Counts a vertex.
    #[inline]
    pub fn count(&mut self, degree: u64) {
        let bin = (u64::BITS - degree.leading_zeros()) as usize;
        self.histogram.resize(self.histogram.len().max(bin + 1), 0);
        self.histogram[bin] += 1;
        self.most = self.most.max(degree);
    }

    /// Those of two sets of vertices together.
    pub fn merged(mut self, other: Self) -> Self {
        self.histogram.resize(self.histogram.len().max(other.histogram.len()), 0);
        self.histogram.iter_mut().zip(other.histogram).for_each(|(ours, theirs)| *ours += theirs);
        Self { most: self.most.max(other.most), ..self }
    }

    /// The degrees that a place in the histogram stands for, such as `4-7`.
    pub fn label(bin: usize) -> String {
        if bin < 2 { bin.to_string() } else { format!("{}-{}", 1u64 << (bin - 1), u64::MAX >> (64 - bin)) }
    }
}

/// What a graph is like.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// The out-degrees. An undirected edge counts at both ends, and a loop once.
    pub out_degrees: Degrees,
    /// The in-degrees, which in an undirected graph are the same.
    pub in_degrees: Degrees,
    /// Vertices with no edge.
    pub isolated: u64,
    /// Edges from a vertex to itself.
    pub loops: u64,
    /// Edges with the same ends as an earlier one.
    pub repeats: u64,
}

impl Census {
    /// What counting needs of the graph.
    pub const NEEDS: Needs = Needs { out_edges: true, in_edges: true, whole_masters: true, ..Needs::NONE };

    /// Counts.
    pub fn of(engine: &mut Engine, graph: &mut Graph) -> Result<Self, Error> {
        engine.arranged(graph, Self::NEEDS, |_, graph| {
            let undirected = graph.facts().undirected;
            let own = graph.partitions().iter().map(|partition| {
                with_layouts!(partition.layouts(), layouts => Self::of_masters(partition, layouts.both_ways(undirected)))
            });
            Ok(graph.exchange().all_reduce(own, Self::merged)?)
        })
    }

    /// An undirected graph has no in-edges of its own.
    fn of_masters<W: Weight>(partition: &Partition, edges: [Option<&Adjacency<W>>; 2]) -> Self {
        let [Some(out_edges), in_edges] = edges else { return Self::default() };
        let counts = parallel::blocks(partition.masters().len(), 1 << 12, Vec::new, |targets, masters| {
            let mut census = Self::default();
            for master in masters.start as u32..masters.end as u32 {
                targets.clear();
                targets.extend(out_edges.of(master).iter().map(|link| link.neighbour));
                targets.sort_unstable();
                let inward = in_edges.map_or(targets.len(), |edges| edges.of(master).len());
                census.out_degrees.count(targets.len() as u64);
                census.in_degrees.count(inward as u64);
                census.isolated += u64::from(targets.len() + inward == 0);
                census.loops += targets.iter().filter(|&&target| target == master).count() as u64;
                let counts_here = |target| in_edges.is_some() || partition.ordinal(master) <= partition.ordinal(target);
                census.repeats +=
                    targets.windows(2).filter(|pair| pair[0] == pair[1] && counts_here(pair[0])).count() as u64;
            }
            census
        });
        counts.into_iter().fold(Self::default(), Self::merged)
    }

    fn merged(self, other: Self) -> Self {
        Self {
            out_degrees: self.out_degrees.merged(other.out_degrees),
            in_degrees: self.in_degrees.merged(other.in_degrees),
            isolated: self.isolated + other.isolated,
            loops: self.loops + other.loops,
            repeats: self.repeats + other.repeats,
        }
    }
}
