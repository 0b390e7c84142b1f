//! One running gateway: its stores, its gate and its sources, kept joined as any of them changes.
//! Serves no request, and prints nothing.

mod candidate;
mod host;
pub mod links;
mod list_changes;
mod listings;
pub mod maintenance;
mod node;
mod notice;
pub mod offline;
mod pending;
mod plans;
pub mod problems;
mod setup;
mod shapes;
pub mod workflows;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock, Weak};

pub(crate) use candidate::Candidate;
pub use listings::grants;
pub(crate) use notice::{Notice, Topic};
pub(crate) use pending::pending_message;
pub(crate) use plans::plan_with;
pub(crate) use setup::{Setup, Webhook};
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use toolcrib_engine::{Gate, Problem, StoreError};
use toolcrib_shares::Scheduler;
use toolcrib_sources::{InForce, Publisher, Sources};
use toolcrib_state::backends::{self, Opened};
use toolcrib_state::database::Database;
use toolcrib_state::definitions::LiveDefinitions;
use toolcrib_state::home::{Home, Lock};

use self::workflows::RunContext;
use crate::auth::Sessions;

/// A listener that falls further behind than this is told that it has.
const NOTICE_BACKLOG: usize = 1024;

type ClientFinder = Box<dyn Fn() -> HashSet<Arc<str>> + Send + Sync>;

pub struct Gateway {
    pub home: Home,
    pub database: Database,
    pub definitions: LiveDefinitions,
    pub gate: Arc<Gate>,
    pub sources: Arc<Sources>,
    /// Cancelled when an operator asks it to stop.
    pub stop_requested: CancellationToken,
    pub(crate) sessions: Sessions,
    /// Where this machine reaches it, once it listens.
    pub local_url: OnceLock<String>,
    /// Finds the clients that can be told of a change, once it listens. Only their lists are compared.
    pub(crate) connected_clients: OnceLock<ClientFinder>,
    /// For operators and for its own upkeep, neither of which waits behind an agent.
    pub(crate) scheduler: Scheduler,
    run_context: Arc<RunContext>,
    publisher: Publisher<Self>,
    notices: broadcast::Sender<Notice>,
}

impl Gateway {
    /// Reads the home, which must have a config. Starts no source.
    pub async fn open(home: Home) -> Result<Arc<Self>, Problem> {
        Self::new(backends::open(home, false).await?).await
    }

    /// The same, for the home's one gateway.
    pub async fn open_to_serve(home: Home, _alone: &Lock) -> Result<Arc<Self>, Problem> {
        let opened = backends::open(home, true).await?;
        let shared = opened.shared.clone();
        let gateway = Self::new(opened).await?;
        if let Some(store) = shared {
            gateway.gate.audit().confirm_current(tokio::time::Instant::now());
            node::follow_nodes(&gateway, &store);
        }
        Ok(gateway)
    }

    async fn new(Opened { stores, definitions, .. }: Opened) -> Result<Arc<Self>, Problem> {
        let (home, database) = (stores.home.clone(), stores.database.clone());
        let setup = Arc::new(Setup::new(definitions, &home, None)?);
        let sessions = Sessions::load(database.clone()).await?;
        let gateway = Arc::new_cyclic(|gateway: &Weak<Self>| {
            let store = database.clone();
            let publisher =
                Publisher::new(gateway.clone(), setup.clone(), store.clone(), Some(store));
            let (gate, sources) = (publisher.gate.clone(), publisher.sources.clone());
            Self {
                home,
                database,
                definitions: LiveDefinitions::new(stores, gateway.clone()),
                run_context: workflows::run_context(&gate),
                gate,
                sources,
                stop_requested: CancellationToken::new(),
                sessions,
                local_url: OnceLock::new(),
                connected_clients: OnceLock::new(),
                scheduler: Scheduler::default(),
                publisher,
                notices: broadcast::Sender::new(NOTICE_BACKLOG),
            }
        });
        gateway.publisher.apply(setup);
        Ok(gateway)
    }

    /// Use this to read several parts that must be consistent with each other.
    pub(crate) fn in_force(&self) -> Arc<InForce<Self>> {
        self.publisher.in_force()
    }

    /// The definitions in force, and what follows from them.
    pub fn setup(&self) -> Arc<Setup> {
        self.in_force().setup.clone()
    }

    /// Why the store is not keeping up, if it is not. Answers from memory.
    pub(crate) fn store_health(&self) -> Result<(), StoreError> {
        self.database.health().and_then(|()| self.gate.audit().health())
    }

    pub(crate) fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    fn announce(&self, notice: Notice) {
        let _ = self.notices.send(notice);
    }

    /// Stops the sources, and writes what is left of the audit log.
    pub async fn close(&self) {
        self.publisher.close().await;
        self.database.close().await;
    }
}
