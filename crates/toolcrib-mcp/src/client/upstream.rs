//! Opens and closes a connection to an upstream.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolcrib_json::{Json, Kind};

use super::connection::{Call, Connection, Link};
use super::duplex::{DuplexLink, Queue};
use super::handshake::{self, ServerInfo};
use super::http::HttpLink;
use super::http_sse::HttpSse;
use super::inbound::Inbound;
use super::listen::listen;
use super::request::CLOSED;
use super::{ConnectError, Options, RequestError, Transport, stdio, tasks};
use crate::wire::Remote;
use crate::{Era, ListKind, Version};

/// How long connecting waits for the stream of changes. If it opens later, the observer is told
/// that the lists may have changed.
const STREAM_TIMEOUT: Duration = Duration::from_millis(500);

/// A server that has answered the handshake. Dropping it closes its pipes and streams.
pub struct Upstream {
    pub(super) connection: Arc<Connection>,
    server: ServerInfo,
    /// Whether it has declared that it can run a call as a task.
    pub(super) has_tasks: bool,
    stop: DropGuard,
    ended: Arc<SetOnce<String>>,
}

impl Upstream {
    /// Finds the server's era and performs the handshake. This waits as long as the server takes to
    /// start.
    pub async fn connect(transport: Transport, options: Options) -> Result<Self, ConnectError> {
        let (url, headers, bearer) = match transport {
            Transport::Http { url, headers, bearer } => (url, headers, bearer),
            Transport::Pipes { reader, writer } => {
                let run = |queue| stdio::run(reader, writer, queue);
                return Self::over_duplex(run, &options).await;
            }
        };
        let remote = || {
            let remote = Remote::new(&url, headers.clone()).map_err(ConnectError::Failed)?;
            Ok(remote.for_callers(bearer.clone(), options.is_shared))
        };
        let inbound = Arc::new(Inbound::new(options.observer.clone()));
        let http = HttpLink::new(remote()?, inbound.clone());
        let connection = Connection::new(Link::Http(http.clone()), inbound, &options);
        let stop = CancellationToken::new().drop_guard();
        match Self::negotiate(connection, stop, Arc::default(), &options).await {
            Err(error) if http.may_be_http_sse() => {
                let old = HttpSse::open(remote()?).await.map_err(ConnectError::Failed)?;
                let old = old.ok_or(error)?;
                let options = Options { known_era: Some(Era::Legacy), ..options };
                Self::over_duplex(|queue| old.run(queue), &options).await
            }
            connected => connected,
        }
    }

    async fn over_duplex<F: Future<Output = ()> + Send + 'static>(
        run: impl FnOnce(Queue) -> F,
        options: &Options,
    ) -> Result<Self, ConnectError> {
        let inbound = Arc::new(Inbound::new(options.observer.clone()));
        let stop = CancellationToken::new();
        let ended = Arc::new(SetOnce::new());
        let (link, queue) = DuplexLink::new(inbound.clone(), stop.clone(), ended.clone());
        tokio::spawn(run(queue));
        let connection = Connection::new(Link::Duplex(link), inbound, options);
        Self::negotiate(connection, stop.drop_guard(), ended, options).await
    }

    async fn negotiate(
        connection: Connection,
        stop: DropGuard,
        ended: Arc<SetOnce<String>>,
        options: &Options,
    ) -> Result<Self, ConnectError> {
        let connection = Arc::new(connection);
        let server = Box::pin(handshake::negotiate(&connection, options.known_era)).await?;
        connection.state.send_modify(|state| state.negotiated = server.negotiated.clone());

        let opened = connection.inbound.await_stream();
        let kinds = ListKind::announced_by(&server.capabilities);
        let has_tasks = tasks::are_declared(&server.capabilities);
        let upstream = Self { connection: connection.clone(), server, has_tasks, stop, ended };
        upstream.in_background(async move { listen(&connection, &kinds).await });
        let _ = tokio::time::timeout(STREAM_TIMEOUT, opened).await;
        Ok(upstream)
    }

    /// Runs `work` for as long as the connection lasts.
    pub(super) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        let (ended, work) = (self.ended.clone(), toolcrib_shares::inherit(work));
        tokio::spawn(self.stop.token().clone().run_until_cancelled_owned(async move {
            tokio::select! {
                () = work => {}
                _ = ended.wait() => {}
            }
        }));
    }

    pub fn version(&self) -> Version {
        self.server.negotiated.version
    }

    pub fn instructions(&self) -> Option<&str> {
        self.server.instructions.as_deref()
    }

    /// The object in which the server declared what it offers.
    pub fn capabilities(&self) -> &Json {
        &self.server.capabilities
    }

    /// Whether it declared a capability, such as `prompts`.
    pub fn offers(&self, capability: &str) -> bool {
        self.capabilities().get(capability).is_some_and(|value| value.kind() != Kind::Null)
    }

    /// Whether it says so when this list changes.
    pub fn announces(&self, kind: ListKind) -> bool {
        ListKind::announced_by(self.capabilities()).contains(&kind)
    }

    /// Resolves, with the cause, when its streams have ended or [`close`](Self::close) was called.
    /// A Streamable HTTP upstream ends by itself only if its server changes its era.
    pub async fn closed(&self) -> String {
        tokio::select! {
            cause = self.ended.wait() => cause.clone(),
            cause = self.connection.outdated.wait() => cause.clone(),
        }
    }

    /// Closes the pipes, which asks the server to exit, or ends the HTTP session. Later requests
    /// fail, and so do those still in flight on pipes.
    pub async fn close(&self) {
        self.stop.token().cancel();
        self.connection.inbound.cancel_all();
        if let Link::Http(http) = &self.connection.link
            && self.ended.set(CLOSED.to_owned()).is_ok()
        {
            http.end_session(&self.connection.state().negotiated).await;
        }
        self.ended.wait().await;
    }

    pub(super) async fn exchange(&self, call: &Call) -> Result<Json, RequestError> {
        match self.ended.get() {
            Some(cause) => Err(RequestError::never_sent(cause)),
            None => self.connection.request(call).await,
        }
    }
}
