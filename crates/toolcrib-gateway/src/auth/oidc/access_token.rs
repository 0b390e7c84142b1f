//! From an agent's access token to a client and a subject.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use jsonwebtoken::dangerous::insecure_decode_claims;
use toolcrib_engine::{TokenHash, now_ms};

use super::claims::Claims;
use super::{AuthError, Identity, jwt};

/// How many verified tokens are remembered.
const SLOTS: usize = 1 << 15;

/// A verified access token, with the client and subject that it maps to.
pub(crate) struct VerifiedToken {
    pub client: Arc<str>,
    pub subject: Arc<str>,
    pub expires_at_ms: i64,
    token: TokenHash,
    /// The generation of the keys that verified it.
    generation: u64,
}

/// Each token has one slot, picked by its hash, so that finding it takes no lock. One that has lost
/// its slot to another is simply verified again.
pub(super) struct TokenCache(Box<[ArcSwapOption<VerifiedToken>]>);

impl TokenCache {
    pub(super) fn new() -> Self {
        Self(std::iter::repeat_with(ArcSwapOption::empty).take(SLOTS).collect())
    }

    fn slot(&self, TokenHash([high, low, ..]): TokenHash) -> Option<&ArcSwapOption<VerifiedToken>> {
        self.0.get(usize::from(u16::from_be_bytes([high, low])) % SLOTS)
    }
}

impl Identity {
    /// The cached result of [`authenticate`](Self::authenticate), unless the token has expired or
    /// the keys have changed.
    pub(crate) fn cached(&self, token: TokenHash) -> Option<Arc<VerifiedToken>> {
        let now = now_ms();
        self.cache.slot(token)?.load_full().filter(|cached| {
            cached.token == token
                && cached.expires_at_ms > now
                && self.provider.is_current(cached.generation, now)
        })
    }

    /// `resource` is the URL of `/mcp`, and the audience unless the config names another.
    pub(crate) async fn authenticate(
        &self,
        token: &str,
        resource: &str,
    ) -> Result<Arc<VerifiedToken>, AuthError> {
        let audience = self.spec.audience.as_deref().unwrap_or(resource);
        let (claims, generation) = self.verify(token, audience).await?;
        // A token with `cnf` needs proof of possession of a key, which is not checked here.
        if claims.get("cnf").is_some() {
            return Err(AuthError::invalid(
                "the token is bound to a key, and so is no bearer token",
            ));
        }
        let (client, subject) = self.find_client(&claims)?;
        let verified = Arc::new(VerifiedToken {
            client: client.clone(),
            subject: subject.into(),
            expires_at_ms: jwt::expires_at_ms(&claims),
            token: TokenHash::of(token),
            generation,
        });
        if let Some(slot) = self.cache.slot(verified.token) {
            slot.store(Some(verified.clone()));
        }
        Ok(verified)
    }

    /// Whether `token`, verified under the config `then`, still maps to the same client and
    /// subject. For requests that have been waiting.
    pub(crate) fn still_accepts(&self, then: &Self, verified: &VerifiedToken, token: &str) -> bool {
        let is_same_caller = |claims: Claims| {
            self.find_client(&claims)
                .is_ok_and(|found| found == (&verified.client, &*verified.subject))
        };
        let (now, was) = (&self.spec, &then.spec);
        std::ptr::eq(self, then)
            || ((&now.issuer, &now.audience) == (&was.issuer, &was.audience)
                && insecure_decode_claims(token).is_ok_and(is_same_caller))
    }

    /// The first client that matches. Grants are never added up, since each client also has its own
    /// rules, limits and credentials.
    fn find_client<'a>(&self, claims: &'a Claims) -> Result<(&Arc<str>, &'a str), AuthError> {
        if !self.spec.required_scopes.iter().all(|scope| claims.has_scope(scope)) {
            return Err(AuthError::InsufficientScope);
        }
        let subject = claims.subject(self.subject_claim())?;
        match self.clients.iter().find(|(_, matcher)| matcher.matches(claims)) {
            Some((client, _)) => Ok((client, subject)),
            None => Err(AuthError::Forbidden(format!(
                "`{subject}` is signed in, but matches the claims of no client; ask an operator of \
                 this gateway for access"
            ))),
        }
    }
}
