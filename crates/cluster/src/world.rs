//! All that the cluster takes from outside, so that a simulation can stand in for it.

use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pregolya_graph::Mapped;
use pregolya_io::storage::{self, Storage};

use crate::net::Tcp;
use crate::{Error, Network};

/// Tells the user a line.
pub type Say = Arc<dyn Fn(&str) + Send + Sync>;

/// Threads and their clock.
pub trait Machine: Send + Sync {
    /// Does work on another thread.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>);

    /// Blocks this thread until a future is done. No thread of a job waits for another in any other way.
    fn wait(&self, future: Pin<&mut dyn Future<Output = ()>>);

    /// The time since some fixed moment.
    fn now(&self) -> Duration;
}

impl dyn Machine {
    pub(crate) fn block_on<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        let mut outcome = None;
        self.wait(std::pin::pin!(async { outcome = Some(future.await) }));
        outcome
    }
}

type OpenFolder = dyn Fn(&Path) -> io::Result<Arc<dyn Storage>> + Send + Sync;

/// The surroundings of one process.
#[derive(Clone)]
pub struct World {
    /// The network.
    pub network: Arc<dyn Network>,
    /// Threads and the clock.
    pub machine: Arc<dyn Machine>,
    /// Opens the folder of the checkpoints.
    pub storage: Arc<OpenFolder>,
    /// Tells this executable from any other.
    pub build: u64,
}

struct ThisMachine(Instant);

impl Machine for ThisMachine {
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        std::thread::spawn(work);
    }

    fn wait(&self, future: Pin<&mut dyn Future<Output = ()>>) {
        futures::executor::block_on(future);
    }

    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

impl World {
    /// The real one.
    pub fn real() -> Result<Self, Error> {
        let bytes = crate::launch::code().and_then(std::fs::File::open).and_then(|file| Mapped::new(&file));
        Ok(Self {
            network: Arc::new(Tcp),
            machine: Arc::new(ThisMachine(Instant::now())),
            storage: Arc::new(storage::folder),
            build: xxhash_rust::xxh3::xxh3_64(bytes.map_err(Error::trying("read this executable"))?.bytes()),
        })
    }
}

/// Serves the network on a thread of its own, which goes on beating however busy the others are.
pub fn in_background<F: Future<Output = ()>>(serve: impl FnOnce() -> F + Send + 'static) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let spawn = |runtime: tokio::runtime::Runtime| {
        std::thread::Builder::new().name("network".into()).spawn(move || runtime.block_on(serve()))
    };
    runtime.and_then(spawn).map(drop).map_err(Error::trying("start the network's thread"))
}
