//! Connections between processes: gRPC over TLS over any [`Network`].

mod channel;
mod secret;

use std::io;
use std::net::{IpAddr, SocketAddr};

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

pub(crate) use self::channel::{Incoming, accept, dial};
pub use self::secret::Secret;

/// A stream of bytes in both directions.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

impl tonic::transport::server::Connected for Box<dyn Connection> {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

/// The address that is listened on, and the connections that come to it.
pub type Listener = (SocketAddr, BoxStream<'static, io::Result<Box<dyn Connection>>>);

/// TCP, or something like it.
pub trait Network: Send + Sync {
    /// Listens at `HOST:PORT`, where port 0 is any that is free.
    fn listen(&self, address: String) -> BoxFuture<'static, io::Result<Listener>>;

    /// Connects to `HOST:PORT`, and tells from which address of this machine.
    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<(Box<dyn Connection>, IpAddr)>>;
}

pub(crate) struct Tcp;

fn without_delay(stream: TcpStream) -> io::Result<Box<dyn Connection>> {
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

impl Network for Tcp {
    fn listen(&self, address: String) -> BoxFuture<'static, io::Result<Listener>> {
        async move {
            let listener = TcpListener::bind(address).await?;
            let address = listener.local_addr()?;
            let accept = move |context: &mut std::task::Context<'_>| {
                listener
                    .poll_accept(context)
                    .map(|accepted| Some(accepted.and_then(|(stream, _)| without_delay(stream))))
            };
            Ok((address, futures::stream::poll_fn(accept).boxed()))
        }
        .boxed()
    }

    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<(Box<dyn Connection>, IpAddr)>> {
        async move {
            let stream = TcpStream::connect(address).await?;
            let own = stream.local_addr()?.ip();
            Ok((without_delay(stream)?, own))
        }
        .boxed()
    }
}
