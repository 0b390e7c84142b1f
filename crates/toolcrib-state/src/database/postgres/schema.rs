//! Creates and migrates the schema. Each is one transaction, so nodes that start together never see
//! a partial schema.

use toolcrib_engine::{Problem, StoreError};

use super::address::connection_hint;
use super::session::{Session, at, unreadable};
use super::transfer::COPY_TIMEOUT;
use super::{Changes, Postgres};
use crate::database::Transfer;
use crate::database::documents::Documents;
use crate::tokens::SECRET_KEY_VARIABLE;

/// Entry `n` takes the schema from version `n` to the next. Released entries never change.
const MIGRATIONS: [&str; VERSION as usize] =
    [include_str!("schema.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];
pub(super) const VERSION: i32 = 3;
const KEY_CHECK: &str = "the key check";
const SCHEMA_LOCK: &str = "schema";

impl Postgres {
    /// Checks the key and upgrades the schema. `false` if the database is not a store yet.
    pub async fn prepare(&self) -> Result<bool, Problem> {
        let mut session = self.begin_schema_change().await?;
        let Some(version) = self.version(&mut session).await? else { return Ok(false) };
        if version < VERSION {
            migrate(&mut session, version).await?;
            session.execute("UPDATE store SET version = $1", &[&VERSION]).await?;
        }
        session.commit().await?;
        Ok(true)
    }

    /// Creates the schema and fills it. `false` if the database is initialized already.
    pub(crate) async fn initialize(
        &self,
        documents: &Documents,
        state: Option<Transfer>,
    ) -> Result<bool, Problem> {
        let mut session = self.begin_schema_change().await?;
        if is_initialized(&mut session).await? {
            return Ok(false);
        }
        let encoding = session.first::<String>("SHOW server_encoding", &[]).await?;
        if encoding.as_deref() != Some("UTF8") {
            return Err(Problem::new(format!("the database {} is not in UTF-8", self.name()))
                .hint("create it with `createdb --encoding UTF8 --template template0`"));
        }
        // Even with IF NOT EXISTS, creating needs a right that the owner of a ready schema may lack.
        let has_schema = "SELECT to_regnamespace('toolcrib') IS NOT NULL";
        if session.first(has_schema, &[]).await? != Some(true) {
            session.alter("CREATE SCHEMA toolcrib").await?;
        }
        migrate(&mut session, 0).await?;
        let first = "INSERT INTO store (version, key_check) VALUES ($1, $2)";
        session.execute(first, &[&VERSION, &self.cipher.encrypt(KEY_CHECK, &[])?]).await?;
        let mut changes = Changes::since(0);
        let files = documents.iter().map(|(name, body)| (name.clone(), Some(body.clone())));
        changes.documents.extend(files);
        self.write_changes(&mut session, &changes).await?;
        if let Some(state) = state {
            self.import(&mut session, &state).await?;
        }
        session.commit().await?;
        Ok(true)
    }

    async fn begin_schema_change(&self) -> Result<Session, Problem> {
        let reached = self.session_from(&self.search_pool, COPY_TIMEOUT).await;
        let mut session = reached.map_err(|StoreError(cause)| {
            let message = format!("cannot use the store at {}: {cause}", self.name());
            Problem::new(message).hint(connection_hint(&cause))
        })?;
        session.begin_locked(SCHEMA_LOCK).await?;
        Ok(session)
    }

    async fn version(&self, session: &mut Session) -> Result<Option<i32>, Problem> {
        if !is_initialized(session).await? {
            return Ok(None);
        }
        let rows = session.query("SELECT version, key_check FROM store", &[]).await?;
        let row = rows.first().ok_or_else(|| unreadable("the table `store` is empty"))?;
        let version = at(row, 0)?;
        if version > VERSION {
            return Err(newer());
        }
        if self.cipher.decrypt(KEY_CHECK, at(row, 1)?).is_err() {
            let wrong =
                format!("{SECRET_KEY_VARIABLE} is not the key of the store at {}", self.name());
            return Err(
                Problem::new(wrong).hint("use the key of its first node; nothing was changed")
            );
        }
        Ok(Some(version))
    }
}

pub(super) fn newer() -> Problem {
    Problem::new("the store has been upgraded by a newer toolcrib").hint("upgrade toolcrib")
}

/// Queries `pg_tables`, because a connection's catalog cache may date from before it took the lock.
async fn is_initialized(session: &mut Session) -> Result<bool, StoreError> {
    let select = "SELECT FROM pg_tables WHERE schemaname = 'toolcrib' AND tablename = 'store'";
    Ok(!session.query(select, &[]).await?.is_empty())
}

async fn migrate(session: &mut Session, from: i32) -> Result<(), StoreError> {
    for migration in MIGRATIONS.into_iter().skip(from.try_into().unwrap_or(0)) {
        session.alter(migration).await?;
    }
    Ok(())
}
