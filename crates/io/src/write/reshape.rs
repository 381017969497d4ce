//! Tables made from others: with more columns, or with only some rows.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use pregolya_graph::{CELL_SEPARATOR, Graph};

use super::table::MakeRows;
use super::types::{self, COUNT, ColumnType, Seen};
use super::{Cell, Table};
use crate::Error;

type Rows = Vec<Vec<Cell<'static>>>;

impl<'a> Table<'a> {
    /// One row for each vertex: its id, and its cells in some of the columns that the graph has kept of its vertex table.
    pub fn of_vertex_columns(graph: &'a Graph, names: &'a [String]) -> Result<Self, Error> {
        let position = |name: &String| graph.vertex_columns().names.iter().position(|kept| kept == name);
        let lost = || {
            Error::Row("the program has changed the graph, which no longer has the columns of the vertex table".into())
        };
        let positions: Vec<usize> = names.iter().map(position).collect::<Option<_>>().ok_or_else(lost)?;
        let parts = graph.homes().hosted.iter().map(|home| {
            let positions = positions.clone();
            let make: MakeRows<'a> = Box::new(move |rows, take| {
                let row = |at: usize| {
                    let cell = move |&column: &usize| {
                        home.records.get(at).split(CELL_SEPARATOR).nth(column).filter(|text| !text.is_empty())
                    };
                    [home.ids.get(at).into()].into_iter().chain(
                        positions.iter().map(cell).map(|text| text.map_or(Cell::Empty, |text| Cell::Text(text.into()))),
                    )
                };
                take(&rows.flat_map(row).collect_vec())
            });
            (home.ids.len(), make)
        });
        let columns = ["id".into()].into_iter().chain(names.iter().cloned()).collect();
        let types = [types::of_ids(graph)?].into_iter().chain(names.iter().map(|_| ColumnType::Text)).collect();
        Ok(Self::of_parts(Some(graph.exchange()), (columns, types), graph.facts().vertices, parts.collect()))
    }

    /// A table that is all in this process.
    pub fn of_rows(columns: Vec<String>, rows: Rows) -> Table<'static> {
        let of_column = |at: usize| rows.iter().fold(Seen::default(), |seen, row| seen.or(Seen::of(&row[at])));
        let types = (0..columns.len()).map(|at| of_column(at).column_type(ColumnType::Text)).collect();
        Self::of_typed_rows(columns, types, rows)
    }

    fn of_typed_rows(columns: Vec<String>, types: Vec<ColumnType>, rows: Rows) -> Table<'static> {
        let len = rows.len();
        Table::of_parts(
            None,
            (columns, types),
            len as u64,
            vec![(len, Box::new(move |some, take| take(&rows[some].concat())))],
        )
    }

    /// Says that a column holds ids, as the first does, even if it is all empty.
    pub fn mark_as_ids(&mut self, column: usize) {
        self.types[column] = self.types[0];
    }

    /// Gives a column another name.
    pub fn rename(&mut self, column: usize, name: String) {
        self.columns[column] = name;
    }

    /// This table, and then the columns after `id` of another of the same vertices.
    pub fn joined(mut self, other: Self) -> Self {
        let widths = [self.columns.len(), other.columns.len()];
        self.columns.extend(other.columns.into_iter().skip(1));
        self.types.extend(other.types.into_iter().skip(1));
        let join = |(ours, theirs): (MakeRows<'a>, MakeRows<'a>)| -> MakeRows<'a> {
            Box::new(move |rows, take| {
                ours(rows.clone(), &mut |left| {
                    theirs(rows.clone(), &mut |right| {
                        let pairs = left.chunks(widths[0]).zip(right.chunks(widths[1]));
                        take(
                            &pairs
                                .flat_map(|(left, right)| {
                                    left.iter().map(Cell::borrowed).chain(right[1..].iter().map(Cell::borrowed))
                                })
                                .collect_vec(),
                        )
                    })
                })
            })
        };
        self.parts = std::mem::take(&mut self.parts).into_iter().zip(other.parts).map(join).collect();
        self
    }

    /// Adds a column of places that is not shown. [`chosen`](Self::chosen) then keeps only the rows that have one.
    pub fn placed(self, mut places: Self) -> Self {
        places.rename(1, String::new());
        Self { places: Some(self.columns.len()), ..self.joined(places) }
    }

    /// Which column that is, if it has one.
    pub fn places(&self) -> Option<usize> {
        self.places
    }

    /// The rows that have a place in some column, in that order and without it. The table must be all in this process.
    pub fn chosen(&self, places: usize) -> Result<Table<'static>, Error> {
        let (mut columns, mut types, mut rows) = (self.columns.clone(), self.types.clone(), Vec::new());
        columns.remove(places);
        types.remove(places);
        self.for_each_row(|row| {
            if let Cell::Integer(place) = row[places] {
                rows.push((place, owned(&[&row[..places], &row[places + 1..]].concat())));
            }
        })?;
        rows.sort_by_key(|&(place, _)| place);
        Ok(Self::of_typed_rows(columns, types, rows.into_iter().map(|(_, row)| row).collect()))
    }

    /// The first rows. The table must be all in this process.
    pub fn first(&self, count: usize) -> Result<Table<'static>, Error> {
        let mut rows = Vec::new();
        for batch in 0..self.batches() {
            if rows.len() < count {
                self.for_each_row_of(batch, |row| rows.extend((rows.len() < count).then(|| owned(row))))?;
            }
        }
        Ok(Self::of_typed_rows(self.columns.clone(), self.types.clone(), rows))
    }

    /// The rows with the largest numbers after `id`, ties in id order, and how many rows have a number there. The table
    /// must be all in this process.
    pub fn largest(&self, count: usize) -> Result<(Table<'static>, u64), Error> {
        let (mut best, mut least, mut counted) = (Vec::<(f64, Vec<Cell<'static>>)>::new(), None, 0);
        let trim = |best: &mut Vec<(f64, _)>| {
            best.sort_by(|a, b| b.0.total_cmp(&a.0));
            best.truncate(count);
        };
        self.for_each_row(|row| {
            let number = match row.get(1) {
                Some(&Cell::Float(number)) => number,
                Some(&Cell::Integer(number)) => number as f64,
                _ => return,
            };
            counted += 1;
            best.extend(least.is_none_or(|least| number > least).then(|| (number, owned(row))));
            if best.len() / 2 >= count {
                trim(&mut best);
                least = best.last().map(|&(number, _)| number);
            }
        })?;
        trim(&mut best);
        Ok((
            Self::of_typed_rows(
                self.columns.clone(),
                self.types.clone(),
                best.into_iter().map(|(_, row)| row).collect(),
            ),
            counted,
        ))
    }

    /// The most frequent values after `id` with their counts, ties in order of appearance, and the counts of all values in
    /// no order. The table must be all in this process.
    pub fn groups(&self, count: usize) -> Result<(Table<'static>, Vec<u64>), Error> {
        // There may be nearly as many groups as rows, so each keeps only its size and its first row.
        let (mut numbers, mut texts) = (HashMap::<i128, [u64; 2]>::default(), HashMap::<Box<str>, [u64; 2]>::default());
        let mut rows = 0..;
        self.for_each_row(|row| {
            let new = [0, rows.next().unwrap_or(0)];
            match &row[1] {
                &Cell::Integer(number) => numbers.entry(number).or_insert(new)[0] += 1,
                Cell::Text(text) if let Some(group) = texts.get_mut(&**text) => group[0] += 1,
                other => texts.entry(other.to_string().into()).or_insert(new)[0] += 1,
            }
        })?;
        let all = || numbers.values().chain(texts.values());
        let largest =
            all().k_smallest_by_key(count.min(numbers.len() + texts.len()), |&&[size, first]| (Reverse(size), first));
        let rows = largest.map(|&[size, first]| (first, size)).collect_vec();
        let rows = self.first_cells(rows.iter().map(|row| row.0))?.into_iter().zip(rows);
        let rows = rows.map(|(value, (_, size))| vec![value, Cell::Integer(size.into())]).collect();
        let table =
            Self::of_typed_rows(vec![self.columns[1].clone(), "vertices".into()], vec![self.types[1], COUNT], rows);
        Ok((table, all().map(|group| group[0]).collect()))
    }

    /// The cell after `id` of each of some rows. Only their batches are made.
    fn first_cells(&self, rows: impl Iterator<Item = u64>) -> Result<Vec<Cell<'static>>, Error> {
        let mut wanted = rows.zip(0..).sorted().peekable();
        let (mut cells, mut start) = (vec![Cell::Empty; wanted.len()], 0);
        for (batch, (_, rows)) in self.batches.iter().enumerate() {
            let end = start + rows.len() as u64;
            let here = wanted.peeking_take_while(|&(row, _)| row < end).collect_vec();
            if !here.is_empty() {
                self.with_cells(batch, &mut |all| {
                    here.iter().for_each(|&(row, place): &(u64, usize)| {
                        cells[place] = all[(row - start) as usize * self.columns.len() + 1].owned()
                    });
                    Ok(())
                })?;
            }
            start = end;
        }
        Ok(cells)
    }
}

fn owned(row: &[Cell<'_>]) -> Vec<Cell<'static>> {
    row.iter().map(Cell::owned).collect()
}
