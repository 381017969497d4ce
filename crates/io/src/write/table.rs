//! A result as rows in id order, kept at the homes of their vertices.

use std::ops::Range;

use pregolya_exchange::{Exchange, Wire};
use pregolya_graph::{Ascending, Graph, Home, IdList, Values};
use rayon::prelude::*;
use serde::Serialize;

use super::Cell;
use super::flatten::{RowSink, flatten};
use crate::Error;

/// Rows are made in batches of this many, whose cells stay in cache.
const BATCH_ROWS: usize = 1 << 12;

/// Appends the cells of some of a part's rows.
type MakeRows<'a> = Box<dyn Fn(Range<usize>, &mut dyn FnMut(&[Cell<'_>])) -> Result<(), Error> + Send + Sync + 'a>;

/// A result: named columns, and rows that are turned into cells batch by batch, on any thread.
pub struct Table<'a> {
    exchange: &'a Exchange,
    columns: Vec<String>,
    parts: Vec<MakeRows<'a>>,
    batches: Vec<(usize, Range<usize>)>,
}

impl<'a> Table<'a> {
    /// One row for each vertex, in id order: its id, and then the fields of what `row` makes of its value. The default
    /// row names the columns. An [`Ordinal`](pregolya_graph::Ordinal) in a row is shown as that vertex's id.
    pub fn of_vertices<V: Wire, R: Serialize + Default>(
        graph: &'a Graph,
        values: Values<V>,
        row: impl Fn(&V) -> R + Copy + Send + Sync + 'a,
    ) -> Result<Self, Error> {
        let (exchange, homes) = (graph.exchange(), graph.homes());
        let values = graph.to_homes(values)?;
        let foreign = exchange.each(homes.hosted.iter().zip(&values), |(home, values)| {
            if home.ids.len() as u64 == homes.vertices() {
                Ok(Ascending::Run(0..0))
            } else {
                foreign_vertices(home, values, row)
            }
        })?;
        let foreign_ids = homes.ids_of(exchange, &foreign)?;

        let mut table = Self::new::<R>(exchange, &["id"])?;
        let width = table.columns.len();
        for ((home, values), foreign) in homes.hosted.iter().zip(values).zip(foreign.into_iter().zip(foreign_ids)) {
            table.add_part(values.len(), move |positions, take| {
                let mut sink = Cells {
                    cells: (0..width * positions.len()).map(|_| Cell::Empty).collect(),
                    filled: 0,
                    home,
                    foreign: &foreign,
                };
                for position in positions {
                    sink.cell(None, home.ids.get(position).into());
                    flatten(&row(&values[position]), &mut sink)?;
                }
                take(if sink.filled == sink.cells.len() { &sink.cells } else { &[] });
                Ok(())
            });
        }
        Ok(table)
    }

    fn new<R: Serialize + Default>(exchange: &'a Exchange, keys: &[&str]) -> Result<Self, Error> {
        let mut names = Names(Vec::new());
        flatten(&R::default(), &mut names)?;
        let unnamed = |number: usize| if names.0.len() == 1 { "value".into() } else { format!("value_{number}") };
        let fields = names.0.iter().zip(1..).map(|(name, number)| name.map_or_else(|| unnamed(number), String::from));
        let columns = keys.iter().map(|&key| key.to_owned()).chain(fields).collect();
        Ok(Self { exchange, columns, parts: Vec::new(), batches: Vec::new() })
    }

    fn add_part(
        &mut self,
        rows: usize,
        make: impl Fn(Range<usize>, &mut dyn FnMut(&[Cell<'_>])) -> Result<(), Error> + Send + Sync + 'a,
    ) {
        let batches =
            (0..rows).step_by(BATCH_ROWS).map(|first| (self.parts.len(), first..rows.min(first + BATCH_ROWS)));
        self.batches.extend(batches);
        self.parts.push(Box::new(make));
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// How many rows there are.
    pub fn rows(&self) -> u64 {
        self.batches.iter().map(|(_, rows)| rows.len() as u64).sum()
    }

    /// How many batches the rows are in.
    pub fn batches(&self) -> usize {
        self.batches.len()
    }

    /// Gives each row of one batch to `visit`, in order.
    pub fn for_each_row_of(&self, batch: usize, mut visit: impl FnMut(&[Cell<'_>])) -> Result<(), Error> {
        let (part, rows) = &self.batches[batch];
        let mut whole = true;
        self.parts[*part](rows.clone(), &mut |cells| {
            whole = cells.len() == rows.len() * self.columns.len();
            cells.chunks_exact(self.columns.len()).filter(|_| whole).for_each(&mut visit);
        })?;
        if !whole {
            return Err(Error::Row("its rows do not all have the columns of the default row".into()));
        }
        Ok(self.exchange.progress().advance(rows.len() as u64)?)
    }

    /// Gives each row to `visit`, in order.
    pub fn for_each_row(&self, mut visit: impl FnMut(&[Cell<'_>])) -> Result<(), Error> {
        (0..self.batches()).try_for_each(|batch| self.for_each_row_of(batch, &mut visit))
    }
}

/// The vertices that a home's rows name and whose ids it does not have.
fn foreign_vertices<V: Sync, R: Serialize>(
    home: &Home,
    values: &[V],
    row: impl Fn(&V) -> R + Sync,
) -> Result<Ascending, Error> {
    let batches = values.par_chunks(BATCH_ROWS).map(|values| {
        let mut sink = Foreign { own: home.ordinals(), found: Vec::new() };
        values.iter().try_for_each(|value| flatten(&row(value), &mut sink)).map(|()| sink.found)
    });
    let mut found = batches.collect::<Result<Vec<_>, _>>()?.concat();
    found.par_sort_unstable();
    found.dedup();
    Ok(found.into())
}

struct Names(Vec<Option<&'static str>>);

impl RowSink<'static> for Names {
    fn cell(&mut self, name: Option<&'static str>, _: Cell<'_>) {
        self.0.push(name);
    }

    fn vertex(&mut self, _: u64) -> Cell<'static> {
        Cell::Empty
    }
}

struct Foreign {
    own: Range<u64>,
    found: Vec<u64>,
}

impl RowSink<'static> for Foreign {
    fn cell(&mut self, _: Option<&'static str>, _: Cell<'_>) {}

    fn vertex(&mut self, ordinal: u64) -> Cell<'static> {
        if !self.own.contains(&ordinal) && self.found.last() != Some(&ordinal) {
            self.found.push(ordinal);
        }
        Cell::Empty
    }
}

struct Cells<'a> {
    cells: Vec<Cell<'a>>,
    filled: usize,
    home: &'a Home,
    foreign: &'a (Ascending, IdList),
}

impl<'a> RowSink<'a> for Cells<'a> {
    #[inline(always)]
    fn cell(&mut self, _: Option<&'static str>, cell: Cell<'a>) {
        // With no call to a destructor in sight, the cell is built in place. Nothing is leaked but the cells of a row
        // that is too wide, which ends the run.
        match self.cells.get_mut(self.filled) {
            Some(empty) => std::mem::forget(std::mem::replace(empty, cell)),
            None => std::mem::forget(cell),
        }
        self.filled += 1;
    }

    /// An ordinal that no vertex has is an empty cell.
    #[inline(always)]
    fn vertex(&mut self, ordinal: u64) -> Cell<'a> {
        let (ordinals, ids) = self.foreign;
        if self.home.ordinals().contains(&ordinal) {
            return self.home.ids.get((ordinal - self.home.first) as usize).into();
        }
        let position = ordinals.position(ordinal).filter(|&position| position < ids.len());
        position.map_or(Cell::Empty, |position| ids.get(position).into())
    }
}
