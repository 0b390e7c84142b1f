//! Finds an upstream's authorization server, as MCP's authorization chapter lays down.

use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use toolcrib_engine::Problem;
use url::Url;

use super::Login;
use super::challenge::Challenge;
use super::requests::{self, JSON, origin, quote};
use super::stored::{Client, TokenParams};

const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";
const OPENID_METADATA: &str = "/.well-known/openid-configuration";

pub(super) struct Discovery {
    pub server: ServerMetadata,
    /// The resource indicator (RFC 8707) that tokens are requested for.
    resource: String,
    /// Those of the config, or else those that the upstream asks for.
    pub scopes: Vec<String>,
}

/// RFC 9728
#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

/// RFC 8414. Its endpoints have been checked.
#[derive(Deserialize)]
pub(super) struct ServerMetadata {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    token_endpoint: String,
    pub registration_endpoint: Option<String>,
    revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    pub client_id_metadata_document_supported: Option<bool>,
}

pub(super) fn supports(list: Option<&Vec<String>>, item: &str) -> bool {
    list.is_some_and(|list| list.iter().any(|listed| listed == item))
}

impl Discovery {
    pub(super) fn token_params(&self, client: Client) -> TokenParams {
        TokenParams {
            issuer: self.server.issuer.clone(),
            token_endpoint: self.server.token_endpoint.clone(),
            revocation_endpoint: self.server.revocation_endpoint.clone(),
            resource: self.resource.clone(),
            client,
            scopes: self.scopes.clone(),
        }
    }
}

impl Login {
    pub(super) async fn discover(&self) -> Result<Discovery, Problem> {
        let mut url = requests::secure_url(&self.url.to_string())
            .map_err(|problem| problem.about("its URL"))?;
        url.set_query(None);
        let challenge = self.probe().await?;
        let found = resource(&url, &challenge).await?;
        let found = found.unwrap_or_else(|| ResourceMetadata {
            resource: url.as_str().trim_end_matches('/').to_owned(),
            authorization_servers: None,
            scopes_supported: None,
        });
        let issuer = match (&self.settings.issuer, &found.authorization_servers.as_deref()) {
            (Some(issuer), _) => {
                requests::secure_url(issuer).map_err(|problem| problem.about("its OAuth issuer"))?
            }
            (None, Some([first, ..])) => requests::referred_url(&url, first)?,
            // In the revision of 2025-03-26, a server was its own issuer.
            (None, _) => at(&url, "/"),
        };
        let server = server(&issuer).await?;
        self.check_issuer(&server.issuer)?;
        let scopes = [self.settings.scopes.clone(), challenge.scopes];
        let scopes = scopes.into_iter().find(|list| !list.is_empty()).or(found.scopes_supported);
        Ok(Discovery { server, resource: found.resource, scopes: scopes.unwrap_or_default() })
    }

    /// Sends a request without a token, and returns the upstream's challenge.
    async fn probe(&self) -> Result<Challenge, Problem> {
        let mut request = Request::post(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        let response = requests::send(request.header(CONTENT_TYPE, JSON).body(PROBE)).await?;
        Ok(Challenge::of(response.headers()).unwrap_or_default())
    }

    /// An upstream must not get a configured client's secret by naming another issuer.
    fn check_issuer(&self, issuer: &str) -> Result<(), Problem> {
        let is_bound = self.settings.client_id.is_some() && self.settings.issuer.is_none();
        match &self.stored.issuer {
            Some(known) if is_bound && known != issuer => Err(Problem::new(format!(
                "it now names the issuer `{}`, but its client ID was used with `{}`",
                quote(issuer),
                quote(known)
            ))
            .hint("set its OAuth issuer to the one that issued this client")),
            _ => Ok(()),
        }
    }
}

async fn resource(url: &Url, challenge: &Challenge) -> Result<Option<ResourceMetadata>, Problem> {
    let named = challenge.resource_metadata.iter().map(|named| requests::referred_url(url, named));
    let mut urls = named.collect::<Result<Vec<_>, _>>()?;
    urls.push(at(url, &format!("{RESOURCE_METADATA}{}", path(url))));
    urls.push(at(url, RESOURCE_METADATA));
    urls.dedup();
    match requests::first_document::<ResourceMetadata>(urls).await? {
        // Otherwise it could obtain tokens that are meant for another server.
        Some(found) if !covers(&found.resource, url) => Err(Problem::new(format!(
            "its metadata is about `{}`, which is not its URL",
            quote(&found.resource)
        ))),
        found => Ok(found),
    }
}

fn covers(resource: &str, url: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let rest = path(url).strip_prefix(path(&resource));
        resource.origin() == url.origin()
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

async fn server(issuer: &Url) -> Result<ServerMetadata, Problem> {
    let tenant = path(issuer);
    let mut urls = vec![
        at(issuer, &format!("{SERVER_METADATA}{tenant}")),
        at(issuer, &format!("{OPENID_METADATA}{tenant}")),
        at(issuer, &format!("{tenant}{OPENID_METADATA}")),
    ];
    urls.dedup();
    let server: ServerMetadata = requests::first_document(urls).await?.ok_or_else(|| {
        Problem::new(format!("{} publishes no OAuth metadata", origin(issuer)))
            .hint("if the server takes a key instead, put that in the source's headers")
    })?;
    let is_itself = |stated: Url| stated.origin() == issuer.origin() && path(&stated) == tenant;
    if !Url::parse(&server.issuer).is_ok_and(is_itself) {
        return Err(Problem::new(format!(
            "the metadata of `{}` is that of another issuer, `{}`",
            quote(issuer.as_str()),
            quote(&server.issuer)
        )));
    }
    let optional = [
        &server.authorization_endpoint,
        &server.registration_endpoint,
        &server.revocation_endpoint,
    ];
    for endpoint in optional.into_iter().flatten().chain([&server.token_endpoint]) {
        requests::referred_url(issuer, endpoint)?;
    }
    Ok(server)
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

/// `path` on the server of `url`.
fn at(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url.set_query(None);
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_the_urls_at_and_below_it() {
        let url = "https://mcp.example.com/team/mcp".parse().unwrap();
        for (resource, is_covered) in [
            ("https://MCP.example.com:443/team/mcp/", true),
            ("https://mcp.example.com", true),
            ("https://mcp.example.com/te", false),
            ("https://mcp.example.com/team/mcp/deeper", false),
            ("https://mcp.example.com:8443/team/mcp", false),
            ("https://example.com/team/mcp", false),
        ] {
            assert_eq!(covers(resource, &url), is_covered, "{resource}");
        }
    }
}
