//! Who is asking. What they may then do is the policy's matter, or the method table's.

#[cfg(feature = "cli")]
mod form;
#[cfg(feature = "cli")]
mod issue;
#[cfg(feature = "cli")]
pub(crate) mod oidc;
mod scope;
#[cfg(feature = "cli")]
mod sessions;

use std::collections::HashMap;
use std::sync::Arc;

#[cfg(feature = "cli")]
pub(crate) use form::OAuthClient;
use http::HeaderMap;
#[cfg(feature = "cli")]
pub(crate) use issue::{admin_token, new_token};
pub(crate) use scope::Scope;
#[cfg(feature = "cli")]
pub(crate) use sessions::{CODE_LIFE, Pass, Person, Sessions};
use toolcrib_engine::TokenHash;
use toolcrib_serve::bearer_token;

/// The operator who holds `admin.token`.
pub(crate) const ADMIN: &str = "admin";
pub(crate) const ADMIN_TOKEN_VARIABLE: &str = "TOOLCRIB_ADMIN_TOKEN";
/// Holds the key under which secrets are stored in PostgreSQL.
pub(crate) const SECRET_KEY_VARIABLE: &str = "TOOLCRIB_SECRET_KEY";

/// A person or program that manages the gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Operator {
    pub name: String,
    pub scopes: Vec<Scope>,
    /// Whether the identity provider gave the name.
    pub is_subject: bool,
}

impl Operator {
    pub(crate) fn admin() -> Self {
        Self { name: ADMIN.to_owned(), scopes: vec![Scope::Admin], is_subject: false }
    }

    pub(crate) fn may(&self, needed: Scope) -> bool {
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
pub(crate) fn bearer(headers: &HeaderMap) -> Option<TokenHash> {
    bearer_token(headers.get(http::header::AUTHORIZATION)?).map(TokenHash::of)
}
