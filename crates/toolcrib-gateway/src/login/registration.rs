//! Gets toolcrib a client id at an authorization server.

use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use serde_json::{Value, json};
use toolcrib_engine::Problem;
use url::Url;

use super::discovery::Discovery;
use super::metadata::{ServerMetadata, supports};
use super::requests::{self, JSON, quote};
use super::stored::Client;
use super::{CALLBACK_PATH, Login};
use crate::auth::oauth::parse_json;

/// Where a gateway serves its [`client_document`].
pub(crate) const DOCUMENT_PATH: &str = "/sources/client.json";

const PUBLIC: &str = "none";
const IN_HEADER: &str = "client_secret_basic";
const IN_BODY: &str = "client_secret_post";

/// Describes the gateway at `public_url`, to an authorization server that is given the document's
/// URL for a client id.
pub(crate) fn client_document(public_url: &str) -> Value {
    let id = format!("{public_url}{DOCUMENT_PATH}");
    description(&format!("{public_url}{CALLBACK_PATH}"), PUBLIC, ("client_id", Some(id)))
}

fn description(redirect_url: &str, method: &str, (key, value): (&str, Option<String>)) -> Value {
    let is_local = Url::parse(redirect_url).is_ok_and(|url| requests::is_loopback(&url));
    let mut description = json!({
        "client_name": "toolcrib",
        "application_type": if is_local { "native" } else { "web" },
        "redirect_uris": [redirect_url],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if let Some((fields, value)) = description.as_object_mut().zip(value) {
        fields.insert(key.to_owned(), value.into());
    }
    description
}

impl Login {
    /// The client of the config, if it names one.
    pub(super) fn configured_client(&self, server: &ServerMetadata) -> Option<Client> {
        let methods = server.token_endpoint_auth_methods_supported.as_ref();
        let sends_secret_in_body = supports(methods, IN_BODY) && !supports(methods, IN_HEADER);
        Some(Client { id: self.settings.client_id.clone()?, secret: None, sends_secret_in_body })
    }

    /// In the specification's order: a configured client, the client metadata document, and dynamic
    /// registration.
    pub(super) async fn client(
        &self,
        discovery: &Discovery,
        redirect_url: &str,
    ) -> Result<Client, Problem> {
        let server = &discovery.server;
        if let Some(client) = self.configured_client(server) {
            return Ok(client);
        }
        if let Some(id) = self.document_url(server, redirect_url) {
            return Ok(Client { id, secret: None, sends_secret_in_body: false });
        }
        let registered = match &server.registration_endpoint {
            Some(endpoint) => register(endpoint, discovery, redirect_url).await,
            None => Err(Problem::new(format!("`{}` registers no clients", quote(&server.issuer)))),
        };
        registered.map_err(|problem| {
            problem.hint(format!(
                "register a client for {redirect_url} there, and set `oauth.client_id` and, if it \
                 has one, `oauth.client_secret`"
            ))
        })
    }

    /// Where the gateway's [`client_document`] is, if `server` can use it.
    fn document_url(&self, server: &ServerMetadata, redirect_url: &str) -> Option<String> {
        let public_url = redirect_url.strip_suffix(CALLBACK_PATH)?;
        // A remote server cannot fetch it from this machine.
        let is_reachable = public_url.starts_with("https://")
            && Url::parse(&server.token_endpoint)
                .is_ok_and(|remote| requests::referred_url(&remote, public_url).is_ok());
        let methods = server.token_endpoint_auth_methods_supported.as_ref();
        let registers_secrets_only = server.registration_endpoint.is_some()
            && methods.is_some()
            && !supports(methods, PUBLIC);
        let is_usable = server.client_id_metadata_document_supported
            && self.settings.use_client_document != Some(false)
            && is_reachable
            && !registers_secrets_only;
        is_usable.then(|| format!("{public_url}{DOCUMENT_PATH}"))
    }
}

/// RFC 7591
async fn register(
    endpoint: &str,
    discovery: &Discovery,
    redirect_url: &str,
) -> Result<Client, Problem> {
    #[derive(Default, Deserialize)]
    struct Registration {
        client_id: Option<String>,
        client_secret: Option<String>,
        token_endpoint_auth_method: Option<String>,
        error: Option<String>,
        error_description: Option<String>,
    }

    let Discovery { server, scopes, .. } = discovery;
    let methods = server.token_endpoint_auth_methods_supported.as_ref();
    let method = [PUBLIC, IN_HEADER, IN_BODY].into_iter().find(|method| supports(methods, method));
    let method = method.unwrap_or(PUBLIC);
    // Some grant only the scopes that were registered, and others register only those they list.
    let known = server.scopes_supported.as_ref();
    let may_name =
        !scopes.is_empty() && scopes.iter().all(|scope| known.is_none() || supports(known, scope));
    let body = description(redirect_url, method, ("scope", may_name.then(|| scopes.join(" "))));

    let request = Request::post(endpoint).header(ACCEPT, JSON).header(CONTENT_TYPE, JSON);
    let response = requests::send(request.body(body.to_string())).await?;
    let registration: Registration = parse_json(response.body()).unwrap_or_default();
    let Some(id) = registration.client_id.filter(|_| response.status().is_success()) else {
        let why = registration.error_description.or(registration.error);
        let why = why.map_or_else(|| format!("HTTP {}", response.status()), |why| quote(&why));
        return Err(Problem::new(format!("the authorization server registered no client: {why}")));
    };
    let method = registration.token_endpoint_auth_method.as_deref().unwrap_or(method);
    let secret = registration.client_secret.filter(|secret| !secret.is_empty());
    Ok(Client { id, secret, sends_secret_in_body: method != IN_HEADER })
}
