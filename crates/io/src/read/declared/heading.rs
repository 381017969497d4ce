//! What a file declares above its records.

use crate::Cause;
use crate::error::excerpt;
use crate::read::Format;
use crate::read::format::BYTE_ORDER_MARK;
use crate::read::source::{Failure, HEAD_BYTES, MAX_LINE_BYTES, Place, Source};

pub(super) struct Heading {
    pub format: Format,
    /// The rows of a matrix, and otherwise the same as the vertices.
    pub sources: u64,
    pub vertices: u64,
    pub edges: u64,
    pub undirected: bool,
    /// Why the edges have no weights that can be used.
    pub lacks_weights: Option<&'static str>,
    /// How many numbers follow the ids of an edge.
    pub values: usize,
    /// How many numbers start a vertex's line of METIS.
    pub vertex_values: u64,
    pub body: Place,
}

impl Heading {
    pub fn read(source: &mut Source, format: Format) -> Result<Self, Failure> {
        let comment = if format == Format::Dimacs { b'c' } else { b'%' };
        let mut len = HEAD_BYTES;
        loop {
            let whole = source.peek(len).map_err(|cause| (Place::default(), cause))?;
            let head = source.head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&source.head);
            let mut place = Place { byte: (source.head.len() - head.len()) as u64, line: Some(1) };
            let lines = head.split_inclusive(|&byte| byte == b'\n').filter(|line| whole || line.ends_with(b"\n"));
            for line in lines.clone() {
                if line.contains(&0) || line.trim_ascii_end().contains(&b'\r') {
                    return Err((place, if line.contains(&0) { Cause::NotText } else { Cause::BareCarriageReturn }));
                }
                if line.trim_ascii().first().is_some_and(|&first| first != comment) {
                    let banner = lines.clone().next().unwrap_or_default();
                    return Self::parse(format, banner, line, place.after(line)).map_err(|cause| (place, cause));
                }
                place = place.after(line);
            }
            if whole || len > MAX_LINE_BYTES {
                return Err((place, Cause::Unsupported(format!("found no line with the counts of a {format} file"))));
            }
            len *= 4;
        }
    }

    fn parse(format: Format, banner: &[u8], line: &[u8], body: Place) -> Result<Self, Cause> {
        let text = String::from_utf8_lossy(line);
        let words: Vec<&str> = text.split_ascii_whitespace().collect();
        let expected = |what: &str| Cause::Malformed(format!("expected {what}, found {:?}", excerpt(line)));
        let numbers = |words: &[&str]| words.iter().map(|word| word.parse().ok()).collect::<Option<Vec<u64>>>();
        let plain = |vertices, edges| Self {
            format,
            sources: vertices,
            vertices,
            edges,
            undirected: false,
            lacks_weights: None,
            values: 1,
            vertex_values: 0,
            body,
        };
        match (format, &words[..], numbers(&words).as_deref()) {
            (Format::Dimacs, ["p", "sp", counts @ ..], _)
                if let Some(&[vertices, edges]) = numbers(counts).as_deref() =>
            {
                Ok(plain(vertices, edges))
            }
            (Format::Dimacs, ..) => {
                Err(expected("`p sp VERTICES ARCS`, since of the DIMACS formats only that of shortest paths is read"))
            }
            (Format::Metis, _, Some(&[vertices, edges, ref rest @ ..])) if let Some(counts) = metis_values(rest) => {
                Ok(Self {
                    undirected: true,
                    lacks_weights: (counts.1 == 0).then_some("this METIS file has none"),
                    vertex_values: counts.0,
                    values: counts.1,
                    ..plain(vertices, edges)
                })
            }
            (Format::Metis, ..) => Err(expected("the counts of vertices and edges, and perhaps a format such as 011")),
            (_, _, counts) => {
                let (undirected, lacks_weights, values) = matrix_kind(banner)?;
                match counts {
                    Some(&[sources, columns, edges]) => {
                        Ok(Self { undirected, lacks_weights, values, sources, ..plain(columns, edges) })
                    }
                    _ => Err(expected("the counts of rows, columns and entries")),
                }
            }
        }
    }
}

/// How many numbers each vertex and each edge has, from METIS's `fmt` and `ncon`.
fn metis_values(declared: &[u64]) -> Option<(u64, usize)> {
    let (digits, constraints) = match *declared {
        [] => (0, 1),
        [digits] => (digits, 1),
        [digits, constraints] => (digits, constraints.max(1)),
        _ => return None,
    };
    let [size, weights, edge_weight] = [digits / 100, digits / 10 % 10, digits % 10];
    (size.max(weights).max(edge_weight) <= 1)
        .then(|| (size.saturating_add(weights * constraints), edge_weight as usize))
}

/// Whether a matrix is undirected, why it has no weights, and how many numbers follow an entry's indices.
fn matrix_kind(banner: &[u8]) -> Result<(bool, Option<&'static str>, usize), Cause> {
    let text = String::from_utf8_lossy(banner).to_lowercase();
    let refuse = || {
        let wanted = "%%MatrixMarket matrix coordinate real general";
        Cause::Unsupported(format!("expected a first line such as {wanted:?}, found {:?}", excerpt(banner)))
    };
    let words: Vec<&str> = text.trim_start_matches('%').split_ascii_whitespace().collect();
    let ["matrixmarket", "matrix", "coordinate", field, symmetry] = words[..] else { return Err(refuse()) };
    let (lacks_weights, values) = match field {
        "pattern" => (Some("a pattern matrix has none"), 0),
        "complex" => (Some("the entries are complex"), 2),
        "real" | "double" | "integer" | "unsigned-integer" => (None, 1),
        _ => return Err(refuse()),
    };
    match symmetry {
        "general" => Ok((false, lacks_weights, values)),
        "symmetric" | "hermitian" => Ok((true, lacks_weights, values)),
        "skew-symmetric" => Ok((true, Some("half of a skew-symmetric matrix is negative"), values)),
        _ => Err(refuse()),
    }
}
