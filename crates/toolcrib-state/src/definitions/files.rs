//! The stored texts of the definitions at one moment, and how they are parsed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcrib_engine::Problem;
use toolcrib_workflow::{ApiKeys, Store};

use super::api_keys;
use super::settle::{FileSnapshot, State};
use crate::config::{Config, Editor, Secrets, ServerSpec};
use crate::home::disk::{self, Access, Text};
use crate::home::{CONFIG, Home, SECRETS, TOOLS, TOOLSETS, missing_config};
use crate::toolsets::Toolsets;

/// One stored text: a file in a home, or a row in a shared store.
#[derive(Clone)]
pub struct Document {
    /// Its name in a shared store.
    pub(crate) name: String,
    /// Its path in a home, as the config would write it.
    pub(crate) file: String,
    pub(crate) access: Access,
}

impl Document {
    pub fn named(name: &str, access: Access) -> Self {
        Self { name: name.to_owned(), file: name.to_owned(), access }
    }

    pub fn config() -> Self {
        Self::named(CONFIG, Access::AsBefore)
    }

    pub fn secrets() -> Self {
        Self::named(SECRETS, Access::OwnerOnly)
    }

    pub fn toolsets(server: &ServerSpec) -> Self {
        Self { file: server.toolsets_path.clone(), ..Self::named(TOOLSETS, Access::AsBefore) }
    }

    /// The same name with `extension` appended.
    pub(crate) fn with_extension(&self, extension: &str) -> Self {
        let extend = |name| format!("{name}.{extension}");
        Self { name: extend(&self.name), file: extend(&self.file), access: self.access }
    }
}

/// The stored texts at one moment. Its methods block.
pub trait DefinitionFiles: Send + Sync {
    /// The path shown in messages for `document`.
    fn location(&self, document: &Document) -> Result<PathBuf, Problem>;

    /// `None` if there is no such document. Fails for one that may be half written.
    fn text(&self, document: &Document) -> Result<Option<Text>, Problem>;

    /// The text of a document that may be half written, or no text while its writer has it open.
    /// `None` if the document has settled or is stuck.
    fn draft(&self, _document: &Document) -> Option<Result<Option<Text>, Problem>> {
        None
    }

    /// The config for this node, which is `before` if nothing has changed.
    fn config(&self, before: Option<&Arc<Config>>) -> Result<Arc<Config>, Problem>;

    fn workflows(&self) -> Store;

    /// Stores the secrets of a workflow that was added by hand. The caller must hold the edit lock.
    fn store_api_keys(&self, keys: &ApiKeys) -> Result<(), Problem>;

    /// Reports the home's files that are not in force, and differ from what is.
    fn drift(&self, _server: &ServerSpec) -> Vec<Problem> {
        Vec::new()
    }

    fn toolsets(&self, server: &ServerSpec) -> Result<Toolsets, Problem> {
        parse_or_default(self, &Document::toolsets(server), Toolsets::parse)
    }

    fn secrets(&self) -> Result<Secrets, Problem> {
        parse_or_default(self, &Document::secrets(), Secrets::parse)
    }
}

fn parse_or_default<T: Default>(
    files: &(impl DefinitionFiles + ?Sized),
    document: &Document,
    parse: fn(&str, &Path) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let Some(text) = files.text(document)? else { return Ok(T::default()) };
    parse(&text.clean, &files.location(document)?)
}

/// The definitions in a home's own files.
pub struct HomeFiles {
    pub(crate) home: Home,
    /// Without a snapshot, files are read from the disk whether or not they have settled.
    pub(crate) snapshot: Option<Arc<FileSnapshot>>,
}

impl HomeFiles {
    pub fn on_disk(home: &Home) -> Self {
        Self { home: home.clone(), snapshot: None }
    }
}

impl DefinitionFiles for HomeFiles {
    fn location(&self, document: &Document) -> Result<PathBuf, Problem> {
        self.home.resolve(&document.file)
    }

    fn text(&self, document: &Document) -> Result<Option<Text>, Problem> {
        let path = self.location(document)?;
        self.snapshot.as_ref().map_or_else(|| disk::read(&path), |files| files.text(&path))
    }

    fn draft(&self, document: &Document) -> Option<Result<Option<Text>, Problem>> {
        let (files, path) = self.snapshot.as_ref().zip(self.location(document).ok())?;
        match files.state(&path) {
            // A stuck file is reported by `text`.
            State::Settled | State::Stuck => None,
            State::Writing => Some(Ok(None)),
            State::Recent => Some(files.draft(&path)),
        }
    }

    fn config(&self, before: Option<&Arc<Config>>) -> Result<Arc<Config>, Problem> {
        let text = self.text(&Document::config())?.ok_or_else(|| missing_config(&self.home))?.clean;
        match before.filter(|config| config.text() == text) {
            Some(unchanged) => Ok(unchanged.clone()),
            None => Config::parse(&text, &self.home.config()).map(Arc::new),
        }
    }

    fn workflows(&self) -> Store {
        Store::new(self.home.path().join(TOOLS))
    }

    fn store_api_keys(&self, keys: &ApiKeys) -> Result<(), Problem> {
        api_keys::check_conflicts(&self.secrets()?, keys)?;
        let stored = self.text(&Document::secrets())?;
        let mut editor = Editor::new(stored.as_ref().map_or(Secrets::BLANK, |text| &text.clean))?;
        api_keys::add(&mut editor, keys);
        let text = stored.unwrap_or_default().with(editor.text()).encode();
        match &self.snapshot {
            Some(files) => files.write(&self.home.secrets(), text.into(), Access::OwnerOnly),
            None => disk::write(&self.home.secrets(), text.as_bytes(), Access::OwnerOnly),
        }
    }
}
