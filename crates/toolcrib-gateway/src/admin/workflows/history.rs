//! The earlier versions of a workflow.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::blocking;
use toolcrib_json::Json;
use toolcrib_workflow::HistoryEntry;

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

pub(in crate::admin) async fn list(context: &Context, List { id }: List) -> Result<Versions> {
    let (folder, snapshot) = (
        context.gateway.in_force().derived.clone().folder.clone(),
        context.gateway.gate.snapshot(),
    );
    in_store(context, &id.clone(), move |store| {
        let mut versions = store.history(&id)?;
        if versions.is_empty() && folder.get(&id).is_none() {
            return Err(AdminError::not_found("workflow", &id, folder.iter().map(|(id, _)| id)));
        }
        for version in &mut versions {
            version.name = snapshot.mask().text(&version.name).into_owned();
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
    let snapshot = context.gateway.gate.snapshot();
    let workflows = found.into_iter().map(|(id, last)| {
        let name = snapshot.mask().text(&last.name).into_owned();
        Deleted { id, last: HistoryEntry { name, ..last } }
    });
    Ok(workflows.collect())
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

pub(in crate::admin) async fn version(
    context: &Context,
    GetVersion { id, version }: GetVersion,
) -> Result<Version> {
    let old =
        in_store(context, &id.clone(), move |store| Ok(store.get_version(&id, version)?.json()))
            .await?;
    Ok(Version { definition: context.gateway.gate.snapshot().mask().json(old.single_line()) })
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

pub(in crate::admin) async fn restore(context: &Context, params: Restore) -> Result<One> {
    let id = params.id.clone();
    let edit = context.gateway.definitions.edit().await?;
    let (restored, version) = (id.clone(), params.version);
    let old =
        in_store(context, &id, move |store| Ok(store.get_version(&restored, version)?)).await?;
    secrets::refuse_pasted(context, &old)?;
    edit.workflows(Some(&id), move |store| {
        store
            .restore(&params.id, params.version, params.revision.as_deref())
            .map_err(AdminError::from)
    })
    .await?;
    edit.apply().await?;
    get(context, Get { id }).await
}
