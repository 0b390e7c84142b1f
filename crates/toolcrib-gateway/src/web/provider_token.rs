//! What the gateway keeps about a caller whose token is from the identity provider.

use std::num::NonZeroUsize;
use std::sync::Arc;

use http::HeaderValue;
use lru::LruCache;
use parking_lot::Mutex;
use toolcrib_serve::{EnabledToolsets, bearer_token};

use crate::auth::oidc::{Identity, VerifiedToken};
use crate::runtime::Setup;

/// How many principals' enabled toolsets are kept outside a session.
const MAX_PRINCIPALS: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

/// The provider's token that a request came with.
pub(super) struct ProviderToken {
    pub verified: Arc<VerifiedToken>,
    pub identity: Arc<Identity>,
    pub header: HeaderValue,
    pub enabled: Arc<EnabledByPrincipal>,
}

/// The enabled toolsets of dynamic mode, by principal. The least recently used is evicted.
pub(super) struct EnabledByPrincipal(Mutex<LruCache<String, Arc<EnabledToolsets>>>);

impl Default for EnabledByPrincipal {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(MAX_PRINCIPALS)))
    }
}

impl EnabledByPrincipal {
    pub(super) fn of(&self, principal: &str) -> Arc<EnabledToolsets> {
        self.0.lock().get_or_insert(principal.to_owned(), Arc::default).clone()
    }
}

impl ProviderToken {
    /// Whether the current config still maps the token to the same client and subject.
    pub(super) fn is_valid(&self, setup: &Setup) -> bool {
        let current = setup.identity.as_ref().zip(bearer_token(&self.header));
        current.is_some_and(|(now, token)| now.still_accepts(&self.identity, &self.verified, token))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_enabled_is_remembered_for_16384_people() {
        let enabled = EnabledByPrincipal::default();
        let all: Vec<_> = (0..=16_384).map(|person| enabled.of(&person.to_string())).collect();
        assert!(Arc::ptr_eq(&all[1], &enabled.of("1")));
        assert!(!Arc::ptr_eq(&all[0], &enabled.of("0")));
    }
}
