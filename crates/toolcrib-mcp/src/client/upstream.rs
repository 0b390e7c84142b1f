//! The life of a connection to an upstream.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolcrib_json::Json;

use super::connection::{CLOSED, Call, Connection};
use super::handshake::{self, Greeting};
use super::http::HttpLink;
use super::inbound::Inbound;
use super::link::Link;
use super::listen::listen;
use super::pipes::PipeLink;
use super::{ConnectError, Options, RequestError, Transport};
use crate::wire::Remote;
use crate::{ListKind, Version};

/// How long connecting waits for the stream of changes. If it opens later, the observer is told
/// that the lists may have changed.
const STREAM_PATIENCE: Duration = Duration::from_millis(500);

/// A server that has answered the handshake. Dropping it closes its pipes and streams.
pub struct Upstream {
    pub(super) connection: Arc<Connection>,
    greeting: Greeting,
    stop: DropGuard,
    ended: Arc<SetOnce<String>>,
}

impl Upstream {
    /// Finds the server's era and greets it. This waits as long as the server takes to start.
    pub async fn connect(transport: Transport, options: Options) -> Result<Self, ConnectError> {
        let inbound = Arc::new(Inbound::new(options.observer));
        let stop = CancellationToken::new().drop_guard();
        let ended = Arc::new(SetOnce::new());
        let link = match transport {
            Transport::Pipes { reader, writer } => {
                let (inbound, ended) = (Arc::clone(&inbound), Arc::clone(&ended));
                Link::Pipes(PipeLink::start(reader, writer, inbound, stop.token().clone(), ended))
            }
            Transport::Http { url, headers } => {
                let remote = Remote::new(url, headers).await.map_err(ConnectError::Failed)?;
                Link::Http(HttpLink::new(remote, Arc::clone(&inbound)))
            }
        };
        let connection = Arc::new(Connection::new(link, inbound, &options.implementation));
        let greeting = Box::pin(handshake::greet(&connection, options.known_era)).await?;
        connection.standing.send_modify(|standing| standing.terms = greeting.terms.clone());

        let upstream = Self { connection, greeting, stop, ended };
        let opened = upstream.connection.inbound.await_stream();
        upstream.start_listening();
        let _ = tokio::time::timeout(STREAM_PATIENCE, opened).await;
        Ok(upstream)
    }

    fn start_listening(&self) {
        let kinds = ListKind::announced_by(self.capabilities());
        let (connection, ended) = (Arc::clone(&self.connection), Arc::clone(&self.ended));
        tokio::spawn(self.stop.token().clone().run_until_cancelled_owned(async move {
            tokio::select! {
                () = listen(&connection, &kinds) => {}
                _ = ended.wait() => {}
            }
        }));
    }

    /// The revision that was agreed on.
    pub fn version(&self) -> Version {
        self.greeting.terms.version
    }

    /// The server's guidance for models.
    pub fn instructions(&self) -> Option<&str> {
        self.greeting.instructions.as_deref()
    }

    /// The object in which the server declared what it offers.
    pub fn capabilities(&self) -> &Json {
        &self.greeting.capabilities
    }

    /// Resolves, with the cause, when the pipes have ended or [`close`](Self::close) was called.
    /// An HTTP upstream never ends by itself: each request tries anew.
    pub async fn closed(&self) -> String {
        self.ended.wait().await.clone()
    }

    /// Closes the pipes, which asks the server to exit, or ends the HTTP session. Later requests
    /// fail, and so do those still in flight on pipes.
    pub async fn close(&self) {
        self.stop.token().cancel();
        if let Link::Http(http) = &self.connection.link
            && self.ended.set(CLOSED.to_owned()).is_ok()
        {
            http.end_session(&self.connection.standing().terms).await;
        }
        self.ended.wait().await;
    }

    pub(super) async fn request(&self, call: &Call) -> Result<Json, RequestError> {
        match self.ended.get() {
            Some(cause) => Err(RequestError::never_sent(cause)),
            None => self.connection.request(call).await,
        }
    }
}
