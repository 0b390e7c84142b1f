//! Keeps the credentials in sources' and clients' settings out of answers and of `toolcrib.toml`.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{AdminError, Result};
use crate::config::Config;
use crate::config::credentials::{self, Typed};
use crate::gateway::{Edit, Found};

/// `settings` as operators are shown them.
pub(super) fn hidden<T: Serialize + DeserializeOwned + Default>(settings: &T) -> T {
    serde_json::from_value(credentials::redacted(json!(settings))).unwrap_or_default()
}

/// The config with `[section.name]` changed, still to be saved. Credentials typed into `new` are
/// stored as secrets and referred to, so that the config stays safe to commit.
pub(super) async fn set_entry<T: Serialize + DeserializeOwned>(
    edit: &Edit<'_>,
    config: &Found<Config>,
    section: &str,
    name: &str,
    old: &T,
    new: T,
) -> Result<Config> {
    let with = |new: &T| {
        config
            .preview(|editor| editor.set_entry(section, name, old, new))
            .map_err(AdminError::invalid)
    };
    let next = with(&new)?;
    let typed = credentials::typed_into(&new);
    if typed.is_empty() {
        return Ok(next);
    }

    let mut secrets = edit.secrets().await?;
    let mut stowed: Vec<(String, String)> = Vec::new();
    let mut settings = json!(new);
    credentials::replace(&mut settings, &mut |Typed { name: key, value: credential, .. }| {
        typed.iter().find(|typed| *typed == credential)?;
        let stem = format!("{name:.28}-{key:.28}")
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let is_free = |it: &String| {
            let taken = stowed.iter().find(|(name, _)| name == it).map(|(_, value)| value.as_str());
            taken.or(secrets.value.get(it)).is_none_or(|value| value == credential)
        };
        let secret = [stem.clone()]
            .into_iter()
            .chain((2..10_000).map(|n| format!("{stem}-{n}")))
            .find(is_free)?;
        stowed.push((secret.clone(), credential.to_owned()));
        Some(format!("${{secret:{secret}}}"))
    });
    for (secret, value) in &stowed {
        secrets.set(secret, Some(value)).await?;
    }
    with(&serde_json::from_value(settings).unwrap_or(new))
}
