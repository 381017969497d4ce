//! Brings bytes from where they are made to the one process that writes them, in order.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use itertools::Itertools;
use pregolya_exchange::{Exchange, lock};
use pregolya_graph::Buffer;
use rayon::prelude::*;

use crate::{Cause, Error};

/// The most that the coordinator holds at a time.
const WAVE_BYTES: usize = 4 << 20;
/// How many batches a thread makes for one turn at writing.
const BATCHES_A_TURN: usize = 4;

/// Where bytes go, and what an error calls that.
pub(crate) struct Spout<'a> {
    pub sink: &'a mut (dyn Write + Send),
    pub name: &'a Path,
}

impl Spout<'_> {
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.sink.write_all(bytes).map_err(|error| Cause::from(error).in_file(self.name))
    }

    /// Writes the slices of every partition at the leader. Takes those of each hosted one.
    pub fn pour(&mut self, exchange: &Exchange, own: &[Vec<&[u8]>]) -> Result<(), Error> {
        if !exchange.is_linked() {
            return own.iter().flatten().try_for_each(|bytes| self.write(bytes));
        }
        let lens =
            exchange.all_gather(own.iter().map(|slices| slices.iter().map(|slice| slice.len()).sum::<usize>()))?;
        for (partition, len) in lens.into_iter().enumerate() {
            let mut slices = own.get(partition.wrapping_sub(exchange.hosted().start)).into_iter().flatten();
            let mut rest: &[u8] = &[];
            for _ in 0..len.div_ceil(WAVE_BYTES) {
                let mut wave = Vec::new();
                while wave.len() < WAVE_BYTES {
                    let Some(slice) = Some(rest).filter(|rest| !rest.is_empty()).or_else(|| slices.next().copied())
                    else {
                        break;
                    };
                    let (now, later) = slice.split_at(slice.len().min(WAVE_BYTES - wave.len()));
                    wave.extend_from_slice(now);
                    rest = later;
                }
                let parts = exchange.hosted().map(|_| Buffer::from(std::mem::take(&mut wave)));
                exchange.decide(parts, |a, b| if a.is_empty() { b } else { a }, |wave| self.write(&wave))?;
            }
        }
        Ok(())
    }

    /// Writes what `render` appends for each of some batches. All threads render, and take turns to write.
    pub fn take_turns(
        &mut self,
        batches: std::ops::Range<usize>,
        render: impl Fn(usize, &mut Vec<u8>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let claimed = AtomicUsize::new(batches.start);
        // The spout, and the batch whose turn it is, until a thread fails.
        let turn = (Mutex::new((self, Some(batches.start))), Condvar::new());
        (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).try_for_each(|_| {
            let _release = EndOnPanic(&turn);
            let mut bytes = Vec::new();
            loop {
                let first = claimed.fetch_add(BATCHES_A_TURN, Relaxed);
                if first >= batches.end {
                    return Ok(());
                }
                bytes.clear();
                let rendered =
                    (first..batches.end.min(first + BATCHES_A_TURN)).try_for_each(|batch| render(batch, &mut bytes));
                let waited = turn.1.wait_while(lock(&turn.0), |(_, next)| next.is_some_and(|next| next != first));
                let (spout, next) = &mut *waited.unwrap_or_else(PoisonError::into_inner);
                if next.is_none() {
                    return Ok(());
                }
                let written = rendered.and_then(|()| spout.write(&bytes));
                *next = written.is_ok().then_some(first + BATCHES_A_TURN);
                turn.1.notify_all();
                written?;
            }
        })
    }

    /// Writes what `render` appends for each batch of a table, wherever that is.
    pub fn pour_table(
        &mut self,
        table: &super::Table<'_>,
        render: impl Fn(usize, &mut Vec<u8>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let Some(exchange) = table.exchange().filter(|exchange| exchange.is_linked()) else {
            return self.take_turns(0..table.batches(), render);
        };
        let rendered = exchange.each(0..exchange.hosted().len(), |part| {
            let batches = table.batches_of(part).into_par_iter().map(|batch| {
                let mut bytes = Vec::new();
                render(batch, &mut bytes).map(|()| bytes)
            });
            batches.collect::<Result<Vec<_>, Error>>()
        })?;
        self.pour(exchange, &rendered.iter().map(|batches| batches.iter().map(Vec::as_slice).collect()).collect_vec())
    }
}

/// Keeps the other threads from waiting for ever for the turn of one whose user code panicked.
struct EndOnPanic<'a, S>(&'a (Mutex<(S, Option<usize>)>, Condvar));

impl<S> Drop for EndOnPanic<'_, S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.0).1 = None;
            self.0.1.notify_all();
        }
    }
}
