//! `read_file`: a window of a file's text. That is masked first, so that no window shows part of a key.

use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use toolcrib_engine::{ClearedCall, Description, Mask, Output, Preview};
use toolcrib_json::{Json, Object};
use toolcrib_policy::Effect;

use super::{FileTool, read_preview};
use crate::boundary::ResolvedPath;
use crate::chars::split_chars;
use crate::error::FileError;
use crate::text::MaskedDecoder;

const DEFAULT_CHARS: usize = 20_000;
/// The most that one call returns, whatever it asks for.
const MAX_CHARS: usize = 1_000_000;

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
    pub(super) fn resolved_arguments(path: &str) -> Json {
        let plain = Self { path: String::new(), max_chars: DEFAULT_CHARS, offset: 0 };
        plain.defaulted().with("path", path).into()
    }
}

impl FileTool for ReadFile {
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

    fn preview(&self, resolved: &ResolvedPath<'_>, _: &Mask) -> Result<Preview, FileError> {
        resolved.file()?.1.ok_or(FileError::Missing)?;
        Ok(read_preview(format!("Read from {}", resolved.path())))
    }

    fn run(&self, resolved: &ResolvedPath<'_>, call: &ClearedCall) -> Result<Output, FileError> {
        let Self { offset, .. } = *self;
        let wanted = self.max_chars.min(MAX_CHARS);
        let mut content = String::new();
        let mut chars_read = 0;
        let mut total_chars = 0_usize;
        let mut decoder = MaskedDecoder::new(resolved.open()?, call.read_mask().stream())?;
        while let Some(chunk) = decoder.chunk()? {
            resolved.dirs.access.check_cancelled()?;
            let length = chunk.chars().count();
            let skipped = offset.saturating_sub(total_chars);
            if skipped < length && chars_read < wanted {
                let taken = (length - skipped).min(wanted - chars_read);
                content.push_str(split_chars(split_chars(&chunk, skipped).1, taken).0);
                chars_read += taken;
            }
            total_chars = total_chars.saturating_add(length);
        }
        let truncated = offset.saturating_add(chars_read) < total_chars;
        Ok(Output::json(&Window { content, truncated, total_chars, offset, chars_read }))
    }
}
