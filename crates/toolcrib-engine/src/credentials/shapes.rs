//! Heuristics on a value alone, whatever its name.

use super::names::{Kind, is_among, kind_of};
use crate::MASKED;

/// A run of letters of at least this length is not an ordinary word.
pub(super) const MIN_KEY_LENGTH: usize = 16;

/// Whether it is a switch, a path or a variable, which is not a credential under any name.
pub(super) fn is_never_credential(value: &str, kind: Kind) -> bool {
    const SWITCHES: &str = "true false null none yes no on off enabled disabled required optional \
                            oauth oauth2 oauth2-pkce oauth-pkce";
    value.is_empty()
        || value == MASKED
        || is_among(SWITCHES, &value.to_ascii_lowercase())
        || is_scheme(value)
        || is_path(value)
        || kind != Kind::Password && is_file_or_package(value)
        || is_variable(value)
}

/// An absolute path needs a well-known root, since a key in base64 can start with a slash too.
pub(super) fn is_path(value: &str) -> bool {
    const ROOTS: &str = "home Users root etc var usr opt run tmp srv mnt app data config secrets";
    let root = value.strip_prefix('/').and_then(|rest| rest.split_once('/'));
    let has_drive = matches!(value.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\' | b'/', ..]);
    has_drive
        || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || root.is_some_and(|(root, _)| is_among(ROOTS, root))
}

fn is_file_or_package(value: &str) -> bool {
    let extension = value.rsplit_once('.').map(|(_, extension)| extension);
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "/-_.@".contains(c);
    extension.is_some_and(|suffix| is_among("json pem p8 p12 pfx crt yaml yml toml txt", suffix))
        || value.strip_prefix("id_").is_some_and(|kind| is_among("rsa dsa ecdsa ed25519", kind))
        || value.starts_with(['/', '@']) && value.contains('/') && value.chars().all(is_plain)
}

/// Whether it is a variable that a shell, or the server itself, expands.
fn is_variable(value: &str) -> bool {
    let is_upper = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let is_name = |name: &str| name.chars().all(is_upper);
    // Without braces it could be a password that starts with `$`.
    let is_likely_variable =
        |name: &str| is_name(name) && (name.len() < 4 || kind_of(name).is_some());
    let between = |start: &str, end: &str| value.strip_prefix(start)?.strip_suffix(end);
    value.strip_prefix("$(").is_some_and(|command| command.ends_with(')') || is_word(command))
        || between("$${", "}").or(between("%", "%")).is_some_and(is_name)
        || value.strip_prefix('$').is_some_and(is_likely_variable)
}

pub(super) fn is_scheme(word: &str) -> bool {
    is_among("bearer basic token apikey api-key", &word.to_ascii_lowercase())
}

/// `value` without the `Bearer` or the like before it.
pub(super) fn without_scheme(value: &str, kind: Kind) -> &str {
    let value = value.trim();
    let Some((word, rest)) = value.split_once(' ').or(value.split_once("%20")) else {
        return value;
    };
    let is_custom = kind == Kind::Authorization
        && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        && !rest.trim().contains(' ');
    if kind != Kind::Password && (is_scheme(word) || is_custom) { rest.trim() } else { value }
}

pub(super) fn is_word(value: &str) -> bool {
    value.len() < MIN_KEY_LENGTH && value.chars().all(|c| c.is_ascii_alphabetic())
}

/// Such as `created_at` or `X-Api-Key`.
pub(super) fn is_words(value: &str) -> bool {
    value.split(['_', '-', '.', ' ', ',']).all(is_word)
}

/// Whether it is a placeholder for a key, or a dummy for a local server that accepts any.
pub(super) fn is_placeholder(value: &str) -> bool {
    const PLACEHOLDERS: &str = "not-needed not-required no-key no-key-required sk-no-key-required unused \
                         dummy-key lm-studio lmstudio ollama";
    let value = value.trim_matches(['<', '>']).to_ascii_lowercase().replace(['_', ' '], "-");
    let wanted = value.trim_end_matches("-here").strip_prefix("your-");
    let last = wanted.and_then(|wanted| wanted.rsplit('-').next());
    is_among(PLACEHOLDERS, &value)
        || is_words(&value) && last.is_some_and(|word| is_among("key token secret", word))
}

/// Such as `3600` or `24h`.
pub(super) fn is_amount(value: &str) -> bool {
    let number = value.trim_end_matches(['s', 'm', 'h', 'd', 'k']);
    number.len() < 8 && number.parse::<f64>().is_ok()
}

/// Whether it looks randomly generated. An identifier does too, so this counts only where a key is
/// expected.
pub(super) fn is_generated(value: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_=+/.:~".contains(c);
    let is_mixed = |run: &str| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        // Such as `CompanyDocs2024Search`.
        let numbers =
            run.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).count();
        let is_camel_case = numbers == 1
            && run.contains(|c: char| c.is_ascii_uppercase())
            && run.contains(|c: char| c.is_ascii_lowercase());
        run.len() >= MIN_KEY_LENGTH && (3..run.len()).contains(&digits) && !is_camel_case
    };
    value.len() >= MIN_KEY_LENGTH
        && value.chars().all(is_allowed)
        && (ends_in_uuid(value)
            || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
            || changes_case_often(value))
}

pub(super) fn ends_in_uuid(value: &str) -> bool {
    let is_hex = |group: &&str| group.bytes().all(|byte| byte.is_ascii_hexdigit());
    value.rsplit('-').take(5).filter(is_hex).map(str::len).eq([12, 4, 4, 4, 8])
}

/// Random text changes character class at about 3 in 5 positions, and camel case at 1 in 3.
fn changes_case_often(value: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let classes: Vec<_> = value.bytes().filter(u8::is_ascii_alphanumeric).map(class).collect();
    let runs = classes.chunk_by(PartialEq::eq).count();
    value.contains(|c: char| c.is_ascii_uppercase()) && runs * 7 >= value.len() * 3
}

/// Token formats that are too loose to search results for, but certain as a setting's whole value.
pub(super) fn has_token_format(value: &str) -> bool {
    const PREFIXES: [&str; 7] = ["sk-", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];
    let is_jwt = value.starts_with("eyJ") && value.split('.').count() == 3;
    value.len() >= 20
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && (is_jwt || PREFIXES.iter().any(|prefix| value.starts_with(prefix)) && !is_words(value))
}
