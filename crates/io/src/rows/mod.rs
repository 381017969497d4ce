//! The rows that one partition has read, before any vertex has a number.
//!
//! An id that is a small integer stands for itself. Any other is swapped for a token, so that an edge is always two
//! `u32`s.

mod chunks;
mod interner;
mod key;
mod numbers;
mod sides;
mod sink;
mod tables;
mod texts;

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

use pregolya_exchange::{Exchange, lock};
use pregolya_graph::{EdgeChunk, is_weight, parse_integer};

use self::chunks::ChunkWriter;
use self::interner::{Interner, Requests};
pub use self::numbers::NumberedRows;
pub use self::sides::SIDES;
pub use self::sink::Sink;
pub use self::tables::{Repairs, Shape, Tables};
use crate::{Cause, Error, ReadOptions};

/// The longest id.
pub const MAX_ID_BYTES: usize = 1 << 16;

/// A writer hands on its rows when it has this many, while they are still in cache.
const BATCH: usize = 1 << 13;

/// Edges between ids. Many threads can add to it at once.
#[derive(Default)]
pub struct Rows {
    weighted: bool,
    interner: Interner,
    stored: Mutex<Stored>,
    /// How many bad rows have been dropped, if they are.
    dropped: Option<AtomicU64>,
    weights_optional: bool,
    signs: AtomicU8,
    /// The vertices, of a format that lists them among its edges.
    listed: OnceLock<Box<Rows>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Sign {
    DecimalComma = 1,
    DecimalPoint = 2,
    /// A weight that was optional is of no use, and its row is missing.
    BadWeight = 4,
}

#[derive(Default)]
struct Stored {
    /// What writers have left for the next, so that many small files still fill large chunks.
    idle: Vec<[ChunkWriter; 2]>,
    small: Vec<EdgeChunk>,
    largest_small: u32,
    tokens: Vec<EdgeChunk>,
}

impl Rows {
    /// No rows yet. Weights are kept only if `weighted`.
    pub fn new(weighted: bool) -> Self {
        Self { weighted, ..Self::default() }
    }

    pub(crate) fn tolerating(self, options: &ReadOptions) -> Self {
        Self {
            dropped: options.drop_bad_rows.then(AtomicU64::default),
            weights_optional: options.weights_optional,
            ..self
        }
    }

    /// Notes something that only all rows together can settle.
    #[inline]
    pub(crate) fn note(&self, sign: Sign) {
        if self.signs.load(Relaxed) & sign as u8 == 0 {
            self.signs.fetch_or(sign as u8, Relaxed);
        }
    }

    /// Whether each of these has been noted in any partition.
    pub(crate) fn have(exchange: &Exchange, rows: &[Self], signs: &[Sign]) -> Result<bool, Error> {
        let noted = exchange.all_reduce(rows.iter().map(|rows| rows.signs.load(Relaxed)), |a, b| a | b)?;
        Ok(signs.iter().all(|&sign| noted & sign as u8 != 0))
    }

    /// What all writers have stored.
    fn settled(&self) -> MutexGuard<'_, Stored> {
        let mut stored = lock(&self.stored);
        for [mut small, mut tokens] in std::mem::take(&mut stored.idle) {
            stored.small.extend(small.finish());
            stored.tokens.extend(tokens.finish());
        }
        stored
    }

    /// How many bad rows were left out.
    pub fn dropped(&self) -> u64 {
        self.dropped.as_ref().map_or(0, |dropped| dropped.load(Relaxed))
    }

    pub(crate) fn listed(&self) -> &Self {
        self.listed.get_or_init(Box::default)
    }

    pub(crate) fn take_listed(&mut self) -> Self {
        *self.listed.take().unwrap_or_default()
    }

    /// A writer for one thread. Its rows are stored by the time it is dropped.
    pub(crate) fn writer(&self) -> RowWriter<'_> {
        let [small, tokens] = lock(&self.stored).idle.pop().unwrap_or_else(|| [self.weighted; 2].map(ChunkWriter::new));
        RowWriter { rows: self, small, largest_small: 0, tokens, requests: Requests::default() }
    }

    /// How many rows there are.
    pub fn count(&self) -> u64 {
        let stored = self.settled();
        stored.small.iter().chain(&stored.tokens).map(|chunk| chunk.ends.len() as u64).sum()
    }

    /// Whether an id occurs.
    pub fn contains(&self, id: &[u8]) -> bool {
        let (mut requests, integer) = (Requests::default(), parse_integer(id));
        request(&mut requests, &self.interner, id, integer);
        let among_small = |id| self.settled().small.iter().any(|chunk| chunk.ends.as_flattened().contains(&id));
        self.interner.contains(&requests) || small(integer).is_some_and(among_small)
    }

    /// Whether every id is a canonical integer.
    pub fn all_integers(&self) -> bool {
        !self.interner.has_text()
    }
}

/// Adds rows to a [`Rows`] from one thread.
pub(crate) struct RowWriter<'a> {
    rows: &'a Rows,
    small: ChunkWriter,
    largest_small: u32,
    tokens: ChunkWriter,
    requests: Requests,
}

impl<'a> RowWriter<'a> {
    pub(crate) fn rows(&self) -> &'a Rows {
        self.rows
    }

    /// Counts a row as dropped, if that is asked for and the fault is the row's alone; or else fails.
    #[cold]
    pub(crate) fn bad_row(&self, cause: Cause) -> Result<(), Cause> {
        match (&self.rows.dropped, cause) {
            (_, Cause::BadWeight(_)) if self.rows.weights_optional => {
                self.rows.note(Sign::BadWeight);
                Ok(())
            }
            (Some(dropped), Cause::FieldCount { .. } | Cause::EmptyId(_) | Cause::BadWeight(_) | Cause::BadRow(_)) => {
                dropped.fetch_add(1, Relaxed);
                Ok(())
            }
            (_, cause) => Err(cause),
        }
    }

    /// Adds an edge whose ids are known to be UTF-8 and not empty, and whose weight is known to be usable.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        source: &[u8],
        target: &[u8],
        weight: f64,
        record: Option<&str>,
    ) -> Result<(), Cause> {
        if source.len().max(target.len()) > MAX_ID_BYTES {
            return Err(Cause::IdTooLong);
        }
        self.push_parsed([(source, parse_integer(source)), (target, parse_integer(target))], weight, record);
        Ok(())
    }

    /// Each end is an integer, or else its text.
    #[inline(always)]
    fn push_parsed(&mut self, [source, target]: [(&[u8], Option<i128>); 2], weight: f64, record: Option<&str>) {
        if let (Some(source), Some(target)) = (small(source.1), small(target.1)) {
            record.into_iter().for_each(|record| self.small.push_record(record));
            return self.push_small([source, target], weight);
        }
        request(&mut self.requests, &self.rows.interner, source.0, source.1);
        request(&mut self.requests, &self.rows.interner, target.0, target.1);
        record.into_iter().for_each(|record| self.tokens.push_record(record));
        self.tokens.push([0, 0], weight);
        if self.tokens.pending().len() == BATCH {
            self.flush_tokens();
        }
    }

    #[inline(always)]
    pub(crate) fn push_integers(&mut self, ends: [impl Into<i128>; 2], weight: f64) {
        self.push_parsed(ends.map(|id| (&[][..], Some(id.into()))), weight, None);
    }

    #[inline]
    pub(crate) fn push_small(&mut self, ends: [u32; 2], weight: f64) {
        self.small.push(ends, weight);
        if self.small.pending().len() >= BATCH {
            self.flush_small();
        }
    }

    /// Adds edges that have no weights.
    #[inline]
    pub(crate) fn extend_small(&mut self, edges: impl Iterator<Item = [u32; 2]>) {
        self.small.extend(edges);
        if self.small.pending().len() >= BATCH {
            self.flush_small();
        }
    }

    fn flush_small(&mut self) {
        self.largest_small = self.small.pending().as_flattened().iter().fold(self.largest_small, |a, &b| a.max(b));
        self.small.flush();
    }

    fn flush_tokens(&mut self) {
        self.rows.interner.resolve(&mut self.requests, self.tokens.pending().as_flattened_mut());
        self.tokens.flush();
    }
}

impl Drop for RowWriter<'_> {
    fn drop(&mut self) {
        self.flush_small();
        self.flush_tokens();
        let mut stored = lock(&self.rows.stored);
        stored.idle.push([&mut self.small, &mut self.tokens].map(std::mem::take));
        stored.largest_small = stored.largest_small.max(self.largest_small);
    }
}

/// The weight, with −0 made 0, if it is finite and not negative.
#[inline]
pub(crate) fn usable_weight(weight: f64) -> Option<f64> {
    is_weight(weight).then_some(weight + 0.0)
}

#[inline(always)]
fn small(integer: Option<i128>) -> Option<u32> {
    integer?.try_into().ok()
}

#[inline(always)]
fn request(requests: &mut Requests, interner: &Interner, id: &[u8], integer: Option<i128>) {
    match integer {
        Some(integer) => requests.push_integer(interner, integer),
        None => requests.push_text(interner, id),
    }
}
