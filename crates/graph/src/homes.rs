//! Homes: each partition keeps the ids and the masters' locations of one range of ordinals, and writes those rows.

use std::ops::Range;

use bytemuck::Pod;
use pregolya_exchange::{Error, Exchange, Wire};
use serde::{Deserialize, Serialize};

use crate::{Ascending, Buffer, IdList, IdRef, Texts};

/// The partition of the master of each vertex in some list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placement {
    /// The same for all.
    All(usize),
    /// One for each.
    Each(Buffer<u16>),
}

impl Placement {
    /// The partition at a position.
    #[inline]
    pub fn get(&self, position: usize) -> usize {
        match self {
            Self::All(partition) => *partition,
            Self::Each(partitions) => partitions[position].into(),
        }
    }
}

/// What one partition knows as the home of a range of ordinals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Home {
    /// The first ordinal of the range.
    pub first: u64,
    /// The id of each vertex, ascending.
    pub ids: IdList,
    /// The partition of each vertex's master.
    pub masters: Placement,
    /// What was kept of each vertex's row in the vertex table, if anything.
    pub records: Texts,
}

impl Home {
    /// The ordinals that are at home here.
    pub fn ordinals(&self) -> Range<u64> {
        self.first..self.first + self.ids.len() as u64
    }

    /// The positions here of ordinals that are at home here.
    pub fn positions<'a>(&self, ordinals: &'a Ascending) -> impl Iterator<Item = usize> + use<'a> {
        let first = self.first;
        ordinals.iter().map(move |ordinal| (ordinal - first) as usize)
    }
}

/// The homes of a graph.
#[derive(Clone, Debug)]
pub struct Homes {
    /// The first ordinal of every home, and then the number of vertices.
    pub starts: Vec<u64>,
    /// The id from which each home but the first starts.
    pub bounds: IdList,
    /// The homes of this process.
    pub hosted: Vec<Home>,
}

impl Homes {
    /// How many vertices the graph has.
    pub fn vertices(&self) -> u64 {
        self.starts.last().copied().unwrap_or(0)
    }

    /// The home whose range an id falls in, whether or not there is such a vertex.
    pub fn home_of(&self, id: IdRef<'_>) -> usize {
        self.bounds.count_while(|bound| bound <= id)
    }

    /// Each home that has some of these ordinals, with their positions.
    pub fn split<'a>(&'a self, ordinals: &'a Ascending) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        let positions = self.starts.windows(2).map(|home| ordinals.count_below(home[0])..ordinals.count_below(home[1]));
        positions.enumerate().filter(|(_, positions)| !positions.is_empty())
    }

    /// Two rounds in which each hosted partition asks the homes about some ordinals. It gets their answers in order.
    /// `answer` is also told which of the hosted homes it has.
    pub fn ask<'a, A: Wire>(
        &self,
        exchange: &Exchange,
        questions: impl IntoIterator<Item = &'a Ascending>,
        answer: impl Fn(usize, &Home, &Ascending) -> A + Sync,
    ) -> Result<Vec<Vec<A>>, Error> {
        let (_, inboxes) = exchange.round(questions, |ordinals, outbox| {
            self.split(ordinals).for_each(|(home, positions)| outbox.send(home, ordinals.slice(positions)));
            Ok::<_, Error>(())
        })?;
        let (_, inboxes) =
            exchange.round(self.hosted.iter().enumerate().zip(inboxes), |((index, home), inbox), outbox| {
                inbox.iter().for_each(|(from, ordinals)| outbox.send(*from, answer(index, home, ordinals)));
                Ok::<_, Error>(())
            })?;
        Ok(inboxes.into_iter().map(|inbox| inbox.into_iter().map(|(_, answer)| answer).collect()).collect())
    }

    /// The ids of the ordinals that each hosted partition asks about.
    pub fn ids_of<'a>(
        &self,
        exchange: &Exchange,
        questions: impl IntoIterator<Item = &'a Ascending>,
    ) -> Result<Vec<IdList>, Error> {
        let answers = self.ask(exchange, questions, |_, home, ordinals| match ordinals {
            Ascending::Run(run) => home.ids.slice((run.start - home.first) as usize..(run.end - home.first) as usize),
            _ => home.positions(ordinals).map(|position| home.ids.get(position)).collect(),
        })?;
        exchange.each(answers, |mut parts| {
            let naturals = parts.iter().map(|part| part.naturals().cloned()).collect::<Option<Vec<_>>>();
            Ok(match naturals {
                Some(naturals) => IdList::Naturals(Ascending::concat(naturals)),
                None if parts.len() == 1 => parts.swap_remove(0),
                None => {
                    parts.into_iter().map(IdList::unpacked).collect::<Vec<_>>().iter().flat_map(IdList::iter).collect()
                }
            })
        })
    }

    /// Takes an item for each vertex of each hosted home, and gives those of the ordinals that each hosted partition
    /// asks about.
    pub fn fetch<'a, T: Pod + Send + Sync>(
        &self,
        exchange: &Exchange,
        tables: &[Buffer<T>],
        questions: impl IntoIterator<Item = &'a Ascending>,
    ) -> Result<Vec<Buffer<T>>, Error> {
        let answers = self.ask(exchange, questions, |index, home, ordinals| {
            let table = &tables[index][..];
            Buffer::exactly(ordinals.len(), home.positions(ordinals).map(|position| table[position]))
        })?;
        exchange.each(answers, |mut parts| {
            Ok(if parts.len() == 1 {
                parts.swap_remove(0)
            } else {
                Buffer::exactly(
                    parts.iter().map(|part| part.len()).sum(),
                    parts.iter().flat_map(|part| part.iter().copied()),
                )
            })
        })
    }
}
