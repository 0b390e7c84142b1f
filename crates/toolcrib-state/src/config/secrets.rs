//! `secrets.toml`: a `name = "value"` on each line.

use std::collections::BTreeMap;
use std::path::Path;

use toml_edit::Document;
use toolcrib_engine::{Problem, line_at};

use super::parse_errors;

/// The prefix of the secrets that hold logins. [`Secrets::get`] never returns those.
pub const LOGIN_PREFIX: &str = "login:";

/// Has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets(BTreeMap<String, String>);

impl Secrets {
    /// What a new file starts with.
    pub(crate) const BLANK: &str = "version = 1\n";

    pub fn parse(text: &str, path: &Path) -> Result<Self, Problem> {
        let place = |problem: Problem, span: Option<std::ops::Range<usize>>| {
            problem.at(path, span.map(|span| line_at(text, span.start)))
        };
        let document = Document::parse(text)
            .map_err(|error| parse_errors::syntax_error(&error, text, path))?;
        let mut secrets = BTreeMap::new();
        for (name, item) in document.iter() {
            match item.as_str() {
                Some(value) => drop(secrets.insert(name.to_owned(), value.to_owned())),
                // Secrets are strings, so a number here can only be the format's version.
                None if name == "version" && item.as_integer() == Some(1) => {}
                None if name == "version" && item.is_integer() => {
                    let problem = Problem::new("these secrets were written by a newer toolcrib");
                    return Err(place(problem.hint("upgrade toolcrib"), item.span()));
                }
                None => {
                    let problem = Problem::new(format!("the secret `{name}` is not a string"))
                        .hint("write name = \"value\", and quote a name that has a dot");
                    return Err(place(problem, document.key(name).and_then(toml_edit::Key::span)));
                }
            }
        }
        Ok(Self(secrets))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).filter(|_| !name.starts_with(LOGIN_PREFIX)).map(String::as_str)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter(|name| !name.starts_with(LOGIN_PREFIX)).map(String::as_str)
    }

    pub fn login(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The names and values of the stored logins.
    pub fn logins(&self) -> impl Iterator<Item = (&str, &str)> {
        let logins = self.0.iter().filter(|(name, _)| name.starts_with(LOGIN_PREFIX));
        logins.map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.names().filter_map(|name| self.get(name)).map(str::trim)
    }
}
