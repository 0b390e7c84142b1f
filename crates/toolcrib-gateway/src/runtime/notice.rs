//! What the gateway tells its endpoints when something has changed.

use std::sync::Arc;

use toolcrib_mcp::ListKind;
use toolcrib_state::definitions::Definitions;
use toolcrib_state::tokens::Role;

use super::Setup;

#[derive(Clone, Debug)]
pub(crate) enum Notice {
    /// These clients now have another list of this kind.
    ListsChanged(ListKind, Arc<[Arc<str>]>),
    /// A token of this client is no longer valid, or the client is gone or has other users.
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
    let sources_changed = was.config.spec.sources != now.config.spec.sources
        || !was.secrets.logins().eq(now.secrets.logins());
    let topics = [
        (Topic::Toolsets, was.toolsets != now.toolsets),
        (Topic::Clients, clients_changed),
        (Topic::Sources, sources_changed),
        (Topic::Rules, was.config.spec.rules != now.config.spec.rules),
        (Topic::Secrets, was.secrets != now.secrets),
        (Topic::Operators, before.tokens.operators != after.tokens.operators),
        (Topic::Problems, before.problems != after.problems),
    ];
    let lost_token = (before.tokens.clients.iter())
        .filter(|(token, name)| after.tokens.clients.get(token) != Some(name))
        .map(|(_, name)| name.clone());
    let reassigned =
        was.config.spec.clients.keys().filter(|name| identity(was, name) != identity(now, name));
    let revoked =
        lost_token.chain(reassigned.map(|name| name.as_str().into())).map(Notice::Revoked);
    let changed = topics.into_iter().filter(|(_, changed)| *changed);
    revoked.chain(changed.map(|(topic, _)| Notice::Changed(topic))).collect()
}

/// The owner, issuer and claims of `client`. With its token, they decide who can use it.
fn identity<'a>(definitions: &'a Definitions, client: &str) -> Option<impl PartialEq + use<'a>> {
    let config = &definitions.config.spec;
    let client = config.clients.get(client)?;
    let issuer = config.identity.as_ref().map(|identity| identity.issuer.as_str());
    Some((&client.owner, issuer.zip(client.claims.as_ref())))
}
