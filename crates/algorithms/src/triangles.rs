//! The triangles that each vertex is in, and its local clustering coefficient. Repeated edges and self-loops are
//! ignored. Triangles ignore direction too; the coefficient is that of LDBC Graphalytics, which respects it between
//! neighbours.
//!
//! Vertices are ranked by falling degree, and each lists the neighbours that rank above it. A triangle is found at its
//! middle vertex, which marks its own list and scans those of the neighbours below it: Ortmann and Brandes, "Triangle
//! Listing Algorithms: Back from the Diversion" (2014). Lists come from other partitions in waves, which bounds memory.

use std::sync::OnceLock;

use pregolya_engine::parallel::{self, Counters};
use pregolya_engine::{
    Algorithm, Ascending, Bitset, Buffer, Engine, Error, Facts, Graph, Needs, Next, Outcome, Partition,
    PartitionProgram, Round, Side, Summary, Update, Values, grouping, has_bit, prefetch,
};
use serde::{Deserialize, Serialize};

use crate::sync::{all_to_masters, all_to_mirrors};

const NEEDS: Needs = Needs { neighbours: true, whole_masters: true, ..Needs::NONE };
const BLOCK: usize = 1 << 10;
/// Lower degrees rank as equal, which leaves a graph with no hubs in id order.
const LOW_DEGREE: u32 = 16;
/// A mark and a count share 32 bits, and so do a rank and a flag.
const MOST_NEIGHBOURS: u32 = 1 << 29;
const MOST_LOCALS: usize = 1 << 31;

/// Count the triangles that each vertex is in
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Triangles {}

/// Find the share of each vertex's pairs of neighbours that have an edge
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Lcc {}

/// Adds up, for each triangle of a vertex, 1 or else the number of directions that its opposite edge has.
struct Count<const DIRECTED: bool, F> {
    waves: usize,
    /// Makes the bits of a result from that sum and the vertex's number of neighbours.
    result: F,
}

/// Lists of ranks, ascending. If direction counts, each is doubled, plus 1 if the edge goes both ways.
#[derive(Default, Serialize, Deserialize)]
struct Lists {
    /// By local index, as far as there are any.
    starts: Buffer<usize>,
    entries: Buffer<u32>,
}

/// The starts and entries of lists. One may go on past its own vertex's rank.
#[derive(Clone, Copy)]
struct View<'a>(&'a [usize], &'a [u32]);

impl Lists {
    fn view(&self) -> View<'_> {
        View(&self.starts, &self.entries)
    }
}

impl<'a> View<'a> {
    #[inline(always)]
    fn of(self, local: u32) -> &'a [u32] {
        let Self(starts, entries) = self;
        starts.get(local as usize + 1).map_or(&[], |&end| &entries[starts[local as usize]..end])
    }
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The rank of each local vertex, and the reverse. Both are empty if they would change nothing.
    ranks: Buffer<u32>,
    locals: Buffer<u32>,
    /// None if the sorted neighbours serve as they are.
    own: Option<Lists>,
    /// By rank.
    counts: Counters,
    /// The ordinals of the local vertices, ascending, and the rank of each.
    #[serde(skip)]
    known: OnceLock<(Ascending, Vec<u32>)>,
}

impl State {
    fn own<'a>(&'a self, partition: &'a Partition) -> View<'a> {
        let (starts, targets) = partition.neighbours().end_to_end();
        self.own.as_ref().map_or(View(starts, targets), Lists::view)
    }
}

#[derive(Serialize, Deserialize)]
enum Batch {
    Degrees(Update<u32>),
    /// The lengths of some masters' lists, and those lists as ordinals.
    Lists(Update<u32>, Buffer<u64>),
    Counts(Update<u64>),
}

fn lookup(table: &[u32]) -> impl Fn(u32) -> u32 + Copy + Sync {
    move |index| *table.get(index as usize).unwrap_or(&index)
}

impl<const DIRECTED: bool, F: Sync> Count<DIRECTED, F> {
    const SHIFT: u32 = DIRECTED as u32;

    fn rank(&self, partition: &Partition, degree: impl Fn(u32) -> u32 + Sync) -> Result<State, Error> {
        let (neighbours, masters, vertices) =
            (partition.neighbours(), partition.masters().len(), partition.local_vertices());
        let most =
            parallel::blocks(vertices, 64 * BLOCK, || (), |(), block| block.map(|local| degree(local as u32)).max());
        let most = most.into_iter().flatten().fold(LOW_DEGREE, u32::max);
        if most >= MOST_NEIGHBOURS || vertices >= MOST_LOCALS {
            return Err(Error::Program(
                "a vertex has 500 million neighbours, or a partition 2 billion vertices, which is the limit".into(),
            ));
        }
        let (mut state, in_id_order) =
            (State { counts: Counters::new(vertices), ..State::default() }, partition.in_ordinal_order().1);
        if most > LOW_DEGREE || !in_id_order.is_empty() {
            let (class, mut starts) =
                (|local: u32| (most - degree(local).max(LOW_DEGREE)) as usize, vec![0u32; most as usize + 1]);
            (0..vertices as u32).for_each(|local| starts[class(local)] += 1);
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            (state.ranks, state.locals) = (Buffer::zeroed(vertices), Buffer::zeroed(vertices));
            for local in (0..vertices as u32).map(lookup(&in_id_order)) {
                (state.ranks[local as usize], state.locals[starts[class(local)] as usize]) =
                    (starts[class(local)], local);
                starts[class(local)] += 1;
            }
        }
        if state.ranks.is_empty() && self.waves == 0 && neighbours.are_all_mutual() && !DIRECTED {
            return Ok(state);
        }
        let (rank, mut starts) = (lookup(&state.ranks), Buffer::zeroed(masters + 1));
        let lists = parallel::blocks_of(&mut starts[1..], 8 * BLOCK, Vec::new, |list, first, ends| {
            let mut len = 0;
            for (end, master) in ends.iter_mut().zip(first as u32..) {
                let (start, own, mutual, all) = (len, rank(master), neighbours.mutual(master), neighbours.all(master));
                list.resize(list.len().max(len + all.len()), 0);
                for (position, &other) in all.iter().enumerate() {
                    list[len] = rank(other) << Self::SHIFT | u32::from(DIRECTED && mutual.contains(&position));
                    len += usize::from(rank(other) < own);
                }
                if mutual.len() < all.len() || !state.ranks.is_empty() {
                    list[start..len].sort_unstable();
                }
                *end = len;
            }
            list[..len].to_vec()
        });
        let mut entries = Buffer::zeroed(lists.iter().map(Vec::len).sum());
        starts[1..].chunks_mut(8 * BLOCK).zip(lists).fold(0, |filled, (ends, list)| {
            ends.iter_mut().for_each(|end| *end += filled);
            entries[filled..][..list.len()].copy_from_slice(&list);
            filled + list.len()
        });
        Ok(State { own: Some(Lists { starts, entries }), ..state })
    }

    /// Sends the lists of one wave's masters to the partitions that have a middle vertex for them.
    fn send_lists(&self, partition: &Partition, state: &State, wave: usize, mut send: impl FnMut(usize, Batch)) {
        let own = state.own(partition);
        let (list, local, masters) = (|master| own.of(master), lookup(&state.locals), partition.masters().len());
        let mut wanted = vec![Vec::new(); partition.mirrors().peers.len()];
        for master in (masters * wave / self.waves) as u32..(masters * (wave + 1) / self.waves) as u32 {
            let middles = list(master)
                .iter()
                .skip(1)
                .map(|entry| local(entry >> Self::SHIFT))
                .filter(|&other| other as usize >= masters);
            middles.map(|mirror| partition.mirrors().address(mirror).0).for_each(|peer| {
                if wanted[peer].last() != Some(&master) {
                    wanted[peer].push(master);
                }
            });
        }
        for (peer, masters) in wanted.iter().enumerate() {
            let mut ordinals = Vec::new();
            let lens = partition.mirrors().to_peer(peer, masters, |master| {
                let ordinal = |entry: &u32| {
                    partition.ordinal(local(entry >> Self::SHIFT)).0 << Self::SHIFT | u64::from(entry & Self::SHIFT)
                };
                ordinals.extend(list(master).iter().map(ordinal));
                list(master).len() as u32
            });
            lens.into_iter().for_each(|lens| send(peer, Batch::Lists(lens, std::mem::take(&mut ordinals).into())));
        }
    }

    /// The mirrors' lists, less the vertices that no master here has as a neighbour.
    fn receive_lists(&self, partition: &Partition, state: &State, inbox: Vec<(usize, Batch)>) -> Result<Lists, Error> {
        let (vertices, rank) = (partition.local_vertices(), lookup(&state.ranks));
        let (known, ranks) = state.known.get_or_init(|| {
            let known = grouping::distinct((0..vertices as u32).map(|local| partition.ordinal(local).0));
            let mut ranks = vec![0; vertices];
            (0..vertices as u32).for_each(|local| ranks[known.count_below(partition.ordinal(local).0)] = rank(local));
            (known, ranks)
        });
        let (mut starts, mut entries, mut next) = (Buffer::zeroed(vertices + 1), Vec::new(), 0);
        for (from, batch) in inbox {
            let Batch::Lists(lens, ordinals) = batch else { continue };
            let mut ordinals = ordinals.iter();
            partition.mirrors().at_mirrors(Side::All, from, &lens, |mirror, len| {
                starts[std::mem::replace(&mut next, mirror as usize + 1)..=mirror as usize].fill(entries.len());
                let entry = |&ordinal: &u64| {
                    Some(ranks[known.position(ordinal >> Self::SHIFT)?] << Self::SHIFT | ordinal as u32 & Self::SHIFT)
                };
                entries.extend(ordinals.by_ref().take(len as usize).filter_map(entry));
            })?;
        }
        starts[next..].fill(entries.len());
        Ok(Lists { starts, entries: entries.into() })
    }

    /// Counts the triangles whose middle vertex is a master, and whose lowest has one of these lists.
    fn count(&self, partition: &Partition, state: &State, lowest: View<'_>) {
        let (neighbours, rank, own) = (partition.neighbours(), lookup(&state.ranks), state.own(partition));
        let (weight, list, View(starts, entries)) =
            (|entry: u32| 1 + (entry & Self::SHIFT), |local| lowest.of(local), lowest);
        // Few vertices have a list in any one wave, and a bit for each stays in cache where a rank does not.
        let mut listed = Bitset::new(if self.waves > 0 { partition.local_vertices() } else { 0 });
        (0..partition.local_vertices() as u32)
            .take_while(|_| self.waves > 0)
            .filter(|&local| !list(local).is_empty())
            .for_each(|local| listed.insert(local));
        let listed = listed.words();
        // By rank: the weight of the middle vertex's edge there, and above that a count.
        let room = || (Buffer::<u32>::zeroed(partition.local_vertices()), Vec::new());
        parallel::blocks(partition.masters().len(), BLOCK, room, |(cells, below), masters| {
            let cells = &mut cells[..];
            for master in masters.start as u32..masters.end as u32 {
                let (middle, tops, all, mut len, mut total) =
                    (rank(master), own.of(master), neighbours.all(master), 0, 0);
                if tops.first().is_none_or(|&entry| entry >> Self::SHIFT > middle) {
                    continue;
                }
                below.resize(below.len().max(all.len()), 0);
                for &other in all {
                    below[len] = other;
                    len += usize::from(if listed.is_empty() { rank(other) > middle } else { has_bit(listed, other) });
                }
                for position in 0..if listed.is_empty() { 0 } else { std::mem::take(&mut len) } {
                    below[len] = below[position];
                    len += usize::from(rank(below[len]) > middle);
                }
                if len == 0 {
                    continue;
                }
                tops.iter().for_each(|&entry| cells[(entry >> Self::SHIFT) as usize] = weight(entry));
                for (position, &low) in below[..len].iter().enumerate() {
                    below[..len].get(position + 12).into_iter().for_each(|&later| prefetch(starts, later as usize));
                    let nearer = below[..len].get(position + 4).and_then(|&nearer| starts.get(nearer as usize));
                    nearer
                        .into_iter()
                        .for_each(|&start| [0, 16, 32].into_iter().for_each(|line| prefetch(entries, start + line)));
                    let (theirs, mut opposite) = (list(low), 0);
                    let to_middle = if DIRECTED {
                        theirs
                            .get(theirs.partition_point(|entry| entry >> 1 < middle))
                            .map_or(0, |&entry| weight(entry))
                    } else {
                        1
                    };
                    for &entry in theirs.iter().take_while(|&&entry| entry >> Self::SHIFT < middle) {
                        let cell = &mut cells[(entry >> Self::SHIFT) as usize];
                        let (mark, hit) = (*cell & 3, if DIRECTED { (*cell & 3).min(1) } else { *cell & 3 });
                        (*cell, opposite) = (*cell + 4 * hit * to_middle, opposite + mark);
                        total += if DIRECTED { u64::from(hit * weight(entry)) } else { 0 };
                    }
                    if opposite > 0 {
                        state.counts.add(rank(low), opposite.into());
                        total += if DIRECTED { 0 } else { u64::from(opposite) };
                    }
                }
                for top in tops.iter().map(|entry| entry >> Self::SHIFT) {
                    Some(std::mem::take(&mut cells[top as usize]) / 4)
                        .filter(|&count| count > 0)
                        .into_iter()
                        .for_each(|count| state.counts.add(top, count.into()));
                }
                (total > 0).then(|| state.counts.add(middle, total));
            }
        });
    }
}

impl<const DIRECTED: bool, F: Fn(u64, usize) -> u64 + Sync> PartitionProgram for Count<DIRECTED, F> {
    type State = State;
    /// The rounds so far: one for the degrees, one for the masters' own lists, one for each wave, one for the counts.
    type Header = usize;
    type Batch = Batch;
    type Report = ();
    type Output = Vec<u64>;

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn start(&self, _: &Facts) -> usize {
        0
    }

    fn init(&self, _: &Partition, _: &Facts) -> Result<State, Error> {
        Ok(State::default())
    }

    fn round(
        &self,
        state: &mut State,
        Round { partition, header: &step, inbox, outbox, .. }: Round<'_, '_, Self>,
    ) -> Result<(), Error> {
        let (neighbours, mirrors, masters) =
            (partition.neighbours(), partition.mirrors(), partition.masters().len() as u32);
        let degree = |master: u32| neighbours.all(master).len() as u32;
        if step == 0 {
            all_to_mirrors(partition, degree, |to, update| outbox.send(to, Batch::Degrees(update)));
        } else if step == 1 {
            let mut of_mirrors = vec![0; partition.mirror_indices().len()];
            for (from, batch) in inbox {
                let Batch::Degrees(update) = batch else { continue };
                mirrors.at_mirrors(Side::All, from, &update, |mirror, degree| {
                    of_mirrors[(mirror - masters) as usize] = degree
                })?;
            }
            *state = self.rank(partition, |local| {
                if local < masters { degree(local) } else { of_mirrors[(local - masters) as usize] }
            })?;
            self.count(partition, state, state.own(partition));
        } else if step <= self.waves + 1 && !inbox.is_empty() {
            self.count(partition, state, self.receive_lists(partition, state, inbox)?.view());
        } else {
            for (from, batch) in inbox {
                let Batch::Counts(update) = batch else { continue };
                mirrors.at_masters(Side::All, from, &update, |master, count| {
                    state.counts.add(lookup(&state.ranks)(master), count)
                })?;
            }
        }
        if (1..=self.waves).contains(&step) {
            self.send_lists(partition, state, step - 1, |to, batch| outbox.send(to, batch));
        } else if step == self.waves + 1 {
            let count = |mirror| Some(state.counts.get(lookup(&state.ranks)(mirror))).filter(|&count| count > 0);
            all_to_masters(partition, count, |to, update| outbox.send(to, Batch::Counts(update)));
        }
        Ok(())
    }

    fn next(&self, step: &mut usize, (): (), _: &Facts) -> Result<Next, Error> {
        *step += 1;
        Ok(if *step <= self.waves + 2 { Next::Superstep } else { Next::Finish })
    }

    fn finish(&self, partition: &Partition, State { ranks, counts, .. }: State) -> Self::Output {
        let (rank, neighbours) = (lookup(&ranks), partition.neighbours());
        let result = |master: u32, sum| (self.result)(sum, neighbours.all(master).len());
        if !ranks.is_empty() {
            return parallel::collect(partition.masters().len(), |master| result(master, counts.get(rank(master))));
        }
        let mut results = counts.into_vec();
        parallel::blocks_of(
            &mut results,
            64 * BLOCK,
            || (),
            |(), first, sums| {
                sums.iter_mut().zip(first as u32..).for_each(|(sum, master)| *sum = result(master, *sum));
            },
        );
        results
    }
}

fn count<const DIRECTED: bool>(
    engine: &mut Engine,
    graph: &mut Graph,
    result: impl Fn(u64, usize) -> u64 + Sync,
) -> Result<Values<u64>, Error> {
    let waves = (3 * (graph.exchange().partitions() - 1)).min(48);
    engine.run_partitions(graph, &Count::<DIRECTED, _> { waves, result }).map(Values)
}

#[derive(Serialize)]
struct TrianglesRow {
    triangles: u64,
}

impl Algorithm for Triangles {
    type Value = u64;
    type Edge = ();
    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("triangles", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<u64>, Error> {
        let counts = count::<false>(engine, graph, |count, _| count)?;
        let corners =
            graph.exchange().all_reduce(counts.0.iter().map(|counts| counts.iter().sum::<u64>()), |a, b| a + b)?;
        engine.note("triangles", corners / 3);
        Ok(counts.into())
    }

    fn row(&triangles: &u64) -> impl Serialize {
        TrianglesRow { triangles }
    }
}

#[derive(Serialize)]
struct LccRow {
    lcc: f64,
}

impl Algorithm for Lcc {
    type Value = f64;
    type Edge = ();
    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("lcc", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<f64>, Error> {
        let share = |ways: f64| {
            move |count: u64, degree: usize| {
                (ways * count as f64 / (degree as f64 * (degree as f64 - 1.0)).max(1.0)).to_bits()
            }
        };
        let shares = if graph.facts().undirected {
            count::<false>(engine, graph, share(2.0))?
        } else {
            count::<true>(engine, graph, share(1.0))?
        };
        Ok(shares.into_map(f64::from_bits).into())
    }

    fn row(&lcc: &f64) -> impl Serialize {
        LccRow { lcc }
    }
}
