//! Finds an upstream's authorization server, as MCP's authorization chapter lays down.

use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use toolcrib_engine::Problem;
use url::Url;

use super::Login;
use super::challenge::Challenge;
use super::metadata::ServerMetadata;
use super::requests::{self, JSON, at, path, quote};
use super::stored::{Client, TokenParams};

const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub(super) struct Discovery {
    pub server: ServerMetadata,
    /// The resource indicator (RFC 8707) that tokens are requested for.
    resource: Option<String>,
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

impl Discovery {
    pub(super) fn token_params(&self, client: Client) -> TokenParams {
        TokenParams {
            issuer: self.server.issuer.clone(),
            token_endpoint: self.server.token_endpoint.clone(),
            revocation_endpoint: self.server.revocation_endpoint.clone(),
            resource: self.resource.clone(),
            client,
            scopes: self.scopes.clone(),
            repeats_scopes: self.is_entra(),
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
        let resource = self.resource_indicator(found.resource, &url)?;
        let issuer = match (&self.settings.issuer, &found.authorization_servers.as_deref()) {
            (Some(issuer), _) => {
                requests::secure_url(issuer).map_err(|problem| problem.about("its OAuth issuer"))?
            }
            (None, Some([first, ..])) => requests::referred_url(&url, first)?,
            // In the revision of 2025-03-26, a server was its own issuer.
            (None, _) => at(&url, "/"),
        };
        let server = self.server_metadata(&issuer).await?;
        self.check_issuer(&server.issuer)?;
        let scopes = [self.settings.scopes.clone(), challenge.scopes];
        let scopes = scopes.into_iter().find(|list| !list.is_empty()).or(found.scopes_supported);
        Ok(Discovery { server, resource, scopes: scopes.unwrap_or_default() })
    }

    /// `stated` is what the upstream at `url` calls itself.
    fn resource_indicator(&self, stated: String, url: &Url) -> Result<Option<String>, Problem> {
        match &self.settings.resource {
            _ if self.settings.send_resource == Some(false) => Ok(None),
            Some(configured) => Ok(Some(configured.clone())),
            None if covers(&stated, url) => Ok(Some(stated)),
            // Otherwise it could obtain tokens that are meant for another server.
            None => Err(Problem::new(format!(
                "its metadata is about `{}`, which is not its URL",
                quote(&stated)
            ))
            .hint("if it may have the tokens for that resource, set `oauth.resource` to it")),
        }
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
            .hint("set `oauth.issuer` to the one that issued this client")),
            _ => Ok(()),
        }
    }
}

async fn resource(url: &Url, challenge: &Challenge) -> Result<Option<ResourceMetadata>, Problem> {
    let named = challenge.resource_metadata.as_ref().map(|named| {
        requests::referred_url(url, url.join(named).as_ref().map_or(named.as_str(), Url::as_str))
    });
    let well_known =
        [path(url), url.path(), ""].map(|suffix| at(url, &format!("{RESOURCE_METADATA}{suffix}")));
    let mut urls: Vec<_> = named.iter().flatten().cloned().chain(well_known).collect();
    urls.dedup();
    match (requests::first_document(urls).await?, named) {
        // Reported only now, since a server behind a proxy often names itself with http://.
        (None, Some(Err(problem))) => Err(problem),
        (found, _) => Ok(found),
    }
}

fn covers(resource: &str, url: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let rest = path(url).strip_prefix(path(&resource));
        resource.origin() == url.origin()
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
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
