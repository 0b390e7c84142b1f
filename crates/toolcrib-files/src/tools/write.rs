//! `write_file`: a file's whole content, as UTF-8.

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, Output, Preview};
use toolcrib_policy::Effect;

use super::Operation;
use crate::boundary::Place;
use crate::change::{Content, Target};
use crate::fault::Fault;
use crate::text::{Encoding, decode, unified};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    /// The file, relative to the root. Missing folders are made.
    path: String,
    /// The file's whole new text.
    content: String,
}

impl WriteFile {
    fn diff(&self, path: &str, old: &Content) -> String {
        let after_note =
            |note: &str, old| format!("[{note}]\n{}", unified(path, Some(old), &self.content));
        match old {
            Content::Absent => unified(path, None, &self.content),
            Content::Large => after_note("All of a file too large to show is replaced.", ""),
            Content::Held(bytes) => match decode(bytes) {
                Ok((old, Encoding::Utf8)) => unified(path, Some(&old), &self.content),
                Ok((old, encoding)) => after_note(
                    &format!("The encoding changes from {} to UTF-8.", encoding.name()),
                    &old,
                ),
                Err(_) => {
                    let size = bytes.len();
                    after_note(
                        &format!("All {size} bytes of a binary or undecodable file are replaced."),
                        "",
                    )
                }
            },
        }
    }
}

impl Operation for WriteFile {
    const DESCRIPTION: Description<'static> = Description {
        name: "write_file",
        summary: "Create a text file, or replace all of one. To change part of a file, use edit_file.",
        effect: Effect::Write,
        tags: &["write-files"],
    };

    fn path(&self) -> &str {
        &self.path
    }

    fn preview(&self, place: &Place<'_>) -> Result<Preview, Fault> {
        let (path, (old, basis)) = (place.path(), Target::new(place)?.read()?);
        Ok(Preview {
            description: format!("Write {} chars to {path}", self.content.chars().count()),
            diff: Some(self.diff(&path, &old)),
            basis: Some(basis),
        })
    }

    fn run(&self, place: &Place<'_>, call: &ClearedCall) -> Result<Output, Fault> {
        let target = Target::new(place)?;
        if let Some(approved) = call.basis() {
            Target::confirm(approved, &target.read()?.1)?;
        }
        target.write(self.content.as_bytes())?;
        let count = self.content.chars().count();
        Ok(Output::text(&format!("Written {count} characters to {}", self.path)))
    }
}
