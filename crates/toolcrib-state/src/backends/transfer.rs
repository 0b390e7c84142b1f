//! Copies all that a gateway keeps between a home and a shared store, or into another home.

use std::fs;
use std::path::{Component, Path};
use std::sync::Arc;

use toolcrib_engine::{Problem, blocking, digest};
use toolcrib_json::Json;

use super::local_files::{LocalFile, local_files};
use super::node;
use crate::config::node as settings;
use crate::database::documents::{DocumentQuery, Documents, ORIGINS, SERVER};
use crate::database::postgres::Postgres;
use crate::database::{Database, Sqlite, Transfer, has_existed};
use crate::definitions::origins::{self, Origins};
use crate::definitions::settle::Debouncer;
use crate::definitions::{DefinitionFiles, HomeFiles, SavedWorkflows};
use crate::home::disk::{Access, Text};
use crate::home::{CONFIG, Home, STATE, disk};

/// The source or the target of a copy.
pub enum Location {
    Folder(Home),
    Database(Box<Postgres>),
}

/// Copies everything or nothing, and only to where there is nothing yet.
pub async fn copy(from: Location, to: Location) -> Result<(), Problem> {
    let from = match from {
        Location::Folder(home) if !home.config().exists() => {
            return Err(crate::home::missing_config(&home));
        }
        Location::Folder(home) => match node::initialized_store(&home).await? {
            Some(store) => Location::Database(Box::new(store)),
            None => Location::Folder(home),
        },
        Location::Database(store) if !store.prepare().await? => {
            return Err(Problem::new(format!("there is no store in {}", store.name())));
        }
        database @ Location::Database(_) => database,
    };
    match (from, to) {
        (from, Location::Folder(home)) => into_folder(from, &home).await,
        (Location::Folder(home), Location::Database(store)) => {
            node::refuse_running(&home).await?;
            let _lock = Debouncer::new(&home).lock_settled().await?;
            let taken = Problem::new(format!("{} holds a store already", store.name()))
                .hint("nothing was changed; copy into an empty database");
            initialize(&store, &home).await?.then_some(()).ok_or(taken)
        }
        (Location::Database(_), Location::Database(_)) => {
            Err(Problem::new("one end of a copy must be a folder")
                .hint("copy into a folder, and then from there"))
        }
    }
}

/// Fills an empty database from `home`. `false` if it was initialized already. The caller must hold
/// the home's edit lock.
pub(super) async fn initialize(store: &Postgres, home: &Home) -> Result<bool, Problem> {
    let (documents, state) = read_home(home).await?;
    store.initialize(&documents, state).await
}

async fn into_folder(from: Location, home: &Home) -> Result<(), Problem> {
    home.create()?;
    let entries = || home.path().read_dir().into_iter().flatten().flatten();
    if entries().next().is_some() {
        return Err(Problem::new(format!("{} is not empty", home.path().display()))
            .hint("nothing was changed; copy into a new folder"));
    }
    let copy = async {
        home.hide_from_git()?;
        let state = Transfer::create(&home.database()).await?;
        let documents = match from {
            Location::Database(store) => store.export(&state).await?,
            Location::Folder(source) => {
                let _lock = Debouncer::new(&source).lock_settled().await?;
                let (documents, old_state) = read_home(&source).await?;
                if let Some(old_state) = &old_state {
                    state.fill_from(old_state).await?;
                }
                documents
            }
        };
        state.commit().await?;
        let home = home.clone();
        blocking(move || write_documents(&home, documents)).await
    };
    copy.await.inspect_err(|_| {
        for entry in entries() {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    })
}

async fn read_home(home: &Home) -> Result<(Documents, Option<Transfer>), Problem> {
    let files = HomeFiles::on_disk(home);
    let mut origins = Origins::default();
    origins.add(STATE, state_fingerprint(home).await?);
    let documents = blocking(move || read_documents(&files, origins)).await?;
    let path = home.database();
    // If the database was lost, fail instead of making a copy that looks like a new home.
    let state = if has_existed(&path) { Some(Transfer::begin(&path).await?) } else { None };
    Ok((documents, state))
}

/// Identifies the contents of a home's own database. `None` if it has no tokens or records.
async fn state_fingerprint(home: &Home) -> Result<Option<String>, Problem> {
    let path = home.database();
    if !path.exists() {
        return Ok(None);
    }
    let state: Database = Arc::new(blocking(move || Sqlite::open(&path)).await?);
    let (tokens, last_record) = (state.tokens().await?, state.last_record().await?);
    let issued: Vec<_> = tokens.iter().map(|token| (&token.name, token.created_at_ms)).collect();
    let fingerprint = digest(&[Json::of(&(issued, last_record)).as_str()]);
    Ok((last_record > 0 || !tokens.is_empty()).then_some(fingerprint))
}

/// Refuses a first join that would silently leave the home's tokens, approvals and log behind.
pub(super) async fn refuse_leaving_state(store: &Postgres, home: &Home) -> Result<(), Problem> {
    let Some(fingerprint) = state_fingerprint(home).await? else { return Ok(()) };
    let stored =
        store.documents(DocumentQuery::Prefix(ORIGINS)).await?.remove(ORIGINS).unwrap_or_default();
    let origins: Origins = serde_json::from_slice(&stored).unwrap_or_default();
    if origins.contains(STATE, &fingerprint) {
        return Ok(());
    }
    let (name, state) = (store.name(), home.database());
    let message = format!("{name} has started without this home's tokens, approvals and log");
    Err(Problem::new(message).hint(format!(
        "to keep them, let this home be the first to reach an empty database; to join without them, move {} away, with its -wal and -shm files if it has any",
        state.display()
    )))
}

/// Refuses an invalid file, because nobody can fix it by hand once it is in a database.
fn read_documents(files: &HomeFiles, mut origins: Origins) -> Result<Documents, Problem> {
    let config = files.config(None)?;
    files.toolsets(&config.spec.server)?;
    SavedWorkflows::load(files, None).check()?;
    files.secrets()?;

    let mut documents = Documents::new();
    for LocalFile { name, path, mut body } in local_files(&files.home, &config.spec.server, true)? {
        origins.add(&name, origins::fingerprint(&name, &body).ok().flatten());
        if name == CONFIG {
            let text = Text::decode(&body, &path)?;
            let (shared, own) = settings::split(&text.clean)?;
            documents.insert(SERVER.to_owned(), own.into());
            body = text.with(shared).encode().into();
        }
        documents.insert(name, body);
    }
    documents.insert(ORIGINS.to_owned(), Json::of(&origins).to_string().into());
    Ok(documents)
}

fn write_documents(home: &Home, mut documents: Documents) -> Result<(), Problem> {
    let mut take =
        |name| Text::decode(&documents.remove(name).unwrap_or_default(), Path::new(name));
    let (config, own, _) = (take(CONFIG)?, take(SERVER)?, take(ORIGINS));
    for (name, body) in &documents {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Problem::new(format!("the store has a document `{name}`, outside a home")));
        }
        disk::write(&home.path().join(name), body, Access::OwnerOnly)?;
    }
    // Write the config last, so that an interrupted copy does not look like a home.
    let config = config.with(settings::rejoin(&config.clean, &own.clean)?);
    disk::write(&home.config(), config.encode().as_bytes(), Access::OwnerOnly)
}
