//! Saves toolsets together with the grants that name them.
//!
//! They are two files, and a crash can fall between any two writes. So a grant by name first becomes
//! one by id, which holds before and after a rename, and only then takes the new name.

use std::path::PathBuf;

use indexmap::IndexMap;
use toolcrib_engine::Problem;
use toolcrib_state::config::{ClientSpec, Config, GrantSpec};
use toolcrib_state::definitions::{Edit, Loaded};
use toolcrib_state::toolsets::Toolsets;

use super::{Context, Result};

/// The params of a method that changes the store. `policy.impact` applies them to a copy.
pub(super) trait Change {
    type Outcome;
    const ORPHANS: Orphans = Orphans::Drop;

    fn apply(self, sets: &mut Toolsets) -> Result<Self::Outcome>;
}

/// What becomes of the references to a toolset that is gone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Orphans {
    Drop,
    /// By its id, so that they hold again when it is back, and not for another set of its name.
    Keep,
}

pub(super) async fn save<C: Change>(context: &Context, change: C) -> Result<C::Outcome> {
    let edit = context.gateway.definitions.edit().await?;
    let mut store = edit.toolsets().await?;
    let (before, mut after) = (store.value.clone(), store.value.clone());
    let outcome = change.apply(&mut after)?;
    after.default_id = after.default_id.take().filter(|id| after.get(id).is_some());
    follow(&edit, Step::last(&before, &after, C::ORPHANS), store.save(after.clone())).await?;
    edit.apply().await?;
    Ok(outcome)
}

/// Goes back to the backup, and gives where the store so far was set aside.
pub(super) async fn restore(context: &Context) -> Result<Option<PathBuf>> {
    let edit = context.gateway.definitions.edit().await?;
    let backup = edit.toolsets_backup().await?;
    let before = context.gateway.setup().definitions.toolsets.clone();
    // A set that the backup lacks keeps its grants, for when it is imported again.
    let mut after = backup.value.clone();
    after
        .custom
        .extend(before.custom.iter().filter(|it| backup.value.get(&it.id).is_none()).cloned());
    let set_aside =
        follow(&edit, Step::last(&before, &after, Orphans::Keep), edit.restore_toolsets(backup))
            .await?;
    edit.apply().await?;
    Ok(set_aside)
}

/// Runs `write`, which changes the store, and has the grants follow.
async fn follow<T>(
    edit: &Edit<'_>,
    last: Step<'_>,
    write: impl Future<Output = std::result::Result<T, Problem>>,
) -> Result<T> {
    let Step { before, after, .. } = last;
    if before.custom.iter().all(|old| after.get(&old.id).is_some_and(|new| new.name == old.name)) {
        return Ok(write.await?);
    }
    let mut config = edit.config().await?;
    let original = config.value.spec.clients.clone();
    Box::pin(regrant(&mut config, &original, Step { is_last: false, ..last })).await?;
    let written = write.await?;
    Box::pin(regrant(&mut config, &original, last)).await?;
    Ok(written)
}

async fn regrant(
    config: &mut Loaded<Config>,
    original: &IndexMap<String, ClientSpec>,
    step: Step<'_>,
) -> Result<()> {
    let next = config.preview(|editor| {
        for ((name, now), original) in config.value.spec.clients.iter().zip(original.values()) {
            editor.set_entry("clients", name, now, &step.client(original));
        }
    })?;
    Ok(config.save(next).await?)
}

/// What references to toolsets become: before the store is written, or at last.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    before: &'a Toolsets,
    after: &'a Toolsets,
    orphans: Orphans,
    is_last: bool,
}

impl<'a> Step<'a> {
    pub(super) fn last(before: &'a Toolsets, after: &'a Toolsets, orphans: Orphans) -> Self {
        Self { before, after, orphans, is_last: true }
    }

    pub(super) fn client(&self, client: &ClientSpec) -> ClientSpec {
        let follow = |list: &Vec<String>, next: fn(&Self, &str) -> Option<String>| {
            list.iter().filter_map(|it| next(self, it).or_else(|| self.orphan(it))).collect()
        };
        let offered = |list| follow(list, Self::offered);
        let denied = |list| follow(list, Self::denied);
        ClientSpec {
            toolsets: client.toolsets.as_ref().map(|grant| GrantSpec(offered(&grant.0))),
            allowlist: client.allowlist.as_ref().map(offered),
            denylist: client.denylist.as_ref().map(denied),
            ..client.clone()
        }
    }

    fn offered(&self, reference: &str) -> Option<String> {
        let Some(old) = self.before.find(reference) else { return Some(reference.to_owned()) };
        match self.after.get(&old.id) {
            Some(new) if reference == old.id || new.name == old.name => Some(reference.to_owned()),
            Some(new) => Some(if self.is_last { new.name.clone() } else { new.id.clone() }),
            // An import can replace a set with another of the same name.
            None => {
                let heir = self.after.find(reference)?;
                (heir.name.to_lowercase() == old.name.to_lowercase()).then(|| reference.to_owned())
            }
        }
    }

    fn orphan(&self, reference: &str) -> Option<String> {
        let id = &self.before.find(reference)?.id;
        (self.orphans == Orphans::Keep && self.after.find(id).is_none()).then(|| id.clone())
    }

    /// A denial outlasts its set, and passes to another that takes the name.
    fn denied(&self, reference: &str) -> Option<String> {
        self.offered(reference).or_else(|| {
            let old = self.before.find(reference)?;
            let denied = if self.is_last { self.after.find(&old.name)? } else { old };
            Some(denied.id.clone())
        })
    }
}
