//! Puts a round's parcels together, whatever comes twice or too early.

use std::collections::BTreeMap;

use bytes::Bytes;
use pregolya_exchange::{Delivered, Error, Open};

use crate::protocol::Label;

#[derive(Default)]
pub(super) struct Arrivals {
    unopened: Vec<(Label, Bytes)>,
    /// By sender and receiver.
    streams: BTreeMap<(usize, usize), Stream>,
    /// How many of those are whole.
    pub whole: usize,
}

struct Stream {
    delivered: Delivered,
    parcels: usize,
    is_whole: bool,
}

impl Arrivals {
    pub fn add(&mut self, label: Label, bytes: Bytes) {
        self.unopened.push((label, bytes));
    }

    /// Decodes what has come for the round at this position.
    pub fn open(&mut self, position: u64, open: Open) -> Result<(), Error> {
        for (Label { from, to, index, last, has_batch, position: of }, bytes) in
            self.unopened.extract_if(.., |(label, _)| label.position <= position)
        {
            let new = || Stream { delivered: Delivered { from, to, batches: Vec::new() }, parcels: 0, is_whole: false };
            let stream = (of == position).then(|| self.streams.entry((from, to)).or_insert_with(new));
            if let Some(stream) = stream.filter(|stream| !stream.is_whole && stream.parcels == index) {
                stream.delivered.batches.extend(has_batch.then(|| open(&bytes)).transpose()?);
                (stream.parcels, stream.is_whole) = (index + 1, last);
                self.whole += usize::from(last);
            }
        }
        Ok(())
    }

    /// Forgets what is not whole: its sender may be started again, and cut the same into other batches.
    pub fn drop_partial(&mut self) {
        self.unopened.clear();
        self.streams.retain(|_, stream| stream.is_whole);
    }

    pub fn take(&mut self) -> Vec<Delivered> {
        self.whole = 0;
        std::mem::take(&mut self.streams).into_values().map(|stream| stream.delivered).collect()
    }
}
