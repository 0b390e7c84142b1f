//! Where definitions are read from: the home's files, or a shared store's documents.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_engine::Problem;
use toolcrib_workflow::Store;

use super::missing_config;
use crate::config::{Config, Secrets, ServerSpec};
use crate::disk::{self, Access, Text};
use crate::home::Home;
use crate::settle::Files;
use crate::stores::documents::{self, CONFIG, Documents, SECRETS, TOOLS, TOOLSETS, Wanted, place};
use crate::stores::postgres::Postgres;
use crate::stores::toolsets::Toolsets;

/// Its methods block.
pub(crate) struct Papers {
    pub(super) home: Home,
    /// As they were at one moment.
    pub(super) shared: Option<Documents>,
    /// The home's files likewise. Without them, the disk is read whether or not it has settled.
    pub(super) files: Option<Arc<Files>>,
}

impl Papers {
    pub(crate) fn in_files(home: &Home) -> Self {
        Self { home: home.clone(), shared: None, files: None }
    }

    pub(super) async fn fetch(
        home: &Home,
        store: Option<&Postgres>,
        wanted: Wanted<'_>,
    ) -> Result<Self, Problem> {
        let Some(store) = store else { return Ok(Self::in_files(home)) };
        Ok(Self { shared: Some(Box::pin(store.documents(wanted)).await?), ..Self::in_files(home) })
    }

    pub(super) fn with_files(self, files: Option<Arc<Files>>) -> Self {
        Self { files, ..self }
    }

    /// What a gateway on `home` would start with. Founds no store.
    pub(crate) async fn of(home: &Home) -> Result<Self, Problem> {
        Self::fetch(home, super::node::founded_store(home).await?.as_ref(), Wanted::Current).await
    }

    pub(super) fn config_path(&self) -> PathBuf {
        self.shared.as_ref().map_or_else(|| self.home.config(), |_| place(CONFIG))
    }

    pub(super) fn secrets_path(&self) -> PathBuf {
        self.shared.as_ref().map_or_else(|| self.home.secrets(), |_| place(SECRETS))
    }

    pub(super) fn toolsets_path(&self, server: &ServerSpec) -> Result<PathBuf, Problem> {
        match self.shared {
            Some(_) => Ok(place(TOOLSETS)),
            None => self.home.resolve(&server.toolsets_path),
        }
    }

    pub(super) fn text(&self, path: &Path) -> Result<Option<Text>, Problem> {
        let Some(shared) = &self.shared else {
            return self.files.as_ref().map_or_else(|| disk::read(path), |files| files.text(path));
        };
        shared.get(&documents::name_at(path)).map(|it| Text::decode(it.clone(), path)).transpose()
    }

    /// Only for the holder of the edit lock.
    pub(super) fn write_file(
        &self,
        path: &Path,
        content: Vec<u8>,
        access: Access,
    ) -> Result<(), Problem> {
        match &self.files {
            Some(files) => files.write(path, content, access),
            None => disk::write(path, &content, access),
        }
    }

    /// The config in force on this node, which is `before` if nothing has changed.
    pub(crate) fn config(&self, before: Option<&Arc<Config>>) -> Result<Arc<Config>, Problem> {
        let path = self.config_path();
        let text = self.text(&path)?.ok_or_else(|| missing_config(&self.home))?.clean;
        let unchanged = before.filter(|config| config.text() == text);
        if self.shared.is_none() {
            return unchanged
                .cloned()
                .map_or_else(|| Config::parse(&text, &path).map(Arc::new), Ok);
        }
        // A fault in the node's own file must not keep a shared change from it.
        let own = Self::in_files(&self.home)
            .with_files(self.files.clone())
            .config(None)
            .or_else(|fault| before.cloned().ok_or(fault))?;
        let is_same = |it: &&Arc<Config>| {
            it.spec.server == it.server_on(&own) && it.spec.store == own.spec.store
        };
        match unchanged.filter(is_same) {
            Some(config) => Ok(config.clone()),
            None => Ok(Arc::new(Config::parse(&text, &path)?.on_node(&own))),
        }
    }

    pub(crate) fn toolsets(&self, server: &ServerSpec) -> Result<Toolsets, Problem> {
        self.parsed(&self.toolsets_path(server)?, Toolsets::parse)
    }

    pub(crate) fn secrets(&self) -> Result<Secrets, Problem> {
        self.parsed(&self.secrets_path(), Secrets::parse)
    }

    pub(super) fn workflows(&self) -> Store {
        let Some(shared) = &self.shared else { return Store::new(self.home.path().join(TOOLS)) };
        let files = shared.iter().map(|(name, body)| (place(name), body.clone()));
        let root = place(TOOLS);
        let files = files.filter(|(path, _)| path.starts_with(&root)).collect();
        Store::in_memory(root, files)
    }

    fn parsed<T: Default>(
        &self,
        path: &Path,
        parse: fn(&str, &Path) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.text(path)?.map_or(Ok(T::default()), |text| parse(&text.clean, path))
    }
}
