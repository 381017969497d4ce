//! Gives each id its ordinal, by a sample sort: every partition sends its sorted ids to the homes of their ranges, and
//! each home merges what it gets and answers with the ranks.

mod merging;
mod suspects;

use itertools::{Itertools, izip};
use pregolya_exchange::{Exchange, Inbox};
use pregolya_graph::{Ascending, Columns, EdgeChunk, Facts, Home, Homes, IdList, Weights};
use pregolya_io::{NumberedRows, Repairs, Rows, Shape, Tables};
use rayon::prelude::*;

use self::merging::{Answer, Ids, Merged, merge, vertex_table};
use self::suspects::{refuse_float_twins, refuse_zero_bytes};
use crate::Error;

/// How many ids each partition offers as bounds between the homes.
const SAMPLES: usize = 64;

/// The edges that one partition has read, between positions in a list of ordinals.
pub(crate) struct Share {
    pub ordinals: Ascending,
    pub edges: Vec<EdgeChunk>,
}

impl Share {
    fn new(answers: Inbox<Answer>, mut edges: Vec<EdgeChunk>) -> Self {
        if answers.iter().any(|(_, answer)| !answer.missing.is_empty()) {
            let (mut names, mut kept) = (Vec::new(), 0..);
            for (_, Answer { ordinals, missing }) in &answers {
                let places = 0..ordinals.len() + missing.len();
                names.extend(places.map(|place| missing.binary_search(&place).err().and_then(|_| kept.next())));
            }
            edges = edges.into_par_iter().map(|chunk| chunk.renamed_where(&names)).collect();
        }
        let ordinals = answers.into_iter().map(|(_, answer)| answer.ordinals).filter(|ordinals| !ordinals.is_empty());
        Self { ordinals: Ascending::concat(ordinals.collect()), edges }
    }
}

/// A graph whose vertices have ordinals, and whose edges are still where they were read.
pub struct Numbered {
    pub(crate) facts: Facts,
    pub(crate) homes: Homes,
    pub(crate) shares: Vec<Share>,
    pub(crate) columns: [Columns; 2],
    /// What was dropped or added on the way.
    pub repairs: Repairs,
}

/// Numbers the ids of all partitions together, and checks them against the vertex table.
pub fn number(exchange: &Exchange, tables: Tables) -> Result<Numbered, Error> {
    let Tables { edges, vertices, shape, .. } = tables;
    let has_table = vertices.is_some();
    let vertices = vertices.unwrap_or_else(|| exchange.hosted().map(|_| Rows::new(false)).collect());
    let integers = edges.iter().zip(&vertices).map(|(edges, listed)| edges.all_integers() && listed.all_integers());
    let text_ids = shape.text_ids || shape.two_sided || !exchange.all_reduce(integers, |a, b| a && b)?;
    let read = exchange.each(edges.into_iter().zip(vertices), |(edges, listed)| {
        let (rows, dropped) = (listed.count(), edges.dropped() + listed.dropped());
        let NumberedRows { ids, edges } =
            if shape.two_sided { edges.numbered_by_side()? } else { edges.numbered(text_ids)? };
        let ids = Ids { endpoints: ids, ..vertex_table(listed.numbered(text_ids)?, &shape)? };
        let repairs = Repairs { dropped_rows: dropped + rows - ids.listed.len() as u64, ..Repairs::default() };
        Ok::<_, Error>((ids, edges, repairs))
    })?;
    number_ids(exchange, read, Shape { text_ids, ..shape }, has_table)
}

/// The same for rows whose ids each partition has sorted already. Every id that is listed is a vertex.
pub fn number_sorted(exchange: &Exchange, rows: Vec<NumberedRows>, shape: Shape) -> Result<Numbered, Error> {
    let read = rows
        .into_iter()
        .map(|NumberedRows { ids, edges }| (Ids { endpoints: ids, ..Ids::default() }, edges, Repairs::default()));
    number_ids(exchange, read.collect(), shape, false)
}

fn number_ids(
    exchange: &Exchange,
    read: Vec<(Ids, Vec<EdgeChunk>, Repairs)>,
    shape: Shape,
    has_table: bool,
) -> Result<Numbered, Error> {
    let (ids, mut edges, mut repairs): (Vec<Ids>, Vec<Vec<EdgeChunk>>, Vec<Repairs>) = read.into_iter().collect();
    edges.iter_mut().flatten().for_each(|chunk| chunk.both_ways = shape.undirected);

    let bounds = home_bounds(exchange, ids.iter().map(|ids| if has_table { &ids.listed } else { &ids.endpoints }))?;

    let (_, inboxes) = exchange.round(ids, |ids, outbox| {
        ids.cut(&bounds).into_iter().enumerate().for_each(|(home, ids)| outbox.send(home, ids));
        Ok::<_, Error>(())
    })?;
    let merged = exchange.each(inboxes, |inbox| merge(inbox, &shape, has_table))?;
    repairs.iter_mut().zip(&merged).for_each(|(repairs, merged)| *repairs = *repairs + merged.repairs);
    let counts = exchange.all_gather(merged.iter().map(|merged| merged.home.ids.len() as u64))?;
    let starts: Vec<u64> =
        [0].into_iter().chain(counts).scan(0, |sum, count| Some(*sum + count).inspect(|next| *sum = *next)).collect();
    let (hosted, inboxes) = exchange.round(merged, |Merged { home, answers, .. }, outbox| {
        let first = starts[outbox.from()];
        answers
            .into_iter()
            .for_each(|(to, answer)| outbox.send(to, Answer { ordinals: answer.ordinals.shifted(first), ..answer }));
        Ok::<_, Error>(Home { first, ..home })
    })?;
    let homes = Homes { starts, bounds, hosted };
    if shape.text_ids {
        refuse_zero_bytes(exchange, &homes)?;
        refuse_float_twins(exchange, &homes)?;
    }

    let shares = exchange.each(izip!(inboxes, edges, repairs), |(answers, edges, repairs)| {
        let count = |edges: &[EdgeChunk]| edges.iter().map(|chunk| chunk.ends.len() as u64).sum::<u64>();
        let (before, share) = (count(&edges), Share::new(answers, edges));
        let dropped_edges = before - count(&share.edges);
        Ok::<_, Error>((share, Repairs { dropped_edges, ..repairs }))
    })?;
    let (shares, repairs): (Vec<Share>, Vec<Repairs>) = shares.into_iter().unzip();
    let repairs = exchange.all_reduce(repairs, |a, b| a + b)?;
    let (edges, typical_weight) = measure(exchange, &shares)?;
    let Shape { undirected, weighted, weights_named, text_ids, columns, .. } = shape;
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
    Ok(Numbered { facts, homes, shares, columns, repairs })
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

/// The first id of every home but the first.
fn home_bounds<'a>(exchange: &Exchange, lists: impl Iterator<Item = &'a IdList>) -> Result<IdList, Error> {
    let sample =
        |ids: &IdList| (0..SAMPLES).filter(|_| !ids.is_empty()).map(|at| ids.get(at * ids.len() / SAMPLES)).collect();
    let samples: Vec<IdList> = exchange.all_gather(lists.map(sample))?;
    let samples = samples.iter().flat_map(IdList::iter).sorted().collect_vec();
    let homes = exchange.partitions();
    Ok((1..homes).filter_map(|home| samples.get(home * samples.len() / homes).copied()).collect())
}
