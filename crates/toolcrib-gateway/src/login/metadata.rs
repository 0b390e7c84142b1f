//! Fetches and checks what an authorization server says of itself (RFC 8414).

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use toolcrib_engine::Problem;
use url::Url;

use super::Login;
use super::requests::{self, at, origin, path, quote};

const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";
const OPENID_METADATA: &str = "/.well-known/openid-configuration";

/// Its endpoints have been checked.
#[derive(Default, Deserialize)]
pub(super) struct ServerMetadata {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    #[serde(default, deserialize_with = "flag")]
    pub authorization_response_iss_parameter_supported: bool,
    #[serde(default, deserialize_with = "flag")]
    pub client_id_metadata_document_supported: bool,
    /// Only Entra has it.
    pub cloud_instance_name: Option<String>,
}

fn flag<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    Value::deserialize(value).map(|value| value == true || value == "true")
}

pub(super) fn supports(list: Option<&Vec<String>>, item: &str) -> bool {
    list.is_some_and(|list| list.iter().any(|listed| listed == item))
}

impl Login {
    pub(super) async fn server_metadata(&self, issuer: &Url) -> Result<ServerMetadata, Problem> {
        let tenant = path(issuer);
        let mut urls = vec![
            at(issuer, &format!("{SERVER_METADATA}{tenant}")),
            at(issuer, &format!("{OPENID_METADATA}{tenant}")),
        ];
        if !tenant.is_empty() {
            let appended = |name| at(issuer, &format!("{tenant}{name}"));
            urls.extend([OPENID_METADATA, SERVER_METADATA].map(appended));
        }
        let Some(server) = requests::first_document::<ServerMetadata>(urls).await? else {
            return self.default_metadata(issuer);
        };
        self.check_stated_issuer(issuer, &server.issuer)?;
        server.with_checked_endpoints(issuer)
    }

    /// The revision of 2025-03-26 let a server do without metadata.
    fn default_metadata(&self, issuer: &Url) -> Result<ServerMetadata, Problem> {
        if !self.is_machine() && self.settings.assume_pkce != Some(true) {
            let missing = Problem::new(format!("{} publishes no OAuth metadata", origin(issuer)));
            return Err(missing.hint(
                "if the server takes a key instead, put that in the source's headers; if it has \
                 OAuth with PKCE at /authorize and /token, set `oauth.assume_pkce` to true",
            ));
        }
        Ok(ServerMetadata {
            issuer: issuer.as_str().trim_end_matches('/').to_owned(),
            authorization_endpoint: Some(at(issuer, "/authorize").into()),
            token_endpoint: at(issuer, "/token").into(),
            registration_endpoint: Some(at(issuer, "/register").into()),
            ..ServerMetadata::default()
        })
    }

    /// A server that claims another's name could be given that server's codes and secrets.
    fn check_stated_issuer(&self, issuer: &Url, stated: &str) -> Result<(), Problem> {
        let is_itself = |url: Url| url.origin() == issuer.origin() && path(&url) == path(issuer);
        let is_accepted =
            |accepted: &String| accepted.trim_end_matches('/') == stated.trim_end_matches('/');
        if Url::parse(stated).is_ok_and(is_itself)
            || self.settings.stated_issuer.as_ref().is_some_and(is_accepted)
        {
            return Ok(());
        }
        let issuer = quote(issuer.as_str());
        let stated = quote(stated);
        let message = format!("the metadata of `{issuer}` is that of another issuer, `{stated}`");
        Err(Problem::new(message).hint(format!(
            "if both are the same provider, set `oauth.issuer` to `{issuer}` and \
             `oauth.stated_issuer` to `{stated}`"
        )))
    }
}

impl ServerMetadata {
    fn with_checked_endpoints(mut self, issuer: &Url) -> Result<Self, Problem> {
        // A login can do without revocation.
        self.revocation_endpoint.take_if(|url| requests::referred_url(issuer, url).is_err());
        self.registration_endpoint.take_if(|url| url.is_empty());
        let optional = [&self.authorization_endpoint, &self.registration_endpoint];
        for endpoint in optional.into_iter().flatten().chain([&self.token_endpoint]) {
            requests::referred_url(issuer, endpoint)?;
        }
        Ok(self)
    }
}
