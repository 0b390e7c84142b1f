//! Saves toolsets together with the grants that name them.
//!
//! They are two files, and a crash can fall between any two writes. So a grant by name first becomes
//! one by id, which holds before and after a rename, and only then takes the new name.

use std::path::PathBuf;

use super::{Context, Result};
use crate::config::{ClientSpec, Config, GrantSpec};
use crate::gateway::{Edit, Found};
use crate::problem::Problem;
use crate::stores::toolsets::Toolsets;

pub(super) async fn save(
    edit: Edit<'_>,
    mut store: Found<Toolsets>,
    mut after: Toolsets,
) -> Result<()> {
    after.default_id = after.default_id.take().filter(|id| after.get(id).is_some());
    let before = store.value.clone();
    follow(&edit, &before, &after, store.save(after.clone())).await?;
    Ok(edit.apply().await?)
}

/// Goes back to the backup, and gives where the store so far was set aside.
pub(super) async fn restore(context: &Context) -> Result<Option<PathBuf>> {
    let edit = context.gateway.edit().await?;
    let backup = edit.toolsets_backup().await?;
    let before = context.gateway.setup().definitions.toolsets.clone();
    // A set that the backup lacks keeps its grants, for when it is imported again.
    let mut after = backup.value.clone();
    after
        .custom
        .extend(before.custom.iter().filter(|it| backup.value.get(&it.id).is_none()).cloned());
    let set_aside = follow(&edit, &before, &after, edit.restore_toolsets(backup)).await?;
    edit.apply().await?;
    Ok(set_aside)
}

/// Runs `write`, which changes the store from `before` to `after`, and has the grants follow.
async fn follow<T>(
    edit: &Edit<'_>,
    before: &Toolsets,
    after: &Toolsets,
    write: impl Future<Output = std::result::Result<T, Problem>>,
) -> Result<T> {
    if before.custom.iter().all(|old| after.get(&old.id).is_some_and(|new| new.name == old.name)) {
        return Ok(write.await?);
    }
    let mut config = edit.config().await?;
    let original = config.value.spec.clients.clone();
    let grants = |is_last_step: bool| {
        let renamed = |reference: &String| {
            let Some(old) = before.find(reference) else { return Some(reference.clone()) };
            match after.get(&old.id) {
                Some(new) if *reference == old.id || new.name == old.name => {
                    Some(reference.clone())
                }
                Some(new) => Some(if is_last_step { new.name.clone() } else { new.id.clone() }),
                // An import can replace a set with another of the same name.
                None => after.find(reference).map(|_| reference.clone()),
            }
        };
        let grant =
            |client: &ClientSpec| GrantSpec(client.granted().iter().filter_map(renamed).collect());
        original.iter().map(|(name, client)| (name, grant(client))).collect()
    };
    regrant(&mut config, grants(false)).await?;
    let written = write.await?;
    regrant(&mut config, grants(true)).await?;
    Ok(written)
}

async fn regrant(config: &mut Found<Config>, grants: Vec<(&String, GrantSpec)>) -> Result<()> {
    let next = config.preview(|editor| {
        for (name, grant) in grants {
            if let Some(old) =
                config.value.spec.clients.get(name).filter(|old| old.granted() != grant.0)
            {
                editor.set_entry(
                    "clients",
                    name,
                    old,
                    &ClientSpec { toolsets: Some(grant), ..old.clone() },
                );
            }
        }
    })?;
    Ok(config.save(next).await?)
}
