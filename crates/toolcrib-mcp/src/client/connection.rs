//! Puts requests into the form of the upstream's era, and hands them to its transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use tokio::sync::{Mutex, SetOnce, watch};
use tokio::time::Instant;
use toolcrib_json::{Json, Object};

use super::Options;
use super::duplex::DuplexLink;
use super::http::HttpLink;
use super::inbound::Inbound;
use super::request::{Failure, Negotiated, Outgoing, Recipient, Response};
use crate::headers::HeaderList;
use crate::protocol::meta;
use crate::{Backchannel, Capabilities, Era, Implementation, LogLevel, Version, headers, message};

/// A server that checks for MCP Apps defines its tools by the answer. All clients are shown one
/// definition, which must be the one that runs.
const ALWAYS_DECLARED: Capabilities = Capabilities::APPS;

/// A request, before it has an id or an era.
#[derive(Default)]
pub(super) struct Call {
    pub(super) method: &'static str,
    pub(super) params: Object,
    /// The caller's own part of `_meta`.
    pub(super) meta: Object,
    /// The `Mcp-Param-*` headers.
    pub(super) headers: HeaderList,
    pub(super) recipient: Option<Recipient>,
    /// Whether a modern server is told that it may answer with a task, whatever the client can do.
    pub(super) takes_task: bool,
}

impl Call {
    pub(super) fn new(method: &'static str, params: Object) -> Self {
        Self { method, params, ..Self::default() }
    }
}

/// The current version and session, and the outcome of the attempts to replace a lost one.
#[derive(Clone)]
pub(super) struct SessionState {
    pub(super) negotiated: Negotiated,
    pub(super) history: Arc<SessionHistory>,
    pub(super) renewals: u64,
    pub(super) last_failure: Option<String>,
}

/// What one session has been good for.
pub(super) struct SessionHistory {
    pub opened: Instant,
    pub has_answered: AtomicBool,
    pub has_listed_tools: AtomicBool,
}

impl Default for SessionHistory {
    fn default() -> Self {
        Self { opened: Instant::now(), has_answered: false.into(), has_listed_tools: false.into() }
    }
}

pub(super) enum Link {
    Duplex(DuplexLink),
    Http(Arc<HttpLink>),
}

pub(super) struct Connection {
    pub(super) link: Link,
    pub(super) inbound: Arc<Inbound>,
    pub(super) client_info: Json,
    /// What a legacy server is told at `initialize`.
    pub(super) declared: Capabilities,
    pub(super) state: watch::Sender<SessionState>,
    pub(super) renewing: Mutex<()>,
    /// Gets the cause once an HTTP server has been replaced by one of the other era.
    pub(super) outdated: SetOnce<String>,
    /// What a legacy server was last told to log, and after how many renewals.
    pub(super) log_level: Mutex<Option<(u64, LogLevel)>>,
    next_id: AtomicU64,
}

impl Connection {
    pub(super) fn new(link: Link, inbound: Arc<Inbound>, options: &Options) -> Self {
        let negotiated = Negotiated { version: Version::LATEST, session: None };
        Self {
            link,
            inbound,
            client_info: Json::of(&Implementation::own()),
            declared: options.capabilities | ALWAYS_DECLARED,
            state: watch::Sender::new(SessionState {
                negotiated,
                history: Arc::default(),
                renewals: 0,
                last_failure: None,
            }),
            renewing: Mutex::new(()),
            outdated: SetOnce::new(),
            log_level: Mutex::new(None),
            next_id: AtomicU64::new(1),
        }
    }

    pub(super) fn state(&self) -> SessionState {
        self.state.borrow().clone()
    }

    /// Whether requests repeat parts of themselves in headers.
    pub(super) fn mirrors(&self, version: Version) -> bool {
        version.era() == Era::Modern && matches!(self.link, Link::Http(_))
    }

    /// Dropping the future cancels the request.
    pub(super) async fn send(
        &self,
        negotiated: &Negotiated,
        call: &Call,
    ) -> Result<Response, Failure> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut meta = call.meta.clone();
        let recipient = call.recipient.as_ref();
        if recipient.is_some_and(|recipient| recipient.progress_token.is_some()) {
            meta.set(meta::PROGRESS_TOKEN, Json::of(&id));
        }
        if negotiated.version.era() == Era::Modern {
            meta.set(meta::VERSION, negotiated.version.as_str());
            meta.set(meta::CLIENT_INFO, self.client_info.clone());
            let client = recipient.map(|recipient| &recipient.backchannel);
            let mut capabilities =
                client.map(Backchannel::capabilities).unwrap_or_default() | ALWAYS_DECLARED;
            if call.takes_task {
                capabilities |= Capabilities::TASKS;
            }
            meta.set(meta::CAPABILITIES, capabilities.to_json());
            if let Some(level) = client.and_then(Backchannel::log_level) {
                meta.set(meta::LOG_LEVEL, Json::of(&level));
            }
        }
        let mut params = call.params.clone();
        if !meta.is_empty() {
            params.set("_meta", meta);
        }
        let mut headers = call.headers.clone();
        if self.mirrors(negotiated.version) {
            headers::add_routing(&mut headers, call.method, &params);
        }
        let message = message::request(id, call.method, &params);
        let request = Outgoing { id, method: call.method, message, headers, recipient };
        match &self.link {
            Link::Duplex(duplex) => {
                Ok(Response { result: duplex.request(request).await?, session: None })
            }
            Link::Http(http) => http.request(negotiated, request).await,
        }
    }

    pub(super) async fn notify(
        &self,
        negotiated: &Negotiated,
        method: &str,
    ) -> Result<(), Failure> {
        let notification = message::notification(method, &Json::EMPTY_OBJECT);
        match &self.link {
            Link::Duplex(duplex) => duplex.notify(notification),
            Link::Http(http) => http.deliver(negotiated, notification).await?,
        }
        Ok(())
    }
}
