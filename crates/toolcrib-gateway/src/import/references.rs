//! Translates the apps' variable references to toolcrib's syntax, without expanding them.

use std::path::Path;

use toolcrib_engine::credentials::literal;
use toolcrib_state::config::check_name;

use super::App;
use super::inputs::{self, Input, Inputs, is_word};
use super::report::Requirement;

/// Rewrites the values of one entry.
pub(super) struct References<'a> {
    pub app: Option<App>,
    pub project: Option<&'a Path>,
    inputs: &'a Inputs,
    pub requirements: Vec<Requirement>,
}

impl<'a> References<'a> {
    pub(super) fn new(app: Option<App>, project: Option<&'a Path>, inputs: &'a Inputs) -> Self {
        Self { app, project, inputs, requirements: Vec::new() }
    }

    /// Fails, with the reason, for what only the app itself can fill in.
    pub(super) fn translate(&mut self, text: &str) -> Result<String, String> {
        if matches!(self.app, Some(App::ClaudeDesktop | App::Codex)) {
            return Ok(literal(text));
        }
        let mut translated = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            translated.push_str(before);
            let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, tail) = after.split_at(after.find(|c| !is_word(c)).unwrap_or(after.len()));
            rest = if let Some((inner, tail)) = braced {
                translated.push_str(&self.braced(inner)?);
                tail
            } else if self.app == Some(App::Gemini) && is_variable(name) {
                translated.push_str(&self.variable(name));
                tail
            } else {
                translated.push_str(if after.starts_with('{') { "$$" } else { "$" });
                after
            };
        }
        Ok(translated + rest)
    }

    /// A reference to the environment variable `name`.
    pub(super) fn variable(&mut self, name: &str) -> String {
        self.require(Requirement::Variable(name.to_owned()));
        format!("${{{name}}}")
    }

    fn braced(&mut self, inner: &str) -> Result<String, String> {
        let place = |path: Option<&Path>| {
            let unknown = || format!("only the app knows what `${{{inner}}}` is");
            path.and_then(Path::to_str).map(literal).ok_or_else(unknown)
        };
        let plain = inner.strip_prefix("env:").unwrap_or(inner);
        match (plain, plain.split_once(':')) {
            ("workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR", _) => place(self.project),
            ("workspaceFolderBasename", _) => {
                place(self.project.and_then(Path::file_name).map(Path::new))
            }
            ("userHome", _) => place(std::env::home_dir().as_deref()),
            ("pathSeparator" | "/", _) => Ok(std::path::MAIN_SEPARATOR.into()),
            (name, None) if is_variable(name) => Ok(self.variable(name)),
            (_, Some((name, default))) if is_variable(name) && default.starts_with('-') => {
                if default.contains("${") {
                    return Err(format!("the default of `{name}` is itself a reference"));
                }
                Ok(format!("${{{plain}}}"))
            }
            (_, Some(("input", id))) => self.input(id),
            // No app has this form, so it was written for toolcrib.
            (_, Some(("secret", name)))
                if self.app.is_none() && check_name("secret", name).is_ok() =>
            {
                self.require(Requirement::Secret(name.to_owned()));
                Ok(format!("${{{plain}}}"))
            }
            (_, Some((kind, _))) if is_variable(kind) => {
                Err(format!("only the app knows what `${{{kind}:…}}` is"))
            }
            _ => Ok(literal(&format!("${{{inner}}}"))),
        }
    }

    /// The app asks for these and keeps the answers to itself.
    fn input(&mut self, id: &str) -> Result<String, String> {
        match self.inputs.get(id) {
            Input::Password => {
                let secret = inputs::secret_name(id);
                self.require(Requirement::Secret(secret.clone()));
                Ok(format!("${{secret:{secret}}}"))
            }
            Input::Answer(value) => Ok(literal(value)),
            Input::Default(written) => self.translate(written),
            Input::Unanswered => {
                self.require(Requirement::Input(id.to_owned()));
                Ok(inputs::placeholder(id))
            }
        }
    }

    fn require(&mut self, requirement: Requirement) {
        if !self.requirements.contains(&requirement) {
            self.requirements.push(requirement);
        }
    }
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_word)
}
