//! A source's `oauth`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Parameters that carry a check, or that another setting gives.
const RESERVED_PARAMS: &[&str] = &[
    "client_id",
    "client_secret",
    "code_challenge",
    "code_challenge_method",
    "grant_type",
    "redirect_uri",
    "resource",
    "response_type",
    "scope",
    "state",
];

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
    /// Another name that the metadata of `issuer` may give as its issuer.
    pub stated_issuer: Option<String>,
    /// `true` logs in although the authorization server does not say that it supports PKCE.
    pub assume_pkce: Option<bool>,
    /// The resource that tokens are requested for. By default the one in the upstream's metadata.
    pub resource: Option<String>,
    /// `false` requests tokens without naming a resource.
    pub send_resource: Option<bool>,
    /// `false` registers a client even where the gateway's client ID metadata document is accepted.
    pub use_client_document: Option<bool>,
    /// Added to the authorization request, or with client credentials to the token request. An
    /// empty value leaves the parameter out.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub extra_params: IndexMap<String, String>,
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
        let base = if is_machine { base.about_server() } else { base };
        // A check that was relaxed for one issuer holds for another.
        let has_other_issuer = own.issuer.is_some() && own.issuer != base.issuer;
        let base = if has_other_issuer {
            Self { stated_issuer: None, assume_pkce: None, send_resource: None, ..base }
        } else {
            base
        };
        // A secret belongs to its client.
        let inherited_secret = base.client_secret.filter(|_| own.client_id.is_none());
        Self {
            grant: own.grant,
            client_id: own.client_id.or(base.client_id),
            client_secret: own.client_secret.or(inherited_secret),
            issuer: own.issuer.or(base.issuer),
            scopes: if own.scopes.is_empty() { base.scopes } else { own.scopes },
            redirect_url: own.redirect_url.or(base.redirect_url),
            stated_issuer: own.stated_issuer.or(base.stated_issuer),
            assume_pkce: own.assume_pkce.or(base.assume_pkce),
            resource: own.resource.or(base.resource),
            send_resource: own.send_resource.or(base.send_resource),
            use_client_document: own.use_client_document.or(base.use_client_document),
            extra_params: base.extra_params.into_iter().chain(own.extra_params).collect(),
        }
    }

    /// Only the settings that describe the server, and choose no account.
    fn about_server(self) -> Self {
        Self {
            grant: None,
            client_id: None,
            client_secret: None,
            scopes: Vec::new(),
            redirect_url: None,
            extra_params: IndexMap::new(),
            ..self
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
        } else if self.stated_issuer.is_some() && self.issuer.is_none() {
            // Otherwise the upstream could name any server that claims to be that issuer.
            Some("`oauth.stated_issuer` needs `oauth.issuer`, where its metadata is found")
        } else if self.resource.as_deref().is_some_and(|resource| resource.trim().is_empty()) {
            Some("`oauth.resource` must not be empty; to send none, set `oauth.send_resource`")
        } else if self.extra_params.keys().any(|name| RESERVED_PARAMS.contains(&name.as_str())) {
            Some(
                "`oauth.extra_params` cannot set a parameter that toolcrib sets, such as `scope`, \
                 `resource` or `state`",
            )
        } else {
            None
        }
    }
}
