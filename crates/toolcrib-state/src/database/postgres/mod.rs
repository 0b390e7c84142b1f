//! The store that several nodes share: all that `state.db` holds, and the definitions too.

mod address;
mod approval_lists;
mod approvals;
mod cipher;
mod credentials;
mod documents;
mod founding;
mod link;
mod log;
mod pins;
mod records;
mod retention;
mod session;

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::timeout;
use toolcrib_engine::{Problem, StoreError, blocking, random};

use self::address::Address;
use self::cipher::Cipher;
pub use self::documents::Held;
use self::link::Link;
pub use self::link::{Heartbeat, Notification};
use self::records::Doubt;
use self::session::{Connections, Session, lock_key, settings};
use super::Backend;
use crate::config::AuditSpec;
use crate::tokens::SECRET_KEY_VARIABLE;

/// With the link's one, a node opens at most 19 connections.
const WORKERS: usize = 8;
const SEARCHERS: usize = 2;
const LOCK_HOLDERS: usize = 8;
const SEARCH_PATIENCE: Duration = Duration::from_secs(30);
/// How long a lock is waited for, and how long the holder of a named one may be silent.
const LOCK_PATIENCE: Duration = Duration::from_mins(1);
/// A node that is cut off in the middle of an edit holds up a revocation elsewhere for this long.
const EDIT_SILENCE: Duration = Duration::from_secs(10);

pub struct Postgres {
    address: Address,
    cipher: Cipher,
    /// Names this process among the nodes.
    node: i64,
    workers: Connections,
    /// Apart, so that neither long searches nor long waits hold up a call.
    searchers: Connections,
    lock_holders: Connections,
    link: Link,
    doubt: Mutex<Doubt>,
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
            workers: Connections::new(&address, node, WORKERS)?,
            searchers: Connections::new(&address, node, SEARCHERS)?,
            lock_holders: Connections::new(&address, node, LOCK_HOLDERS)?,
            link: Link::default(),
            doubt: Mutex::default(),
            address,
        })
    }

    /// Its host, port and database.
    pub fn name(&self) -> String {
        self.address.name()
    }

    /// Keeps every other task, process and node from the lock `name`.
    pub async fn lock(&self, name: &str) -> Result<Held, StoreError> {
        self.hold(&self.lock_holders, &format!("named {name}"), LOCK_PATIENCE).await
    }

    /// Keeps the other nodes from changing the definitions. Takes no connection of the other locks',
    /// whose holders may all be waiting for this one.
    pub async fn lock_for_edit(&self) -> Result<Held, StoreError> {
        self.hold(&self.workers, "edit", EDIT_SILENCE).await
    }

    async fn hold(
        &self,
        connections: &Connections,
        name: &str,
        silence: Duration,
    ) -> Result<Held, StoreError> {
        let mut session = self.patient(connections, LOCK_PATIENCE).await?;
        let (key, usual, silence) = (lock_key(name), settings(self.node), silence.as_millis());
        let lock =
            format!("SELECT pg_advisory_lock({key}); {usual} SET idle_session_timeout = {silence}");
        self.link.while_up(session.alter(&lock)).await?;
        session.stop_being_patient();
        Ok(Held::new(session))
    }

    /// Fails at once while the database is known to be away.
    async fn session(&self) -> Result<Session, StoreError> {
        self.link.await_blip().await?;
        self.workers.take().await
    }

    async fn searcher(&self) -> Result<Session, StoreError> {
        self.patient(&self.searchers, SEARCH_PATIENCE).await
    }

    async fn patient(
        &self,
        connections: &Connections,
        patience: Duration,
    ) -> Result<Session, StoreError> {
        self.link.await_blip().await?;
        let mut session = connections.take().await?;
        session.be_patient(patience).await?;
        Ok(session)
    }
}

#[async_trait]
impl Backend for Postgres {
    async fn forget_pins(&self, source: &str) -> Result<(), StoreError> {
        // A client's own list goes by `source/client`.
        let forget = "WITH list AS (DELETE FROM lists WHERE split_part(source, '/', 1) = $1) \
                      DELETE FROM pins WHERE source = $1";
        self.session().await?.execute(forget, &[&session::storable(source)]).await.map(drop)
    }

    async fn prune(&self, limits: AuditSpec) -> Result<(), StoreError> {
        self.keep_within(limits).await
    }

    fn credentials(&self) -> Vec<String> {
        let key = std::env::var(SECRET_KEY_VARIABLE).map(|key| key.trim().to_owned());
        self.address.password().into_iter().chain(key).collect()
    }

    fn health(&self) -> Result<(), StoreError> {
        self.link.health()
    }

    async fn close(&self) {
        // If it fails, the others find out by themselves.
        let _ = timeout(Duration::from_secs(2), self.leave()).await;
    }
}
