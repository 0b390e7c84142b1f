//! Joins the definition files, the database and the sources to the gate, and keeps them joined as
//! any of them changes. Serves no request, and prints nothing.

mod console;
mod definitions;
mod edit;
mod found;
mod logins;
mod menus;
mod node;
mod notice;
mod own_files;
mod papers;
mod pending;
mod plans;
mod problems;
mod publishing;
mod restrictions;
mod rule_problems;
mod setup;
mod stamp;
mod strays;
pub(crate) mod transfer;
mod upkeep;
pub(crate) mod workflows;

use std::sync::{Arc, OnceLock};

pub(crate) use definitions::{Definitions, missing_config};
pub(crate) use edit::Edit;
pub(crate) use found::Found;
pub(crate) use notice::{Notice, Topic};
pub(crate) use papers::Papers;
pub(crate) use pending::pending_message;
pub(crate) use plans::plan_with;
pub(crate) use setup::{Setup, Webhook};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{Gate, Problem, StoreError, blocking};
use toolcrib_sources::{InForce, Publisher, Sources};

use self::stamp::Stamp;
use self::workflows::Workflows;
use crate::auth::Sessions;
use crate::home::{Home, Lock};
use crate::settle::{Files, Watch};
use crate::stores::postgres::Postgres;
use crate::stores::{Database, Sqlite};

/// A listener that falls further behind than this is told that it has.
const NOTICE_BACKLOG: usize = 1024;

pub(crate) struct Gateway {
    pub home: Home,
    pub database: Database,
    /// The database again, if it also holds the definitions, for this node and others.
    pub shared: Option<Arc<Postgres>>,
    pub gate: Arc<Gate>,
    pub sources: Arc<Sources>,
    /// Cancelled when an operator asks it to stop.
    pub dismissed: CancellationToken,
    pub sessions: Sessions,
    /// Where this machine reaches it, once it listens.
    pub local_url: OnceLock<String>,
    pub workflows: Workflows,
    publisher: Publisher<Self>,
    watch: Watch,
    /// Of the files that were last read, unless they changed meanwhile.
    stamp_in_force: parking_lot::Mutex<Option<Stamp>>,
    notices: broadcast::Sender<Notice>,
    /// Queues this process's edits in front of the lock that all processes share.
    editing: tokio::sync::Mutex<()>,
    /// Keeps older definitions from following newer ones. Holds the shared store's revision in force.
    reloading: tokio::sync::Mutex<Option<i64>>,
}

impl Gateway {
    /// Reads the home, which must have a config. Starts no source.
    pub(crate) async fn open(home: Home) -> Result<Arc<Self>, Problem> {
        Self::start(home, false).await
    }

    /// The same, for the home's one gateway.
    pub(crate) async fn open_to_serve(home: Home, _alone: &Lock) -> Result<Arc<Self>, Problem> {
        let gateway = Self::start(home, true).await?;
        if let Some(store) = gateway.shared.clone() {
            gateway.gate.audit().confirm_current(tokio::time::Instant::now());
            tokio::spawn(gateway.clone().follow_nodes(store));
        }
        Ok(gateway)
    }

    async fn start(home: Home, serves: bool) -> Result<Arc<Self>, Problem> {
        let watch = Watch::new(&home);
        let (lock, files) = watch.lock_settled().await?;
        let (shared, path) = (Box::pin(node::join(&home, serves)).await?, home.database());
        let database: Database = match shared.clone() {
            Some(store) => store,
            None => Arc::new(blocking(move || Sqlite::open(&path)).await?),
        };
        let definitions =
            Definitions::load(&home, &database, shared.as_deref(), files, None).await?;
        let setup = Setup::new(definitions, &home, None)?;
        drop(lock);
        let sessions = Sessions::load(database.clone(), shared.clone()).await?;

        let (setup, notices) = (Arc::new(setup), broadcast::Sender::new(NOTICE_BACKLOG));
        let gateway = Arc::new_cyclic(|gateway| {
            let publisher = Publisher::new(
                gateway.clone(),
                setup.clone(),
                database.clone(),
                Some(database.clone()),
            );
            let (gate, sources) = (publisher.gate.clone(), publisher.sources.clone());
            let (stamp_in_force, editing, reloading) = Default::default();
            Self {
                home,
                database,
                shared,
                workflows: Workflows::new(&gate),
                gate,
                sources,
                dismissed: CancellationToken::new(),
                sessions,
                local_url: OnceLock::new(),
                publisher,
                watch,
                stamp_in_force,
                notices,
                editing,
                reloading,
            }
        });
        gateway.publisher.apply(setup);
        Ok(gateway)
    }

    /// For whoever reads more than one part of it, which must then be of the same moment.
    pub(crate) fn in_force(&self) -> Arc<InForce<Self>> {
        self.publisher.in_force()
    }

    /// The definitions in force, and what follows from them.
    pub(crate) fn setup(&self) -> Arc<Setup> {
        self.in_force().setup.clone()
    }

    /// Why the store is not keeping up, if it is not. Answers from memory.
    pub(crate) fn store_health(&self) -> Result<(), StoreError> {
        self.database.health().and_then(|()| self.gate.audit().health())
    }

    pub(crate) fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    /// Reads the definitions again and puts them in force. Where they are files, only for the holder
    /// of the edit lock.
    async fn reload(&self) -> Result<(), Problem> {
        self.reload_now(&mut *self.reloading.lock().await).await
    }

    async fn reload_now(&self, in_force: &mut Option<i64>) -> Result<(), Problem> {
        self.reload_from(self.read_files().await, in_force).await
    }

    async fn read_files(&self) -> Arc<Files> {
        self.watch.read(Some(self.setup().definitions.config.clone())).await
    }

    async fn reload_from(
        &self,
        files: Arc<Files>,
        in_force: &mut Option<i64>,
    ) -> Result<(), Problem> {
        let (before, shared, mut revision) = (self.setup(), self.shared.as_deref(), None);
        if let Some(store) = shared {
            revision = store.revision().await?;
            self.sessions.reload().await?;
        }
        let stamp = self.stamp().await;
        let definitions =
            Definitions::load(&self.home, &self.database, shared, files, Some(&before.definitions))
                .await?;
        let setup = Arc::new(Setup::new(definitions, &self.home, Some(&before))?);
        let is_steady = stamp == self.stamp().await;
        *self.stamp_in_force.lock() = is_steady.then_some(stamp);
        self.publisher.apply(setup.clone());
        *in_force = revision;
        if before.definitions.config.spec.server.listen
            != setup.definitions.config.spec.server.listen
        {
            tracing::warn!("`listen` has changed, which takes effect at the next start");
        }
        for notice in notice::between(&before, &setup) {
            if let Notice::Revoked(client) = &notice {
                self.sources.dismiss(client);
            }
            self.announce(notice);
        }
        Ok(())
    }

    fn announce(&self, notice: Notice) {
        let _ = self.notices.send(notice);
    }

    /// Stops the sources, and writes what is left of the audit log.
    pub(crate) async fn close(&self) {
        self.publisher.close().await;
        self.database.close().await;
    }
}
