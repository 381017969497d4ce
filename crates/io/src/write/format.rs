//! The formats that a table is written in.

use std::io::{self, Write};
use std::path::Path;

use flate2::write::GzEncoder;

use super::Table;
use super::arrow::{write_ipc, write_parquet};
use super::lines::{write_graphalytics, write_json, write_separated};
use super::pour::Spout;
use crate::extension::Compression;
use crate::{Cause, Error};

/// A format of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    /// Separated by commas, with a header
    Csv,
    /// Separated by tabs, with a header
    Tsv,
    /// Apache Parquet
    Parquet,
    /// An Arrow IPC file
    Arrow,
    /// A JSON object on each line
    Jsonl,
    /// An id and a value on each line, as LDBC Graphalytics checks them
    Graphalytics,
}

/// A format, perhaps compressed.
#[derive(Clone, Copy)]
pub(super) struct Encoding(OutputFormat, Option<Compression>);

impl Encoding {
    /// That which is `asked` for, or else that of the extension.
    pub fn of(path: &Path, asked: Option<OutputFormat>) -> Result<Self, Error> {
        let (extension, compression) = crate::extension(path);
        let refuse = |problem: &str| Err(Cause::Unsupported(problem.into()).in_file(path));
        let format = match (asked, extension.as_str()) {
            (Some(asked), _) => asked,
            (_, "csv" | "txt" | "") => OutputFormat::Csv,
            (_, "tsv") => OutputFormat::Tsv,
            (_, "parquet" | "pq") => OutputFormat::Parquet,
            (_, "arrow" | "feather" | "ipc") => OutputFormat::Arrow,
            (_, "jsonl" | "ndjson") => OutputFormat::Jsonl,
            _ => return refuse("a result is written as .csv, .tsv, .parquet, .arrow or .jsonl; change the extension"),
        };
        if compression.is_some() && matches!(format, OutputFormat::Parquet | OutputFormat::Arrow) {
            return refuse("only a format of text can end in .gz or .zst; change the extension");
        }
        Ok(Self(format, compression))
    }

    pub fn extension(self) -> String {
        let format = match self.0 {
            OutputFormat::Csv => "csv",
            OutputFormat::Tsv => "tsv",
            OutputFormat::Parquet => "parquet",
            OutputFormat::Arrow => "arrow",
            OutputFormat::Jsonl => "jsonl",
            OutputFormat::Graphalytics => "txt",
        };
        format!("{format}{}", self.1.map_or("", |kind| if kind == Compression::Gzip { ".gz" } else { ".zst" }))
    }

    /// Writes a whole table, or the rows of one hosted partition.
    pub fn write(
        self,
        table: &Table<'_>,
        part: Option<usize>,
        sink: &mut (dyn Write + Send),
        name: &Path,
    ) -> Result<(), Error> {
        let failed = |error: io::Error| Cause::from(error).in_file(name);
        let in_blocks = |sink: &mut (dyn Write + Send)| {
            let mut blocks = Blocks { sink, block: Vec::new() };
            self.write_plain(table, part, &mut blocks, name).and_then(|()| blocks.flush().map_err(failed))
        };
        match self.1 {
            None => self.write_plain(table, part, sink, name),
            Some(Compression::Gzip) => {
                let mut encoder = GzEncoder::new(sink, flate2::Compression::fast());
                in_blocks(&mut encoder).and_then(|()| encoder.try_finish().map_err(failed))
            }
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(sink, 1).map_err(failed)?;
                encoder.include_checksum(true).map_err(failed)?;
                in_blocks(&mut encoder).and_then(|()| encoder.do_finish().map_err(failed))
            }
        }
    }

    fn write_plain(
        self,
        table: &Table<'_>,
        part: Option<usize>,
        sink: &mut (dyn Write + Send),
        name: &Path,
    ) -> Result<(), Error> {
        let write_batches = match self.0 {
            OutputFormat::Csv => return write_separated(table, part, b',', Spout { sink, name }),
            OutputFormat::Tsv => return write_separated(table, part, b'\t', Spout { sink, name }),
            OutputFormat::Jsonl => return write_json(table, part, Spout { sink, name }),
            OutputFormat::Graphalytics => return write_graphalytics(table, part, Spout { sink, name }),
            OutputFormat::Parquet => write_parquet,
            OutputFormat::Arrow => write_ipc,
        };
        match part {
            Some(part) => write_batches(table, table.batches_of(part), sink, name),
            None => table.gathered(|whole| write_batches(whole, 0..whole.batches(), sink, name)).map(drop),
        }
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
