//! Who a request to `/mcp` is from: the holder of an issued token, someone whom the identity
//! provider vouches for, or the client `anonymous`.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::StreamExt;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Method, Request};
use lru::LruCache;
use parking_lot::Mutex;
use toolcrib_engine::{ANONYMOUS, TokenHash, now_ms};
use toolcrib_serve::{EnabledToolsets, bearer_token};

use super::agents::Configured;
use super::{Entrances, resource};
use crate::auth::oidc::{Admission, Identity};
use crate::runtime::Setup;

/// For how many people it is remembered what they have enabled outside a session.
const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

/// The provider's token that a request came with.
pub(super) struct Vouched {
    pub admission: Arc<Admission>,
    identity: Arc<Identity>,
    header: HeaderValue,
    enabled: Arc<Enabled>,
}

/// The toolsets of dynamic mode, by principal. The least recently used makes room.
pub(super) struct Enabled(Mutex<LruCache<String, Arc<EnabledToolsets>>>);

impl Default for Enabled {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(MOST_REMEMBERED)))
    }
}

impl Enabled {
    fn by(&self, principal: &str) -> Arc<EnabledToolsets> {
        self.0.lock().get_or_insert(principal.to_owned(), Arc::default).clone()
    }
}

impl Vouched {
    /// Whether the config still makes its holder the same client.
    pub(super) fn holds(&self, setup: &Setup) -> bool {
        let current = setup.identity.as_ref().zip(bearer_token(&self.header));
        current.is_some_and(|(now, token)| now.upholds(&self.identity, &self.admission, token))
    }

    pub(super) fn active(&self, principal: &str) -> Arc<EnabledToolsets> {
        self.enabled.by(principal)
    }
}

impl Entrances {
    /// Wrong credentials are never taken for none.
    pub(super) async fn caller(
        &self,
        setup: &Setup,
        headers: &HeaderMap,
    ) -> Result<Configured, Box<Response>> {
        let (gateway, identity) = (&self.gateway, setup.identity.as_ref());
        let refuse = |why| Box::new(resource::challenge(gateway, identity.map(AsRef::as_ref), why));
        let own = |name: Arc<str>| {
            let owner = setup.holders.owners.get(&name).cloned();
            Ok(Configured::new(gateway.clone(), name, owner, None))
        };
        let Some(header) = headers.get(AUTHORIZATION) else {
            let is_welcome = setup.definitions.config.spec.clients.contains_key(ANONYMOUS)
                && setup.host_check.is_local(headers, self.on_loopback);
            return if is_welcome { own(ANONYMOUS.into()) } else { Err(refuse(None)) };
        };
        let token = bearer_token(header).ok_or_else(|| refuse(None))?;
        let hash = TokenHash::of(token);
        if let Some(name) = setup.holders.clients.get(&hash) {
            return own(name.clone());
        }

        let identity = identity.ok_or_else(|| refuse(None))?.clone();
        let admission = match identity.admitted(hash) {
            Some(admission) => admission,
            None => Box::pin(identity.admit(token, &resource::url(gateway)))
                .await
                .map_err(|denial| refuse(Some(denial)))?,
        };
        let (name, subject) = (admission.client.clone(), admission.subject.clone());
        let vouched =
            Vouched { admission, identity, header: header.clone(), enabled: self.enabled.clone() };
        Ok(Configured::new(gateway.clone(), name, Some(subject), Some(vouched)))
    }
}

/// When the response to `request` must end. A stream of notifications would otherwise go on for
/// someone who can get no new token, whereas a call is left to finish.
pub(super) fn stream_end<B>(caller: &Configured, request: &Request<B>) -> Option<i64> {
    let expiry = caller.vouched.as_ref()?.admission.expires_at_ms;
    let listens =
        request.headers().get("mcp-method").is_some_and(|it| it == "subscriptions/listen");
    (listens || request.method() == Method::GET).then_some(expiry)
}

pub(super) fn until(end_ms: Option<i64>, body: Body) -> Body {
    let Some(end_ms) = end_ms else { return body };
    let left = Duration::from_millis((end_ms - now_ms()).try_into().unwrap_or(0));
    Body::from_stream(body.into_data_stream().take_until(tokio::time::sleep(left)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_enabled_is_remembered_for_16384_people() {
        let enabled = Enabled::default();
        let all: Vec<_> = (0..=16_384).map(|person| enabled.by(&person.to_string())).collect();
        assert!(Arc::ptr_eq(&all[1], &enabled.by("1")));
        assert!(!Arc::ptr_eq(&all[0], &enabled.by("0")));
    }
}
