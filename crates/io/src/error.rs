//! What can be wrong with a file, and what to do about it.

use std::path::{Path, PathBuf};

use crate::MAX_ID_BYTES;
use crate::read::MAX_LINE_BYTES;

const FIX_OR_DROP: &str = "fix it, or pass --drop-bad-rows";

/// Why reading or writing failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something is wrong with a file, or with one of its lines.
    #[error("{}{}: {cause}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
    File {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: Option<u64>,
        /// What is wrong.
        cause: Cause,
    },
    /// A program needs columns of a vertex table, and there is none.
    #[error("this program needs the columns {0:?} of a vertex table; pass --vertices")]
    NoVertexTable(&'static [&'static str]),
    /// A result's values cannot be shown as a table.
    #[error("the result cannot be written as a table: {0}")]
    Row(String),
    /// One partition read more distinct ids than it can number.
    #[error("one partition read more than 2 billion distinct ids, which is the limit; use more --partitions")]
    TooManyIds,
    /// A reader has given bytes for an id that are not text.
    #[error("an id is not UTF-8 text")]
    IdNotText,
    /// The graph could not be queried.
    #[error(transparent)]
    Graph(#[from] pregolya_graph::Error),
    /// A round failed.
    #[error(transparent)]
    Exchange(#[from] pregolya_exchange::Error),
}

/// What is wrong with a file or a line.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The system refused.
    #[error(transparent)]
    System(#[from] std::io::Error),
    /// A reader or writer of the user's own failed.
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
    /// A prepared graph fails a check.
    #[error("this prepared graph is damaged or cut short; copy it again, or prepare it again from its edges")]
    Damaged,
    /// A compressed stream is damaged.
    #[error("the {0} stream is broken or cut short ({1})")]
    Compression(&'static str, std::io::Error),
    /// A file of Parquet or Arrow is damaged.
    #[error("this is damaged or cut short, has a type that cannot be read, or is no Parquet or Arrow file ({0})")]
    Undecodable(String),
    /// Something is wrong with a row of a table that has no lines.
    #[error("row {0}: {1}")]
    InRow(u64, Box<Cause>),
    /// The file is of a kind that is not read or written.
    #[error("{0}")]
    Unsupported(String),
    /// An output would replace a file that the run also reads or writes.
    #[error(
        "this is, or overlaps with, an input, a checkpoint folder or another output, which writing would destroy; choose another name"
    )]
    Overwrite,
    /// The bytes are not text.
    #[error(
        "this is not UTF-8 text; name its encoding with --encoding (--vertices-encoding for a vertex table), such as windows-1252 or utf-16; or, if it is compressed, name it .gz or .zst, or pipe it through zcat"
    )]
    NotText,
    /// A carriage return has no line feed after it.
    #[error("a line ends in a carriage return alone; save the file with LF or CRLF line ends")]
    BareCarriageReturn,
    /// A line is past the limit.
    #[error("a row is longer than {} MiB, which is the limit; is a quote left open?", MAX_LINE_BYTES >> 20)]
    LineTooLong,
    /// An id is past the limit.
    #[error("an id is longer than {MAX_ID_BYTES} bytes, which is the limit")]
    IdTooLong,
    /// A quoted field does not end.
    #[error("a quote is opened and never closed")]
    UnclosedQuote,
    /// A quoted field is followed by more than its separator.
    #[error("text follows a closing quote; within quotes, write a quote twice")]
    TextAfterQuote,
    /// A file that is split on blanks seems to be CSV.
    #[error(
        "this looks like CSV, but the file is being split on spaces and tabs: found {0:?}; pass --format csv, and --separator if that is a space"
    )]
    LooksLikeCsv(String),
    /// More than one separator fits.
    #[error("both {0:?} and {1:?} could separate the fields; choose one with --separator")]
    AmbiguousSeparator(char, char),
    /// A row has the wrong number of fields.
    #[error("expected {expected} fields, found {found} in {row:?}; {FIX_OR_DROP}")]
    FieldCount {
        /// How many a row has.
        expected: usize,
        /// How many this one has.
        found: usize,
        /// The start of the row.
        row: String,
    },
    /// An endpoint or vertex has no id.
    #[error("an id is empty in {0:?}; {FIX_OR_DROP}")]
    EmptyId(String),
    /// A weight is not usable.
    #[error(
        "expected a finite weight with no minus sign or thousands separator, and a decimal comma only between semicolons, found {0:?}; {FIX_OR_DROP}"
    )]
    BadWeight(String),
    /// A row is not what its format allows, and the others do not depend on it.
    #[error("{0}; {FIX_OR_DROP}")]
    BadRow(String),
    /// A line could be a comment or a row.
    #[error(
        "{0:?} could be a comment or a row; move a comment above the first row, or pass --separator to read it as CSV"
    )]
    CommentOrRow(String),
    /// The start of a file stands among the rows.
    #[error("the header or a byte order mark comes again, as if files were joined; remove it")]
    JoinedFiles,
    /// The first row could be a header or data.
    #[error("cannot tell whether {row:?} is a header; pass {options}")]
    HeaderUnsettled {
        /// The start of the row.
        row: String,
        /// The options that settle it.
        options: &'static str,
    },
    /// A line is not what its format allows there.
    #[error("{0}; fix or remove this line")]
    Malformed(String),
    /// The ids of two sides overlap.
    #[error(
        "both sides of this bipartite graph are numbered from 1, so their ids would be merged; pass --bipartite to keep them apart"
    )]
    TwoSided,
    /// The columns to read are not clear.
    #[error("{0}")]
    Columns(String),
}

impl Cause {
    /// This cause, in a file.
    pub fn in_file(self, path: &Path) -> Error {
        Error::File { path: path.into(), line: None, cause: self }
    }

    /// This cause, on a line of a file.
    pub fn at(self, path: &Path, line: u64) -> Error {
        Error::File { path: path.into(), line: Some(line), cause: self }
    }
}

/// The start of some input, short enough for a message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const SHOWN: usize = 100;
    let bytes = bytes.trim_ascii_end();
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    if bytes.len() > SHOWN { format!("{text}…") } else { text.into() }
}
