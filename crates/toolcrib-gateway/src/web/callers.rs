//! Authenticates requests to `/mcp`: by an issued token, by a token of the identity provider, or as
//! the client `anonymous`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::StreamExt;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, Method, Request};
use toolcrib_engine::{ANONYMOUS, TokenHash, digest, now_ms};
use toolcrib_serve::bearer_token;

use super::agents::ConfiguredAgent;
use super::provider_token::ProviderToken;
use super::{Server, resource};
use crate::runtime::Setup;

pub const LOCAL_KEY_HEADER: HeaderName = HeaderName::from_static("toolcrib-local-key");

/// What a relay reads in the home, and sends to show that it is on this machine. Where the gateway
/// is public, a proxy can make any request look local. It lasts over restarts, as relays do.
pub fn local_key(sealing_key: &[u8; 32]) -> String {
    digest(&["local", &hex::encode(sealing_key)])
}

impl Server {
    pub(super) fn is_local(&self, setup: &Setup, headers: &HeaderMap) -> bool {
        let key = || headers.get(LOCAL_KEY_HEADER)?.to_str().ok().map(TokenHash::of);
        setup.host_check.is_local(headers, self.on_loopback) || key() == Some(self.local_key)
    }

    /// A request with wrong credentials is refused, and never treated as anonymous.
    pub(super) async fn caller(
        &self,
        setup: &Setup,
        headers: &HeaderMap,
    ) -> Result<ConfiguredAgent, Box<Response>> {
        let gateway = &self.gateway;
        let identity = setup.identity.as_ref();
        let refuse = |why| Box::new(resource::challenge(gateway, identity.map(AsRef::as_ref), why));
        let own = |name: Arc<str>| {
            let owner = setup.tokens.owners.get(&name).cloned();
            Ok(ConfiguredAgent::new(gateway.clone(), name, owner, None))
        };
        let Some(header) = headers.get(AUTHORIZATION) else {
            let is_allowed = setup.definitions.config.spec.clients.contains_key(ANONYMOUS)
                && setup.host_check.is_local(headers, self.on_loopback);
            return if is_allowed { own(ANONYMOUS.into()) } else { Err(refuse(None)) };
        };
        let token = bearer_token(header).ok_or_else(|| refuse(None))?;
        let hash = TokenHash::of(token);
        if let Some(name) = setup.tokens.clients.get(&hash) {
            return own(name.clone());
        }

        let identity = identity.ok_or_else(|| refuse(None))?.clone();
        let verified = match identity.cached(hash) {
            Some(verified) => verified,
            None => Box::pin(identity.authenticate(token, &resource::url(gateway)))
                .await
                .map_err(|error| refuse(Some(error)))?,
        };
        let name = verified.client.clone();
        let subject = verified.subject.clone();
        let token = ProviderToken {
            verified,
            identity,
            header: header.clone(),
            enabled: self.enabled.clone(),
        };
        Ok(ConfiguredAgent::new(gateway.clone(), name, Some(subject), Some(token)))
    }
}

/// When the response must end. A notification stream ends when its token expires, but a call may
/// finish.
pub(super) fn stream_end<B>(caller: &ConfiguredAgent, request: &Request<B>) -> Option<i64> {
    let expiry = caller.token.as_ref()?.verified.expires_at_ms;
    let listens =
        request.headers().get("mcp-method").is_some_and(|method| method == "subscriptions/listen");
    (listens || request.method() == Method::GET).then_some(expiry)
}

pub(super) fn until(end_ms: Option<i64>, body: Body) -> Body {
    let Some(end_ms) = end_ms else { return body };
    let left = Duration::from_millis((end_ms - now_ms()).try_into().unwrap_or(0));
    Body::from_stream(body.into_data_stream().take_until(tokio::time::sleep(left)))
}
