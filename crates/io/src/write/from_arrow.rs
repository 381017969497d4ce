//! A result that has been turned into record batches, as a table again.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Schema};
use itertools::Itertools;

use super::table::MakeRows;
use super::types::ColumnType;
use super::{Cell, Table};
use crate::Error;

impl<'a> Table<'a> {
    /// The table whose [`record_batches`](Self::record_batches) these are.
    pub fn of_record_batches(schema: &Schema, batches: &'a [RecordBatch]) -> Self {
        let names = schema.fields().iter().map(|field| field.name().clone()).collect();
        let types = schema.fields().iter().map(|field| column_type(field.data_type())).collect_vec();
        let parts = batches.iter().map(|batch| {
            let types = types.clone();
            let make: MakeRows<'a> = Box::new(move |rows, take| {
                let widen = |(column, &kind): (&ArrayRef, _)| widened(&column.slice(rows.start, rows.len()), kind);
                let columns: Vec<ArrayRef> = batch.columns().iter().zip(&types).map(widen).try_collect()?;
                let row = |row: usize| columns.iter().zip(&types).map(move |(column, &kind)| cell(column, kind, row));
                take(&(0..rows.len()).flat_map(row).collect_vec())
            });
            (batch.num_rows(), make)
        });
        let (parts, rows) = (parts.collect(), batches.iter().map(|batch| batch.num_rows() as u64).sum());
        Self::of_parts(None, (names, types), rows, parts)
    }
}

fn column_type(data_type: &DataType) -> ColumnType {
    match data_type {
        DataType::Boolean => ColumnType::Bool,
        DataType::Float64 => ColumnType::Float,
        DataType::FixedSizeBinary(16) => ColumnType::Uuid,
        whole if whole.is_integer() => ColumnType::Integer {
            signed: whole.is_signed_integer(),
            bits: 8 * whole.primitive_width().unwrap_or(8) as u8,
        },
        _ => ColumnType::Text,
    }
}

fn widened(column: &ArrayRef, kind: ColumnType) -> Result<ArrayRef, Error> {
    let wide = match kind {
        ColumnType::Integer { signed: true, .. } => &DataType::Int64,
        ColumnType::Integer { signed: false, .. } => &DataType::UInt64,
        ColumnType::Text => &DataType::Utf8,
        _ => column.data_type(),
    };
    arrow_cast::cast(column, wide).map_err(|error| Error::Row(error.to_string()))
}

fn cell(column: &ArrayRef, kind: ColumnType, row: usize) -> Cell<'_> {
    match kind {
        _ if column.is_null(row) => Cell::Empty,
        ColumnType::Bool => Cell::Bool(column.as_boolean().value(row)),
        ColumnType::Integer { signed: true, .. } => Cell::Integer(column.as_primitive::<Int64Type>().value(row).into()),
        ColumnType::Integer { signed: false, .. } => {
            Cell::Integer(column.as_primitive::<UInt64Type>().value(row).into())
        }
        ColumnType::Float => Cell::Float(column.as_primitive::<Float64Type>().value(row)),
        ColumnType::Text => Cell::Text(column.as_string::<i32>().value(row).into()),
        ColumnType::Uuid => uuid::Uuid::from_slice(column.as_fixed_size_binary().value(row))
            .map_or(Cell::Empty, |id| Cell::Text(id.to_string().into())),
    }
}
