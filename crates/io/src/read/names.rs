//! The usual names of columns.

use itertools::Itertools;

use super::options::Kind;

pub(super) const SOURCE: &[&str] = &["src", "source", "from", "origin"];
pub(super) const TARGET: &[&str] = &["dst", "target", "to", "destination"];
pub(super) const WEIGHT: &[&str] = &["weight", "distance", "cost", "length"];
pub(super) const ROW_NUMBER: &[&str] = &["index", "edge_id", "edgeid", "row_id", "rowid"];
pub(super) const ID: &[&str] = &["id"];

/// How far down a header is looked for.
pub(super) const MAX_TITLE_ROWS: usize = 30;

/// The columns that have one of these names, in any case.
pub(super) fn columns_named(cells: &[String], names: &[&str]) -> Vec<usize> {
    cells.iter().positions(|cell| names.iter().any(|name| cell.eq_ignore_ascii_case(name))).collect()
}

/// The columns whose names have one of these as their first or last word, such as `source_id` or `FromNodeId`.
fn columns_like(cells: &[String], names: &[&str]) -> Vec<usize> {
    let is_like = |cell: &String| {
        let breaks = |a: &u8, b: &u8| {
            !a.is_ascii_alphabetic() || !b.is_ascii_alphabetic() || a.is_ascii_lowercase() && b.is_ascii_uppercase()
        };
        let mut words = cell.as_bytes().chunk_by(|a, b| !breaks(a, b));
        let ends = [words.next(), words.last()];
        ends.into_iter().flatten().any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes())))
    };
    cells.iter().positions(is_like).collect()
}

/// The columns that are named like a source and a target, if there are both.
pub(super) fn likely_ends(cells: &[String]) -> Option<(Vec<usize>, Vec<usize>)> {
    Some((columns_like(cells, SOURCE), columns_like(cells, TARGET)))
        .filter(|(a, b)| !a.is_empty() && !b.is_empty() && a != b)
}

/// The pairs of columns `*_l` and `*_r`, as record linkers write them; of several, those whose stem ends in `id`.
pub(super) fn linked_pairs(cells: &[String]) -> Vec<[usize; 2]> {
    let cells = cells.iter().map(|cell| cell.to_lowercase()).collect_vec();
    let pair = |(left, cell): (usize, &String)| {
        let wanted = format!("{}_r", cell.strip_suffix("_l")?);
        Some([left, cells.iter().position(|cell| *cell == wanted)?])
    };
    let pairs = cells.iter().enumerate().filter_map(pair).collect_vec();
    let of_ids = pairs.iter().copied().filter(|&[left, _]| cells[left].ends_with("id_l")).collect_vec();
    if of_ids.is_empty() { pairs } else { of_ids }
}

/// For each id that a row has, whether a column has a usual name for it.
fn usual(cells: &[String], kind: Kind) -> impl Iterator<Item = bool> {
    let linked = kind == Kind::Edges && !linked_pairs(cells).is_empty();
    let names: &[&[&str]] = if kind == Kind::Edges { &[SOURCE, TARGET] } else { &[ID] };
    names.iter().map(move |names| linked || !columns_named(cells, names).is_empty())
}

pub(super) fn any_usual(cells: &[String], kind: Kind) -> bool {
    usual(cells, kind).any(|found| found)
}

pub(super) fn all_usual(cells: &[String], kind: Kind) -> bool {
    usual(cells, kind).all(|found| found)
}
