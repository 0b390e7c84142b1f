//! `write_file`: a file's whole content, as UTF-8.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, MASKED, Mask, Output, Preview};
use toolcrib_policy::Effect;

use super::{FileTool, lost_keys};
use crate::boundary::ResolvedPath;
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
    /// An agent that has read a file has seen markers in place of its keys.
    fn refuse_markers(&self, old: &Content, mask: &Mask) -> Result<(), FileError> {
        let holds_key = || match old {
            Content::Absent => false,
            Content::Loaded(bytes) => {
                decode(bytes).is_ok_and(|(text, _)| !mask.spans(&text).is_empty())
            }
            Content::Large => true,
        };
        if self.content.contains(MASKED) && holds_key() {
            Err(FileError::HoldsMasked)
        } else {
            Ok(())
        }
    }

    /// The old text is masked and the new is not yet, so a key that is replaced shows as a change.
    fn diff(&self, path: &str, old: &Content, mask: &Mask) -> String {
        let (note, old) = match old {
            Content::Absent => return unified(path, None, &self.content),
            Content::Large => {
                ("[All of a file too large to show is replaced.]\n".to_owned(), String::new())
            }
            Content::Loaded(bytes) => decode(bytes).map_or_else(
                |_| {
                    let size = bytes.len();
                    (
                        format!(
                            "[All {size} bytes of a binary or undecodable file are replaced.]\n"
                        ),
                        String::new(),
                    )
                },
                |(old, encoding)| self.note_and_old_text(&old, encoding, mask),
            ),
        };
        note + &unified(path, Some(&old), &self.content)
    }

    /// What the diff alone would not show, and the masked text that it starts from.
    fn note_and_old_text(&self, old: &str, encoding: Encoding, mask: &Mask) -> (String, String) {
        let old = MaskedText::new(old, mask);
        let new = MaskedText::new(&self.content, mask);
        let kept: HashSet<_> = new.values().collect();
        let mut note = lost_keys(old.values().filter(|key| !kept.contains(key)).count());
        if encoding != Encoding::Utf8 {
            note.extend(["[The encoding changes from ", encoding.name(), " to UTF-8.]\n"]);
        }
        (note, old.masked().to_owned())
    }
}

impl FileTool for WriteFile {
    const DESCRIPTION: Description<'static> = Description {
        name: "write_file",
        summary: "Create a text file, or replace all of one. To change part of a file, use edit_file.",
        effect: Effect::Write,
        tags: &["write-files"],
    };

    fn path(&self) -> &str {
        &self.path
    }

    fn preview(&self, resolved: &ResolvedPath<'_>, mask: &Mask) -> Result<Preview, FileError> {
        let (path, (old, basis)) = (resolved.path(), Target::new(resolved)?.read()?);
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
            let (old, basis) = target.read()?;
            call.basis().map_or(Ok(()), |approved| Target::confirm(approved, &basis))?;
            self.refuse_markers(&old, call.read_mask())?;
        }
        target.write(self.content.as_bytes())?;
        let count = self.content.chars().count();
        let output = Output::text(&format!("Written {count} characters to {}", self.path));
        let note = "`[masked]` was written as it stands. It is no copy of the key that it hides.";
        Ok(if self.content.contains(MASKED) { output.and_text(note) } else { output })
    }
}
