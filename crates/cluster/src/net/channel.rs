//! Frames of any size in both directions, as one streaming gRPC call, with heartbeats.
//!
//! A frame is cut into gRPC messages. The first starts with the lengths of its head and its body. An empty message is a
//! heartbeat.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt};
use hyper_util::rt::TokioIo;
use pregolya_exchange::{decode, encode};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_rustls::rustls;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::{Endpoint, Server};
use tonic::{Request, Response, Status, Streaming};
use tower::service_fn;

use super::secret::NAME;
use super::{Connection, Network, Secret};
use crate::protocol::Frame;

const BEAT: Duration = Duration::from_secs(1);
/// A peer that has said nothing for this long is lost.
const SILENCE: Duration = Duration::from_secs(7);
const CHUNK_BYTES: usize = 256 << 10;
const WINDOW_BYTES: u32 = 8 << 20;
const METHOD: &str = "/pregolya.Cluster/Talk";

/// What leads a gRPC message, and the rest of it.
type Chunk = (Vec<u8>, Bytes);

#[derive(Clone, Copy)]
struct Raw;

impl Codec for Raw {
    type Encode = Chunk;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Chunk;
    type Error = Status;

    fn encode(&mut self, (lead, rest): Chunk, out: &mut EncodeBuf<'_>) -> Result<(), Status> {
        out.reserve(lead.len() + rest.len());
        out.put_slice(&lead);
        out.put_slice(&rest);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(bytes.copy_to_bytes(bytes.remaining())))
    }
}

fn chunks(frames: impl Stream<Item = Frame> + Send + 'static) -> BoxStream<'static, Chunk> {
    let or_beat = stream::unfold(frames.boxed(), async |mut frames| {
        Some((timeout(BEAT, frames.next()).await.ok().map_or(Some(None), |frame| frame.map(Some))?, frames))
    });
    let cut = |frame: Option<Frame>| {
        let (mut lead, mut body) = (Vec::new(), Bytes::new());
        if let Some((Ok(head), frame)) = frame.map(|frame| (encode(&frame), frame)) {
            lead = [&(head.len() as u64).to_le_bytes()[..], &(frame.body.len() as u64).to_le_bytes(), &head].concat();
            body = frame.body;
        }
        let count = body.len().div_ceil(CHUNK_BYTES).max(1);
        stream::iter((0..count).map(move |_| (std::mem::take(&mut lead), body.split_to(body.len().min(CHUNK_BYTES)))))
    };
    or_beat.flat_map(cut).boxed()
}

/// The frames that a peer sends.
pub(crate) struct Incoming(Streaming<Bytes>);

impl Incoming {
    /// The next frame, or why there will be none.
    pub async fn next(&mut self) -> io::Result<Frame> {
        let malformed = || io::Error::other("it sent something malformed");
        let mut first = self.chunk().await?;
        let (Ok(head), Ok(len)) = (first.try_get_u64_le(), first.try_get_u64_le()) else { return Err(malformed()) };
        let frame: Frame = first.get(..head as usize).and_then(|head| decode(head).ok()).ok_or_else(malformed)?;
        first.advance(head as usize);
        if first.len() as u64 == len {
            return Ok(Frame { body: first, ..frame });
        }
        let mut body = Vec::new();
        body.try_reserve_exact(len as usize).map_err(io::Error::other)?;
        body.extend_from_slice(&first);
        while (body.len() as u64) < len {
            body.extend_from_slice(&self.chunk().await?);
        }
        Ok(Frame { body: body.into(), ..frame })
    }

    async fn chunk(&mut self) -> io::Result<Bytes> {
        loop {
            match timeout(SILENCE, self.0.message()).await {
                Ok(Ok(Some(chunk))) if chunk.is_empty() => {}
                Ok(Ok(Some(chunk))) => return Ok(chunk),
                Ok(_) => return Err(io::Error::new(io::ErrorKind::ConnectionReset, "its connection closed")),
                Err(_) => return Err(silent()),
            }
        }
    }
}

fn silent() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("it was silent for {} s", SILENCE.as_secs()))
}

/// Connects, and sends `frames` for as long as the answers are listened to. Also tells this end's address.
pub(crate) async fn dial(
    network: &dyn Network,
    secret: &Secret,
    address: &str,
    frames: impl Stream<Item = Frame> + Send + 'static,
) -> io::Result<(Incoming, IpAddr)> {
    let call = async {
        let (connection, own) = network.connect(address.into()).await?;
        let secured = secret.connector.connect(NAME.try_into().map_err(io::Error::other)?, connection).await;
        let mut secured =
            Some(secured.map_err(|error| match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    io::Error::new(io::ErrorKind::PermissionDenied, "its job has another secret")
                }
                _ => error,
            })?);
        let once = service_fn(move |_| {
            std::future::ready(
                secured.take().map(TokioIo::new).ok_or_else(|| io::Error::from(io::ErrorKind::NotConnected)),
            )
        });
        let endpoint = Endpoint::from_static("http://pregolya")
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES);
        let channel = endpoint.connect_with_connector(once).await.map_err(io::Error::other)?;
        let mut client = tonic::client::Grpc::new(channel).max_decoding_message_size(usize::MAX);
        client.ready().await.map_err(io::Error::other)?;
        let answers =
            client.streaming(Request::new(chunks(frames)), http::uri::PathAndQuery::from_static(METHOD), Raw).await;
        Ok((Incoming(answers.map_err(io::Error::other)?.into_inner()), own))
    };
    timeout(3 * SILENCE, call).await.map_err(|_| silent())?
}

/// Gives each call of a peer that knows the secret to `called`. The call ends when its sender is dropped.
pub(crate) fn accept(
    connections: BoxStream<'static, io::Result<Box<dyn Connection>>>,
    secret: Secret,
    called: impl Fn(Incoming, mpsc::UnboundedSender<Frame>) + Clone + Send + Sync + 'static,
) -> BoxFuture<'static, ()> {
    let secure = move |connection: io::Result<Box<dyn Connection>>| {
        let acceptor = secret.acceptor.clone();
        Box::pin(stream::once(async move { timeout(3 * SILENCE, acceptor.accept(connection.ok()?)).await.ok()?.ok() }))
    };
    let secured = connections
        .flat_map_unordered(None, secure)
        .filter_map(async |secured| secured.map(Ok::<_, Infallible>))
        .boxed();
    let talk = service_fn(move |request: Request<Streaming<Bytes>>| {
        let (answers, mut queue) = mpsc::unbounded_channel();
        called(Incoming(request.into_inner()), answers);
        let answers = chunks(stream::poll_fn(move |context| queue.poll_recv(context))).map(Ok);
        std::future::ready(Ok::<_, Status>(Response::new(answers)))
    });
    let service = service_fn(move |request: http::Request<tonic::body::Body>| {
        let talk = talk.clone();
        async move {
            Ok::<_, Infallible>(
                tonic::server::Grpc::new(Raw).max_decoding_message_size(usize::MAX).streaming(talk, request).await,
            )
        }
    });
    let server = Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(2 * CHUNK_BYTES as u32);
    // It fails only with its stream of connections, which cannot.
    server.serve_with_incoming(service, secured).map(drop).boxed()
}
