//! Reads an edge table and its vertex table, each partition its own split, on many threads.

mod columnar;
mod columns;
mod declared;
mod delimited;
mod fields;
mod format;
mod json;
mod names;
mod options;
mod part;
mod pieces;
mod scan;
mod source;
mod table;

use std::path::Path;

use pregolya_exchange::Exchange;
use pregolya_graph::{Columns, Needs, WeightUse};

pub use self::columnar::Frame;
pub use self::format::Format;
use self::options::Kind;
pub use self::options::{ReadOptions, Unlisted};
use self::part::Request;
pub(crate) use self::source::MAX_LINE_BYTES;
use crate::rows::Sign;
use crate::{Cause, Error, Rows, Shape, Tables};

/// Reads the edges at `path`, which is a file, a folder, a glob, a URL or `-` for standard input, and the vertex table
/// that the options name.
pub fn read(exchange: &Exchange, path: &Path, options: &ReadOptions, needs: Needs) -> Result<Tables, Error> {
    if options.vertices.is_none() && !needs.vertex_columns.is_empty() {
        return Err(Error::NoVertexTable(needs.vertex_columns));
    }
    let request = Request { path, kind: Kind::Edges, options, needs };
    let (mut understood, mut edges) = table::read(exchange, &request, None)?;
    if options.weights_optional && Rows::have(exchange, &edges, &[Sign::BadWeight])? {
        let (needs, names) = (Needs { weights: WeightUse::Ignored, ..needs }, understood.columns.weight);
        edges.clear();
        (understood, edges) = table::read(exchange, &Request { needs, ..request }, None)?;
        // A column with a name and no weights tells a later program to ask for them, and so to be refused.
        understood.columns.weight = names;
    }
    let own_vertices = understood.own_vertices;
    let mut tables = Tables {
        vertices: own_vertices.map(|_| edges.iter_mut().map(Rows::take_listed).collect()),
        edges,
        shape: Shape {
            undirected: options.undirected || understood.undirected,
            weighted: understood.weighted || needs.weights == WeightUse::Required,
            weights_named: options.weight.is_some(),
            two_sided: options.bipartite,
            unlisted: own_vertices.unwrap_or_default(),
            drops_repeats: options.drop_bad_rows,
            columns: [Columns::default(), understood.columns],
            ..Shape::default()
        },
        description: understood.description,
    };
    if let Some(path) = &options.vertices {
        let request = Request { path, kind: Kind::Vertices, options, needs };
        let (understood, vertices) = table::read(exchange, &request, Some(&tables.edges))?;
        let count = |rows: &[Rows]| exchange.all_reduce(rows.iter().map(Rows::count), |a, b| a + b);
        if let Some(declared) = tables.vertices.as_ref().filter(|_| options.unlisted != Some(Unlisted::Drop))
            && count(&vertices)? < count(declared)?
        {
            let problem = "this table has fewer rows than the edge file declares vertices; list them all";
            return Err(Cause::Unsupported(problem.into()).in_file(path));
        }
        tables.description += &format!(" and {}", understood.description);
        let [of_vertices, of_edges] = &mut tables.shape.columns;
        of_edges.id_type = of_edges.id_type.shared_with(understood.columns.id_type);
        *of_vertices = understood.columns;
        (tables.vertices, tables.shape.unlisted) = (Some(vertices), options.unlisted.unwrap_or_default());
    }
    Ok(tables)
}
