//! Betweenness: over all pairs of other vertices, the share of the shortest paths by hops that pass through a vertex.
//! It follows direction, ignores repeated edges and self-loops, is not normalised, and counts an undirected pair once.
//!
//! For each source, a search counts paths level by level, and then passes dependencies back: Brandes, "A Faster
//! Algorithm for Betweenness Centrality" (2001). Several sources run side by side, each in a *lane*. A vertex adds up
//! its neighbours in a fixed order, and the sources in fixed point, so the result is the same however it is cut.

mod lane;
mod wide;

use pregolya_engine::{
    Algorithm, Buffer, Engine, Error, Facts, Graph, Needs, Next, Outcome, Partition, PartitionProgram, Round, Summary,
    Values, mix, parallel,
};
use serde::{Deserialize, Serialize};

use self::lane::{Lane, News, Stage};

const NEEDS: Needs = Needs { neighbours: true, whole_masters: true, ..Needs::NONE };
/// The fixed point of the sums.
const UNIT: f64 = (1u64 << 56) as f64;
/// The lanes together span about this many vertices.
const LANE_VERTICES: u64 = 1 << 23;

/// Find how many shortest paths pass through each vertex
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Betweenness {
    /// Estimate from this many sources, drawn at random. Without it every vertex is one, which takes vertices × edges steps
    #[arg(long, value_name = "N")]
    pub samples: Option<u64>,
    /// Another seed draws other sources
    #[arg(long, default_value_t = 0, requires = "samples")]
    pub seed: u64,
}

#[derive(Serialize)]
struct Row {
    betweenness: f64,
}

struct Sweep {
    /// The ordinals of the sources, unless all are.
    sources: Option<Vec<u64>>,
    count: u64,
    lanes: usize,
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// How many sources have been started.
    started: u64,
    stages: Vec<Stage>,
}

/// The lanes in which any vertex was found.
#[derive(Serialize, Deserialize)]
struct Busy(u64);

impl pregolya_engine::Combine for Busy {
    fn identity() -> Self {
        Self(0)
    }

    fn combine(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Sweep {
    fn begin(&self, started: &mut u64) -> Stage {
        if *started == self.count {
            return Stage::Idle;
        }
        *started += 1;
        Stage::Start(self.sources.as_ref().map_or(*started - 1, |sources| sources[*started as usize - 1]))
    }
}

impl PartitionProgram for Sweep {
    type State = (Vec<Lane>, Buffer<u128>);
    type Header = Header;
    type Batch = (usize, News);
    type Report = Busy;
    type Output = Vec<f64>;

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn start(&self, _: &Facts) -> Header {
        let mut started = 0;
        Header { stages: (0..self.lanes).map(|_| self.begin(&mut started)).collect(), started }
    }

    fn init(&self, partition: &Partition, _: &Facts) -> Result<Self::State, Error> {
        Ok(((0..self.lanes).map(|_| Lane::new(partition)).collect(), Buffer::zeroed(partition.masters().len())))
    }

    fn round(&self, (lanes, sums): &mut Self::State, round: Round<'_, '_, Self>) -> Result<Busy, Error> {
        let Round { partition, header, inbox, outbox, .. } = round;
        let is_alone = outbox.partitions() == 1;
        let steps = parallel::blocks_of(
            lanes,
            1,
            || (),
            |(), index, lane| {
                let news = inbox.iter().filter(|(_, (lane, _))| *lane == index).map(|(from, (_, news))| (*from, news));
                lane[0].step(partition, header.stages[index], news, is_alone)
            },
        );
        let mut busy = 0;
        for (index, step) in steps.into_iter().enumerate() {
            let (found, news) = step?;
            busy |= u64::from(found) << index;
            news.into_iter().for_each(|(to, news)| outbox.send(to, (index, news)));
        }
        let mut done: Vec<&mut Lane> = lanes.iter_mut().filter(|lane| lane.is_done).collect();
        if done.iter().map(|lane| lane.reached().len()).sum::<usize>() > sums.len() / 4 {
            parallel::blocks_of(
                sums,
                1 << 14,
                || (),
                |(), first, sums| {
                    done.iter().for_each(|lane| {
                        sums.iter_mut().zip(&lane.dependencies[first..]).for_each(|(sum, &part)| *sum += fixed(part))
                    });
                },
            );
        } else {
            done.iter().for_each(|lane| {
                lane.reached().iter().for_each(|&at| sums[at as usize] += fixed(lane.dependencies[at as usize]))
            });
        }
        parallel::blocks_of(&mut done, 1, || (), |(), _, lane| lane[0].clear());
        Ok(Busy(busy))
    }

    fn next(&self, Header { started, stages }: &mut Header, Busy(busy): Busy, _: &Facts) -> Result<Next, Error> {
        for (index, stage) in stages.iter_mut().enumerate() {
            *stage = stage.after(busy >> index & 1 != 0).unwrap_or_else(|| self.begin(started));
        }
        Ok(if stages.iter().all(|stage| matches!(stage, Stage::Idle)) { Next::Finish } else { Next::Superstep })
    }

    fn supersteps_left(&self, header: &Header, so_far: u64) -> Option<u64> {
        let finished = header.started.saturating_sub(self.lanes as u64);
        so_far.saturating_mul(self.count - finished).checked_div(finished)
    }

    fn finish(&self, _: &Partition, (_, sums): Self::State) -> Vec<f64> {
        parallel::collect(sums.len(), |master| sums[master as usize] as f64 / UNIT)
    }
}

/// The whole part and the fraction are cast apart, which is far faster than one cast to 128 bits.
#[inline]
fn fixed(dependency: f64) -> u128 {
    let whole = dependency as i64;
    (whole as u128) << 56 | ((dependency - whole as f64) * UNIT) as i64 as u128
}

/// Distinct ordinals, each set as likely as any other: Floyd's method.
fn draw(count: u64, vertices: u64, seed: u64) -> Vec<u64> {
    let mut drawn = std::collections::BTreeSet::new();
    for last in vertices - count..vertices {
        let pick = ((u128::from(mix(mix(seed) ^ last)) * u128::from(last + 1)) >> 64) as u64;
        drawn.insert(if drawn.contains(&pick) { last } else { pick });
    }
    drawn.into_iter().collect()
}

impl Algorithm for Betweenness {
    type Value = f64;
    type Edge = ();
    const SUMMARY: Summary = Summary::Largest;
    const REVISION: Option<(&str, u32)> = Some(("betweenness", 1));

    fn needs(&self) -> Needs {
        NEEDS
    }

    fn check(&self) -> Result<(), Error> {
        if self.samples == Some(0) {
            Err(Error::Setting { option: "--samples", valid: "1 or more", found: "0".into() })
        } else {
            Ok(())
        }
    }

    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<f64>, Error> {
        self.check()?;
        let Facts { vertices, undirected, .. } = *graph.facts();
        let samples = self.samples.filter(|&samples| samples < vertices);
        let (sources, count) = (samples.map(|samples| draw(samples, vertices, self.seed)), samples.unwrap_or(vertices));
        let partitions = graph.exchange().partitions() as u64;
        let lanes = (LANE_VERTICES / (vertices * partitions).max(1))
            .clamp(if partitions == 1 { 4 } else { 1 }, 64)
            .min(count.max(1));
        let sums = Values(engine.run_partitions(graph, &Sweep { sources, count, lanes: lanes as usize })?);
        let scale = vertices as f64 / count as f64 / if undirected { 2.0 } else { 1.0 };
        Ok(sums.into_map(|sum| sum * scale).into())
    }

    fn row(&betweenness: &f64) -> impl Serialize {
        Row { betweenness }
    }
}
