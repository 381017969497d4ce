//! What an algorithm's settings may add to its result.

use pregolya_graph::{Graph, Ordinal, Values};
use pregolya_io::{Plain, Shown, Table};
use serde::{Deserialize, Serialize, Serializer};

use crate::Error;

/// One more column, with a cell for each vertex.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Whole numbers.
    Counts(Values<u64>),
    /// Vertices, which are written as their ids.
    Vertices(Values<Option<Ordinal>>),
    /// Cells whose types are known only as the program runs.
    Scalars(Values<Scalar>),
}

/// A cell of any simple type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Scalar {
    /// No value.
    #[default]
    Empty,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A float.
    Float(f64),
    /// Text.
    Text(Box<str>),
}

/// A scalar, shown without the name of its type.
struct Bare<'a>(&'a Scalar);

impl Serialize for Bare<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Scalar::Empty => serializer.serialize_none(),
            Scalar::Bool(value) => value.serialize(serializer),
            Scalar::Integer(value) => value.serialize(serializer),
            Scalar::Float(value) => value.serialize(serializer),
            Scalar::Text(text) => text.serialize(serializer),
        }
    }
}

impl Shown for Scalar {
    type Value = Self;

    fn row(value: &Self) -> impl Serialize {
        Bare(value)
    }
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
                Column::Scalars(cells) => Table::of_vertices::<Scalar>(graph, cells)?,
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
