//! A source's `oauth`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How toolcrib logs in to an upstream. Most need none of this.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "OAuthSettings")]
pub struct OAuthSpec {
    /// Default `authorization_code`.
    pub grant: Option<OAuthGrant>,
    /// A client that is registered already. Without it, toolcrib registers itself.
    pub client_id: Option<String>,
    /// That client's secret, normally a reference.
    pub client_secret: Option<String>,
    /// The authorization server. By default the first that the upstream names.
    pub issuer: Option<String>,
    /// By default those that the upstream asks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// A loopback URL that the client is registered with. `toolcrib source login` listens there.
    pub redirect_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OAuthGrant {
    /// A person logs in, in a browser.
    AuthorizationCode,
    /// toolcrib logs in by itself, with `client_id` and `client_secret`.
    ClientCredentials,
}

impl OAuthSpec {
    /// These settings, with `base` filling in what they leave unset.
    pub(super) fn with_defaults(&self, base: Self) -> Self {
        let own = self.clone();
        // A client's own login must not inherit the source's client credentials.
        let is_machine = base.grant == Some(OAuthGrant::ClientCredentials);
        let base = if is_machine { Self { issuer: base.issuer, ..Self::default() } } else { base };
        // A secret belongs to its client.
        let inherited_secret = base.client_secret.filter(|_| own.client_id.is_none());
        Self {
            grant: own.grant,
            client_id: own.client_id.or(base.client_id),
            client_secret: own.client_secret.or(inherited_secret),
            issuer: own.issuer.or(base.issuer),
            scopes: if own.scopes.is_empty() { base.scopes } else { own.scopes },
            redirect_url: own.redirect_url.or(base.redirect_url),
        }
    }

    /// What is wrong with them, if anything.
    pub fn error(&self) -> Option<&'static str> {
        let is_local = |url: &str| {
            let url =
                toolcrib_engine::parse_url(url).ok().filter(|url| url.scheme_str() == Some("http"));
            url.is_some_and(|url| url.host().is_some_and(toolcrib_http::is_loopback))
        };
        if self.client_secret.is_some() && self.client_id.is_none() {
            Some("`oauth.client_secret` needs `oauth.client_id`")
        } else if self.grant == Some(OAuthGrant::ClientCredentials) && self.client_secret.is_none()
        {
            Some("client credentials need `oauth.client_id` and `oauth.client_secret`")
        } else if self.redirect_url.as_deref().is_some_and(|url| !is_local(url)) {
            Some("`oauth.redirect_url` must be on loopback, like http://localhost:8080/callback")
        } else {
            None
        }
    }
}
