//! What a person at a terminal is told about the input and the result.

use std::collections::HashMap;

use indicatif::HumanCount;
use itertools::Itertools;
use pregolya_graph::Facts;
use pregolya_io::{Cell, Error, Table};

use super::display::printable;
use crate::Summary;
use crate::partition::owners::Cartesian;

const SHOWN_ROWS: usize = 10;
const SHOWN_CHARACTERS: usize = 60;

pub(super) fn of_input(description: &str, facts: &Facts) -> String {
    let direction = if facts.undirected { "undirected" } else { "directed" };
    let ids = if facts.text_ids { "text" } else { "integer" };
    let count =
        |count: u64, one: &str, many: &str| format!("{} {}", HumanCount(count), if count == 1 { one } else { many });
    let (vertices, edges) = (count(facts.vertices, "vertex", "vertices"), count(facts.edges, "edge", "edges"));
    format!("read {description}: {direction}, {vertices} with {ids} ids, {edges}")
}

pub(super) fn of_result(table: &Table<'_>, summary: Summary) -> Result<String, Error> {
    let columns = table.columns();
    let (title, header, rows) = match (summary, columns.get(1)) {
        (Summary::Largest, Some(name)) => {
            let (rows, counted) = largest(table)?;
            let part = if counted == table.rows() {
                String::new()
            } else {
                format!(", {} with a {name}", HumanCount(counted))
            };
            (format!("{} vertices{part}. The largest:", HumanCount(table.rows())), columns.to_vec(), rows)
        }
        (Summary::Groups, Some(name)) => {
            let (rows, counted) = groups(table)?;
            let plural = if counted == 1 { "" } else { "s" };
            (
                format!("{} {name}{plural}. The largest:", HumanCount(counted)),
                vec![name.clone(), "vertices".into()],
                rows,
            )
        }
        _ => (format!("{} rows. The first:", HumanCount(table.rows())), columns.to_vec(), first(table)?),
    };
    let body = aligned(&[header].into_iter().chain(rows).collect_vec());
    Ok(format!("{title}\n\n{body}\nFor every row, add -o FILE.csv or pipe the output.\n"))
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

fn shown(cell: &Cell<'_>) -> String {
    let text = printable(&cell.to_string());
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

fn first(table: &Table<'_>) -> Result<Vec<Vec<String>>, Error> {
    let mut rows = Vec::new();
    for batch in 0..table.batches() {
        if rows.len() < SHOWN_ROWS {
            table.for_each_row_of(batch, |row| {
                rows.extend((rows.len() < SHOWN_ROWS).then(|| row.iter().map(shown).collect()))
            })?;
        }
    }
    Ok(rows)
}

/// The rows with the largest numbers, ties in id order, and how many rows have a number.
fn largest(table: &Table<'_>) -> Result<(Vec<Vec<String>>, u64), Error> {
    let (mut best, mut counted) = (Vec::<(f64, Vec<String>)>::new(), 0);
    table.for_each_row(|row| {
        let number = match row[1] {
            Cell::Float(number) => number,
            Cell::Integer(number) => number as f64,
            _ => return,
        };
        counted += 1;
        if best.get(SHOWN_ROWS - 1).is_none_or(|(least, _)| number > *least) {
            best.insert(best.partition_point(|(other, _)| *other >= number), (number, row.iter().map(shown).collect()));
            best.truncate(SHOWN_ROWS);
        }
    })?;
    Ok((best.into_iter().map(|(_, row)| row).collect(), counted))
}

/// The most frequent values with their counts, ties in order of appearance, and how many values there are.
fn groups(table: &Table<'_>) -> Result<(Vec<Vec<String>>, u64), Error> {
    let (mut counts, mut key) = (HashMap::<String, (u64, usize)>::new(), String::new());
    table.for_each_row(|row| {
        key.clear();
        let _ = std::fmt::Write::write_fmt(&mut key, format_args!("{}", row[1]));
        match counts.get_mut(&key) {
            Some((count, _)) => *count += 1,
            None => drop(counts.insert(key.clone(), (1, counts.len()))),
        }
    })?;
    let largest =
        counts.iter().k_smallest_by_key(SHOWN_ROWS, |(_, (count, order))| (std::cmp::Reverse(*count), *order));
    let rows =
        largest.map(|(value, (count, _))| vec![shown(&Cell::Text(value.into())), HumanCount(*count).to_string()]);
    Ok((rows.collect(), counts.len() as u64))
}
