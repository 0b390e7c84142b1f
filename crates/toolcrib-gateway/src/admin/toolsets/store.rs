//! Saves toolsets together with the grants that name them.
//!
//! They are two files, and a crash can fall between any two writes. So a grant by name first becomes
//! one by id, which holds before and after a rename, and only then takes the new name.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use toolcrib_engine::Problem;
use toolcrib_state::config::{ClientSpec, Config, GrantSpec};
use toolcrib_state::definitions::{Edit, Loaded};
use toolcrib_state::toolsets::Toolsets;

use crate::admin::{Call, Context, Result};

/// The params of a method that changes the store. `policy.impact` applies them to a copy.
pub(crate) trait Change: Call + Clone + DeserializeOwned {
    const ORPHANS: Orphans = Orphans::Drop;

    fn apply(self, sets: &mut Toolsets) -> Result<Self::Result>;
}

/// What becomes of the references to a toolset that is gone.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Orphans {
    Drop,
    /// Refer to it by id, so that they apply again if it returns, but not to another toolset of its
    /// name.
    Keep,
}

pub(crate) async fn save<C: Change>(context: &Context, change: C) -> Result<C::Result> {
    let saving = context.edit(async |edit| {
        let mut store = edit.toolsets().await?;
        let before = store.value.clone();
        let mut after = Toolsets::clone(&before);
        let outcome = change.clone().apply(&mut after)?;
        after.default_id = after.default_id.take().filter(|id| after.get(id).is_some());
        let rewrite = GrantRewrite::last(&before, &after, C::ORPHANS);
        with_grants(&edit, rewrite, store.save(after.clone())).await?;
        Ok(outcome)
    });
    saving.await
}

/// Runs `write`, which saves the toolsets, and rewrites the clients' grants to match.
pub(super) async fn with_grants<T>(
    edit: &Edit<'_>,
    last: GrantRewrite<'_>,
    write: impl Future<Output = std::result::Result<T, Problem>>,
) -> Result<T> {
    let GrantRewrite { before, after, .. } = last;
    if before.custom.iter().all(|old| after.get(&old.id).is_some_and(|new| new.name == old.name)) {
        return Ok(write.await?);
    }
    let mut config = edit.config().await?;
    let original = config.value.spec.clients.clone();
    Box::pin(rewrite_grants(&mut config, &original, GrantRewrite { is_last: false, ..last }))
        .await?;
    let written = write.await?;
    Box::pin(rewrite_grants(&mut config, &original, last)).await?;
    Ok(written)
}

async fn rewrite_grants(
    config: &mut Loaded<Config>,
    original: &IndexMap<String, ClientSpec>,
    rewrite: GrantRewrite<'_>,
) -> Result<()> {
    let next = config.preview(|editor| {
        for ((name, now), original) in config.value.spec.clients.iter().zip(original.values()) {
            editor.set_entry("clients", name, now, &rewrite.client(original));
        }
    })?;
    Ok(config.save(next).await?)
}

/// Rewrites references to toolsets: to ids before the toolsets are saved, and to their final form
/// after.
#[derive(Clone, Copy)]
pub(crate) struct GrantRewrite<'a> {
    before: &'a Toolsets,
    after: &'a Toolsets,
    orphans: Orphans,
    is_last: bool,
}

impl<'a> GrantRewrite<'a> {
    pub(crate) fn last(before: &'a Toolsets, after: &'a Toolsets, orphans: Orphans) -> Self {
        Self { before, after, orphans, is_last: true }
    }

    pub(crate) fn client(&self, client: &ClientSpec) -> ClientSpec {
        let rewrite = |list: &Vec<String>, next: fn(&Self, &str) -> Option<String>| {
            list.iter().filter_map(|name| next(self, name).or_else(|| self.orphan(name))).collect()
        };
        let offered = |list| rewrite(list, Self::offered);
        let denied = |list| rewrite(list, Self::denied);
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
                let successor = self.after.find(reference)?;
                (successor.name.to_lowercase() == old.name.to_lowercase())
                    .then(|| reference.to_owned())
            }
        }
    }

    fn orphan(&self, reference: &str) -> Option<String> {
        let id = &self.before.find(reference)?.id;
        (self.orphans == Orphans::Keep && self.after.find(id).is_none()).then(|| id.clone())
    }

    /// A denylist entry survives its toolset, and moves to a new toolset of the same name.
    fn denied(&self, reference: &str) -> Option<String> {
        self.offered(reference).or_else(|| {
            let old = self.before.find(reference)?;
            let denied = if self.is_last { self.after.find(&old.name)? } else { old };
            Some(denied.id.clone())
        })
    }
}
