//! Copies all that a gateway keeps between a home and a shared store, or into another home.

use std::fs;
use std::path::{Component, Path};
use std::sync::Arc;

use toolcrib_engine::{Problem, blocking, digest};
use toolcrib_json::Json;

use super::node;
use super::own_files::{OwnFile, own_files};
use crate::config::node as settings;
use crate::database::documents::{Documents, ORIGINS, SERVER, Wanted};
use crate::database::postgres::Postgres;
use crate::database::{Database, Sqlite, Transfer};
use crate::definitions::origins::{self, Origins};
use crate::definitions::settle::Watch;
use crate::definitions::{DefinitionFiles, HomeFiles, SavedWorkflows};
use crate::home::disk::{Access, Text};
use crate::home::{CONFIG, Home, STATE, disk};

/// One end of a copy.
pub enum End {
    Folder(Home),
    Database(Box<Postgres>),
}

/// Copies everything or nothing, and only to where there is nothing yet.
pub async fn copy(from: End, to: End) -> Result<(), Problem> {
    let from = match from {
        End::Folder(home) if !home.config().exists() => {
            return Err(crate::home::missing_config(&home));
        }
        End::Folder(home) => match node::founded_store(&home).await? {
            Some(store) => End::Database(Box::new(store)),
            None => End::Folder(home),
        },
        End::Database(store) if !store.prepare().await? => {
            return Err(Problem::new(format!("there is no store in {}", store.name())));
        }
        database @ End::Database(_) => database,
    };
    match (from, to) {
        (from, End::Folder(home)) => into_folder(from, &home).await,
        (End::Folder(home), End::Database(store)) => {
            node::refuse_running(&home).await?;
            let _lock = Watch::new(&home).lock_settled().await?;
            let taken = Problem::new(format!("{} holds a store already", store.name()))
                .hint("nothing was changed; copy into an empty database");
            found(&store, &home).await?.then_some(()).ok_or(taken)
        }
        (End::Database(_), End::Database(_)) => {
            Err(Problem::new("one end of a copy must be a folder")
                .hint("copy into a folder, and then from there"))
        }
    }
}

/// Makes an empty database a store of what `home` holds. `false` if it is a store already. Only for
/// the holder of the home's edit lock.
pub(super) async fn found(store: &Postgres, home: &Home) -> Result<bool, Problem> {
    let (documents, state) = read_home(home).await?;
    store.found(&documents, state).await
}

async fn into_folder(from: End, home: &Home) -> Result<(), Problem> {
    home.create()?;
    let entries = || home.path().read_dir().into_iter().flatten().flatten();
    if entries().next().is_some() {
        return Err(Problem::new(format!("{} is not empty", home.path().display()))
            .hint("nothing was changed; copy into a new folder"));
    }
    let copy = async {
        let state = Transfer::create(&home.database()).await?;
        let documents = match from {
            End::Database(store) => store.read_out(&state).await?,
            End::Folder(source) => {
                let _lock = Watch::new(&source).lock_settled().await?;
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
    let mut origins = Origins::new();
    origins::add_origin(&mut origins, STATE, state_mark(home).await?);
    let documents = blocking(move || read_documents(&files, origins)).await?;
    let path = home.database();
    // A copy of a home that has lost its database would pass for one that never had any.
    let state = if Sqlite::has_existed(&path) { Some(Transfer::begin(&path).await?) } else { None };
    Ok((documents, state))
}

/// Identifies what a home's own database holds. `None` if that is no token and no record.
async fn state_mark(home: &Home) -> Result<Option<String>, Problem> {
    let path = home.database();
    if !path.exists() {
        return Ok(None);
    }
    let state: Database = Arc::new(blocking(move || Sqlite::open(&path)).await?);
    let (tokens, last_record) = (state.tokens().await?, state.last_record().await?);
    let issued: Vec<_> = tokens.iter().map(|token| (&token.name, token.created_at_ms)).collect();
    let mark = digest(&[Json::of(&(issued, last_record)).as_str()]);
    Ok((last_record > 0 || !tokens.is_empty()).then_some(mark))
}

/// For a home's first join: its tokens, approvals and log would be left behind unnoticed.
pub(super) async fn refuse_leaving_state(store: &Postgres, home: &Home) -> Result<(), Problem> {
    let Some(mark) = state_mark(home).await? else { return Ok(()) };
    let stored = store.documents(Wanted::Named(ORIGINS)).await?.remove(ORIGINS).unwrap_or_default();
    if origins::is_origin(&serde_json::from_slice(&stored).unwrap_or_default(), STATE, &mark) {
        return Ok(());
    }
    let (name, state) = (store.name(), home.database());
    let message = format!("{name} has started without this home's tokens, approvals and log");
    Err(Problem::new(message).hint(format!(
        "to keep them, let this home be the first to reach an empty database; to join without them, move {} away, with its -wal and -shm files if it has any",
        state.display()
    )))
}

/// Refuses a file at fault, which nobody could mend by hand once it is in a database.
fn read_documents(files: &HomeFiles, mut origins: Origins) -> Result<Documents, Problem> {
    let config = files.config(None)?;
    files.toolsets(&config.spec.server)?;
    SavedWorkflows::load(files, None).check()?;
    files.secrets()?;

    let mut documents = Documents::new();
    for OwnFile { name, path, mut body } in own_files(&files.home, &config.spec.server, true)? {
        origins::add_origin(&mut origins, &name, origins::mark(&name, &body).ok().flatten());
        if name == CONFIG {
            let text = Text::decode(body, &path)?;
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
    let mut take = |name| Text::decode(documents.remove(name).unwrap_or_default(), Path::new(name));
    let (config, own, _) = (take(CONFIG)?, take(SERVER)?, take(ORIGINS));
    for (name, body) in &documents {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Problem::new(format!("the store has a document `{name}`, outside a home")));
        }
        disk::write(&home.path().join(name), body, Access::OwnerOnly)?;
    }
    // Last, so that a copy which is cut short cannot pass for a home.
    let config = config.with(settings::rejoin(&config.clean, &own.clean)?);
    disk::write(&home.config(), config.encode().as_bytes(), Access::OwnerOnly)
}
