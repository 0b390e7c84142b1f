use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::rule::ApproverFn;
use super::{ApprovalRequest, ExposurePolicy, Mode, Rule, Verdict};

/// How a server behaves. Every option has a default.
#[derive(Clone, derive_more::Debug)]
pub struct Options {
    pub(super) name: Option<String>,
    pub(super) mode: Mode,
    pub(super) separator: String,
    pub(super) exposure: ExposurePolicy,
    pub(super) rules: Vec<Rule>,
    #[debug(skip)]
    pub(super) approver: Option<ApproverFn>,
    pub(super) config_schema: Option<serde_json::Value>,
    pub(super) cache_capacity: usize,
    pub(super) cache_ttl: Duration,
    pub(super) resolver_timeout: Duration,
    pub(super) trusts_client_id: bool,
    pub(super) allowed_hosts: Vec<String>,
    pub(super) allowed_origins: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            name: None,
            mode: Mode::Static,
            separator: "__".to_owned(),
            exposure: ExposurePolicy::default(),
            rules: Vec::new(),
            approver: None,
            config_schema: None,
            cache_capacity: 1000,
            cache_ttl: Duration::from_hours(1),
            resolver_timeout: Duration::from_secs(10),
            trusts_client_id: false,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the server calls itself. By default `toolcrib`.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// How [`create_mcp_server`](super::create_mcp_server) lists tools. By default all of them.
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// What stands between a toolset's key and a tool's name: `"__"`, which every client accepts
    /// and is the default, or `"."`.
    #[must_use]
    pub fn separator(self, separator: impl Into<String>) -> Self {
        Self { separator: separator.into(), ..self }
    }

    /// The policy for all clients. A [grant's own](super::Grant::exposure) can only narrow it.
    #[must_use]
    pub fn exposure(self, exposure: ExposurePolicy) -> Self {
        Self { exposure, ..self }
    }

    /// Adds a rule.
    #[must_use]
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Decides the calls that ask, while their requests wait. One that panics or takes more than an
    /// hour denies, and so does having none.
    #[must_use]
    pub fn approver<F>(
        self,
        approver: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |request| approver(request).boxed())), ..self }
    }

    /// The JSON Schema that `/.well-known/mcp-config` serves. By default that of an empty object.
    #[must_use]
    pub fn config_schema(self, schema: serde_json::Value) -> Self {
        Self { config_schema: Some(schema), ..self }
    }

    /// How many resolved clients are remembered. By default 1,000.
    #[must_use]
    pub fn cache_capacity(self, clients: usize) -> Self {
        Self { cache_capacity: clients, ..self }
    }

    /// How long a resolver's answer holds, however busy its client is. By default an hour.
    #[must_use]
    pub fn cache_ttl(self, ttl: Duration) -> Self {
        Self { cache_ttl: ttl, ..self }
    }

    /// How long the resolver may take before its client is denied. By default 10 seconds.
    #[must_use]
    pub fn resolver_timeout(self, timeout: Duration) -> Self {
        Self { resolver_timeout: timeout, ..self }
    }

    /// Lets `mcp-client-id` alone earn a grant on any address, and not only from this machine.
    /// Anyone can send any id, so this is safe only behind a proxy that sets the header itself.
    #[must_use]
    pub fn trust_client_id_header(self) -> Self {
        Self { trusts_client_id: true, ..self }
    }

    /// Accepts this name in `Host`, besides `localhost` and IP addresses.
    #[must_use]
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.allowed_hosts.push(name.into());
        self
    }

    /// Accepts this `Origin`, such as `https://app.example.com`, besides the server's own.
    #[must_use]
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.allowed_origins.push(origin.into());
        self
    }
}
