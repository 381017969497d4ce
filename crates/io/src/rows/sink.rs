//! Rows from a reader of the user's own, checked as a file's would be.

use pregolya_graph::{CELL_SEPARATOR, Columns, IdRef, parse_integer};

use super::{MAX_ID_BYTES, RowWriter, Shape, usable_weight};
use crate::Cause;

/// Takes the edges and vertices of a graph. An id is a `&str` or an integer.
pub struct Sink<'a> {
    edges: RowWriter<'a>,
    vertices: RowWriter<'a>,
    shape: &'a Shape,
}

impl<'a> Sink<'a> {
    pub(super) fn new(edges: RowWriter<'a>, vertices: RowWriter<'a>, shape: &'a Shape) -> Self {
        Self { edges, vertices, shape }
    }

    /// The columns whose cells [`Sink::vertex`] takes.
    pub fn vertex_columns(&self) -> &'a [String] {
        &self.shape.columns[0].names
    }

    /// The columns whose cells [`Sink::edge`] takes.
    pub fn edge_columns(&self) -> &'a [String] {
        &self.shape.columns[1].names
    }

    /// Adds an edge. If weights are used, its weight must be finite and not negative.
    pub fn edge<'i>(
        &mut self,
        source: impl Into<IdRef<'i>>,
        target: impl Into<IdRef<'i>>,
        weight: f64,
        cells: &[&str],
    ) -> Result<(), Cause> {
        let weight = if self.shape.weighted {
            usable_weight(weight).ok_or_else(|| Cause::BadWeight(weight.to_string()))?
        } else {
            1.0
        };
        let record = record(cells, &self.shape.columns[1])?;
        self.edges.push_parsed([parsed(source.into())?, parsed(target.into())?], weight, record.as_deref());
        Ok(())
    }

    /// Adds a row of the vertex table, which must then list every endpoint once.
    pub fn vertex<'i>(&mut self, id: impl Into<IdRef<'i>>, cells: &[&str]) -> Result<(), Cause> {
        let record = record(cells, &self.shape.columns[0])?;
        self.vertices.push_parsed([parsed(id.into())?; 2], 1.0, record.as_deref());
        Ok(())
    }
}

#[inline]
fn parsed(id: IdRef<'_>) -> Result<(&[u8], Option<i128>), Cause> {
    match id {
        IdRef::Integer(number) if (i64::MIN.into()..=u64::MAX.into()).contains(&number) => Ok((&[], Some(number))),
        IdRef::Integer(number) => Err(Cause::Unsupported(format!("the id {number} is past 64 bits; give it as text"))),
        IdRef::Text("") => Err(Cause::EmptyId(String::new())),
        IdRef::Text(text) if text.len() > MAX_ID_BYTES => Err(Cause::IdTooLong),
        IdRef::Text(text) => Ok((text.as_bytes(), parse_integer(text.as_bytes()))),
    }
}

#[inline]
fn record(cells: &[&str], columns: &Columns) -> Result<Option<String>, Cause> {
    if columns.names.is_empty() {
        return Ok(None);
    }
    let record = cells.join(CELL_SEPARATOR.encode_utf8(&mut [0; 4]));
    if cells.is_empty() || record.split(CELL_SEPARATOR).count() != columns.names.len() {
        return Err(Cause::Columns(format!("expected a cell for each of {:?}, found {cells:?}", columns.names)));
    }
    Ok(Some(record))
}
