//! What a home makes of the ids that it is sent: those of the vertex table, and the endpoints.

use itertools::Itertools;
use pregolya_exchange::Inbox;
use pregolya_graph::{Ascending, Bitset, CELL_SEPARATOR, Home, IdList, IdRef, Placement, Texts};
use pregolya_io::{NumberedRows, Repairs, Shape, Unlisted};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Sorted ids that one partition has read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ids {
    pub endpoints: IdList,
    /// Those of the vertex table, and their records if any are kept.
    pub listed: IdList,
    pub records: Texts,
}

impl Ids {
    /// One part for each home.
    pub fn cut(self, bounds: &IdList) -> Vec<Self> {
        if bounds.is_empty() {
            return vec![self];
        }
        let ranges = |ids: &IdList| {
            let cuts = [0].into_iter().chain(bounds.iter().map(|bound| ids.count_below(bound))).chain([ids.len()]);
            cuts.tuple_windows().map(|(start, end)| start..end).collect_vec()
        };
        let parts = ranges(&self.endpoints).into_iter().zip(ranges(&self.listed)).map(|(endpoints, listed)| Self {
            endpoints: self.endpoints.slice(endpoints),
            listed: self.listed.slice(listed.clone()),
            records: self.records.select(listed),
        });
        parts.collect()
    }
}

/// One partition's rows of the vertex table, in id order. Of an id's several rows, the least counts.
pub(super) fn vertex_table(NumberedRows { ids, edges }: NumberedRows, shape: &Shape) -> Result<Ids, Error> {
    let mut seen = Bitset::new(ids.len());
    let rows = edges.iter().flat_map(|chunk| chunk.ends.iter().map(|ends| ends[0]));
    let repeated = rows.filter(|&row| {
        let again = seen.contains(row);
        seen.insert(row);
        again
    });
    if let Some(row) = repeated.min().filter(|_| !shape.drops_repeats) {
        return Err(Error::RepeatedVertex(ids.get(row as usize).to_string()));
    }
    let records = edges.iter().flat_map(|chunk| chunk.records.iter().zip(chunk.ends.iter()));
    let records = records
        .map(|(record, ends)| (ends[0], record))
        .sorted_unstable()
        .dedup_by(|a, b| a.0 == b.0)
        .map(|(_, record)| record)
        .collect();
    Ok(Ids { endpoints: IdList::default(), listed: ids, records })
}

/// Where a sender's endpoints stand in a home.
#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub ordinals: Ascending,
    /// The places, among those that it sent, of the ones that are no vertices.
    pub missing: Vec<usize>,
}

/// A home, still without its first ordinal and its masters.
pub(super) struct Merged {
    pub home: Home,
    pub answers: Inbox<Answer>,
    pub repairs: Repairs,
}

pub(super) fn merge(mut inbox: Inbox<Ids>, shape: &Shape, has_table: bool) -> Result<Merged, Error> {
    let (listed, mut repairs) = (inbox.iter().map(|(_, ids)| ids.listed.len()).sum::<usize>(), Repairs::default());
    inbox.retain(|(_, ids)| !ids.endpoints.is_empty() || !ids.listed.is_empty());
    let (mut ids, mut records) = match (has_table, &mut inbox[..]) {
        (false, [(from, Ids { endpoints, .. })]) => {
            let answers =
                vec![(*from, Answer { ordinals: Ascending::Run(0..endpoints.len() as u64), missing: Vec::new() })];
            return Ok(Merged { home: home(std::mem::take(endpoints), Texts::default()), answers, repairs });
        }
        (true, [(_, Ids { listed, records, .. })]) => (std::mem::take(listed), std::mem::take(records)),
        (_, all) if let Some(union) = union_of_naturals(all, has_table) => (IdList::Naturals(union), Texts::default()),
        (false, all) => {
            all.iter_mut().for_each(|(_, ids)| ids.endpoints = std::mem::take(&mut ids.endpoints).unpacked());
            (all.iter().map(|(_, ids)| ids.endpoints.iter()).kmerge().dedup().collect(), Texts::default())
        }
        (true, all) => {
            all.iter_mut().for_each(|(_, ids)| ids.listed = std::mem::take(&mut ids.listed).unpacked());
            let ids = || all.iter().map(|(_, ids)| ids.listed.iter()).kmerge();
            if let Some((id, _)) = ids().tuple_windows().find(|(a, b)| a == b).filter(|_| !shape.drops_repeats) {
                return Err(Error::RepeatedVertex(id.to_string()));
            }
            let rows = all.iter().map(|(_, ids)| ids.listed.iter().zip(ids.records.iter()));
            (ids().dedup().collect(), rows.kmerge().dedup_by(|a, b| a.0 == b.0).map(|(_, record)| record).collect())
        }
    };
    if has_table {
        let distinct = ids.len();
        if shape.unlisted == Unlisted::Add {
            add_unlisted((&mut ids, &mut records), &mut inbox, shape.columns[0].names.len());
        }
        (repairs.dropped_rows, repairs.added_vertices) = ((listed - distinct) as u64, (ids.len() - distinct) as u64);
    }
    let answers =
        inbox.into_par_iter().map(|(from, theirs)| Ok((from, answer(&ids, theirs.endpoints, shape.unlisted)?)));
    let answers = answers.collect::<Vec<Result<_, Error>>>().into_iter().try_collect()?;
    Ok(Merged { home: home(ids, records), answers, repairs })
}

/// An endpoint that is added has so many empty cells.
fn add_unlisted((ids, records): (&mut IdList, &mut Texts), inbox: &mut Inbox<Ids>, cells: usize) {
    inbox.iter_mut().for_each(|(_, ids)| ids.endpoints = std::mem::take(&mut ids.endpoints).unpacked());
    let listed = std::mem::take(ids).unpacked();
    let endpoints = inbox.iter().map(|(_, ids)| ids.endpoints.iter()).kmerge().dedup();
    let all = listed.iter().enumerate().merge_join_by(endpoints, |(_, ours), theirs| ours.cmp(theirs));
    let all: Vec<(IdRef<'_>, Option<usize>)> =
        all.map(|row| row.map_any(|(at, id)| (id, Some(at)), |id| (id, None)).into_left()).collect();
    if cells > 0 {
        let blank = CELL_SEPARATOR.to_string().repeat(cells - 1);
        *records = all.iter().map(|(_, at)| at.map_or(&blank[..], |at| records.get(at))).collect();
    }
    *ids = all.into_iter().map(|(id, _)| id).collect();
}

fn answer(ids: &IdList, wanted: IdList, unlisted: Unlisted) -> Result<Answer, Error> {
    if unlisted != Unlisted::Drop {
        return Ok(Answer { ordinals: positions_in(ids, wanted)?, missing: Vec::new() });
    }
    let wanted = wanted.unpacked();
    let found = wanted.iter().enumerate().map(|(place, id)| ids.position(id).map(|at| at as u64).ok_or(place));
    let (ordinals, missing): (Vec<u64>, Vec<usize>) = found.partition_result();
    Ok(Answer { ordinals: ordinals.into(), missing })
}

/// The ids of all senders, if they are bare natural numbers and the vertex table lists none twice.
fn union_of_naturals(inbox: &[(usize, Ids)], has_table: bool) -> Option<Ascending> {
    let lists = inbox.iter().map(|(_, ids)| {
        if has_table { ids.listed.naturals() } else { ids.endpoints.naturals() }.filter(|_| ids.records.is_empty())
    });
    let lists: Vec<&Ascending> = lists.collect::<Option<_>>()?;
    let union = Ascending::union(lists.iter().copied());
    (!has_table || union.len() == lists.iter().map(|list| list.len()).sum::<usize>()).then_some(union)
}

fn home(ids: IdList, records: Texts) -> Home {
    Home { first: 0, ids: ids.unpacked(), masters: Placement::All(0), records }
}

fn positions_in(ids: &IdList, wanted: IdList) -> Result<Ascending, Error> {
    if *ids == wanted {
        return Ok(Ascending::Run(0..ids.len() as u64));
    }
    if let (Some(ids), Some(wanted)) = (ids.naturals(), wanted.naturals()) {
        if let Some(id) = wanted.iter().find(|&id| ids.position(id).is_none()) {
            return Err(Error::UnlistedEndpoint(id.to_string()));
        }
        let position = |id: u64| ids.count_below(id) as u64;
        return Ok(Ascending::packing(
            wanted.len(),
            position(wanted.span().start)..position(wanted.span().end),
            wanted.iter().map(position),
        ));
    }
    let (wanted, mut known) = (wanted.unpacked(), ids.iter().zip(0..));
    let positions = wanted.iter().map(|id| match known.find(|&(other, _)| other >= id) {
        Some((other, position)) if other == id => Ok(position),
        _ => Err(Error::UnlistedEndpoint(id.to_string())),
    });
    Ok(Ascending::from(positions.collect::<Result<Vec<u64>, _>>()?).packed())
}
