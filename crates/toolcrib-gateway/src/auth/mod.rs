//! Who is asking. What they may then do is the policy's matter, or the method table's.

pub mod oauth;
pub(crate) mod oidc;
mod sessions;

use std::collections::HashMap;
use std::sync::Arc;

use http::HeaderMap;
pub use sessions::CODE_LIFE;
pub(crate) use sessions::Sessions;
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
}

impl Operator {
    pub fn admin() -> Self {
        Self { name: ADMIN.to_owned(), scopes: vec![Scope::Admin], is_subject: false }
    }

    pub fn may(&self, needed: Scope) -> bool {
        self.scopes.iter().any(|scope| scope.covers(needed))
    }
}

/// The holders of the valid tokens. The two kinds are apart, so that an agent's token can never
/// pass for an operator's.
#[derive(Debug, Default)]
pub(crate) struct Holders {
    pub clients: HashMap<TokenHash, Arc<str>>,
    /// By client, whose its token is.
    pub owners: HashMap<Arc<str>, Arc<str>>,
    pub operators: HashMap<TokenHash, Operator>,
}

/// The hash of the token in `Authorization: Bearer`.
pub fn bearer(headers: &HeaderMap) -> Option<TokenHash> {
    bearer_token(headers.get(http::header::AUTHORIZATION)?).map(TokenHash::of)
}
