//! Brings a table's cells to the leader, for a writer that must see them all.

use std::borrow::Cow;
use std::io::{BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use pregolya_exchange::{decode, encode};
use serde::{Deserialize, Serialize};

use super::pour::Spout;
use super::table::MakeRows;
use super::{Cell, Table};
use crate::{Cause, Error};

/// A cell in a form that can be read back.
#[derive(Serialize, Deserialize)]
enum Kept<'a> {
    Empty,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
    List(Vec<Kept<'a>>),
    Record(Vec<(String, Kept<'a>)>),
}

macro_rules! convert {
    ($from:ident => $to:ident) => {
        impl<'a> From<$from<'a>> for $to<'a> {
            fn from(cell: $from<'a>) -> Self {
                match cell {
                    $from::Empty => Self::Empty,
                    $from::Bool(value) => Self::Bool(value),
                    $from::Integer(number) => Self::Integer(number),
                    $from::Float(number) => Self::Float(number),
                    $from::Text(text) => Self::Text(text),
                    $from::List(cells) => Self::List(cells.into_iter().map(Self::from).collect()),
                    $from::Record(fields) => {
                        Self::Record(fields.into_iter().map(|(name, cell)| (name, cell.into())).collect())
                    }
                }
            }
        }
    };
}
convert!(Cell => Kept);
convert!(Kept => Cell);

impl Table<'_> {
    /// Gives `read` a table that has every row, at the leader alone. Rows from other processes wait on disk.
    pub fn gathered<T, E: From<Error>>(&self, read: impl FnOnce(&Table<'_>) -> Result<T, E>) -> Result<Option<T>, E> {
        let Some(exchange) = self.exchange().filter(|exchange| exchange.is_linked()) else {
            return read(self).map(Some);
        };
        let folder = std::env::temp_dir();
        let failed = |error| Cause::System(error).in_file(&std::env::temp_dir());
        let mut file = tempfile::tempfile().map_err(failed)?;
        Spout { sink: &mut file, name: &folder }.pour_table(self, |batch, bytes| {
            self.with_cells(batch, &mut |cells| {
                let kept = encode(&cells.iter().cloned().map(Kept::from).collect::<Vec<_>>())?;
                bytes.extend_from_slice(bytemuck::bytes_of(&[cells.len() / self.columns().len(), kept.len()]));
                bytes.extend(kept);
                Ok(())
            })
        })?;
        if !exchange.is_leader() {
            return Ok(None);
        }
        let (end, file) = (file.stream_position().map_err(failed)?, Arc::new(file));
        let (mut reader, mut offset, mut parts) = (BufReader::new(&*file), 0, Vec::new());
        reader.rewind().map_err(failed)?;
        while offset < end {
            let mut counts = [0usize; 2];
            reader.read_exact(bytemuck::bytes_of_mut(&mut counts)).map_err(failed)?;
            let ([rows, len], start, file) = (counts, offset + size_of_val(&counts) as u64, Arc::clone(&file));
            reader.seek_relative(len as i64).map_err(failed)?;
            offset = start + len as u64;
            let make: MakeRows<'_> = Box::new(move |_, take| {
                let mut bytes = vec![0; len];
                file.read_exact_at(&mut bytes, start).map_err(failed)?;
                take(&decode::<Vec<Kept<'_>>>(&bytes)?.into_iter().map(Cell::from).collect::<Vec<_>>())
            });
            parts.push((rows, make));
        }
        read(&Table::of_parts(None, (self.columns.clone(), self.types.clone()), self.rows(), parts)).map(Some)
    }
}
