//! What the gateway tells its entrances when something has changed.

use std::sync::Arc;

use super::Setup;
use crate::stores::Role;

#[derive(Clone, Debug)]
pub(crate) enum Notice {
    /// These clients are now listed other tools, or other definitions.
    ListsChanged(Arc<[Arc<str>]>),
    /// A token of this client is no longer valid, or the client is gone.
    Revoked(Arc<str>),
    Changed(Topic),
}

/// What operators can look at again when it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Toolsets,
    Clients,
    Sources,
    Rules,
    Secrets,
    Workflows,
    Operators,
    Problems,
}

pub(super) fn between(before: &Setup, after: &Setup) -> Vec<Notice> {
    let (was, now) = (&before.definitions, &after.definitions);
    let clients_changed = was.config.spec.clients != now.config.spec.clients
        || !was.tokens_of(Role::Client).eq(now.tokens_of(Role::Client));
    let topics = [
        (Topic::Toolsets, was.toolsets != now.toolsets),
        (Topic::Clients, clients_changed),
        (Topic::Sources, was.config.spec.sources != now.config.spec.sources),
        (Topic::Rules, was.config.spec.rules != now.config.spec.rules),
        (Topic::Secrets, was.secrets != now.secrets),
        (Topic::Operators, before.holders.operators != after.holders.operators),
        (Topic::Problems, before.problems != after.problems),
    ];
    let lost_token = (before.holders.clients.iter())
        .filter(|(token, name)| after.holders.clients.get(token) != Some(name))
        .map(|(_, name)| name.clone());
    let removed =
        was.config.spec.clients.keys().filter(|name| !now.config.spec.clients.contains_key(*name));
    let revoked = lost_token.chain(removed.map(|name| name.as_str().into())).map(Notice::Revoked);
    let changed = topics.into_iter().filter(|(_, changed)| *changed);
    revoked.chain(changed.map(|(topic, _)| Notice::Changed(topic))).collect()
}
