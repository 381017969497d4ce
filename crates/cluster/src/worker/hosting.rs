//! The life of one host, from its seat to its end.

use std::io;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use pregolya_exchange::{
    Attachment, Delivered, Error, Exchange, Journal, Link, Meeting, Open, Parcel, Progress, caught, lock,
};
use tokio::sync::{mpsc, oneshot};

use super::host::Host;
use super::router::Router;
use crate::checkpoint::{Keeper, Marks};
use crate::protocol::{Frame, Message, Seat, Table};

/// A range of partitions that a worker is to run the job for.
pub struct Hosting {
    pub(super) router: Arc<Router>,
    pub(super) table: Arc<Table>,
    pub(super) seat: Seat,
    pub(super) frames: mpsc::UnboundedReceiver<Frame>,
    pub(super) progress: Arc<Progress>,
    /// The hosts that it replaces here, whose memory it needs.
    pub(super) predecessors: Vec<oneshot::Receiver<()>>,
    pub(super) alive: oneshot::Sender<()>,
}

impl Hosting {
    /// Runs the job, and tells the coordinator if it fails or panics. It returns when the host is stopped.
    pub fn run(self, job: impl FnOnce(&Exchange) -> Result<(), String>) {
        let Self { router, table, seat, frames, progress, predecessors, alive: _alive } = self;
        router.world.machine.block_on(futures::future::join_all(predecessors));
        let marks = Arc::new(Marks::at(table.start.0));
        let host = Arc::new(Shared(Mutex::new(Host::new(
            Arc::clone(&router),
            Arc::clone(&table),
            seat.clone(),
            frames,
            Arc::clone(&marks),
        ))));
        let keeper = table.task.checkpoints.as_ref().map(|(folder, every)| {
            let storage = (router.world.storage)(folder)
                .map_err(|error| Message::Failed(format!("{}: {error}", folder.display())))?;
            let keeper = Keeper::open(
                storage,
                &router.world,
                marks,
                *every,
                seat.partitions.clone(),
                table.start.1.as_ref(),
                None,
            );
            keeper.map(|keeper| Arc::new(keeper) as Arc<dyn Journal>).map_err(Message::Unreadable)
        });
        let journal = match keeper.transpose() {
            Ok(journal) => journal,
            Err(message) => return lock(&host.0).tell_coordinator(message),
        };
        let attachments = router.job.attachments.iter().enumerate().map(|(index, (name, size))| {
            (name.clone(), Arc::new(Fetched { host: Arc::clone(&host), index, size: *size }) as Arc<dyn Attachment>)
        });
        let partitions = table.seats.last().and_then(|last| NonZeroUsize::new(last.partitions.end));
        let exchange = Exchange::in_memory(partitions.unwrap_or(NonZeroUsize::MIN), progress)
            .hosting(seat.partitions, Arc::clone(&host) as Arc<dyn Link>)
            .with_journal(journal)
            .with_attachments(attachments.collect());
        router.turn(true);
        let outcome = caught(|| job(&exchange)).unwrap_or_else(|panic| Err(format!("a worker panicked: {panic}")));
        router.report_vitals();
        match outcome.and_then(|()| crate::run::last_barrier(&exchange).map_err(|error| error.to_string())) {
            Err(_) if exchange.must_start_over() => lock(&host.0).tell_coordinator(Message::LogGone),
            Err(cause) => lock(&host.0).fail(cause),
            Ok(()) => {}
        }
        router.turn(false);
    }
}

struct Shared(Mutex<Host>);

impl Link for Shared {
    fn post(&self, parcel: Parcel, open: Open) -> Result<(), Error> {
        lock(&self.0).post(parcel, open)
    }

    fn meet(&self, meeting: Meeting<'_>) -> Result<(Vec<u8>, Vec<Delivered>), Error> {
        lock(&self.0).meet(meeting)
    }
}

/// An attachment that the coordinator keeps.
struct Fetched {
    host: Arc<Shared>,
    index: usize,
    size: u64,
}

impl Attachment for Fetched {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let bytes = lock(&self.host.0).fetch(Message::Fetch { attachment: self.index, offset, len: buffer.len() });
        io::Read::read_exact(&mut &bytes.map_err(io::Error::other)?[..], buffer)
    }
}
