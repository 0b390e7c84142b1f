//! Edits with optimistic concurrency: one statement stores all of an edit, unless the store's
//! revision has changed since it began. So a node that freezes in an edit holds no lock.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use toolcrib_engine::StoreError;
use toolcrib_json::Json;

use super::Postgres;
use super::session::{Params, Session, storable, unreadable};
use crate::database::documents::may_hold_secrets;
use crate::database::variant_name;
use crate::tokens::{Role, StoredToken};

/// The longest that a node's next edit gives way to one that was overtaken on another node.
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// A row without a body or a hash is deleted.
const COMMIT: &str = "WITH \
    won AS (UPDATE store SET revision = revision + 1 WHERE revision = $1 RETURNING 1), \
    document (name, encrypted, body) AS (SELECT given.* \
        FROM won, unnest($2::text[], $3::boolean[], $4::bytea[]) AS given), \
    token (role, name, hash, scopes, created_at_ms) AS (SELECT given.* \
        FROM won, unnest($5::text[], $6::text[], $7::bytea[], $8::text[], $9::bigint[]) AS given), \
    deleted_documents AS (DELETE FROM documents \
        WHERE name IN (SELECT name FROM document WHERE body IS NULL)), \
    put_documents AS (INSERT INTO documents SELECT * FROM document WHERE body IS NOT NULL \
        ON CONFLICT (name) DO UPDATE SET encrypted = excluded.encrypted, body = excluded.body), \
    deleted_tokens AS (DELETE FROM tokens \
        WHERE (role, name) IN (SELECT role, name FROM token WHERE hash IS NULL)), \
    put_tokens AS (INSERT INTO tokens SELECT * FROM token WHERE hash IS NOT NULL \
        ON CONFLICT (role, name) DO UPDATE SET hash = excluded.hash, scopes = excluded.scopes, \
            created_at_ms = excluded.created_at_ms) \
    SELECT FROM won";

/// What an edit is to store. `None` deletes.
#[derive(Clone)]
pub(crate) struct Changes {
    pub documents: HashMap<String, Option<Vec<u8>>>,
    pub tokens: HashMap<(Role, String), Option<StoredToken>>,
    /// The store's revision when the edit began.
    revision: i64,
    began: Instant,
}

impl Changes {
    pub(super) fn since(revision: i64) -> Self {
        Self { documents: HashMap::new(), tokens: HashMap::new(), revision, began: Instant::now() }
    }
}

impl Postgres {
    pub(crate) async fn begin_edit(&self) -> Result<Changes, StoreError> {
        if let Some((since, asked)) = self.control.take_pause() {
            sleep_until(since + asked.min(MAX_PAUSE)).await;
        }
        let revision = self.revision().await?;
        revision.map(Changes::since).ok_or_else(|| unreadable("the table `store` is empty"))
    }

    /// Stores all of `changes`, or none if another change has come first.
    pub(crate) async fn commit_edit(&self, changes: &Changes) -> Result<bool, StoreError> {
        if changes.documents.is_empty() && changes.tokens.is_empty() {
            return Ok(true);
        }
        let mut session = self.session().await?;
        if self.write_changes(&mut session, changes).await? {
            return Ok(true);
        }
        // A node that edits without a break would win every time, so ask for time to try again.
        let news = format!("overtaken {}", 2 * changes.began.elapsed().as_millis());
        session.execute("SELECT announce($1)", &[&news]).await?;
        self.control.take_pause();
        Ok(false)
    }

    pub(super) async fn write_changes(
        &self,
        session: &mut Session,
        changes: &Changes,
    ) -> Result<bool, StoreError> {
        let (mut names, mut are_encrypted, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
        for (name, body) in &changes.documents {
            let secret = body.as_ref().filter(|body| may_hold_secrets(name, body));
            let encrypted = secret.map(|body| self.cipher.encrypt(name, body)).transpose()?;
            names.push(name);
            are_encrypted.push(encrypted.is_some());
            bodies.push(encrypted.or_else(|| body.clone()));
        }
        let token_row = |((role, name), token): (&(Role, String), &Option<StoredToken>)| {
            let token = token.as_ref();
            (
                variant_name(role),
                storable(name).into_owned(),
                token.map(|token| token.hash.0.to_vec()),
                token.map(|token| Json::of(&token.scopes).to_string()),
                token.map(|token| token.created_at_ms),
            )
        };
        let (roles, holders, hashes, scopes, times): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            changes.tokens.iter().map(token_row).collect();
        let params: Params<'_> = &[
            &changes.revision,
            &names,
            &are_encrypted,
            &bodies,
            &roles,
            &holders,
            &hashes,
            &scopes,
            &times,
        ];
        Ok(!session.query(COMMIT, params).await?.is_empty())
    }
}
