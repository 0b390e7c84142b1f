//! `secret.*`, and keeping credentials out of `toolcrib.toml`. Values can be set, never read.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::params::{Removed, invalid};
use super::{AdminError, Call, Context, Result};
use crate::config::{Config, check_name, credentials};
use crate::gateway::{Edit, Found};

const LONGEST_SECRET: usize = 64 << 10;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Names {
    /// The names of all stored secrets.
    pub secrets: Vec<String>,
}

/// Lists the secrets' names.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {}

pub(super) async fn list(context: &Context, _: List) -> Result<Names> {
    Ok(Names {
        secrets: context.gateway.setup().definitions.secrets.names().map(str::to_owned).collect(),
    })
}

/// Stores a secret, for `${secret:name}`. The sources that use it restart.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Set {
    pub name: String,
    /// Any JSON is taken and checked later, so that no error can quote it.
    #[schemars(with = "String", description = "")]
    pub value: serde_json::Value,
}

pub(super) async fn set(context: &Context, Set { name, value }: Set) -> Result<Names> {
    check_name("secret", &name).map_err(AdminError::invalid)?;
    let value = value.as_str().filter(|value| (1..=LONGEST_SECRET).contains(&value.len()));
    let value =
        value.ok_or_else(|| invalid(Set::METHOD, "value: must be a string of 1 byte to 64 KiB"))?;
    let edit = context.gateway.edit().await?;
    edit.secrets().await?.set(&name, Some(value)).await?;
    edit.apply().await?;
    list(context, List {}).await
}

/// Removes a secret. The sources that use it are then off.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Remove {
    pub name: String,
}

pub(super) async fn remove(context: &Context, Remove { name }: Remove) -> Result<Removed> {
    let edit = context.gateway.edit().await?;
    let mut secrets = edit.secrets().await?;
    let removed = secrets.value.get(&name).is_some();
    if removed {
        secrets.set(&name, None).await?;
        edit.apply().await?;
    }
    Ok(Removed { removed })
}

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
    credentials::replace(&mut settings, &mut |key, credential| {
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
