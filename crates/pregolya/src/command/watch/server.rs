//! Serves the page and the metrics. Nothing that it is sent can change the run.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use pregolya_cluster::{Error, in_background};
use tokio::sync::oneshot;

use super::{Board, metrics, page};

/// It serves until it is dropped.
pub(super) struct Server {
    pub address: SocketAddr,
    _serving: oneshot::Sender<()>,
}

impl Server {
    /// A bare port is on loopback.
    pub fn start(address: &str, board: &Arc<Board>) -> Result<Self, Error> {
        let port = address.trim_start_matches(':').parse::<u16>();
        let address = port.map_or(address.into(), |port| format!("127.0.0.1:{port}"));
        let failed = || Error::trying(format!("serve the status page at {address}"));
        let listener =
            TcpListener::bind(&address).and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
        let listener = listener.map_err(failed())?;
        let address = listener.local_addr().map_err(failed())?;
        let prometheus = [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
        let routes = Router::new()
            .route("/", get(async |State(board): State<Arc<Board>>| Html(page::whole(&board, true).into_string())))
            .route("/body", get(async |State(board): State<Arc<Board>>| Html(page::body(&board).into_string())))
            .route("/page.js", get(async || ([(header::CONTENT_TYPE, "text/javascript")], include_str!("page.js"))))
            .route("/metrics", get(async |State(board): State<Arc<Board>>| (prometheus, metrics::text(&board))))
            .layer(from_fn_with_state(address.ip().is_loopback(), check_host))
            .with_state(Arc::clone(board));
        let (serving, ended) = oneshot::channel::<()>();
        in_background(async move || {
            let Ok(listener) = tokio::net::TcpListener::from_std(listener) else { return };
            tokio::select! { _ = axum::serve(listener, routes).into_future() => {}, _ = ended => {} }
        })?;
        Ok(Self { address, _serving: serving })
    }
}

/// A web site could give its own name the address of loopback, and so read the page through the user's browser.
async fn check_host(State(is_private): State<bool>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name);
    if is_private && name != "localhost" && name.trim_matches(['[', ']']).parse::<IpAddr>().is_err() {
        return (StatusCode::FORBIDDEN, "open this page as localhost, or pass --status=HOST:PORT").into_response();
    }
    ([(header::CACHE_CONTROL, "no-store")], next.run(request).await).into_response()
}
