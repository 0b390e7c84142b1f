//! Parses `toolcrib.toml` into a valid config, or finds the line that is wrong.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use toml_edit::visit::Visit;
use toml_edit::{Document, Formatted, Item, TableLike};
use toolcrib_engine::{Problem, credentials, line_at};
use toolcrib_policy::{Limit, Rule};

use super::migrate::migrate;
use super::{ConfigSpec, parse_errors};

/// The newest format that this build reads. A file without `version` is version 1.
const VERSION: i64 = 1;

/// A valid config. Its references to toolsets, tools and variables are checked later, since each
/// of those disables only what depends on it.
#[derive(Debug)]
pub struct Config {
    pub spec: ConfigSpec,
    pub rules: Vec<Arc<Rule>>,
    pub limits: Vec<Arc<Limit>>,
    path: PathBuf,
    document: Document<String>,
}

impl Config {
    pub fn parse(text: &str, path: &Path) -> Result<Self, Problem> {
        let place = |problem: Problem, span: Option<std::ops::Range<usize>>| {
            problem.at(path, span.map(|span| line_at(text, span.start)))
        };
        let document = Document::parse(text.to_owned())
            .map_err(|error| parse_errors::syntax_error(&error, text, path))?;
        if let Some(version) =
            document.get("version").filter(|item| item.as_integer() > Some(VERSION))
        {
            let problem = Problem::new("this config was written by a newer toolcrib");
            return Err(place(problem.hint("upgrade toolcrib"), version.span()));
        }
        let mut spec = deserialize(&document, path)?;
        migrate(&mut spec);

        let mut config =
            Self { spec, rules: Vec::new(), limits: Vec::new(), path: path.to_owned(), document };
        config.validate()?;
        config.validate_identity()?;
        for (index, spec) in config.spec.rules.iter().enumerate() {
            let number = index + 1;
            let rule = Rule::compile(number, spec.clone()).map_err(|error| {
                let problem = Problem::new(format!("rule {number}: {error}"));
                config.locate(problem, &["rules", &index.to_string(), error.key()])
            })?;
            config.rules.push(Arc::new(rule));
        }
        config.compile_limits()?;
        Ok(config)
    }

    fn compile_limits(&mut self) -> Result<(), Problem> {
        for (index, spec) in self.spec.limits.iter().enumerate() {
            let number = index + 1;
            let refuse = |cause: String, key| {
                let problem = Problem::new(format!("limit {number}: {cause}"));
                self.locate(problem, &["limits", &index.to_string(), key])
            };
            let limit = Limit::compile(number, spec.clone())
                .map_err(|error| refuse(error.to_string(), error.key()))?;
            if let Some(twin) = self.limits.iter().find(|other| other.key() == limit.key()) {
                let cause = format!("it differs from limit {} in `calls` at most", twin.number());
                return Err(refuse(cause, "calls").hint("keep one of the two"));
            }
            self.limits.push(Arc::new(limit));
        }
        Ok(())
    }

    pub fn text(&self) -> &str {
        self.document.raw()
    }

    /// Points `problem` at the deepest part of `path` that the file has. A step is a key, the index
    /// of a table in an array, or a string in an array.
    pub fn locate(&self, problem: Problem, path: &[&str]) -> Problem {
        let mut item = self.document.as_item();
        let mut span = None;
        for &step in path {
            let position = |item: &Item| {
                let is_step = |value: &toml_edit::Value| value.as_str() == Some(step);
                let found = item.as_array().and_then(|items| items.iter().position(is_step));
                found.or(step.parse().ok())
            };
            let Some(next) = item.get(step).or_else(|| item.get(position(item)?)) else { break };
            let key = item.as_table_like().and_then(|table| table.key(step)?.span());
            span = key.or(next.span()).or(span);
            item = next;
        }
        let line = span.map(|span| line_at(self.text(), span.start));
        problem.at(&self.path, line).field(&path.join("."))
    }

    /// Each secret that a value refers to, with the section and the entry or key that has it.
    pub fn secret_references(&self) -> Vec<[String; 3]> {
        #[derive(Default)]
        struct Names(Vec<String>);

        impl Visit<'_> for Names {
            fn visit_string(&mut self, text: &Formatted<String>) {
                self.0.extend(credentials::secrets_in(text.value()).map(str::to_owned));
            }
        }

        let mut found = Vec::new();
        for (section, entries) in self.document.iter() {
            for (entry, item) in entries.as_table_like().into_iter().flat_map(TableLike::iter) {
                let mut names = Names::default();
                names.visit_item(item);
                let reference = |name| [name, section.to_owned(), entry.to_owned()];
                found.extend(names.0.into_iter().map(reference));
            }
        }
        found
    }
}

/// Reads another TOML file of ours, with errors that name the line as the config's do.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Problem> {
    let document = Document::parse(text.to_owned());
    deserialize(&document.map_err(|error| parse_errors::syntax_error(&error, text, path))?, path)
}

fn deserialize<T: DeserializeOwned>(
    document: &Document<String>,
    path: &Path,
) -> Result<T, Problem> {
    let reader = toml_edit::de::Deserializer::from(document.clone());
    serde_path_to_error::deserialize(reader).map_err(|error| {
        let (key, error) = (error.path().to_string(), error.inner());
        let line = error.span().map(|span| line_at(document.raw(), span.start));
        parse_errors::schema_error(error.message(), &key).at(path, line)
    })
}
