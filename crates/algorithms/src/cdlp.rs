//! Communities by label propagation, as LDBC Graphalytics defines it after Raghavan, Albert and Kumara (2007).
//!
//! Every vertex starts with its own id. In each round it takes the label that most of its edges, in both directions,
//! led to in the round before; a tie goes to the smallest. A self-loop is one vote if undirected, and two if directed.

use std::marker::PhantomData;

use bytemuck::Pod;
use pregolya_engine::{
    Algorithm, Buffer, Engine, Error, Facts, Graph, Link, Max, Needs, Next, Ordinal, Outcome, Partition,
    PartitionProgram, Round, Side, Summary, Update, Values, Weight, parallel, with_layouts,
};
use serde::Serialize;

use crate::sync::to_mirrors;

const BLOCK: usize = 1 << 12;
/// Up to this many votes are counted by comparing each with all.
const FEW: usize = 16;
const NEEDS: Needs = Needs { out_edges: true, in_edges: true, whole_masters: true, ..Needs::NONE };

/// Find communities by passing on the most common label
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Cdlp {
    /// How many rounds to run; labels may swing back and forth for ever
    #[arg(long, value_name = "N")]
    pub iterations: u64,
}

#[derive(Serialize)]
struct Row {
    community: Ordinal,
}

/// An ordinal in as few bytes as the graph allows.
trait Label: Pod + Ord + Send + Sync + Into<u64> + TryFrom<u64> {}
impl Label for u32 {}
impl Label for u64 {}

struct Propagate<L>(u64, PhantomData<L>);

struct Ballot<L> {
    votes: Vec<L>,
    /// Labels with their counts, by hash.
    table: Vec<(L, u32)>,
}

impl<L: Label> Ballot<L> {
    #[inline]
    fn winner<W: Weight>(&mut self, edges: [&[Link<W>]; 2], labels: &[L], own: L) -> L {
        self.votes.clear();
        edges.iter().for_each(|links| self.votes.extend(links.iter().map(|link| labels[link.neighbour as usize])));
        let votes = &self.votes[..];
        let count = |label: L| votes.iter().map(|&vote| u32::from(vote == label)).sum::<u32>();
        let key = |count: u32, label: L| u128::from(count) << 64 | u128::from(!label.into());
        let best = if votes.len() <= FEW {
            votes.iter().map(|&label| key(count(label), label)).max()
        } else if let Some(likely) = [own, votes[0]].into_iter().find(|&label| 2 * count(label) as usize > votes.len())
        {
            return likely;
        } else {
            let size = (2 * votes.len()).next_power_of_two();
            self.table.clear();
            self.table.resize(size, (own, 0));
            let table = &mut self.table[..];
            let tally = |&label: &L| {
                let mut slot = (label.into().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - size.ilog2())) as usize;
                while (table[slot].1 != 0) & (table[slot].0 != label) {
                    slot = (slot + 1) & (size - 1);
                }
                table[slot] = (label, table[slot].1 + 1);
                key(table[slot].1, label)
            };
            votes.iter().map(tally).max()
        };
        best.and_then(|best| L::try_from(!(best as u64)).ok()).unwrap_or(own)
    }
}

impl<L: Label> PartitionProgram for Propagate<L> {
    /// The labels of masters and mirrors, and room for the next.
    type State = [Buffer<L>; 2];
    /// The rounds so far.
    type Header = u64;
    type Batch = Update<L>;
    /// Whether any label has changed.
    type Report = Max<bool>;
    type Output = Vec<Ordinal>;

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn start(&self, _: &Facts) -> u64 {
        0
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<Self::State, Error> {
        let own =
            (0..partition.local_vertices() as u32).filter_map(|local| L::try_from(partition.ordinal(local).0).ok());
        Ok([Buffer::exactly(partition.local_vertices(), own), Buffer::zeroed(partition.masters().len())])
    }

    fn round(&self, [labels, next]: &mut Self::State, round: Round<'_, '_, Self>) -> Result<Max<bool>, Error> {
        let (Round { partition, facts, inbox, outbox, .. }, labels) = (round, &mut labels[..]);
        for (from, update) in inbox {
            partition
                .mirrors()
                .at_mirrors(Side::All, from, &update, |mirror, label| labels[mirror as usize] = label)?;
        }
        if self.0 == 0 {
            return Ok(Max(false));
        }
        with_layouts!(partition.layouts(), layouts => {
            let both_ways = layouts.both_ways(facts.undirected);
            parallel::blocks_of(next, BLOCK, || Ballot { votes: Vec::new(), table: Vec::new() }, |ballot, first, next| {
                for (next, master) in next.iter_mut().zip(first as u32..) {
                    let edges = both_ways.map(|edges| edges.map_or(&[][..], |edges| edges.of(master)));
                    *next = ballot.winner(edges, labels, labels[master as usize]);
                }
            })
        });
        let (next, is_changed) = (&next[..], labels[..next.len()] != next[..]);
        let changed: Vec<u32> = if partition.mirrors().any_mirrored() {
            (0..next.len() as u32).filter(|&at| labels[at as usize] != next[at as usize]).collect()
        } else {
            Vec::new()
        };
        labels[..next.len()].copy_from_slice(next);
        to_mirrors(partition, &changed, |master| next[master as usize], |to, update| outbox.send(to, update));
        Ok(Max(is_changed))
    }

    fn next(&self, rounds: &mut u64, Max(changed): Max<bool>, _: &Facts) -> Result<Next, Error> {
        *rounds += 1;
        Ok(if changed && *rounds < self.0 { Next::Superstep } else { Next::Finish })
    }

    fn supersteps_left(&self, rounds: &u64, _: u64) -> Option<u64> {
        self.0.checked_sub(*rounds)
    }

    fn finish(&self, partition: &Partition, [labels, _]: Self::State) -> Vec<Ordinal> {
        parallel::collect(partition.masters().len(), |master| Ordinal(labels[master as usize].into()))
    }
}

impl Algorithm for Cdlp {
    type Value = Ordinal;
    type Edge = ();
    const SUMMARY: Summary = Summary::Groups;
    const REVISION: Option<(&str, u32)> = Some(("cdlp", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Ordinal>, Error> {
        let labels = match u32::try_from(graph.facts().vertices) {
            Ok(_) => engine.run_partitions(graph, &Propagate::<u32>(self.iterations, PhantomData))?,
            Err(_) => engine.run_partitions(graph, &Propagate::<u64>(self.iterations, PhantomData))?,
        };
        Ok(Values(labels).into())
    }

    fn row(&community: &Ordinal) -> impl Serialize {
        Row { community }
    }
}
