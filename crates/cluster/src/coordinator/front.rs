//! The coordinator's network side, which turns connections and time into one queue of events.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use crate::net::{Incoming, accept};
use crate::protocol::{Frame, WorkerId};
use crate::{Network, Secret};

const TICK: Duration = Duration::from_millis(100);

pub(super) enum Event {
    Listening(io::Result<SocketAddr>),
    Called(WorkerId, UnboundedSender<Frame>),
    Frame(WorkerId, Frame),
    Left(WorkerId, io::Error),
    Tick,
}

/// Runs until no one takes the events.
pub(super) async fn serve(network: Arc<dyn Network>, address: String, secret: Secret, events: UnboundedSender<Event>) {
    let (listening, connections) = match network.listen(address).await {
        Ok(listener) => listener,
        Err(error) => return drop(events.send(Event::Listening(Err(error)))),
    };
    let _ = events.send(Event::Listening(Ok(listening)));
    let (calls, queue) = (Arc::new(AtomicU64::new(1)), events.clone());
    let called = move |mut frames: Incoming, orders| {
        let (worker, events) = (calls.fetch_add(1, Relaxed), queue.clone());
        let _ = events.send(Event::Called(worker, orders));
        tokio::spawn(async move {
            loop {
                match frames.next().await {
                    Ok(frame) => drop(events.send(Event::Frame(worker, frame))),
                    Err(cause) => return drop(events.send(Event::Left(worker, cause))),
                }
            }
        });
    };
    let tick = async {
        while events.send(Event::Tick).is_ok() {
            tokio::time::sleep(TICK).await;
        }
    };
    tokio::select! { biased; () = accept(connections, secret, called) => {}, () = tick => {} }
}
