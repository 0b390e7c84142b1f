//! `source.login`, `source.finishLogin` and `source.logout`. No token is ever shown.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcrib_engine::{Problem, now_ms};
use toolcrib_sources::Supervisor;
use toolcrib_state::config::{SourceKind, check_name, check_source_name};

use super::{AdminError, Code, Context, Patch, Result, sources};
use crate::auth::oauth::Callback;
use crate::login;
use crate::login::{CALLBACK_PATH, Login, Wish};
use crate::runtime::{Gateway, links};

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

pub(super) fn of(gateway: &Gateway, source: &Supervisor) -> Vec<Summary> {
    let (setup, plan) = (gateway.setup(), source.plan());
    let summary = |login: &Arc<Login>| {
        let (stored, grant) = (&login.stored, login.stored.grant.as_ref());
        let instance = source.instances.configured_for(login.client.as_deref().unwrap_or_default());
        let state = match grant {
            _ if login.is_machine() => State::Machine,
            _ if instance.needs_login() => State::Needed,
            Some(_) => State::Active,
            None => State::None,
        };
        Summary {
            client: login.client.clone(),
            state,
            pending: stored.attempt.as_ref().is_some_and(|it| it.expires_at_ms > now_ms()),
            issuer: grant.map(|grant| grant.terms.issuer.clone()),
            scopes: grant.map(|grant| grant.terms.scopes.clone()).unwrap_or_default(),
            since_ms: grant.map(|grant| grant.since_ms),
            failure: stored.failure.clone(),
        }
    };
    setup.logins.values().filter(|it| it.source == plan.settings.name).map(summary).collect()
}

/// Begins a login with OAuth. Whoever opens the URL within 10 minutes lends the source their account.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Begin {
    pub name: String,
    /// Logs in for this client alone, which from now on does not use the source's login.
    pub client: Option<String>,
    /// Asked for beside the usual ones, and beside those that it has.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// Where the browser is sent back to, for a caller that then calls `source.finishLogin`. By
    /// default the gateway's `/sources/callback`.
    pub redirect_url: Option<String>,
    /// `true` has that route send the browser on to the console.
    pub from_console: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Begun {
    /// For a browser.
    pub url: String,
}

pub(super) async fn begin(context: &Context, params: Begin) -> Result<Begun> {
    let Begin { name, client, scopes, redirect_url, from_console } = params;
    if let Some(client) = &client {
        give_own_login(context, &name, client).await?;
    }
    let (gateway, login) = (&context.gateway, existing(context, &name, client.as_deref())?);
    if login.is_machine() {
        let message = format!("source `{name}` logs in by itself, with its client credentials");
        return Err(AdminError::new(Code::InvalidRequest, message));
    }
    let callback = links::base_url(gateway).filter(|_| login.settings.redirect_url.is_none());
    let redirect_url =
        redirect_url.or(callback.map(|url| url + CALLBACK_PATH)).ok_or_else(|| {
            AdminError::new(Code::InvalidRequest, "this login does not come back to the gateway")
                .hint(format!("run `{}`", login.command()))
        })?;
    let (operator, from_console) = (context.operator.name.clone(), from_console == Some(true));
    let begun = login
        .begin(&gateway.definitions, Wish { operator, redirect_url, scopes, from_console })
        .await;
    Ok(Begun { url: begun.map_err(|problem| failure(context, &name, problem))? })
}

/// Writes `oauth = {}` into the client's own settings, unless they have it.
async fn give_own_login(context: &Context, name: &str, client: &str) -> Result<()> {
    let (spec, setup) = (sources::spec_of(context, name)?, context.gateway.setup());
    let clients = &setup.definitions.config.spec.clients;
    if !clients.contains_key(client) {
        return Err(AdminError::not_found("client", client, clients.keys().map(String::as_str)));
    }
    let has_one = spec.clients.get(client).is_some_and(|own| own.oauth.is_some());
    if !has_one && spec.kind() == SourceKind::Http {
        let change = ("clients".to_owned(), json!({client: {"oauth": {}}}));
        let patch = Patch::new([change].into_iter().collect());
        sources::update(
            context,
            sources::Update { name: name.to_owned(), patch, secrets: Vec::new(), revision: None },
        )
        .await?;
    }
    Ok(())
}

/// Finishes a login with the URL that its browser was sent back to.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    pub name: String,
    pub client: Option<String>,
    /// That URL, or its query.
    pub callback: String,
}

pub(super) async fn finish(context: &Context, params: Finish) -> Result<sources::One> {
    let Finish { name, client, callback } = params;
    let login = existing(context, &name, client.as_deref())?;
    let finished = login.finish(&context.gateway.definitions, &Callback::parse(&callback)).await;
    finished.map_err(|problem| failure(context, &name, problem))?;
    sources::status(context, sources::GetStatus { name, wait: None }).await
}

/// Forgets a login, and asks its authorization server to revoke it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logout {
    pub name: String,
    /// Forgets this client's own login. It does not fall back to the source's.
    pub client: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct LoggedOut {
    /// Whether there was one.
    pub removed: bool,
    /// Whether the authorization server confirmed it.
    pub revoked: bool,
}

pub(super) async fn logout(
    context: &Context,
    Logout { name, client }: Logout,
) -> Result<LoggedOut> {
    check_source_name(&name).map_err(AdminError::invalid)?;
    client.iter().try_for_each(|it| check_name("client", it)).map_err(AdminError::invalid)?;
    let leaving = login::Leaving::new(&context.gateway.setup().logins, &name, client.as_deref());
    let done = login::logout(&context.gateway.definitions, leaving).await?;
    Ok(LoggedOut { removed: done.was_stored, revoked: done.is_revoked })
}

fn existing(context: &Context, name: &str, client: Option<&str>) -> Result<Arc<Login>> {
    let plan = sources::existing(context, name)?.plan();
    context.gateway.setup().login(name, client).ok_or_else(|| {
        let own = client.and_then(|client| plan.own.get(client)).unwrap_or(&plan);
        AdminError::invalid(own.problem().cloned().unwrap_or_else(|| {
            Problem::new(format!("source `{name}` takes no login")).hint(
                "it must be enabled, shared or asked with a client, \
                 and have a URL and no `Authorization` header",
            )
        }))
    })
}

/// Servers' words are in it.
fn failure(context: &Context, name: &str, problem: Problem) -> AdminError {
    let message = context.gateway.gate.snapshot().mask().text(&problem.message).into_owned();
    Problem { message, ..problem }.about(&format!("cannot log in to `{name}`")).into()
}
