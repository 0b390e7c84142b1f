//! Changes to the definition files, one at a time across all processes.
//!
//! An edit starts from what is on disk now, not from what is in force, so it undoes no hand edit.
//! It never overwrites a file that it could not read, and never writes one that could not be read.

use std::path::{Path, PathBuf};

use tokio::sync::MutexGuard;
use toolcrib_engine::now_ms;

use super::{Gateway, missing_config};
use crate::blocking;
use crate::config::{Config, Editor, Secrets};
use crate::disk::{self, Access, Text};
use crate::home::Lock;
use crate::problem::Problem;
use crate::stores::toolsets::{Toolsets, backup_path};

pub(crate) struct Edit<'a> {
    gateway: &'a Gateway,
    _locks: (Lock, MutexGuard<'a, ()>),
}

/// A file as an edit found it.
pub(crate) struct Found<T> {
    pub value: T,
    path: PathBuf,
    text: Option<Text>,
}

impl<T> Found<T> {
    fn clean(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.clean)
    }

    async fn overwrite(&mut self, value: T, clean: String, access: Access) -> Result<(), Problem> {
        let text = self.text.take().unwrap_or_default().with(clean);
        write(&self.path, text.encode().into_bytes(), access).await?;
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
            write(&backup_path(&self.path), previous.encode().into_bytes(), Access::AsBefore)
                .await?;
        }
        self.overwrite(toolsets, text, Access::AsBefore).await
    }
}

impl Found<Secrets> {
    /// Stores a secret, or with `None` removes it.
    pub(crate) async fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), Problem> {
        let mut editor =
            Editor::new(self.text.as_ref().map_or("version = 1\n", |text| &text.clean))?;
        editor.set_string(name, value);
        let text = editor.text();
        self.overwrite(Secrets::parse(&text, &self.path)?, text, Access::OwnerOnly).await
    }
}

impl Gateway {
    /// Waits for the other edits, in this process and in any other. What it reads is what is
    /// stored now.
    pub(crate) async fn edit(&self) -> Result<Edit<'_>, Problem> {
        let queue = self.editing.lock().await;
        Ok(Edit { gateway: self, _locks: (self.home.lock_for_edit().await?, queue) })
    }
}

impl Edit<'_> {
    pub(crate) async fn config(&self) -> Result<Found<Config>, Problem> {
        let home = self.gateway.home.clone();
        find(home.config(), Config::parse, move || Err(missing_config(&home))).await
    }

    pub(crate) async fn toolsets(&self) -> Result<Found<Toolsets>, Problem> {
        find(self.toolsets_path()?, Toolsets::parse, || Ok(Toolsets::default())).await
    }

    pub(crate) async fn secrets(&self) -> Result<Found<Secrets>, Problem> {
        find(self.gateway.home.secrets(), Secrets::parse, || Ok(Secrets::default())).await
    }

    pub(crate) async fn toolsets_backup(&self) -> Result<Found<Toolsets>, Problem> {
        let path = backup_path(&self.toolsets_path()?);
        let missing = Problem::new(format!("there is none at {}", path.display()));
        let backup = find(path, Toolsets::parse, || Err(missing)).await;
        backup.map_err(|problem| Problem { hint: None, ..problem }.about("no backup to restore"))
    }

    /// Puts the backup in the store's place, and gives where the store so far was set aside.
    pub(crate) async fn restore_toolsets(
        &self,
        backup: Found<Toolsets>,
    ) -> Result<Option<PathBuf>, Problem> {
        let path = self.toolsets_path()?;
        let aside =
            path.exists().then(|| path.with_added_extension(format!("replaced-{}", now_ms())));
        if let Some(aside) = &aside {
            std::fs::copy(&path, aside).map_err(|error| Problem::io("set aside", &path, &error))?;
        }
        write(&path, backup.text.unwrap_or_default().encode().into_bytes(), Access::AsBefore)
            .await?;
        Ok(aside)
    }

    /// Puts the files in force, for the very next call.
    pub(crate) async fn apply(self) -> Result<(), Problem> {
        self.gateway.reload().await
    }

    fn toolsets_path(&self) -> Result<PathBuf, Problem> {
        self.gateway
            .home
            .resolve(&self.gateway.setup().definitions.config.spec.server.toolsets_path)
    }
}

async fn find<T: Send + 'static>(
    path: PathBuf,
    parse: fn(&str, &Path) -> Result<T, Problem>,
    missing: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<Found<T>, Problem> {
    blocking(move || {
        let text = disk::read(&path)?;
        let value = text.as_ref().map_or_else(missing, |text| parse(&text.clean, &path))?;
        Ok(Found { value, path, text })
    })
    .await
}

async fn write(path: &Path, content: Vec<u8>, access: Access) -> Result<(), Problem> {
    let path = path.to_owned();
    blocking(move || disk::write(&path, &content, access)).await
}
