//! Arrow IPC, as a file or a stream, a record batch at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow_ipc::{MessageHeader, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use pregolya_exchange::lock;

use super::{Batches, Groups, undecodable};
use crate::Cause;
use crate::storage::Object;

const CONTINUATION: [u8; 4] = [0xff; 4];

/// A message whose body has not been read.
struct Envelope {
    metadata: Bytes,
    body: (u64, u64),
}

impl Envelope {
    /// Nothing, at the mark that ends a stream.
    fn at(file: &Object, start: u64) -> Result<Option<Self>, Cause> {
        let prefix = file.bytes(start, 8)?;
        let (skipped, len) = if prefix[..4] == CONTINUATION { (8, &prefix[4..]) } else { (4, &prefix[..4]) };
        let len: u32 = bytemuck::pod_read_unaligned(len);
        if len == 0 {
            return Ok(None);
        }
        let metadata = file.bytes(start + skipped, len as usize)?;
        let body =
            (start + skipped + u64::from(len), root_as_message(&metadata).map_err(undecodable)?.bodyLength() as u64);
        let fits = body.1 <= file.len() - body.0;
        fits.then_some(Some(Self { metadata, body })).ok_or_else(|| undecodable("a message runs past its end"))
    }

    fn message(&self) -> Result<arrow_ipc::Message<'_>, Cause> {
        root_as_message(&self.metadata).map_err(undecodable)
    }

    fn body(&self, file: &Object) -> Result<Buffer, Cause> {
        file.bytes(self.body.0, self.body.1 as usize).map(Buffer::from)
    }
}

type Dictionaries = HashMap<i64, ArrayRef>;

pub(super) struct IpcFile {
    file: Object,
    schema: SchemaRef,
    dictionaries: Vec<Envelope>,
    /// Each with its rows, and how many dictionaries come before it.
    batches: Vec<(Envelope, u64, usize)>,
    /// So many dictionaries, decoded.
    decoded: Mutex<(usize, Dictionaries)>,
}

impl IpcFile {
    pub fn open(file: Object) -> Result<Self, Cause> {
        let (schema, envelopes) =
            if file.bytes(0, 6)? == b"ARROW1"[..] { envelopes_of_file(&file)? } else { envelopes_of_stream(&file)? };
        let (mut dictionaries, mut batches) = (Vec::new(), Vec::new());
        for envelope in envelopes {
            match envelope.message()?.header_as_record_batch().map(|batch| batch.length() as u64) {
                Some(rows) => batches.push((envelope, rows, dictionaries.len())),
                None => dictionaries.push(envelope),
            }
        }
        Ok(Self { file, schema, dictionaries, batches, decoded: Mutex::default() })
    }

    /// The dictionaries as they are after the first `count`.
    fn dictionaries(&self, count: usize) -> Result<Dictionaries, Cause> {
        let (done, decoded) = &mut *lock(&self.decoded);
        if *done > count {
            (*done, *decoded) = Default::default();
        }
        for envelope in &self.dictionaries[*done..count] {
            let message = envelope.message()?;
            let batch =
                message.header_as_dictionary_batch().ok_or_else(|| undecodable("a message is of no known kind"))?;
            read_dictionary(&envelope.body(&self.file)?, batch, &self.schema, decoded, &message.version())
                .map_err(undecodable)?;
            *done += 1;
        }
        Ok(decoded.clone())
    }
}

fn schema_of(stored: Option<arrow_ipc::Schema<'_>>) -> Result<SchemaRef, Cause> {
    let stored = stored.filter(|schema| schema.endianness().equals_to_target_endianness());
    try_fb_to_schema(stored.ok_or_else(|| undecodable("it has no little-endian schema"))?)
        .map(Arc::new)
        .map_err(undecodable)
}

fn envelopes_of_file(file: &Object) -> Result<(SchemaRef, Vec<Envelope>), Cause> {
    let end = file.len().wrapping_sub(10);
    let len = read_footer_length(bytemuck::pod_read_unaligned(&file.bytes(end, 10)?)).map_err(undecodable)?;
    let footer = file.bytes(end.wrapping_sub(len as u64), len)?;
    let footer = root_as_footer(&footer).map_err(undecodable)?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let envelopes =
        blocks.map(|block| Envelope::at(file, block.offset() as u64)?.ok_or_else(|| undecodable("a block is empty")));
    Ok((schema_of(footer.schema())?, envelopes.collect::<Result<_, _>>()?))
}

/// The format lets a stream end without its mark, but then one that is cut short would look whole.
fn envelopes_of_stream(file: &Object) -> Result<(SchemaRef, Vec<Envelope>), Cause> {
    let (mut envelopes, mut start) = (Vec::new(), 0);
    while let Some(envelope) = Envelope::at(file, start)? {
        start = envelope.body.0 + envelope.body.1;
        envelopes.push(envelope);
    }
    if start + 8 < file.len() {
        return Err(undecodable("more follows the end of its stream"));
    }
    let first = envelopes.first().map(Envelope::message).transpose()?;
    let first = first.filter(|message| message.header_type() == MessageHeader::Schema);
    let schema = schema_of(first.and_then(|message| message.header_as_schema()))?;
    Ok((schema, envelopes.split_off(1)))
}

impl Groups for IpcFile {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn sizes(&self) -> Vec<(u64, u64)> {
        self.batches.iter().map(|(envelope, rows, _)| (*rows, envelope.body.1)).collect()
    }

    fn decode(&self, group: usize, columns: &[usize]) -> Result<Batches<'_>, Cause> {
        let (envelope, _, dictionaries) = &self.batches[group];
        let (message, dictionaries) = (envelope.message()?, self.dictionaries(*dictionaries)?);
        let (body, schema) = (envelope.body(&self.file)?, Arc::clone(&self.schema));
        let decode = |batch| read_record_batch(&body, batch, schema, &dictionaries, Some(columns), &message.version());
        Ok(Box::new(message.header_as_record_batch().map(decode).map(|batch| batch.map_err(undecodable)).into_iter()))
    }
}
