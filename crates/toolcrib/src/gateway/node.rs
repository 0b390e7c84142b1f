//! A gateway as one of several nodes: how it joins their store, and how it keeps up with them.

use std::sync::Arc;

use tokio::sync::broadcast::error::RecvError;
use toolcrib_engine::{Event, Pins, Problem, TokenHash, blocking};

use super::{Gateway, Papers, transfer};
use crate::config::Config;
use crate::disk::{self, Access};
use crate::home::Home;
use crate::stores::postgres::{Beat, News, Postgres};

/// Joins the store that the home names, if it names one. An empty database starts from the home.
/// Only for the holder of the home's edit lock.
pub(super) async fn join(home: &Home, serves: bool) -> Result<Option<Arc<Postgres>>, Problem> {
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

/// The store that the home names, unless that has yet to start from it.
pub(super) async fn founded_store(home: &Home) -> Result<Option<Postgres>, Problem> {
    Ok(named_store(home).await?.and_then(|(store, is_founded)| is_founded.then_some(store)))
}

/// With whether it is founded. A home that was a node never falls back on its own files unasked,
/// since they would bring back whatever has been revoked meanwhile.
async fn named_store(home: &Home) -> Result<Option<(Postgres, bool)>, Problem> {
    let papers = Papers::in_files(home);
    let config = blocking(move || papers.config(None)).await?;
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

/// The store is chosen at the start, so a config that names another is not wholly in force.
pub(super) fn store_changed(config: &Config, started_with: Option<&String>) -> Option<Problem> {
    (config.spec.store.as_ref().map(|store| &store.url) != started_with)
        .then(|| Problem::warning("[store] has changed, which takes effect at the next start"))
}

impl Gateway {
    /// Puts in force what other nodes have stored, without waiting to hear of it.
    pub(crate) async fn catch_up(&self) -> Result<(), Problem> {
        let Some(store) = &self.shared else { return Ok(()) };
        let revision = store.revision().await?;
        let mut in_force = self.reloading.lock().await;
        if *in_force == revision { Ok(()) } else { Box::pin(self.reload_now(&mut in_force)).await }
    }

    /// For a node that serves. It runs until the process ends, since calls in flight outlast upkeep.
    pub(super) async fn follow_nodes(self: Arc<Self>, store: Arc<Postgres>) {
        tokio::join!(self.follow_revisions(&store), self.relay_news(&store));
    }

    async fn follow_revisions(&self, store: &Postgres) {
        let (mut beats, mut last, mut failure) = (store.beats(), None, None);
        loop {
            store.vouch_for(self.setup().definitions.admin_token.as_deref().map(TokenHash::of));
            let beat = *beats.borrow_and_update();
            if let Some(beat) = beat {
                let outcome = self.follow(beat, last).await;
                match &outcome {
                    Ok(()) => last = Some(beat),
                    Err(problem) if failure.as_ref() != Some(problem) => {
                        tracing::error!("the shared definitions cannot be read: {problem}");
                    }
                    Err(_) => {}
                }
                failure = outcome.err();
            }
            if beats.changed().await.is_err() {
                return;
            }
        }
    }

    async fn follow(&self, beat: Beat, last: Option<Beat>) -> Result<(), Problem> {
        // A database that was restored meanwhile can show the same revision with other contents.
        let was_away = last.is_some_and(|last| last.connection != beat.connection);
        if was_away {
            self.reload().await?;
        } else if last.is_none_or(|last| last.revision != beat.revision) {
            self.catch_up().await?;
        }
        if was_away || last.is_some_and(|last| last.pins_revision != beat.pins_revision) {
            for source in self.sources.all() {
                // Accepting nothing reads the pins again.
                source.accept(Pins::default()).await?;
            }
        }
        if was_away {
            self.gate.relay(Event::Missed);
        }
        self.gate.audit().confirm_current(beat.at);
        Ok(())
    }

    async fn relay_news(&self, store: &Postgres) {
        let (mut news, approvals) = (store.news(), self.gate.approvals());
        loop {
            let is_relayed = match news.recv().await {
                Ok(News::ApprovalRequested(id)) => approvals.hear_of(&id, true).await.is_ok(),
                Ok(News::ApprovalChanged(id)) => approvals.hear_of(&id, false).await.is_ok(),
                Ok(News::Recorded) => {
                    self.gate.relay(Event::Recorded);
                    true
                }
                Err(RecvError::Lagged(_)) => false,
                Err(RecvError::Closed) => return,
            };
            if !is_relayed {
                self.gate.relay(Event::Missed);
            }
        }
    }
}
