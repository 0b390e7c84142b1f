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

/// A credential as it stands in settings.
pub(crate) struct Typed<'a> {
    /// What it goes by.
    pub name: &'a str,
    pub value: &'a str,
    /// The variable's or flag's name, and any text before it.
    label: &'a str,
}

impl Typed<'_> {
    /// Masking an ordinary word would garble results. So a short one counts only where nothing else
    /// can stand, unlike in `AUTH_MODE`, and if it is not also among the `open` settings, as a test
    /// database's name is.
    fn is_ordinary(&self, open: &str) -> bool {
        const STOCK: &str = "postgres password changeme placeholder true false none \
                             enabled disabled required optional";
        // A `SORT_KEY` is no credential, and only its value tells.
        let may_be_field = self.name.to_ascii_lowercase().ends_with("key");
        let is_plain = |c: char| c.is_ascii_alphabetic() || may_be_field && c == '_';
        let word = self.value.to_ascii_lowercase();
        word.len() < 16
            && word.chars().all(is_plain)
            && (!self.is_certain() || STOCK.split(' ').any(|it| it == word) || open.contains(&word))
    }

    fn is_certain(&self) -> bool {
        const ENDINGS: &str = "password passwd secret token apikey secretkey accesskey privatekey \
                               authorization bearer basic";
        let label = self.label.to_ascii_lowercase();
        let words: Vec<_> =
            label.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let joined = words.concat();
        (label.contains("://") && label.ends_with(':'))
            || words.last() == Some(&"pass")
            || ENDINGS.split(' ').any(|end| joined.ends_with(end))
    }
}

/// The credentials that stand in `settings` themselves, and not as references.
pub(crate) fn typed_into(settings: &impl Serialize) -> Vec<String> {
    typed(settings).into_iter().map(|(_, credential)| credential).collect()
}

/// What those go by.
pub(crate) fn names_typed_into(settings: &impl Serialize) -> Vec<String> {
    typed(settings).into_iter().map(|(name, _)| name).collect()
}

fn typed(settings: &impl Serialize) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut settings = serde_json::json!(settings);
    let open = redacted(settings.clone()).to_string().to_ascii_lowercase();
    replace(&mut settings, &mut |typed| {
        if !typed.is_ordinary(&open) {
            found.push((typed.name.to_owned(), typed.value.to_owned()));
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
    replace(&mut settings, &mut |_| Some(MASKED.to_owned()));
    settings
}

type Replacer<'a> = dyn FnMut(Typed<'_>) -> Option<String> + 'a;

/// Offers each credential in `settings` for replacement.
pub(crate) fn replace(settings: &mut Value, with: &mut Replacer<'_>) {
    for (key, value) in settings.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("token" | "client_secret", value) => replace_in(value, key, Some(key), with),
            ("url", value) => replace_in(value, key, None, with),
            // A secret's own value, or a login's code, is never a reference, whatever it looks like.
            ("value" | "callback", value) => {
                *value = with(Typed { name: key, value: &value.to_string(), label: key }).into();
            }
            ("env" | "headers", Value::Object(named)) => {
                for (name, value) in named {
                    replace_in(
                        value,
                        name,
                        Some(name.as_str()).filter(|it| is_secret_name(it)),
                        with,
                    );
                }
            }
            ("args", Value::Array(args)) => {
                let mut flag = None::<String>;
                for arg in args {
                    let text = arg.as_str().unwrap_or_default().to_owned();
                    replace_in(arg, key, flag.as_deref().filter(|_| !text.starts_with('-')), with);
                    flag = Some(text).filter(|it| is_secret_flag(it));
                }
            }
            ("clients", Value::Object(clients)) => {
                for (client, own) in clients {
                    replace(own, &mut |typed| {
                        with(Typed { name: &format!("{client}-{}", typed.name), ..typed })
                    });
                }
            }
            ("settings" | "patch" | "oauth", value) => replace(value, with),
            _ => {}
        }
    }
}

/// With a `telling` name or flag, all of `value` is a credential.
fn replace_in(value: &mut Value, name: &str, telling: Option<&str>, with: &mut Replacer<'_>) {
    let Value::String(text) = value else { return };
    // By position, since a password can equal the user before it or the database after it.
    let start = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    let mut found = within(text, telling.is_some());
    found.retain(|it| !it.contains("${"));
    found.sort_by_key(|it| (start(it), std::cmp::Reverse(it.len())));
    let (mut replaced, mut done) = (String::new(), 0);
    for value in found {
        let before = text.split_at(start(value)).0;
        let label = [telling.unwrap_or_default(), before].concat();
        if let Some(between) = before.get(done..)
            && let Some(replacement) = with(Typed { name, value, label: &label })
        {
            replaced.extend([between, &replacement]);
            done = before.len() + value.len();
        }
    }
    *text = replaced + text.split_at(done).1;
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

    #[test]
    fn a_plain_word_is_a_credential_only_where_nothing_else_can_stand() {
        let settings = json!({
            "args": ["--password", "one", "--token=two", "db://me:three@db", "--auth-mode", "interactive",
                     "--sort-key", "relevance", "--secret-key", "my_key"],
            "env": {"DB_PASSWORD": "four", "AUTH_TYPE": "kerberos", "USE_TOKEN": "true",
                    "AUTH_BYPASS": "always", "CLICKHOUSE_PASSWORD": "clickhouse"},
            "headers": {"X-Api-Key": "five", "Authorization": "Bearer six"},
            "url": "https://example.com/mcp?api_key=seven&sort_key=name",
        });
        assert_eq!(
            typed_into(&settings),
            ["one", "two", "three", "my_key", "four", "five", "six", "seven"]
        );
    }

    #[test]
    fn a_password_is_replaced_where_it_stands() {
        let url = |secret| json!({"url": format!("db://a1:{secret}@db/a1?token={secret}&user=a1")});
        assert_eq!(redacted(url("a1")), url("[masked]"));
    }
}
