//! The two [`DefinitionStore`]s, which of them a home uses, and copying between them.

mod drift;
mod home;
mod local_files;
mod node;
mod shared;
pub mod transfer;

use std::sync::Arc;

use toolcrib_engine::{Problem, blocking};

use self::home::HomeStore;
use self::node::{configured_store, refuse_running};
use self::shared::SharedStore;
use crate::database::documents::DocumentQuery;
use crate::database::postgres::Postgres;
use crate::database::{Database, Sqlite};
use crate::definitions::parsed::Parsed;
use crate::definitions::settle::Debouncer;
use crate::definitions::{DefinitionFiles, DefinitionStore, Definitions, HomeFiles, Stores};
use crate::home::Home;
use crate::home::disk::{self, Access};

/// A home's stores, and what they hold.
pub struct Opened {
    pub stores: Stores,
    pub definitions: Definitions,
    /// The same database if it is shared, for following other nodes' changes.
    pub shared: Option<Arc<Postgres>>,
}

/// Opens the stores of `home`, which must have a config. `serves` says that the caller is the
/// home's one gateway.
pub async fn open(home: Home, serves: bool) -> Result<Opened, Problem> {
    let debouncer = Debouncer::new(&home);
    let (_lock, files) = debouncer.lock_settled().await?;
    // A `.gitignore` that is read-only must not keep the gateway down.
    if let Err(problem) = home.hide_from_git() {
        tracing::warn!("git may pick up this home's keys: {problem}");
    }
    let shared = Box::pin(join(&home, serves)).await?;
    let (database, store): (Database, Arc<dyn DefinitionStore>) =
        if let Some(database) = shared.clone() {
            (database.clone(), Arc::new(SharedStore { home: home.clone(), database }))
        } else {
            let (path, debouncer) = (home.database(), debouncer.clone());
            let database = Arc::new(blocking(move || Sqlite::open(&path)).await?);
            (database.clone(), Arc::new(HomeStore { home: home.clone(), database, debouncer }))
        };
    let stores =
        Stores { home, database, definitions: store, debouncer, parsed: Parsed::default() };
    let definitions = Definitions::load(&stores, files, None).await?;
    Ok(Opened { stores, definitions, shared })
}

/// Reads the definitions that a gateway on `home` would start with. Creates and changes nothing.
pub async fn read(home: &Home) -> Result<Arc<dyn DefinitionFiles>, Problem> {
    let Some(database) = Box::pin(node::initialized_store(home)).await? else {
        return Ok(Arc::new(HomeFiles::on_disk(home)));
    };
    let store = SharedStore { home: home.clone(), database: Arc::new(database) };
    store.read(DocumentQuery::Current, None).await
}

/// Joins the shared store in the home's config, if any, and initializes an empty one from the home.
/// The caller must hold the home's edit lock.
async fn join(home: &Home, serves: bool) -> Result<Option<Arc<Postgres>>, Problem> {
    let Some((store, is_initialized)) = configured_store(home).await? else { return Ok(None) };
    if !is_initialized {
        if !serves {
            refuse_running(home).await?;
        }
        if transfer::initialize(&store, home).await? {
            tracing::info!("the store at {} starts from {}", store.name(), home.path().display());
        }
        // Another node may have been first, with another key.
        store.prepare().await?;
    }
    if !home.joined().exists() {
        transfer::refuse_leaving_state(&store, home).await?;
        let note =
            format!("This home is a node of {}. Its own state is from before.\n", store.name());
        disk::write(&home.joined(), note.as_bytes(), Access::AsBefore)?;
    }
    let store = Arc::new(store);
    store.join().await?;
    Ok(Some(store))
}
