//! Changes to the definitions, one at a time across all processes and nodes.
//!
//! An edit starts from what is stored now, not from what is in force, so it undoes no hand edit.
//! It never overwrites a file that it could not read, and never writes one that could not be read.
//! It waits for a hand edit that may be unfinished.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::MutexGuard;
use toolcrib_engine::{Problem, blocking, now_ms};
use toolcrib_json::Json;
use toolcrib_workflow::Store;

use super::{Found, Gateway, Papers, missing_config, strays};
use crate::config::{Config, Secrets};
use crate::disk::{self, Access};
use crate::home::Lock;
use crate::settle::{Files, Watch};
use crate::stores::documents::{CONFIG, ORIGINS, SECRETS, TOOLSETS, Wanted, name_at};
use crate::stores::postgres::{Held, Postgres};
use crate::stores::toolsets::{SET_ASIDE, Toolsets, backup_path};

pub(crate) struct Edit<'a> {
    gateway: &'a Gateway,
    turn: Arc<Turn>,
    _queue: MutexGuard<'a, ()>,
}

/// A lock against other tasks, processes and nodes, held until it is dropped.
pub(crate) enum Turn {
    /// With the files that it guards, if it is the edit lock.
    Home(#[expect(dead_code, reason = "dropping it unlocks")] Lock, Option<Arc<Files>>),
    Shared(Arc<Postgres>, Held),
}

impl Turn {
    pub(super) async fn write(
        &self,
        path: &Path,
        content: Vec<u8>,
        access: Access,
    ) -> Result<(), Problem> {
        if let Self::Shared(store, lock) = self {
            return Ok(store.save_documents(lock, &[(name_at(path), Some(&content))]).await?);
        }
        let (path, files) = (path.to_owned(), self.files());
        blocking(move || match files {
            Some(files) => files.write(&path, content, access),
            None => disk::write(&path, &content, access),
        })
        .await
    }

    fn files(&self) -> Option<Arc<Files>> {
        match self {
            Self::Home(_, files) => files.clone(),
            Self::Shared(..) => None,
        }
    }
}

impl Gateway {
    /// Waits for the other edits, in any process and on any node, and for the files to settle. What
    /// it reads is what is stored now.
    pub(crate) async fn edit(&self) -> Result<Edit<'_>, Problem> {
        let deadline = Watch::deadline();
        let queue = self.editing.lock().await;
        let turn = if let Some(store) = &self.shared {
            Turn::Shared(store.clone(), store.lock_for_edit().await?)
        } else {
            let in_force = self.setup().definitions.config.clone();
            let (lock, files) = self.watch.lock(Some(in_force), deadline).await?;
            Turn::Home(lock, Some(files))
        };
        self.catch_up().await?;
        Ok(Edit { gateway: self, turn: Arc::new(turn), _queue: queue })
    }

    /// Waits, for a minute at most, until no other task, process or node holds the lock `name`.
    /// Take it before [`edit`](Self::edit), never within.
    pub(crate) async fn lock(&self, name: &str) -> Result<Turn, Problem> {
        let Some(store) = &self.shared else {
            return self.home.lock_named(name).await.map(|lock| Turn::Home(lock, None));
        };
        let turn = Turn::Shared(store.clone(), store.lock(name).await?);
        self.catch_up().await.map(|()| turn)
    }
}

impl Edit<'_> {
    pub(crate) async fn config(&self) -> Result<Found<Config>, Problem> {
        let (papers, missing) = (self.papers(CONFIG).await?, missing_config(&self.gateway.home));
        self.find(papers.config_path(), papers, Config::parse, Err(missing)).await
    }

    pub(crate) async fn toolsets(&self) -> Result<Found<Toolsets>, Problem> {
        let (path, papers) = self.toolset_papers().await?;
        self.find(path, papers, Toolsets::parse, Ok(Toolsets::default())).await
    }

    pub(crate) async fn secrets(&self) -> Result<Found<Secrets>, Problem> {
        let papers = self.papers(SECRETS).await?;
        self.find(papers.secrets_path(), papers, Secrets::parse, Ok(Secrets::default())).await
    }

    pub(crate) async fn toolsets_backup(&self) -> Result<Found<Toolsets>, Problem> {
        let (path, papers) = self.toolset_papers().await?;
        let path = backup_path(&path);
        let missing = Problem::new(format!("there is none at {}", path.display()));
        let backup = self.find(path, papers, Toolsets::parse, Err(missing)).await;
        backup.map_err(|problem| Problem { hint: None, ..problem }.about("no backup to restore"))
    }

    /// Puts the backup in the store's place, and gives where the store so far was set aside.
    pub(crate) async fn restore_toolsets(
        &self,
        backup: Found<Toolsets>,
    ) -> Result<Option<PathBuf>, Problem> {
        let (path, papers) = self.toolset_papers().await?;
        let aside = path.with_added_extension(format!("{SET_ASIDE}{}", now_ms()));
        let is_set_aside = match papers.shared.map(|mut shared| shared.remove(TOOLSETS)) {
            Some(Some(current)) => {
                self.turn.write(&aside, current, Access::AsBefore).await.map(|()| true)?
            }
            None if path.exists() => std::fs::copy(&path, &aside)
                .map(|_| true)
                .map_err(|error| Problem::io("set aside", &path, &error))?,
            _ => false,
        };
        let restored = backup.text.unwrap_or_default().encode().into_bytes();
        self.turn.write(&path, restored, Access::AsBefore).await?;
        Ok(is_set_aside.then_some(aside))
    }

    /// Runs `work` on the workflows, off the async threads. It sees no history but that of `id`.
    pub(crate) async fn workflows<T: Send + 'static, E: From<Problem> + Send + 'static>(
        &self,
        id: Option<&str>,
        work: impl FnOnce(&Store) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let workflows = self.gateway.workflow_store(id).await?;
        let before = workflows.files().unwrap_or_default();
        let (done, after) = blocking(move || (work(&workflows), workflows.files())).await;
        let done = done?;
        if let (Turn::Shared(store, lock), Some(after)) = (&*self.turn, after) {
            let removed = before.keys().filter(|path| !after.contains_key(*path));
            let written = after.iter().filter(|(path, body)| before.get(*path) != Some(body));
            let changes: Vec<_> = (removed.map(|path| (name_at(path), None)))
                .chain(written.map(|(path, body)| (name_at(path), Some(body))))
                .collect();
            store.save_documents(lock, &changes).await.map_err(Problem::from)?;
        }
        Ok(done)
    }

    /// Notes that the shared config was taken from a file with this text, so that nodes which have
    /// that file do not report it.
    pub(crate) async fn adopt_config(&self, text: &str) -> Result<(), Problem> {
        let Some(shared) = self.papers(ORIGINS).await?.shared else { return Ok(()) };
        let mut origins = strays::origins(&shared);
        strays::add_origin(&mut origins, CONFIG, strays::mark(CONFIG, text.as_bytes())?);
        let origins = Json::of(&origins).to_string().into();
        self.turn.write(Path::new(ORIGINS), origins, Access::OwnerOnly).await
    }

    /// Puts the files in force, for the very next call.
    pub(crate) async fn apply(self) -> Result<(), Problem> {
        let gateway = self.gateway;
        let Some(files) = self.turn.files() else { return Box::pin(gateway.reload()).await };
        Box::pin(gateway.reload_from(files, &mut *gateway.reloading.lock().await)).await
    }

    async fn papers(&self, name: &str) -> Result<Papers, Problem> {
        let (home, shared) = (&self.gateway.home, self.gateway.shared.as_deref());
        Ok(Papers::fetch(home, shared, Wanted::Named(name)).await?.with_files(self.turn.files()))
    }

    async fn toolset_papers(&self) -> Result<(PathBuf, Papers), Problem> {
        let papers = self.papers(TOOLSETS).await?;
        Ok((papers.toolsets_path(&self.gateway.setup().definitions.config.spec.server)?, papers))
    }

    async fn find<T: Send + 'static>(
        &self,
        path: PathBuf,
        papers: Papers,
        parse: fn(&str, &Path) -> Result<T, Problem>,
        missing: Result<T, Problem>,
    ) -> Result<Found<T>, Problem> {
        let turn = Arc::downgrade(&self.turn);
        blocking(move || {
            let text = papers.text(&path)?;
            let value = text.as_ref().map_or(missing, |text| parse(&text.clean, &path))?;
            Ok(Found { value, path, text, turn })
        })
        .await
    }
}
