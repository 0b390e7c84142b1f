//! The state of a source's OAuth logins, as operators see it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::now_ms;
use toolcrib_sources::{Health, Supervisor};

use crate::login::Login;
use crate::runtime::Setup;

/// A source's login with OAuth, or one client's own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "SourceLogin")]
pub struct Summary {
    /// Whose own it is, if it is not the source's.
    pub client: Option<String>,
    pub state: State,
    /// Whether a login has begun, and waits for its browser.
    pub pending: bool,
    /// Who issued its tokens.
    pub issuer: Option<String>,
    /// Those that were asked for.
    pub scopes: Vec<String>,
    /// When it was logged in.
    pub since_ms: Option<i64>,
    /// Why the last attempt failed, or the login ended.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "LoginState")]
pub enum State {
    /// Not logged in, and the upstream has not asked for it.
    None,
    /// The upstream refuses to start without one.
    Needed,
    /// A person has logged in.
    Active,
    /// It logs in by itself, with client credentials.
    Machine,
}

pub(super) fn of(setup: &Setup, source: &Supervisor) -> Vec<Summary> {
    let plan = source.plan();
    let summary = |login: &Arc<Login>| {
        let stored = &login.stored;
        let grant = stored.grant.as_ref();
        let instance = source.instances.configured_for(login.client.as_deref().unwrap_or_default());
        let state = match grant {
            _ if login.is_machine() => State::Machine,
            _ if matches!(instance.health(), Health::Failed(failure) if failure.needs_login) => {
                State::Needed
            }
            Some(_) => State::Active,
            None => State::None,
        };
        let attempt = stored.attempt.as_ref();
        Summary {
            client: login.client.clone(),
            state,
            pending: attempt.is_some_and(|attempt| attempt.expires_at_ms > now_ms()),
            issuer: grant.map(|grant| grant.terms.issuer.clone()),
            scopes: grant.map(|grant| grant.terms.scopes.clone()).unwrap_or_default(),
            since_ms: grant.map(|grant| grant.since_ms),
            failure: stored.failure.clone(),
        }
    };
    setup.logins.values().filter(|login| login.source == plan.settings.name).map(summary).collect()
}
