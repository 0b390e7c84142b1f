//! The two [`DefinitionStore`]s, which of them a home uses, and copying between them.

mod drift;
mod home;
mod node;
mod own_files;
mod shared;
pub mod transfer;

use std::sync::Arc;

use toolcrib_engine::{Problem, blocking};

use self::home::HomeStore;
use self::node::{named_store, refuse_running};
use self::shared::SharedStore;
use crate::database::documents::Wanted;
use crate::database::postgres::Postgres;
use crate::database::{Database, Sqlite};
use crate::definitions::settle::Watch;
use crate::definitions::{DefinitionFiles, DefinitionStore, Definitions, HomeFiles, Stores};
use crate::home::Home;
use crate::home::disk::{self, Access};

/// A home's stores, and what they hold.
pub struct Opened {
    pub stores: Stores,
    pub definitions: Definitions,
    /// The database again, if it tells of other nodes' changes.
    pub shared: Option<Arc<Postgres>>,
}

/// Opens the stores of `home`, which must have a config. `serves` says that the caller is the
/// home's one gateway.
pub async fn open(home: Home, serves: bool) -> Result<Opened, Problem> {
    let watch = Watch::new(&home);
    let (_lock, files) = watch.lock_settled().await?;
    let shared = Box::pin(join(&home, serves)).await?;
    let (database, store): (Database, Arc<dyn DefinitionStore>) =
        if let Some(database) = shared.clone() {
            (database.clone(), Arc::new(SharedStore { home: home.clone(), database }))
        } else {
            let path = home.database();
            let database = blocking(move || Sqlite::open(&path)).await?;
            (Arc::new(database), Arc::new(HomeStore { home: home.clone(), watch: watch.clone() }))
        };
    let stores = Stores { home, database, definitions: store, watch };
    let definitions = Definitions::load(&stores, files, None).await?;
    Ok(Opened { stores, definitions, shared })
}

/// What a gateway on `home` would start with. Creates and changes nothing.
pub async fn read(home: &Home) -> Result<Arc<dyn DefinitionFiles>, Problem> {
    let Some(database) = Box::pin(node::founded_store(home)).await? else {
        return Ok(Arc::new(HomeFiles::on_disk(home)));
    };
    SharedStore { home: home.clone(), database: Arc::new(database) }
        .read(Wanted::Current, None)
        .await
}

/// Joins the store that the home names, if it names one. An empty database starts from the home.
/// Only for the holder of the home's edit lock.
async fn join(home: &Home, serves: bool) -> Result<Option<Arc<Postgres>>, Problem> {
    let Some((store, is_founded)) = named_store(home).await? else { return Ok(None) };
    if !is_founded {
        if !serves {
            refuse_running(home).await?;
        }
        if transfer::found(&store, home).await? {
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
