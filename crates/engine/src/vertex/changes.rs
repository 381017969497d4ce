//! Opens a partition's letters before a superstep: changes the graph as they ask, and delivers their messages.

use std::collections::BTreeSet;

use itertools::Itertools;
use pregolya_graph::{Id, IdRef, OrderedEdges};

use pregolya_io::MAX_ID_BYTES;

use super::blocks::{Added, OwnEdges, StateOf, sort_by_value};
use super::context::Scene;
use super::letters::{Content, Letter, Sender, Slot};
use super::post::{Grid, Mail};
use super::{Missing, VertexProgram};
use crate::Error;

type LetterOf<P> = Letter<<P as VertexProgram>::Value, <P as VertexProgram>::Edge, <P as VertexProgram>::Message>;

pub(super) struct Changes<'a, P: VertexProgram> {
    pub scene: &'a Scene<'a, P>,
    pub grid: Grid,
    pub state: &'a mut StateOf<P>,
    /// Whether the run is ending, so that messages are dropped.
    pub stopping: bool,
}

/// A vertex while it is being changed.
struct Opened<P: VertexProgram> {
    value: P::Value,
    edges: OwnEdges<P::Edge>,
    wakes: bool,
}

/// The vertex that some letters are for.
struct Address {
    id: Id,
    slot: Slot,
    /// Its local index, if it was loaded.
    local: Option<u32>,
}

impl<P: VertexProgram> Changes<'_, P> {
    pub fn apply(mut self) -> Result<(), Error> {
        let mut letters = std::mem::take(&mut self.state.letters);
        if P::CHANGES_GRAPH {
            self.redirect_mail(&mut letters);
        }
        letters.retain(|letter| !self.stopping || !matches!(letter.content, Content::Message(_)));
        letters.sort_by(|a, b| a.order().cmp(&b.order()));
        for ((id, slot), letters) in &letters.into_iter().chunk_by(|letter| (letter.to.clone(), letter.slot)) {
            let position = slot.loaded().and_then(|ordinal| self.scene.partition.masters().position(ordinal.0));
            self.open(&Address { id, slot, local: position.map(|local| local as u32) }, letters)?;
        }
        let mail: Vec<_> = self.state.lanes[0].post.collect().collect();
        mail.into_iter().for_each(|(block, mail)| self.state.deliver(block, mail));
        Ok(())
    }

    /// Turns mail for vertices that are removed, or about to be, into letters, so that one rule deals with both.
    fn redirect_mail(&mut self, letters: &mut Vec<LetterOf<P>>) {
        let Scene { partition, edges, .. } = self.scene;
        let removals = letters.iter().filter(|letter| matches!(letter.content, Content::RemoveVertex));
        let doomed: BTreeSet<Slot> = removals.map(|letter| letter.slot).collect();
        for &index in &self.state.due {
            let block = &mut self.state.blocks[index];
            let slot = |local| Slot::of_loaded(partition.ordinal(local));
            let gone = |local: u32| matches!(block.changed.get(&local), Some(None)) || doomed.contains(&slot(local));
            for mail in block.mail.iter_mut().filter(|mail| mail.targets.iter().copied().any(gone)) {
                for (target, sender, message) in std::mem::take::<Mail<_>>(mail).into_messages() {
                    if gone(target) {
                        let from = Sender { slot: sender.unwrap_or_default(), added: None };
                        letters.push(Letter {
                            to: edges.ids.id(target).into(),
                            slot: slot(target),
                            from,
                            content: Content::Message(message),
                        });
                    } else {
                        mail.push(target, sender, message);
                    }
                }
            }
        }
    }

    /// Takes one vertex's letters, in the order in which they take effect.
    fn open(&mut self, address: &Address, letters: impl Iterator<Item = LetterOf<P>>) -> Result<(), Error> {
        let (mut letters, program) = (letters.peekable(), self.scene.program);
        let is_request = |letter: &LetterOf<P>| !matches!(letter.content, Content::Message(_));
        if letters.peek().is_some_and(is_request) || !self.exists(address) {
            let mut vertex = self.take(address);
            let (mut cut, mut new_edges) = (BTreeSet::new(), Vec::new());
            while let Some(Letter { from, content, .. }) = letters.next_if(is_request) {
                match content {
                    Content::RemoveEdges(target) => drop(cut.insert(target)),
                    Content::RemoveVertex => vertex = None,
                    Content::AddVertex(value) => {
                        let Some(Opened { value: kept, edges, .. }) = vertex else {
                            vertex = Some(self.create(address, from, value)?);
                            continue;
                        };
                        let value = program
                            .conflicting_vertices(&address.id, kept, value)
                            .map_err(|cause| self.blame(from, cause))?;
                        vertex = Some(Opened { value, edges, wakes: true });
                    }
                    Content::AddEdge(target, value) => {
                        self.ensure(&mut vertex, address, from, "added an edge from")?;
                        new_edges.push((target, value));
                    }
                    Content::Message(_) => {}
                }
            }
            if let Some(letter) = letters.peek() {
                self.ensure(&mut vertex, address, letter.from.clone(), "sent a message to")?;
            }
            if let Some(Opened { edges, .. }) = &mut vertex {
                if !cut.is_empty() {
                    edges.retain(|(target, _)| !cut.contains(target));
                }
                add_edges(program, edges, new_edges);
            }
            self.put(address, vertex);
        }
        if self.exists(address) {
            letters.for_each(|letter| self.deliver(address, letter));
        }
        Ok(())
    }

    fn deliver(&mut self, address: &Address, letter: LetterOf<P>) {
        let Content::Message(message) = letter.content else { return };
        if let Some(local) = address.local {
            self.state.lanes[0].post.send(local, self.scene.tracks_senders.then_some(letter.from.slot), message);
        } else if let Some(added) = self.state.added.get_mut(&address.id) {
            added.inbox.push(message);
            self.state.added_due.insert(letter.to);
        }
    }

    /// Asks the program what to do if the vertex is missing.
    fn ensure(&self, vertex: &mut Option<Opened<P>>, address: &Address, from: Sender, deed: &str) -> Result<(), Error> {
        if vertex.is_none() {
            *vertex = match self.scene.program.missing_vertex(&address.id) {
                Missing::Fail => {
                    return Err(self.blame(from, format!("it {deed} {:?}, which is not a vertex", address.id)));
                }
                Missing::Drop => None,
                Missing::Create(value) => Some(self.create(address, from, value)?),
            };
        }
        Ok(())
    }

    fn create(&self, address: &Address, from: Sender, value: P::Value) -> Result<Opened<P>, Error> {
        let problem = match address.id.as_ref() {
            _ if !P::CHANGES_GRAPH => "the program does not set CHANGES_GRAPH",
            IdRef::Text(_) if !self.scene.facts.text_ids => "the graph's ids are integers",
            IdRef::Text(text) if text.is_empty() || text.len() > MAX_ID_BYTES => "its id is empty or too long",
            _ => return Ok(Opened { value, edges: Vec::new(), wakes: true }),
        };
        Err(self.blame(from, format!("it cannot add the vertex {:?}: {problem}", address.id)))
    }

    fn blame(&self, sender: Sender, cause: String) -> Error {
        sender.failed(self.scene.globals.superstep.saturating_sub(1), cause)
    }

    fn exists(&self, address: &Address) -> bool {
        match address.local {
            Some(local) => !matches!(self.state.blocks[self.grid.block_of(local)].changed.get(&local), Some(None)),
            None => self.state.added.contains_key(&address.id),
        }
    }

    fn take(&mut self, address: &Address) -> Option<Opened<P>> {
        let Some(local) = address.local else {
            let Added { value, edges, .. } = self.state.added.remove(&address.id)?;
            return Some(Opened { value, edges, wakes: false });
        };
        let (value, edges) = take_loaded::<P>(self.scene.edges, self.grid, self.state, local)?;
        Some(Opened { value, edges, wakes: false })
    }

    fn put(&mut self, address: &Address, vertex: Option<Opened<P>>) {
        match (address.local, vertex) {
            (None, None) => drop(self.state.added_due.remove(&address.id)),
            (None, Some(Opened { value, edges, wakes })) => {
                self.state
                    .added
                    .insert(address.id.clone(), Added { slot: address.slot, value, edges, inbox: Vec::new() });
                self.state.added_due.extend(wakes.then(|| address.id.clone()));
            }
            (Some(local), vertex) => {
                let index = self.grid.block_of(local);
                let block = &mut self.state.blocks[index];
                let edges = vertex.map(|Opened { value, edges, wakes }| {
                    block.values[(local - self.grid.locals(index).start) as usize] = value;
                    block.awake.extend(wakes.then_some(local));
                    edges
                });
                block.changed.insert(local, edges);
                self.state.due.push(index);
            }
        }
    }
}

/// Moves the value and the edges out of a loaded vertex, unless it is removed.
pub(super) fn take_loaded<P: VertexProgram>(
    edges: OrderedEdges<'_>,
    grid: Grid,
    state: &mut StateOf<P>,
    local: u32,
) -> Option<(P::Value, OwnEdges<P::Edge>)> {
    let (first, block) = (grid.locals(grid.block_of(local)).start, &mut state.blocks[grid.block_of(local)]);
    let own = block.changed.remove(&local).unwrap_or_else(|| {
        let values = block.edge_values[edges.span(first..local).len()..].iter_mut().map(std::mem::take);
        Some(edges.target_ids(local).map(Id::from).zip(values).collect())
    })?;
    Some((std::mem::take(&mut block.values[(local - first) as usize]), own))
}

fn add_edges<P: VertexProgram>(program: &P, edges: &mut OwnEdges<P::Edge>, new: OwnEdges<P::Edge>) {
    if new.is_empty() {
        return;
    }
    let mut old = std::mem::replace(edges, Vec::with_capacity(edges.len() + new.len())).into_iter();
    let sorted = new.into_iter().sorted_by(|a, b| a.0.as_ref().cmp(&b.0.as_ref()));
    for (target, same) in &sorted.chunk_by(|(target, _)| target.clone()) {
        let before = old.as_slice().partition_point(|edge| edge.0.as_ref() < target.as_ref());
        edges.extend(old.by_ref().take(before));
        let existing = old.as_slice().partition_point(|edge| edge.0 == target);
        let mut values: Vec<_> = old.by_ref().take(existing).chain(same).map(|(_, value)| value).collect();
        if values.len() > 1 {
            program.conflicting_edges(&mut values);
            sort_by_value(&mut values);
        }
        edges.extend(values.into_iter().map(|value| (target.clone(), value)));
    }
    edges.extend(old);
}
