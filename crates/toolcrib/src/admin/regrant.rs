//! Saves toolsets together with the grants that name them.
//!
//! They are two files, and a crash can fall between any two writes. So a grant by name first becomes
//! one by id, which holds before and after a rename, and only then takes the new name.

use super::Result;
use crate::config::{ClientSpec, Config, GrantSpec};
use crate::gateway::{Edit, Found};
use crate::stores::toolsets::Toolsets;

pub(super) async fn save(
    edit: Edit<'_>,
    mut store: Found<Toolsets>,
    mut after: Toolsets,
) -> Result<()> {
    after.default_id = after.default_id.take().filter(|id| after.get(id).is_some());
    let before = store.value.clone();
    if before.custom.iter().all(|old| after.get(&old.id).is_some_and(|new| new.name == old.name)) {
        store.save(after).await?;
        return Ok(edit.apply().await?);
    }

    let mut config = edit.config().await?;
    let original = config.value.spec.clients.clone();
    for is_last_step in [false, true] {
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
        regrant(&mut config, original.iter().map(|(name, client)| (name, grant(client)))).await?;
        if !is_last_step {
            store.save(after.clone()).await?;
        }
    }
    Ok(edit.apply().await?)
}

async fn regrant(
    config: &mut Found<Config>,
    grants: impl Iterator<Item = (&String, GrantSpec)>,
) -> Result<()> {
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
