//! The definitions in a home's files, for a gateway that runs alone.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::time::Instant;
use toolcrib_engine::{Problem, blocking};

use crate::config::Config;
use crate::database::Sqlite;
use crate::database::documents::DocumentQuery;
use crate::definitions::settle::{Debouncer, FileSnapshot};
use crate::definitions::{
    DefinitionFiles, DefinitionStore, Document, HomeFiles, NamedLock, Transaction,
};
use crate::home::{Home, Lock};
use crate::tokens::{Role, StoredToken};

pub(super) struct HomeStore {
    pub home: Home,
    pub database: Arc<Sqlite>,
    pub debouncer: Debouncer,
}

#[async_trait]
impl DefinitionStore for HomeStore {
    async fn read(
        &self,
        _: DocumentQuery<'_>,
        snapshot: Option<Arc<FileSnapshot>>,
    ) -> Result<Arc<dyn DefinitionFiles>, Problem> {
        Ok(Arc::new(HomeFiles { home: self.home.clone(), snapshot }))
    }

    async fn begin(
        &self,
        in_force: Arc<Config>,
        deadline: Instant,
    ) -> Result<Arc<dyn Transaction>, Problem> {
        let (lock, files) = self.debouncer.lock(Some(in_force), deadline).await?;
        let (home, database) = (self.home.clone(), self.database.clone());
        Ok(Arc::new(HomeTransaction { home, database, files, _lock: lock }))
    }

    async fn lock_for_reload(&self) -> Result<Option<NamedLock>, Problem> {
        Ok(Some(Box::new(self.home.lock_for_edit().await?)))
    }

    async fn lock(&self, name: &str) -> Result<NamedLock, Problem> {
        Ok(Box::new(self.home.lock_named(name).await?))
    }
}

struct HomeTransaction {
    home: Home,
    database: Arc<Sqlite>,
    files: Arc<FileSnapshot>,
    _lock: Lock,
}

#[async_trait]
impl Transaction for HomeTransaction {
    fn files(&self) -> Option<Arc<FileSnapshot>> {
        Some(self.files.clone())
    }

    async fn write(&self, document: &Document, content: Vec<u8>) -> Result<(), Problem> {
        let path = self.home.resolve(&document.file)?;
        let (files, access) = (self.files.clone(), document.access);
        blocking(move || files.write(&path, content, access)).await
    }

    async fn copy(&self, from: &Document, to: &Document) -> Result<bool, Problem> {
        let from = self.home.resolve(&from.file)?;
        if !from.exists() {
            return Ok(false);
        }
        let copied = std::fs::copy(&from, self.home.resolve(&to.file)?);
        copied.map(|_| true).map_err(|error| Problem::io("set aside", &from, &error))
    }

    async fn put_token(&self, token: StoredToken) -> Result<(), Problem> {
        Ok(self.database.put_token(token).await?)
    }

    async fn delete_token(&self, role: Role, name: &str) -> Result<(), Problem> {
        Ok(self.database.delete_token(role, name).await?)
    }

    async fn forget_pins(&self, source: &str) -> Result<(), Problem> {
        Ok(self.database.forget_pins(source).await?)
    }

    async fn forget_answers(&self, client: &str) -> Result<(), Problem> {
        Ok(self.database.forget_answers(client).await?)
    }
}
