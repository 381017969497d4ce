//! Carries frames between a worker's hosts and the network.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{StreamExt, stream};
use pregolya_exchange::{Phase, Progress, lock};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::Hosting;
use crate::net::dial;
use crate::protocol::{Frame, HostId, Job, Message, Table, Task, WorkerId};
use crate::vitals::Meter;
use crate::{Secret, World};

/// How many frames may wait for one peer before their sender does.
const BACKLOG: usize = 4;

pub(super) struct Router {
    pub id: WorkerId,
    pub world: World,
    pub job: Job,
    secret: Secret,
    control: mpsc::UnboundedSender<Frame>,
    routes: Mutex<Routes>,
    meter: Mutex<Meter>,
}

#[derive(Default)]
struct Routes {
    epoch: u64,
    task: Task,
    hosts: BTreeMap<HostId, Local>,
    peers: BTreeMap<WorkerId, Peer>,
    /// Frames from peers that had the next table first.
    early: Vec<Frame>,
}

/// Dropping it stops the host.
struct Local {
    queue: mpsc::UnboundedSender<Frame>,
    progress: Cancelling,
    ended: oneshot::Receiver<()>,
}

struct Cancelling(Arc<Progress>);

impl Drop for Cancelling {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

struct Peer {
    queue: mpsc::Sender<Frame>,
    task: AbortHandle,
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Stops all hosts when it is dropped.
pub(super) struct Closing<'a>(&'a Router);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        *lock(&self.0.routes) = Routes::default();
    }
}

impl Router {
    pub fn new(id: WorkerId, world: World, secret: Secret, job: Job, control: mpsc::UnboundedSender<Frame>) -> Self {
        Self { id, world, job, secret, control, routes: Mutex::default(), meter: Mutex::default() }
    }

    pub fn closing(&self) -> Closing<'_> {
        Closing(self)
    }

    /// Takes a new table, and gives the hosts that are to start.
    pub fn follow(self: &Arc<Self>, table: &Arc<Table>) -> Vec<Hosting> {
        let mut routes = lock(&self.routes);
        if routes.task.number != table.task.number {
            lock(&self.meter).reset();
        }
        (routes.epoch, routes.task) = (table.epoch, table.task.clone());
        let stopped = routes.hosts.extract_if(.., |&host, _| table.seat(host).is_none());
        let mut predecessors: Vec<_> = stopped.map(|(_, local)| local.ended).collect();
        routes.peers.retain(|&id, peer| !peer.queue.is_closed() && table.seats.iter().any(|seat| seat.worker == id));
        let mut starting = Vec::new();
        for seat in &table.seats {
            if seat.worker != self.id {
                routes.peers.entry(seat.worker).or_insert_with(|| self.peer(seat.worker, seat.address.clone()));
            } else if let Some(local) = routes.hosts.get(&seat.host) {
                let _ = local.queue.send(Message::Table(Arc::clone(table)).into());
            } else {
                let ((queue, frames), (alive, ended), progress) =
                    (mpsc::unbounded_channel(), oneshot::channel(), Arc::default());
                routes.hosts.insert(seat.host, Local { queue, progress: Cancelling(Arc::clone(&progress)), ended });
                let (router, table, predecessors) =
                    (Arc::clone(self), Arc::clone(table), std::mem::take(&mut predecessors));
                starting.push(Hosting { router, table, seat: seat.clone(), frames, progress, predecessors, alive });
            }
        }
        std::mem::take(&mut routes.early).into_iter().for_each(|frame| routes.deliver(frame));
        starting
    }

    /// Connects when the first frame is sent, and tells the coordinator when that or the connection fails.
    fn peer(self: &Arc<Self>, id: WorkerId, address: String) -> Peer {
        let (router, (queue, mut waiting)) = (Arc::clone(self), mpsc::channel(BACKLOG));
        let task = tokio::spawn(async move {
            let Some(first) = waiting.recv().await else { return };
            // The connection may outlive this task, and must not keep the queue open then.
            let (relay, mut relayed) = mpsc::channel(1);
            let frames = stream::iter([first]).chain(stream::poll_fn(move |context| relayed.poll_recv(context)));
            let listen = async {
                let Ok((mut beats, _)) = dial(&*router.world.network, &router.secret, &address, frames).await else {
                    return;
                };
                while beats.next().await.is_ok() {}
            };
            let pass_on = async {
                while let Some(frame) = waiting.recv().await
                    && relay.send(frame).await.is_ok()
                {}
            };
            tokio::select! { biased; () = listen => {}, () = pass_on => {} }
            drop(waiting);
            let epoch = lock(&router.routes).epoch;
            router.to_coordinator(Frame { epoch, ..Message::Unreachable(id).into() });
        });
        Peer { queue, task: task.abort_handle() }
    }

    pub fn deliver(&self, frame: Frame) {
        lock(&self.routes).deliver(frame);
    }

    /// If the coordinator is gone, the worker is about to end.
    pub fn to_coordinator(&self, frame: Frame) {
        let _ = self.control.send(frame);
    }

    /// A frame that cannot be sent is dropped: a new table follows, under which it is asked for again.
    pub fn to_worker(&self, worker: WorkerId, frame: Frame) {
        if worker == self.id {
            return self.deliver(frame);
        }
        let queue = lock(&self.routes).peers.get(&worker).map(|peer| peer.queue.clone());
        *lock(&self.meter).sent.entry(worker).or_default() += frame.body.len() as u64;
        queue.map(|queue| self.wait_for(queue.send(frame)));
    }

    /// Counts a host as at work, or no longer.
    pub fn turn(&self, works: bool) {
        let now = self.computing_time(&lock(&self.routes));
        lock(&self.meter).turn(works, now);
    }

    fn computing_time(&self, routes: &Routes) -> Option<Duration> {
        routes.hosts.values().any(|local| local.progress.0.phase() == Phase::Compute).then(|| self.world.machine.now())
    }

    /// Blocks a host that is at work.
    pub fn wait_for<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        self.turn(false);
        let outcome = self.world.machine.block_on(future);
        self.turn(true);
        outcome
    }

    pub fn report_vitals(&self) {
        let routes = lock(&self.routes);
        if routes.task.is_watched && !routes.hosts.values().all(|local| local.queue.is_closed()) {
            let vitals = lock(&self.meter).read(self.computing_time(&routes));
            self.to_coordinator(Frame { epoch: routes.epoch, ..Message::Vitals(vitals).into() });
        }
    }

    pub fn report_progress(&self) {
        self.report_vitals();
        let routes = lock(&self.routes);
        for (&from, Local { progress: Cancelling(progress), .. }) in
            routes.hosts.iter().filter(|(_, local)| !local.queue.is_closed())
        {
            self.to_coordinator(Frame {
                epoch: routes.epoch,
                from,
                ..Message::Progress(progress.phase(), progress.done(), progress.pass()).into()
            });
        }
    }
}

impl Routes {
    fn deliver(&mut self, frame: Frame) {
        if frame.epoch > self.epoch {
            self.early.push(frame);
        } else if let Some(local) = self.hosts.get(&frame.to).filter(|_| frame.epoch == self.epoch) {
            let _ = local.queue.send(frame);
        }
    }
}
