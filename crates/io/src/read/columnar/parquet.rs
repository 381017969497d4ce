//! Parquet, a row group at a time.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use super::{Batches, Groups, SLICE_ROWS, undecodable};
use crate::Cause;
use crate::storage::Object;

pub(super) struct ParquetFile {
    file: Object,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    pub fn open(file: Object) -> Result<Self, Cause> {
        let before = |end: u64, len: usize| file.bytes(end.wrapping_sub(len as u64), len);
        let tail = FooterTail::try_from(&before(file.len(), 8)?[..]).map_err(undecodable)?;
        if tail.is_encrypted_footer() {
            return Err(Cause::Unsupported("this Parquet file is encrypted; export it without encryption".into()));
        }
        let footer = before(file.len() - 8, tail.metadata_length())?;
        let footer = Arc::new(ParquetMetaDataReader::decode_metadata(&footer).map_err(undecodable)?);
        // What Arrow's writers add to the footer only says how they would hold the columns in memory.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let stored = ArrowReaderMetadata::try_new(Arc::clone(&footer), options.clone()).map_err(undecodable)?;
        let viewed = stored.schema().fields().iter().map(|field| match field.data_type() {
            DataType::Utf8 => Field::clone(field).with_data_type(DataType::Utf8View),
            _ => Field::clone(field),
        });
        let options = options.with_schema(Arc::new(Schema::new(viewed.collect::<Vec<_>>())));
        Ok(Self { file, metadata: ArrowReaderMetadata::try_new(footer, options).map_err(undecodable)? })
    }
}

impl Groups for ParquetFile {
    fn schema(&self) -> &SchemaRef {
        self.metadata.schema()
    }

    fn note_of_pandas(&self) -> Option<&String> {
        let notes = self.metadata.metadata().file_metadata().key_value_metadata()?;
        notes.iter().find(|note| note.key == "pandas")?.value.as_ref()
    }

    fn sizes(&self) -> Vec<(u64, u64)> {
        let groups = self.metadata.metadata().row_groups().iter();
        let bytes = |group: &parquet::file::metadata::RowGroupMetaData| {
            group.columns().iter().fold(0u64, |sum, column| sum.wrapping_add(column.compressed_size() as u64))
        };
        groups.map(|group| (group.num_rows() as u64, bytes(group))).collect()
    }

    fn decode(&self, group: usize, columns: &[usize]) -> Result<Batches<'_>, Cause> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let stored = self.metadata.metadata().row_group(group);
        let needed = stored.columns().iter().enumerate().filter(|&(leaf, _)| mask.leaf_included(leaf));
        let chunks = needed.map(|(_, column)| {
            let (start, len) = column.byte_range();
            Ok((start, self.file.bytes(start, len as usize)?))
        });
        let chunks = Chunks(chunks.collect::<Result<_, Cause>>()?, self.file.len());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(chunks, self.metadata.clone());
        let builder = builder.with_row_groups(vec![group]).with_projection(mask).with_batch_size(SLICE_ROWS);
        let (mut batches, mut missing) = (builder.build().map_err(undecodable)?, stored.num_rows());
        Ok(Box::new(std::iter::from_fn(move || match batches.next() {
            Some(batch) => Some(batch.inspect(|batch| missing -= batch.num_rows() as i64).map_err(undecodable)),
            None => (std::mem::take(&mut missing) != 0)
                .then(|| Err(undecodable("its rows are not as many as its footer says"))),
        })))
    }
}

/// The column chunks that are needed, each fetched in one piece, and the length of their file.
struct Chunks(Vec<(u64, Bytes)>, u64);

impl Chunks {
    fn from(&self, start: u64, least: usize) -> Result<Bytes, ParquetError> {
        let rest = |(first, bytes): &(u64, Bytes)| {
            let offset = start.checked_sub(*first)? as usize;
            (bytes.len().checked_sub(offset)? >= least).then(|| bytes.slice(offset..))
        };
        self.0.iter().find_map(rest).ok_or_else(|| ParquetError::EOF("a page lies outside its column".into()))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.1
    }
}

impl ChunkReader for Chunks {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.from(start, 1).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
