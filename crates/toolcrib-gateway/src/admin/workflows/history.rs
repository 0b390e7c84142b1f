//! The earlier versions of a workflow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::blocking;
use toolcrib_json::Json;
use toolcrib_workflow::{Definition, HistoryEntry, Store};

use super::{Get, One, get, in_store, secrets};
use crate::admin::{AdminError, Context, Result};

/// Lists the last 20 versions of a workflow that were replaced or deleted.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    pub id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Versions {
    /// Newest first.
    pub versions: Vec<HistoryEntry>,
}

pub(crate) async fn list(context: &Context, List { id }: List) -> Result<Versions> {
    let in_force = context.gateway.in_force();
    in_store(context, &id, move |store, id| {
        let folder = &in_force.derived.folder;
        let mut versions = store.history(id)?;
        if versions.is_empty() && folder.get(id).is_none() {
            return Err(AdminError::not_found("workflow", id, folder.iter().map(|(id, _)| id)));
        }
        for version in &mut versions {
            version.name = in_force.snapshot.mask().text(&version.name).into_owned();
        }
        Ok(Versions { versions })
    })
    .await
}

/// A workflow of which only the history is left.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DeletedWorkflow")]
pub struct Deleted {
    pub id: String,
    /// The newest version in its history.
    pub last: HistoryEntry,
}

pub(super) async fn deleted(context: &Context) -> Result<Vec<Deleted>> {
    let store = context.gateway.definitions.workflow_archive().await?;
    let found = blocking(move || store.deleted()).await?;
    let mask = context.mask();
    let masked =
        |entry: HistoryEntry| HistoryEntry { name: mask.text(&entry.name).into_owned(), ..entry };
    Ok(found.into_iter().map(|(id, last)| Deleted { id, last: masked(last) }).collect())
}

/// Gives one version from a workflow's history.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetVersion {
    pub id: String,
    pub version: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Version {
    /// Its `workflow.json` then.
    #[schemars(with = "serde_json::Value")]
    pub definition: Json,
}

pub(crate) async fn version(context: &Context, params: GetVersion) -> Result<Version> {
    let old = read_version(context, &params.id, params.version).await?;
    Ok(Version { definition: context.mask().json(old.json().single_line()) })
}

async fn read_version(context: &Context, id: &str, version: u32) -> Result<Definition> {
    in_store(context, id, move |store, id| Ok(store.get_version(id, version)?)).await
}

/// Saves an earlier version again, also of a deleted workflow. The one that it replaces joins the
/// history.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    pub id: String,
    pub version: u32,
    /// As for `workflow.save`.
    pub revision: Option<String>,
}

pub(crate) async fn restore(context: &Context, params: Restore) -> Result<One> {
    let Restore { id, version, revision } = params;
    context
        .edit(async |edit| {
            let old = read_version(context, &id, version).await?;
            secrets::refuse_pasted(&context.gateway.in_force(), &old)?;
            let (restored, revision) = (id.clone(), revision.clone());
            let restore = move |store: &Store| {
                store.restore(&restored, version, revision.as_deref()).map_err(AdminError::from)
            };
            edit.workflows(Some(&id), restore).await
        })
        .await?;
    get(context, Get { id }).await
}
