//! Translates the apps' variable references to toolcrib's syntax, without expanding them.

use std::path::Path;

use toolcrib_engine::SESSION_FOLDER;
use toolcrib_engine::credentials::literal;
use toolcrib_state::config::check_name;

use super::App;
use super::inputs::{self, Input, Inputs, is_word};
use super::report::Requirement;

/// Rewrites the values of one entry.
pub(super) struct References<'a> {
    pub app: Option<App>,
    pub project: Option<&'a Path>,
    /// The folder of the Claude Code plugin that the entry belongs to.
    pub plugin: Option<&'a Path>,
    inputs: &'a Inputs,
    pub requirements: Vec<Requirement>,
    pub uses_session_folder: bool,
}

impl<'a> References<'a> {
    pub(super) fn new(app: Option<App>, project: Option<&'a Path>, inputs: &'a Inputs) -> Self {
        let requirements = Vec::new();
        Self { app, project, plugin: None, inputs, requirements, uses_session_folder: false }
    }

    /// Fails, with the reason, for what only the app itself can fill in.
    pub(super) fn translate(&mut self, text: &str) -> Result<String, String> {
        if !matches!(self.app, None | Some(App::OpenCode)) {
            return self.dollars(text);
        }
        if text.contains("{file:") {
            return Err("toolcrib has no counterpart of `{file:…}`".to_owned());
        }
        // OpenCode writes `{env:NAME}`.
        let (mut translated, mut plain, mut rest) = (String::new(), String::new(), text);
        while let Some((before, after)) = rest.split_once("{env:")
            && let Some((name, tail)) = after.split_once('}')
        {
            plain.push_str(before);
            if before.ends_with('$') || !is_variable(name) {
                plain.push_str("{env:");
                rest = after;
                continue;
            }
            translated.push_str(&self.dollars(&std::mem::take(&mut plain))?);
            translated.push_str(&self.variable(name));
            rest = tail;
        }
        Ok(translated + &self.dollars(&(plain + rest))?)
    }

    /// Translates the references that start with `$`.
    fn dollars(&mut self, text: &str) -> Result<String, String> {
        if matches!(self.app, Some(App::ClaudeDesktop | App::Codex | App::OpenCode | App::Zed)) {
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
            } else if matches!(self.app, Some(App::Gemini | App::Copilot)) && is_variable(name) {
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
        // The gateway's own would be the folder of whichever app started it.
        if name == "PWD" {
            return self.session_folder();
        }
        self.require(Requirement::Variable(name.to_owned()));
        format!("${{{name}}}")
    }

    pub(super) fn session_folder(&mut self) -> String {
        self.uses_session_folder = true;
        SESSION_FOLDER.to_owned()
    }

    fn braced(&mut self, inner: &str) -> Result<String, String> {
        let place = |path: Option<&Path>| {
            let unknown = || format!("only the app knows what `${{{inner}}}` is");
            path.and_then(Path::to_str).map(literal).ok_or_else(unknown)
        };
        let plain = inner.strip_prefix("env:").unwrap_or(inner);
        match (plain, plain.split_once(':')) {
            ("workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR", _) => match self.project {
                Some(project) => place(Some(project)),
                None => Ok(self.session_folder()),
            },
            ("CLAUDE_PLUGIN_ROOT", _) => place(self.plugin),
            ("CLAUDE_PLUGIN_DATA", _) => place(None),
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
