//! Serves a stdio client of either era by passing its lines to the gateway's HTTP endpoint.
//!
//! Messages go through as they are. The relay adds what HTTP needs beside them, and outlasts a
//! restart of the gateway. It names itself in each request, and holds a stream open, by which the
//! gateway knows that the agent still runs.

mod gateway;
mod input;
mod route;
mod streams;

use std::io;
use std::path::Path;
use std::sync::Arc;

use http::{HeaderMap, Uri};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

use self::gateway::Gateway;
pub use self::route::Launcher;
use self::route::Route;
use crate::RpcError;
use crate::headers::{RELAY, RELAY_FOLDER, encode};
use crate::message::single_line;
use crate::protocol::random_key;
use crate::wire::write_lines;

/// The most messages that wait for the client to read them. The gateway is then read no further.
const MAX_UNWRITTEN: usize = 16;

/// Why the relay stopped before the end of its input.
#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error("cannot use the gateway's address: {0}")]
    Address(String),
    #[error("cannot make an id for the session: {}", .0.message)]
    Id(RpcError),
    #[error("cannot read from the client: {0}")]
    Input(io::Error),
    #[error("cannot write to the client: {0}")]
    Output(io::Error),
}

/// Relays until `reader` ends and the requests in flight are answered. `headers` go with every
/// request, and nothing but protocol goes to `writer`. Without a `launcher`, a request fails at once
/// while nothing listens at `url`.
pub async fn run(
    reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
    url: Uri,
    mut headers: HeaderMap,
    launcher: Option<Box<dyn Launcher>>,
) -> Result<(), RelayError> {
    let id = random_key().map_err(RelayError::Id)?;
    let folder = std::env::current_dir().ok();
    for (name, text) in
        [(RELAY, Some(id.as_str())), (RELAY_FOLDER, folder.as_deref().and_then(Path::to_str))]
    {
        headers.extend(text.and_then(encode).map(|value| (name, value)));
    }
    let route = Route::new(url, headers, launcher).map_err(RelayError::Address)?;
    let (output, mut unwritten) = mpsc::channel(MAX_UNWRITTEN);
    let gateway = Arc::new(Gateway::new(route));

    let reading = async { input::serve(reader, &gateway, output).await.map_err(RelayError::Input) };
    // Ends when the reader and all its tasks have dropped `output`.
    let writing = async {
        while let Some(message) = unwritten.recv().await {
            write_lines(&mut writer, single_line(message)).await.map_err(RelayError::Output)?;
        }
        Ok(())
    };
    let outcome = Box::pin(async { tokio::try_join!(reading, writing) }).await;
    gateway.end_session().await;
    outcome.map(drop)
}

/// The queue of messages for the client.
type Output = mpsc::Sender<bytes::Bytes>;
