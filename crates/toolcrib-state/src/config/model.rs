//! The config as it is written: the whole, and its sections that the admin API does not take.

use indexmap::IndexMap;
use serde::Deserialize;
use toolcrib_policy::{LimitSpec, RuleSpec};

use super::identity::IdentitySpec;
use super::{ClientSpec, DurationSpec, SourceSpec};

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
            toolsets_path: "toolsets/toolsets.json".to_owned(),
        }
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
