//! A loaded graph: the partitions and homes of this process, and what all partitions know.

use pregolya_exchange::{Exchange, Wire};
use serde::{Deserialize, Serialize};

use crate::degrees::{count_degrees, sum_weights};
use crate::{Error, Homes, Needs, Ordinal, Partition, WeightUse, with_layouts};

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
            WeightUse::Required => self.weighted,
        }
    }
}

/// One value for each vertex, kept with its master: a list for each hosted partition, by local index.
#[derive(Clone, Debug, PartialEq)]
pub struct Values<T>(pub Vec<Vec<T>>);

/// A graph that programs can run on, any number of times.
pub struct Graph {
    exchange: Exchange,
    facts: Facts,
    homes: Homes,
    partitions: Vec<Partition>,
}

impl Graph {
    /// Takes the hosted homes and partitions.
    pub fn new(exchange: Exchange, facts: Facts, homes: Homes, partitions: Vec<Partition>) -> Self {
        Self { exchange, facts, homes, partitions }
    }

    /// The exchange between its partitions.
    pub fn exchange(&self) -> &Exchange {
        &self.exchange
    }

    /// What is known of the whole graph.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The homes.
    pub fn homes(&self) -> &Homes {
        &self.homes
    }

    /// The partitions of this process.
    pub fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    /// Builds whatever a program needs that is not there yet.
    pub fn arrange(&mut self, needs: Needs) -> Result<(), Error> {
        if needs.weights == WeightUse::Required && !self.facts.weighted {
            return Err(Error::NoWeights);
        }
        let counted = self.exchange.each(&mut self.partitions, |partition| {
            let vertices = partition.local_vertices();
            Ok::<_, Error>(with_layouts!(&mut partition.layouts, layouts => layouts.arrange(needs, vertices)))
        })?;
        if needs.degrees && self.partitions.iter().any(|partition| partition.out_degrees.is_none()) {
            count_degrees(&self.exchange, &mut self.partitions, counted)?;
            if self.facts.weighted {
                sum_weights(&self.exchange, &mut self.partitions)?;
            }
        }
        Ok(())
    }

    /// The distinct ordinals of the vertices with these ids, ascending. An unknown id is an error.
    pub fn ordinals_of(&self, ids: &[String]) -> Result<Vec<Ordinal>, Error> {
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

    /// Moves values from the masters to the homes, where they are in id order. No ids are sent: a home knows which
    /// partition has each master, and masters are in ordinal order.
    pub fn to_homes<T: Wire>(&self, values: Values<T>) -> Result<Vec<Vec<T>>, Error> {
        let masters = self.partitions.iter().map(Partition::masters);
        let (_, inboxes) = self.exchange.round(masters.zip(values.0), |(masters, mut values), outbox| {
            for (home, positions) in self.homes.split(masters).collect::<Vec<_>>().into_iter().rev() {
                let part =
                    if positions.start == 0 { std::mem::take(&mut values) } else { values.split_off(positions.start) };
                outbox.send(home, part);
            }
            Ok::<_, Error>(())
        })?;
        self.exchange.each(self.homes.hosted.iter().zip(inboxes), |(home, mut inbox)| {
            if inbox.len() == 1 && inbox[0].1.len() == home.ids.len() {
                return Ok(inbox.swap_remove(0).1);
            }
            let mut parts: Vec<_> = (0..self.exchange.partitions()).map(|_| Vec::new().into_iter()).collect();
            inbox.into_iter().for_each(|(from, values)| parts[from] = values.into_iter());
            let next = |from: usize| parts[from].next().ok_or(pregolya_exchange::Error::Malformed { from }.into());
            (0..home.ids.len()).map(|position| home.masters.get(position)).map(next).collect()
        })
    }
}
