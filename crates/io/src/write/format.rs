//! The formats that a table is written in.

use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Table;
use super::delimited::write_rows;
use super::pour::Spout;
use crate::{Cause, Error};

#[derive(Clone, Copy)]
pub(super) struct OutputFormat {
    separator: u8,
    compressed: bool,
}

impl OutputFormat {
    pub fn of(path: &Path) -> Result<Self, Error> {
        let (extension, compressed) = crate::extension(path);
        match extension.as_str() {
            "tsv" => Ok(Self { separator: b'\t', compressed }),
            "csv" | "txt" | "" => Ok(Self { separator: b',', compressed }),
            _ => {
                let cause = "a result is written as .csv or .tsv, either of which may end in .gz; change the extension";
                Err(Cause::Unsupported(cause.into()).in_file(path))
            }
        }
    }

    pub fn extension(self) -> String {
        format!("{}{}", if self.separator == b',' { "csv" } else { "tsv" }, if self.compressed { ".gz" } else { "" })
    }

    /// Writes a whole table, or the rows of one hosted partition.
    pub fn write(
        self,
        table: &Table<'_>,
        part: Option<usize>,
        sink: &mut (dyn Write + Send),
        name: &Path,
    ) -> Result<(), Error> {
        if !self.compressed {
            return write_rows(table, part, self.separator, Spout { sink, name });
        }
        let mut blocks = Blocks { sink: GzEncoder::new(sink, Compression::fast()), block: Vec::new() };
        write_rows(table, part, self.separator, Spout { sink: &mut blocks, name })?;
        blocks.flush().and_then(|()| blocks.sink.try_finish()).map_err(|error| Cause::from(error).in_file(name))
    }
}

/// Hands on bytes in blocks of one size, since what a compressor writes depends on how it is fed.
struct Blocks<W> {
    sink: W,
    block: Vec<u8>,
}

impl<W: Write> Write for Blocks<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const BLOCK_BYTES: usize = 256 << 10;
        if self.block.len() == BLOCK_BYTES {
            self.flush()?;
        }
        self.block.write(&bytes[..bytes.len().min(BLOCK_BYTES - self.block.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.write_all(&self.block).map(|()| self.block.clear())
    }
}
