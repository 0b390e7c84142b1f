//! One document within an edit, and how each kind is changed without losing what else it holds.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use toolcrib_engine::Problem;
use toolcrib_workflow::ApiKeys;

use super::api_keys;
use super::files::Document;
use super::parsed::LastParsed;
use super::store::Transaction;
use crate::config::{Config, Editor, Secrets};
use crate::home::disk::Text;
use crate::toolsets::{BACKUP, Toolsets};

/// A document as an edit has read it.
pub struct Loaded<T> {
    pub value: Arc<T>,
    pub(super) document: Document,
    /// For messages.
    pub(super) path: PathBuf,
    pub(super) text: Option<Text>,
    pub(super) last: LastParsed<T>,
    /// Weak, so that the edit's end frees the lock.
    pub(super) transaction: Weak<dyn Transaction>,
}

impl<T> Loaded<T> {
    fn clean(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.clean)
    }

    async fn write(&self, document: &Document, text: &Text) -> Result<(), Problem> {
        let transaction =
            self.transaction.upgrade().ok_or_else(|| Problem::new("the edit has ended"))?;
        transaction.write(document, text.encode().into_bytes()).await
    }

    async fn overwrite(&mut self, value: T, clean: String) -> Result<(), Problem> {
        let text = self.text.take().unwrap_or_default().with(clean);
        self.write(&self.document, &text).await?;
        self.value = Arc::new(value);
        self.last.remember(&text.clean, &self.value);
        self.text = Some(text);
        Ok(())
    }
}

impl Loaded<Config> {
    /// The config that `change` would make, or why that would not be valid.
    pub fn preview(&self, change: impl FnOnce(&mut Editor)) -> Result<Config, Problem> {
        let mut editor = Editor::new(self.clean())?;
        change(&mut editor);
        // A line number would refer to a text that is never written.
        let config = Config::parse(&editor.text(), &self.path);
        config.map_err(|problem| Problem { file: None, line: None, ..problem })
    }

    /// Parses `text` as a replacement for this config.
    pub fn replaced_by(&self, text: &str) -> Result<Config, Problem> {
        Config::parse(&Text::decode(text.as_bytes(), &self.path)?.clean, &self.path)
    }

    pub async fn save(&mut self, config: Config) -> Result<(), Problem> {
        let text = config.text().to_owned();
        if text == self.clean() { Ok(()) } else { self.overwrite(config, text).await }
    }
}

impl Loaded<Toolsets> {
    pub async fn save(&mut self, toolsets: Toolsets) -> Result<(), Problem> {
        if toolsets == *self.value {
            return Ok(());
        }
        let text =
            toolsets.render(self.text.as_ref().map(|text| (text.clean.as_str(), &*self.value)))?;
        if Toolsets::parse(&text, &self.path)? != toolsets {
            return Err(Problem::new("the toolset store cannot be edited as it is laid out")
                .at(&self.path, None));
        }
        if let Some(previous) = &self.text {
            self.write(&self.document.with_extension(BACKUP), previous).await?;
        }
        self.overwrite(toolsets, text).await
    }
}

impl Loaded<Secrets> {
    /// Stores a secret, or with `None` removes it.
    pub async fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), Problem> {
        self.change(|editor| editor.set_string(name, value)).await
    }

    /// Stores all of them or none. The inner error is a name that is taken by another value, which
    /// something else may depend on.
    pub async fn add_api_keys(&mut self, keys: &ApiKeys) -> Result<Result<(), Problem>, Problem> {
        match api_keys::check_conflicts(&self.value, keys) {
            Ok(()) => self.change(|editor| api_keys::add(editor, keys)).await.map(Ok),
            taken => Ok(taken),
        }
    }

    pub async fn change(&mut self, change: impl FnOnce(&mut Editor)) -> Result<(), Problem> {
        let mut editor =
            Editor::new(self.text.as_ref().map_or(Secrets::BLANK, |text| &text.clean))?;
        change(&mut editor);
        let text = editor.text();
        self.overwrite(Secrets::parse(&text, &self.path)?, text).await
    }
}
