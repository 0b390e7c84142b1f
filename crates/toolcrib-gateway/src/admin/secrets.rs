//! `secret.*`. Values can be set, never read.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_state::config::check_name;

use super::{AdminError, Call, Context, Removed, Result};

const MAX_SECRET_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Names {
    /// The names of all stored secrets.
    pub secrets: Vec<String>,
    /// What refers to each secret, also to one that is not stored. A workflow does so through those
    /// that it calls too.
    pub uses: Vec<SecretUse>,
}

/// A reference to a secret.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SecretUse {
    pub secret: String,
    pub kind: User,
    /// The source's or client's name, the workflow's id, or the setting's section and key.
    pub name: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum User {
    Source,
    Client,
    Workflow,
    Setting,
}

/// Lists the secrets' names, and what uses them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

pub(super) async fn list(context: &Context, _: List) -> Result<Names> {
    let in_force = context.gateway.in_force();
    let definitions = &in_force.setup.definitions;
    let mut uses = BTreeSet::new();
    for [secret, section, entry] in definitions.config.secret_references() {
        let (kind, name) = match section.as_str() {
            "sources" => (User::Source, entry),
            "clients" => (User::Client, entry),
            _ => (User::Setting, format!("{section}.{entry}")),
        };
        uses.insert(SecretUse { secret, kind, name });
    }
    let linked = &in_force.derived;
    for (id, workflow) in linked.folder.iter() {
        let reach =
            linked.readiness(id).and_then(|readiness| Some(&readiness.as_ref().ok()?.reach));
        let declared = reach.or_else(|| Some(&workflow.ok()?.program.as_ref().ok()?.declared));
        for secret in declared.iter().flat_map(|declared| &declared.secrets) {
            let (secret, name) = (secret.clone(), id.to_owned());
            uses.insert(SecretUse { secret, kind: User::Workflow, name });
        }
    }
    let secrets = definitions.secrets.names().map(str::to_owned).collect();
    Ok(Names { secrets, uses: uses.into_iter().collect() })
}

/// Stores a secret, for `${secret:name}`. The sources that use it restart.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    pub name: String,
    /// Any JSON is taken and checked later, so that no error can quote it.
    #[schemars(with = "String", description = "")]
    pub value: serde_json::Value,
}

pub(super) async fn set(context: &Context, Set { name, value }: Set) -> Result<Names> {
    check_name("secret", &name).map_err(AdminError::invalid)?;
    let value = match value.as_str() {
        None => Err("must be text"),
        Some("") => Err("is empty"),
        Some(value) if value.len() > MAX_SECRET_BYTES => Err("is longer than 64 KiB"),
        Some(value) => Ok(value),
    };
    let value = value.map_err(|cause| Set::invalid("value", cause))?;
    context.edit(async |edit| Ok(edit.secrets().await?.set(&name, Some(value)).await?)).await?;
    list(context, List {}).await
}

/// Removes a secret. The sources that use it are then off.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub name: String,
}

pub(super) async fn remove(context: &Context, Remove { name }: Remove) -> Result<Removed> {
    let removed = context
        .edit(async |edit| {
            let mut secrets = edit.secrets().await?;
            let removed = secrets.value.get(&name).is_some();
            if removed {
                secrets.set(&name, None).await?;
            }
            Ok(removed)
        })
        .await?;
    Ok(Removed { removed })
}
