//! Takes connections, and bounds how many there are and what each may cost.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

const MAX_CONNECTIONS: usize = 256;
/// The most that a request's line and headers may take.
const MAX_HEAD_BYTES: usize = 32 << 10;
/// How long a connection may take to send them, and so how long it may be idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection takes no new request after this long, and is cut after twice as long.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);
/// The pause after the system refused a connection, as when it has no file descriptors left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(super) async fn run(listener: std::net::TcpListener, routes: Router) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = Arc::clone(&places).acquire_owned().await?;
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let routes = routes.clone();
        tokio::spawn(async move {
            serve(stream, routes).await;
            drop(place);
        });
    }
}

/// A connection that fails concerns only its client, so nothing is reported.
async fn serve(stream: TcpStream, routes: Router) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_header_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    tokio::pin!(connection);
    if timeout(CONNECTION_LIFETIME, &mut connection).await.is_err() {
        connection.as_mut().graceful_shutdown();
        drop(timeout(CONNECTION_LIFETIME, connection).await);
    }
}
