//! `write_file`: a file's whole content, as UTF-8.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, MASKED, Mask, Output, Preview};
use toolcrib_policy::Effect;

use super::{FileTool, lost_keys_note};
use crate::boundary::{Intent, ResolvedPath};
use crate::change::{Content, Target};
use crate::error::FileError;
use crate::text::{Encoding, MaskedText, decode, unified};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    /// The file, relative to the root. Missing folders are made.
    path: String,
    /// The file's whole new text.
    content: String,
}

impl WriteFile {
    /// An agent reads markers in place of keys, so writing those back would destroy the keys.
    fn refuse_markers(&self, old: &Content, mask: &Mask) -> Result<(), FileError> {
        let holds_key = || match old {
            Content::Absent => false,
            Content::Loaded(bytes) => {
                decode(bytes).is_ok_and(|(text, _)| !mask.spans(&text).is_empty())
            }
            Content::Large => true,
        };
        if self.content.contains(MASKED) && holds_key() {
            return Err(FileError::HoldsMasked);
        }
        Ok(())
    }

    /// The old text is masked and the new is not yet, so a key that is replaced shows as a change.
    fn diff(&self, path: &str, old: &Content, mask: &Mask) -> String {
        let replacing = |old: &str| unified(path, Some(old), &self.content);
        let replacing_all = |note: &str| format!("[{note}]\n{}", replacing(""));
        let bytes = match old {
            Content::Absent => return unified(path, None, &self.content),
            Content::Large => return replacing_all("All of a file too large to show is replaced."),
            Content::Loaded(bytes) => bytes,
        };
        let Ok((old, encoding)) = decode(bytes) else {
            let size = bytes.len();
            let note = format!("All {size} bytes of a binary or undecodable file are replaced.");
            return replacing_all(&note);
        };
        let old = MaskedText::new(&old, mask);
        let kept: HashSet<_> = MaskedText::new(&self.content, mask).values().collect();
        let mut note = lost_keys_note(old.values().filter(|key| !kept.contains(key)).count());
        if encoding != Encoding::Utf8 {
            note = format!("{note}[The encoding changes from {encoding} to UTF-8.]\n");
        }
        note + &replacing(&old.masked)
    }
}

impl FileTool for WriteFile {
    const DESCRIPTION: Description<'static> = Description {
        name: "write_file",
        summary: "Create a text file, or replace all of one. To change part of a file, use edit_file.",
        effect: Effect::Write,
        tags: &["write-files"],
    };
    const INTENT: Intent = Intent::Create;

    fn path(&self) -> &str {
        &self.path
    }

    fn preview(&self, resolved: &ResolvedPath<'_>, mask: &Mask) -> Result<Preview, FileError> {
        let path = resolved.path();
        let (old, basis) = Target::new(resolved)?.read(None)?;
        self.refuse_markers(&old, mask)?;
        Ok(Preview {
            description: format!("Write {} chars to {path}", self.content.chars().count()),
            diff: Some(self.diff(&path, &old, mask)),
            basis: Some(basis),
        })
    }

    fn run(&self, resolved: &ResolvedPath<'_>, call: &ClearedCall) -> Result<Output, FileError> {
        let target = Target::new(resolved)?;
        if call.basis().is_some() || self.content.contains(MASKED) {
            let (old, _) = target.read(call.basis())?;
            self.refuse_markers(&old, call.read_mask())?;
        }
        target.write(self.content.as_bytes())?;
        let count = self.content.chars().count();
        let output = Output::text(&format!("Written {count} characters to {}", self.path));
        let note = "`[masked]` was written as it stands. It is no copy of the key that it hides.";
        Ok(if self.content.contains(MASKED) { output.and_text(note) } else { output })
    }
}
