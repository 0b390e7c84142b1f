//! Stores the hashes of tokens and console sessions, and the gateway's sealing key.

use async_trait::async_trait;
use rusqlite::Row;
use toolcrib_engine::{StoreError, TokenHash, now_ms};
use toolcrib_json::Json;

use super::{Sqlite, json_at, variant_at, variant_name};
use crate::database::{SessionStore, TokenStore};
use crate::tokens::{Role, StoredSession, StoredToken};

impl Sqlite {
    pub(crate) async fn put_token(&self, token: StoredToken) -> Result<(), StoreError> {
        let StoredToken { role, name, hash, scopes, created_at_ms } = token;
        let row = (variant_name(&role), name, hash.0, Json::of(&scopes).to_string(), created_at_ms);
        self.execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?)", row).await.map(drop)
    }

    pub(crate) async fn delete_token(&self, role: Role, name: &str) -> Result<(), StoreError> {
        let key = [variant_name(&role), name.to_owned()];
        self.execute("DELETE FROM tokens WHERE role = ? AND name = ?", key).await.map(drop)
    }
}

#[async_trait]
impl TokenStore for Sqlite {
    async fn tokens(&self) -> Result<Vec<StoredToken>, StoreError> {
        let select = "SELECT role, name, hash, scopes, created_at_ms FROM tokens ORDER BY name";
        let token = |row: &Row<'_>| {
            Ok(StoredToken {
                role: variant_at(row, 0)?,
                name: row.get(1)?,
                hash: TokenHash(row.get(2)?),
                scopes: json_at(row, 3)?,
                created_at_ms: row.get(4)?,
            })
        };
        self.select(select, (), token).await
    }

    async fn sealing_key(&self, fresh: [u8; 32]) -> Result<[u8; 32], StoreError> {
        self.write(move |db| {
            db.execute("INSERT OR IGNORE INTO settings VALUES ('sealing_key', ?)", [fresh])?;
            let select = "SELECT value FROM settings WHERE name = 'sealing_key'";
            db.query_one(select, [], |row| row.get(0))
        })
        .await
    }
}

#[async_trait]
impl SessionStore for Sqlite {
    async fn sessions(&self) -> Result<Vec<(TokenHash, StoredSession)>, StoreError> {
        let select = "SELECT hash, issuer, expires_at_ms, coalesce(person, 'null') FROM sessions \
                      ORDER BY expires_at_ms";
        let session = |row: &Row<'_>| {
            let (issuer, expires_at_ms) = (TokenHash(row.get(1)?), row.get(2)?);
            let session = StoredSession { issuer, expires_at_ms, person: json_at(row, 3)? };
            Ok((TokenHash(row.get(0)?), session))
        };
        self.select(select, (), session).await
    }

    async fn put_session(&self, hash: TokenHash, session: StoredSession) -> Result<(), StoreError> {
        let person = session.person.map(|person| Json::of(&person).to_string());
        let row = (hash.0, session.issuer.0, session.expires_at_ms, person);
        self.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", row).await.map(drop)
    }

    async fn delete_sessions(&self, hashes: Vec<TokenHash>) -> Result<(), StoreError> {
        self.write(move |db| {
            let mut delete = db.prepare("DELETE FROM sessions WHERE hash = ?")?;
            hashes.iter().try_for_each(|hash| delete.execute([hash.0]).map(drop))
        })
        .await
    }

    async fn put_code(&self, code: TokenHash, session: StoredSession) -> Result<(), StoreError> {
        self.codes.lock().insert(code, session, now_ms());
        Ok(())
    }

    async fn take_code(&self, code: TokenHash) -> Result<Option<TokenHash>, StoreError> {
        let mut codes = self.codes.lock();
        let issuer = codes.issuer(code, now_ms());
        codes.0.shift_remove(&code);
        Ok(issuer)
    }
}
