//! Hashes of the console's sessions, so that a restart signs nobody out.

use async_trait::async_trait;
use toolcrib_engine::{StoreError, TokenHash, now_ms};
use toolcrib_json::Json;

use super::{Sqlite, json_at};
use crate::database::SessionStore;
use crate::tokens::StoredSession;

#[async_trait]
impl SessionStore for Sqlite {
    async fn sessions(&self) -> Result<Vec<(TokenHash, StoredSession)>, StoreError> {
        self.read(|db| {
            db.prepare(
                "SELECT hash, issuer, expires_at_ms, coalesce(person, 'null') FROM sessions \
                 ORDER BY expires_at_ms",
            )?
            .query_map([], |row| {
                let pass = StoredSession {
                    issuer: TokenHash(row.get(1)?),
                    expires_at_ms: row.get(2)?,
                    person: json_at(row, 3)?,
                };
                Ok((TokenHash(row.get(0)?), pass))
            })?
            .collect()
        })
        .await
    }

    async fn put_session(&self, hash: TokenHash, pass: StoredSession) -> Result<(), StoreError> {
        let person = pass.person.map(|person| Json::of(&person).to_string());
        let row = (hash.0, pass.issuer.0, pass.expires_at_ms, person);
        self.write(move |db| db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", row).map(drop))
            .await
    }

    async fn delete_sessions(&self, hashes: Vec<TokenHash>) -> Result<(), StoreError> {
        self.write(move |db| {
            let mut delete = db.prepare("DELETE FROM sessions WHERE hash = ?")?;
            hashes.iter().try_for_each(|hash| delete.execute([hash.0]).map(drop))
        })
        .await
    }

    async fn put_code(&self, code: TokenHash, pass: StoredSession) -> Result<(), StoreError> {
        self.codes.lock().insert(code, pass, now_ms());
        Ok(())
    }

    async fn take_code(&self, code: TokenHash) -> Result<Option<TokenHash>, StoreError> {
        let mut codes = self.codes.lock();
        let issuer = codes.issuer(code, now_ms());
        codes.0.shift_remove(&code);
        Ok(issuer)
    }
}
