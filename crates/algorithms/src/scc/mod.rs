//! Strongly connected components, each labelled by its smallest id.
//!
//! The vertices that both reach and are reached from one well-connected pivot are usually most of the graph: Fleischer,
//! Hendrickson and Pınar, "On Identifying Strongly Connected Components in Parallel" (2000). Several partitions then trim
//! dead ends, for as long as that pays. While more than [`GATHERED`] of the rest are spread over them, every vertex is a
//! pivot with a random priority, and learns the best that reaches it and the best that it reaches. Where the two are
//! one, that is its component; and vertices that differ in either are in different components, so the rest falls apart
//! in a logarithmic number of phases. One partition searches what remains depth first.

mod search;
mod trim;

use pregolya_engine::{
    Adjacency, Algorithm, Bitset, Buffer, EdgeLists, Engine, Error, Facts, Graph, Link, Max, Needs, Next, Ordinal,
    Outcome, Partition, PartitionProgram, Round, Side, Sum, Summary, Update, Values, Weight, grouping, mix, parallel,
    unmix, with_layouts,
};
use serde::{Deserialize, Serialize};

use self::search::{components, reach};
use self::trim::Trimming;
use crate::Components;
use crate::sync::to_mirrors;

const NEEDS: Needs = Needs { out_edges: true, in_edges: true, whole_masters: true, ..Needs::NONE };
/// The most vertices and edges, together, that one partition gets from the others.
const GATHERED: u64 = 1 << 20;
/// Trimming goes on while a round takes out one vertex in so many.
const WORTH_TRIMMING: u64 = 256;
const OPEN: u64 = u64::MAX;

/// Group vertices that can all reach each other
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Scc {}

#[derive(Serialize)]
struct Row {
    component: Ordinal,
}

struct Split {
    gathered: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Step {
    Survey,
    Reach(Option<u64>),
    /// Starting or not.
    Trim(bool),
    /// In a phase, starting or not.
    Spread(u64, bool),
    /// Takes the components that a phase has found.
    Sift(u64),
    Gather,
    Search,
    Take,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// For each master, the least member of its component that is known here, or a pivot in it.
    labels: Vec<u64>,
    /// Forwards and backwards, for each local vertex: whether the first pivot has come to it, and the best pivot so far.
    reached: [Bitset; 2],
    best: [Buffer<u64>; 2],
    trimming: Trimming,
    /// Only local vertices of one group can share a component. Those that have theirs are in group 0.
    groups: Buffer<u64>,
}

#[derive(Serialize, Deserialize)]
enum Batch {
    Reached(usize, Update<u8>),
    Closed(Update<u8>),
    Best(usize, Update<u64>),
    Groups(Update<u64>),
    /// Edges, or vertices with their labels.
    Pairs(Buffer<[u64; 2]>),
}

/// How much has changed, the size of the rest, and the best pivot after its worth.
type Report = (Sum<u64>, Sum<u64>, Max<u128>);

/// The masters' edges, forwards and backwards.
type Ways<'a, W> = [EdgeLists<'a, W>; 2];

impl Split {
    /// Labels the first pivot's component: with its least member if all of it is here, or else with the pivot.
    fn label_reached(State { labels, reached: [forwards, backwards], best, .. }: &mut State, is_all_here: bool) {
        let both = Bitset::from(Vec::from_iter(forwards.words().iter().zip(backwards.words()).map(|(a, b)| a & b)));
        let masters = labels.len();
        let mut found = both.iter().take_while(|&local| (local as usize) < masters).peekable();
        let label = found.peek().map_or(0, |&first| if is_all_here { first.into() } else { best[0][0] });
        found.for_each(|master| labels[master as usize] = label);
    }

    /// Tells the mirrors the groups of the masters that were open, and gives the size of the rest.
    fn sift<W>(
        state: &mut State,
        (partition, ways): (&Partition, Ways<'_, W>),
        phase: u64,
        outbox: &mut pregolya_engine::Outbox<'_, Batch>,
    ) -> u64 {
        let State { labels, reached, best, groups, trimming } = state;
        if phase == 0 {
            (*groups, *trimming) = (Buffer::zeroed(partition.local_vertices()), Trimming::default());
        }
        let (open, mut size) =
            (Vec::from_iter((0..labels.len() as u32).filter(|&master| labels[master as usize] == OPEN)), 0);
        for &master in &open {
            let at = master as usize;
            let ends = [0, 1].map(|way| if phase == 0 { reached[way].contains(master).into() } else { best[way][at] });
            if phase > 0 && ends[0] == ends[1] {
                // A priority also names its vertex.
                (labels[at], groups[at]) = (unmix(ends[0]) ^ salt(phase), 0);
            } else {
                // Two groups that come to the same number only take longer.
                groups[at] = mix(mix(groups[at] ^ ends[0]) ^ ends[1]) | 1;
                size += 1 + ways[0].of(master).len() as u64;
            }
        }
        to_mirrors(
            partition,
            &open,
            |master| groups[master as usize],
            |to, update| outbox.send(to, Batch::Groups(update)),
        );
        size
    }

    /// Passes on the best pivots from some masters, best first so that each vertex changes once, and lists the mirrors
    /// that change.
    fn spread<W: Weight>(
        edges: EdgeLists<'_, W>,
        masters: u32,
        (best, groups): (&mut [u64], &[u64]),
        starts: &[u32],
    ) -> Vec<u32> {
        let (mut mirrors, mut stack) = (Vec::new(), Vec::new());
        let mut starts: Vec<(u64, u32)> = starts.iter().map(|&start| (best[start as usize], start)).collect();
        parallel::sort(&mut starts);
        starts.dedup();
        for (pivot, start) in starts {
            stack.extend((best[start as usize] == pivot).then_some(start));
            while let Some(vertex) = stack.pop() {
                for other in edges.of(vertex).iter().map(|link| link.neighbour) {
                    if groups[other as usize] == groups[start as usize] && pivot < best[other as usize] {
                        best[other as usize] = pivot;
                        if other < masters { stack.push(other) } else { mirrors.push(other) }
                    }
                }
            }
        }
        mirrors.sort_unstable();
        mirrors
    }

    fn step<W: Weight>(
        state: &mut State,
        ways: Ways<'_, W>,
        Round { partition, header, inbox, outbox, .. }: Round<'_, '_, Self>,
    ) -> Result<Report, Error> {
        let (mirrors, masters) = (partition.mirrors(), partition.masters());
        let (mut starts, mut pairs, mut report) = ([Vec::new(), Vec::new()], Vec::new(), (Sum(0), Sum(0), Max(0)));
        for (from, batch) in inbox {
            match batch {
                Batch::Reached(way, update) => {
                    mirrors.at_masters(Side::All, from, &update, |master, _| starts[way].push(master))?
                }
                Batch::Closed(update) => {
                    mirrors.at_mirrors(Side::All, from, &update, |mirror, _| state.trimming.closed.insert(mirror))?
                }
                Batch::Best(way, update) => mirrors.at_masters(Side::All, from, &update, |master, pivot| {
                    if pivot < state.best[way][master as usize] {
                        state.best[way][master as usize] = pivot;
                        starts[way].push(master);
                    }
                })?,
                Batch::Groups(update) => mirrors
                    .at_mirrors(Side::All, from, &update, |mirror, group| state.groups[mirror as usize] = group)?,
                Batch::Pairs(more) => pairs.push((from, more)),
            }
        }
        let open = || (0..masters.len() as u32).filter(|&master| state.labels[master as usize] == OPEN);
        match *header {
            Step::Survey => {
                let worth = |master: u32| ways[0].of(master).len().saturating_mul(ways[1].of(master).len()) as u128;
                let best = |_: &mut (), block: std::ops::Range<usize>| {
                    block.map(|at| worth(at as u32) << 64 | u128::from(masters.get(at))).max()
                };
                report.2 =
                    Max(parallel::blocks(masters.len(), 1 << 16, || (), best).into_iter().flatten().max().unwrap_or(0));
            }
            Step::Reach(pivot) => {
                pivot.into_iter().for_each(|pivot| state.best[0] = vec![pivot].into());
                let pivot = pivot.and_then(|pivot| masters.position(pivot)).map(|master| master as u32);
                let found = parallel::blocks_of(
                    &mut state.reached,
                    1,
                    || (),
                    |(), way, reached| {
                        reach(
                            partition,
                            [ways[way], ways[1 - way]],
                            &mut reached[0],
                            starts[way].iter().copied().chain(pivot),
                        )
                    },
                );
                for (way, found) in found.iter().enumerate() {
                    report.0.0 += found.len() as u64;
                    mirrors.to_masters(
                        Side::All,
                        found,
                        |_| 0,
                        |to, update| outbox.send(to, Batch::Reached(way, update)),
                    );
                }
            }
            Step::Trim(_) if outbox.partitions() == 1 => Self::label_reached(state, true),
            Step::Trim(is_first) => {
                if is_first {
                    Self::label_reached(state, false);
                    state.trimming = Trimming::new(partition);
                }
                let (closed, open) = state.trimming.sweep(partition, ways, &mut state.labels);
                to_mirrors(partition, &closed, |_| 0, |to, update| outbox.send(to, Batch::Closed(update)));
                (report.0, report.1) = (Sum(closed.len() as u64), Sum(open));
            }
            Step::Spread(phase, is_first) => {
                if is_first {
                    starts = [(); 2].map(|()| open().collect());
                    let priority = |local| mix(partition.ordinal(local).0 ^ salt(phase));
                    state.best = [(); 2].map(|()| parallel::collect(partition.local_vertices(), priority).into());
                }
                let groups = &state.groups[..];
                let found = parallel::blocks_of(
                    &mut state.best,
                    1,
                    || (),
                    |(), way, best| Self::spread(ways[way], masters.len() as u32, (&mut best[0], groups), &starts[way]),
                );
                for (way, found) in found.iter().enumerate() {
                    report.0.0 += found.len() as u64;
                    mirrors.to_masters(
                        Side::All,
                        found,
                        |mirror| state.best[way][mirror as usize],
                        |to, update| outbox.send(to, Batch::Best(way, update)),
                    );
                }
            }
            Step::Sift(_) if outbox.partitions() == 1 => {}
            Step::Sift(phase) => report.1 = Sum(Self::sift(state, (partition, ways), phase, outbox)),
            Step::Gather if outbox.partitions() == 1 => components(&mut state.labels, |vertex| ways[0].of(vertex)),
            Step::Gather => {
                let edges = open().flat_map(|master| {
                    let inside = ways[0].of(master).iter().map(|link| link.neighbour);
                    let groups = &state.groups;
                    let inside =
                        inside.filter(move |&other| groups[other as usize] == groups[master as usize]).chain([master]);
                    inside.map(move |other| [master, other].map(|end| partition.ordinal(end).0))
                });
                outbox.send(0, Batch::Pairs(edges.collect()));
            }
            Step::Search => search_gathered(&pairs, |to, labels| outbox.send(to, Batch::Pairs(labels))),
            Step::Take => {
                let labels = pairs.iter().flat_map(|(_, pairs)| pairs.iter());
                labels.for_each(|&[vertex, label]| state.labels[masters.count_below(vertex)] = label);
            }
        }
        Ok(report)
    }
}

fn salt(phase: u64) -> u64 {
    mix(phase)
}

impl PartitionProgram for Split {
    type State = State;
    type Header = Step;
    type Batch = Batch;
    type Report = Report;
    type Output = Vec<u64>;

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn start(&self, _: &Facts) -> Step {
        Step::Survey
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<State, Error> {
        let reached = [(); 2].map(|()| Bitset::new(partition.local_vertices()));
        Ok(State { labels: parallel::collect(partition.masters().len(), |_| OPEN), reached, ..State::default() })
    }

    fn round(&self, state: &mut State, round: Round<'_, '_, Self>) -> Result<Report, Error> {
        with_layouts!(round.partition.layouts(), layouts => {
            Self::step(state, layouts.both_ways(false).map(|edges| edges.map(Adjacency::lists).unwrap_or_default()), round)
        })
    }

    fn next(&self, step: &mut Step, (Sum(changes), Sum(size), Max(pivot)): Report, _: &Facts) -> Result<Next, Error> {
        *step = match *step {
            Step::Survey => Step::Reach(Some(pivot as u64)),
            Step::Reach(_) if changes > 0 => Step::Reach(None),
            Step::Reach(_) => Step::Trim(true),
            Step::Trim(_) if size > 0 && changes > size / WORTH_TRIMMING => Step::Trim(false),
            Step::Trim(_) => Step::Sift(0),
            Step::Spread(phase, _) if changes > 0 => Step::Spread(phase, false),
            Step::Spread(phase, _) => Step::Sift(phase),
            Step::Sift(phase) if size > self.gathered => Step::Spread(phase + 1, true),
            Step::Sift(_) => Step::Gather,
            Step::Gather => Step::Search,
            Step::Search => Step::Take,
            Step::Take => return Ok(Next::Finish),
        };
        Ok(Next::Superstep)
    }

    fn finish(&self, _: &Partition, state: State) -> Vec<u64> {
        state.labels
    }
}

/// Takes each partition's edges, with a loop for each of its vertices, and gives it the labels of those.
fn search_gathered(shares: &[(usize, Buffer<[u64; 2]>)], mut send: impl FnMut(usize, Buffer<[u64; 2]>)) {
    let mut edges: Vec<[u64; 2]> = shares.iter().flat_map(|(_, edges)| edges.iter().copied()).collect();
    parallel::sort(&mut edges);
    let vertices = grouping::distinct(edges.iter().map(|edge| edge[0]));
    let link = |edge: &[u64; 2]| Link { neighbour: vertices.count_below(edge[1]) as u32, weight: () };
    let targets: Vec<_> = edges.iter().map(link).collect();
    let starts: Vec<usize> =
        vertices.iter().map(|vertex| edges.partition_point(|edge| edge[0] < vertex)).chain([edges.len()]).collect();
    let mut labels = vec![OPEN; vertices.len()];
    components(&mut labels, |vertex| &targets[starts[vertex as usize]..starts[vertex as usize + 1]]);
    for (from, edges) in shares {
        let own = edges.iter().filter(|edge| edge[0] == edge[1]);
        send(
            *from,
            own.map(|&[vertex, _]| [vertex, vertices.get(labels[vertices.count_below(vertex)] as usize)]).collect(),
        );
    }
}

impl Algorithm for Scc {
    type Value = Ordinal;
    type Edge = ();
    const SUMMARY: Summary = Summary::Groups;
    const REVISION: Option<(&str, u32)> = Some(("scc", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Ordinal>, Error> {
        if graph.facts().undirected {
            return Components::default().run(engine, graph);
        }
        let gathered = GATHERED.min(graph.facts().edges / 16);
        let mut labels = Values(engine.run_partitions(graph, &Split { gathered })?);
        if graph.exchange().partitions() > 1 {
            labels = grouping::least_members(graph, graph.facts().vertices, &labels)?;
        }
        Ok(labels.into_map(Ordinal).into())
    }

    fn row(&component: &Ordinal) -> impl Serialize {
        Row { component }
    }
}
