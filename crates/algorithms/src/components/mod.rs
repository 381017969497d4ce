//! Weakly connected components, each labelled by its smallest id. Direction is ignored.
//!
//! To cluster matched records, edges below a threshold can be left out, and so can vertices with so many matches that
//! they must be junk, such as an empty address.

mod contract;
mod forest;

use pregolya_engine::parallel::Counters;
use pregolya_engine::{
    Algorithm, Bitset, Column, EdgeChunk, Engine, Error, Extras, Graph, Needs, Ordinal, Outcome, Partition, Side, Sum,
    Summary, Values, WeightUse, grouping,
};
use serde::Serialize;

use self::contract::Contract;
use crate::sync::{all_to_masters, to_mirrors};

/// Group vertices that are connected, ignoring direction
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Components {
    /// Use only the edges of at least this weight; several, such as 0.5,0.9, give a column each
    #[arg(long = "threshold", value_name = "WEIGHT", value_delimiter = ',', allow_negative_numbers = true)]
    pub thresholds: Vec<f64>,
    /// Leave a vertex alone if it has more edges than this, of those that pass the threshold
    #[arg(long, value_name = "N")]
    pub max_degree: Option<u64>,
    /// Add the numbers of vertices and edges of each vertex's component
    #[arg(long)]
    pub sizes: bool,
}

#[derive(Serialize)]
struct Row {
    component: Ordinal,
}

/// Which edges join their ends.
struct Filter {
    threshold: Option<f64>,
    /// For each partition from the first hosted one on, its masters and mirrors that are left alone.
    hubs: Option<(usize, Vec<Bitset>)>,
}

/// A score of 0.9 in a column of 32-bit floats is a little less than 0.9, and must still pass a threshold of 0.9.
fn in_either_precision(threshold: f64) -> f64 {
    let single = threshold as f32;
    let is_the_same = single.fract() != 0.0 && single.to_string().parse() == Ok(threshold);
    if is_the_same { threshold.min(single.into()) } else { threshold }
}

impl Filter {
    fn new(graph: &Graph, threshold: Option<f64>, max_degree: Option<u64>) -> Result<Self, Error> {
        let (filter, exchange) = (Self { threshold: threshold.map(in_either_precision), hubs: None }, graph.exchange());
        let Some(most) = max_degree else { return Ok(filter) };
        let degrees = filter.half_edges(graph, true)?;
        let (hubs, inboxes) =
            exchange.round(graph.partitions().iter().zip(degrees.0), |(partition, degrees), outbox| {
                let hubs: Vec<u32> =
                    (0..).zip(degrees).filter(|&(_, degree)| degree / 2 > most).map(|(master, _)| master).collect();
                to_mirrors(partition, &hubs, |_| 0u8, |to, update| outbox.send(to, update));
                Ok::<_, Error>(hubs)
            })?;
        let hubs =
            exchange.each(graph.partitions().iter().zip(hubs).zip(inboxes), |((partition, masters), inbox)| {
                let mut hubs = Bitset::new(partition.local_vertices());
                masters.into_iter().for_each(|master| hubs.insert(master));
                inbox
                    .iter()
                    .try_for_each(|(from, update)| {
                        partition.mirrors().at_mirrors(Side::All, *from, update, |mirror, _| hubs.insert(mirror))
                    })
                    .map(|()| hubs)
            })?;
        Ok(Self { hubs: Some((exchange.hosted().start, hubs)), ..filter })
    }

    /// Gives `take` the edges of a chunk that pass.
    fn apply(&self, partition: &Partition, chunk: &EdgeChunk, mut take: impl FnMut(&[[u32; 2]])) {
        let hubs = self.hubs.as_ref().map(|(first, hubs)| &hubs[partition.index() - first]);
        if self.threshold.is_none() && hubs.is_none() {
            return take(&chunk.ends);
        }
        let passes = |&(position, ends): &(usize, &[u32; 2])| {
            self.threshold.is_none_or(|least| chunk.weights.get(position) >= least)
                && hubs.is_none_or(|hubs| !ends.iter().any(|&end| hubs.contains(end)))
        };
        take(&chunk.ends.iter().enumerate().filter(passes).map(|(_, &ends)| ends).collect::<Vec<_>>());
    }

    /// Twice the number of passing edges that each vertex is the source of or, with `targets`, either end of. Counting
    /// halves allows for the two directions of an undirected edge being stored apart.
    fn half_edges(&self, graph: &Graph, targets: bool) -> Result<Values<u64>, Error> {
        let (counts, inboxes) = graph.exchange().round(graph.partitions(), |partition, outbox| {
            let counts = Counters::new(partition.local_vertices());
            partition.for_each_chunk(|chunk| {
                self.apply(partition, chunk, |edges| {
                    for &[source, target] in edges {
                        let halves = 2 - u64::from(graph.facts().undirected && !chunk.both_ways && source != target);
                        counts.add(source, halves);
                        (targets && source != target).then(|| counts.add(target, halves));
                    }
                });
            });
            all_to_masters(
                partition,
                |mirror| Some(counts.get(mirror)).filter(|&count| count > 0),
                |to, update| outbox.send(to, update),
            );
            Ok::<_, Error>(counts)
        })?;
        let totals = graph.exchange().each(
            graph.partitions().iter().zip(counts).zip(inboxes),
            |((partition, counts), inbox)| {
                inbox.iter().try_for_each(|(from, update)| {
                    partition.mirrors().at_masters(Side::All, *from, update, |master, count| counts.add(master, count))
                })?;
                Ok::<_, Error>((0..partition.masters().len() as u32).map(|master| counts.get(master)).collect())
            },
        )?;
        Ok(Values(totals))
    }
}

impl Components {
    fn at(&self, engine: &mut Engine, graph: &mut Graph, threshold: Option<f64>) -> Result<Values<Ordinal>, Error> {
        graph.arrange(self.needs())?;
        engine.run_arranged(graph, &Contract(Filter::new(graph, threshold, self.max_degree)?)).map(Values)
    }
}

impl Algorithm for Components {
    type Value = Ordinal;
    type Edge = ();
    const SUMMARY: Summary = Summary::Groups;
    const REVISION: Option<(&str, u32)> = Some(("components", 1));

    fn needs(&self) -> Needs {
        Needs {
            stream: true,
            weights: if self.thresholds.is_empty() { WeightUse::Ignored } else { WeightUse::Required },
            ..Needs::NONE
        }
    }

    fn check(&self) -> Result<(), Error> {
        let is_bad =
            |&(at, threshold): &(usize, &f64)| !threshold.is_finite() || self.thresholds[..at].contains(threshold);
        let refusal = |_| Error::Setting {
            option: "--threshold",
            valid: "a list of distinct finite numbers",
            found: self.thresholds.iter().map(f64::to_string).collect::<Vec<_>>().join(","),
        };
        self.thresholds.iter().enumerate().find(is_bad).map(refusal).map_or(Ok(()), Err)
    }

    /// Of several thresholds, this is for the first.
    fn run(&self, engine: &mut Engine, graph: &mut Graph) -> Result<Outcome<Ordinal>, Error> {
        self.check()?;
        self.at(engine, graph, self.thresholds.first().copied()).map(Outcome::from)
    }

    fn extras(&self, engine: &mut Engine, graph: &mut Graph, first: &Values<Ordinal>) -> Result<Extras, Error> {
        let thresholds =
            if self.thresholds.is_empty() { vec![None] } else { self.thresholds.iter().copied().map(Some).collect() };
        let name = |stem: &str, threshold: Option<f64>| {
            threshold.filter(|_| thresholds.len() > 1).map_or(stem.into(), |threshold| format!("{stem}_{threshold}"))
        };
        let mut extras = Extras { name: Some(name("component", thresholds[0])), ..Extras::default() };
        for (index, &threshold) in thresholds.iter().enumerate() {
            let more = (index > 0).then(|| self.at(engine, graph, threshold)).transpose()?;
            let labels = more.as_ref().unwrap_or(first);
            extras.columns.extend(
                more.iter()
                    .map(|labels| (name("component", threshold), Column::Vertices(labels.map(|&label| Some(label))))),
            );
            if self.sizes {
                let (labels, halves) = (
                    labels.map(|label| label.0),
                    Filter::new(graph, threshold, self.max_degree)?.half_edges(graph, false)?,
                );
                for (stem, counts) in [("size", labels.map(|_| Sum(2u64))), ("edges", halves.into_map(Sum))] {
                    let totals = grouping::totals(graph, graph.facts().vertices, (&labels, &counts), &labels)?;
                    extras
                        .columns
                        .push((name(stem, threshold), Column::Counts(totals.into_map(|halves| halves.0 / 2))));
                }
            }
        }
        Ok(extras)
    }

    fn row(&component: &Ordinal) -> impl Serialize {
        Row { component }
    }
}
