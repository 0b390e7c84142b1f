//! `toolset.export`, `toolset.import` and `toolset.restore`

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_policy::Toolset;
use toolcrib_state::toolsets::{Export, Toolsets, read_import};

use super::later_than;
use super::store::{Change, GrantRewrite, Orphans, with_grants};
use crate::admin::{AdminError, Call, Context, Result};

/// Gives the custom toolsets and the default, in the export format.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportAll {}

pub(crate) async fn export(context: &Context, _: ExportAll) -> Result<Export> {
    // From the file, so that a damaged store is an error and not an empty export.
    context.edit(async |edit| Ok(Export::from(&*edit.toolsets().await?.value))).await
}

/// Takes in toolsets, all or none. A set whose id exists replaces that one.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// An export or a `toolsets.json`, as JSON or as its text.
    pub document: serde_json::Value,
    /// Default `merge`.
    pub mode: Option<ImportMode>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImportMode {
    /// Keeps the other sets. A name that one of them has is a `CONFLICT`.
    Merge,
    /// Deletes the other sets. Clients keep naming them by id, for when they are imported again.
    Replace,
}

/// Names of toolsets.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub struct Imported {
    pub created: Vec<String>,
    pub updated: Vec<String>,
    pub deleted: Vec<String>,
    /// The one that new clients get, if the import changes which that is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_default: Option<String>,
}

impl Change for Import {
    const ORPHANS: Orphans = Orphans::Keep;

    fn apply(self, sets: &mut Toolsets) -> Result<Imported> {
        let incoming =
            read_import(&self.document).map_err(|cause| Self::invalid("document", &cause))?;
        let mut outcome = Imported::default();
        let old_default = sets.for_new_clients().to_owned();
        if self.mode == Some(ImportMode::Replace) {
            let gone = sets.custom.extract_if(.., |set| incoming.get(&set.id).is_none());
            outcome.deleted = gone.map(|set| set.name).collect();
            sets.default_id = None;
        }
        for new in incoming.custom.iter().cloned() {
            let Some(old) = sets.custom.iter_mut().find(|old| old.id == new.id) else {
                outcome.created.push(new.name.clone());
                sets.custom.push(new);
                continue;
            };
            if (&old.name, &old.description, &old.tools)
                != (&new.name, &new.description, &new.tools)
            {
                outcome.updated.push(new.name.clone());
                *old = Toolset { updated_at_ms: later_than(old.updated_at_ms), ..new };
            }
        }
        let default_id = incoming.default_id.filter(|id| sets.get(id).is_some());
        sets.default_id = default_id.or(sets.default_id.take());
        let new_default = sets.get(sets.for_new_clients()).filter(|set| set.id != old_default);
        outcome.new_default = new_default.map(|set| set.name.clone());
        // An id that is another set's name would take over the grants of that name.
        let mut words = incoming.custom.iter().flat_map(|set| [(&set.id, set), (&set.name, set)]);
        let shared = words.find(|(word, set)| sets.is_taken(word, &set.id));
        let shared = shared.map(|(word, _)| format!("`{word}` is one set's id and another's name"));
        match sets.find_conflict().map(|(cause, _)| cause).or(shared) {
            Some(cause) => Err(AdminError::exists("a toolset")
                .hint(format!("{cause}; rename one of the two, or replace"))),
            None => Ok(outcome),
        }
    }
}

/// Goes back to the store as it was before its last change. That can grant again what was revoked.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restore {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub struct Restored {
    pub toolsets: Vec<Toolset>,
    /// Where the store that was replaced is kept.
    pub set_aside: Option<String>,
}

pub(crate) async fn restore(context: &Context, _: Restore) -> Result<Restored> {
    let set_aside = context
        .edit(async |edit| {
            let backup = edit.toolsets_backup().await?;
            let before = context.gateway.setup().definitions.toolsets.clone();
            // Grants of a toolset that the backup lacks are kept, in case it is imported again.
            let mut after = Arc::unwrap_or_clone(backup.value.clone());
            let missing = before.custom.iter().filter(|set| backup.value.get(&set.id).is_none());
            after.custom.extend(missing.cloned());
            let rewrite = GrantRewrite::last(&before, &after, Orphans::Keep);
            with_grants(&edit, rewrite, edit.restore_toolsets(backup)).await
        })
        .await?;
    let toolsets = context.gateway.setup().definitions.toolsets.custom.clone();
    Ok(Restored { toolsets, set_aside: set_aside.map(|path| path.display().to_string()) })
}
