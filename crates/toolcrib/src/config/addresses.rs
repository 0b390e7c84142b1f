//! The addresses and URLs in the settings.

use super::ServerSpec;
use crate::problem::Problem;

impl ServerSpec {
    /// `listen`, which is never looked up in DNS.
    pub(crate) fn address(&self) -> Result<std::net::SocketAddr, Problem> {
        self.listen.replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| {
            Problem::new(format!("cannot listen on `{}`", self.listen))
                .hint("give an IP address and a port, such as 127.0.0.1:7878")
        })
    }

    /// Where agents connect to a gateway that this machine reaches at `local`.
    pub(crate) fn endpoint(&self, local: &str) -> String {
        format!("{}/mcp", self.public_url.as_deref().unwrap_or(local).trim_end_matches('/'))
    }

    /// `public_url`
    pub(crate) fn public(&self) -> Result<Option<http::Uri>, Problem> {
        self.public_url.as_deref().map(parse_url).transpose()
    }
}

/// Its errors leave the URL out, since one can hold a credential.
pub(crate) fn parse_url(url: &str) -> Result<http::Uri, Problem> {
    let is_web = |uri: &http::Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    url.trim().parse().ok().filter(is_web).ok_or_else(|| {
        Problem::new("the URL is not valid")
            .hint("it must start with http:// or https://, and have no spaces")
    })
}
