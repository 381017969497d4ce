//! What a user can say about the input. Anything left unsaid is worked out from the files.

use std::path::PathBuf;

/// A format of edge or vertex tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Fields separated by comma, tab, semicolon or bar, which may be quoted
    Csv,
    /// Fields separated by spaces and tabs, after any # or % comments
    Text,
    /// Text whose first line is such as "% sym unweighted"
    Konect,
    /// Matrix Market, with an edge for each entry
    Mtx,
    /// METIS, with a line of neighbours for each vertex
    Metis,
    /// The shortest-path format of DIMACS
    Dimacs,
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        clap::ValueEnum::to_possible_value(self).map_or(Ok(()), |value| formatter.write_str(value.get_name()))
    }
}

/// How to read an edge file and its vertex table.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct ReadOptions {
    /// Each row stands for both directions
    #[arg(long)]
    pub undirected: bool,
    /// The column of sources, by name or else by position from 1
    #[arg(long, value_name = "COLUMN")]
    pub src: Option<String>,
    /// The column of targets, by name or else by position from 1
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
    /// A vertex table. Its vertices are in the result even when isolated, and it must list every endpoint
    #[arg(long, value_name = "FILE")]
    pub vertices: Option<PathBuf>,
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
}

impl ReadOptions {
    pub(super) fn of(&self, kind: Kind) -> TableOptions {
        let (format, separator, header, no_header) = match kind {
            Kind::Edges => (self.format, self.separator, self.header, self.no_header),
            Kind::Vertices => {
                (self.vertices_format, self.vertices_separator, self.vertices_header, self.vertices_no_header)
            }
        };
        TableOptions { format, separator, header: (header || no_header).then_some(header) }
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

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        &[byte] if byte == b' ' || byte.is_ascii_punctuation() && !b"\".+-".contains(&byte) => Ok(byte),
        _ => Err("expected \"tab\", a space, or a punctuation mark that is neither a quote nor part of a number"),
    }
}
