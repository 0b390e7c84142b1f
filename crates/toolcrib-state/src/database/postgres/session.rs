//! Pooled connections. Every statement has a timeout. A connection in an unknown state is closed,
//! which rolls back its transaction and frees its locks.

use std::borrow::Cow;
use std::time::Duration;

use deadpool_postgres::{Connect, Manager, ManagerConfig, Object, Pool, PoolError};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Client, Config, Error, Row};
use toolcrib_engine::StoreError;
use toolcrib_shares::{Permit, caller};

use super::address::{Address, cause};

/// Within the 10 s that a call waits for its record.
pub(super) const STATEMENT_TIMEOUT: Duration = Duration::from_secs(8);

pub(crate) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// The settings of every connection. A node that freezes in a transaction holds up the others only
/// until the server ends that. Plans are made for the values at hand, since filters are optional.
pub(super) fn settings(node: i64) -> String {
    format!(
        "SET search_path = toolcrib; SET toolcrib.node = {node}; SET statement_timeout = '7s'; \
         SET idle_in_transaction_session_timeout = '5s'; SET idle_session_timeout = 0; \
         SET default_transaction_isolation = 'read committed'; \
         SET plan_cache_mode = force_custom_plan; SET jit = off;"
    )
}

/// Connections are opened as they are needed.
pub(super) struct ConnectionPool {
    pool: Pool,
    shares: toolcrib_shares::Pool,
    node: i64,
}

struct Connector {
    address: Address,
    node: i64,
}

impl Connect for Connector {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        Box::pin(async {
            let Address { config, tls } = &self.address;
            let (client, connection) = config.connect(tls.clone()).await?;
            // Its failure reaches whoever uses the client.
            let task = tokio::spawn(async { drop(connection.await) });
            client.batch_execute(&settings(self.node)).await?;
            Ok((client, task))
        })
    }
}

impl ConnectionPool {
    pub(super) fn new(
        address: &Address,
        node: i64,
        max: usize,
        share: usize,
    ) -> Result<Self, StoreError> {
        let connector = Connector { address: address.clone(), node };
        let manager = Manager::from_connect(Config::new(), connector, ManagerConfig::default());
        let pool = Pool::builder(manager).max_size(max).build();
        let shares = toolcrib_shares::Pool::new(usize::MAX, share);
        Ok(Self { pool: pool.map_err(|error| StoreError(error.to_string()))?, shares, node })
    }

    pub(super) async fn take(&self) -> Result<Session, StoreError> {
        let taking = async { (self.shares.take(&caller(), 1).await, self.pool.get().await) };
        let (share, taken) = timeout(STATEMENT_TIMEOUT, taking).await.map_err(|_| timed_out())?;
        let client = taken.map_err(|error| match error {
            PoolError::Backend(error) => failed(&error),
            other => StoreError(other.to_string()),
        })?;
        Ok(Session {
            client: Some(client),
            _share: share,
            node: self.node,
            time_limit: STATEMENT_TIMEOUT,
            is_busy: false,
            is_in_transaction: false,
            is_altered: false,
        })
    }

    /// After an outage, idle connections may be dead, and each would take a timeout to show it.
    pub(super) fn close_idle(&self) {
        self.pool.retain(|_, _| false);
    }
}

pub(crate) struct Session {
    client: Option<Object>,
    _share: Permit,
    node: i64,
    time_limit: Duration,
    /// The last statement is unanswered, or has failed.
    is_busy: bool,
    is_in_transaction: bool,
    /// It may hold a lock or have other settings.
    is_altered: bool,
}

impl Session {
    pub(crate) async fn query(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        let client = self.client.as_ref().ok_or_else(timed_out)?;
        let statement = async { client.query(&client.prepare_cached(sql).await?, params).await };
        run_statement(statement, self.time_limit, &mut self.is_busy).await
    }

    /// How many rows it changed.
    pub(crate) async fn execute(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<u64, StoreError> {
        let client = self.client.as_ref().ok_or_else(timed_out)?;
        let statement = async { client.execute(&client.prepare_cached(sql).await?, params).await };
        run_statement(statement, self.time_limit, &mut self.is_busy).await
    }

    /// The first column of every row.
    pub(crate) async fn column<T: for<'a> FromSql<'a>>(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<T>, StoreError> {
        self.query(sql, params).await?.iter().map(|row| at(row, 0)).collect()
    }

    /// The first column of the first row.
    pub(crate) async fn first<T: for<'a> FromSql<'a>>(
        &mut self,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Option<T>, StoreError> {
        self.query(sql, params).await?.first().map(|row| at(row, 0)).transpose()
    }

    /// Runs statements without parameters. What they lock or set lasts until this is dropped.
    pub(super) async fn alter(&mut self, sql: &str) -> Result<(), StoreError> {
        self.is_altered = true;
        self.run(sql).await
    }

    /// Begins a transaction with the statement `first`. It is rolled back unless it is committed.
    pub(super) async fn begin(&mut self, first: &str) -> Result<(), StoreError> {
        self.is_in_transaction = true;
        self.run(&format!("BEGIN; {first}")).await
    }

    /// Begins a transaction that holds the lock `name`, and sees all that its last holder wrote.
    pub(super) async fn begin_locked(&mut self, name: &str) -> Result<(), StoreError> {
        self.begin(&format!("SELECT pg_advisory_xact_lock({})", lock_key(name))).await
    }

    pub(super) async fn commit(&mut self) -> Result<(), StoreError> {
        self.run("COMMIT").await?;
        self.is_in_transaction = false;
        Ok(())
    }

    /// Sets the timeout of each statement, and of the idle time within a transaction.
    pub(super) async fn set_timeout(&mut self, time_limit: Duration) -> Result<(), StoreError> {
        let ms = time_limit.as_millis();
        let set =
            format!("SET statement_timeout = {ms}; SET idle_in_transaction_session_timeout = {ms}");
        self.alter(&set).await?;
        self.time_limit = time_limit + Duration::from_secs(1);
        Ok(())
    }

    async fn run(&mut self, sql: &str) -> Result<(), StoreError> {
        let client = self.client.as_ref().ok_or_else(timed_out)?;
        run_statement(client.batch_execute(sql), self.time_limit, &mut self.is_busy).await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let is_clean = !(self.is_busy || self.is_in_transaction || self.is_altered);
        let Some(client) = self.client.take_if(|_| !is_clean) else { return };
        let runtime = tokio::runtime::Handle::try_current();
        let (false, Ok(runtime)) = (self.is_busy, runtime) else {
            return drop(Object::take(client));
        };
        let undo = if self.is_in_transaction { "ROLLBACK;" } else { "" };
        let reset = format!("{undo} SELECT pg_advisory_unlock_all(); {}", settings(self.node));
        runtime.spawn(async move {
            if !matches!(timeout(STATEMENT_TIMEOUT, client.batch_execute(&reset)).await, Ok(Ok(())))
            {
                drop(Object::take(client));
            }
        });
    }
}

async fn run_statement<T>(
    statement: impl Future<Output = Result<T, Error>>,
    time_limit: Duration,
    is_busy: &mut bool,
) -> Result<T, StoreError> {
    *is_busy = true;
    let answer = timeout(time_limit, statement).await.map_err(|_| timed_out())?;
    *is_busy = answer.is_err();
    answer.map_err(|error| failed(&error))
}

/// Advisory locks are identified by numbers.
pub(super) fn lock_key(name: &str) -> i64 {
    toolcrib_engine::numeric_digest(&["toolcrib", name])
}

pub(super) fn timed_out() -> StoreError {
    StoreError("PostgreSQL does not answer".to_owned())
}

pub(super) fn failed(error: &Error) -> StoreError {
    StoreError(format!("PostgreSQL: {}", cause(error)))
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> StoreError {
    StoreError(format!("PostgreSQL holds a row that cannot be read: {error}"))
}

pub(crate) fn at<'a, T: FromSql<'a>>(row: &'a Row, column: usize) -> Result<T, StoreError> {
    row.try_get(column).map_err(unreadable)
}

/// NULL reads as `null`.
pub(crate) fn json_at<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T, StoreError> {
    serde_json::from_str(at::<Option<&str>>(row, column)?.unwrap_or("null")).map_err(unreadable)
}

pub(super) fn variant_at<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T, StoreError> {
    serde_json::from_value(at::<String>(row, column)?.into()).map_err(unreadable)
}

/// PostgreSQL's text holds no NUL. One in a tool's name must not keep a whole batch out of the log.
pub(crate) fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_statement_that_gets_no_answer_at_all_has_8_seconds() {
        let (time, end) =
            timed(run_statement::<()>(std::future::pending(), STATEMENT_TIMEOUT, &mut false)).await;
        assert_eq!((time, end), (Duration::from_secs(8), Err(timed_out())));
    }
}
