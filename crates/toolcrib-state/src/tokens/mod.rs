//! Tokens and sessions as they are issued and stored. Checking a request's is the gateway's job.

mod issue;
mod scope;
mod session;

pub use issue::{admin_token, new_token};
pub use scope::Scope;
use serde::{Deserialize, Serialize};
pub(crate) use session::MAX_PER_ISSUER;
pub use session::{Person, SessionTable, StoredSession};
use toolcrib_engine::TokenHash;

pub const ADMIN_TOKEN_VARIABLE: &str = "TOOLCRIB_ADMIN_TOKEN";
/// Holds the key under which secrets are stored in PostgreSQL.
pub(crate) const SECRET_KEY_VARIABLE: &str = "TOOLCRIB_SECRET_KEY";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Client,
    Operator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredToken {
    pub role: Role,
    pub name: String,
    pub hash: TokenHash,
    pub scopes: Vec<Scope>,
    pub created_at_ms: i64,
}
