//! A network, a storage and a launcher that the simulation can make fail.

use std::any::Any;
use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use pregolya_cluster::launch::Launcher;
use pregolya_cluster::{Connection, Invitation, Listener, Network};
use pregolya_graph::Mapped;
use pregolya_io::storage::{Draft, Storage};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use turmoil::net::{TcpListener, TcpStream};

/// Names with their contents.
type Objects = Vec<(String, Vec<u8>)>;

const PORT: u16 = 7000;

/// For each connection so far, whether it has been broken.
pub type Switches = Arc<Mutex<Vec<Arc<AtomicBool>>>>;

pub struct Wires(pub String, pub Switches);

struct Breakable(TcpStream, Arc<AtomicBool>);

impl AsyncRead for Breakable {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Breakable {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.1.load(SeqCst) {
            Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()))
        } else {
            Pin::new(&mut self.0).poll_write(context, bytes)
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

impl Network for Wires {
    fn listen(&self, _: String) -> BoxFuture<'static, io::Result<Listener>> {
        let name = self.0.clone();
        async move {
            let accepted = futures::stream::unfold(TcpListener::bind(("0.0.0.0", PORT)).await?, async |listener| {
                Some((listener.accept().await.map(|(stream, _)| Box::new(stream) as Box<dyn Connection>), listener))
            });
            Ok((SocketAddr::new(turmoil::lookup(name), PORT), accepted.boxed()))
        }
        .boxed()
    }

    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<(Box<dyn Connection>, IpAddr)>> {
        let switch = Arc::default();
        self.1.lock().unwrap().push(Arc::clone(&switch));
        async move {
            let stream = TcpStream::connect(address.parse::<SocketAddr>().unwrap()).await?;
            let own = stream.local_addr()?.ip();
            Ok((Box::new(Breakable(stream, switch)) as Box<dyn Connection>, own))
        }
        .boxed()
    }
}

#[derive(Default)]
pub struct Bucket {
    /// In the order in which they were made, since their names are random.
    pub files: Mutex<Objects>,
    /// How many of the next requests fail.
    pub failures: Mutex<u32>,
}

impl Bucket {
    fn request(&self) -> io::Result<std::sync::MutexGuard<'_, Objects>> {
        let mut failures = self.failures.lock().unwrap();
        if *failures > 0 {
            *failures -= 1;
            return Err(io::Error::other("the storage has failed"));
        }
        Ok(self.files.lock().unwrap())
    }
}

impl Storage for Bucket {
    fn draft(&self) -> io::Result<Draft> {
        self.request().and_then(|_| Draft::temporary())
    }

    fn create(&self, name: &str, draft: &mut Draft) -> io::Result<()> {
        let (mut files, mut bytes) = (self.request()?, Vec::new());
        assert!(files.iter().all(|(other, _)| other != name), "{name} is made twice");
        draft.file.rewind().and_then(|()| draft.file.read_to_end(&mut bytes))?;
        files.push((name.into(), bytes));
        Ok(())
    }

    fn get(&self, name: &str) -> io::Result<Mapped> {
        let files = self.request()?;
        let (_, bytes) = files.iter().find(|(other, _)| other == name).ok_or(io::ErrorKind::NotFound)?;
        Mapped::filled(bytes.len(), |room| bytes.as_slice().read_exact(room))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.request()?.iter().map(|(name, _)| name.clone()).collect())
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        self.request().map(|mut files| files.retain(|(other, _)| other != name))
    }

    fn lock(&self, _: &str) -> io::Result<Option<Box<dyn Any + Send + Sync>>> {
        Ok(Some(Box::new(())))
    }
}

#[derive(Default)]
pub struct Orders {
    pub to_start: Vec<Invitation>,
    pub ended: BTreeMap<u64, String>,
    /// How many more workers there are to be had.
    pub stock: usize,
}

/// It cannot end a worker, so one that was declared lost may come back.
pub struct Agency(pub Arc<Mutex<Orders>>);

impl Launcher for Agency {
    fn start(&mut self, invitation: &Invitation) -> io::Result<()> {
        let mut orders = self.0.lock().unwrap();
        orders.stock = orders.stock.checked_sub(1).ok_or_else(|| io::Error::other("there are no more machines"))?;
        orders.to_start.push(invitation.clone());
        Ok(())
    }

    fn ended(&mut self) -> Vec<(u64, String)> {
        std::mem::take(&mut self.0.lock().unwrap().ended).into_iter().collect()
    }

    fn stop(&mut self, _: u64) -> Option<String> {
        None
    }

    fn stop_all(&mut self) {}

    fn advice(&self) -> String {
        "see the schedule".into()
    }
}
