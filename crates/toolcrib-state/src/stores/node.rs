//! Finds the shared store that a home names.

use toolcrib_engine::{Problem, blocking};

use crate::database::postgres::Postgres;
use crate::definitions::{DefinitionFiles, HomeFiles};
use crate::home::Home;

/// The store that the home names, unless that has yet to start from it.
pub(super) async fn founded_store(home: &Home) -> Result<Option<Postgres>, Problem> {
    Ok(named_store(home).await?.and_then(|(store, is_founded)| is_founded.then_some(store)))
}

/// With whether it is founded. A home that was a node never falls back on its own files unasked,
/// since they would bring back whatever has been revoked meanwhile.
pub(super) async fn named_store(home: &Home) -> Result<Option<(Postgres, bool)>, Problem> {
    let files = HomeFiles::on_disk(home);
    let config = blocking(move || files.config(None)).await?;
    let named = match &config.spec.store {
        Some(spec) => {
            let store = Postgres::new(&spec.url).await;
            let store = store.map_err(|problem| config.locate(problem, &["store", "url"]))?;
            let is_founded = store.prepare().await?;
            Some((store, is_founded))
        }
        None => None,
    };
    let now = match &named {
        Some((store, false)) => format!("{} is empty", store.name()),
        None => "its config has no [store]".to_owned(),
        Some((_, true)) => return Ok(named),
    };
    if !home.joined().exists() {
        return Ok(named);
    }
    Err(Problem::new(format!("this home has been a node of a shared store, but {now}")).hint(format!(
        "`toolcrib store copy` restores a backup; to go on from this home's outdated files, delete {}",
        home.joined().display()
    )))
}

/// What a gateway went on to store in the home would be left behind.
pub(super) async fn refuse_running(home: &Home) -> Result<(), Problem> {
    match home.running_gateway().await {
        Some(_) => Err(Problem::new(format!("a gateway still runs on {}", home.path().display()))
            .hint("stop it with `toolcrib stop` before its home moves into PostgreSQL")),
        None => Ok(()),
    }
}
