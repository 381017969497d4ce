//! Pushes the signals of a few senders along their out-edges on one thread, at a cost in proportion to those edges.

use bytemuck::Zeroable;
use pregolya_graph::memory::prefetch;
use pregolya_graph::{Adjacency, Link, Weight};

use super::ceilings::Ceilings;
use super::push_many::Task;
use super::vertex_set::VertexSet;
use super::{BroadcastProgram, deliver};

/// Messages are made in batches of this many, which stay in the L1 cache.
const BATCH: usize = 512;

/// A vertex's edges are copied this many at a time, whether it has them or not, so that a low degree costs no branch.
const STRIDE: usize = 4;

const SENDERS_FETCHED: usize = 256;

/// Room that pushing reuses.
pub(super) struct Room<S, M> {
    batch: Vec<(u32, S, f64)>,
    changed: Vec<u32>,
    pub tasks: Vec<Task<S, M>>,
    pub ceilings: Ceilings,
}

impl<S, M> Default for Room<S, M> {
    fn default() -> Self {
        Self { batch: Vec::new(), changed: vec![0; BATCH + STRIDE], tasks: Vec::new(), ceilings: Ceilings::default() }
    }
}

pub(super) struct Push<'a, P: BroadcastProgram, W> {
    pub program: &'a P,
    pub edges: &'a Adjacency<W>,
    pub inboxes: &'a mut [P::Message],
    pub due: &'a mut VertexSet,
    pub room: &'a mut Room<P::Signal, P::Message>,
}

impl<P: BroadcastProgram, W: Weight> Push<'_, P, W> {
    /// Pushes on this thread, from as many senders as `budget` edges allow. It removes those, and counts their edges.
    #[inline(never)]
    pub fn few(&mut self, senders: &mut Vec<(u32, P::Signal)>, budget: usize) -> usize {
        let Self { program, edges, inboxes, due, room } = self;
        room.batch.resize(BATCH + STRIDE, (0, P::Signal::zeroed(), 0.0));
        let (starts, links, inboxes) = (edges.starts(), edges.links(), &mut **inboxes);
        let (batch, changed) = (&mut room.batch[..BATCH + STRIDE], &mut room.changed[..BATCH + STRIDE]);
        let mut deliver_all = |batch: &[(u32, P::Signal, f64)]| {
            batch.iter().for_each(|edge| prefetch(inboxes, edge.0 as usize));
            let mut len = 0;
            for &(target, signal, weight) in batch {
                changed[len] = target;
                len += usize::from(deliver(&mut inboxes[target as usize], program.along(signal, weight)));
            }
            due.extend(&changed[..len]);
        };
        let (mut len, mut spent, mut served) = (0, 0, 0);
        for (position, &(sender, signal)) in senders.iter().enumerate() {
            if position % SENDERS_FETCHED == 0 {
                // Loops that only fetch have many more cache misses under way than one that also computes.
                let next = senders[position..].iter().take(SENDERS_FETCHED).map(|sender| sender.0 as usize);
                next.clone().for_each(|sender| [0, 1].into_iter().for_each(|next| prefetch(starts, sender + next)));
                next.for_each(|sender| [0, STRIDE].into_iter().for_each(|edge| prefetch(links, starts[sender] + edge)));
            }
            let (mut at, end) = (starts[sender as usize], starts[sender as usize + 1]);
            if spent + (end - at) > budget {
                break;
            }
            (spent, served) = (spent + (end - at), served + 1);
            loop {
                if len >= BATCH {
                    deliver_all(&batch[..std::mem::take(&mut len)]);
                }
                let slots = batch[len..len + STRIDE].iter_mut();
                let fill = |(slot, link): (&mut _, &Link<W>)| *slot = (link.neighbour, signal, link.value());
                match links[at..].first_chunk::<STRIDE>() {
                    Some(links) => slots.zip(links).for_each(fill),
                    None => slots.zip(&links[at..]).for_each(fill),
                }
                len += (end - at).min(STRIDE);
                at += STRIDE;
                if at >= end {
                    break;
                }
            }
        }
        deliver_all(&batch[..len]);
        senders.drain(..served);
        spent
    }
}
