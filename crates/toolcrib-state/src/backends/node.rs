//! Finds the shared store that a home names.

use toolcrib_engine::{Problem, blocking};

use crate::database::postgres::Postgres;
use crate::definitions::{DefinitionFiles, HomeFiles};
use crate::home::Home;

/// The shared store in the home's config, if it is initialized.
pub(super) async fn initialized_store(home: &Home) -> Result<Option<Postgres>, Problem> {
    let configured = configured_store(home).await?;
    Ok(configured.and_then(|(store, is_initialized)| is_initialized.then_some(store)))
}

/// The shared store in the home's config, and whether it is initialized. A former node must not
/// fall back on its own files, because they would bring back what was revoked since.
pub(super) async fn configured_store(home: &Home) -> Result<Option<(Postgres, bool)>, Problem> {
    let files = HomeFiles::on_disk(home);
    let config = blocking(move || files.config(None)).await?;
    let named = match &config.spec.store {
        Some(spec) => {
            let store = Postgres::new(&spec.url).await;
            let store = store.map_err(|problem| config.locate(problem, &["store", "url"]))?;
            let is_initialized = store.prepare().await?;
            Some((store, is_initialized))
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

/// Fails if a gateway runs on `home`, because what it stores after the copy would be lost.
pub(super) async fn refuse_running(home: &Home) -> Result<(), Problem> {
    match home.running_gateway().await {
        Some(_) => Err(Problem::new(format!("a gateway still runs on {}", home.path().display()))
            .hint("stop it with `toolcrib stop` before its home moves into PostgreSQL")),
        None => Ok(()),
    }
}
