//! Something wrong, where it is, and what to do about it.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::StoreError;

/// A fault or a warning, for a person.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    /// What happened.
    pub message: String,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Whether the hint is only a command to type, which a page leaves out.
    #[serde(default, rename = "forTerminal", skip_serializing_if = "std::ops::Not::not")]
    pub for_terminal: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Box<str>>,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The path to the setting that it is about, for a form to point at.
    #[serde(skip)]
    pub field: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something does not work as configured.
    #[default]
    Error,
    /// It works, but perhaps not as intended.
    Warning,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::new(message) }
    }

    /// A failure to `act` (such as "read") on `path`.
    pub fn io(act: &str, path: &Path, error: &std::io::Error) -> Self {
        Self::new(format!("cannot {act} {}: {error}", path.display()))
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), for_terminal: false, ..self }
    }

    #[must_use]
    pub fn terminal_hint(self, hint: impl Into<String>) -> Self {
        Self { for_terminal: true, ..self.hint(hint) }
    }

    /// Replaces the hint with "did you mean", if `typed` looks like a typo for one of `known`.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, known) {
            Some(meant) => self.hint(format!("did you mean `{meant}`?")),
            None => self,
        }
    }

    #[must_use]
    pub fn at(self, file: &Path, line: Option<usize>) -> Self {
        Self { file: Some(file.display().to_string().into()), line, ..self }
    }

    #[must_use]
    pub fn field(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Puts `context` before the message.
    #[must_use]
    pub fn about(self, context: &str) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// `file:line`
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}")))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place().iter().try_for_each(|place| write!(f, "{place}: "))?;
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " (hint: {hint})"))
    }
}

impl std::error::Error for Problem {}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::new(error.0)
    }
}

/// The closest of `known`, if it is close enough to be what `typed` meant.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.chars().take(200).collect::<String>().to_lowercase();
    let tolerance = (typed.chars().count() / 3).max(1);
    let scored = known.into_iter().filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        let distance = strsim::damerau_levenshtein(&typed, &lower);
        let is_part = typed.len() >= 3 && lower.contains(&typed);
        (distance <= tolerance || is_part).then_some((distance, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// The line, from 1, on which byte `offset` of `text` stands.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A `serde_json` error's message without the position at its end.
pub fn without_position(message: &str) -> &str {
    message.rsplit_once(" at line ").map_or(message, |(cause, _)| cause)
}
