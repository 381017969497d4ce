//! A result as rows in id order, kept at the homes of their vertices.

use std::marker::PhantomData;
use std::ops::Range;

use itertools::Itertools;
use pregolya_exchange::{Exchange, Wire};
use pregolya_graph::{Ascending, EdgeValues, Graph, Home, Id, IdList, IdRef, Values};
use rayon::prelude::*;
use serde::Serialize;

use super::Cell;
use super::flatten::{RowSink, flatten};
use super::types::{self, ColumnType, Seen};
use crate::Error;

/// Rows are made in batches of this many, whose cells stay in cache.
const BATCH_ROWS: usize = 1 << 12;

/// Gives the cells of some of a part's rows to a function.
pub(super) type MakeRows<'a> = Box<dyn Fn(Range<usize>, TakeCells<'_>) -> Result<(), Error> + Send + Sync + 'a>;
type TakeCells<'a> = &'a mut dyn FnMut(&[Cell<'_>]) -> Result<(), Error>;

/// A result: named columns, and rows that are turned into cells batch by batch, on any thread. On workers, each has
/// the rows of its own partitions, until they are [`gathered`](Self::gathered).
pub struct Table<'a> {
    pub(super) exchange: Option<&'a Exchange>,
    pub(super) columns: Vec<String>,
    pub(super) types: Vec<ColumnType>,
    pub(super) rows: u64,
    /// The column that says which rows are meant, if not all.
    pub(super) places: Option<usize>,
    pub(super) parts: Vec<MakeRows<'a>>,
    pub(super) batches: Vec<(usize, Range<usize>)>,
}

/// Says which columns a type of value has in a result.
pub trait Shown {
    /// The type of value. Its default names the columns.
    type Value: Wire + Default;

    /// What is shown of a value: a column for each field of a struct or tuple, or else one column. An
    /// [`Ordinal`](pregolya_graph::Ordinal) is shown as that vertex's id.
    fn row(value: &Self::Value) -> impl Serialize;
}

/// Shows values as they are.
pub struct Plain<T>(PhantomData<T>);

impl<T: Wire + Default> Shown for Plain<T> {
    type Value = T;

    fn row(value: &T) -> impl Serialize {
        value
    }
}

/// What a home keeps for one row.
trait Item<V>: Send + Sync {
    fn keys<'a>(&'a self, home: &'a Home, position: usize) -> impl IntoIterator<Item = IdRef<'a>>;
    fn value(&self) -> &V;
}

impl<V: Wire> Item<V> for V {
    #[inline(always)]
    fn keys<'a>(&'a self, home: &'a Home, position: usize) -> impl IntoIterator<Item = IdRef<'a>> {
        [home.ids.get(position)]
    }

    #[inline(always)]
    fn value(&self) -> &V {
        self
    }
}

/// An edge: its source's position at the home, its target, and its value.
struct Edge<V>(usize, Id, V);

impl<V: Wire> Item<V> for Edge<V> {
    fn keys<'a>(&'a self, home: &'a Home, _: usize) -> impl IntoIterator<Item = IdRef<'a>> {
        [home.ids.get(self.0), self.1.as_ref()]
    }

    fn value(&self) -> &V {
        &self.2
    }
}

impl<'a> Table<'a> {
    /// One row for each vertex, in id order: `id`, and then what is shown of its value.
    pub fn of_vertices<S: Shown>(graph: &'a Graph, values: Values<S::Value>) -> Result<Self, Error> {
        Self::new::<S, _>(graph, &["id"], "value", graph.to_homes(values)?)
    }

    /// One row for each directed edge, by source and then by target: `src`, `dst`, and then what is shown of its value.
    pub fn of_edges<S: Shown>(graph: &'a Graph, values: EdgeValues<S::Value>) -> Result<Self, Error> {
        let edges = graph.to_homes(graph.edge_lists(values)?)?.into_iter().map(|lists| {
            let edges_of = |(source, list): (usize, Vec<_>)| {
                list.into_iter().map(move |(target, value)| Edge(source, target, value))
            };
            lists.into_iter().enumerate().flat_map(edges_of).collect()
        });
        Self::new::<S, _>(graph, &["src", "dst"], "weight", edges.collect())
    }

    fn new<S: Shown, T: Item<S::Value> + 'a>(
        graph: &'a Graph,
        keys: &[&str],
        unnamed: &str,
        items: Vec<Vec<T>>,
    ) -> Result<Self, Error> {
        let (exchange, homes) = (graph.exchange(), graph.homes());
        let mut names = Names(Vec::new());
        let mut usual = Survey::new(0..u64::MAX);
        usual.add(&S::row(&S::Value::default()))?;
        flatten(&S::row(&S::Value::default()), &mut names)?;
        let unnamed = |number: usize| if names.0.len() == 1 { unnamed.into() } else { format!("value_{number}") };
        let fields = names.0.iter().zip(1..).map(|(name, number)| name.map_or_else(|| unnamed(number), String::from));
        let columns: Vec<String> = keys.iter().map(|&key| key.to_owned()).chain(fields).collect();

        let surveys = exchange.each(homes.hosted.iter().zip(&items), |(home, items)| survey::<S>(home, items))?;
        let (seen, foreign): (Vec<Vec<Seen>>, Vec<Ascending>) = surveys.into_iter().unzip();
        let (seen, ids) = (exchange.all_reduce(seen, seen_in_either)?, types::of_ids(graph)?);
        // A column that is all empty may still show its type in the default row.
        let of_field = |(at, &usual): (usize, &Seen)| {
            seen.get(at).copied().filter(|&seen| seen != Seen::default()).unwrap_or(usual).column_type(ids)
        };
        let types = keys.iter().map(|_| ids).chain(usual.seen.iter().enumerate().map(of_field)).collect();
        let (names_vertices, owns_memory) = (seen.contains(&Seen::VERTEX), seen.iter().any(|seen| seen.has_text()));
        let foreign_ids = homes.ids_of(exchange, &foreign)?;
        let (width, show) = (columns.len(), show::<S, T> as Show<T>);
        let rows = exchange.all_reduce(items.iter().map(|items| items.len() as u64), |a, b| a + b)?;
        let parts =
            homes.hosted.iter().zip(items).zip(foreign.into_iter().zip(foreign_ids)).map(|((home, items), foreign)| {
                let rows = items.len();
                let make: MakeRows<'a> = Box::new(move |positions, take| {
                    let cells = (0..width * positions.len()).map(|_| Cell::Empty).collect();
                    let mut sink = Cells { cells, filled: 0, home, foreign: &foreign };
                    if names_vertices && !matches!(home.ids.naturals(), Some(Ascending::Run(_))) {
                        prefetch_ids::<S>(home, &items[positions.clone()])?;
                    }
                    show(&items, positions, &mut sink)?;
                    if sink.filled != sink.cells.len() {
                        return Err(Error::Row("its rows do not all have the columns of the default row".into()));
                    }
                    let taken = take(&sink.cells);
                    if !owns_memory {
                        sink.cells.into_iter().for_each(std::mem::forget);
                    }
                    taken
                });
                (rows, make)
            });
        Ok(Self::of_parts(Some(exchange), (columns, types), rows, parts.collect()))
    }

    /// Takes each part with its number of rows.
    pub(super) fn of_parts(
        exchange: Option<&'a Exchange>,
        (columns, types): (Vec<String>, Vec<ColumnType>),
        rows: u64,
        parts: Vec<(usize, MakeRows<'a>)>,
    ) -> Self {
        let of_part = |(part, &(rows, _)): (usize, &(usize, _))| {
            (0..rows).step_by(BATCH_ROWS).map(move |first| (part, first..rows.min(first + BATCH_ROWS)))
        };
        let batches = parts.iter().enumerate().flat_map(of_part).collect();
        Self {
            exchange,
            columns,
            types,
            rows,
            places: None,
            batches,
            parts: parts.into_iter().map(|(_, make)| make).collect(),
        }
    }

    pub(super) fn exchange(&self) -> Option<&'a Exchange> {
        self.exchange
    }

    /// The batches of one hosted partition.
    pub(super) fn batches_of(&self, part: usize) -> Range<usize> {
        self.batches.partition_point(|batch| batch.0 < part)..self.batches.partition_point(|batch| batch.0 <= part)
    }

    /// Gives the cells of one batch to `take`, row after row.
    pub(super) fn with_cells(&self, batch: usize, take: TakeCells<'_>) -> Result<(), Error> {
        let (part, rows) = &self.batches[batch];
        self.parts[*part](rows.clone(), take)?;
        Ok(self.exchange.map_or(Ok(()), |exchange| exchange.progress().advance(rows.len() as u64))?)
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// How many rows there are.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// How many batches the rows are in.
    pub fn batches(&self) -> usize {
        self.batches.len()
    }

    /// Gives each row of one batch to `visit`, in order.
    pub fn for_each_row_of(&self, batch: usize, mut visit: impl FnMut(&[Cell<'_>])) -> Result<(), Error> {
        self.with_cells(batch, &mut |cells| {
            cells.chunks_exact(self.columns.len()).for_each(&mut visit);
            Ok(())
        })
    }

    /// Gives each row to `visit`, in order, until it fails.
    pub fn try_for_each_row<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&[Cell<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        (0..self.batches()).try_for_each(|batch| {
            let mut outcome = Ok(());
            self.for_each_row_of(batch, |row| {
                if outcome.is_ok() {
                    outcome = visit(row);
                }
            })?;
            outcome
        })
    }

    /// Gives each row to `visit`, in order.
    pub fn for_each_row(&self, mut visit: impl FnMut(&[Cell<'_>])) -> Result<(), Error> {
        (0..self.batches()).try_for_each(|batch| self.for_each_row_of(batch, &mut visit))
    }
}

type Show<T> = for<'a> fn(&'a [T], Range<usize>, &mut Cells<'a>) -> Result<(), Error>;

fn show<'a, S: Shown, T: Item<S::Value>>(
    items: &'a [T],
    positions: Range<usize>,
    sink: &mut Cells<'a>,
) -> Result<(), Error> {
    for position in positions {
        items[position].keys(sink.home, position).into_iter().for_each(|key| sink.cell(None, key.into()));
        flatten(&S::row(items[position].value()), sink)?;
    }
    Ok(())
}

/// The vertices that a batch names are all over the list of ids, and one row at a time would wait for each.
fn prefetch_ids<S: Shown>(home: &Home, items: &[impl Item<S::Value>]) -> Result<(), Error> {
    let mut named = Survey::new(0..0);
    items.iter().try_for_each(|item| named.add(&S::row(item.value())))?;
    home.ids.prefetch(named.foreign.iter().map(|ordinal| ordinal.wrapping_sub(home.first) as usize));
    Ok(())
}

/// What the columns of a home's rows hold, and the vertices that they name and whose ids it does not have.
fn survey<S: Shown>(home: &Home, items: &[impl Item<S::Value>]) -> Result<(Vec<Seen>, Ascending), Error> {
    let batches = items.par_chunks(4 * BATCH_ROWS).map(|items| {
        let mut sink = Survey::new(home.ordinals());
        items.iter().try_for_each(|item| sink.add(&S::row(item.value()))).map(|()| (sink.seen, sink.foreign))
    });
    let (seen, foreign): (Vec<_>, Vec<_>) = batches.collect::<Result<_, Error>>()?;
    let mut foreign = foreign.concat();
    foreign.par_sort_unstable();
    foreign.dedup();
    Ok((seen.into_iter().fold(Vec::new(), seen_in_either), foreign.into()))
}

fn seen_in_either(a: Vec<Seen>, b: Vec<Seen>) -> Vec<Seen> {
    a.into_iter().zip_longest(b).map(|both| both.reduce(Seen::or)).collect()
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

struct Survey {
    own: Range<u64>,
    foreign: Vec<u64>,
    seen: Vec<Seen>,
    column: usize,
    /// Whether the cell that is being made names a vertex.
    names_vertex: bool,
}

impl Survey {
    fn new(own: Range<u64>) -> Self {
        Self { own, foreign: Vec::new(), seen: Vec::new(), column: 0, names_vertex: false }
    }

    #[inline(always)]
    fn add(&mut self, row: &impl Serialize) -> Result<(), Error> {
        self.column = 0;
        flatten(row, self)
    }
}

impl RowSink<'static> for Survey {
    #[inline(always)]
    fn cell(&mut self, _: Option<&'static str>, cell: Cell<'_>) {
        let is_vertex = std::mem::take(&mut self.names_vertex) && matches!(cell, Cell::Empty);
        let kind = if is_vertex { Seen::VERTEX } else { Seen::of(&cell) };
        match self.seen.get_mut(self.column) {
            Some(seen) => *seen = seen.or(kind),
            None => self.seen.push(kind),
        }
        self.column += 1;
        // Without a call to a destructor, the whole survey of a column of numbers is one short loop.
        if !matches!(cell, Cell::Text(_) | Cell::List(_) | Cell::Record(_)) {
            std::mem::forget(cell);
        }
    }

    #[inline(always)]
    fn vertex(&mut self, ordinal: u64) -> Cell<'static> {
        if !self.own.contains(&ordinal) && self.foreign.last() != Some(&ordinal) {
            self.foreign.push(ordinal);
        }
        self.names_vertex = true;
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
