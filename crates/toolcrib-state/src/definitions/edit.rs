//! Changes to the definitions, which take effect one at a time across all processes and nodes.
//!
//! An edit starts from what is stored now, not from what is in force, so it undoes no hand edit.
//! It never overwrites a file that it could not read, and never writes one that could not be read.
//! It waits for a hand edit that may be unfinished.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use toolcrib_engine::{Problem, blocking, now_ms};
use toolcrib_json::Json;
use toolcrib_workflow::Store;

use super::files::{DefinitionFiles, Document};
use super::live::LiveDefinitions;
use super::loaded::Loaded;
use super::origins::{self, Origins};
use super::parsed::LastParsed;
use super::settle::Debouncer;
use super::store::Transaction;
use crate::config::{Config, Secrets};
use crate::database::documents::{DocumentQuery, ORIGINS};
use crate::home::disk::{Access, Text};
use crate::home::{CONFIG, missing_config};
use crate::tokens::{Role, StoredToken};
use crate::toolsets::{BACKUP, SET_ASIDE, Toolsets};

/// How long an edit is tried again while other nodes' changes come first.
const RETRY_TIMEOUT: Duration = Duration::from_mins(1);

/// What it reads is what is stored now. Read each document only once.
pub struct Edit<'a> {
    definitions: &'a LiveDefinitions,
    transaction: Arc<dyn Transaction>,
}

impl LiveDefinitions {
    /// Makes `change`, and puts what is then stored in force for the very next call.
    ///
    /// If another node's change comes first, `change` runs again. So whatever it does other than
    /// through its [`Edit`] must be safe to repeat, and to do in vain.
    pub async fn edit<'a, T, E, F>(&'a self, change: impl Fn(Edit<'a>) -> F) -> Result<T, E>
    where
        E: From<Problem>,
        F: Future<Output = Result<T, E>>,
    {
        let settled_by = Debouncer::deadline();
        let _queue = self.editing.lock().await;
        retry(|| async {
            let config = self.in_force()?.config.clone();
            let transaction = self.stores.definitions.begin(config, settled_by).await?;
            self.catch_up().await?;
            let edit = Edit { definitions: self, transaction: transaction.clone() };
            let outcome = match change(edit).await {
                Ok(outcome) => outcome,
                // The caller may go on to look at what it was refused for.
                Err(refusal) => return self.catch_up().await.map_err(E::from).and(Err(refusal)),
            };
            if !transaction.commit().await? {
                return Ok(None);
            }
            let mut revision = self.reloading.lock().await;
            Box::pin(self.reload_now(transaction.files(), &mut revision)).await?;
            Ok(Some(outcome))
        })
        .await
    }
}

async fn retry<T, E, F>(attempt: impl Fn() -> F) -> Result<T, E>
where
    E: From<Problem>,
    F: Future<Output = Result<Option<T>, E>>,
{
    let deadline = Instant::now() + RETRY_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(outcome) = Box::pin(attempt()).await? {
            return Ok(outcome);
        }
    }
    Err(Problem::new("other nodes' changes came first for a minute, so this one was not made")
        .hint("try again")
        .into())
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
        let is_set_aside = self.transaction.copy(&store, &aside).await?;
        self.transaction
            .write(&store, backup.text.unwrap_or_default().encode().into_bytes())
            .await?;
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
            self.transaction.save_workflows(&before, &after).await?;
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
        self.transaction.write(&document, Json::of(&origins).to_string().into()).await
    }

    /// Replaces the holder's earlier token.
    pub async fn put_token(&self, token: StoredToken) -> Result<(), Problem> {
        self.transaction.put_token(token).await
    }

    pub async fn delete_token(&self, role: Role, name: &str) -> Result<(), Problem> {
        self.transaction.delete_token(role, name).await
    }

    /// See [`Transaction::forget_pins`].
    pub async fn forget_pins(&self, source: &str) -> Result<(), Problem> {
        self.transaction.forget_pins(source).await
    }

    /// See [`Transaction::forget_answers`].
    pub async fn forget_answers(&self, client: &str) -> Result<(), Problem> {
        self.transaction.forget_answers(client).await
    }

    fn toolset_store(&self) -> Result<Document, Problem> {
        Ok(Document::toolsets(&self.definitions.in_force()?.config.spec.server))
    }

    async fn read(&self, document: &Document) -> Result<Arc<dyn DefinitionFiles>, Problem> {
        let store = &self.definitions.stores.definitions;
        store.read(DocumentQuery::Prefix(&document.name), self.transaction.files()).await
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
        let transaction = Arc::downgrade(&self.transaction);
        blocking(move || {
            let text = files.text(&document)?;
            let value = match &text {
                Some(Text { clean, .. }) => last.get_or_parse(clean, || parse(clean, &path))?,
                None => Arc::new(missing?),
            };
            Ok(Loaded { value, document, path, text, last, transaction })
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_testing::timed;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_edit_that_is_always_overtaken_is_tried_for_a_minute() {
        let overtaken = || async {
            tokio::time::sleep(Duration::from_secs(1)).await;
            Ok::<Option<()>, Problem>(None)
        };
        let (time, end) = timed(retry(overtaken)).await;
        assert_eq!(time, Duration::from_mins(1));
        assert!(end.unwrap_err().message.contains("was not made"));
    }
}
