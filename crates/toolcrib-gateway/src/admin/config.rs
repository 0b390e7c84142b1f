//! `config.*`: the config as text, which is how it is edited where there is no file to open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{MASKED, Problem, digest};
use toolcrib_state::config::Config;

use super::{AdminError, Context, Result, settings};

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Text {
    /// With credentials masked.
    pub toml: String,
    /// Changes with every edit. Pass it to `config.set`.
    pub revision: String,
}

/// Gives `toolcrib.toml`. With several nodes, it gives the config that they share.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {}

pub(super) async fn get(context: &Context, _: Get) -> Result<Text> {
    // An edit reloads, so that a credential which was just typed into the file is masked.
    let stored = context.edit(async |edit| Ok(edit.config().await?.value)).await?;
    shown(context, &stored)
}

/// Replaces the whole config, if the new one is valid. `[store]` is set only in a node's own file.
/// Credentials in its sources go to the secret store.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    pub toml: String,
    /// The revision that the edit started from. If that is no longer the stored one, it fails with
    /// `CONFLICT`. Leave it out for the text of a file that nodes have in their homes.
    pub revision: Option<String>,
}

pub(super) async fn set(context: &Context, Set { toml, revision }: Set) -> Result<Text> {
    let stored = context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            let before = shown(context, &config.value)?;
            if revision.as_ref().is_some_and(|revision| *revision != before.revision) {
                return Err(AdminError::conflict("the config was changed meanwhile")
                    .hint("get it again, and repeat the edit"));
            }
            if before.toml != config.value.text() && toml.contains(MASKED) {
                let problem = Problem::new(format!(
                    "`{MASKED}` stands for a credential, which would be lost"
                ))
                .hint("store it with `toolcrib secret set NAME`, and write ${secret:NAME}");
                return Err(AdminError::invalid(problem));
            }
            let next = config.replaced_by(&toml).map_err(AdminError::invalid)?;
            if context.gateway.definitions.is_shared() || next.spec.store.is_some() {
                next.check_shared().map_err(AdminError::invalid)?;
            }
            let next = settings::without_credentials(&edit, &config, next).await?;
            config.save(next).await?;
            if revision.is_none() {
                edit.adopt_config(&toml).await?;
            }
            Ok(config.value)
        })
        .await?;
    shown(context, &stored)
}

fn shown(context: &Context, config: &Config) -> Result<Text> {
    // Its URL can hold a password that nothing has masked.
    if config.spec.store.is_some() {
        return Err(AdminError::conflict("the config has a [store] that is not in use yet")
            .hint("restart the gateway"));
    }
    let toml = context.mask().text(config.text()).into_owned();
    Ok(Text { revision: format!("{:.16}", digest(&[config.text()])), toml })
}
