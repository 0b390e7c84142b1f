//! `source.login`, `source.finishLogin` and `source.logout`. No token is ever shown.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolcrib_engine::Problem;
use toolcrib_state::config::{SourceKind, check_name, check_source_name};

use crate::admin::{AdminError, Code, Context, Patch, Result, clients, sources};
use crate::auth::oauth::Callback;
use crate::login::{self, CALLBACK_PATH, LoggedOut, Login, LoginRequest, LogoutTarget};
use crate::runtime::links;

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

pub(crate) async fn begin(context: &Context, params: Begin) -> Result<Begun> {
    let Begin { name, client, scopes, redirect_url, from_console } = params;
    if let Some(client) = &client {
        give_own_login(context, &name, client).await?;
    }
    let gateway = &context.gateway;
    let login = existing(context, &name, client.as_deref())?;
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
    let operator = context.operator.clone();
    let request =
        LoginRequest { operator, redirect_url, scopes, from_console: from_console == Some(true) };
    let begun = login.begin(&gateway.definitions, request).await;
    Ok(Begun { url: begun.map_err(|problem| failure(context, &name, problem))? })
}

/// Writes `oauth = {}` into the client's own settings, unless they have it.
async fn give_own_login(context: &Context, name: &str, client: &str) -> Result<()> {
    let config = &context.gateway.setup().definitions.config;
    let spec = sources::spec_of(config, name)?;
    clients::existing(config, client)?;
    let has_one = spec.clients.get(client).is_some_and(|own| own.oauth.is_some());
    if !has_one && spec.kind() == SourceKind::Http {
        let patch = Patch::new(&json!({"clients": {client: {"oauth": {}}}}));
        let name = name.to_owned();
        let update = sources::Update { name, patch, secrets: Vec::new(), revision: None };
        sources::update(context, update).await?;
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

pub(crate) async fn finish(context: &Context, params: Finish) -> Result<sources::One> {
    let Finish { name, client, callback } = params;
    let login = existing(context, &name, client.as_deref())?;
    let finished = login.finish(&context.gateway.definitions, &Callback::parse(&callback)).await;
    finished.map_err(|problem| failure(context, &name, problem))?;
    sources::one(context, &name)
}

/// Forgets a login, and asks its authorization server to revoke it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logout {
    pub name: String,
    /// Forgets this client's own login. It does not fall back to the source's.
    pub client: Option<String>,
}

pub(crate) async fn logout(context: &Context, params: Logout) -> Result<LoggedOut> {
    let Logout { name, client } = params;
    check_source_name(&name).map_err(AdminError::invalid)?;
    if let Some(client) = &client {
        check_name("client", client).map_err(AdminError::invalid)?;
    }
    let target = LogoutTarget::new(&context.gateway.setup().logins, &name, client.as_deref());
    Ok(login::logout(&context.gateway.definitions, target).await?)
}

fn existing(context: &Context, name: &str, client: Option<&str>) -> Result<Arc<Login>> {
    let plan = sources::existing(context, name)?.plan();
    login::find(&context.gateway.setup().logins, name, client).cloned().ok_or_else(|| {
        let own = client.and_then(|client| plan.own.get(client)).unwrap_or(&plan);
        AdminError::invalid(own.problem().cloned().unwrap_or_else(|| {
            Problem::new(format!("source `{name}` takes no login")).hint(
                "it must be enabled, shared or asked with a client, \
                 and have a URL and no `Authorization` header",
            )
        }))
    })
}

/// Masks the message, which can quote a server.
fn failure(context: &Context, name: &str, problem: Problem) -> AdminError {
    let message = context.mask().text(&problem.message).into_owned();
    Problem { message, ..problem }.about(&format!("cannot log in to `{name}`")).into()
}
