//! Saving and deleting workflows. Each change is in force for the very next call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;
use toolcrib_workflow::{Definition, Store, StoreError};

use super::{Get, One, get, in_store, parse, secrets};
use crate::admin::{AdminError, Call, Code, Context, Removed, Result};

/// Saves a workflow, faults and all. Values in its `apiKeys` move to the secret store. One that
/// holds a secret's value anywhere else is refused.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Save {
    /// The workflow to replace or create. Without it, a new one gets a free id, made from the
    /// definition's `id` or `name`.
    pub id: Option<String>,
    /// A `workflow.json`.
    #[schemars(with = "serde_json::Value")]
    pub definition: Json,
    /// The revision that the edit started from. If that is no longer the saved one, the save fails
    /// with `CONFLICT`.
    pub revision: Option<String>,
}

pub(crate) async fn save(
    context: &Context,
    Save { id, definition, revision }: Save,
) -> Result<One> {
    if id.is_none() && revision.is_some() {
        return Err(Save::invalid("revision", "it needs the `id` of the workflow"));
    }
    let definition = parse(Save::METHOD, definition).await?;
    let id = context
        .edit(async |edit| {
            let (id, mut definition, revision) = (id.clone(), definition.clone(), revision.clone());
            // Before the secrets are stored, so that a save which is refused changes nothing.
            if let Some(id) = &id {
                let old =
                    in_store(context, id, |store, id| Ok(store.get_tool_definition(id)?)).await?;
                if revision.is_some() && old.as_ref().map(Definition::revision) != revision {
                    return Err(StoreError::Conflict(id.clone()).into());
                }
            }
            secrets::check(&context.gateway.in_force(), id.as_deref(), &definition)?;
            if definition.has_api_keys() {
                let kept = edit.secrets().await?.add_api_keys(&definition.take_api_keys()).await?;
                kept.map_err(|taken| AdminError::of(Code::Conflict, taken))?;
            }
            let replaced = id.clone();
            let saved = edit.workflows(replaced.as_deref(), move |store| {
                match id {
                    Some(id) => store.save_tool_definition(&id, definition, revision.as_deref()),
                    None => store.create_tool_definition(definition),
                }
                .map_err(AdminError::from)
            });
            Ok(saved.await?.id().unwrap_or_default())
        })
        .await?;
    get(context, Get { id }).await
}

/// Deletes a workflow. Its history stays, with this version as the newest, so it can be restored.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    pub id: String,
}

pub(crate) async fn delete(context: &Context, Delete { id }: Delete) -> Result<Removed> {
    let removed = context
        .edit(async |edit| {
            let deleted = id.clone();
            let delete = move |store: &Store| {
                store.delete_tool_definition(&deleted).map_err(AdminError::from)
            };
            edit.workflows(Some(&id), delete).await
        })
        .await?;
    Ok(Removed { removed })
}
