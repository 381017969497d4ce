//! A graph as it was read.

use pregolya_exchange::Exchange;
use pregolya_graph::Columns;

use super::{Rows, Sink};
use crate::Unlisted;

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
    /// Whether sources and targets are different vertices, even where their ids are the same.
    pub two_sided: bool,
    /// What becomes of an endpoint that the vertex table does not list.
    pub unlisted: Unlisted,
    /// Whether an id may be in the vertex table more than once.
    pub drops_repeats: bool,
    /// The columns that are kept of the vertex table and of the edge table.
    pub columns: [Columns; 2],
}

/// What was done to the input, at the user's request, to make a graph of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Repairs {
    /// Bad rows of either table, and repeats in the vertex table.
    pub dropped_rows: u64,
    /// Edges with an endpoint that is not listed.
    pub dropped_edges: u64,
    /// Endpoints that were not listed.
    pub added_vertices: u64,
}

impl std::ops::Add for Repairs {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            dropped_rows: self.dropped_rows + other.dropped_rows,
            dropped_edges: self.dropped_edges + other.dropped_edges,
            added_vertices: self.added_vertices + other.added_vertices,
        }
    }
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
