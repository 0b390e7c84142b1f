//! The store that several nodes share: all that `state.db` holds, and the definitions too.

mod address;
mod audit;
pub(super) mod audit_writer;
mod control;
mod counters;
mod credentials;
mod documents;
mod edits;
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
pub(crate) use self::edits::Changes;
use self::session::{ConnectionPool, Session, lock_key};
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
/// How long a lock is waited for, and how long its holder may be idle.
const LOCK_TIMEOUT: Duration = Duration::from_mins(1);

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

    /// Takes the lock `name`, which excludes every other task, process and node. It is held until
    /// the session is dropped or its connection ends.
    pub(crate) async fn lock(&self, name: &str) -> Result<Session, StoreError> {
        let mut session = self.session_from(&self.lock_pool, LOCK_TIMEOUT).await?;
        let (key, idle_ms) = (lock_key(&format!("named {name}")), LOCK_TIMEOUT.as_millis());
        let lock = format!("SELECT pg_advisory_lock({key}); SET idle_session_timeout = {idle_ms}");
        self.control.while_up(session.alter(&lock)).await?;
        Ok(session)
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
