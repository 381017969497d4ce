//! A graph as it was read.

use pregolya_exchange::Exchange;
use pregolya_graph::Columns;

use super::{Rows, Sink};

/// What is known of a graph before its rows are.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// Whether each edge stands for both directions.
    pub undirected: bool,
    /// Whether the edges have weights.
    pub weighted: bool,
    /// Whether the user named their column.
    pub weights_named: bool,
    /// Whether the ids order as text even if all are integers.
    pub text_ids: bool,
    /// The columns that are kept of the vertex table and of the edge table.
    pub columns: [Columns; 2],
}

/// The rows of each hosted partition.
pub struct Tables {
    /// The edges.
    pub edges: Vec<Rows>,
    /// The vertex table, if there is one, with each id as an edge to itself.
    pub vertices: Option<Vec<Rows>>,
    /// What the rows mean.
    pub shape: Shape,
    /// How the input was understood, in words.
    pub description: String,
}

impl Tables {
    /// The rows that `fill` gives for each hosted partition's item of `sources`. If it gives any vertex, or vertex
    /// columns are kept, the vertices are a vertex table.
    pub fn fill<S: Send, E: From<pregolya_exchange::Error> + Send>(
        exchange: &Exchange,
        shape: Shape,
        sources: impl IntoIterator<Item = S>,
        fill: impl Fn(S, &mut Sink<'_>) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        let filled = exchange.each(sources, |source| {
            let (edges, vertices) = (Rows::new(shape.weighted), Rows::new(false));
            fill(source, &mut Sink::new(edges.writer(), vertices.writer(), &shape))?;
            Ok::<_, E>((edges, vertices))
        })?;
        let (edges, vertices): (Vec<Rows>, Vec<Rows>) = filled.into_iter().unzip();
        let listed = exchange.all_reduce(vertices.iter().map(|rows| rows.count() > 0), |a, b| a || b)?;
        let vertices = (listed || !shape.columns[0].names.is_empty()).then_some(vertices);
        Ok(Self { edges, vertices, shape, description: String::new() })
    }
}
