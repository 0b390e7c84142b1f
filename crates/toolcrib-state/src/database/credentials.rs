//! Stores the hashes of tokens and sessions, and the gateway's sealing key.

use async_trait::async_trait;
use toolcrib_engine::{StoreError, TokenHash};

use crate::tokens::{StoredSession, StoredToken};

#[async_trait]
pub trait TokenStore {
    /// In the order of their names.
    async fn tokens(&self) -> Result<Vec<StoredToken>, StoreError>;

    /// The admin tokens of the other live nodes.
    async fn other_admin_tokens(&self) -> Result<Vec<TokenHash>, StoreError> {
        Ok(Vec::new())
    }

    /// The key that protects the state which the gateway hands to clients. Stores `fresh` if there
    /// is none yet.
    async fn sealing_key(&self, fresh: [u8; 32]) -> Result<[u8; 32], StoreError>;
}

#[async_trait]
pub trait SessionStore {
    /// The oldest first.
    async fn sessions(&self) -> Result<Vec<(TokenHash, StoredSession)>, StoreError>;

    async fn put_session(&self, hash: TokenHash, session: StoredSession) -> Result<(), StoreError>;

    async fn delete_sessions(&self, hashes: Vec<TokenHash>) -> Result<(), StoreError>;

    /// Stores a one-time sign-in code, and evicts the issuer's oldest if it has too many.
    async fn put_code(&self, code: TokenHash, session: StoredSession) -> Result<(), StoreError>;

    /// Deletes a code, and returns its issuer.
    async fn take_code(&self, code: TokenHash) -> Result<Option<TokenHash>, StoreError>;
}
