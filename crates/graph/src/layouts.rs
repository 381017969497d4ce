//! What a program needs of the edges, and the layouts that one partition keeps to meet it.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::blocks::End;
use crate::ordered::Order;
use crate::{Adjacency, Buffer, EdgeChunk, LocalIds, Mapped, Tiles, Weight, WeightWidth};

/// Whether a program uses edge weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum WeightUse {
    /// It does not, so they are not read or checked.
    #[default]
    Ignored,
    /// Only if the user names their column.
    IfNamed,
    /// If the input has them.
    IfPresent,
    /// It cannot run without them.
    Required,
}

/// What a program needs of the graph. Only this is built, since building is most of a short run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Edge weights.
    pub weights: WeightUse,
    /// The edges in no order.
    pub stream: bool,
    /// The out-edges of each vertex.
    pub out_edges: bool,
    /// The in-edges of each vertex.
    pub in_edges: bool,
    /// The edges in tiles.
    pub tiles: bool,
    /// Each vertex's count of out-edges and the sum of their weights, over all partitions.
    pub degrees: bool,
    /// Each vertex's out-edges at its master, in the order of their targets, and the ids of all those vertices.
    pub ordered_edges: bool,
    /// That each master has all its out-edges and in-edges; those of mirrors must not be asked for then. If the cut does
    /// not give that, the program runs on a copy.
    pub whole_masters: bool,
    /// With that, each master's distinct neighbours.
    pub neighbours: bool,
    /// These columns of the vertex table.
    pub vertex_columns: &'static [&'static str],
    /// These columns of the edge table.
    pub edge_columns: &'static [&'static str],
}

impl Needs {
    /// Nothing, as a base for a constant.
    pub const NONE: Self = Self {
        weights: WeightUse::Ignored,
        stream: false,
        out_edges: false,
        in_edges: false,
        tiles: false,
        degrees: false,
        ordered_edges: false,
        whole_masters: false,
        neighbours: false,
        vertex_columns: &[],
        edge_columns: &[],
    };
}

/// The edges of one partition, in every layout that has been asked for. At least one is always there.
#[derive(Serialize, Deserialize)]
#[serde(bound = "W: Weight")]
pub struct Layouts<W> {
    /// Whether every edge's reverse is here too, so that the out-edges serve as in-edges.
    symmetric: bool,
    stream: Option<Vec<EdgeChunk>>,
    out_edges: Option<Adjacency<W>>,
    in_edges: Option<Adjacency<W>>,
    tiles: Option<Tiles<W>>,
}

/// [`Layouts`] of whichever weight type; [`with_layouts`](crate::with_layouts) opens it.
#[derive(Serialize, Deserialize)]
pub enum AnyLayouts {
    /// See [`WeightWidth::None`].
    None(Layouts<()>),
    /// See [`WeightWidth::Byte`].
    Byte(Layouts<u8>),
    /// See [`WeightWidth::Single`].
    Single(Layouts<f32>),
    /// See [`WeightWidth::Double`].
    Double(Layouts<f64>),
}

/// Evaluates an expression that is generic in the weight type on the [`Layouts`] within an [`AnyLayouts`].
#[macro_export]
macro_rules! with_layouts {
    ($any:expr, $layouts:ident => $body:expr) => {
        match $any {
            $crate::AnyLayouts::None($layouts) => $body,
            $crate::AnyLayouts::Byte($layouts) => $body,
            $crate::AnyLayouts::Single($layouts) => $body,
            $crate::AnyLayouts::Double($layouts) => $body,
        }
    };
}

/// A partition's out-edges and in-edges as bytes: for each, the starts and the links.
pub struct StoredEdges<B> {
    /// The type of the weights.
    pub width: WeightWidth,
    /// The out-edges.
    pub out_edges: [B; 2],
    /// The in-edges, unless they are the same.
    pub in_edges: Option<[B; 2]>,
}

impl AnyLayouts {
    /// The out-edges and in-edges as bytes, if they were asked for.
    pub fn stored(&self) -> Option<StoredEdges<&[u8]>> {
        match self {
            Self::None(layouts) => layouts.stored(WeightWidth::None),
            Self::Byte(layouts) => layouts.stored(WeightWidth::Byte),
            Self::Single(layouts) => layouts.stored(WeightWidth::Single),
            Self::Double(layouts) => layouts.stored(WeightWidth::Double),
        }
    }

    pub(crate) fn mapped(stored: &StoredEdges<Mapped>, vertices: usize) -> Option<Self> {
        match stored.width {
            WeightWidth::None => Layouts::mapped(stored, vertices).map(Self::None),
            WeightWidth::Byte => Layouts::mapped(stored, vertices).map(Self::Byte),
            WeightWidth::Single => Layouts::mapped(stored, vertices).map(Self::Single),
            WeightWidth::Double => Layouts::mapped(stored, vertices).map(Self::Double),
        }
    }

    pub(crate) fn new(stream: Vec<EdgeChunk>) -> Self {
        match stream.iter().map(|chunk| chunk.weights.width()).max().unwrap_or_default() {
            WeightWidth::None => Self::None(Layouts::new(stream)),
            WeightWidth::Byte => Self::Byte(Layouts::new(stream)),
            WeightWidth::Single => Self::Single(Layouts::new(stream)),
            WeightWidth::Double => Self::Double(Layouts::new(stream)),
        }
    }
}

impl<W: Weight> Layouts<W> {
    fn new(stream: Vec<EdgeChunk>) -> Self {
        let symmetric = stream.iter().all(|chunk| chunk.both_ways);
        Self { symmetric, stream: Some(stream), out_edges: None, in_edges: None, tiles: None }
    }

    /// The edges in no order, if they were asked for.
    pub fn stream(&self) -> Option<&[EdgeChunk]> {
        self.stream.as_deref()
    }

    /// The out-edges, if they were asked for.
    #[inline]
    pub fn out_edges(&self) -> Option<&Adjacency<W>> {
        self.out_edges.as_ref()
    }

    /// The in-edges, if they were asked for.
    #[inline]
    pub fn in_edges(&self) -> Option<&Adjacency<W>> {
        if self.symmetric { self.out_edges.as_ref() } else { self.in_edges.as_ref() }
    }

    /// The tiles, if they were asked for.
    #[inline]
    pub fn tiles(&self) -> Option<&Tiles<W>> {
        self.tiles.as_ref()
    }

    /// Builds the layouts that are missing. Gives the local out-degrees if it counted them on the way.
    pub(crate) fn arrange(&mut self, needs: Needs, vertices: usize) -> Option<Buffer<u32>> {
        // Without tiles, signals are gathered along the in-edges, which a mapped graph has.
        let affords_tiles =
            self.out_edges.as_ref().and_then(Adjacency::cost_of_tiles).is_none_or(crate::budget::affords);
        let tiles = needs.tiles && self.tiles.is_none() && affords_tiles;
        let for_degrees = needs.degrees && !needs.tiles && self.tiles.is_none();
        let out_edges =
            (needs.out_edges || needs.ordered_edges || needs.in_edges || for_degrees) && self.out_edges.is_none();
        let in_edges = needs.in_edges && !self.symmetric && self.in_edges.is_none();
        // Out-edges can be gone through as a stream without being copied.
        let needs = Needs { stream: needs.stream && (self.stream.is_some() || self.out_edges.is_none()), ..needs };
        if !(tiles || out_edges || in_edges || needs.stream) {
            return None;
        }
        let stream = self.stream.take().unwrap_or_else(|| self.to_stream());
        // The last layout to be built uses the stream up, unless the program needs that too.
        let mut uses = [tiles, out_edges, in_edges, needs.stream].iter().filter(|&&used| used).count();
        let mut stream = stream.into_iter().map(Arc::new).collect::<Vec<_>>();
        let mut chunks = || {
            uses -= 1;
            if uses == 0 { std::mem::take(&mut stream) } else { stream.clone() }
        };
        if in_edges {
            self.in_edges = Some(Adjacency::build(chunks(), End::Target, vertices));
        }
        if out_edges {
            self.out_edges = Some(Adjacency::build(chunks(), End::Source, vertices));
        }
        let degrees = tiles.then(|| {
            let (tiles, degrees) = Tiles::build(chunks(), vertices);
            self.tiles = Some(tiles);
            degrees
        });
        self.stream = needs.stream.then(|| chunks().into_iter().map(Arc::unwrap_or_clone).collect());
        degrees
    }

    /// Of a stream that has each edge of a master, keeps only the masters' out-edges and in-edges.
    pub(crate) fn keep_only_masters(&mut self, masters: usize) {
        let chunks: Vec<_> = self.stream.take().into_iter().flatten().map(Arc::new).collect();
        self.symmetric = false;
        self.in_edges = Some(Adjacency::build(chunks.clone(), End::Target, masters));
        self.out_edges = Some(Adjacency::build(chunks, End::Source, masters));
    }

    /// Drops every layout for a stream.
    pub(crate) fn reset(&mut self) {
        *self = Self::new(self.to_stream());
    }

    /// The out-edges and, unless the graph is undirected, the in-edges: together, each edge of a vertex once.
    #[inline(always)]
    pub fn both_ways(&self, undirected: bool) -> [Option<&Adjacency<W>>; 2] {
        [self.out_edges(), self.in_edges().filter(|_| !undirected)]
    }

    pub(crate) fn order_out_edges(&mut self, ids: LocalIds) -> Option<Order> {
        Some(Order::new(self.out_edges.as_mut()?, ids))
    }

    pub(crate) fn for_each_chunk(&self, visit: impl Fn(&EdgeChunk) + Sync) {
        match (&self.stream, &self.out_edges) {
            (None, Some(out_edges)) => out_edges.chunks(self.symmetric).for_each(|chunk| visit(&chunk)),
            (stream, _) => EdgeChunk::for_each(stream.as_deref().unwrap_or_default(), visit),
        }
    }

    fn stored(&self, width: WeightWidth) -> Option<StoredEdges<&[u8]>> {
        let in_edges = if self.symmetric { None } else { Some(self.in_edges.as_ref()?.bytes()) };
        Some(StoredEdges { width, out_edges: self.out_edges.as_ref()?.bytes(), in_edges })
    }

    fn mapped(stored: &StoredEdges<Mapped>, vertices: usize) -> Option<Self> {
        let in_edges =
            stored.in_edges.as_ref().map_or(Some(None), |edges| Adjacency::mapped(edges, vertices).map(Some))?;
        let out_edges = Some(Adjacency::mapped(&stored.out_edges, vertices)?);
        Some(Self { symmetric: in_edges.is_none(), stream: None, out_edges, in_edges, tiles: None })
    }

    /// A copy of the edges in no order, from whichever layout there is.
    pub fn to_stream(&self) -> Vec<EdgeChunk> {
        match (&self.stream, &self.out_edges, &self.tiles) {
            (Some(stream), _, _) => stream.clone(),
            (_, Some(out_edges), _) => out_edges.chunks(self.symmetric).collect(),
            (_, _, tiles) => tiles.iter().flat_map(|tiles| tiles.to_stream(self.symmetric)).collect(),
        }
    }

    /// Folds the weights of each vertex's local out-edges into its item of `totals`.
    pub(crate) fn fold_out_edges<T: Send>(&self, totals: &mut [T], add: impl Fn(&mut T, f64) + Sync) {
        match (&self.out_edges, &self.tiles) {
            (Some(out_edges), _) => out_edges.fold(totals, add),
            (_, Some(tiles)) => tiles.fold(totals, add),
            (None, None) => self.stream.iter().flatten().for_each(|chunk| {
                chunk.for_each_directed(|source, _, weight: W| add(&mut totals[source as usize], weight.value()));
            }),
        }
    }
}
