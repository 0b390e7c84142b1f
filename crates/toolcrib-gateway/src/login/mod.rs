//! Logs in to upstreams that want OAuth, and keeps their tokens fresh. Never sees a caller's token.
//!
//! A login is one secret, so it is stored, shared between nodes and masked like any other. Each
//! change checks that secret again, so tokens that arrive late undo no logout or newer login.

mod challenge;
mod discovery;
mod flow;
mod metadata;
mod providers;
mod registration;
mod renewal;
mod requests;
mod stored;
mod token_requests;

use std::sync::Arc;

pub(crate) use flow::LoginRequest;
pub use flow::{ATTEMPT_TTL, CALLBACK_PATH};
use http::{HeaderMap, Uri};
pub(crate) use registration::{DOCUMENT_PATH, client_document};
pub(crate) use renewal::{LoginHost, Renewer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use stored::{Attempt, StoredLogin, credentials_in};
use toolcrib_engine::{Problem, digest};
use toolcrib_json::Json;
use toolcrib_state::config::{LOGIN_PREFIX, OAuthGrant, OAuthSpec, Secrets};
use toolcrib_state::definitions::LiveDefinitions;

use self::stored::Grant;

/// Keyed by identity. Every source that could take a login has one, even if it is not logged in.
pub(crate) type Logins = indexmap::IndexMap<String, Arc<Login>>;

/// How one source, or one client's connection to it, logs in. It holds credentials, so it has no
/// `Debug`.
pub struct Login {
    pub source: String,
    /// The client that it belongs to, or `None` for the source's shared login.
    pub client: Option<String>,
    /// Differs with the URL, the settings and each new login, but not with a renewed token. A
    /// connection serves one identity.
    pub identity: String,
    /// As it was when the definitions were read.
    pub(crate) stored: StoredLogin,
    url: Uri,
    headers: HeaderMap,
    /// With references expanded.
    pub settings: OAuthSpec,
}

impl Login {
    pub fn new(
        (source, client): (&str, Option<&str>),
        (url, headers): (Uri, HeaderMap),
        settings: OAuthSpec,
        secrets: &Secrets,
    ) -> Result<Arc<Self>, Problem> {
        let (source, client) = (source.to_owned(), client.map(str::to_owned));
        let (identity, stored) = Default::default();
        let mut login = Self { source, client, identity, stored, url, headers, settings };
        login.stored = login.read(secrets)?;
        if login.client.is_some() && login.stored.issuer.is_none() {
            // It can have the source's configured client, and so is held to the same issuer.
            let shared = secrets.login(&secret_name(&login.source, None));
            login.stored.issuer = shared.and_then(|text| StoredLogin::parse(text).ok()?.issuer);
        }
        // With client credentials, each new token is a new grant, which must not change the
        // identity.
        let grant = login.stored.grant.as_ref().filter(|_| !login.is_machine());
        login.identity = digest(&[
            &login.secret_name(),
            &login.binding(),
            Json::of(&login.settings).as_str(),
            grant.map_or("", |grant| &grant.id),
        ]);
        Ok(Arc::new(login))
    }

    pub(crate) fn is_machine(&self) -> bool {
        self.settings.grant == Some(OAuthGrant::ClientCredentials)
    }

    pub fn command(&self) -> String {
        self.source_command("login")
    }

    fn source_command(&self, action: &str) -> String {
        let client = self.client.as_ref().map(|client| format!(" --client {client}"));
        format!("toolcrib source {action} {}{}", self.source, client.unwrap_or_default())
    }

    fn secret_name(&self) -> String {
        secret_name(&self.source, self.client.as_deref())
    }

    /// What stored tokens must have been issued for. Any others count as absent.
    fn binding(&self) -> String {
        let machine = self.is_machine().then(|| Json::of(&self.settings));
        digest(&[&self.url.to_string(), machine.as_ref().map_or("", Json::as_str)])
    }

    fn read(&self, secrets: &Secrets) -> Result<StoredLogin, Problem> {
        let hint = || format!("forget it with `{}`", self.source_command("logout"));
        StoredLogin::read(secrets.login(&self.secret_name()), self.binding())
            .map_err(|problem| problem.hint(hint()))
    }

    /// Edits the stored login and applies the result, so that new tokens are masked.
    async fn change<T>(
        &self,
        definitions: &LiveDefinitions,
        change: impl Fn(&mut StoredLogin) -> T,
    ) -> Result<T, Problem> {
        let edited = definitions.edit(async |edit| {
            let mut secrets = edit.secrets().await?;
            let before = self.read(&secrets.value)?;
            let mut after = before.clone();
            let outcome = change(&mut after);
            if after != before {
                secrets.set(&self.secret_name(), Some(Json::of(&after).as_str())).await?;
            }
            Ok(outcome)
        });
        edited.await
    }

    /// Revokes `grant`, which came too late to be stored. Beside a newer grant it does not, since
    /// some providers would end that too.
    async fn discard(&self, definitions: &LiveDefinitions, grant: &Grant) -> Result<(), Problem> {
        if self.change(definitions, |stored| stored.grant.is_none()).await? {
            grant.terms.revoke(&self.settings, &grant.tokens).await;
        }
        Ok(())
    }
}

/// The source's login, or with `client` that client's own.
pub fn find<'a>(logins: &'a Logins, source: &str, client: Option<&str>) -> Option<&'a Arc<Login>> {
    logins.values().find(|login| login.source == source && login.client.as_deref() == client)
}

/// Neither name can hold a colon.
fn secret_name(source: &str, client: Option<&str>) -> String {
    let client = client.map(|client| format!(":{client}"));
    format!("{LOGIN_PREFIX}{source}{}", client.unwrap_or_default())
}

/// A login to be ended, with the settings that revoking it needs even once its source is gone.
pub(crate) struct LogoutTarget {
    secret_name: String,
    settings: OAuthSpec,
}

impl LogoutTarget {
    pub(crate) fn new(logins: &Logins, source: &str, client: Option<&str>) -> Self {
        let settings = find(logins, source, client).map(|login| login.settings.clone());
        Self { secret_name: secret_name(source, client), settings: settings.unwrap_or_default() }
    }

    /// The stored logins that `matches` picks by their source and client.
    pub(crate) fn all(
        logins: &Logins,
        secrets: &Secrets,
        matches: impl Fn(&str, Option<&str>) -> bool,
    ) -> Vec<Self> {
        let names = secrets.logins().map(|(name, _)| name);
        names
            .filter_map(|name| name.strip_prefix(LOGIN_PREFIX))
            .map(|owner| owner.split_once(':').map_or((owner, None), |pair| (pair.0, Some(pair.1))))
            .filter(|(source, client)| matches(source, *client))
            .map(|(source, client)| Self::new(logins, source, client))
            .collect()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct LoggedOut {
    /// Whether there was one.
    pub removed: bool,
    /// Whether the authorization server confirmed it.
    pub revoked: bool,
}

/// Forgets a login, even one that cannot be read or that no source uses any more, and then asks its
/// authorization server to revoke it.
pub(crate) async fn logout(
    definitions: &LiveDefinitions,
    LogoutTarget { secret_name: name, settings }: LogoutTarget,
) -> Result<LoggedOut, Problem> {
    let forgotten = definitions.edit(async |edit| {
        let mut secrets = edit.secrets().await?;
        let text = secrets.value.login(&name).map(str::to_owned);
        if text.is_some() {
            secrets.set(&name, None).await?;
        }
        Ok::<_, Problem>(text)
    });
    let Some(text) = forgotten.await? else {
        return Ok(LoggedOut { removed: false, revoked: false });
    };
    let revoked = match StoredLogin::parse(&text).ok().and_then(|stored| stored.grant) {
        Some(grant) => grant.terms.revoke(&settings, &grant.tokens).await.is_some(),
        None => false,
    };
    Ok(LoggedOut { removed: true, revoked })
}
