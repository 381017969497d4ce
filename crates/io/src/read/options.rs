//! What a user can say about the input. Anything left unsaid is worked out from the files.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::{Format, Frame};

/// What becomes of an endpoint that the vertex table does not list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Unlisted {
    /// Stop the run
    #[default]
    Refuse,
    /// Add it as a vertex
    Add,
    /// Drop its edges
    Drop,
}

/// How to read an edge file and its vertex table.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadOptions {
    /// Each row stands for both directions
    #[arg(long)]
    pub undirected: bool,
    /// Sources and targets are two sides whose ids may overlap; they become left:ID and right:ID
    #[arg(long)]
    pub bipartite: bool,
    /// The column of sources, by name or else by position from 1; or several, such as site,user, that make one id
    #[arg(long, value_name = "COLUMN")]
    pub src: Option<String>,
    /// The column of targets, likewise
    #[arg(long, value_name = "COLUMN")]
    pub dst: Option<String>,
    /// The column of weights, by name or else by position from 1
    #[arg(long, value_name = "COLUMN")]
    pub weight: Option<String>,
    /// The format of the edge file, whatever its name says
    #[arg(long)]
    pub format: Option<Format>,
    /// The separator of a CSV edge file: one character, or "tab"
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    pub separator: Option<u8>,
    /// The edge file starts with a header
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,
    /// The edge file has no header
    #[arg(long)]
    pub no_header: bool,
    /// The encoding of the edge file, such as windows-1252 or utf-16 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// Drop and count rows with an empty id, a bad weight or the wrong number of fields, and repeated vertices
    #[arg(long)]
    pub drop_bad_rows: bool,
    /// A vertex table. Its vertices are in the result even when isolated, and it must list every endpoint
    #[arg(long, value_name = "FILE")]
    pub vertices: Option<PathBuf>,
    /// What to do with an endpoint that the vertex table does not list [default: refuse]
    #[arg(long, value_name = "ACTION", requires = "vertices")]
    pub unlisted: Option<Unlisted>,
    /// The vertex table's column of ids [default: "id", else the first]
    #[arg(long, value_name = "COLUMN", requires = "vertices")]
    pub vertices_id: Option<String>,
    /// The format of the vertex table, whatever its name says
    #[arg(long, value_name = "FORMAT", requires = "vertices", hide_possible_values = true)]
    pub vertices_format: Option<Format>,
    /// The separator of a CSV vertex table
    #[arg(long, value_name = "CHARACTER", value_parser = separator, requires = "vertices")]
    pub vertices_separator: Option<u8>,
    /// The vertex table starts with a header
    #[arg(long, conflicts_with = "vertices_no_header", requires = "vertices")]
    pub vertices_header: bool,
    /// The vertex table has no header
    #[arg(long, requires = "vertices")]
    pub vertices_no_header: bool,
    /// The encoding of the vertex table
    #[arg(long, value_name = "NAME", value_parser = encoding, requires = "vertices")]
    pub vertices_encoding: Option<&'static Encoding>,
    /// Whether weights that are merely there are left out if any is bad, in place of being refused
    #[arg(skip)]
    pub weights_optional: bool,
    /// Tables in memory, which are read in place of any files of these names
    #[arg(skip)]
    pub frames: Vec<(PathBuf, Frame)>,
}

/// Which of the two tables a file is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Edges,
    Vertices,
}

/// The options that each table has for itself.
pub(super) struct TableOptions {
    pub format: Option<Format>,
    pub separator: Option<u8>,
    pub header: Option<bool>,
    pub encoding: Option<&'static Encoding>,
}

impl ReadOptions {
    pub(super) fn of(&self, kind: Kind) -> TableOptions {
        let (format, separator, header, no_header) = match kind {
            Kind::Edges => (self.format, self.separator, self.header, self.no_header),
            Kind::Vertices => {
                (self.vertices_format, self.vertices_separator, self.vertices_header, self.vertices_no_header)
            }
        };
        let encoding = if kind == Kind::Edges { self.encoding } else { self.vertices_encoding };
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        TableOptions { format, separator, header: (header || no_header).then_some(header), encoding }
    }

    pub(super) fn frame(&self, name: &Path) -> Option<&Frame> {
        self.frames.iter().find(|(other, _)| other == name).map(|(_, frame)| frame)
    }
}

impl Kind {
    pub fn header_options(self) -> &'static str {
        match self {
            Self::Edges => "--header or --no-header",
            Self::Vertices => "--vertices-header or --vertices-no-header, the vertex table's --header and --no-header",
        }
    }

    /// How many ids a row has.
    pub fn ids(self) -> usize {
        if self == Self::Edges { 2 } else { 1 }
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    let find = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
    let found = find(name).or_else(|| find(&name.replace(['-', '_'], "")));
    found.ok_or("expected a name such as windows-1252, latin1, utf-16 or shift_jis")
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        &[byte] if byte == b' ' || byte.is_ascii_punctuation() && !b"\".+-".contains(&byte) => Ok(byte),
        _ => Err("expected \"tab\", a space, or a punctuation mark that is neither a quote nor part of a number"),
    }
}
