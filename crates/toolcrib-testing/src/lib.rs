//! Clocks and loopback listeners that the tests of several crates share.

#![expect(clippy::unwrap_used, clippy::missing_panics_doc, reason = "only tests call this")]

mod server;

use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::time::Instant;

pub use self::server::Server;

/// Exact under a paused clock, which jumps to the next deadline whenever every task waits.
pub async fn timed<T>(work: impl Future<Output = T>) -> (Duration, T) {
    let start = Instant::now();
    let outcome = work.await;
    (start.elapsed(), outcome)
}

/// The URL of a server that answers nothing, for as long as the listener is kept.
pub async fn silent_server() -> (String, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    (format!("http://{}/", listener.local_addr().unwrap()), listener)
}

/// The URL of a server whose every answer has this many bytes.
pub async fn server_answering(size: usize) -> String {
    let (url, listener) = silent_server().await;
    let routes = axum::Router::new().fallback(async move || vec![b' '; size]);
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

/// Bound but not listening, so the port refuses connections for as long as the socket is kept.
pub fn refusing_port() -> (SocketAddr, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (socket.local_addr().unwrap(), socket)
}

/// A listener whose queue is full, so that Linux leaves further connections unanswered.
pub fn unanswered_port() -> (SocketAddr, (TcpListener, TcpStream)) {
    let (address, socket) = refusing_port();
    (address, (socket.listen(0).unwrap(), TcpStream::connect(address).unwrap()))
}
