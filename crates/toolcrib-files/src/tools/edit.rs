//! `edit_file`: one exact replacement, with every other byte left as it is.

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_policy::Effect;

use super::{FileTool, lost_keys_note};
use crate::boundary::ResolvedPath;
use crate::change::{Content, MAX_LOADED_BYTES, Target};
use crate::error::FileError;
use crate::text::{Encoding, MaskedText, decode, unified};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditFile {
    /// The file, relative to the root.
    path: String,
    /// The exact text to replace, white space included. It must occur exactly once.
    old_text: String,
    /// What takes its place. Empty to delete it.
    new_text: String,
}

struct Edit {
    before: String,
    after: String,
    lost_keys: usize,
    encoding: Encoding,
    basis: String,
}

impl EditFile {
    fn plan(
        &self,
        target: &Target<'_>,
        approved: Option<&str>,
        mask: &Mask,
    ) -> Result<Edit, FileError> {
        // Refuse a huge file before reading all of it for its digest.
        if target.existing.is_some_and(|file| file.len() > MAX_LOADED_BYTES) {
            return Err(FileError::TooLarge(MAX_LOADED_BYTES));
        }
        let (content, basis) = target.read(approved)?;
        let (before, encoding) = match content {
            Content::Loaded(bytes) => decode(&bytes)?,
            Content::Absent => return Err(FileError::Missing),
            Content::Large => return Err(FileError::TooLarge(MAX_LOADED_BYTES)),
        };
        let (after, lost_keys) =
            MaskedText::new(&before, mask).edit(&self.old_text, &self.new_text)?;
        Ok(Edit { before, after, lost_keys, encoding, basis })
    }

    fn summary(&self, unit: &str, path: &str) -> String {
        let old = self.old_text.chars().count();
        let new = self.new_text.chars().count();
        format!("{old} {unit} with {new} in {path}")
    }
}

impl FileTool for EditFile {
    const DESCRIPTION: Description<'static> = Description {
        name: "edit_file",
        summary: "Replace one exact piece of text in a file. Fails, changing nothing, unless \
                  `old_text` occurs exactly once. The file keeps its line ends and encoding.",
        effect: Effect::Write,
        tags: &["write-files"],
    };

    fn path(&self) -> &str {
        &self.path
    }

    fn preview(&self, resolved: &ResolvedPath<'_>, mask: &Mask) -> Result<Preview, FileError> {
        let path = resolved.path();
        let edit = self.plan(&Target::new(resolved)?, None, mask)?;
        // Masked before the diff is cut, which could leave part of a key.
        let diff = unified(&path, Some(&mask.text(&edit.before)), &mask.text(&edit.after));
        Ok(Preview {
            description: format!("Replace {}", self.summary("chars", &path)),
            diff: Some(lost_keys_note(edit.lost_keys) + &diff),
            basis: Some(edit.basis),
        })
    }

    fn run(&self, resolved: &ResolvedPath<'_>, call: &ClearedCall) -> Result<Output, FileError> {
        let target = Target::new(resolved)?;
        let edit = self.plan(&target, call.basis(), call.read_mask())?;
        target.write(&edit.encoding.encode(&edit.after))?;
        Ok(Output::text(&format!("Replaced {}", self.summary("characters", &self.path))))
    }
}
