//! Reads an edge file and its vertex table, each partition its own split, on many threads.

mod columns;
mod declared;
mod dialect;
mod fields;
mod header;
mod names;
mod options;
mod parse;
mod plain;
mod plan;
mod scan;
mod source;
mod table;

use std::path::Path;

use pregolya_exchange::Exchange;
use pregolya_graph::{Columns, Needs, WeightUse};

use self::options::Kind;
pub use self::options::{Format, ReadOptions};
use self::plan::{Plan, Request};
pub(crate) use self::source::MAX_LINE_BYTES;
use self::source::{HEAD_BYTES, Source};
use crate::{Cause, Error, Rows, Shape, Tables};

/// Reads the edge file at `path`, or standard input for `-`, and the vertex table that the options name.
pub fn read(exchange: &Exchange, path: &Path, options: &ReadOptions, needs: Needs) -> Result<Tables, Error> {
    if options.vertices.is_none() && !needs.vertex_columns.is_empty() {
        return Err(Error::NoVertexTable(needs.vertex_columns));
    }
    let mut tables = read_edges(exchange, &Request { path, kind: Kind::Edges, options, needs })?;
    if let Some(path) = &options.vertices {
        let request = Request { path, kind: Kind::Vertices, options, needs };
        let (plan, vertices) =
            table::read(exchange, &mut Source::open(exchange, path)?, &request, Some(&tables.edges))?;
        let count = |rows: &[Rows]| exchange.all_reduce(rows.iter().map(Rows::count), |a, b| a + b);
        if let Some(declared) = &tables.vertices
            && count(&vertices)? < count(declared)?
        {
            let problem = "this table has fewer rows than the edge file declares vertices; list them all";
            return Err(Cause::Unsupported(problem.into()).in_file(path));
        }
        tables.description += &format!(" and {} ({})", path.display(), plan.description);
        tables.shape.columns[0] = kept(needs.vertex_columns, &plan);
        tables.vertices = Some(vertices);
    }
    Ok(tables)
}

fn read_edges(exchange: &Exchange, request: &Request<'_>) -> Result<Tables, Error> {
    let Request { path, options, needs, .. } = *request;
    let mut source = Source::open(exchange, path)?;
    source.peek(HEAD_BYTES).map_err(|cause| cause.in_file(path))?;
    let shown = || declared::format_of(&crate::extension(path).0, &source.head).filter(|_| options.separator.is_none());
    if let Some(format @ (Format::Mtx | Format::Metis | Format::Dimacs)) = options.format.or_else(shown) {
        if let Some(name) = needs.edge_columns.first() {
            let problem = format!("this program needs the column {name:?}, and a {format} file has no columns");
            return Err(Cause::Unsupported(problem).in_file(path));
        }
        return declared::read(exchange, &mut source, format, options, needs.weights);
    }
    let (plan, edges) = table::read(exchange, &mut source, request, None)?;
    let shape = Shape {
        undirected: options.undirected || plan.dialect.undirected,
        weighted: plan.columns.weight.is_some() || needs.weights == WeightUse::Required,
        weights_named: options.weight.is_some(),
        text_ids: false,
        columns: [Columns::default(), kept(needs.edge_columns, &plan)],
    };
    Ok(Tables { edges, vertices: None, shape, description: format!("{} ({})", path.display(), plan.description) })
}

fn kept(names: &[&str], plan: &Plan) -> Columns {
    let decimal_comma = plan.dialect.separator.allows_decimal_comma();
    Columns { weight: plan.weight_names.clone(), decimal_comma, ..Columns::named(names) }
}
