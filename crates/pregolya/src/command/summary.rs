//! What a person at a terminal is told about the input and the result.

use indicatif::HumanCount;
use itertools::Itertools;
use pregolya_graph::Facts;
use pregolya_io::{Cell, Error, Table};

use super::display::printable;
use crate::Summary;
use crate::partition::owners::Cartesian;

const SHOWN_ROWS: usize = 10;
const SHOWN_CHARACTERS: usize = 60;

/// Such as "1 community" and "2,000 communities". A name such as `component_0.9` has its noun first.
pub(super) fn counted(count: u64, name: &str) -> String {
    let (noun, rest) = name.split_at(name.find('_').unwrap_or(name.len()));
    let noun = match noun {
        _ if count == 1 => noun.into(),
        "vertex" => "vertices".into(),
        _ => noun.strip_suffix('y').map_or(format!("{noun}s"), |stem| format!("{stem}ies")),
    };
    format!("{} {noun}{rest}", HumanCount(count))
}

pub(super) fn of_input(description: &str, facts: &Facts) -> String {
    let direction = if facts.undirected { "undirected" } else { "directed" };
    let ids = if facts.text_ids { "text" } else { "integer" };
    let (vertices, edges) = (counted(facts.vertices, "vertex"), counted(facts.edges, "edge"));
    format!("read {description}: {direction}, {vertices} with {ids} ids, {edges}")
}

/// The most telling rows of a table that is all in this process, and a title for them.
fn top(table: &Table<'_>, summary: Summary, count: usize) -> Result<(String, Table<'static>), Error> {
    let rows = HumanCount(table.rows());
    Ok(match (summary, table.columns().get(1)) {
        (Summary::Largest, Some(name)) => {
            let (largest, valued) = table.largest(count)?;
            let part =
                if valued == table.rows() { String::new() } else { format!(", {} with a {name}", HumanCount(valued)) };
            (format!("{rows} vertices{part}. The largest:"), largest)
        }
        (Summary::Groups, Some(name)) => {
            let (largest, sizes) = table.groups(count)?;
            (format!("{}. The largest:", counted(sizes.len() as u64, name)), largest)
        }
        _ => (format!("{rows} rows. The first:"), table.first(count)?),
    })
}

pub(super) fn of_result(table: &Table<'_>, summary: Summary) -> Result<String, Error> {
    let (title, rows) = top(table, summary, SHOWN_ROWS)?;
    Ok(format!("{title}\n\n{}\nFor every row, add -o FILE.csv or pipe the output.\n", of_rows(&rows)?))
}

pub(super) fn of_rows(table: &Table<'_>) -> Result<String, Error> {
    let mut lines = vec![table.columns().iter().map(|name| printable(name)).collect_vec()];
    table.for_each_row(|row| lines.push(row.iter().map(shown).collect()))?;
    Ok(aligned(&lines))
}

pub(super) fn of_cut(partitions: usize, policy: &str) -> String {
    let one_column = policy.ends_with("+cartesian") && Cartesian::new(partitions).columns() == 1;
    let note = if one_column {
        " (the grid has one column, since the number is prime, so edges are at their sources)"
    } else {
        ""
    };
    format!("cut into {partitions} by {policy}{note}")
}

/// Lines of cells, in columns.
pub(super) fn aligned(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let padded =
        |line: &Vec<String>| line.iter().enumerate().map(|(at, cell)| format!("{cell:<0$}", width(at))).join("  ");
    lines.iter().map(|line| format!("  {}\n", padded(line).trim_end())).join("")
}

pub(super) fn shown(cell: &Cell<'_>) -> String {
    let text = printable(&cell.to_string());
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
