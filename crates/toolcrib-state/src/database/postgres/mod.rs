//! The store that several nodes share: all that `state.db` holds, and the definitions too.

mod address;
mod audit;
pub(super) mod audit_writer;
mod control;
mod counters;
mod credentials;
mod documents;
mod pins;
mod retention;
mod schema;
pub(super) mod session;
mod transfer;

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;
use toolcrib_engine::{Problem, StoreError, blocking, random};

use self::address::Address;
use self::audit_writer::Batches;
use self::control::ControlConnection;
pub use self::control::{Heartbeat, Notification};
pub(crate) use self::documents::AdvisoryLock;
use self::session::{ConnectionPool, Session, lock_key, settings};
use super::Backend;
use super::cipher::Cipher;
use crate::config::AuditSpec;
use crate::tokens::SECRET_KEY_VARIABLE;

/// With the other pools and the control connection, a node opens at most 19 connections.
const MAX_CONNECTIONS: usize = 7;
const MAX_CONNECTIONS_PER_CALLER: usize = 4;
const MAX_SEARCH_CONNECTIONS: usize = 2;
const MAX_LOCK_CONNECTIONS: usize = 8;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a lock is waited for, and how long the holder of a named lock may be idle.
const LOCK_TIMEOUT: Duration = Duration::from_mins(1);
/// A node that is cut off in the middle of an edit holds up a revocation elsewhere for this long.
const EDIT_IDLE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Postgres {
    address: Address,
    cipher: Cipher,
    /// Names this process among the nodes.
    node: i64,
    main_pool: ConnectionPool,
    /// Separate pools, so that no other work, such as a search or a wait for a lock, delays a record.
    log_pool: ConnectionPool,
    search_pool: ConnectionPool,
    lock_pool: ConnectionPool,
    control: ControlConnection,
    batches: Batches,
}

impl Postgres {
    /// Checks the URL, with its references, and the key. Connects only when it is used.
    pub async fn new(url: &str) -> Result<Self, Problem> {
        let url = url.to_owned();
        let address = blocking(move || Address::parse(&url)).await?;
        let node = lock_key(&hex::encode(random()?));
        Ok(Self {
            cipher: Cipher::from_environment()?,
            node,
            main_pool: ConnectionPool::new(
                &address,
                node,
                MAX_CONNECTIONS,
                MAX_CONNECTIONS_PER_CALLER,
            )?,
            log_pool: ConnectionPool::new(&address, node, 1, 1)?,
            search_pool: ConnectionPool::new(&address, node, MAX_SEARCH_CONNECTIONS, usize::MAX)?,
            lock_pool: ConnectionPool::new(&address, node, MAX_LOCK_CONNECTIONS, usize::MAX)?,
            control: ControlConnection::default(),
            batches: Batches::default(),
            address,
        })
    }

    /// Its host, port and database.
    pub fn name(&self) -> String {
        self.address.name()
    }

    /// Takes the lock `name`, which excludes every other task, process and node.
    pub(crate) async fn lock(&self, name: &str) -> Result<AdvisoryLock, StoreError> {
        self.acquire(&self.lock_pool, &format!("named {name}"), LOCK_TIMEOUT).await
    }

    /// Keeps the other nodes from changing the definitions. It uses the main pool, because the
    /// holders of named locks may fill theirs while they wait for this lock.
    pub(crate) async fn lock_for_edit(&self) -> Result<AdvisoryLock, StoreError> {
        self.acquire(&self.main_pool, "edit", EDIT_IDLE_TIMEOUT).await
    }

    async fn acquire(
        &self,
        pool: &ConnectionPool,
        name: &str,
        idle_timeout: Duration,
    ) -> Result<AdvisoryLock, StoreError> {
        let mut session = self.session_from(pool, LOCK_TIMEOUT).await?;
        let (key, usual) = (lock_key(name), settings(self.node));
        let idle_ms = idle_timeout.as_millis();
        let lock =
            format!("SELECT pg_advisory_lock({key}); {usual} SET idle_session_timeout = {idle_ms}");
        self.control.while_up(session.alter(&lock)).await?;
        session.reset_timeout();
        Ok(AdvisoryLock(Box::new(session.into())))
    }

    pub(super) async fn session(&self) -> Result<Session, StoreError> {
        self.session_of(&self.main_pool).await
    }

    /// Fails fast during a known outage.
    async fn session_of(&self, pool: &ConnectionPool) -> Result<Session, StoreError> {
        self.control.await_reconnect().await?;
        pool.take().await
    }

    async fn search_session(&self) -> Result<Session, StoreError> {
        self.session_from(&self.search_pool, SEARCH_TIMEOUT).await
    }

    async fn session_from(
        &self,
        pool: &ConnectionPool,
        time_limit: Duration,
    ) -> Result<Session, StoreError> {
        let mut session = self.session_of(pool).await?;
        session.set_timeout(time_limit).await?;
        Ok(session)
    }
}

#[async_trait]
impl Backend for Postgres {
    async fn forget_pins(&self, source: &str) -> Result<(), StoreError> {
        // A client's own list is stored as `source/client`.
        let forget = "WITH list AS (DELETE FROM lists WHERE split_part(source, '/', 1) = $1) \
                      DELETE FROM pins WHERE source = $1";
        self.session().await?.execute(forget, &[&session::storable(source)]).await.map(drop)
    }

    async fn prune(&self, limits: AuditSpec) -> Result<(), StoreError> {
        self.enforce_retention(limits).await
    }

    fn credentials(&self) -> Vec<String> {
        let key = std::env::var(SECRET_KEY_VARIABLE).map(|key| key.trim().to_owned());
        self.address.password().into_iter().chain(key).collect()
    }

    fn health(&self) -> Result<(), StoreError> {
        self.control.health()
    }

    async fn close(&self) {
        // If this fails, the other nodes evict this one later.
        let _ = timeout(Duration::from_secs(2), self.leave()).await;
    }
}
