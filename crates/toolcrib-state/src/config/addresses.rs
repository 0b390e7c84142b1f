//! The addresses and URLs in the settings.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use toolcrib_engine::{Problem, parse_url};

use super::ServerSpec;

impl ServerSpec {
    /// `listen`, which is never looked up in DNS.
    pub fn address(&self) -> Result<SocketAddr, Problem> {
        self.listen.replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| {
            Problem::new(format!("cannot listen on `{}`", self.listen))
                .hint("give an IP address and a port, such as 127.0.0.1:7878")
        })
    }

    /// The URL at which this machine reaches a gateway that listens on `address`.
    pub fn local_url(&self, mut address: SocketAddr) -> String {
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        format!("{}://{address}", if self.tls_certificate.is_some() { "https" } else { "http" })
    }

    /// Where agents connect to a gateway that this machine reaches at `local`.
    pub fn endpoint(&self, local: &str) -> String {
        format!("{}/mcp", self.public_url.as_deref().unwrap_or(local).trim().trim_end_matches('/'))
    }

    /// Parses `public_url`.
    pub fn public(&self) -> Result<Option<http::Uri>, Problem> {
        let Some(url) = &self.public_url else { return Ok(None) };
        // Links are made by adding to it.
        if url.contains(['?', '#', '@']) {
            return Err(Problem::new("`public_url` cannot have a query, a fragment or a user")
                .hint("write it like https://tools.example.com"));
        }
        parse_url(url).map(Some)
    }
}
