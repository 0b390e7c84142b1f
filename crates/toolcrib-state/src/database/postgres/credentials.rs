//! Hashes of tokens, sessions and sign-in codes, and the gateway's own key.

use async_trait::async_trait;
use tokio_postgres::Row;
use toolcrib_engine::{StoreError, TokenHash, now_ms};
use toolcrib_json::Json;

use super::Postgres;
use super::session::{Params, at, json_at, unreadable, variant_at};
use crate::database::{SessionStore, TokenStore};
use crate::tokens::{StoredSession, StoredToken};

#[async_trait]
impl TokenStore for Postgres {
    async fn tokens(&self) -> Result<Vec<StoredToken>, StoreError> {
        let select =
            "SELECT role, name, hash, scopes, created_at_ms FROM tokens ORDER BY name, role";
        let token = |row| {
            Ok(StoredToken {
                role: variant_at(row, 0)?,
                name: at(row, 1)?,
                hash: hash_at(row, 2)?,
                scopes: json_at(row, 3)?,
                created_at_ms: at(row, 4)?,
            })
        };
        let rows = self.session().await?.query(select, &[]).await?;
        rows.iter().map(token).collect()
    }

    async fn other_admin_tokens(&self) -> Result<Vec<TokenHash>, StoreError> {
        let select =
            "SELECT admin_token FROM nodes WHERE admin_token IS NOT NULL AND id <> this_node()";
        let rows = self.session().await?.query(select, &[]).await?;
        rows.iter().map(|row| hash_at(row, 0)).collect()
    }

    async fn sealing_key(&self, fresh: [u8; 32]) -> Result<[u8; 32], StoreError> {
        const NAME: &str = "sealing_key";
        let upsert = "INSERT INTO settings VALUES ($1, $2) \
                     ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING value";
        let fresh = self.cipher.encrypt(NAME, &fresh)?;
        let stored: Option<Vec<u8>> = self.session().await?.first(upsert, &[&NAME, &fresh]).await?;
        let key = self.cipher.decrypt(NAME, &stored.unwrap_or(fresh))?;
        key.as_slice().try_into().map_err(unreadable)
    }
}

#[async_trait]
impl SessionStore for Postgres {
    async fn sessions(&self) -> Result<Vec<(TokenHash, StoredSession)>, StoreError> {
        let select =
            "SELECT hash, issuer, expires_at_ms, person FROM sessions ORDER BY expires_at_ms";
        let session = |row| {
            let (issuer, expires_at_ms, person) = (hash_at(row, 1)?, at(row, 2)?, json_at(row, 3)?);
            Ok((hash_at(row, 0)?, StoredSession { issuer, expires_at_ms, person }))
        };
        let rows = self.session().await?.query(select, &[]).await?;
        rows.iter().map(session).collect()
    }

    async fn put_session(&self, hash: TokenHash, stored: StoredSession) -> Result<(), StoreError> {
        let (hash, issuer) = (hash.0.as_slice(), stored.issuer.0.as_slice());
        let person = stored.person.as_ref().map(|person| Json::of(person).to_string());
        let insert = "INSERT INTO sessions VALUES ($1, $2, $3, $4)";
        let mut session = self.session().await?;
        session.execute(insert, &[&hash, &issuer, &stored.expires_at_ms, &person]).await.map(drop)
    }

    async fn delete_sessions(&self, hashes: Vec<TokenHash>) -> Result<(), StoreError> {
        let hashes: Vec<_> = hashes.iter().map(|hash| hash.0.as_slice()).collect();
        let delete = "DELETE FROM sessions WHERE hash = ANY($1)";
        self.session().await?.execute(delete, &[&hashes]).await.map(drop)
    }

    async fn put_code(&self, code: TokenHash, stored: StoredSession) -> Result<(), StoreError> {
        let put = "WITH ended AS (DELETE FROM codes WHERE expires_at_ms <= $4 OR hash IN \
                       (SELECT hash FROM codes WHERE issuer = $2 ORDER BY expires_at_ms DESC OFFSET $5)) \
                   INSERT INTO codes VALUES ($1, $2, $3)";
        let (code, issuer) = (code.0.as_slice(), stored.issuer.0.as_slice());
        let kept = i64::try_from(crate::tokens::MAX_PER_ISSUER).unwrap_or(1) - 1;
        let values: Params<'_> = &[&code, &issuer, &stored.expires_at_ms, &now_ms(), &kept];
        self.session().await?.execute(put, values).await.map(drop)
    }

    async fn take_code(&self, code: TokenHash) -> Result<Option<TokenHash>, StoreError> {
        let take = "DELETE FROM codes WHERE hash = $1 AND expires_at_ms > $2 RETURNING issuer";
        let rows = self.session().await?.query(take, &[&code.0.as_slice(), &now_ms()]).await?;
        rows.first().map(|row| hash_at(row, 0)).transpose()
    }
}

fn hash_at(row: &Row, column: usize) -> Result<TokenHash, StoreError> {
    at::<&[u8]>(row, column)?.try_into().map(TokenHash).map_err(unreadable)
}
