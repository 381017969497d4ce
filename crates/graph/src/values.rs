//! Values of the vertices and edges of a graph, and the rounds that move them.

use pregolya_exchange::Error::Malformed;
use pregolya_exchange::{Inbox, Wire};

use crate::{Error, Graph, Id, IdRef, Partition};

/// One value for each vertex, kept with its master: a list for each hosted partition, by local index.
#[derive(Clone, Debug, PartialEq)]
pub struct Values<T>(pub Vec<Vec<T>>);

impl<T> Values<T> {
    /// What `change` makes of each value.
    pub fn map<U>(&self, change: impl Fn(&T) -> U) -> Values<U> {
        Values(self.0.iter().map(|values| values.iter().map(&change).collect()).collect())
    }

    /// The same, using the values up.
    pub fn into_map<U>(self, change: impl Fn(T) -> U) -> Values<U> {
        Values(self.0.into_iter().map(|values| values.into_iter().map(&change).collect()).collect())
    }

    /// What `join` makes of each value and the same vertex's value in `other`, which must be of the same graph.
    ///
    /// # Panics
    /// If the two do not have as many values.
    pub fn zip<U, R>(self, other: Values<U>, join: impl Fn(T, U) -> R) -> Values<R> {
        assert!(self.0.iter().map(Vec::len).eq(other.0.iter().map(Vec::len)), "these values belong to another graph");
        let pairs = self.0.into_iter().zip(other.0);
        Values(pairs.map(|(ours, theirs)| ours.into_iter().zip(theirs).map(|(a, b)| join(a, b)).collect()).collect())
    }
}

/// One value for each directed edge: a list for each hosted partition, by source and then by target.
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeValues<T> {
    graph: u64,
    lists: Vec<Vec<T>>,
}

/// Items that have reached the home of their ids.
type Addressed<T> = Inbox<Vec<(Id, T)>>;

impl Graph {
    /// Fails unless there is one value for each vertex of this graph.
    pub fn check_values<T>(&self, values: &Values<T>) -> Result<(), Error> {
        let fit = values.0.iter().map(Vec::len).eq(self.partitions().iter().map(|partition| partition.masters().len()));
        if fit { Ok(()) } else { Err(Error::ForeignValues) }
    }

    /// The id of each vertex.
    pub fn ids(&self) -> Result<Values<Id>, Error> {
        let ids = self.homes().ids_of(self.exchange(), self.partitions().iter().map(Partition::masters))?;
        Ok(Values(ids.iter().map(|ids| ids.iter().map(Id::from).collect()).collect()))
    }

    /// Moves values from the masters to the homes, where they are in id order. No ids are sent: a home knows which
    /// partition has each master, and masters are in ordinal order.
    pub fn to_homes<T: Wire>(&self, values: Values<T>) -> Result<Vec<Vec<T>>, Error> {
        self.check_values(&values)?;
        let masters = self.partitions().iter().map(Partition::masters);
        let (_, inboxes) = self.exchange().round(masters.zip(values.0), |(masters, mut values), outbox| {
            for (home, positions) in self.homes().split(masters).collect::<Vec<_>>().into_iter().rev() {
                let part =
                    if positions.start == 0 { std::mem::take(&mut values) } else { values.split_off(positions.start) };
                outbox.send(home, part);
            }
            Ok::<_, Error>(())
        })?;
        self.exchange().each(self.homes().hosted.iter().zip(inboxes), |(home, mut inbox)| {
            if inbox.len() == 1 && inbox[0].1.len() == home.ids.len() {
                return Ok(inbox.swap_remove(0).1);
            }
            let mut parts: Vec<_> = (0..self.exchange().partitions()).map(|_| Vec::new().into_iter()).collect();
            inbox.into_iter().for_each(|(from, values)| parts[from] = values.into_iter());
            let next = |from: usize| parts[from].next().ok_or(Malformed { from }.into());
            (0..home.ids.len()).map(|position| home.masters.get(position)).map(next).collect()
        })
    }

    /// The values of the vertices in id order. They all come to this process, so this is for graphs that fit in it.
    pub fn collect<T: Wire>(&self, values: Values<T>) -> Result<Vec<(Id, T)>, Error> {
        let homes = self.homes().hosted.iter().zip(self.to_homes(values)?);
        let rows = homes.map(|(home, values)| home.ids.iter().map(Id::from).zip(values).collect::<Vec<_>>());
        Ok(self.exchange().all_gather(rows)?.into_iter().flatten().collect())
    }

    /// For each id among `keys`, the value of this graph's vertex with that id, if there is one. The keys may belong to
    /// another graph, which is how values pass between a graph and one derived from it.
    pub fn look_up<T: Wire + Clone>(&self, values: Values<T>, keys: &Values<Id>) -> Result<Values<Option<T>>, Error> {
        let (exchange, values) = (self.exchange(), self.to_homes(values)?);
        let questions = keys.0.iter().map(|keys| keys.iter().cloned().zip(0usize..).collect());
        let (_, inboxes) = exchange.round(
            self.homes().hosted.iter().zip(&values).zip(self.to_homes_by_id(questions)?),
            |((home, values), inbox), outbox| {
                for (from, questions) in inbox {
                    let answer =
                        |(id, place): (Id, usize)| Some((place, values[home.ids.position(id.as_ref())?].clone()));
                    outbox.send(from, questions.into_iter().filter_map(answer).collect::<Vec<_>>());
                }
                Ok::<_, Error>(())
            },
        )?;
        let found = exchange.each(keys.0.iter().zip(inboxes), |(keys, inbox)| {
            let mut found = vec![None; keys.len()];
            for (from, answers) in inbox {
                for (place, value) in answers {
                    *found.get_mut(place).ok_or(Malformed { from })? = Some(value);
                }
            }
            Ok::<_, Error>(found)
        })?;
        Ok(Values(found))
    }

    /// Sends values to the masters of their ids. Each vertex must get exactly one.
    pub fn distribute<T: Wire>(&self, values: Vec<Vec<(Id, T)>>) -> Result<Values<T>, Error> {
        let (_, inboxes) = self.exchange().round(
            self.homes().hosted.iter().zip(self.to_homes_by_id(values)?),
            |(home, inbox), outbox| {
                let mut values: Vec<(Id, T)> = inbox.into_iter().flat_map(|(_, values)| values).collect();
                values.sort_by(|a, b| a.0.as_ref().cmp(&b.0.as_ref()));
                if !values.iter().map(|(id, _)| id.as_ref()).eq(home.ids.iter()) {
                    return Err(Error::ForeignValues);
                }
                outbox.send_sorted(
                    values.into_iter().enumerate().map(|(position, (_, value))| (home.masters.get(position), value)),
                );
                Ok(())
            },
        )?;
        Ok(Values(
            inboxes.into_iter().map(|inbox| inbox.into_iter().flat_map(|(_, values)| values).collect()).collect(),
        ))
    }

    fn to_homes_by_id<T: Wire>(
        &self,
        items: impl IntoIterator<Item = Vec<(Id, T)>>,
    ) -> Result<Vec<Addressed<T>>, Error> {
        let (_, inboxes) = self.exchange().round(items, |items, outbox| {
            outbox.send_sorted(items.into_iter().map(|(id, item)| {
                let id = id.of_kind(self.facts().text_ids).into_owned();
                (self.homes().home_of(id.as_ref()), (id, item))
            }));
            Ok::<_, Error>(())
        })?;
        Ok(inboxes)
    }

    /// Marks values as those of this graph's ordered edges.
    pub fn own_edge_values<T>(&self, lists: Vec<Vec<T>>) -> Result<EdgeValues<T>, Error> {
        let edges = self.partitions().iter().map(|partition| partition.ordered_edges().map(|edges| edges.count()));
        let fit = lists.iter().map(|values| Some(values.len())).eq(edges);
        fit.then_some(EdgeValues { graph: self.serial, lists }).ok_or(Error::ForeignValues)
    }

    /// The values of each hosted partition's ordered edges, if they belong to this graph.
    pub fn open_edge_values<T>(&self, values: EdgeValues<T>) -> Result<Vec<Vec<T>>, Error> {
        (values.graph == self.serial).then_some(values.lists).ok_or(Error::ForeignValues)
    }

    /// Each vertex's out-edges: the id of the target, and the value.
    pub fn edge_lists<T: Send>(&self, values: EdgeValues<T>) -> Result<Values<Vec<(Id, T)>>, Error> {
        let values = self.open_edge_values(values)?;
        let lists = self.exchange().each(self.partitions().iter().zip(values), |(partition, values)| {
            let (edges, mut values) = (partition.ordered_edges().ok_or(Error::ForeignValues)?, values.into_iter());
            let list = |master| edges.target_ids(master).map(IdRef::into).zip(values.by_ref()).collect();
            Ok::<_, Error>((0..partition.masters().len() as u32).map(list).collect())
        })?;
        Ok(Values(lists))
    }
}
