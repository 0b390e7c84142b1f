//! The definitions as rows in PostgreSQL, for several nodes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;
use toolcrib_engine::Problem;
use toolcrib_workflow::{ApiKeys, Files, Store};

use super::drift;
use crate::config::{Config, ServerSpec};
use crate::database::documents::{DocumentQuery, Documents};
use crate::database::postgres::{Changes, Postgres};
use crate::definitions::origins::Origins;
use crate::definitions::settle::FileSnapshot;
use crate::definitions::{
    DefinitionFiles, DefinitionStore, Document, HomeFiles, NamedLock, Transaction,
};
use crate::home::disk::Text;
use crate::home::{CONFIG, Home, TOOLS, missing_config};
use crate::tokens::{Role, StoredToken};

pub(super) struct SharedStore {
    pub home: Home,
    pub database: Arc<Postgres>,
}

#[async_trait]
impl DefinitionStore for SharedStore {
    async fn read(
        &self,
        query: DocumentQuery<'_>,
        own: Option<Arc<FileSnapshot>>,
    ) -> Result<Arc<dyn DefinitionFiles>, Problem> {
        let documents = self.database.documents(query).await?;
        let own = HomeFiles { home: self.home.clone(), snapshot: own };
        Ok(Arc::new(SharedFiles { documents, own }))
    }

    async fn begin(&self, _: Arc<Config>, _: Instant) -> Result<Arc<dyn Transaction>, Problem> {
        let changes = Mutex::new(self.database.begin_edit().await?);
        Ok(Arc::new(SharedTransaction { database: self.database.clone(), changes }))
    }

    async fn lock_for_reload(&self) -> Result<Option<NamedLock>, Problem> {
        Ok(None)
    }

    async fn lock(&self, name: &str) -> Result<NamedLock, Problem> {
        Ok(Box::new(self.database.lock(name).await?))
    }

    async fn revision(&self) -> Result<Option<i64>, Problem> {
        Ok(self.database.revision().await?)
    }

    fn shared_name(&self) -> Option<String> {
        Some(self.database.name())
    }
}

/// The path shown in messages for the document `name`, which differs from the node's own file.
fn location(name: &str) -> PathBuf {
    format!("shared:{name}").into()
}

struct SharedFiles {
    documents: Documents,
    /// The node's own files, for `[server]` and `[store]`.
    own: HomeFiles,
}

impl DefinitionFiles for SharedFiles {
    fn location(&self, document: &Document) -> Result<PathBuf, Problem> {
        Ok(location(&document.name))
    }

    fn text(&self, Document { name, .. }: &Document) -> Result<Option<Text>, Problem> {
        self.documents.get(name).map(|body| Text::decode(body, &location(name))).transpose()
    }

    fn config(&self, before: Option<&Arc<Config>>) -> Result<Arc<Config>, Problem> {
        let text =
            self.text(&Document::config())?.ok_or_else(|| missing_config(&self.own.home))?.clean;
        // An error in the node's own file must not keep shared changes from being applied.
        let own = self.own.config(None).or_else(|problem| before.cloned().ok_or(problem))?;
        let is_unchanged = |config: &&Arc<Config>| {
            config.text() == text
                && config.spec.server == config.server_on(&own)
                && config.spec.store == own.spec.store
        };
        match before.filter(is_unchanged) {
            Some(config) => Ok(config.clone()),
            None => Ok(Arc::new(Config::parse(&text, &location(CONFIG))?.on_node(&own))),
        }
    }

    fn workflows(&self) -> Store {
        let root = location(TOOLS);
        let file = |(name, body): (&String, &Vec<u8>)| {
            Some((root.join(Path::new(name).strip_prefix(TOOLS).ok()?), body.clone()))
        };
        let files = self.documents.iter().filter_map(file).collect();
        Store::in_memory(root, files)
    }

    fn store_api_keys(&self, _: &ApiKeys) -> Result<(), Problem> {
        Err(Problem::new("it has `apiKeys`").hint("delete it, and import it anew"))
    }

    fn drift(&self, server: &ServerSpec) -> Vec<Problem> {
        drift::find(&self.own.home, server, &self.documents, &Origins::read(self))
    }
}

struct SharedTransaction {
    database: Arc<Postgres>,
    changes: Mutex<Changes>,
}

#[async_trait]
impl Transaction for SharedTransaction {
    fn files(&self) -> Option<Arc<FileSnapshot>> {
        None
    }

    async fn write(&self, document: &Document, content: Vec<u8>) -> Result<(), Problem> {
        self.changes.lock().documents.insert(document.name.clone(), Some(content));
        Ok(())
    }

    async fn copy(&self, from: &Document, to: &Document) -> Result<bool, Problem> {
        let mut stored = self.database.documents(DocumentQuery::Prefix(&from.name)).await?;
        let Some(content) = stored.remove(&from.name) else { return Ok(false) };
        self.write(to, content).await.map(|()| true)
    }

    async fn save_workflows(&self, before: &Files, after: &Files) -> Result<(), Problem> {
        let name = |path: &Path| {
            let parts = path.iter().skip(1).map(|part| part.to_string_lossy());
            parts.fold(TOOLS.to_owned(), |name, part| format!("{name}/{part}"))
        };
        let removed = before.keys().filter(|path| !after.contains_key(*path));
        let written = after.iter().filter(|(path, body)| before.get(*path) != Some(body));
        let documents = &mut self.changes.lock().documents;
        documents.extend(removed.map(|path| (name(path), None)));
        documents.extend(written.map(|(path, body)| (name(path), Some(body.clone()))));
        Ok(())
    }

    async fn put_token(&self, token: StoredToken) -> Result<(), Problem> {
        self.changes.lock().tokens.insert((token.role, token.name.clone()), Some(token));
        Ok(())
    }

    async fn delete_token(&self, role: Role, name: &str) -> Result<(), Problem> {
        self.changes.lock().tokens.insert((role, name.to_owned()), None);
        Ok(())
    }

    async fn forget_pins(&self, source: &str) -> Result<(), Problem> {
        self.changes.lock().forgotten_sources.push(source.to_owned());
        Ok(())
    }

    async fn forget_answers(&self, client: &str) -> Result<(), Problem> {
        self.changes.lock().forgotten_clients.push(client.to_owned());
        Ok(())
    }

    async fn commit(&self) -> Result<bool, Problem> {
        let changes = self.changes.lock().clone();
        Ok(self.database.commit_edit(&changes).await?)
    }
}
