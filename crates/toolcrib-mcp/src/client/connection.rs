//! Puts requests into the form of the upstream's era, and keeps a legacy session alive.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use toolcrib_json::{Json, Object};

use super::inbound::Inbound;
use super::link::{Addressee, Answered, Failure, Link, Outgoing, Terms};
use super::{Options, RequestError, handshake};
use crate::headers::Fields;
use crate::protocol::meta;
use crate::{
    Backchannel, Capabilities, Era, ListKind, LogLevel, Version, headers, message, method,
};

/// The cause given once this side has closed the connection.
pub(super) const CLOSED: &str = "the connection was closed";
/// How long opening a session in place of a lost one may take.
const RENEWAL_DEADLINE: Duration = Duration::from_secs(30);
/// How long a call waits for a server to ask for roots that have changed.
const ROOTS_PATIENCE: Duration = Duration::from_secs(1);
/// How long a call waits for the log level that its client wants to be set.
const LOG_LEVEL_PATIENCE: Duration = Duration::from_secs(2);

/// A request, before it has an id or an era.
#[derive(Default)]
pub(super) struct Call {
    pub(super) method: &'static str,
    pub(super) params: Object,
    /// The caller's own part of `_meta`.
    pub(super) meta: Object,
    /// The `Mcp-Param-*` headers.
    pub(super) headers: Fields,
    pub(super) addressee: Option<Addressee>,
}

impl Call {
    pub(super) fn new(method: &'static str, params: Object) -> Self {
        Self { method, params, ..Self::default() }
    }
}

/// The terms in force, and how the attempts to renew them have gone.
#[derive(Clone)]
pub(super) struct Standing {
    pub(super) terms: Terms,
    renewals: u64,
    last_failure: Option<String>,
}

pub(super) struct Connection {
    pub(super) link: Link,
    pub(super) inbound: Arc<Inbound>,
    pub(super) client_info: Json,
    /// What a legacy server is told at `initialize`.
    pub(super) declared: Capabilities,
    pub(super) standing: watch::Sender<Standing>,
    renewing: Mutex<()>,
    /// What a legacy server was last told to log, and after how many renewals.
    log_level: Mutex<Option<(u64, LogLevel)>>,
    next_id: AtomicU64,
}

impl Connection {
    pub(super) fn new(link: Link, inbound: Arc<Inbound>, options: &Options) -> Self {
        let terms = Terms { version: Version::LATEST, session: None };
        Self {
            link,
            inbound,
            client_info: Json::of(&options.implementation),
            declared: options.capabilities,
            standing: watch::Sender::new(Standing { terms, renewals: 0, last_failure: None }),
            renewing: Mutex::new(()),
            log_level: Mutex::new(None),
            next_id: AtomicU64::new(1),
        }
    }

    pub(super) fn standing(&self) -> Standing {
        self.standing.borrow().clone()
    }

    /// Whether requests repeat parts of themselves in headers.
    pub(super) fn mirrors(&self, version: Version) -> bool {
        version.era() == Era::Modern && matches!(self.link, Link::Http(_))
    }

    /// Sends `call`, and once more if it was turned away because the session is gone.
    pub(super) async fn request(&self, call: &Call) -> Result<Json, RequestError> {
        let standing = self.standing();
        match self.send(&standing.terms, call).await {
            Err(Failure::SessionLost(_)) => {
                let again =
                    async { Ok(self.send(&self.renew(&standing).await?, call).await?.result) };
                Box::pin(again).await
            }
            outcome => Ok(outcome?.result),
        }
    }

    pub(super) async fn send(&self, terms: &Terms, call: &Call) -> Result<Answered, Failure> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut meta = call.meta.clone();
        let addressee = call.addressee.as_ref();
        if addressee.is_some_and(|addressee| addressee.progress_token.is_some()) {
            meta.set(meta::PROGRESS_TOKEN, Json::of(&id));
        }
        if terms.version.era() == Era::Modern {
            meta.set(meta::VERSION, terms.version.as_str());
            meta.set(meta::CLIENT_INFO, self.client_info.clone());
            let client = addressee.map(|addressee| &addressee.backchannel);
            let capabilities = client.map(Backchannel::capabilities).unwrap_or_default();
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
        if self.mirrors(terms.version) {
            headers::add_routing(&mut headers, call.method, &params);
        }
        let message = message::request(id, call.method, &params);
        self.link
            .request(terms, Outgoing { id, method: call.method, message, headers, addressee })
            .await
    }

    /// A legacy server keeps the roots that it was given. If those are not `client`'s, it is told that
    /// they have changed, and given a moment to ask again.
    pub(super) async fn renew_roots(&self, client: &Backchannel) {
        let (mut given, own) = (self.inbound.roots_given.subscribe(), client.0.roots());
        if given.borrow().is_some_and(|given| Some(given) != own)
            && client.capabilities().has(Capabilities::ROOTS)
        {
            let changed = message::notification(method::ROOTS_CHANGED, &Json::EMPTY_OBJECT);
            let _ = self.link.notify(&self.standing().terms, changed).await;
            let asked_again = async { given.wait_for(|given| *given == own).await.is_ok() };
            if tokio::time::timeout(ROOTS_PATIENCE, asked_again).await.is_err() {
                // It evidently keeps none, and need not hold up every call.
                self.inbound.roots_given.send_replace(own);
            }
        }
    }

    /// Has a legacy server log at `level` or lower, which is then filtered for each client.
    pub(super) async fn lower_log_level(&self, level: LogLevel) {
        let lowering = async {
            let (mut told, session) = (self.log_level.lock().await, self.standing().renewals);
            if !told.is_some_and(|(then, lowest)| then == session && lowest <= level) {
                *told = Some((session, level));
                let params = Object::new().with("level", Json::of(&level));
                let _ = self.request(&Call::new(method::SET_LOG_LEVEL, params)).await;
            }
        };
        let _ = tokio::time::timeout(LOG_LEVEL_PATIENCE, lowering).await;
    }

    /// Replaces the session of `lost`. All who lost the same one share one attempt.
    pub(super) async fn renew(&self, lost: &Standing) -> Result<Terms, RequestError> {
        let _turn = self.renewing.lock().await;
        if self.standing().renewals == lost.renewals {
            let opened = tokio::time::timeout(RENEWAL_DEADLINE, handshake::initialize(self)).await;
            let opened = match opened {
                Ok(opened) => opened.map_err(|error| error.to_string()),
                Err(_) => Err(format!("no answer within {RENEWAL_DEADLINE:?}")),
            };
            self.standing.send_modify(|standing| {
                standing.renewals += 1;
                standing.last_failure = opened.as_ref().err().cloned();
                if let Ok(greeting) = &opened {
                    standing.terms = greeting.terms.clone();
                }
            });
            // A server that forgot its sessions has probably been restarted.
            if opened.is_ok() {
                for kind in ListKind::ALL {
                    self.inbound.list_changed(kind);
                }
            }
        }
        match self.standing() {
            Standing { last_failure: None, terms, .. } => Ok(terms),
            Standing { last_failure: Some(cause), .. } => Err(RequestError::never_sent(format!(
                "the server forgot its session, and no new one could be opened: {cause}"
            ))),
        }
    }
}
