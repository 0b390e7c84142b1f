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

/// A row without a body or a hash is deleted. A client's own list is stored as `source/client`.
/// `swap_pins` locks a source's pins and then the store, so taking its lock first avoids a deadlock.
const COMMIT: &str = "WITH \
    won AS (UPDATE store SET revision = revision + 1 FROM pg_advisory_xact_lock(lock_key('pins')) \
        WHERE revision = $1 RETURNING 1), \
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
            created_at_ms = excluded.created_at_ms), \
    sources AS (SELECT unnest($10::text[]) FROM won), \
    deleted_pins AS (DELETE FROM pins WHERE source IN (TABLE sources)), \
    deleted_lists AS (DELETE FROM lists WHERE split_part(source, '/', 1) IN (TABLE sources)), \
    clients AS (SELECT unnest($11::text[]) FROM won), \
    deleted_standing AS (DELETE FROM standing WHERE client IN (TABLE clients)), \
    deleted_tasks AS (DELETE FROM tasks WHERE client IN (TABLE clients)), \
    deleted_approvals AS (DELETE FROM approvals \
        WHERE client IN (TABLE clients) AND open AND state <> 'running') \
    SELECT FROM won";

/// What an edit is to store. `None` deletes.
#[derive(Clone)]
pub(crate) struct Changes {
    pub documents: HashMap<String, Option<Vec<u8>>>,
    pub tokens: HashMap<(Role, String), Option<StoredToken>>,
    /// Sources whose pins and lists are deleted.
    pub forgotten_sources: Vec<String>,
    /// Clients whose approvals and tasks are deleted.
    pub forgotten_clients: Vec<String>,
    /// The store's revision when the edit began.
    revision: i64,
    began: Instant,
}

impl Changes {
    pub(super) fn since(revision: i64) -> Self {
        let (documents, tokens, forgotten_sources, forgotten_clients) = Default::default();
        let began = Instant::now();
        Self { documents, tokens, forgotten_sources, forgotten_clients, revision, began }
    }

    fn is_empty(&self) -> bool {
        self.documents.is_empty()
            && self.tokens.is_empty()
            && self.forgotten_sources.is_empty()
            && self.forgotten_clients.is_empty()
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
        if changes.is_empty() {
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
        let [sources, clients] = [&changes.forgotten_sources, &changes.forgotten_clients]
            .map(|names| names.iter().map(|name| storable(name)).collect::<Vec<_>>());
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
            &sources,
            &clients,
        ];
        Ok(!session.query(COMMIT, params).await?.is_empty())
    }
}
