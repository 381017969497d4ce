//! The formats that are read, and how a file shows which it is in.

use std::path::Path;

use crate::Cause;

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
    /// Apache Parquet
    Parquet,
    /// Arrow IPC, as a file (Feather) or a stream
    Arrow,
    /// A JSON object on each line
    Jsonl,
    /// Giraph's JSON, with a vertex, its value and its weighted edges on each line
    GiraphJson,
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        clap::ValueEnum::to_possible_value(self).map_or(Ok(()), |value| formatter.write_str(value.get_name()))
    }
}

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl Format {
    /// The format that a file's first bytes or its name show, unless it is a table of delimited text.
    pub(super) fn shown(path: &Path, head: &[u8]) -> Result<Option<Self>, Cause> {
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head);
        let has_zero = head.iter().take(4096).any(|&byte| byte == 0);
        let refuse = |kind: &str, remedy: &str| {
            let advice = format!("{remedy} or, if it is in another format, pass --format");
            Err(Cause::Unsupported(format!("{kind} files cannot be read; {advice}")))
        };
        Ok(Some(match crate::extension(path).0.as_str() {
            _ if has_zero && head.starts_with(b"PAR1") => Self::Parquet,
            _ if has_zero && (head.starts_with(b"ARROW1") || head.starts_with(&[0xff; 4])) => Self::Arrow,
            _ if has_matrix_banner(text) => Self::Mtx,
            "parquet" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "mtx" => Self::Mtx,
            "graph" | "mgraph" | "metis" => Self::Metis,
            "gr" => Self::Dimacs,
            "graphml" | "gexf" | "xml" | "gml" | "dot" | "net" => {
                return refuse("GraphML, GEXF, GML, DOT and Pajek", "export the edges as CSV");
            }
            "xlsx" | "xls" | "ods" => return refuse("Spreadsheet", "save the sheet as CSV"),
            "orc" | "avro" => return refuse("ORC and Avro", "export the table as Parquet"),
            "zip" | "bz2" | "xz" | "tar" | "tgz" | "7z" | "lz4" | "snappy" | "deflate" => {
                return refuse("Apart from .gz and .zst, packed", "unpack this one");
            }
            _ if has_problem_line(text) => Self::Dimacs,
            _ if text
                .trim_ascii_start()
                .strip_prefix(b"{")
                .is_some_and(|rest| rest.trim_ascii().starts_with(b"\"")) =>
            {
                Self::Jsonl
            }
            _ if starts_as_giraph(text) => {
                return Err(Cause::Unsupported("this looks like Giraph's JSON; pass --format giraph-json".into()));
            }
            _ => return Ok(None),
        }))
    }
}

fn has_matrix_banner(text: &[u8]) -> bool {
    let rest = text.strip_prefix(b"%%").or(text.strip_prefix(b"%")).unwrap_or_default();
    rest.get(..12).is_some_and(|word| word.eq_ignore_ascii_case(b"MatrixMarket"))
}

fn has_problem_line(text: &[u8]) -> bool {
    let first_word = |line: &[u8]| line.split(u8::is_ascii_whitespace).next().unwrap_or_default().len();
    let is_remark = |line: &&[u8]| line.trim_ascii().is_empty() || line[0] == b'c' && first_word(line) == 1;
    text.split(|&byte| byte == b'\n').find(|line| !is_remark(line)).is_some_and(|line| {
        ["sp", "edge", "col", "max", "min"].iter().any(|kind| line.starts_with(format!("p {kind} ").as_bytes()))
    })
}

fn starts_as_giraph(text: &[u8]) -> bool {
    let line = text.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii();
    line.starts_with(b"[") && line.ends_with(b"]]")
}
