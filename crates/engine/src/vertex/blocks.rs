//! What a partition keeps of a vertex program between rounds, and how it starts.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use pregolya_graph::{Graph, Id, OrderedEdges, Partition, Texts, with_layouts};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::compute::Lane;
use super::letters::{Letter, Slot};
use super::post::{Grid, Mail};
use super::{EdgeValue, VertexProgram};
use crate::{Error, Wire};

/// The out-edges of a vertex whose edges have changed: by target, and then by value.
pub(super) type OwnEdges<E> = Vec<(Id, E)>;

/// A run of masters, which one thread serves at a time.
#[derive(Serialize, Deserialize)]
pub(super) struct Block<V, E, M> {
    pub values: Vec<V>,
    /// Of the edges that were loaded.
    pub edge_values: Vec<E>,
    /// The vertices that have not halted.
    pub awake: Vec<u32>,
    /// What came, in the order of its senders within each partition.
    pub mail: Vec<Mail<M>>,
    /// The vertices that have changed: their edges, or nothing if they are removed.
    pub changed: BTreeMap<u32, Option<OwnEdges<E>>>,
}

/// A vertex that was not loaded.
#[derive(Serialize, Deserialize)]
pub(super) struct Added<V, E, M> {
    pub slot: Slot,
    pub value: V,
    pub edges: OwnEdges<E>,
    pub inbox: Vec<M>,
}

pub(super) type StateOf<P> =
    State<<P as VertexProgram>::Value, <P as VertexProgram>::Edge, <P as VertexProgram>::Message>;

#[derive(Serialize, Deserialize)]
#[serde(bound = "V: Wire, E: Wire, M: Wire")]
pub(super) struct State<V, E, M> {
    pub blocks: Vec<Block<V, E, M>>,
    /// The blocks that may have a vertex to run, in no order and perhaps repeated.
    pub due: Vec<usize>,
    pub added: BTreeMap<Id, Added<V, E, M>>,
    /// Those of them that are awake or have messages.
    pub added_due: BTreeSet<Id>,
    /// Letters that have reached their vertex's partition.
    pub letters: Vec<Letter<V, E, M>>,
    #[serde(skip, default = "Vec::new")]
    pub lanes: Vec<Lane<V, E, M>>,
}

impl<V, E, M> State<V, E, M> {
    pub fn deliver(&mut self, block: usize, mail: Mail<M>) {
        if self.blocks[block].mail.is_empty() {
            self.due.push(block);
        }
        self.blocks[block].mail.push(mail);
    }
}

/// What a partition's state starts from.
pub(super) struct Start<'a, P: VertexProgram> {
    pub graph: &'a Graph,
    pub partition: &'a Partition,
    pub edges: OrderedEdges<'a>,
    /// The vertices that run first, ascending, if not all.
    pub starters: Option<Vec<u32>>,
    pub carried: Carried<P::Value, P::Edge>,
}

/// One partition's values from an earlier program, or else its masters' records.
#[derive(Default)]
pub(super) struct Carried<V, E> {
    pub values: Option<Vec<V>>,
    pub edge_values: Option<Vec<E>>,
    pub records: Texts,
}

impl<P: VertexProgram> Start<'_, P> {
    pub fn into_state(mut self, program: &P) -> Result<StateOf<P>, Error> {
        let grid = Grid::new(self.partition);
        let (mut values, mut edge_values) =
            (self.carried.values.take().map(Vec::into_iter), self.carried.edge_values.take().map(Vec::into_iter));
        let rows = if edge_values.is_none() && !P::Edge::COLUMNS.is_empty() { self.edge_rows() } else { Vec::new() };
        let carried = (0..grid.master_blocks()).map(|block| grid.locals(block)).map(|locals| {
            let values = values.as_mut().map(|values| values.take(locals.len()).collect::<Vec<_>>());
            let edge_values = edge_values
                .as_mut()
                .map(|values| values.take(self.edges.span(locals.clone()).len()).collect::<Vec<_>>());
            (locals, values, edge_values)
        });
        let blocks = carried.collect::<Vec<_>>().into_par_iter().map(|(locals, values, edge_values)| {
            let awake = match &self.starters {
                Some(starters) => starters.iter().copied().filter(|starter| locals.contains(starter)).collect(),
                None => locals.clone().collect(),
            };
            let values = values.map_or_else(|| self.read_values(program, locals.clone()), Ok)?;
            let edge_values = edge_values.map_or_else(|| self.read_edge_values(locals, &rows), Ok)?;
            Ok(Block { values, edge_values, awake, mail: Vec::new(), changed: BTreeMap::new() })
        });
        let blocks: Vec<_> = blocks.collect::<Vec<Result<_, Error>>>().into_iter().collect::<Result<_, _>>()?;
        let due = (0..blocks.len()).collect();
        Ok(State {
            blocks,
            due,
            added: BTreeMap::new(),
            added_due: BTreeSet::new(),
            letters: Vec::new(),
            lanes: Vec::new(),
        })
    }

    fn read_values(&self, program: &P, locals: Range<u32>) -> Result<Vec<P::Value>, Error> {
        let value = |local: u32| {
            let row = self.graph.vertex_columns().row(self.carried.records.get(local as usize), 1.0);
            program
                .init(row)
                .map_err(|cause| Error::Row { what: format!("vertex {:?}", Id::from(self.edges.ids.id(local))), cause })
        };
        locals.map(value).collect()
    }

    fn read_edge_values(&self, locals: Range<u32>, rows: &[EdgeRow<'_>]) -> Result<Vec<P::Edge>, Error> {
        let (span, targets) = (self.edges.span(locals.clone()), self.edges.targets);
        let weighted = self.graph.facts().gives_weights(P::Edge::WEIGHTS);
        let mut values = Vec::with_capacity(span.len());
        with_layouts!(self.partition.layouts(), layouts => {
            let links = layouts.out_edges().map(|edges| edges.links()).unwrap_or_default();
            for source in locals.clone() {
                for position in self.edges.span(source..source + 1) {
                    let (weight, record) = (links[position].value(), rows.get(position).map_or("", |row| row.3));
                    let row = self.graph.edge_columns().row(record, if weighted { weight } else { 1.0 });
                    values.push(P::Edge::from_row(row).map_err(|cause| {
                        let [source, target] = [source, links[position].neighbour].map(|end| Id::from(self.edges.ids.id(end)));
                        Error::Row { what: format!("the edge from {source:?} to {target:?}"), cause }
                    })?);
                }
            }
        });
        for positions in locals.filter(|_| size_of::<P::Edge>() > 0).map(|source| self.edges.span(source..source + 1)) {
            let mut first = positions.start;
            for end in positions.start + 1..=positions.end {
                if end == positions.end || targets.get(end) != targets.get(first) {
                    sort_by_value(&mut values[std::mem::replace(&mut first, end) - span.start..end - span.start]);
                }
            }
        }
        Ok(values)
    }

    /// The edges in the order of their positions.
    fn edge_rows(&self) -> Vec<EdgeRow<'_>> {
        let mut rows = Vec::with_capacity(self.edges.count());
        for chunk in self.partition.stream() {
            for (position, &[source, target]) in chunk.ends.iter().enumerate() {
                let row = |source, target| {
                    (
                        source,
                        self.edges.ids.rank(target),
                        chunk.weights.get(position).to_bits(),
                        chunk.records.get(position),
                    )
                };
                rows.push(row(source, target));
                rows.extend((chunk.both_ways && source != target).then(|| row(target, source)));
            }
        }
        rows.par_sort_unstable();
        rows
    }
}

/// An edge's source, the rank of its target, the bits of its weight, and its record.
type EdgeRow<'a> = (u32, u32, u64, &'a str);

pub(super) fn sort_by_value<E: PartialOrd>(values: &mut [E]) {
    // Values that have no order, such as NaN, go last.
    let unordered = |value: &E| value.partial_cmp(value).is_none();
    values.sort_by(|a, b| {
        unordered(a)
            .cmp(&unordered(b))
            .then_with(|| a.partial_cmp(b).filter(|_| !unordered(a)).unwrap_or(Ordering::Equal))
    });
}
