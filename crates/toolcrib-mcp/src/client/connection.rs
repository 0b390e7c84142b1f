//! Puts requests into the form of the upstream's era.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{Mutex, watch};
use toolcrib_json::{Json, Object};

use super::Options;
use super::inbound::Inbound;
use super::link::Link;
use super::request::{Addressee, Answered, Failure, Outgoing, Terms};
use crate::headers::Fields;
use crate::protocol::meta;
use crate::{Backchannel, Capabilities, Era, LogLevel, Version, headers, message, method};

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
    pub(super) renewals: u64,
    pub(super) last_failure: Option<String>,
}

pub(super) struct Connection {
    pub(super) link: Link,
    pub(super) inbound: Arc<Inbound>,
    pub(super) client_info: Json,
    /// What a legacy server is told at `initialize`.
    pub(super) declared: Capabilities,
    pub(super) standing: watch::Sender<Standing>,
    pub(super) renewing: Mutex<()>,
    /// What a legacy server was last told to log, and after how many renewals.
    pub(super) log_level: Mutex<Option<(u64, LogLevel)>>,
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
}
