//! Hashes of issued tokens, and the gateway's own key.

use async_trait::async_trait;
use toolcrib_engine::{StoreError, TokenHash};
use toolcrib_json::Json;

use super::{Sqlite, json_at, word, word_at};
use crate::database::credentials::TokenStore;
use crate::tokens::{Role, StoredToken};

#[async_trait]
impl TokenStore for Sqlite {
    async fn tokens(&self) -> Result<Vec<StoredToken>, StoreError> {
        self.read(|db| {
            db.prepare_cached(
                "SELECT role, name, hash, scopes, created_at_ms FROM tokens ORDER BY name",
            )?
            .query_map([], |row| {
                Ok(StoredToken {
                    role: word_at(row, 0)?,
                    name: row.get(1)?,
                    hash: TokenHash(row.get(2)?),
                    scopes: json_at(row, 3)?,
                    created_at_ms: row.get(4)?,
                })
            })?
            .collect()
        })
        .await
    }

    async fn put_token(&self, token: StoredToken) -> Result<(), StoreError> {
        let StoredToken { role, name, hash, scopes, created_at_ms } = token;
        self.write(move |db| {
            let row = (word(&role), name, hash.0, Json::of(&scopes).to_string(), created_at_ms);
            db.execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?)", row).map(drop)
        })
        .await
    }

    async fn delete_token(&self, role: Role, name: &str) -> Result<bool, StoreError> {
        let key = [word(&role), name.to_owned()];
        self.write(|db| Ok(db.execute("DELETE FROM tokens WHERE role = ? AND name = ?", key)? > 0))
            .await
    }

    async fn sealing_key(&self, fresh: [u8; 32]) -> Result<[u8; 32], StoreError> {
        self.write(move |db| {
            db.execute("INSERT OR IGNORE INTO settings VALUES ('sealing_key', ?)", [fresh])?;
            db.query_one("SELECT value FROM settings WHERE name = 'sealing_key'", [], |row| {
                row.get(0)
            })
        })
        .await
    }
}
