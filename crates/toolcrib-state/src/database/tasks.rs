//! Stores tasks in either database.
//!
//! A task holds its call's arguments as they were sent, so it is encrypted. The key comes from its
//! id, which only its client has: a row is found by another digest of the id.

use async_trait::async_trait;
use toolcrib_engine::{MAX_TASKS, StoreError, Task, TaskStore, digest, now_ms};
use toolcrib_json::Json;

use super::Sqlite;
use super::cipher::Cipher;
use super::postgres::Postgres;
use super::postgres::session::{Params, storable};

const NAME: &str = "a task";

/// Makes room for one more of the caller `$1`, by deleting all but the newest `$2` that have ended.
const MAKE_ROOM: &str = "DELETE FROM tasks WHERE owner = $1 AND NOT open AND hash NOT IN \
    (SELECT hash FROM tasks WHERE owner = $1 ORDER BY open DESC, expires_at_ms DESC LIMIT $2)";
const COUNT: &str = "SELECT count(*) FROM tasks WHERE owner = $1";
const INSERT: &str = "INSERT INTO tasks VALUES ($1, $2, $3, $4, $5, $6, $7)";
const SELECT: &str = "SELECT body FROM tasks WHERE hash = $1 AND expires_at_ms > $2";
const REPLACE: &str = "UPDATE tasks SET revision = $1, open = $2, expires_at_ms = $3, body = $4 \
                       WHERE hash = $5 AND revision = $6";

struct Row {
    hash: String,
    client: String,
    owner: String,
    revision: i64,
    open: bool,
    expires_at_ms: i64,
    body: Vec<u8>,
}

impl Row {
    fn new(id: &str, task: &Task) -> Result<Self, StoreError> {
        Ok(Self {
            hash: hash(id),
            client: storable(&task.client).into_owned(),
            owner: digest(&[&task.principal]),
            revision: task.revision.into(),
            open: !task.has_ended(),
            expires_at_ms: task.expires_at_ms,
            body: cipher(id)?.encrypt(NAME, Json::of(task).as_str().as_bytes())?,
        })
    }
}

fn hash(id: &str) -> String {
    digest(&["task", id])
}

fn cipher(id: &str) -> Result<Cipher, StoreError> {
    let key = hex::decode(digest(&["task key", id])).ok();
    key.as_deref().and_then(Cipher::new).ok_or_else(unreadable)
}

fn read(id: &str, body: &[u8]) -> Result<Task, StoreError> {
    let plain = cipher(id)?.decrypt(NAME, body).map_err(|_| unreadable())?;
    serde_json::from_slice(&plain).map_err(|_| unreadable())
}

fn unreadable() -> StoreError {
    StoreError("the task cannot be read".to_owned())
}

#[async_trait]
impl TaskStore for Sqlite {
    async fn insert_task(&self, id: &str, task: &Task) -> Result<bool, StoreError> {
        let Row { hash, client, owner, revision, open, expires_at_ms, body } = Row::new(id, task)?;
        self.write(move |db| {
            db.execute(MAKE_ROOM, (&owner, MAX_TASKS - 1))?;
            let has_room = db.query_one(COUNT, [&owner], |row| row.get::<_, i64>(0))? < MAX_TASKS;
            if has_room {
                db.execute(INSERT, (hash, client, owner, revision, open, expires_at_ms, body))?;
            }
            Ok(has_room)
        })
        .await
    }

    async fn task(&self, id: &str) -> Result<Option<Task>, StoreError> {
        let bodies: Vec<Vec<u8>> =
            self.select(SELECT, (hash(id), now_ms()), |row| row.get(0)).await?;
        bodies.first().map(|body| read(id, body)).transpose()
    }

    async fn replace_task(&self, id: &str, before: u32, task: &Task) -> Result<bool, StoreError> {
        let Row { hash, revision, open, expires_at_ms, body, .. } = Row::new(id, task)?;
        Ok(self.execute(REPLACE, (revision, open, expires_at_ms, body, hash, before)).await? > 0)
    }
}

#[async_trait]
impl TaskStore for Postgres {
    async fn insert_task(&self, id: &str, task: &Task) -> Result<bool, StoreError> {
        let Row { hash, client, owner, revision, open, expires_at_ms, body } = &Row::new(id, task)?;
        let add = "SELECT add_task(ROW($1, $2, $3, $4, $5, $6, $7), $8)";
        let values: Params<'_> =
            &[hash, client, owner, revision, open, expires_at_ms, body, &MAX_TASKS];
        Ok(self.session().await?.first(add, values).await? == Some(true))
    }

    async fn task(&self, id: &str) -> Result<Option<Task>, StoreError> {
        let body: Option<Vec<u8>> =
            self.session().await?.first(SELECT, &[&hash(id), &now_ms()]).await?;
        body.map(|body| read(id, &body)).transpose()
    }

    async fn replace_task(&self, id: &str, before: u32, task: &Task) -> Result<bool, StoreError> {
        let Row { hash, revision, open, expires_at_ms, body, .. } = &Row::new(id, task)?;
        let mut session = self.session().await?;
        let before = i64::from(before);
        Ok(session.execute(REPLACE, &[revision, open, expires_at_ms, body, hash, &before]).await?
            > 0)
    }
}
