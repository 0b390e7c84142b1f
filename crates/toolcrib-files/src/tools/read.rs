//! `read_file`: a window of a file's text. That is masked first, so that no window shows part of a key.

use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_json::{Json, Object};
use toolcrib_policy::Effect;

use super::{Operation, prompt};
use crate::boundary::Place;
use crate::fault::Fault;
use crate::text::{MaskedDecoder, split_chars};

const DEFAULT_CHARS: usize = 20_000;
/// The most that one call returns, whatever it asks for.
const MOST_CHARS: usize = 1_000_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFile {
    /// The file, relative to the root.
    path: String,
    /// The most characters to return.
    #[serde(default = "default_chars")]
    max_chars: usize,
    /// How many characters (not lines or bytes) to skip first.
    #[serde(default)]
    offset: usize,
}

fn default_chars() -> usize {
    DEFAULT_CHARS
}

#[derive(Serialize, JsonSchema)]
struct Window {
    content: String,
    truncated: bool,
    total_chars: usize,
    offset: usize,
    chars_read: usize,
}

impl ReadFile {
    /// What rules see of a call that gives only the resolved `path`.
    pub(super) fn resolved(path: &str) -> Json {
        let plain = Self { path: String::new(), max_chars: DEFAULT_CHARS, offset: 0 };
        plain.defaulted().with("path", path).into()
    }
}

impl Operation for ReadFile {
    const DESCRIPTION: Description<'static> = Description {
        name: "read_file",
        summary: "Read a text file. Returns {content, truncated, total_chars, offset, chars_read}. \
                  If `truncated` is true, call again with `offset` raised by `chars_read`.",
        effect: Effect::Read,
        tags: &["read-docs"],
    };

    fn path(&self) -> &str {
        &self.path
    }

    fn output_schema() -> Option<Json> {
        let mut schema = schemars::schema_for!(Window);
        // Clients' validators warn of formats that they do not know, such as `uint`.
        let mut simplify = RecursiveTransform(|schema: &mut Schema| {
            for key in ["$schema", "title", "format", "minimum"] {
                schema.remove(key);
            }
        });
        simplify.transform(&mut schema);
        Some(Json::of(&schema))
    }

    fn defaulted(&self) -> Object {
        Object::new()
            .with("max_chars", Json::of(&self.max_chars))
            .with("offset", Json::of(&self.offset))
    }

    fn preview(&self, place: &Place<'_>, _: &Mask) -> Result<Preview, Fault> {
        place.file()?.1.ok_or(Fault::Missing)?;
        Ok(prompt(format!("Read from {}", place.path())))
    }

    fn run(&self, place: &Place<'_>, call: &ClearedCall) -> Result<Output, Fault> {
        let Self { offset, .. } = *self;
        let wanted = self.max_chars.min(MOST_CHARS);
        let (mut content, mut chars_read, mut total_chars) = (String::new(), 0, 0_usize);
        let mut decoder = MaskedDecoder::new(place.open()?, call.read_mask().stream())?;
        while let Some(piece) = decoder.piece()? {
            place.trail.visit.proceed()?;
            let (length, skipped) = (piece.chars().count(), offset.saturating_sub(total_chars));
            if skipped < length && chars_read < wanted {
                let taken = (length - skipped).min(wanted - chars_read);
                content.push_str(split_chars(split_chars(&piece, skipped).1, taken).0);
                chars_read += taken;
            }
            total_chars = total_chars.saturating_add(length);
        }
        let truncated = offset.saturating_add(chars_read) < total_chars;
        Ok(Output::json(&Window { content, truncated, total_chars, offset, chars_read }))
    }
}
