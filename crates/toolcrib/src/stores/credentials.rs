//! What proves who someone is: hashes of tokens and of sessions, and the gateway's own key.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{StoreError, TokenHash};

use crate::auth::{Pass, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Client,
    Operator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StoredToken {
    pub role: Role,
    pub name: String,
    pub hash: TokenHash,
    pub scopes: Vec<Scope>,
    pub created_at_ms: i64,
}

#[async_trait]
pub(crate) trait TokenStore {
    /// In the order of their names.
    async fn tokens(&self) -> Result<Vec<StoredToken>, StoreError>;

    /// Replaces the holder's earlier token.
    async fn put_token(&self, token: StoredToken) -> Result<(), StoreError>;

    /// Whether there was one.
    async fn delete_token(&self, role: Role, name: &str) -> Result<bool, StoreError>;

    /// The key that seals what clients carry for the gateway. `fresh` becomes it if there is none.
    async fn sealing_key(&self, fresh: [u8; 32]) -> Result<[u8; 32], StoreError>;
}

#[async_trait]
pub(crate) trait SessionStore {
    /// The oldest first.
    async fn sessions(&self) -> Result<Vec<(TokenHash, Pass)>, StoreError>;

    async fn put_session(&self, hash: TokenHash, pass: Pass) -> Result<(), StoreError>;

    async fn delete_sessions(&self, hashes: Vec<TokenHash>) -> Result<(), StoreError>;
}
