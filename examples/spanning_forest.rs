//! A minimum spanning forest by Borůvka's method, which contracts the graph until no edge is left.
//!
//! Each vertex points along its lightest edge. The pointers form trees, whose roots are found by pointer jumping, and
//! every vertex then hands its edges to its root. A vertex's row shows the edge of the forest by which it was merged.
//!
//!     cargo run --release --example spanning_forest -- cables.csv --undirected

use pregolya::{EdgeValue, Id, Master, Max, Row, Vertex, VertexProgram, WeightUse};
use serde::{Deserialize, Serialize};

pub struct SpanningForest;

/// An edge of the input. Its ends break ties, so that all vertices agree on which is lighter.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Cable {
    pub weight: f64,
    pub ends: [Id; 2],
}

impl EdgeValue for Cable {
    const WEIGHTS: WeightUse = WeightUse::Required;

    fn from_row(row: Row<'_>) -> Result<Self, String> {
        Ok(Self { weight: row.weight(), ..Self::default() })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Node {
    parent: Id,
    pub merged_by: Option<Cable>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Label,
    Point,
    BreakCycles,
    Jump,
    Answer,
    Announce,
    HandOver,
}

fn lightest<T: PartialOrd>(cables: impl Iterator<Item = T>) -> Option<T> {
    cables.reduce(|best, other| if other < best { other } else { best })
}

impl VertexProgram for SpanningForest {
    type Value = Node;
    type Edge = Cable;
    /// The sender and its parent.
    type Message = (Id, Id);
    /// Whether any parent has changed.
    type Aggregate = Max<bool>;
    type Shared = Phase;

    const CHANGES_GRAPH: bool = true;

    fn compute(&self, vertex: &mut Vertex<'_, Self>, messages: &[(Id, Id)]) {
        let id = vertex.id();
        let about_me = |vertex: &Vertex<'_, Self>| (vertex.id(), vertex.value.parent.clone());
        match vertex.shared() {
            Phase::Label if !vertex.facts().undirected => vertex.fail("its edges are directed; pass --undirected"),
            Phase::Label => {
                for edge in vertex.edges() {
                    vertex[edge].ends = [id.clone(), vertex.target(edge)];
                    vertex[edge].ends.sort();
                }
                vertex.remove_edges(&id, &id);
            }
            Phase::Point => match lightest(vertex.edges().map(|edge| (vertex[edge].clone(), vertex.target(edge)))) {
                Some((cable, parent)) => {
                    vertex.send(&parent, (id, parent.clone()));
                    *vertex.value = Node { parent, merged_by: Some(cable) };
                }
                None => vertex.vote_to_halt(),
            },
            Phase::BreakCycles | Phase::Answer => {
                if id < vertex.value.parent && messages.iter().any(|(child, _)| *child == vertex.value.parent) {
                    *vertex.value = Node { parent: id, merged_by: None };
                }
                messages.iter().for_each(|(child, _)| vertex.send(child, about_me(vertex)));
            }
            Phase::Jump => {
                let (parent, grandparent) = &messages[0];
                vertex.aggregate(Max(parent != grandparent));
                vertex.value.parent = grandparent.clone();
                vertex.send(grandparent, about_me(vertex));
            }
            Phase::Announce => vertex.send_to_neighbours(about_me(vertex)),
            Phase::HandOver => {
                // Messages are ordered by sender as edges are by target, so they pair up.
                let root = vertex.value.parent.clone();
                for (edge, (neighbour, their_root)) in vertex.edges().zip(messages) {
                    vertex.remove_edges(&id, neighbour);
                    if *their_root != root {
                        vertex.add_edge(&root, their_root, vertex[edge].clone());
                    }
                }
                if root != id {
                    vertex.vote_to_halt();
                }
            }
        }
    }

    fn master(&self, master: &mut Master<'_, Max<bool>, Phase>) {
        let changed = master.aggregated().0;
        *master.shared() = match master.shared() {
            Phase::Label | Phase::HandOver => Phase::Point,
            Phase::Point => Phase::BreakCycles,
            Phase::BreakCycles | Phase::Answer => Phase::Jump,
            Phase::Jump if changed => Phase::Answer,
            Phase::Jump => Phase::Announce,
            Phase::Announce => Phase::HandOver,
        };
    }

    fn conflicting_edges(&self, cables: &mut Vec<Cable>) {
        *cables = Vec::from_iter(lightest(cables.drain(..)));
    }

    fn show(node: &Node) -> impl Serialize {
        #[derive(Serialize)]
        struct Columns<'a> {
            from: Option<&'a Id>,
            to: Option<&'a Id>,
            weight: Option<f64>,
        }
        let cable = node.merged_by.as_ref();
        Columns {
            from: cable.map(|cable| &cable.ends[0]),
            to: cable.map(|cable| &cable.ends[1]),
            weight: cable.map(|cable| cable.weight),
        }
    }
}

fn main() -> std::process::ExitCode {
    pregolya::main(SpanningForest)
}
