//! Turns the lines below a heading into rows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pregolya_graph::mix;

use super::heading::Heading;
use super::words::Words;
use crate::Cause;
use crate::error::excerpt;
use crate::read::Format;
use crate::read::fields::Text;
use crate::read::scan::Lines;
use crate::read::source::{Failure, Piece};
use crate::rows::RowWriter;

pub(super) struct Records<'a> {
    heading: &'a Heading,
    weighted: bool,
    /// The lines of METIS so far, and a sum of hashes that is 0 once each edge has been seen from both ends.
    pub lines: AtomicU64,
    pub unmatched: AtomicU64,
}

impl<'a> Records<'a> {
    pub fn new(heading: &'a Heading, weighted: bool) -> Self {
        Self { heading, weighted, lines: 0.into(), unmatched: 0.into() }
    }

    /// An id and its weight, or why that is of no use.
    #[inline(always)]
    fn target(&self, words: &mut Words<'_>) -> Result<(u64, Result<f64, Cause>), Cause> {
        let id = words.id(self.heading.vertices)?;
        if self.weighted {
            return Ok((id, words.weight()));
        }
        (0..self.heading.values).try_for_each(|_| words.skip_value())?;
        Ok((id, Ok(1.0)))
    }
}

#[inline(always)]
fn for_each_line(piece: Piece<'_>, mut parse: impl FnMut(&mut Words<'_>) -> Result<(), Cause>) -> Result<(), Failure> {
    let mut words = Words::new(piece.text);
    while words.at < piece.text.end {
        let start = words.at;
        parse(&mut words).map_err(|cause| (piece.start.after(&piece.text.bytes[..start]), cause))?;
        words.skip_line();
    }
    Ok(())
}

/// One edge on each line.
pub(super) struct Entries<'a>(pub &'a Records<'a>);

impl Lines for Entries<'_> {
    fn parse(&self, piece: Piece<'_>, _: u64, writer: &mut RowWriter<'_>) -> Result<(), Failure> {
        let Heading { format, sources, .. } = *self.0.heading;
        let unexpected =
            |wanted, word: &[u8]| Err(Cause::Malformed(format!("expected {wanted}, found {:?}", excerpt(word))));
        for_each_line(piece, |words| {
            match (format, words.peek()) {
                (_, None) | (Format::Dimacs, Some(b'c')) | (Format::Mtx, Some(b'%')) => return Ok(()),
                (Format::Dimacs, Some(b'a')) => words.at += 1,
                (Format::Dimacs, _) => return unexpected("an arc such as `a 1 2 7`", words.word()),
                _ => {}
            }
            let (source, (target, weight)) = (words.id(sources)?, self.0.target(words)?);
            match weight {
                Ok(weight) => writer.push_integers([source, target], weight),
                Err(cause) => writer.bad_row(cause)?,
            }
            if words.peek().is_some() { unexpected("the end of the line", words.word()) } else { Ok(()) }
        })
    }
}

/// One vertex on each line, with its neighbours. An edge is taken from its lower end.
pub(super) struct Adjacencies<'a>(pub &'a Records<'a>);

impl Lines for Adjacencies<'_> {
    const NUMBERED: bool = true;

    fn count(&self, text: Text<'_>) -> u64 {
        let (mut words, mut count) = (Words::new(text), 0);
        while words.at < text.end {
            count += u64::from(words.peek() != Some(b'%'));
            words.skip_line();
        }
        count
    }

    fn parse(&self, piece: Piece<'_>, before: u64, writer: &mut RowWriter<'_>) -> Result<(), Failure> {
        let Heading { vertices, vertex_values, .. } = *self.0.heading;
        let (mut source, mut unmatched) = (before, 0u64);
        for_each_line(piece, |words| {
            let first = words.peek();
            source += u64::from(first != Some(b'%'));
            if first == Some(b'%') || first.is_none() && source > vertices {
                return Ok(());
            }
            if source > vertices {
                return Err(Cause::Malformed(format!("the {vertices} declared vertices have had their lines")));
            }
            (0..vertex_values).try_for_each(|_| words.skip_value())?;
            while words.peek().is_some() {
                let (target, weight) = match self.0.target(words)? {
                    (target, Ok(weight)) => (target, weight),
                    (target, Err(cause)) => {
                        (source <= target).then(|| writer.bad_row(cause)).transpose()?;
                        continue;
                    }
                };
                let hash =
                    mix(source.min(target).rotate_left(32) ^ source.max(target) ^ weight.to_bits().rotate_left(7));
                unmatched = unmatched.wrapping_add(hash.wrapping_mul(source.cmp(&target) as i64 as u64));
                if source <= target {
                    writer.push_integers([source, target], weight);
                }
            }
            Ok(())
        })?;
        self.0.lines.fetch_add(source - before, Relaxed);
        self.0.unmatched.fetch_add(unmatched, Relaxed);
        Ok(())
    }
}
