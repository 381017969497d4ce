//! Runs `compute` at the vertices that are due, block by block.

use std::sync::Mutex;

use pregolya_exchange::lock;
use pregolya_graph::memory::huge_vec;
use pregolya_graph::{Bitset, Id, has_bit};
use rayon::prelude::*;

use super::blocks::{Added, Block, StateOf};
use super::context::{Outlets, Scene, Who};
use super::groups::Groups;
use super::letters::{Letter, Letters, Sender};
use super::post::{Grid, Mail, Post, Totals};
use super::{Vertex, VertexProgram};
use crate::guard::{Current, Tally, guarded};
use crate::{Combine, Error};

/// Fewer vertices, messages and edges than this are served by one thread.
const LITTLE_WORK: usize = 1 << 12;

/// How many edges ahead the total of a target is fetched.
const AHEAD: usize = 96;

/// Totals may take this much memory, or as much as the edges would at 8 bytes each.
const TOTALS_BYTES: usize = 64 << 20;

type BlockOf<P> = Block<<P as VertexProgram>::Value, <P as VertexProgram>::Edge, <P as VertexProgram>::Message>;
type LaneOf<P> = Lane<<P as VertexProgram>::Value, <P as VertexProgram>::Edge, <P as VertexProgram>::Message>;

/// What one thread works with.
pub(super) struct Lane<V, E, M> {
    pub post: Post<M>,
    pub groups: Groups<M>,
    letters: Vec<Letter<V, E, M>>,
    totals: Option<Totals<M>>,
    /// What each block that it served has sent: that block, the block of the targets, and the mail.
    sent: Vec<(usize, usize, Mail<M>)>,
    written: Vec<(usize, Letters<V, E, M>)>,
}

impl<V, E, M: Clone> Lane<V, E, M> {
    pub fn new(grid: Grid) -> Self {
        let (post, groups) = (Post::new(grid), Groups::new(grid.block_len()));
        Self { post, groups, letters: Vec::new(), totals: None, sent: Vec::new(), written: Vec::new() }
    }
}

/// What a partition's vertices did in a superstep, in the order of the senders.
pub(super) struct Done<P: VertexProgram> {
    pub aggregate: P::Aggregate,
    pub ran: u64,
    /// With the block of its targets.
    pub mail: Vec<(usize, Mail<P::Message>)>,
    pub letters: Vec<Letter<P::Value, P::Edge, P::Message>>,
}

pub(super) fn compute<P: VertexProgram>(
    scene: &Scene<'_, P>,
    grid: Grid,
    state: &mut StateOf<P>,
) -> Result<Done<P>, Error> {
    let mut due = std::mem::take(&mut state.due);
    due.sort_unstable();
    due.dedup();
    let (work, sends) = due.iter().fold((0, 0), |(work, sends), &index| {
        let Block { values, edge_values, awake, mail, .. } = &state.blocks[index];
        let wanted = awake.len() + mail.iter().map(|mail| mail.targets.len()).sum::<usize>();
        (work + wanted, sends + (edge_values.len() as f64 * (wanted as f64 / values.len() as f64).min(1.0)) as usize)
    });
    let threads =
        if work + sends < LITTLE_WORK && !scene.eager { 1 } else { rayon::current_num_threads().min(due.len()).max(1) };
    let vertices = scene.partition.local_vertices();
    let room = threads * vertices * size_of::<P::Message>() <= TOTALS_BYTES.max(8 * scene.edges.count());
    let keeps_totals =
        scene.combines_early && room && sends > if scene.eager { 0 } else { LITTLE_WORK.max(threads * vertices / 2) };

    state.lanes.resize_with(threads.max(state.lanes.len()), || Lane::new(grid));
    let (lanes, mut all, mut passed) = (&mut state.lanes[..threads], state.blocks.iter_mut(), 0);
    let blocks = Mutex::new(
        due.iter().filter_map(|&index| Some((index, all.nth(index - std::mem::replace(&mut passed, index + 1))?))),
    );
    let serve = |lane: &mut LaneOf<P>| {
        let next = || lock(&blocks).next();
        let tallies =
            std::iter::from_fn(next).map(|(index, block)| serve_block(scene, grid, index, block, lane, keeps_totals));
        tallies.fold(Tally::new(), Tally::merged)
    };
    let tally = match lanes {
        [lane] => serve(lane),
        _ => lanes.par_iter_mut().with_max_len(1).map(serve).reduce(Tally::new, Tally::merged),
    };
    if let Some((local, cause)) = tally.failure {
        return Err(Error::AtOrdinal {
            vertex: scene.partition.ordinal(local),
            superstep: scene.globals.superstep,
            cause,
        });
    }

    let mut sent: Vec<_> = lanes.iter_mut().flat_map(|lane| lane.sent.drain(..)).collect();
    sent.sort_by_key(|&(from, ..)| from);
    let mut written: Vec<_> = lanes.iter_mut().flat_map(|lane| lane.written.drain(..)).collect();
    written.sort_by_key(|&(from, _)| from);
    let mut done = Done {
        aggregate: tally.aggregate,
        ran: tally.ran,
        mail: if keeps_totals {
            collect_totals::<P>(grid, lanes)
        } else {
            sent.into_iter().map(|(_, to, mail)| (to, mail)).collect()
        },
        letters: written.into_iter().flat_map(|(_, letters)| letters).collect(),
    };
    due.retain(|&index| !state.blocks[index].awake.is_empty());
    state.due = due;
    if P::CHANGES_GRAPH {
        serve_added(scene, state, &mut done)?;
    }
    Ok(done)
}

fn serve_block<P: VertexProgram>(
    scene: &Scene<'_, P>,
    grid: Grid,
    index: usize,
    block: &mut BlockOf<P>,
    lane: &mut LaneOf<P>,
    keeps_totals: bool,
) -> Tally<P::Aggregate> {
    let first = grid.locals(index).start;
    lane.groups.sort(first, &block.mail);
    block.mail.clear();
    if let (true, None, Some(identity)) = (keeps_totals, &lane.totals, P::COMBINER.identity) {
        let vertices = scene.partition.local_vertices();
        let mut messages = huge_vec(vertices);
        messages.resize_with(vertices, identity.make);
        lane.totals = Some(Totals { messages, marks: Bitset::new(vertices) });
    }
    let totals = lane.totals.as_mut().filter(|_| keeps_totals);
    let (totals, marks) = totals.map(|totals| (&mut totals.messages[..], totals.marks.words_mut())).unwrap_or_default();
    let outlets = Outlets { post: &mut lane.post, letters: &mut lane.letters, totals, marks };
    let tally = guarded(|current| run_block(scene, current, first, block, &lane.groups, outlets));
    lane.sent.extend(lane.post.collect().map(|(to, mail)| (index, to, mail)));
    if !lane.letters.is_empty() {
        lane.written.push((index, std::mem::take(&mut lane.letters)));
    }
    tally
}

#[inline(never)]
fn run_block<P: VertexProgram>(
    scene: &Scene<'_, P>,
    current: &mut Current,
    first: u32,
    block: &mut BlockOf<P>,
    groups: &Groups<P::Message>,
    Outlets { post, letters, totals, marks }: Outlets<'_, P>,
) -> (P::Aggregate, u64) {
    let (mut aggregate, mut ran) = (P::Aggregate::identity(), 0);
    let mut awake = std::mem::take(&mut block.awake);
    if P::CHANGES_GRAPH {
        awake.sort_unstable();
        awake.dedup();
    }
    let (mut awake, mut ends, mut start) = (awake.into_iter().peekable(), groups.ends.iter().peekable(), 0);
    let first_edge = scene.edges.span(first..first).start;
    while let Some(local) = [awake.peek().copied(), ends.peek().map(|end| end.0)].into_iter().flatten().min() {
        awake.next_if_eq(&local);
        let mail = ends.next_if(|end| end.0 == local).map_or(0..0, |end| std::mem::replace(&mut start, end.1)..end.1);
        let own_edges = match block.changed.get_mut(&local).filter(|_| P::CHANGES_GRAPH) {
            Some(None) => continue,
            own => own.and_then(|own| own.as_deref_mut()),
        };
        (current.local, ran) = (local, ran + 1);
        let span = scene.edges.span(local..local + 1);
        let vertex = Vertex {
            value: &mut block.values[(local - first) as usize],
            who: Who::Loaded(local),
            targets: &scene.edges.targets[span.clone()],
            ahead: scene.edges.targets.get(span.start + AHEAD..).unwrap_or_default(),
            edge_values: &mut block.edge_values[span.start - first_edge..span.end - first_edge],
            own_edges,
            scene,
            outlets: Outlets { post, letters, totals, marks },
            aggregate: &mut aggregate,
            failure: &mut current.failure,
            random: None,
            halted: false,
        };
        if !run(vertex, &groups.messages[mail]) {
            block.awake.push(local);
        }
        if current.failure.is_some() {
            break;
        }
    }
    (aggregate, ran)
}

/// Tells whether the vertex has halted.
#[inline(always)]
fn run<P: VertexProgram>(mut vertex: Vertex<'_, P>, messages: &[P::Message]) -> bool {
    let folded = P::COMBINER.fold(messages);
    vertex.scene.program.compute(&mut vertex, folded.as_ref().map_or(messages, std::slice::from_ref));
    vertex.halted
}

/// Added vertices have no local index, so all that they send is letters.
fn serve_added<P: VertexProgram>(
    scene: &Scene<'_, P>,
    state: &mut StateOf<P>,
    done: &mut Done<P>,
) -> Result<(), Error> {
    for id in std::mem::take(&mut state.added_due) {
        let Some(Added { slot, value, edges, inbox }) = state.added.get_mut(&id) else { continue };
        let (messages, mut halted) = (std::mem::take(inbox), true);
        let tally = guarded(|current| {
            let vertex = Vertex {
                value,
                who: Who::Added(&id, *slot),
                targets: &[],
                ahead: &[],
                edge_values: &mut [],
                own_edges: Some(edges),
                scene,
                outlets: Outlets {
                    post: &mut state.lanes[0].post,
                    letters: &mut done.letters,
                    totals: &mut [],
                    marks: &mut [],
                },
                aggregate: &mut done.aggregate,
                failure: &mut current.failure,
                random: None,
                halted: false,
            };
            halted = run(vertex, &messages);
            ((), 1)
        });
        if let Some((_, cause)) = tally.failure {
            return Err(Sender { slot: *slot, added: Some(id) }.failed(scene.globals.superstep, cause));
        }
        done.ran += 1;
        state.added_due.extend::<Option<Id>>((!halted).then_some(id));
    }
    Ok(())
}

/// Merges the threads' totals into mail, and leaves them as identities.
fn collect_totals<P: VertexProgram>(grid: Grid, lanes: &mut [LaneOf<P>]) -> Vec<(usize, Mail<P::Message>)> {
    let (mut rests, marks): (Vec<_>, Vec<_>) = lanes
        .iter_mut()
        .filter_map(|lane| lane.totals.as_mut())
        .map(|totals| (&mut totals.messages[..], &mut totals.marks))
        .unzip();
    let marked: Vec<u64> =
        (0..marks[0].words().len()).map(|word| marks.iter().fold(0, |all, marks| all | marks.words()[word])).collect();
    marks.into_iter().for_each(|marks| marks.words_mut().fill(0));
    let parts = (0..grid.blocks())
        .map(|block| rests.iter_mut().filter_map(|rest| rest.split_off_mut(..grid.locals(block).len())).collect());
    let mail = parts.collect::<Vec<Vec<_>>>().into_par_iter().enumerate().map(|(block, mut parts)| {
        let (Some(merge), Some(identity)) = (P::COMBINER.merge, P::COMBINER.identity) else { return None };
        let mut mail = Mail::default();
        for (place, target) in grid.locals(block).enumerate() {
            let (mut total, mut sent) = ((identity.make)(), has_bit(&marked, target));
            for part in &mut parts {
                sent |= !(identity.is)(&part[place]);
                merge(&mut total, std::mem::replace(&mut part[place], (identity.make)()));
            }
            if sent {
                mail.push(target, None, total);
            }
        }
        (!mail.targets.is_empty()).then_some((block, mail))
    });
    mail.flatten_iter().collect()
}
