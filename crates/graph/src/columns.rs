//! Columns of the vertex and edge tables, which a graph keeps as text until a program parses them.

use std::any::type_name;
use std::str::FromStr;

/// What stands between the cells of a *record*, the text that is kept of one row.
pub const CELL_SEPARATOR: char = '\0';

/// The type that a table gives its ids, and that a result gives them again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum IdType {
    /// None, as in CSV: they are integers if all look so.
    #[default]
    Unstated,
    /// Integers of one width.
    Integer {
        /// Whether they can be negative.
        signed: bool,
        /// 8, 16, 32 or 64.
        bits: u8,
    },
    /// Strings, even where they look like integers.
    Text,
    /// UUIDs of 16 bytes.
    Uuid,
}

impl IdType {
    /// The type for the ids of two columns together.
    pub fn shared_with(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Text, _) | (_, Self::Text) => Self::Text,
            _ => Self::Unstated,
        }
    }
}

/// The columns that are kept of one table.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Columns {
    /// Their names, in the order of a record's cells.
    pub names: Vec<String>,
    /// What the column of weights is called, if it was read: by its position, and by any name.
    pub weight: Vec<String>,
    /// Whether a number may have a comma for its point.
    pub decimal_comma: bool,
    /// The type of the ids.
    pub id_type: IdType,
}

impl Columns {
    /// Columns with these names.
    pub fn named(names: &[&str]) -> Self {
        Self { names: names.iter().map(|&name| name.into()).collect(), ..Self::default() }
    }

    /// The row that a record stands for.
    #[inline]
    pub fn row<'a>(&'a self, record: &'a str, weight: f64) -> Row<'a> {
        Row { columns: self, record, weight }
    }
}

/// What the input says about one vertex or edge.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    columns: &'a Columns,
    record: &'a str,
    weight: f64,
}

impl<'a> Row<'a> {
    /// An edge's weight, if the program asked for weights.
    #[inline]
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The text in a column that the program asked for.
    pub fn text(&self, column: &str) -> Result<&'a str, String> {
        let position = self.columns.names.iter().position(|name| name == column);
        let cell = position.and_then(|position| self.record.split(CELL_SEPARATOR).nth(position));
        cell.ok_or_else(|| format!("the program does not list {column:?} in VERTEX_COLUMNS or its edges' COLUMNS"))
    }

    /// The value in a column that the program asked for.
    pub fn get<T: FromStr>(&self, column: &str) -> Result<T, String> {
        let text = self.text(column)?;
        let with_point = || self.columns.decimal_comma.then(|| text.replace(',', ".").parse().ok()).flatten();
        let kind = type_name::<T>().rsplit("::").next().unwrap_or_default();
        text.parse()
            .ok()
            .or_else(with_point)
            .ok_or_else(|| format!("expected {kind} in the column {column:?}, found {text:?}"))
    }

    /// As [`Row::get`], but an empty cell is no value.
    pub fn optional<T: FromStr>(&self, column: &str) -> Result<Option<T>, String> {
        if self.text(column)?.is_empty() { Ok(None) } else { self.get(column).map(Some) }
    }
}
