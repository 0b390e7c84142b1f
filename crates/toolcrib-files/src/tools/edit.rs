//! `edit_file`: one exact replacement, with every other byte left as it is.

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_policy::Effect;

use super::{Operation, lost_keys};
use crate::boundary::Place;
use crate::change::{Content, LARGEST_HELD, Target};
use crate::fault::Fault;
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
        place: &Place<'_>,
        target: &Target<'_>,
        approved: Option<&str>,
        mask: &Mask,
    ) -> Result<Edit, Fault> {
        // Spares a huge file the reading that its basis would take.
        if place.file()?.1.is_some_and(|file| file.len() > LARGEST_HELD) {
            return Err(Fault::TooLarge(LARGEST_HELD));
        }
        let (content, basis) = target.read()?;
        approved.map_or(Ok(()), |approved| Target::confirm(approved, &basis))?;
        let (before, encoding) = match content {
            Content::Held(bytes) => decode(&bytes)?,
            Content::Absent => return Err(Fault::Missing),
            Content::Large => return Err(Fault::TooLarge(LARGEST_HELD)),
        };
        let (after, lost_keys) =
            MaskedText::new(&before, mask).edit(&self.old_text, &self.new_text)?;
        Ok(Edit { before, after, lost_keys, encoding, basis })
    }

    fn summary(&self, unit: &str, path: &str) -> String {
        let (old, new) = (self.old_text.chars().count(), self.new_text.chars().count());
        format!("{old} {unit} with {new} in {path}")
    }
}

impl Operation for EditFile {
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

    fn preview(&self, place: &Place<'_>, mask: &Mask) -> Result<Preview, Fault> {
        let (path, edit) = (place.path(), self.plan(place, &Target::new(place)?, None, mask)?);
        // Masked before the diff is cut, which could leave part of a key.
        let after = mask.text(&edit.after);
        Ok(Preview {
            description: format!("Replace {}", self.summary("chars", &path)),
            diff: Some(
                lost_keys(edit.lost_keys) + &unified(&path, Some(&mask.text(&edit.before)), &after),
            ),
            basis: Some(edit.basis),
        })
    }

    fn run(&self, place: &Place<'_>, call: &ClearedCall) -> Result<Output, Fault> {
        let target = Target::new(place)?;
        let edit = self.plan(place, &target, call.basis(), call.read_mask())?;
        target.write(&edit.encoding.encode(&edit.after))?;
        Ok(Output::text(&format!("Replaced {}", self.summary("characters", &self.path))))
    }
}
