//! From a client to its grant. The application does the lookup.

use std::collections::HashMap;
use std::fmt;

use toolcrib_engine::TokenHash;

use super::{BoxError, ClientInfo, Grant};

/// Looks up what a client may use. Any `async |client: ClientInfo| -> Result<Grant, ResolveError>`
/// is one.
///
/// It runs once for a client, however many of its requests race, and its answer is cached under
/// the id and every header that it has looked at. An error, a panic or a timeout denies the
/// request, and is not cached.
pub trait Resolver: Send + Sync + 'static {
    /// The grant of `client`.
    fn resolve(
        &self,
        client: ClientInfo,
    ) -> impl Future<Output = Result<Grant, ResolveError>> + Send;
}

impl<T, F> Resolver for T
where
    T: Fn(ClientInfo) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Grant, ResolveError>> + Send,
{
    fn resolve(
        &self,
        client: ClientInfo,
    ) -> impl Future<Output = Result<Grant, ResolveError>> + Send {
        self(client)
    }
}

/// Why a client is denied. `?` makes one of any error, which is logged and answered with HTTP 503.
#[derive(Debug)]
pub struct ResolveError(pub(super) Option<BoxError>);

impl ResolveError {
    /// The client's credentials are missing or wrong. It is answered with HTTP 401.
    pub fn unauthorized() -> Self {
        Self(None)
    }
}

impl<E: Into<BoxError>> From<E> for ResolveError {
    fn from(error: E) -> Self {
        Self(Some(error.into()))
    }
}

impl fmt::Display for ResolveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(cause) => cause.fmt(f),
            None => f.write_str("unauthorized"),
        }
    }
}

/// Grants by `mcp-client-id`, with a default for other ids and for none.
///
/// An id is no secret, so other machines are refused unless the server
/// [trusts the header](super::Options::trust_client_id_header).
#[derive(Clone, Debug)]
pub struct StaticResolver {
    grants: HashMap<String, Grant>,
    default: Grant,
}

impl StaticResolver {
    /// Gives every client `default`, which can be [`Grant::none`].
    pub fn new(default: Grant) -> Self {
        Self { grants: HashMap::new(), default }
    }

    /// Gives the client with this id another grant.
    #[must_use]
    pub fn client(mut self, id: impl Into<String>, grant: Grant) -> Self {
        self.grants.insert(id.into(), grant);
        self
    }
}

impl Resolver for StaticResolver {
    async fn resolve(&self, client: ClientInfo) -> Result<Grant, ResolveError> {
        Ok(client.id().and_then(|id| self.grants.get(id)).unwrap_or(&self.default).clone())
    }
}

/// Grants by bearer token. Only the tokens' hashes are kept, and any other request gets HTTP 401.
#[derive(Clone, Default, derive_more::Debug)]
pub struct BearerResolver(#[debug("{:?}", _0.values())] HashMap<TokenHash, Grant>);

impl BearerResolver {
    /// Knows no token yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whoever sends `token` is the client `id`, whatever id they claim, and has `grant`. An empty
    /// token, as from an unset variable, lets nobody in.
    #[must_use]
    pub fn client(mut self, id: impl Into<String>, token: impl AsRef<str>, grant: Grant) -> Self {
        self.0.insert(TokenHash::of(token.as_ref()), grant.client_id(id));
        self
    }
}

impl Resolver for BearerResolver {
    async fn resolve(&self, client: ClientInfo) -> Result<Grant, ResolveError> {
        let token = client.bearer_token().filter(|token| !token.is_empty());
        let grant = token.and_then(|token| self.0.get(&TokenHash::of(token)));
        grant.cloned().ok_or_else(ResolveError::unauthorized)
    }
}
