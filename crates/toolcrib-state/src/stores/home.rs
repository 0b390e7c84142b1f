//! The definitions in a home's files, for a gateway that runs alone.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::time::Instant;
use toolcrib_engine::{Problem, blocking};
use toolcrib_workflow::Files as WorkflowFiles;

use crate::config::Config;
use crate::database::documents::Wanted;
use crate::definitions::settle::{Files, Watch};
use crate::definitions::{
    DefinitionFiles, DefinitionStore, Document, EditGuard, HomeFiles, NamedLock,
};
use crate::home::{Home, Lock};

pub(super) struct HomeStore {
    pub home: Home,
    pub watch: Watch,
}

#[async_trait]
impl DefinitionStore for HomeStore {
    async fn read(
        &self,
        _: Wanted<'_>,
        own: Option<Arc<Files>>,
    ) -> Result<Arc<dyn DefinitionFiles>, Problem> {
        Ok(Arc::new(HomeFiles { home: self.home.clone(), checked: own }))
    }

    async fn lock_for_edit(
        &self,
        in_force: Arc<Config>,
        deadline: Instant,
    ) -> Result<Arc<dyn EditGuard>, Problem> {
        let (lock, files) = self.watch.lock(Some(in_force), deadline).await?;
        Ok(Arc::new(HomeGuard { home: self.home.clone(), files, _lock: lock }))
    }

    async fn lock_for_reload(&self) -> Result<Option<NamedLock>, Problem> {
        Ok(Some(Box::new(self.home.lock_for_edit().await?)))
    }

    async fn lock(&self, name: &str) -> Result<NamedLock, Problem> {
        Ok(Box::new(self.home.lock_named(name).await?))
    }

    async fn revision(&self) -> Result<Option<i64>, Problem> {
        Ok(None)
    }

    fn shared_name(&self) -> Option<String> {
        None
    }
}

struct HomeGuard {
    home: Home,
    files: Arc<Files>,
    _lock: Lock,
}

#[async_trait]
impl EditGuard for HomeGuard {
    fn files(&self) -> Option<Arc<Files>> {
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

    /// A home's workflows are edited on disk.
    async fn save_workflows(&self, _: &WorkflowFiles, _: &WorkflowFiles) -> Result<(), Problem> {
        Ok(())
    }
}
