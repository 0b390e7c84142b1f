//! Values that a person says are secret, whatever they look like.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::Kind;
use super::references::{SECRET_START, blanked, literal_parts};
use super::scan::{Confidence, Match};
use super::settings::{Setting, Settings};
use super::shapes::without_scheme;
use crate::Problem;

/// Each costs a pass over the settings.
const MAX_MARKS: usize = 100;

/// A value to move to the secret store. A reference takes its place.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SecretMark")]
pub struct Mark {
    /// `env.NAME`, `headers.NAME`, `args.N` (from 0), `url`, `command`, `clients.CLIENT.env.NAME` or
    /// `clients.CLIENT.headers.NAME`. A bare `NAME` is the source's variable or header.
    pub setting: String,
    /// The text in it that is secret. By default all of it, but for a scheme such as `Bearer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
}

impl Settings<'_> {
    /// Adds the marked values. Errors never quote a mark, which may hold the secret by mistake.
    pub fn mark(&mut self, marks: &[Mark]) -> Result<(), Problem> {
        if marks.len() > MAX_MARKS {
            return Err(Problem::new(format!("at most {MAX_MARKS} values can be marked at once")));
        }
        for mark in marks {
            let Some(setting) = self.0.iter_mut().find(|setting| setting.has_name(&mark.setting))
            else {
                let paths: Vec<_> = self.0.iter().map(|setting| setting.path.as_str()).collect();
                let hint = match paths.join(", ") {
                    paths if paths.is_empty() => "this source has none that can be".to_owned(),
                    paths => format!("name one of: {paths:.500}"),
                };
                let message = "a setting that is marked as secret does not exist";
                return Err(Problem::new(message).hint(hint));
            };
            setting.mark(mark.part.as_deref())?;
        }
        Ok(())
    }
}

impl Setting<'_> {
    fn has_name(&self, name: &str) -> bool {
        let is_header = |header: &str| {
            header.eq_ignore_ascii_case(name.strip_prefix("headers.").unwrap_or(name))
        };
        self.path == name
            || self.path.strip_prefix("env.") == Some(name)
            || self.path.strip_prefix("headers.").is_some_and(is_header)
    }

    fn mark(&mut self, part: Option<&str>) -> Result<(), Problem> {
        let text = blanked(self.text);
        let path = &self.path;
        let ranges = if let Some(part) = part {
            let copies = text.match_indices(part).filter(|_| !part.is_empty());
            copies.map(|(start, _)| start..start + part.len()).collect()
        } else {
            let end = text.trim_end().len();
            literal_parts(&text, end - without_scheme(&text, Kind::Token).len()..end)
        };
        if ranges.is_empty() && part.is_some() {
            let message = format!("`{path}` does not hold the text that is marked as secret");
            return Err(Problem::new(message).hint("give the part exactly as it is written there"));
        }
        if ranges.is_empty() && !self.text.contains(SECRET_START) {
            return Err(Problem::new(format!("`{path}` has no value of its own to keep secret"))
                .hint("store a secret, and refer to it as ${secret:NAME}"));
        }
        let marked = |range| Match { range, confidence: Confidence::Marked };
        self.found.extend(ranges.into_iter().map(marked));
        Ok(())
    }
}
