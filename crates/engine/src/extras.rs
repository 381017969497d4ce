//! What an algorithm's settings may add to its result.

use pregolya_graph::{Graph, Ordinal, Values};
use pregolya_io::{Plain, Table};

use crate::Error;

/// One more column, with a cell for each vertex.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Whole numbers.
    Counts(Values<u64>),
    /// Vertices, which are written as their ids.
    Vertices(Values<Option<Ordinal>>),
}

/// Changes to the table of an algorithm's values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extras {
    /// Another name for the first column after `id`.
    pub name: Option<String>,
    /// More columns, with their names.
    pub columns: Vec<(String, Column)>,
    /// If only some vertices are to have a row, the place of each of those.
    pub places: Option<Values<Option<u64>>>,
}

impl Extras {
    /// Makes the changes.
    pub fn apply<'g>(self, graph: &'g Graph, mut table: Table<'g>) -> Result<Table<'g>, Error> {
        self.name.into_iter().for_each(|name| table.rename(1, name));
        for (name, column) in self.columns {
            let mut more = match column {
                Column::Counts(counts) => Table::of_vertices::<Plain<_>>(graph, counts)?,
                Column::Vertices(vertices) => {
                    let mut ids = Table::of_vertices::<Plain<_>>(graph, vertices)?;
                    ids.mark_as_ids(1);
                    ids
                }
            };
            more.rename(1, name);
            table = table.joined(more);
        }
        let Some(places) = self.places else { return Ok(table) };
        Ok(table.placed(Table::of_vertices::<Plain<_>>(graph, places)?))
    }
}
