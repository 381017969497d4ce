//! Turns Arrow's arrays into rows.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringViewArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions, array_value_to_string};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{DataType, Field};
use itertools::Itertools;
use pregolya_graph::IdType;

use super::undecodable;
use crate::Cause;
use crate::read::columns::Columns;
use crate::rows::{RowWriter, usable_weight};

/// The type of the values, under any dictionary or runs.
fn plain(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain(values),
        DataType::RunEndEncoded(_, values) => plain(values.data_type()),
        other => other,
    }
}

/// Refuses a column that cannot hold ids.
pub(super) fn id_type(field: &Field) -> Result<IdType, Cause> {
    let refuse =
        |why: &str| Err(Cause::Columns(format!("the column {:?} is {}, {why}", field.name(), field.data_type())));
    match plain(field.data_type()) {
        whole if whole.is_integer() => Ok(IdType::Integer {
            signed: whole.is_signed_integer(),
            bits: 8 * whole.primitive_width().unwrap_or(8) as u8,
        }),
        DataType::FixedSizeBinary(16) => Ok(IdType::Uuid),
        DataType::Decimal128(_, 0) | DataType::Null => Ok(IdType::Unstated),
        float if float.is_floating() => {
            refuse("which may have rounded its ids; cast it to integers, or choose other columns with --src and --dst")
        }
        nested if nested.is_nested() => refuse("which cannot hold ids; choose other columns with --src and --dst"),
        _ => Ok(IdType::Text),
    }
}

fn strictly(array: &dyn Array, to: &DataType) -> Result<ArrayRef, Cause> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
        .map_err(|error| Cause::Columns(format!("a column of {} cannot be read as {to}: {error}", array.data_type())))
}

/// The cells of a column as they would stand in CSV.
fn texts(array: &dyn Array) -> Result<StringViewArray, Cause> {
    Ok(match plain(array.data_type()) {
        uuid @ DataType::FixedSizeBinary(16) => {
            let spell = |bytes: &[u8]| uuid::Uuid::from_slice(bytes).ok().map(|id| id.to_string());
            strictly(array, uuid)?.as_fixed_size_binary().iter().map(|bytes| spell(bytes?)).collect()
        }
        nested if nested.is_nested() => {
            let cells = ArrayFormatter::try_new(array, &FormatOptions::default()).map_err(undecodable)?;
            (0..array.len()).map(|row| cells.value(row).try_to_string().map(Some)).try_collect().map_err(undecodable)?
        }
        _ => strictly(array, &DataType::Utf8View)?.as_string_view().clone(),
    })
}

/// The column, if all of it is integers that fit.
fn integers(array: &dyn Array) -> Option<Int64Array> {
    let cast = plain(array.data_type()).is_integer().then(|| cast(array, &DataType::Int64).ok())??;
    (cast.null_count() == 0).then(|| cast.as_primitive::<Int64Type>().clone())
}

/// Adds a batch that has so many rows of its table before it.
pub(super) fn push_rows(
    batch: &RecordBatch,
    columns: &Columns,
    before: u64,
    writer: &mut RowWriter<'_>,
) -> Result<(), Cause> {
    let as_floats = |column: usize| {
        let floats =
            cast(batch.column(column), &DataType::Float64).map(|floats| floats.as_primitive::<Float64Type>().clone());
        (batch.column(column), floats.unwrap_or_else(|_| Float64Array::new_null(batch.num_rows())))
    };
    let weights = columns.weight.map(as_floats);
    let weight = |row: usize| match &weights {
        None => Ok(1.0),
        Some((column, floats)) => usable_weight(floats.value(row))
            .filter(|_| floats.is_valid(row))
            .ok_or_else(|| Cause::BadWeight(array_value_to_string(column, row).unwrap_or_default())),
    };
    let refuse = |writer: &mut RowWriter<'_>, row: usize, cause| {
        writer.bad_row(cause).map_err(|cause| Cause::InRow(before + row as u64 + 1, Box::new(cause)))
    };
    if columns.kept.is_empty()
        && !columns.is_compound()
        && let [Some(sources), Some(targets)] = columns.ends.map(|end| integers(batch.column(end)))
    {
        let (sources, targets) = (sources.values(), targets.values());
        if weights.is_none() && sources.iter().chain(targets.iter()).fold(0, |bits, id| bits | id) >> 32 == 0 {
            writer.extend_small(
                sources.iter().zip(targets.iter()).map(|(&source, &target)| [source as u32, target as u32]),
            );
            return Ok(());
        }
        for (row, (&source, &target)) in sources.iter().zip(targets.iter()).enumerate() {
            match weight(row) {
                Ok(weight) => writer.push_integers([source, target], weight),
                Err(cause) => refuse(writer, row, cause)?,
            }
        }
        return Ok(());
    }
    let is_text = |column: &usize| columns.of_ids().contains(column) || columns.kept.contains(column);
    let texts: Vec<_> =
        (0..batch.num_columns()).map(|at| is_text(&at).then(|| texts(batch.column(at))).transpose()).try_collect()?;
    let mut record = String::new();
    for row in 0..batch.num_rows() {
        let cell = |column: usize| {
            Cow::from(
                texts[column]
                    .as_ref()
                    .filter(|texts| texts.is_valid(row))
                    .map_or("", |texts| texts.value(row))
                    .as_bytes(),
            )
        };
        let mut push = || match columns.ids(cell) {
            [source, target] if source.is_empty() || target.is_empty() => Err(Cause::EmptyId(
                columns.of_ids().map(|at| String::from_utf8_lossy(&cell(at)).into_owned()).join(","),
            )),
            [source, target] => writer.push(&source, &target, weight(row)?, columns.record(cell, &mut record)?),
        };
        push().or_else(|cause| refuse(writer, row, cause))?;
    }
    Ok(())
}
