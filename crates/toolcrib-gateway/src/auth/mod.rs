//! Authentication. What a caller may then do is decided by the policy, or by the admin method
//! table.

pub mod oauth;
pub(crate) mod oidc;
mod sessions;

use std::collections::HashMap;
use std::sync::Arc;

use http::HeaderMap;
pub use sessions::CODE_TTL;
pub(crate) use sessions::{SESSION_TTL, Sessions};
use toolcrib_engine::TokenHash;
use toolcrib_serve::bearer_token;
use toolcrib_state::tokens::Scope;

/// The operator who holds `admin.token`.
pub(crate) const ADMIN: &str = "admin";

/// A person or program that manages the gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    pub name: String,
    pub scopes: Vec<Scope>,
    /// Whether the identity provider gave the name.
    pub is_subject: bool,
    /// The token or session that they have shown, by which their rights can be looked up again.
    pub credential: Option<TokenHash>,
}

impl Operator {
    pub fn admin() -> Self {
        Self {
            name: ADMIN.to_owned(),
            scopes: vec![Scope::Admin],
            is_subject: false,
            credential: None,
        }
    }

    pub fn may(&self, needed: Scope) -> bool {
        self.scopes.iter().any(|scope| scope.covers(needed))
    }
}

/// Who holds each valid token. Clients and operators have separate maps, so that an agent's token
/// can never pass for an operator's.
#[derive(Debug, Default)]
pub(crate) struct TokenIndex {
    pub clients: HashMap<TokenHash, Arc<str>>,
    /// The `owner` of each client that has one.
    pub owners: HashMap<Arc<str>, Arc<str>>,
    pub operators: HashMap<TokenHash, Operator>,
}

/// The hash of the token in `Authorization: Bearer`.
pub fn bearer(headers: &HeaderMap) -> Option<TokenHash> {
    bearer_token(headers.get(http::header::AUTHORIZATION)?).map(TokenHash::of)
}
