//! Gives each id its ordinal, by a sample sort: every partition sends its sorted ids to the homes of their ranges, and
//! each home merges what it gets and answers with the ranks.

use itertools::Itertools;
use pregolya_exchange::{Exchange, Inbox};
use pregolya_graph::{
    Ascending, Bitset, Columns, EdgeChunk, Facts, Home, Homes, IdList, Placement, Texts, Weights, parse_integer,
};
use pregolya_io::{NumberedRows, Rows, Shape, Tables};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;

/// How many ids each partition offers as bounds between the homes.
const SAMPLES: usize = 64;

/// The edges that one partition has read, between positions in a list of ordinals.
pub(crate) struct Share {
    pub ordinals: Ascending,
    pub edges: Vec<EdgeChunk>,
}

/// A graph whose vertices have ordinals, and whose edges are still where they were read.
pub struct Numbered {
    pub(crate) facts: Facts,
    pub(crate) homes: Homes,
    pub(crate) shares: Vec<Share>,
    pub(crate) columns: [Columns; 2],
}

/// Numbers the ids of all partitions together, and checks them against the vertex table.
pub fn number(exchange: &Exchange, tables: Tables) -> Result<Numbered, Error> {
    let Tables { edges, vertices, shape, .. } = tables;
    let has_table = vertices.is_some();
    let vertices = vertices.unwrap_or_else(|| exchange.hosted().map(|_| Rows::new(false)).collect());
    let integers = edges.iter().zip(&vertices).map(|(edges, listed)| edges.all_integers() && listed.all_integers());
    let text_ids = shape.text_ids || !exchange.all_reduce(integers, |a, b| a && b)?;
    let read = exchange.each(edges.into_iter().zip(vertices), |(edges, listed)| {
        let NumberedRows { ids, edges } = edges.numbered(text_ids)?;
        Ok::<_, Error>((Ids { endpoints: ids, ..vertex_table(listed.numbered(text_ids)?)? }, edges))
    })?;
    number_ids(exchange, read, Shape { text_ids, ..shape }, has_table)
}

/// The same for rows whose ids each partition has sorted already. Every id that is listed is a vertex.
pub fn number_sorted(exchange: &Exchange, rows: Vec<NumberedRows>, shape: Shape) -> Result<Numbered, Error> {
    let read = rows.into_iter().map(|NumberedRows { ids, edges }| (Ids { endpoints: ids, ..Ids::default() }, edges));
    number_ids(exchange, read.collect(), shape, false)
}

fn number_ids(
    exchange: &Exchange,
    read: Vec<(Ids, Vec<EdgeChunk>)>,
    shape: Shape,
    has_table: bool,
) -> Result<Numbered, Error> {
    let Shape { undirected, weighted, weights_named, text_ids, columns } = shape;
    let (ids, mut edges): (Vec<Ids>, Vec<Vec<EdgeChunk>>) = read.into_iter().unzip();
    edges.iter_mut().flatten().for_each(|chunk| chunk.both_ways = undirected);

    let bounds = home_bounds(exchange, ids.iter().map(|ids| if has_table { &ids.listed } else { &ids.endpoints }))?;

    let (_, inboxes) = exchange.round(ids, |ids, outbox| {
        ids.cut(&bounds).into_iter().enumerate().for_each(|(home, ids)| outbox.send(home, ids));
        Ok::<_, Error>(())
    })?;
    let merged = exchange.each(inboxes, |inbox| merge(inbox, has_table))?;
    let counts = exchange.all_gather(merged.iter().map(|(home, _)| home.ids.len() as u64))?;
    let starts: Vec<u64> =
        [0].into_iter().chain(counts).scan(0, |sum, count| Some(*sum + count).inspect(|next| *sum = *next)).collect();
    let (hosted, inboxes) = exchange.round(merged, |(home, answers), outbox| {
        let first = starts[outbox.from()];
        answers.into_iter().for_each(|(to, positions)| outbox.send(to, positions.shifted(first)));
        Ok::<_, Error>(Home { first, ..home })
    })?;
    let homes = Homes { starts, bounds, hosted };
    if text_ids {
        refuse_float_twins(exchange, &homes)?;
    }

    let shares = inboxes.into_iter().zip(edges).map(|(inbox, edges)| Share {
        ordinals: Ascending::concat(inbox.into_iter().map(|(_, ordinals)| ordinals).collect()),
        edges,
    });
    let shares: Vec<Share> = shares.collect();
    let (edges, typical_weight) = measure(exchange, &shares)?;
    let facts = Facts {
        vertices: homes.vertices(),
        edges,
        undirected,
        weighted,
        weights_named,
        typical_weight,
        text_ids,
        vertex_cut: false,
    };
    Ok(Numbered { facts, homes, shares, columns })
}

/// The number of edges and their typical weight.
fn measure(exchange: &Exchange, shares: &[Share]) -> Result<(u64, f64), Error> {
    let add = |a: [u64; 3], b: [u64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
    let of_chunk = |chunk: &EdgeChunk| {
        let (logs, positive) = chunk.weights.log_sum();
        [chunk.ends.len() as u64, logs, positive]
    };
    let local = shares.iter().map(|share| share.edges.par_iter().map(of_chunk).reduce(|| [0; 3], add));
    let [edges, logs, positive] = exchange.all_reduce(local, add)?;
    Ok((edges, Weights::typical((logs, positive))))
}

/// Sorted ids that one partition has read.
#[derive(Default, Serialize, Deserialize)]
struct Ids {
    endpoints: IdList,
    /// Those of the vertex table, and their records if any are kept.
    listed: IdList,
    records: Texts,
}

impl Ids {
    /// One part for each home.
    fn cut(self, bounds: &IdList) -> Vec<Self> {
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

/// One partition's rows of the vertex table, in id order.
fn vertex_table(NumberedRows { ids, edges }: NumberedRows) -> Result<Ids, Error> {
    let mut seen = Bitset::new(ids.len());
    let rows = edges.iter().flat_map(|chunk| chunk.ends.iter().map(|ends| ends[0]));
    let repeated = rows.filter(|&row| {
        let again = seen.contains(row);
        seen.insert(row);
        again
    });
    if let Some(row) = repeated.min() {
        return Err(Error::RepeatedVertex(ids.get(row as usize).to_string()));
    }
    let records = edges.iter().flat_map(|chunk| chunk.records.iter().zip(chunk.ends.iter()));
    let records = records.sorted_unstable_by_key(|(_, ends)| ends[0]).map(|(record, _)| record).collect();
    Ok(Ids { endpoints: IdList::default(), listed: ids, records })
}

/// The first id of every home but the first.
fn home_bounds<'a>(exchange: &Exchange, lists: impl Iterator<Item = &'a IdList>) -> Result<IdList, Error> {
    let sample =
        |ids: &IdList| (0..SAMPLES).filter(|_| !ids.is_empty()).map(|at| ids.get(at * ids.len() / SAMPLES)).collect();
    let samples: Vec<IdList> = exchange.all_gather(lists.map(sample))?;
    let samples = samples.iter().flat_map(IdList::iter).sorted().collect_vec();
    let homes = exchange.partitions();
    Ok((1..homes).filter_map(|home| samples.get(home * samples.len() / homes).copied()).collect())
}

/// A home, still without its first ordinal and its masters, and where the endpoints of each sender stand in it.
fn merge(mut inbox: Inbox<Ids>, has_table: bool) -> Result<(Home, Inbox<Ascending>), Error> {
    inbox.retain(|(_, ids)| !ids.endpoints.is_empty() || !ids.listed.is_empty());
    let (ids, records) = match (has_table, &mut inbox[..]) {
        (false, [(from, Ids { endpoints, .. })]) => {
            let all = vec![(*from, Ascending::Run(0..endpoints.len() as u64))];
            return Ok((home(std::mem::take(endpoints), Texts::default()), all));
        }
        (true, [(_, Ids { listed, records, .. })]) => (std::mem::take(listed), std::mem::take(records)),
        (_, all) if let Some(union) = union_of_naturals(all, has_table) => (IdList::Naturals(union), Texts::default()),
        (false, all) => {
            all.iter_mut().for_each(|(_, ids)| ids.endpoints = std::mem::take(&mut ids.endpoints).unpacked());
            (all.iter().map(|(_, ids)| ids.endpoints.iter()).kmerge().dedup().collect(), Texts::default())
        }
        (true, all) => {
            all.iter_mut().for_each(|(_, ids)| ids.listed = std::mem::take(&mut ids.listed).unpacked());
            let ids: IdList = all.iter().map(|(_, ids)| ids.listed.iter()).kmerge().collect();
            if let Some((id, _)) = ids.iter().tuple_windows().find(|(a, b)| a == b) {
                return Err(Error::RepeatedVertex(id.to_string()));
            }
            let rows = all.iter().map(|(_, ids)| ids.listed.iter().zip(ids.records.iter()));
            (ids, rows.kmerge().map(|(_, record)| record).collect())
        }
    };
    let answers = inbox.into_par_iter().map(|(from, theirs)| Ok((from, positions_in(&ids, theirs.endpoints)?)));
    let answers = answers.collect::<Vec<Result<_, Error>>>().into_iter().try_collect()?;
    Ok((home(ids, records), answers))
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

/// Fails if the ids include both an integer such as `2` and the same with a fraction of zeros, such as `2.0`.
fn refuse_float_twins(exchange: &Exchange, homes: &Homes) -> Result<(), Error> {
    let suspects = exchange.each(&homes.hosted, |home| {
        let IdList::Texts(texts) = &home.ids else { return Ok::<_, Error>(Vec::new()) };
        let floats = (0..texts.len()).map(|position| texts.get(position)).filter_map(|id| {
            let stem = id.strip_suffix('0')?.trim_end_matches('0').strip_suffix('.')?;
            parse_integer(stem.as_bytes()).map(|_| (stem, id))
        });
        // A twin is either here or, if it sorts before this home's first id, in an earlier home.
        let (elsewhere, mut here): (Vec<_>, Vec<_>) = floats.partition(|(stem, _)| *stem < texts.get(0));
        here.retain(|(stem, _)| home.ids.find(stem).is_some());
        Ok(elsewhere
            .into_iter()
            .chain(here.first().copied())
            .map(|(stem, id)| (stem.to_owned(), id.to_owned()))
            .collect())
    })?;
    let suspects = exchange.all_gather(suspects)?.concat();
    let twins =
        homes.hosted.iter().map(|home| suspects.iter().find(|(stem, _)| home.ids.find(stem).is_some()).cloned());
    exchange.all_reduce(twins, Option::or)?.map_or(Ok(()), |(stem, id)| Err(Error::IntegerAndFloat(stem, id)))
}
