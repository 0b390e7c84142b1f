//! VS Code's `${input:id}`. Only a password becomes a secret, since a secret is masked in every
//! result.

use std::collections::HashMap;

use serde_json::{Value, json};
use toolcrib_engine::{Problem, credentials};
use toolcrib_state::config::SourceSpec;

use super::report::Requirement;

const PLACEHOLDER_START: &str = "${input:";

pub(super) enum Input {
    Password,
    /// What the person gave.
    Answer(String),
    /// As the app's config has it, references included.
    Default(String),
    Unanswered,
}

pub(super) struct Inputs(HashMap<String, Input>);

impl Inputs {
    pub(super) fn declared_in(config: &Value) -> Self {
        let lists = ["/inputs", "/mcp/inputs"].map(|path| config.pointer(path)?.as_array());
        let read = |declared: &Value| {
            let id = declared.get("id")?.as_str()?;
            // A default that refers to an input could refer to itself.
            let is_usable = |text: &&str| !text.is_empty() && !text.contains("input:");
            let default = declared.get("default").and_then(Value::as_str).filter(is_usable);
            let input = match default {
                _ if declared.get("password").is_some_and(|flag| flag == true) => Input::Password,
                Some(default) => Input::Default(default.to_owned()),
                None => return None,
            };
            Some((id.to_owned(), input))
        };
        Self(lists.into_iter().flatten().flatten().filter_map(read).collect())
    }

    pub(super) fn get(&self, id: &str) -> &Input {
        match self.0.get(id) {
            Some(input) => input,
            None if credentials::is_credential_name(id) => &Input::Password,
            None => &Input::Unanswered,
        }
    }

    pub(super) fn set(&mut self, id: &str, value: &str) -> Result<(), Problem> {
        if matches!(self.get(id), Input::Password) {
            return Err(Problem::new(format!("the input `{id}` is a password"))
                .hint(format!("store it as the secret `{}`", secret_name(id))));
        }
        self.0.insert(id.to_owned(), Input::Answer(value.to_owned()));
        Ok(())
    }
}

pub(super) fn secret_name(id: &str) -> String {
    format!("input-{id:.58}").replace(|c| !is_word(c), "-")
}

/// The placeholder for an input without a value. No source is saved with one.
pub(super) fn placeholder(id: &str) -> String {
    format!("{PLACEHOLDER_START}{}}}", secret_name(id))
}

/// Turns a missing input into a secret if it is used as a credential, as under `API_KEY`. Many
/// configs forget `password`.
pub(super) fn find_passwords(
    spec: &mut SourceSpec,
    requirements: &mut [Requirement],
) -> Result<(), String> {
    if !requirements.iter().any(|requirement| matches!(requirement, Requirement::Input(_))) {
        return Ok(());
    }
    let passwords = credentials::credential_references(spec);
    for requirement in requirements {
        if let Requirement::Input(id) = requirement
            && passwords.contains(&placeholder(id))
        {
            *requirement = Requirement::Secret(secret_name(id));
        }
    }
    let text = json!(spec).to_string();
    let mut parts = text.split(PLACEHOLDER_START);
    let mut rewritten = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let name = part.split('}').next().unwrap_or_default();
        let is_password = passwords.contains(&format!("{PLACEHOLDER_START}{name}}}"));
        rewritten.extend([if is_password { "${secret:" } else { PLACEHOLDER_START }, part]);
    }
    *spec = serde_json::from_str(&rewritten).map_err(|_| "its inputs cannot be read")?;
    Ok(())
}

/// Whether some values for the placeholders in `template` make it `text`.
pub(super) fn matches(template: &str, text: &str) -> bool {
    let mut parts = template.split(PLACEHOLDER_START);
    let Some(rest) = parts.next().and_then(|start| text.strip_prefix(start)) else { return false };
    let mut fixed =
        parts.map(|part| part.split_once('}').map_or(part, |(_, after)| after)).collect::<Vec<_>>();
    let Some(end) = fixed.pop() else { return rest.is_empty() };
    let rest = fixed.into_iter().try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(end))
}

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
