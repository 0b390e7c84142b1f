//! A source as it is written. The admin API takes and gives these same shapes, so their doc
//! comments are also its reference.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_policy::guard::Guards;
use toolcrib_policy::{Effect, Profile};

use super::{DurationSpec, OAuthSpec, ProfileSpec, ShapeSpec};
use crate::profiles;

/// Where tools come from. Exactly one of `command`, `url` and `root` is set.
#[serde_with::skip_serializing_none]
#[serde_with::apply(IndexMap => #[serde(default, skip_serializing_if = "IndexMap::is_empty")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SourceSettings")]
pub struct SourceSpec {
    /// The program of an MCP server that speaks over stdio.
    pub command: Option<String>,
    /// Its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Its environment, beyond the minimal one.
    pub env: IndexMap<String, String>,
    /// Its working folder. By default the session's with `per_session`, and else the gateway's, or
    /// under `serve --unattended` one of its own.
    pub cwd: Option<String>,
    /// Confines it, on Linux.
    pub sandbox: Option<SandboxSpec>,
    /// The endpoint of an MCP server that speaks HTTP.
    pub url: Option<String>,
    /// Sent with each request to it.
    pub headers: IndexMap<String, String>,
    /// How it logs in there, where the defaults do not do.
    pub oauth: Option<OAuthSpec>,
    /// The profile of a well-known server, which gives its tools' effects. `source.add` sets it by the
    /// package or URL, unless it is `false`.
    pub profile: Option<ProfileSpec>,
    /// Settings that differ by client. Each of these clients has its own process or connection.
    pub clients: IndexMap<String, SourceClientSpec>,
    /// `false` leaves the source to the clients in `clients`. For the others it does not exist.
    pub shared: Option<bool>,
    /// `true` gives every client, subject and set of roots its own process or connection.
    pub per_client: Option<bool>,
    /// `true` gives every running agent its own, started in its folder and ended with it. The
    /// other settings can then name that folder as `${session:folder}`. The default where the
    /// profile says that the server is not stateless.
    pub per_session: Option<bool>,
    /// The folder of a file source.
    pub root: Option<String>,
    /// Globs of files in it that are out of reach, beside the default ones. `!` takes one out.
    pub deny: Option<Vec<String>>,
    /// `false` keeps the source from starting.
    pub enabled: Option<bool>,
    /// `false` leaves the source's name out of advertised names.
    pub prefix: Option<bool>,
    /// `true` hides and blocks every tool that is not a `read`.
    pub read_only: Option<bool>,
    /// Whether a `read` asks when no rule matches. Default `false`.
    pub read_approval: Option<bool>,
    /// Whether a `write` asks when no rule matches. Default `true`.
    pub write_approval: Option<bool>,
    /// `false` ignores what the upstream says of its tools' effects.
    pub trust_hints: Option<bool>,
    /// `false` accepts new and changed definitions without review.
    pub pin: Option<bool>,
    /// Switches guards off.
    #[serde(default, skip_serializing_if = "GuardsSpec::is_empty")]
    pub guards: GuardsSpec,
    /// Arguments that the gateway supplies, for every tool that has one of that name.
    pub fixed: IndexMap<String, Value>,
    /// Other names, descriptions and fixed arguments, by the tool's own name.
    pub tools: IndexMap<String, ShapeSpec>,
    /// Effects by tool name or glob.
    pub effects: IndexMap<String, Effect>,
    /// Tags, each with the tool names or globs that get it.
    pub tags: IndexMap<String, Vec<String>>,
    /// How long one call may run. Default 300, and a day for a task.
    pub timeout_seconds: Option<DurationSpec>,
    /// How long it may take to start and list its tools. Default 180 for a `command`, else 30.
    pub start_timeout_seconds: Option<DurationSpec>,
    /// `true` starts an upstream when a call needs it, and stops it when it is idle.
    pub lazy: Option<bool>,
    /// How long a lazy source runs after its last call, by default 300. Also for what `per_client`
    /// and `per_session` start: by default 3600, but never while its `toolcrib stdio` runs.
    pub idle_seconds: Option<DurationSpec>,
    /// How many calls an upstream gets at once. Default 256.
    pub max_concurrent_calls: Option<std::num::NonZeroU16>,
}

/// What one client has in place of the source's values of the same names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SourceClientSettings")]
pub struct SourceClientSpec {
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

/// Each is on unless it is `false`. The guard `home` is always on.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Guards")]
#[expect(clippy::manual_non_exhaustive, reason = "`home` is a key")]
pub struct GuardsSpec {
    /// Asks before a stdio source is given a private file, and keeps such files out of diffs.
    pub private_files: Option<bool>,
    /// Asks before a call sends a key, and masks well-known keys in what reads return.
    pub keys: Option<bool>,
    /// Asks before a tool is given a host that its caller was not allowed before.
    pub destinations: Option<bool>,
    /// Known only to be refused with a reason.
    #[serde(skip_serializing, deserialize_with = "always_on")]
    #[schemars(skip)]
    home: (),
}

fn always_on<'de, D: serde::Deserializer<'de>>(value: D) -> Result<(), D::Error> {
    let refused = || serde::de::Error::custom("the guard `home` cannot be switched off");
    bool::deserialize(value)?.then_some(()).ok_or_else(refused)
}

impl GuardsSpec {
    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn in_force(self) -> Guards {
        let is_on = |switch: Option<bool>| switch.unwrap_or(true);
        Guards {
            private_files: is_on(self.private_files),
            keys: is_on(self.keys),
            destinations: is_on(self.destinations),
        }
    }
}

/// All that a stdio source may reach, beside the system's programs, libraries and settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Sandbox")]
pub struct SandboxSpec {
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
pub enum SourceKind {
    Stdio,
    Http,
    Files,
}

impl SourceSpec {
    /// Meaningful once the spec is validated.
    pub fn kind(&self) -> SourceKind {
        match (&self.command, &self.url) {
            (Some(_), _) => SourceKind::Stdio,
            (None, Some(_)) => SourceKind::Http,
            (None, None) => SourceKind::Files,
        }
    }

    pub fn profile(&self) -> Option<&'static Profile> {
        let Some(ProfileSpec::Named(name)) = &self.profile else { return None };
        profiles::all().get(name.as_str())
    }

    pub fn is_per_session(&self) -> bool {
        let holds_state = || self.profile().is_some_and(|profile| !profile.stateless);
        self.per_session.unwrap_or_else(|| self.per_client != Some(true) && holds_state())
    }

    /// The source as it is for a client with these settings of its own.
    #[must_use]
    pub fn merged_with(&self, own: &SourceClientSpec) -> Self {
        let mut spec = Self { clients: IndexMap::new(), shared: None, ..self.clone() };
        spec.headers
            .retain(|name, _| !own.headers.keys().any(|key| key.eq_ignore_ascii_case(name)));
        // The client's own authentication replaces the source's, whether OAuth or a header.
        if let Some(oauth) = &own.oauth {
            spec.headers.retain(|name, _| !is_authorization(name));
            spec.oauth = Some(oauth.with_defaults(spec.oauth.take().unwrap_or_default()));
        } else if own.headers.keys().any(|name| is_authorization(name)) {
            spec.oauth = None;
        }
        spec.headers.extend(own.headers.clone());
        spec.env.extend(own.env.clone());
        spec
    }

    /// Whether it sets an `Authorization` header, which rules out a login.
    pub fn sends_authorization(&self) -> bool {
        self.headers.keys().any(|name| is_authorization(name))
    }

    /// What it points at, with references unexpanded.
    pub fn target(&self) -> String {
        let parts = self.command.iter().chain(&self.args).chain(&self.url).chain(&self.root);
        parts.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

fn is_authorization(header: &str) -> bool {
    header.eq_ignore_ascii_case("authorization")
}
