//! From an agent's access token to a client and a subject.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use jsonwebtoken::dangerous::insecure_decode_claims;
use toolcrib_engine::{TokenHash, now_ms};

use super::claims::Claims;
use super::jwt::Expected;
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
        let spec = &self.spec;
        let mut expected = Expected {
            issuers: vec![&spec.issuer],
            audiences: vec![spec.audience.as_deref().unwrap_or(resource)],
            is_extensible: true,
        };
        expected.issuers.extend(spec.extra_issuers.iter().map(String::as_str));
        expected.audiences.extend(spec.extra_audiences.iter().map(String::as_str));
        let (claims, generation) = self.verify(token, &expected).await?;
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
                && was.extra_issuers.iter().all(|issuer| now.extra_issuers.contains(issuer))
                && was.extra_audiences.iter().all(|name| now.extra_audiences.contains(name))
                && insecure_decode_claims(token).is_ok_and(is_same_caller))
    }

    /// The first client that matches. Grants are never added up, since each client also has its own
    /// rules, limits and credentials.
    fn find_client<'a>(&self, claims: &'a Claims) -> Result<(&Arc<str>, &'a str), AuthError> {
        if let Some(lacking) =
            self.spec.required_scopes.iter().find(|scope| !claims.has_scope(scope))
        {
            // Entra is asked for `api://APP/name`, and writes `name`.
            let is_shortened =
                lacking.rsplit_once('/').is_some_and(|(_, name)| claims.has_scope(name));
            let hint = "; the provider writes it without its prefix, so put the short name in \
                        `identity.required_scopes` and the full one in `identity.advertised_scopes`";
            return Err(AuthError::InsufficientScope(if is_shortened { hint } else { "" }));
        }
        let subject = claims.subject(self.subject_claim())?;
        for (client, matcher) in &self.clients {
            if matcher.matches(claims) {
                return Ok((client, subject));
            }
            // Going on could lift a member of a restricted group into a later, wider client.
            if let Some(claim) = matcher.undecided_by(claims) {
                return Err(AuthError::Forbidden(format!(
                    "the provider left `{claim}` out of the token of `{subject}`, as it does for \
                     too many values; ask an operator of this gateway to match on roles instead"
                )));
            }
        }
        Err(AuthError::Forbidden(format!(
            "`{subject}` is signed in, but matches the claims of no client; ask an operator of \
             this gateway for access"
        )))
    }
}
