//! `list_files`: the paths below a folder.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_json::Object;
use toolcrib_policy::Effect;

use super::{Operation, every_file, prompt, the_root};
use crate::boundary::{Leaf, Place};
use crate::fault::Fault;
use crate::glob::Glob;
use crate::walk::Walk;

/// In one result. Clients cut what is much longer, and do not say where.
const MOST_PATHS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFiles {
    /// The folder, relative to the root.
    #[serde(default = "the_root")]
    path: String,
    /// A glob over paths from that folder: `*` for its own files, `**/*.rs` for any depth.
    #[serde(default = "every_file")]
    pattern: String,
}

impl ListFiles {
    fn prepare(&self, place: &Place<'_>) -> Result<Glob, Fault> {
        match place.leaf {
            Leaf::Folder => Glob::new("pattern", &self.pattern),
            Leaf::Entry { .. } => Err(Fault::NotAFolder),
            Leaf::Missing { .. } => Err(Fault::Missing),
        }
    }
}

impl Operation for ListFiles {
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

    fn preview(&self, place: &Place<'_>, _: &Mask) -> Result<Preview, Fault> {
        self.prepare(place)?;
        Ok(prompt(format!("List files matching {} in {}", self.pattern, place.path())))
    }

    fn run(&self, place: &Place<'_>, call: &ClearedCall) -> Result<Output, Fault> {
        let mut paths = Vec::new();
        let mut walk = Walk::new(place.trail.visit);
        walk.run(&place.trail, &self.prepare(place)?, call.read_mask(), &mut |walk, file| {
            if paths.len() == MOST_PATHS {
                return walk.omissions.cut(format!("at {MOST_PATHS} files"));
            }
            paths.push(file.relative.to_owned());
            ControlFlow::Continue(())
        })?;
        Ok(walk.omissions.append_to(Output::json(&paths), paths.is_empty(), "`path` or `pattern`"))
    }
}
