//! Shares the pieces of a text file among partitions and threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pregolya_exchange::{Exchange, lock};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::fields::{Separator, Text};
use super::part::Scanned;
use super::pieces::{Pieces, Sequence, Split};
use super::source::{Failure, Piece, Place, Source};
use crate::rows::RowWriter;
use crate::{Cause, Error, Rows};

/// How the lines of a file become rows.
pub(super) trait Lines: Sync {
    /// Whether a record means something by its number, so that pieces must be told how many came before.
    const NUMBERED: bool = false;

    /// How many records some lines hold, if they are numbered.
    fn count(&self, _text: Text<'_>) -> u64 {
        0
    }

    fn parse(&self, piece: Piece<'_>, records_before: u64, writer: &mut RowWriter<'_>) -> Result<(), Failure>;
}

/// The part of a file that holds its rows.
pub(super) struct Body {
    pub start: Place,
    pub separator: Separator,
    pub longest_line: usize,
    /// Whether to read from start to end even if the file could be split.
    pub in_order: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Trouble {
    /// Up to here every piece began with a row. This one ends within quotes, so lines are not rows.
    Quotes,
    Other,
}

/// Adds to the rows of each hosted partition those of its range of the file or, if that cannot be split, a piece from
/// each turn.
pub(super) fn scan<L: Lines>(
    exchange: &Exchange,
    source: &mut Source,
    body: &Body,
    lines: &L,
    rows: &[Rows],
) -> Result<Scanned, Error> {
    let (progress, partitions) = (exchange.progress(), exchange.partitions());
    if let Some(file) = source.seekable.as_ref().filter(|_| !body.in_order) {
        let split = |index| Split::new(file, body.start.byte, body.longest_line, index, partitions);
        let mut counts = vec![0; partitions];
        if L::NUMBERED && partitions > 1 {
            let own = exchange.each(exchange.hosted(), |index| count_records(&split(index), lines));
            counts = exchange.all_gather(own.map_err(|failure| source.locate(failure))?)?;
        }
        let outcome = exchange.each(exchange.hosted().zip(rows), |(index, rows)| {
            let before = counts[..index].iter().sum();
            parse_pieces(exchange, &split(index), lines, before, std::slice::from_ref(rows), |_| Some(0))
        });
        let trouble = |_| match &outcome {
            Ok(_) => None,
            Err((_, Cause::UnclosedQuote)) => Some(Trouble::Quotes),
            Err(_) => Some(Trouble::Other),
        };
        if exchange.all_reduce(exchange.hosted().map(trouble), Option::or)? == Some(Trouble::Quotes) {
            return Ok(Scanned::MustGoInOrder);
        }
        outcome.map_err(|failure| source.locate(failure))?;
        progress.advance(0)?;
        return Ok(Scanned::Whole);
    }
    let hosted = exchange.hosted();
    let dealt = |number: usize| hosted.contains(&(number % partitions)).then(|| number % partitions - hosted.start);
    if !hosted.is_empty() {
        let outcome = parse_pieces(exchange, &Sequence::new(source, body), lines, 0, rows, dealt);
        outcome.map_err(|failure| source.locate(failure))?;
    }
    progress.advance(0)?;
    Ok(Scanned::Whole)
}

/// For things of these sizes, the partition of each: runs of about the same size, in order.
pub(super) fn owners(sizes: &[u64], partitions: usize) -> Vec<usize> {
    let (total, mut before) = (sizes.iter().map(|&size| u128::from(size)).sum::<u128>() + 1, 0);
    let owner = |&size: &u64| {
        before += u128::from(size);
        ((before - u128::from(size / 2)) * partitions as u128 / total) as usize
    };
    sizes.iter().map(owner).collect()
}

fn count_records(pieces: &impl Pieces, lines: &impl Lines) -> Result<u64, Failure> {
    let (mut buffer, mut count) = (Vec::new(), 0);
    while let Some(piece) = pieces.next(&mut buffer)? {
        count += lines.count(piece.text);
    }
    Ok(count)
}

/// Parses on all threads, into the rows that `dealt` gives for each piece's number. Of several failures it gives the
/// first in the file. It stops early if the run is cancelled.
fn parse_pieces<L: Lines>(
    exchange: &Exchange,
    pieces: &impl Pieces,
    lines: &L,
    records_before: u64,
    rows: &[Rows],
    dealt: impl Fn(usize) -> Option<usize> + Sync,
) -> Result<(), Failure> {
    let (stopped, records) = (AtomicBool::new(false), Mutex::new(records_before));
    let work = || {
        let (mut writers, mut buffer) = (Vec::from_iter(rows.iter().map(Rows::writer)), Vec::new());
        while !stopped.load(Relaxed) {
            let turn = L::NUMBERED.then(|| lock(&records));
            let Some(piece) = pieces.next(&mut buffer)? else { break };
            let before = turn.map_or(0, |mut records| {
                let after = *records + lines.count(piece.text);
                std::mem::replace(&mut *records, after)
            });
            let Some(writer) = dealt(piece.number).map(|index| &mut writers[index]) else { continue };
            if exchange.progress().advance(piece.stored_bytes).is_err() {
                break;
            }
            lines.parse(piece, before, writer)?;
        }
        Ok(())
    };
    let threads = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
    let failures = threads.filter_map(|_| work().err().inspect(|_: &Failure| stopped.store(true, Relaxed)));
    failures.min_by_key(|(place, _)| *place).map_or(Ok(()), Err)
}
