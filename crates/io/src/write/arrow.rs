//! A table as Arrow's record batches, and as the files that are made of those.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::{
    BooleanBuilder, FixedSizeBinaryBuilder, Float64Builder, Int64Builder, LargeStringBuilder, UInt64Builder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::writer::FileWriter;
use arrow_schema::extension::Uuid;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;

use super::types::ColumnType;
use super::{Cell, Table};
use crate::{Cause, Error};

/// Batches end at multiples of this, wherever the partitions do, so that a file's bytes do not depend on those.
const BATCH_ROWS: usize = 1 << 17;

fn data_type(column: ColumnType) -> DataType {
    match column {
        ColumnType::Bool => DataType::Boolean,
        ColumnType::Integer { signed, bits } => {
            let widths = match signed {
                true => [DataType::Int8, DataType::Int16, DataType::Int32, DataType::Int64],
                false => [DataType::UInt8, DataType::UInt16, DataType::UInt32, DataType::UInt64],
            };
            widths
                .into_iter()
                .find(|width| width.primitive_width() == Some(usize::from(bits / 8)))
                .unwrap_or(DataType::Int64)
        }
        ColumnType::Float => DataType::Float64,
        ColumnType::Text => DataType::Utf8,
        ColumnType::Uuid => DataType::FixedSizeBinary(16),
    }
}

enum Builder {
    Bool(BooleanBuilder),
    Signed(Int64Builder),
    Unsigned(UInt64Builder),
    Float(Float64Builder),
    Text(LargeStringBuilder),
    Uuid(FixedSizeBinaryBuilder),
}

impl Builder {
    fn new(column: ColumnType, rows: usize) -> Self {
        match column {
            ColumnType::Bool => Self::Bool(BooleanBuilder::with_capacity(rows)),
            ColumnType::Integer { signed: true, .. } => Self::Signed(Int64Builder::with_capacity(rows)),
            ColumnType::Integer { signed: false, .. } => Self::Unsigned(UInt64Builder::with_capacity(rows)),
            ColumnType::Float => Self::Float(Float64Builder::with_capacity(rows)),
            ColumnType::Text => Self::Text(LargeStringBuilder::with_capacity(rows, 16 * rows)),
            ColumnType::Uuid => Self::Uuid(FixedSizeBinaryBuilder::with_capacity(rows, 16)),
        }
    }

    fn extend<'c>(&mut self, cells: impl Iterator<Item = &'c Cell<'c>>) -> Result<(), ArrowError> {
        let whole = |cell: &Cell<'_>| if let Cell::Integer(number) = *cell { Some(number) } else { None };
        match self {
            Self::Bool(column) => {
                column.extend(cells.map(|cell| (*cell != Cell::Empty).then(|| *cell == Cell::Bool(true))))
            }
            Self::Signed(column) => column.extend(cells.map(|cell| whole(cell).map(|number| number as i64))),
            Self::Unsigned(column) => column.extend(cells.map(|cell| whole(cell).map(|number| number as u64))),
            Self::Float(column) => column.extend(cells.map(|cell| match *cell {
                Cell::Float(number) => Some(number),
                _ => whole(cell).map(|number| number as f64),
            })),
            Self::Text(column) => cells.for_each(|cell| match cell {
                Cell::Empty => column.append_null(),
                Cell::Text(text) => column.append_value(text),
                other => column.append_value(other.to_string()),
            }),
            Self::Uuid(column) => {
                for cell in cells {
                    let Cell::Text(text) = cell else {
                        column.append_null();
                        continue;
                    };
                    column.append_value(
                        uuid::Uuid::try_parse(text).map_err(|error| ArrowError::ParseError(error.to_string()))?,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn finish(self, field: &Field) -> Result<ArrayRef, ArrowError> {
        let array: ArrayRef = match self {
            Self::Bool(mut column) => Arc::new(column.finish()),
            Self::Signed(mut column) => Arc::new(column.finish()),
            Self::Unsigned(mut column) => Arc::new(column.finish()),
            Self::Float(mut column) => Arc::new(column.finish()),
            Self::Text(mut column) => Arc::new(column.finish()),
            Self::Uuid(mut column) => Arc::new(column.finish()),
        };
        arrow_cast::cast(&array, field.data_type())
    }
}

fn unfit(error: ArrowError) -> Error {
    Error::Row(error.to_string())
}

impl Table<'_> {
    /// The names and types of the columns.
    pub fn schema(&self) -> SchemaRef {
        let fields = self.columns.iter().zip(&self.types).map(|(name, &column)| {
            let field = Field::new(name, data_type(column), true);
            if column == ColumnType::Uuid { field.with_extension_type(Uuid) } else { field }
        });
        Arc::new(Schema::new(fields.collect_vec()))
    }

    /// The rows that are in this process, as Arrow has them.
    pub fn record_batches(&self) -> Result<Vec<RecordBatch>, Error> {
        let mut all = Vec::new();
        self.for_each_record_batch(0..self.batches(), |batch| {
            all.push(batch);
            Ok(())
        })?;
        Ok(all)
    }

    fn for_each_record_batch(
        &self,
        batches: Range<usize>,
        mut take: impl FnMut(RecordBatch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut spans, mut filled) = (Vec::<Vec<_>>::new(), 0);
        for batch in batches {
            let mut rest = 0..self.batches[batch].1.len();
            while !rest.is_empty() {
                let len = rest.len().min(BATCH_ROWS - filled % BATCH_ROWS);
                spans.resize_with(filled / BATCH_ROWS + 1, Vec::new);
                spans[filled / BATCH_ROWS].push((batch, rest.start..rest.start + len));
                (rest.start, filled) = (rest.start + len, filled + len);
            }
        }
        let schema = self.schema();
        spans.chunks(4 * rayon::current_num_threads()).try_for_each(|wave| {
            let made: Vec<_> = wave.par_iter().map(|spans| self.record_batch(&schema, spans)).collect();
            made.into_iter().try_for_each(|batch| take(batch?))
        })
    }

    /// Takes some rows of each of some batches.
    fn record_batch(&self, schema: &SchemaRef, spans: &[(usize, Range<usize>)]) -> Result<RecordBatch, Error> {
        let (rows, width) = (spans.iter().map(|(_, rows)| rows.len()).sum(), self.columns.len());
        let mut builders = self.types.iter().map(|&column| Builder::new(column, rows)).collect_vec();
        for (batch, rows) in spans {
            self.with_cells(*batch, &mut |cells| {
                let cells = &cells[rows.start * width..rows.end * width];
                let mut columns = builders.iter_mut().enumerate();
                columns.try_for_each(|(at, builder)| builder.extend(cells[at..].iter().step_by(width))).map_err(unfit)
            })?;
        }
        let arrays = builders.into_iter().zip(schema.fields()).map(|(builder, field)| builder.finish(field));
        RecordBatch::try_new(Arc::clone(schema), arrays.try_collect().map_err(unfit)?).map_err(unfit)
    }
}

pub(super) fn write_ipc(table: &Table<'_>, batches: Range<usize>, sink: impl Write, name: &Path) -> Result<(), Error> {
    let failed = |error| match error {
        ArrowError::IoError(_, error) => Cause::System(error).in_file(name),
        other => unfit(other),
    };
    let mut writer = FileWriter::try_new_buffered(sink, &table.schema()).map_err(failed)?;
    table.for_each_record_batch(batches, |batch| writer.write(&batch).map_err(failed))?;
    writer.finish().map_err(failed)
}

pub(super) fn write_parquet(
    table: &Table<'_>,
    batches: Range<usize>,
    sink: impl Write + Send,
    name: &Path,
) -> Result<(), Error> {
    let failed = |error| {
        let error = match error {
            ParquetError::External(error) => error.downcast().map_or_else(io::Error::other, |error| *error),
            other => io::Error::other(other),
        };
        Cause::System(error).in_file(name)
    };
    // Ids are all different, so a dictionary would only be built and given up.
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_enabled(false);
    let mut writer = ArrowWriter::try_new(sink, table.schema(), Some(properties.build())).map_err(failed)?;
    table.for_each_record_batch(batches, |batch| writer.write(&batch).map_err(failed))?;
    writer.close().map(drop).map_err(failed)
}
