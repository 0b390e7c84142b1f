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

use super::files::{DefinitionFiles, Document};
use super::live::LiveDefinitions;
use super::loaded::Loaded;
use super::origins::{self, Origins};
use super::parsed::LastParsed;
use super::settle::Debouncer;
use super::store::EditGuard;
use crate::config::{Config, Secrets};
use crate::database::documents::{DocumentQuery, ORIGINS};
use crate::home::disk::{Access, Text};
use crate::home::{CONFIG, missing_config};
use crate::toolsets::{BACKUP, SET_ASIDE, Toolsets};

pub struct Edit<'a> {
    definitions: &'a LiveDefinitions,
    guard: Arc<dyn EditGuard>,
    _queue: MutexGuard<'a, ()>,
}

impl LiveDefinitions {
    /// Waits for the other edits, in any process and on any node, and for the files to settle. What
    /// it reads is what is stored now.
    pub async fn edit(&self) -> Result<Edit<'_>, Problem> {
        let deadline = Debouncer::deadline();
        let queue = self.editing.lock().await;
        let config = self.in_force()?.config.clone();
        let guard = self.stores.definitions.lock_for_edit(config, deadline).await?;
        self.catch_up().await?;
        Ok(Edit { definitions: self, guard, _queue: queue })
    }
}

impl Edit<'_> {
    pub async fn config(&self) -> Result<Loaded<Config>, Problem> {
        let missing = |_: &Path| Err(missing_config(&self.definitions.stores.home));
        self.load(
            Document::config(),
            self.definitions.stores.parsed.config.clone(),
            Config::parse,
            missing,
        )
        .await
    }

    pub async fn toolsets(&self) -> Result<Loaded<Toolsets>, Problem> {
        let last = self.definitions.stores.parsed.toolsets.clone();
        self.load(self.toolset_store()?, last, Toolsets::parse, |_| Ok(Toolsets::default())).await
    }

    pub async fn secrets(&self) -> Result<Loaded<Secrets>, Problem> {
        self.load(Document::secrets(), LastParsed::default(), Secrets::parse, |_| {
            Ok(Secrets::default())
        })
        .await
    }

    pub async fn toolsets_backup(&self) -> Result<Loaded<Toolsets>, Problem> {
        let missing =
            |path: &Path| Err(Problem::new(format!("there is none at {}", path.display())));
        let backup = self
            .load(
                self.toolset_store()?.with_extension(BACKUP),
                LastParsed::default(),
                Toolsets::parse,
                missing,
            )
            .await;
        backup.map_err(|problem| Problem { hint: None, ..problem }.about("no backup to restore"))
    }

    /// Restores the backup. Returns where the replaced file is kept.
    pub async fn restore_toolsets(
        &self,
        backup: Loaded<Toolsets>,
    ) -> Result<Option<PathBuf>, Problem> {
        let store = self.toolset_store()?;
        let aside = store.with_extension(&format!("{SET_ASIDE}{}", now_ms()));
        let location = self.read(&aside).await?.location(&aside)?;
        let is_set_aside = self.guard.copy(&store, &aside).await?;
        self.guard.write(&store, backup.text.unwrap_or_default().encode().into_bytes()).await?;
        Ok(is_set_aside.then_some(location))
    }

    /// Runs `work` on the workflows, off the async threads. It sees no history but that of `id`.
    pub async fn workflows<T: Send + 'static, E: From<Problem> + Send + 'static>(
        &self,
        id: Option<&str>,
        work: impl FnOnce(&Store) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        let workflows = self.definitions.workflows(id).await?;
        let before = workflows.files();
        let (done, after) = blocking(move || (work(&workflows), workflows.files())).await;
        let done = done?;
        if let Some((before, after)) = before.zip(after) {
            self.guard.save_workflows(&before, &after).await?;
        }
        Ok(done)
    }

    /// Notes that the shared config was taken from a file with this text, so that nodes which have
    /// that file do not report it.
    pub async fn adopt_config(&self, text: &str) -> Result<(), Problem> {
        if !self.definitions.is_shared() {
            return Ok(());
        }
        let document = Document::named(ORIGINS, Access::OwnerOnly);
        let mut origins = Origins::read(&*self.read(&document).await?);
        origins.add(CONFIG, origins::fingerprint(CONFIG, text.as_bytes())?);
        self.guard.write(&document, Json::of(&origins).to_string().into()).await
    }

    /// Puts what is stored in force, for the very next call.
    pub async fn apply(self) -> Result<(), Problem> {
        let mut revision = self.definitions.reloading.lock().await;
        Box::pin(self.definitions.reload_now(self.guard.files(), &mut revision)).await
    }

    fn toolset_store(&self) -> Result<Document, Problem> {
        Ok(Document::toolsets(&self.definitions.in_force()?.config.spec.server))
    }

    async fn read(&self, document: &Document) -> Result<Arc<dyn DefinitionFiles>, Problem> {
        let store = &self.definitions.stores.definitions;
        store.read(DocumentQuery::Prefix(&document.name), self.guard.files()).await
    }

    async fn load<T: Send + Sync + 'static>(
        &self,
        document: Document,
        last: LastParsed<T>,
        parse: fn(&str, &Path) -> Result<T, Problem>,
        missing: impl FnOnce(&Path) -> Result<T, Problem>,
    ) -> Result<Loaded<T>, Problem> {
        let files = self.read(&document).await?;
        let path = files.location(&document)?;
        let missing = missing(&path);
        let guard = Arc::downgrade(&self.guard);
        blocking(move || {
            let text = files.text(&document)?;
            let value = match &text {
                Some(Text { clean, .. }) => last.get_or_parse(clean, || parse(clean, &path))?,
                None => Arc::new(missing?),
            };
            Ok(Loaded { value, document, path, text, last, guard })
        })
        .await
    }
}
