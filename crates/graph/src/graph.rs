//! A loaded graph: the partitions and homes of this process, and what all partitions know.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pregolya_exchange::{Exchange, Track};
use serde::{Deserialize, Serialize};

use crate::degrees::{count_degrees, sum_weights};
use crate::neighbours::Simple;
use crate::{Columns, Error, Home, Homes, LocalIds, Needs, Ordinal, Partition, Texts, WeightUse, with_layouts};

/// What is known of the whole graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// How many vertices there are.
    pub vertices: u64,
    /// How many edges there are; an undirected edge counts once.
    pub edges: u64,
    /// Whether each edge stands for both directions.
    pub undirected: bool,
    /// Whether the edges have weights.
    pub weighted: bool,
    /// Whether the user named their column, rather than a program needing them.
    pub weights_named: bool,
    /// About the geometric mean of the positive weights.
    pub typical_weight: f64,
    /// Whether the ids are text rather than integers.
    pub text_ids: bool,
    /// Whether some vertex has out-edges in a partition other than its master's.
    pub vertex_cut: bool,
}

impl Facts {
    /// Whether a program that makes this use of weights gets them.
    pub fn gives_weights(&self, weights: WeightUse) -> bool {
        match weights {
            WeightUse::Ignored => false,
            WeightUse::IfNamed => self.weighted && self.weights_named,
            WeightUse::IfPresent | WeightUse::Required => self.weighted,
        }
    }
}

/// A graph that programs can run on, any number of times.
pub struct Graph {
    exchange: Exchange,
    facts: Facts,
    homes: Homes,
    partitions: Vec<Partition>,
    columns: [Columns; 2],
    policy: String,
    has_edges_twice: bool,
    /// Tells this graph from the others of this process.
    pub(crate) serial: u64,
}

impl Graph {
    /// Takes the hosted homes and partitions, the columns that were kept of the vertex and the edge table, and the
    /// name of the policy.
    pub fn new(
        exchange: Exchange,
        facts: Facts,
        homes: Homes,
        partitions: Vec<Partition>,
        columns: [Columns; 2],
        policy: String,
    ) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self {
            exchange,
            facts,
            homes,
            partitions,
            columns,
            policy,
            has_edges_twice: false,
            serial: MADE.fetch_add(1, Relaxed),
        }
    }

    /// Records the whole graph as the outcome of a step, with a note on where it came from.
    pub fn record(&self, note: &str) {
        let shared = (
            note,
            self.facts,
            &self.homes.starts,
            &self.homes.bounds,
            &self.columns,
            &self.policy,
            self.has_edges_twice,
        );
        self.exchange.record(Track::Steps, &shared, self.homes.hosted.iter().zip(&self.partitions));
    }

    /// The graph and the note that were recorded at this step, if the run is being resumed.
    pub fn recall(exchange: &Exchange) -> Result<Option<(Self, String)>, Error> {
        Ok(exchange.recall(Track::Steps)?.map(
            |((note, facts, starts, bounds, columns, policy, has_edges_twice), own)| {
                let (hosted, partitions) = own.into_iter().unzip::<Home, Partition, _, _>();
                let graph =
                    Self::new(exchange.clone(), facts, Homes { starts, bounds, hosted }, partitions, columns, policy);
                (Self { has_edges_twice, ..graph }, note)
            },
        ))
    }

    /// The exchange between its partitions.
    pub fn exchange(&self) -> &Exchange {
        &self.exchange
    }

    /// The same graph in another run, which hosts the same partitions here.
    pub fn moved_to(self, exchange: Exchange) -> Self {
        Self { exchange, ..self }
    }

    /// What tells this graph from the others of this process.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// What is known of the whole graph.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The name of the policy that cut it.
    pub fn policy(&self) -> &str {
        &self.policy
    }

    /// The homes.
    pub fn homes(&self) -> &Homes {
        &self.homes
    }

    /// The partitions of this process.
    pub fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    /// The columns that were kept of the vertex table.
    pub fn vertex_columns(&self) -> &Columns {
        &self.columns[0]
    }

    /// The columns that were kept of the edge table.
    pub fn edge_columns(&self) -> &Columns {
        &self.columns[1]
    }

    /// The record of each master, from the vertex table.
    pub fn vertex_records(&self) -> Result<Vec<Texts>, Error> {
        let masters = self.partitions.iter().map(Partition::masters);
        let parts = self
            .homes
            .ask(&self.exchange, masters, |_, home, ordinals| home.records.select(home.positions(ordinals)))?;
        Ok(parts.iter().map(|parts| parts.iter().flat_map(Texts::iter).collect()).collect())
    }

    /// Builds whatever a program needs that is not there yet.
    pub fn arrange(&mut self, needs: Needs) -> Result<(), Error> {
        if needs.weights == WeightUse::Required && !self.facts.weighted {
            return Err(Error::NoWeights);
        }
        for (needed, kept) in [needs.vertex_columns, needs.edge_columns].into_iter().zip(&self.columns) {
            if let Some(name) = needed.iter().find(|&name| !kept.names.iter().any(|kept| kept == name)) {
                return Err(Error::NoColumn(name));
            }
        }
        if needs.ordered_edges && self.facts.vertex_cut {
            return Err(Error::VertexCut);
        }
        let Needs { stream, out_edges, in_edges, tiles, degrees, ordered_edges, .. } = needs;
        if self.has_edges_twice
            && !needs.whole_masters
            && (stream | out_edges | in_edges | tiles | degrees | ordered_edges)
        {
            self.partitions
                .iter_mut()
                .for_each(|partition| with_layouts!(&mut partition.layouts, layouts => layouts.reset()));
            self.has_edges_twice = false;
        }
        let needs = match (needs.whole_masters, self.has_whole_masters()) {
            (true, false) => Needs::NONE,
            _ if needs.neighbours => Needs { out_edges: true, in_edges: true, ..needs },
            _ => needs,
        };
        // The in-edges of an undirected graph's masters are their out-edges.
        let in_edges = needs.in_edges && !(needs.whole_masters && self.facts.undirected);
        // Only the stream has the edges' records.
        let needs = Needs { in_edges, stream: needs.stream || !self.edge_columns().names.is_empty(), ..needs };
        let counted = self.exchange.each(&mut self.partitions, |partition| {
            let vertices = partition.local_vertices();
            Ok::<_, Error>(with_layouts!(&mut partition.layouts, layouts => layouts.arrange(needs, vertices)))
        })?;
        if needs.degrees && self.lacks(|partition| partition.out_degrees.is_none())? {
            count_degrees(&self.exchange, &mut self.partitions, counted)?;
            if self.facts.weighted {
                sum_weights(&self.exchange, &mut self.partitions)?;
            }
        }
        let undirected = self.facts.undirected;
        self.exchange.each(self.partitions.iter_mut().filter(|partition| needs.neighbours && partition.simple.is_none()), |partition| {
            let (masters, locals) = (partition.masters().len(), partition.in_ordinal_order().1);
            partition.simple = with_layouts!(partition.layouts(), layouts => {
                layouts.out_edges().map(|edges| Simple::new(edges, layouts.in_edges().filter(|_| !undirected), masters, &locals))
            });
            Ok::<_, Error>(())
        })?;
        if needs.ordered_edges && self.lacks(|partition| partition.order.is_none())? {
            let ids = LocalIds::fetch(&self.exchange, &self.homes, &self.partitions)?;
            for (partition, ids) in self.partitions.iter_mut().zip(ids) {
                partition.order = with_layouts!(&mut partition.layouts, layouts => layouts.order_out_edges(ids));
            }
        }
        Ok(())
    }

    /// Whether each master has all its edges, in both directions.
    pub fn has_whole_masters(&self) -> bool {
        self.exchange.partitions() == 1 || self.facts.undirected && !self.facts.vertex_cut || self.has_edges_twice
    }

    /// Takes a directed graph whose edges are each in the streams of the masters of both ends. It keeps the second copy,
    /// as the in-edges of masters, for as long as programs need whole masters.
    pub fn with_edges_twice(mut self) -> Self {
        for partition in &mut self.partitions {
            let masters = partition.masters().len();
            with_layouts!(&mut partition.layouts, layouts => layouts.keep_only_masters(masters));
        }
        Self { has_edges_twice: true, ..self }
    }

    /// The coordinator has no partition to look at, and must still take the same turn as the others.
    fn lacks(&self, lacks: impl Fn(&Partition) -> bool) -> Result<bool, Error> {
        Ok(self.exchange.all_reduce(self.partitions.iter().map(lacks), |a, b| a || b)?)
    }

    /// The distinct ordinals of the vertices with these ids, ascending. An unknown id is an error.
    pub fn ordinals_of(&self, ids: &[impl ToString]) -> Result<Vec<Ordinal>, Error> {
        let ids: &[String] = &ids.iter().map(ToString::to_string).collect::<Vec<_>>();
        let found =
            self.homes.hosted.iter().map(|home| {
                ids.iter().map(|id| Some(Ordinal(home.first + home.ids.find(id)? as u64))).collect::<Vec<_>>()
            });
        let found = self.exchange.all_reduce(found, |a, b| a.into_iter().zip(b).map(|(a, b)| a.or(b)).collect())?;
        let known = found.into_iter().zip(ids).map(|(found, id)| found.ok_or_else(|| Error::UnknownVertex(id.clone())));
        let mut ordinals = known.collect::<Result<Vec<_>, _>>()?;
        ordinals.sort_unstable();
        ordinals.dedup();
        Ok(ordinals)
    }

    /// The id of a vertex, as it was typed.
    pub fn id_of(&self, vertex: Ordinal) -> Result<String, Error> {
        let found = self.homes.hosted.iter().map(|home| {
            home.ordinals().contains(&vertex.0).then(|| home.ids.get((vertex.0 - home.first) as usize).to_string())
        });
        self.exchange.all_reduce(found, Option::or)?.ok_or_else(|| Error::UnknownVertex(format!("{vertex:?}")))
    }
}
