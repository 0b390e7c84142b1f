//! `list_files`: the paths below a folder.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_json::Object;
use toolcrib_policy::Effect;

use super::{FileTool, default_glob, default_path, read_preview};
use crate::boundary::{Leaf, ResolvedPath};
use crate::error::FileError;
use crate::glob::Glob;
use crate::walk::Walk;

/// The most paths in one result. Clients cut what is much longer, and do not say where.
const MAX_PATHS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFiles {
    /// The folder, relative to the root.
    #[serde(default = "default_path")]
    path: String,
    /// A glob over paths from that folder: `*` for its own files, `**/*.rs` for any depth.
    #[serde(default = "default_glob")]
    pattern: String,
}

impl ListFiles {
    fn prepare(&self, resolved: &ResolvedPath<'_>) -> Result<Glob, FileError> {
        match resolved.leaf {
            Leaf::Folder => Glob::new("pattern", &self.pattern),
            Leaf::Entry { .. } => Err(FileError::NotAFolder),
            Leaf::Missing { .. } => Err(FileError::Missing),
        }
    }
}

impl FileTool for ListFiles {
    const DESCRIPTION: Description<'static> = Description {
        name: "list_files",
        summary: "List the files below a folder, as a sorted JSON array of paths relative to it. \
                  Leaves out `.git` and what `.gitignore` names.",
        effect: Effect::Read,
        tags: &["read-docs"],
    };

    fn path(&self) -> &str {
        &self.path
    }

    fn defaulted(&self) -> Object {
        Object::new().with("pattern", &*self.pattern)
    }

    fn preview(&self, resolved: &ResolvedPath<'_>, _: &Mask) -> Result<Preview, FileError> {
        self.prepare(resolved)?;
        Ok(read_preview(format!("List files matching {} in {}", self.pattern, resolved.path())))
    }

    fn run(&self, resolved: &ResolvedPath<'_>, call: &ClearedCall) -> Result<Output, FileError> {
        let mut paths = Vec::new();
        let mut walk = Walk::new(resolved.dirs.access);
        walk.run(&resolved.dirs, &self.prepare(resolved)?, call.read_mask(), &mut |walk, file| {
            if paths.len() == MAX_PATHS {
                return walk.omissions.cut(format!("at {MAX_PATHS} files"));
            }
            paths.push(file.relative.to_owned());
            ControlFlow::Continue(())
        })?;
        Ok(walk.omissions.append_to(Output::json(&paths), paths.is_empty(), "`path` or `pattern`"))
    }
}
