//! A worker: a process that joins a coordinator, and starts and stops hosts as its tables say.

mod arrivals;
mod host;
mod hosting;
mod log;
mod router;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::stream;
use tokio::sync::mpsc;

pub use self::hosting::Hosting;
use self::router::Router;
use crate::net::{Incoming, accept, dial};
use crate::protocol::Message;
use crate::{Error, Secret, World};

const PROGRESS_EVERY: Duration = Duration::from_millis(250);

/// What a worker needs to join a run.
#[derive(Clone)]
pub struct Invitation {
    /// The coordinator's `HOST:PORT`.
    pub address: String,
    /// The job's secret.
    pub secret: Secret,
    /// The number by which its launcher knows it, if it has one.
    pub ticket: Option<u64>,
}

/// Serves a run to its end. `welcomed` gets the job's description; `start` must run each host on a thread of its own.
pub async fn work(
    world: World,
    invitation: Invitation,
    welcomed: impl FnOnce(&[u8]),
    mut start: impl FnMut(Hosting),
) -> Result<(), Error> {
    let Invitation { address, secret, ticket } = invitation;
    let (control, mut queue) = mpsc::unbounded_channel();
    let dialled =
        dial(&*world.network, &secret, &address, stream::poll_fn(move |context| queue.poll_recv(context))).await;
    let (mut orders, own) = dialled.map_err(Error::trying(format!("join the coordinator at {address}")))?;
    // Peers are expected on the address by which the coordinator is reached, which for local workers is loopback.
    let listener = world.network.listen(SocketAddr::new(own, 0).to_string()).await;
    let (listening, connections) = listener.map_err(Error::trying("listen for other workers"))?;
    let _ = control.send(Message::Hello { build: world.build, address: listening.to_string(), ticket }.into());

    let gone = |cause| Error::Workers(format!("the coordinator at {address} is gone: {cause}"));
    let dismissed =
        |reason| Error::Workers(format!("the coordinator at {address} has turned this worker away: {reason}"));
    let (id, job) = match orders.next().await.map_err(gone)?.message {
        Message::Welcome(id, job) => (id, job),
        Message::Dismissed(reason) => return Err(dismissed(reason)),
        _ => return Ok(()),
    };
    welcomed(&job.description);
    let router = Arc::new(Router::new(id, world, secret.clone(), *job, control));
    let _closing = router.closing();
    let receiver = Arc::clone(&router);
    let receive = move |mut frames: Incoming, beats| {
        let router = Arc::clone(&receiver);
        tokio::spawn(async move {
            while let Ok(frame) = frames.next().await {
                router.deliver(frame);
            }
            drop(beats);
        });
    };
    let obey = async {
        loop {
            let frame = orders.next().await.map_err(gone)?;
            match frame.message {
                Message::Table(table) => router.follow(&table).into_iter().for_each(&mut start),
                Message::Dismissed(reason) => return Err(dismissed(reason)),
                Message::Finished => return Ok(()),
                _ => router.deliver(frame),
            }
        }
    };
    let report = async {
        loop {
            tokio::time::sleep(PROGRESS_EVERY).await;
            router.report_progress();
        }
    };
    tokio::select! {
        biased;
        outcome = obey => outcome,
        () = accept(connections, secret, receive) => Ok(()),
        () = report => Ok(()),
    }
}
