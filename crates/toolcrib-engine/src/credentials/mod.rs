//! Recognises credentials that were typed into settings, so that they can be stored apart, masked
//! and kept out of the log like any other secret. Knows nothing of the secret store.

mod marks;
mod names;
mod references;
mod scan;
mod settings;
mod shapes;
#[cfg(test)]
mod tests;
mod text;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

pub use self::marks::Mark;
use self::names::Kind;
pub use self::names::{is_credential_name, is_secret_name};
pub use self::references::{SECRET_START, literal, secrets_in, split_reference};
pub use self::settings::Settings;
use self::text::TextBuf;
use crate::{MASKED, Mask};

/// How many layers of one kind of escape are removed from a credential.
const MAX_DECODINGS: usize = 4;

/// What to mask for the credentials that stand in `settings` themselves, and not as references.
pub fn in_settings(settings: &impl Serialize) -> Vec<String> {
    find_inline(settings).iter().flat_map(|(_, credential)| decoded_forms(credential)).collect()
}

/// The names of the settings that hold those credentials.
pub fn names_in_settings(settings: &impl Serialize) -> Vec<String> {
    let mut names: Vec<_> = find_inline(settings).into_iter().map(|(name, _)| name).collect();
    names.dedup();
    names
}

fn find_inline(settings: &impl Serialize) -> Vec<(String, String)> {
    let mut found = Vec::new();
    Settings::scan(&mut json!(settings)).without_ordinary().replace(|name, credential| {
        found.push((name.to_owned(), credential.to_owned()));
        String::new()
    });
    found
}

/// What to mask for settings whose references are expanded.
pub fn in_expanded(mut settings: Value) -> Vec<String> {
    fn escape(value: &mut Value) {
        match value {
            Value::String(text) => *text = literal(text),
            Value::Array(items) => items.iter_mut().for_each(escape),
            Value::Object(fields) => fields.values_mut().for_each(escape),
            _ => {}
        }
    }
    escape(&mut settings);
    in_settings(&settings)
}

/// What to mask for the value of an environment variable.
pub fn in_variable(name: &str, value: &str) -> Vec<String> {
    in_expanded(json!({"env": {name: value}}))
}

/// What to mask for a secret value. That includes any key in it, which a server may echo alone.
pub fn in_secret(value: &str) -> Vec<String> {
    let mut all = decoded_forms(value.trim());
    let bare = shapes::without_scheme(value, Kind::Token);
    all.extend((bare != value).then(|| bare.to_owned()));
    all.extend(in_variable("", value));
    all
}

/// A credential as written and with its escapes decoded, since a server may echo either.
fn decoded_forms(written: &str) -> Vec<String> {
    let mut forms = vec![written.to_owned()];
    // As it stands in the config's own text.
    forms.extend(written.contains("${").then(|| literal(written)));
    if !written.contains(['\\', '%', '"', '\'', '}']) {
        return forms;
    }
    let mut current = written.to_owned();
    for escape in [text::backslash, text::doubled, text::percent] {
        for _ in 0..MAX_DECODINGS {
            let decoded = TextBuf::new(&current).text().decode(escape).value;
            if decoded == current {
                break;
            }
            forms.push(decoded.clone());
            current = decoded;
        }
        // The other escapes may have been part of the credential itself.
        let alone = TextBuf::new(written).text().decode(escape).value;
        if !forms.contains(&alone) {
            forms.push(alone);
        }
    }
    forms
}

/// The references in `settings` that stand where only a credential can.
pub fn credential_references(settings: &impl Serialize) -> HashSet<String> {
    let mut references = HashSet::new();
    for setting in Settings::scan(&mut json!(settings)).0 {
        let written = setting.referred.into_iter().filter_map(|range| setting.text.get(range));
        references.extend(written.map(str::to_owned));
    }
    references
}

/// A command line without its credentials, however short they are.
pub fn mask_command_line(line: &str) -> String {
    let mut settings = json!({"command": line});
    Settings::scan(&mut settings).replace(|_, _| MASKED.to_owned());
    settings.get("command").and_then(Value::as_str).unwrap_or(MASKED).to_owned()
}

/// `settings` without their credentials, and without what `mask` knows.
pub fn mask_settings(mut settings: Value, mask: &Mask) -> Value {
    Settings::scan(&mut settings).replace(|_, _| MASKED.to_owned());
    for setting in Settings::scan(&mut settings).0 {
        *setting.text = mask.text(setting.text).into_owned();
    }
    settings
}

/// An admin method's params without their credentials.
pub fn redacted(mut params: Value) -> Value {
    // A workflow can bring secrets that are not stored yet, and has a history of its own.
    if let Some(definition) = params.get_mut("definition") {
        *definition = json!({"id": definition.get("id"), "name": definition.get("name")});
    }
    let marks = params.get("secrets").cloned().map(serde_json::from_value::<Vec<Mark>>);
    let marks = marks.and_then(Result::ok).unwrap_or_default();
    let mut settings = Settings::scan(&mut params);
    if settings.mark(&marks).is_ok() {
        settings.replace(|_, _| MASKED.to_owned());
    } else {
        // The mark is invalid, so any setting could be the secret one.
        for setting in settings.0 {
            MASKED.clone_into(setting.text);
        }
    }
    // A whole config, its inputs, a secret's value, a login's code, and marks that quote a secret.
    let secret_params = ["toml", "text", "inputs", "value", "callback", "marks"];
    for key in secret_params.into_iter().chain(marks.first().map(|_| "secrets")) {
        if let Some(value) = params.get_mut(key) {
            *value = MASKED.into();
        }
    }
    // A patch is recorded before its shape is checked, so a key can stand anywhere in it.
    let patch = params.get_mut("patch").and_then(Value::as_object_mut).into_iter().flatten();
    for (key, value) in patch.filter(|(key, _)| !matches!(key.as_str(), "effects" | "tags")) {
        if !find_inline(&json!({"url": json!({key: value}).to_string()})).is_empty() {
            *value = MASKED.into();
        }
    }
    params
}
