//! The config as it is written: its top level, and the sections that are not in the admin API.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use indexmap::IndexMap;
use serde::Deserialize;
use toolcrib_engine::{Problem, parse_url};
use toolcrib_policy::{LimitSpec, RuleSpec};

use super::{ClientSpec, DurationSpec, IdentitySpec, SourceSpec};
use crate::home::TOOLSETS;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigSpec {
    pub version: Option<u32>,
    pub server: ServerSpec,
    pub store: Option<StoreSpec>,
    pub approvals: ApprovalsSpec,
    pub audit: AuditSpec,
    pub sources: IndexMap<String, SourceSpec>,
    pub clients: IndexMap<String, ClientSpec>,
    pub rules: Vec<RuleSpec>,
    pub limits: Vec<LimitSpec>,
    pub identity: Option<IdentitySpec>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSpec {
    pub listen: String,
    pub public_url: Option<String>,
    pub tls_certificate: Option<String>,
    pub tls_key: Option<String>,
    pub allow_plain_http: bool,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub toolsets_path: String,
}

impl Default for ServerSpec {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:7878".to_owned(),
            public_url: None,
            tls_certificate: None,
            tls_key: None,
            allow_plain_http: false,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            toolsets_path: TOOLSETS.to_owned(),
        }
    }
}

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

    pub fn public(&self) -> Result<Option<http::Uri>, Problem> {
        let Some(url) = &self.public_url else { return Ok(None) };
        // Links are built by appending a path to it.
        if url.contains(['?', '#', '@']) {
            return Err(Problem::new("`public_url` cannot have a query, a fragment or a user")
                .hint("write it like https://tools.example.com"));
        }
        parse_url(url).map(Some)
    }
}

/// The PostgreSQL database that this node shares with others.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreSpec {
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalsSpec {
    pub hold_seconds: Option<DurationSpec>,
    pub expire_minutes: Option<DurationSpec>,
    pub self_approval: Option<bool>,
    pub desktop_notifications: Option<bool>,
    pub webhook_url: Option<String>,
    pub webhook_secret: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSpec {
    pub retention_days: DurationSpec,
    pub max_megabytes: u32,
}

impl Default for AuditSpec {
    fn default() -> Self {
        Self { retention_days: DurationSpec::whole(90), max_megabytes: 1024 }
    }
}
