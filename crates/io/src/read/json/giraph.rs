//! Giraph's adjacency lines: `[id, value, [[target, weight], ...]]`.

use super::tokens::{Tokens, Value};
use super::{JsonPart, for_each_line};
use crate::read::Format;
use crate::read::declared::{MAX_ADJACENCY_BYTES, of_own_weights};
use crate::read::options::Unlisted;
use crate::read::part::{Part, Request, Understood};
use crate::read::scan::Lines;
use crate::read::source::{Failure, Piece, Source};
use crate::rows::RowWriter;
use crate::{Cause, Error};

struct Adjacencies {
    weighted: bool,
}

pub(in crate::read) fn open(request: &Request<'_>, source: Source) -> Result<Box<dyn Part>, Error> {
    let understood = of_own_weights(request, Format::GiraphJson, None).map_err(|cause| cause.in_file(&source.path))?;
    // Giraph makes a vertex of any target that has no line.
    let understood = Understood { own_vertices: Some(Unlisted::Add), ..understood };
    let lines = Adjacencies { weighted: understood.weighted };
    Ok(Box::new(JsonPart { source, lines, longest_line: MAX_ADJACENCY_BYTES, understood }))
}

impl Adjacencies {
    /// Gives a line's vertex, and lists its edges.
    #[inline(always)]
    fn line<'a>(&self, tokens: &mut Tokens<'a>, edges: &mut Vec<(Value<'a>, f64)>) -> Result<Value<'a>, Cause> {
        edges.clear();
        tokens.expect(b'[')?;
        let source = tokens.value()?;
        tokens.expect(b',')?;
        tokens.value()?;
        tokens.expect(b',')?;
        tokens.expect(b'[')?;
        let mut more = tokens.peek() != b']';
        while more {
            tokens.expect(b'[')?;
            let target = tokens.value()?;
            if target.id()?.is_empty() {
                return Err(tokens.unexpected("an id that is not empty"));
            }
            let weight = if tokens.take(b',') { tokens.value()? } else { Value::Null };
            edges.push((target, if self.weighted { weight.weight()? } else { 1.0 }));
            tokens.expect(b']')?;
            more = tokens.take(b',');
        }
        tokens.expect(b']')?;
        tokens.expect(b']')?;
        tokens.expect_end().map(|()| source)
    }
}

impl Lines for Adjacencies {
    fn parse(&self, piece: Piece<'_>, _: u64, writer: &mut RowWriter<'_>) -> Result<(), Failure> {
        let (mut vertices, mut edges) = (writer.rows().listed().writer(), Vec::new());
        for_each_line(piece, writer, |tokens, writer| {
            let source = self.line(tokens, &mut edges)?;
            tokens.push([&source; 2], 1.0, &mut vertices)?;
            edges.iter().try_for_each(|(target, weight)| tokens.push([&source, target], *weight, writer))
        })
    }
}
