//! Identity from an OIDC provider: agents' access tokens, and operators' sign-in. The two never
//! meet. An access token can only ever make its holder a client, and an operator is made only from
//! an ID token that this gateway has fetched itself.

mod access_token;
mod claims;
mod jwt;
mod provider;
mod sign_in;

use std::sync::Arc;

pub(crate) use access_token::VerifiedToken;
pub(crate) use sign_in::Console;
use toolcrib_state::config::{ClientSpec, IdentitySpec};

use self::access_token::TokenCache;
use self::claims::{Claims, ClaimsMatcher};
use self::jwt::Expected;
use self::provider::Provider;

/// Why authentication failed. The message is shown to the caller, and never quotes a token.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AuthError {
    /// The token is not valid. Signing in again may help.
    #[error("{0}")]
    Invalid(String),
    /// It holds a hint, or nothing.
    #[error("the token lacks a scope that this gateway requires{0}")]
    InsufficientScope(&'static str),
    /// The caller is authenticated, but has no access.
    #[error("{0}")]
    Forbidden(String),
    #[error("the identity provider cannot be reached; try again shortly")]
    Unavailable,
}

impl AuthError {
    fn invalid(cause: &str) -> Self {
        Self::Invalid(cause.to_owned())
    }
}

/// `[identity]`, and the clients' claims, under one version of the config.
pub struct Identity {
    pub spec: IdentitySpec,
    pub provider: Arc<Provider>,
    pub console: Option<Console>,
    /// In the config's order, since the first match wins.
    clients: Vec<(Arc<str>, ClaimsMatcher)>,
    cache: TokenCache,
}

impl Identity {
    /// The keys that were fetched `before` are kept, so that an edit does not need the provider.
    pub fn new<'a>(
        spec: &IdentitySpec,
        clients: impl IntoIterator<Item = (&'a String, &'a ClientSpec)>,
        console: Option<Console>,
        before: Option<&Self>,
    ) -> Self {
        let kept =
            before.filter(|old| old.spec.issuer == spec.issuer).map(|old| old.provider.clone());
        let matcher = |(name, client): (&String, &ClientSpec)| {
            Some((name.as_str().into(), ClaimsMatcher::new(client.claims.as_ref()?)))
        };
        Self {
            spec: spec.clone(),
            provider: kept.unwrap_or_else(|| Arc::new(Provider::new(&spec.issuer))),
            console,
            clients: clients.into_iter().filter_map(matcher).collect(),
            cache: TokenCache::new(),
        }
    }

    /// The claims of a token that the provider signed, and the generation of the keys used.
    async fn verify(
        &self,
        token: &str,
        expected: &Expected<'_>,
    ) -> Result<(Claims, u64), AuthError> {
        let header = jwt::header(token, self.spec.algorithms.as_deref())?;
        let published = self.provider.load(|known| known.keys.knows(&header, token)).await?;
        let claims = published.keys.verify(&header, token, expected)?;
        Ok((claims, published.generation))
    }

    fn subject_claim(&self) -> &str {
        self.spec.subject_claim.as_deref().unwrap_or("sub")
    }
}
