//! Core numbers: the largest k for which a vertex is in a subgraph where every vertex has k neighbours. Direction,
//! repeated edges and self-loops are ignored.
//!
//! For k from 0 up, vertices with at most k neighbours left are peeled off, as in Batagelj and Zaveršnik, "An O(m)
//! Algorithm for Cores Decomposition of Networks" (2003). A partition peels as far as it can in each round.

use pregolya_engine::{
    Algorithm, Buffer, Engine, Error, Facts, Graph, Max, Min, Needs, Neighbours, Next, Outcome, Partition,
    PartitionProgram, Round, Side, Summary, Update, Values, parallel, prefetch,
};
use serde::{Deserialize, Serialize};

const NEEDS: Needs = Needs { neighbours: true, whole_masters: true, ..Needs::NONE };
/// So many vertices are peeled side by side, so that their cache misses overlap.
const WAVE: usize = 1 << 10;

/// Find the core number of each vertex
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct KCore {}

#[derive(Serialize)]
struct Row {
    core: u32,
}

struct Peel;

#[derive(Serialize, Deserialize)]
struct State {
    /// For a master, its neighbours that are left, but not below the k at which it was peeled. For a mirror, `u32::MAX`
    /// less the neighbours that it has lost since its master was told.
    degrees: Buffer<u32>,
    /// The masters that were left when this k began, and a bound from below on the degrees of those still left.
    left: Vec<u32>,
    least: u32,
}

/// Peels the queued vertices and all that follow, and lists the mirrors that lose a neighbour.
fn peel(neighbours: Neighbours<'_>, degrees: &mut [u32], k: u32, mut queue: Vec<u32>, masters: u32) -> (Vec<u32>, u32) {
    let (mut mirrors, mut wave, mut least, mut found) = (Vec::new(), Vec::new(), u32::MAX, Vec::new());
    while !queue.is_empty() {
        wave.clear();
        wave.extend(queue.drain(queue.len().saturating_sub(WAVE)..));
        for (position, &vertex) in wave.iter().enumerate() {
            neighbours.look_ahead(&wave, position);
            if let Some(&next) = wave.get(position + 2) {
                neighbours.all(next).iter().take(16).for_each(|&other| prefetch(degrees, other as usize));
            }
            let (others, mut len) = (neighbours.all(vertex), 0);
            found.resize(found.len().max(others.len()), 0);
            for &other in others {
                let degree = degrees[other as usize];
                degrees[other as usize] = degree - u32::from(degree > k);
                // It is peeled now, or is a mirror that is hit for the first time.
                found[len] = other;
                len += usize::from((degree == k + 1) | (degree == u32::MAX));
                least = least.min(degree.wrapping_sub(k + 2));
            }
            found[..len]
                .iter()
                .for_each(|&other| if other < masters { queue.push(other) } else { mirrors.push(other) });
        }
    }
    (mirrors, least.saturating_add(k + 1))
}

impl PartitionProgram for Peel {
    type State = State;
    /// k, and whether this is its first round.
    type Header = (u32, bool);
    type Batch = Update<u32>;
    /// Whether anything was sent, and the next k that may peel anything.
    type Report = (Max<bool>, Min<u32>);
    type Output = Vec<u32>;

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn start(&self, _: &Facts) -> Self::Header {
        (0, true)
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<State, Error> {
        let (neighbours, masters) = (partition.neighbours(), partition.masters().len() as u32);
        let degree = |local| if local < masters { neighbours.all(local).len() as u32 } else { u32::MAX };
        Ok(State {
            degrees: parallel::collect(partition.local_vertices(), degree).into(),
            left: parallel::collect(masters as usize, |master| master),
            least: 0,
        })
    }

    fn round(
        &self,
        State { degrees, left, least }: &mut State,
        round: Round<'_, '_, Self>,
    ) -> Result<Self::Report, Error> {
        let Round { partition, header: &(k, is_first), inbox, outbox, .. } = round;
        let (degrees, mut queue) = (&mut degrees[..], Vec::new());
        if is_first {
            let (mut kept, mut due, mut lowest) = (0, 0, u32::MAX);
            queue = vec![0; left.len() + 1];
            for position in 0..left.len() {
                let (vertex, degree) = (left[position], degrees[left[position] as usize]);
                (left[kept], queue[due]) = (vertex, vertex);
                (kept, due, lowest) = (
                    kept + usize::from(degree > k),
                    due + usize::from(degree == k),
                    lowest.min(degree.wrapping_sub(k + 1)),
                );
            }
            left.truncate(kept);
            queue.truncate(due);
            *least = if kept == 0 { u32::MAX } else { lowest + k + 1 };
        }
        for (from, update) in inbox {
            partition.mirrors().at_masters(Side::All, from, &update, |master, lost| {
                let (before, after) = (degrees[master as usize], degrees[master as usize].saturating_sub(lost).max(k));
                if before > k {
                    degrees[master as usize] = after;
                    if after == k { queue.push(master) } else { *least = after.min(*least) }
                }
            })?;
        }
        let (mut mirrors, lowest) = peel(partition.neighbours(), degrees, k, queue, partition.masters().len() as u32);
        *least = if left.is_empty() { u32::MAX } else { lowest.min(*least) };
        mirrors.sort_unstable();
        let lost = |mirror: u32| u32::MAX - std::mem::replace(&mut degrees[mirror as usize], u32::MAX);
        partition.mirrors().to_masters(Side::All, &mirrors, lost, |to, update| outbox.send(to, update));
        Ok((Max(!mirrors.is_empty()), Min(*least)))
    }

    fn next(&self, header: &mut Self::Header, (Max(sent), Min(least)): Self::Report, _: &Facts) -> Result<Next, Error> {
        *header = if sent { (header.0, false) } else { (least, true) };
        Ok(if sent || least < u32::MAX { Next::Superstep } else { Next::Finish })
    }

    fn finish(&self, partition: &Partition, State { degrees, .. }: State) -> Vec<u32> {
        parallel::collect(partition.masters().len(), |master| degrees[master as usize])
    }
}

impl Algorithm for KCore {
    type Value = u32;
    type Edge = ();
    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("kcore", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<u32>, Error> {
        Ok(Values(engine.run_partitions(graph, &Peel)?).into())
    }

    fn row(&core: &u32) -> impl Serialize {
        Row { core }
    }
}
