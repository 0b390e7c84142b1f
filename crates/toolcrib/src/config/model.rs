//! The config as it is written. The admin API takes and gives these same shapes, so their doc
//! comments are also its reference.

use std::fmt;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use toolcrib_policy::{ApprovalMode, Effect, LimitSpec, RuleSpec};

use super::OAuthSpec;
use super::identity::{ClaimsSpec, IdentitySpec};
use crate::agents::Mode;

/// The grant of every tool.
pub(crate) const ALL: &str = "ALL";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ConfigSpec {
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
pub(crate) struct ServerSpec {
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
pub(crate) struct StoreSpec {
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ApprovalsSpec {
    pub hold_seconds: Option<Amount>,
    pub expire_minutes: Option<Amount>,
    pub self_approval: Option<bool>,
    pub desktop_notifications: Option<bool>,
    pub webhook_url: Option<String>,
    pub webhook_secret: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AuditSpec {
    pub retention_days: Amount,
    pub max_megabytes: u32,
}

impl Default for AuditSpec {
    fn default() -> Self {
        Self { retention_days: Amount(90.0), max_megabytes: 1024 }
    }
}

/// Where tools come from. Exactly one of `command`, `url` and `root` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SourceSettings")]
pub(crate) struct SourceSpec {
    /// The program of an MCP server that speaks over stdio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Its environment, beyond the minimal one.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, String>,
    /// Its working folder. By default the gateway's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Confines it, on Linux.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxSpec>,
    /// The endpoint of an MCP server that speaks HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Sent with each request to it.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub headers: IndexMap<String, String>,
    /// How it logs in there, where the defaults do not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuthSpec>,
    /// Settings that differ by client. Each of these clients has its own process or connection.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub clients: IndexMap<String, OwnSpec>,
    /// `false` leaves the source to the clients in `clients`. For the others it does not exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// `true` gives every client, and every subject, its own process or session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_client: Option<bool>,
    /// The folder of a file source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// Globs of files in it that are out of reach. Replaces the default list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deny: Option<Vec<String>>,
    /// `false` keeps the source from starting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// `false` leaves the source's name out of advertised names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<bool>,
    /// `true` hides and blocks every tool that is not a `read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// Whether a `read` asks when no rule matches. Default `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_approval: Option<bool>,
    /// Whether a `write` asks when no rule matches. Default `true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_approval: Option<bool>,
    /// `false` ignores what the upstream says of its tools' effects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_hints: Option<bool>,
    /// `false` accepts new and changed definitions without review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<bool>,
    /// Effects by tool name or glob.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub effects: IndexMap<String, Effect>,
    /// Tags, each with the tool names or globs that get it.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub tags: IndexMap<String, Vec<String>>,
    /// How long one call may run. Default 300.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<Amount>,
    /// How long it may take to start and list its tools. Default 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout_seconds: Option<Amount>,
    /// `true` starts an upstream when a call needs it, and stops it when it is idle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lazy: Option<bool>,
    /// How long a lazy source runs after its last call, by default 300. Also for what `per_client`
    /// starts, by default 3600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_seconds: Option<Amount>,
    /// How many calls an upstream gets at once. Default 256.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent_calls: Option<std::num::NonZeroU16>,
}

/// What one client has in place of the source's values of the same names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SourceClientSettings")]
pub(crate) struct OwnSpec {
    /// Variables for a stdio source.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, String>,
    /// Headers for an HTTP source.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub headers: IndexMap<String, String>,
    /// Gives it a login of its own, even when empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuthSpec>,
}

/// All that a stdio source may reach, beside the system's programs, libraries and settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Sandbox")]
pub(crate) struct SandboxSpec {
    /// Files and folders that it may read and run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// Those that it may also change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<String>,
    /// Whether it may open sockets. Default `false`.
    pub network: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SourceKind {
    Stdio,
    Http,
    Files,
}

impl SourceSpec {
    /// Meaningful once the spec is validated.
    pub(crate) fn kind(&self) -> SourceKind {
        match (&self.command, &self.url) {
            (Some(_), _) => SourceKind::Stdio,
            (None, Some(_)) => SourceKind::Http,
            (None, None) => SourceKind::Files,
        }
    }

    /// The source as it is for a client with these settings of its own.
    pub(crate) fn merged_with(&self, own: &OwnSpec) -> Self {
        let mut spec = Self { clients: IndexMap::new(), shared: None, ..self.clone() };
        spec.headers.retain(|name, _| !own.headers.keys().any(|it| it.eq_ignore_ascii_case(name)));
        // Its own way in replaces the source's, of either kind.
        if let Some(oauth) = &own.oauth {
            spec.headers.retain(|name, _| !is_authorization(name));
            spec.oauth = Some(oauth.over(spec.oauth.take().unwrap_or_default()));
        } else if own.headers.keys().any(|name| is_authorization(name)) {
            spec.oauth = None;
        }
        spec.headers.extend(own.headers.clone());
        spec.env.extend(own.env.clone());
        spec
    }

    /// Whether a header leaves no room for a login's token.
    pub(crate) fn sends_authorization(&self) -> bool {
        self.headers.keys().any(|name| is_authorization(name))
    }

    /// What it points at, with references unexpanded.
    pub(crate) fn target(&self) -> String {
        let parts = self.command.iter().chain(&self.args).chain(&self.url).chain(&self.root);
        parts.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

fn is_authorization(header: &str) -> bool {
    header.eq_ignore_ascii_case("authorization")
}

/// An agent's identity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ClientSettings")]
pub(crate) struct ClientSpec {
    /// `"ALL"`, or toolset ids or names. None when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolsets: Option<GrantSpec>,
    /// A token of your own, normally a reference. Without it, one is issued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Whose its own token is: the subject of the calls that are made with that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Admits the identity provider's tokens in which each of these claims has one of its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<ClaimsSpec>,
    /// How tools are presented. Default `static`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Of the granted toolsets, offers only these. An empty list offers none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowlist: Option<Vec<String>>,
    /// Never offers these toolsets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denylist: Option<Vec<String>>,
    /// How many toolsets can be enabled at once in dynamic mode. Otherwise the first so many count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_active_toolsets: Option<usize>,
    /// How asks are settled. Default `prompt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalMode>,
    /// `.` advertises ids as they are. Default `__`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub separator: Option<Separator>,
    /// `false` leaves sources' names out of advertised names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<bool>,
}

impl ClientSpec {
    /// Whether nobody could be the client `name` without one.
    pub(crate) fn wants_issued_token(&self, name: &str) -> bool {
        self.token.is_none() && self.claims.is_none() && name != crate::auth::ANONYMOUS
    }

    /// The toolsets that it names, [`ALL`] among them.
    pub(crate) fn granted(&self) -> &[String] {
        self.toolsets.as_ref().map_or(&[], |grant| &grant.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Separator {
    #[serde(rename = "__")]
    Underscores,
    #[serde(rename = ".")]
    Dot,
}

/// A list of toolsets. One can stand alone, without brackets, as `"ALL"` usually does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GrantSpec(pub Vec<String>);

impl Serialize for GrantSpec {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 == [ALL] { ALL.serialize(serializer) } else { self.0.serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for GrantSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;
        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Vec<String>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("\"ALL\" or a list of toolsets")
            }

            fn visit_str<E>(self, one: &str) -> Result<Self::Value, E> {
                Ok(vec![one.to_owned()])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, many: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(many))
            }
        }
        deserializer.deserialize_any(OneOrMany).map(Self)
    }
}

impl JsonSchema for GrantSpec {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Grant".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"const": ALL}, {"type": "array", "items": {"type": "string"}}]})
    }
}

/// A count of seconds, minutes or days. Fractions are fine.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub(crate) struct Amount(f64);

impl Amount {
    pub(crate) fn of(self, unit: Duration) -> Duration {
        unit.mul_f64(self.0)
    }

    pub(crate) fn seconds(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let is_sane = (0.0..=1e6).contains(&amount);
        is_sane.then_some(Self(amount.abs())).ok_or("expected a number from 0 to 1000000")
    }
}

/// A whole number stays one, in the config and in the API.
impl Serialize for Amount {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.seconds();
        if whole.subsec_nanos() == 0 {
            whole.as_secs().serialize(serializer)
        } else {
            self.0.serialize(serializer)
        }
    }
}
