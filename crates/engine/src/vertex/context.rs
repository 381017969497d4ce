//! What a vertex program's `compute` can see and do.

use std::ops::{Index, IndexMut};

use pregolya_graph::memory::prefetch_far;
use pregolya_graph::{Facts, Id, OrderedEdges, Partition, set_bit};

use super::VertexProgram;
use super::letters::{Content, Letter, Sender, Slot};
use super::post::Post;
use crate::master::Globals;
use crate::{Combine, Random};

/// What is the same for all vertices of a partition in one superstep.
pub(super) struct Scene<'a, P: VertexProgram> {
    pub program: &'a P,
    pub partition: &'a Partition,
    pub facts: &'a Facts,
    pub globals: &'a Globals<P::Aggregate, P::Shared>,
    pub edges: OrderedEdges<'a>,
    /// Whether messages may be merged in any order, and whether they must carry their senders.
    pub combines_early: bool,
    pub tracks_senders: bool,
    /// Whether even little work is treated as much.
    pub eager: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Who<'a> {
    Loaded(u32),
    Added(&'a Id, Slot),
}

impl Who<'_> {
    #[inline(always)]
    fn slot(self, partition: &Partition) -> Slot {
        match self {
            Self::Loaded(local) => Slot::of_loaded(partition.ordinal(local)),
            Self::Added(_, slot) => slot,
        }
    }
}

#[cold]
#[inline(never)]
fn post_apart<P: VertexProgram>(
    scene: &Scene<'_, P>,
    who: Who<'_>,
    post: &mut Post<P::Message>,
    target: u32,
    message: P::Message,
) {
    post.send(target, scene.tracks_senders.then(|| who.slot(scene.partition)), message);
}

/// Where one thread's vertices send.
pub(super) struct Outlets<'a, P: VertexProgram> {
    pub post: &'a mut Post<P::Message>,
    pub letters: &'a mut Vec<Letter<P::Value, P::Edge, P::Message>>,
    /// Empty unless the superstep keeps totals.
    pub totals: &'a mut [P::Message],
    pub marks: &'a mut [u64],
}

/// One of a vertex's out-edges, during one `compute`. `vertex[edge]` is its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge(usize);

/// One vertex, during its `compute`.
pub struct Vertex<'a, P: VertexProgram> {
    /// Its value.
    pub value: &'a mut P::Value,
    pub(super) who: Who<'a>,
    /// The targets of its loaded edges, and of the edges that lie some way after each.
    pub(super) targets: &'a [u32],
    pub(super) ahead: &'a [u32],
    pub(super) edge_values: &'a mut [P::Edge],
    /// Its edges instead, if they have changed.
    pub(super) own_edges: Option<&'a mut [(Id, P::Edge)]>,
    pub(super) scene: &'a Scene<'a, P>,
    pub(super) outlets: Outlets<'a, P>,
    pub(super) aggregate: &'a mut P::Aggregate,
    pub(super) failure: &'a mut Option<String>,
    pub(super) random: Option<Random>,
    pub(super) halted: bool,
}

impl<'a, P: VertexProgram> Vertex<'a, P> {
    const MAY_CHANGE: () = assert!(P::CHANGES_GRAPH, "a program that changes the graph must set CHANGES_GRAPH to true");

    /// Its id.
    #[inline]
    pub fn id(&self) -> Id {
        match self.who {
            Who::Loaded(local) => self.scene.edges.ids.id(local).into(),
            Who::Added(id, _) => id.clone(),
        }
    }

    /// The number of this superstep, from 0.
    #[inline]
    pub fn superstep(&self) -> u64 {
        self.scene.globals.superstep
    }

    /// What is known of the graph as it was before the first superstep.
    #[inline]
    pub fn facts(&self) -> &'a Facts {
        self.scene.facts
    }

    /// Its out-edges, ordered by their targets' ids, and then by their values when the last of those was added.
    #[inline(always)]
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> + DoubleEndedIterator + use<P> {
        (0..self.out_degree()).map(Edge)
    }

    /// How many out-edges it has.
    #[inline(always)]
    pub fn out_degree(&self) -> usize {
        self.own_edges().map_or(self.targets.len(), <[_]>::len)
    }

    /// The id of the vertex that an edge leads to.
    #[inline]
    pub fn target(&self, edge: Edge) -> Id {
        self.own_edges()
            .map_or_else(|| self.scene.edges.ids.id(self.local_target(edge)).into(), |own| own[edge.0].0.clone())
    }

    /// Sends a message along one edge. This is faster than sending to its target's id.
    #[inline(always)]
    pub fn send_along(&mut self, edge: Edge, message: P::Message) {
        if self.own_edges().is_some() {
            return self.send(&self.target(edge), message);
        }
        if P::COMBINER.identity.is_some() {
            self.ahead.get(edge.0).into_iter().for_each(|&later| prefetch_far(self.outlets.totals, later as usize));
        }
        self.send_locally(self.local_target(edge), message);
    }

    /// Sends a message along each of its out-edges.
    #[inline(always)]
    pub fn send_to_neighbours(&mut self, message: P::Message) {
        for edge in self.edges() {
            self.send_along(edge, message.clone());
        }
    }

    /// Sends a message to any vertex.
    pub fn send(&mut self, to: &Id, message: P::Message) {
        let to = to.of_kind(self.scene.facts.text_ids);
        match (self.who, self.scene.edges.ids.local(Id::as_ref(&to))) {
            (Who::Loaded(_), Some(target)) => self.send_locally(target, message),
            _ => self.write(&to, Content::Message(message)),
        }
    }

    /// Stops running until a message comes.
    #[inline]
    pub fn vote_to_halt(&mut self) {
        self.halted = true;
    }

    /// Adds to this superstep's aggregate.
    #[inline]
    pub fn aggregate(&mut self, part: P::Aggregate) {
        self.aggregate.combine(part);
    }

    /// What all vertices aggregated in the superstep before.
    #[inline]
    pub fn aggregated(&self) -> &'a P::Aggregate {
        &self.scene.globals.aggregated
    }

    /// What the master step has set.
    #[inline]
    pub fn shared(&self) -> &'a P::Shared {
        &self.scene.globals.shared
    }

    /// Random numbers that depend only on the program's seed, this superstep and this vertex's id.
    pub fn random(&mut self) -> &mut Random {
        let random = self
            .random
            .take()
            .unwrap_or_else(|| Random::new(self.scene.program.seed(), self.superstep(), self.id().as_ref()));
        self.random.insert(random)
    }

    /// Ends the run with an error that names this vertex.
    #[inline]
    pub fn fail(&mut self, cause: impl ToString) {
        *self.failure = Some(cause.to_string());
    }

    /// Asks to remove all edges from one vertex to another, if there are any. Requests take effect before the next
    /// superstep, in the order of these four methods.
    pub fn remove_edges(&mut self, source: &Id, target: &Id) {
        let () = Self::MAY_CHANGE;
        self.write(source, Content::RemoveEdges(target.of_kind(self.scene.facts.text_ids).into_owned()));
    }

    /// Asks to remove a vertex and its out-edges, if it exists. Edges that lead to it stay until the run ends.
    pub fn remove_vertex(&mut self, id: &Id) {
        let () = Self::MAY_CHANGE;
        self.write(id, Content::RemoveVertex);
    }

    /// Asks to add a vertex, which runs in the next superstep. If the graph's ids are integers, this one must be too.
    pub fn add_vertex(&mut self, id: &Id, value: P::Value) {
        let () = Self::MAY_CHANGE;
        self.write(id, Content::AddVertex(value));
    }

    /// Asks to add an edge in one direction. If its target does not exist when the run ends, it is dropped.
    pub fn add_edge(&mut self, source: &Id, target: &Id, value: P::Edge) {
        let () = Self::MAY_CHANGE;
        self.write(source, Content::AddEdge(target.of_kind(self.scene.facts.text_ids).into_owned(), value));
    }

    #[inline(always)]
    fn own_edges(&self) -> Option<&[(Id, P::Edge)]> {
        self.own_edges.as_deref().filter(|_| P::CHANGES_GRAPH)
    }

    #[inline(always)]
    fn local_target(&self, edge: Edge) -> u32 {
        self.targets[edge.0]
    }

    #[inline(always)]
    fn send_locally(&mut self, target: u32, message: P::Message) {
        if let (Some(merge), Some(identity), Some(total)) =
            (P::COMBINER.merge, P::COMBINER.identity, self.outlets.totals.get_mut(target as usize))
        {
            merge(total, message);
            if (identity.is)(total) {
                std::hint::cold_path();
                set_bit(self.outlets.marks, target);
            }
            return;
        }
        let (scene, who) = (self.scene, self.who);
        if P::COMBINER.identity.is_some() {
            // Kept out of line, so that the loop over the totals has the registers to itself.
            return post_apart(scene, who, self.outlets.post, target, message);
        }
        self.outlets.post.send(target, scene.tracks_senders.then(|| who.slot(scene.partition)), message);
    }

    fn write(&mut self, to: &Id, content: Content<P::Value, P::Edge, P::Message>) {
        let from = Sender {
            slot: self.who.slot(self.scene.partition),
            added: matches!(self.who, Who::Added(..)).then(|| self.id()),
        };
        let to = to.of_kind(self.scene.facts.text_ids).into_owned();
        self.outlets.letters.push(Letter { to, slot: Slot::default(), from, content });
    }
}

impl<P: VertexProgram> Index<Edge> for Vertex<'_, P> {
    type Output = P::Edge;

    #[inline(always)]
    fn index(&self, edge: Edge) -> &P::Edge {
        self.own_edges().map_or_else(|| &self.edge_values[edge.0], |own| &own[edge.0].1)
    }
}

impl<P: VertexProgram> IndexMut<Edge> for Vertex<'_, P> {
    #[inline(always)]
    fn index_mut(&mut self, edge: Edge) -> &mut P::Edge {
        match &mut self.own_edges {
            Some(own) if P::CHANGES_GRAPH => &mut own[edge.0].1,
            _ => &mut self.edge_values[edge.0],
        }
    }
}
