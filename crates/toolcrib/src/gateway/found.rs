//! One file within an edit, and how each kind is changed without losing what else it holds.

use std::path::{Path, PathBuf};
use std::sync::Weak;

use toolcrib_engine::Problem;

use super::edit::Turn;
use crate::config::{Config, Editor, Secrets};
use crate::disk::{Access, Text};
use crate::stores::toolsets::{Toolsets, backup_path};

/// A file as an edit found it.
pub(crate) struct Found<T> {
    pub value: T,
    pub(super) path: PathBuf,
    pub(super) text: Option<Text>,
    /// Weak, so that the edit's end frees the lock.
    pub(super) turn: Weak<Turn>,
}

impl<T> Found<T> {
    fn clean(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.clean)
    }

    async fn write(&self, path: &Path, text: &Text, access: Access) -> Result<(), Problem> {
        let turn = self.turn.upgrade().ok_or_else(|| Problem::new("the edit has ended"))?;
        Box::pin(turn.write(path, text.encode().into_bytes(), access)).await
    }

    async fn overwrite(&mut self, value: T, clean: String, access: Access) -> Result<(), Problem> {
        let text = self.text.take().unwrap_or_default().with(clean);
        self.write(&self.path, &text, access).await?;
        (self.value, self.text) = (value, Some(text));
        Ok(())
    }
}

impl Found<Config> {
    /// The config that `change` would make, or why that would not be valid.
    pub(crate) fn preview(&self, change: impl FnOnce(&mut Editor)) -> Result<Config, Problem> {
        let mut editor = Editor::new(self.clean())?;
        change(&mut editor);
        // The line would be one of a file that is not going to be written.
        Config::parse(&editor.text(), &self.path).map_err(|problem| Problem {
            file: None,
            line: None,
            ..problem
        })
    }

    /// The config that `text` would make in this one's place.
    pub(crate) fn replaced_by(&self, text: &str) -> Result<Config, Problem> {
        Config::parse(&Text::decode(text.into(), &self.path)?.clean, &self.path)
    }

    pub(crate) async fn save(&mut self, config: Config) -> Result<(), Problem> {
        let text = config.text().to_owned();
        if text == self.clean() {
            Ok(())
        } else {
            self.overwrite(config, text, Access::AsBefore).await
        }
    }
}

impl Found<Toolsets> {
    pub(crate) async fn save(&mut self, toolsets: Toolsets) -> Result<(), Problem> {
        if toolsets == self.value {
            return Ok(());
        }
        let text =
            toolsets.render(self.text.as_ref().map(|text| (text.clean.as_str(), &self.value)))?;
        if Toolsets::parse(&text, &self.path)? != toolsets {
            return Err(Problem::new("the toolset store cannot be edited as it is laid out")
                .at(&self.path, None));
        }
        if let Some(previous) = &self.text {
            self.write(&backup_path(&self.path), previous, Access::AsBefore).await?;
        }
        self.overwrite(toolsets, text, Access::AsBefore).await
    }
}

impl Found<Secrets> {
    /// Stores a secret, or with `None` removes it.
    pub(crate) async fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), Problem> {
        self.change(|editor| editor.set_string(name, value)).await
    }

    pub(crate) async fn change(&mut self, change: impl FnOnce(&mut Editor)) -> Result<(), Problem> {
        let mut editor =
            Editor::new(self.text.as_ref().map_or(Secrets::BLANK, |text| &text.clean))?;
        change(&mut editor);
        let text = editor.text();
        self.overwrite(Secrets::parse(&text, &self.path)?, text, Access::OwnerOnly).await
    }
}
