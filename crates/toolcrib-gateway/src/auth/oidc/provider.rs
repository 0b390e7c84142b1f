//! What the provider publishes, fetched when it is first needed and kept fresh from then on.

use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderValue, Request, Response};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};
use toolcrib_engine::{now_ms, truncate, visible_line};
use toolcrib_state::config::trusted_url;

use super::AuthError;
use super::jwt::Keys;
use crate::auth::oauth::parse_json;

/// Bounds how long a key stays trusted after the provider has withdrawn it.
const REFRESH_INTERVAL: Duration = Duration::from_mins(5);
/// How long the last keys stay usable while the provider is down.
const MAX_KEY_AGE_MS: i64 = 24 * 60 * 60 * 1000;
/// Any token with an unknown key causes a fetch, so after a burst they are limited to one per
/// interval.
const FETCH_INTERVAL: Duration = Duration::from_secs(10);
const MAX_BURST: u32 = 4;
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

pub struct Provider {
    issuer: String,
    published: ArcSwapOption<Published>,
    /// Why the last fetch failed, if it did.
    failure: Mutex<Option<String>>,
    /// Held for the length of a fetch.
    limiter: tokio::sync::Mutex<FetchLimiter>,
    refresh_task: Once,
}

pub(super) struct Published {
    pub metadata: Metadata,
    pub keys: Keys,
    /// Counts the fetches that succeeded.
    pub generation: u64,
    /// By the wall clock, which also runs while a machine is suspended.
    fetched_at_ms: i64,
}

/// The provider's discovery document.
#[derive(Deserialize)]
pub(super) struct Metadata {
    issuer: String,
    jwks_uri: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<serde_json::Value>,
}

struct FetchLimiter {
    last_ended: Option<Instant>,
    /// When the full burst is available again. Each fetch adds one [`FETCH_INTERVAL`].
    refilled_at: Instant,
}

impl Provider {
    pub(super) fn new(issuer: &str) -> Self {
        Self {
            issuer: issuer.to_owned(),
            published: ArcSwapOption::empty(),
            failure: Mutex::default(),
            limiter: FetchLimiter { last_ended: None, refilled_at: Instant::now() }.into(),
            refresh_task: Once::new(),
        }
    }

    /// Why the provider could not be read when that was last tried.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    /// Whether the keys of `generation` are the latest, and may still be used.
    pub(super) fn is_current(&self, generation: u64, now_ms: i64) -> bool {
        let last = self.published.load();
        last.as_ref().is_some_and(|last| last.generation == generation && last.is_usable(now_ms))
    }

    /// Returns the cached keys and metadata if they are sufficient, and otherwise fetches them.
    pub(super) async fn load(
        self: &Arc<Self>,
        is_sufficient: impl Fn(&Published) -> bool,
    ) -> Result<Arc<Published>, AuthError> {
        let usable = || self.published.load_full().filter(|cached| cached.is_usable(now_ms()));
        if let Some(cached) = usable().filter(|cached| is_sufficient(cached)) {
            return Ok(cached);
        }
        self.refresh_task.call_once(|| drop(tokio::spawn(refresh_loop(Arc::downgrade(self)))));
        // In a task, so that a caller who leaves does not waste the fetch that others wait for.
        let provider = self.clone();
        let _ = tokio::spawn(async move { provider.refresh().await }).await;
        // After a failed fetch, report an outage. "Invalid token" would force a needless sign-in.
        usable()
            .filter(|cached| self.failure().is_none() || is_sufficient(cached))
            .ok_or(AuthError::Unavailable)
    }

    /// Fetches, unless another task just did so or the rate limit is reached.
    pub async fn refresh(&self) {
        let asked = Instant::now();
        let mut limiter = self.limiter.lock().await;
        if limiter.last_ended > Some(asked)
            || limiter.refilled_at > asked + FETCH_INTERVAL * (MAX_BURST - 1)
        {
            return;
        }
        limiter.refilled_at = limiter.refilled_at.max(asked) + FETCH_INTERVAL;
        let fetched = self.fetch().await.map(|fresh| self.published.store(Some(Arc::new(fresh))));
        let before = std::mem::replace(&mut *self.failure.lock(), fetched.clone().err());
        match (fetched, before) {
            (Err(cause), None) => tracing::warn!("the identity provider cannot be read: {cause}"),
            (Ok(()), Some(_)) => tracing::info!("the identity provider can be read again"),
            _ => {}
        }
        limiter.last_ended = Some(Instant::now());
    }

    async fn fetch(&self) -> Result<Published, String> {
        let base = self.issuer.trim_end_matches('/');
        let metadata: Metadata = get(&format!("{base}/.well-known/openid-configuration")).await?;
        if metadata.issuer.contains("{tenantid}") {
            return Err("it serves every tenant; put your tenant's ID in `issuer`".to_owned());
        }
        if metadata.issuer != self.issuer {
            return Err(format!("it calls itself `{}`, unlike `issuer`", shown(&metadata.issuer)));
        }
        let KeySet { keys } = get(&metadata.jwks_uri).await?;
        let keys = Keys::new(keys).ok_or("it publishes no RSA, EC or Ed25519 key for signing")?;
        let generation = self.published.load().as_ref().map_or(0, |last| last.generation) + 1;
        Ok(Published { metadata, keys, generation, fetched_at_ms: now_ms() })
    }
}

impl Published {
    fn is_usable(&self, now_ms: i64) -> bool {
        now_ms - self.fetched_at_ms < MAX_KEY_AGE_MS
    }
}

/// Runs until the provider is dropped.
async fn refresh_loop(provider: Weak<Provider>) {
    let mut last = Instant::now();
    loop {
        sleep(FETCH_INTERVAL).await;
        let Some(provider) = provider.upgrade() else { return };
        if provider.failure().is_some() || last.elapsed() + FETCH_INTERVAL > REFRESH_INTERVAL {
            last = Instant::now();
            provider.refresh().await;
        }
    }
}

async fn get<T: DeserializeOwned>(url: &str) -> Result<T, String> {
    let response = send(url, Request::default()).await?;
    let (url, status) = (shown(url), response.status());
    if !status.is_success() {
        return Err(format!("{url} answers with HTTP {status}"));
    }
    parse_json(response.body())
        .map_err(|error| format!("{url} is not the expected JSON: {}", shown(&error.to_string())))
}

/// One bounded exchange with the provider.
pub(super) async fn send(
    url: &str,
    mut request: Request<Bytes>,
) -> Result<Response<Bytes>, String> {
    let failed = |cause: &str| format!("{}: {cause}", shown(url));
    *request.uri_mut() = trusted_url(url).ok_or_else(|| failed("this is no https:// URL"))?;
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
    let response = timeout(TIMEOUT, toolcrib_http::fetch(request, MAX_DOCUMENT_BYTES)).await;
    response.map_err(|_| failed("no answer in time"))?.map_err(|error| failed(&error.to_string()))
}

/// Shortens and escapes text from the provider, for use in a message.
pub(super) fn shown(text: &str) -> String {
    visible_line(truncate(text, 300))
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::{server_answering, silent_server, timed};

    use super::*;

    #[test]
    fn plain_http_is_trusted_only_on_loopback() {
        for (url, is_trusted) in [
            ("https://login.example.com/realms/x", true),
            ("http://127.0.0.1:8080", true),
            ("http://[::1]:8080", true),
            ("http://localhost", true),
            ("http://login.example.com", false),
            ("http://localhost.example.com", false),
            ("https://name:password@login.example.com", false),
            ("javascript://localhost/", false),
            ("login.example.com", false),
        ] {
            assert_eq!(trusted_url(url).is_some(), is_trusted, "{url}");
        }
    }

    #[tokio::test]
    async fn a_provider_may_answer_with_1_mib() {
        let get = async |size| send(&server_answering(size).await, Request::default()).await;
        assert_eq!(get(1 << 20).await.unwrap().body().len(), 1 << 20);
        let refusal = get((1 << 20) + 1).await.unwrap_err();
        assert!(refusal.ends_with("larger than 1024 KiB"), "{refusal}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_provider_has_5_seconds() {
        let (url, _listener) = silent_server().await;
        let (time, sent) = timed(send(&url, Request::default())).await;
        assert_eq!(
            (time, sent.unwrap_err()),
            (Duration::from_secs(5), format!("{url}: no answer in time"))
        );
    }

    #[tokio::test(start_paused = true)]
    async fn keys_are_fetched_4_times_at_once_and_then_once_in_10_seconds() {
        let provider = Provider::new("no URL");
        let mut fetched = Vec::new();
        for pause_ms in [0, 0, 0, 0, 0, 9999, 1, 0] {
            tokio::time::advance(Duration::from_millis(pause_ms)).await;
            provider.refresh().await;
            fetched.push(provider.failure.lock().take().is_some());
        }
        assert_eq!(fetched, [true, true, true, true, false, false, true, false]);
    }

    #[test]
    fn the_last_keys_serve_for_24_hours() {
        let key = serde_json::json!({"kty": "OKP", "crv": "Ed25519", "x": "A".repeat(43)});
        let metadata = serde_json::from_str(r#"{"issuer":"","jwks_uri":""}"#).unwrap();
        let published = Published {
            metadata,
            keys: Keys::new(vec![key]).unwrap(),
            generation: 1,
            fetched_at_ms: 0,
        };
        assert_eq!(
            [published.is_usable(86_399_999), published.is_usable(86_400_000)],
            [true, false]
        );
    }
}
