//! A table that is in memory already.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, SchemaRef};

use super::{Batches, Groups, undecodable};
use crate::Cause;

/// Threads and workers take so many rows at a time.
const GROUP_ROWS: usize = 1 << 18;

/// A table in memory, which is read as a file of Arrow IPC would be. Clones share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    schema: SchemaRef,
    groups: Arc<[RecordBatch]>,
}

impl Frame {
    /// The table of some batches, which all have this schema.
    pub fn new(schema: SchemaRef, batches: &[RecordBatch]) -> Self {
        let groups = batches.iter().flat_map(|batch| {
            let rows = batch.num_rows();
            (0..rows).step_by(GROUP_ROWS).map(move |first| batch.slice(first, GROUP_ROWS.min(rows - first)))
        });
        Self { schema, groups: groups.collect() }
    }

    /// Writes it as a stream of Arrow IPC.
    pub fn write(&self, sink: impl Write) -> Result<(), ArrowError> {
        let mut writer = StreamWriter::try_new_buffered(sink, &self.schema)?;
        for group in self.groups.iter() {
            // A slice of views would take all the text of its batch along.
            let compact = |column: &arrow_array::ArrayRef| match arrow_array::cast::AsArray::as_string_view_opt(column)
            {
                Some(views) => Arc::new(views.gc()) as arrow_array::ArrayRef,
                None => Arc::clone(column),
            };
            writer.write(&RecordBatch::try_new(
                Arc::clone(&self.schema),
                group.columns().iter().map(compact).collect(),
            )?)?;
        }
        writer.finish()
    }
}

impl Groups for Frame {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn sizes(&self) -> Vec<(u64, u64)> {
        self.groups.iter().map(|group| (group.num_rows() as u64, 0)).collect()
    }

    fn decode(&self, group: usize, columns: &[usize]) -> Result<Batches<'_>, Cause> {
        Ok(Box::new(std::iter::once(self.groups[group].project(columns).map_err(undecodable))))
    }
}
