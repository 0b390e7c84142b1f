//! Recognises credentials that were typed into settings, so that they can be stored apart, masked
//! and kept out of the log like any other secret.

use serde::Serialize;
use serde_json::Value;
use toolcrib_engine::MASKED;

/// Whether a variable, header, flag or parameter of this name probably holds a credential.
pub(crate) fn is_secret_name(name: &str) -> bool {
    const ANYWHERE: [&str; 7] =
        ["token", "secret", "password", "passwd", "credential", "authorization", "cookie"];
    let name = name.to_ascii_lowercase();
    let is_telling =
        |word: &str| word.ends_with("key") || matches!(word, "pat" | "pass" | "auth" | "dsn");
    let is_about_one =
        ["file", "path", "dir", "url", "limit", "tokens"].iter().any(|end| name.ends_with(end));
    !is_about_one
        && (ANYWHERE.iter().any(|word| name.contains(word))
            || name.split(|c: char| !c.is_ascii_alphanumeric()).any(is_telling))
}

/// Whether the argument after `arg` is a credential.
pub(crate) fn is_secret_flag(arg: &str) -> bool {
    arg.starts_with('-') && !arg.contains('=') && is_secret_name(arg)
}

/// The credentials in `text`: the whole of it if `is_secret` or it starts like a well-known key, a
/// URL's password, and the values of `name=value` and `Name: value` parts with telling names.
pub(crate) fn within(text: &str, is_secret: bool) -> Vec<&str> {
    const ISSUED: [&str; 7] = ["sk-", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];
    if is_secret || (text.len() >= 20 && ISSUED.iter().any(|start| text.starts_with(start))) {
        return Some(without_scheme(text)).into_iter().filter(|it| !it.is_empty()).collect();
    }
    let password = text.split_once("://").and_then(|(_, rest)| {
        let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
        Some(user.split_once(':')?.1)
    });
    let pairs = text.split(['?', '&', ';']).filter_map(|part| part.split_once('='));
    // Without a space after the colon, as `mcp-remote` wants it, only a scheme tells it from an image's tag.
    let header = text.split_once(':').filter(|(_, value)| without_scheme(value) != *value);
    let named = pairs.chain(header);
    let named = named.filter(|(name, _)| !name.contains('/') && is_secret_name(name));
    let found = password.into_iter().chain(named.map(|(_, value)| without_scheme(value)));
    found.filter(|found| !found.is_empty()).collect()
}

fn without_scheme(value: &str) -> &str {
    let is_scheme =
        |word: &str| ["bearer", "basic", "token"].iter().any(|it| it.eq_ignore_ascii_case(word));
    value
        .trim()
        .split_once(' ')
        .filter(|(word, _)| is_scheme(word))
        .map_or(value, |(_, rest)| rest)
        .trim()
}

/// The credentials that stand in `settings` themselves, and not as references. A plain word such as
/// a test database's `postgres` is left out: masking it would garble ordinary results.
pub(crate) fn typed_into(settings: &impl Serialize) -> Vec<String> {
    typed(settings).into_iter().map(|(_, credential)| credential).collect()
}

/// What those go by.
pub(crate) fn names_typed_into(settings: &impl Serialize) -> Vec<String> {
    typed(settings).into_iter().map(|(name, _)| name).collect()
}

fn typed(settings: &impl Serialize) -> Vec<(String, String)> {
    let mut found = Vec::new();
    replace(&mut serde_json::json!(settings), &mut |name, credential| {
        // A `SORT_KEY` is no credential, and only its value tells.
        let may_be_ordinary = name.to_ascii_lowercase().ends_with("key");
        let is_plain = |c: char| c.is_ascii_alphabetic() || may_be_ordinary && c == '_';
        if credential.len() >= 16 || !credential.chars().all(is_plain) {
            found.push((name.to_owned(), credential.to_owned()));
        }
        None
    });
    found
}

/// `settings`, or an admin method's params, without their credentials.
pub(crate) fn redacted(mut settings: Value) -> Value {
    // A workflow can bring secrets that are not stored yet, and has a history of its own.
    if let Some(definition) = settings.get_mut("definition") {
        *definition =
            serde_json::json!({"id": definition.get("id"), "name": definition.get("name")});
    }
    // So can the text of a whole config.
    if let Some(text) = settings.get_mut("toml") {
        *text = MASKED.into();
    }
    replace(&mut settings, &mut |_, _| Some(MASKED.to_owned()));
    settings
}

/// Offers each credential in `settings`, with the name that it goes by, for replacement.
pub(crate) fn replace(settings: &mut Value, with: &mut dyn FnMut(&str, &str) -> Option<String>) {
    for (key, value) in settings.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("token" | "client_secret", value) => replace_in(value, key, true, with),
            ("url", value) => replace_in(value, key, false, with),
            // A secret's own value, or a login's code, is never a reference, whatever it looks like.
            ("value" | "callback", value) => *value = with(key, &value.to_string()).into(),
            ("env" | "headers", Value::Object(named)) => {
                for (name, value) in named {
                    replace_in(value, name, is_secret_name(name), with);
                }
            }
            ("args", Value::Array(args)) => {
                let mut follows_flag = false;
                for arg in args {
                    let text = arg.as_str().unwrap_or_default().to_owned();
                    replace_in(arg, key, follows_flag && !text.starts_with('-'), with);
                    follows_flag = is_secret_flag(&text);
                }
            }
            ("clients", Value::Object(clients)) => {
                for (client, own) in clients {
                    let mut with =
                        |name: &str, found: &str| with(&format!("{client}-{name}"), found);
                    replace(own, &mut with);
                }
            }
            ("settings" | "patch" | "oauth", value) => replace(value, with),
            _ => {}
        }
    }
}

fn replace_in(
    value: &mut Value,
    name: &str,
    is_secret: bool,
    with: &mut dyn FnMut(&str, &str) -> Option<String>,
) {
    let Value::String(text) = value else { return };
    let original = text.clone();
    for credential in within(&original, is_secret).into_iter().filter(|it| !it.contains("${")) {
        // The last, since a password can equal the user or the scheme before it.
        if let Some(at) = text.rfind(credential)
            && let Some(replacement) = with(name, credential)
        {
            text.replace_range(at..at + credential.len(), &replacement);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_found_by_their_scheme_or_their_start() {
        assert_eq!(within("Authorization:Bearer abc123", false), ["abc123"]);
        assert_eq!(within("sk-proj-0123456789abcdef", false), ["sk-proj-0123456789abcdef"]);
        assert_eq!(within("secret-server:latest", false), [""; 0]);
    }

    #[test]
    fn credentials_are_told_from_ordinary_settings() {
        let settings = |secret: &str| {
            json!({
                "args": ["--api-key", secret, format!("--token={secret}"), "--no-auth", "--header",
                         format!("Authorization: Bearer {secret}"), format!("postgres://me:{secret}@db/main"),
                         "--key-file", "/etc/key", "--repository", "/srv"],
                "env": {"GITHUB_PAT": secret, "API_KEY": "${KEY}", "MEMORY_FILE_PATH": "/m", "AUTHOR": "x"},
                "headers": {"Authorization": format!("Bearer {secret}"), "X-Region": "eu"},
                "url": format!("https://example.com/mcp?team=core&apiKey={secret}"),
                "effects": {"get_token": "read"},
            })
        };
        assert_eq!(redacted(settings("s3")), settings("[masked]"));
        assert_eq!(typed_into(&settings("s3")), ["s3"; 7]);
        assert_eq!(typed_into(&settings("postgres")), [""; 0]);
    }
}
