//! `[identity]` as it is written, and the claims that clients and operators are known by.

use http::Uri;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::visible_line;

use super::DurationSpec;
use crate::tokens::Scope;

/// The OIDC provider whose tokens are accepted.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdentitySpec {
    pub issuer: String,
    /// What else an access token's `iss` may be.
    #[serde(default)]
    pub extra_issuers: Vec<String>,
    pub audience: Option<String>,
    #[serde(default)]
    pub extra_audiences: Vec<String>,
    pub subject_claim: Option<String>,
    pub algorithms: Option<Vec<Algorithm>>,
    #[serde(default)]
    pub required_scopes: Vec<String>,
    pub advertised_scopes: Option<Vec<String>>,
    pub console: Option<ConsoleSpec>,
    #[serde(default)]
    pub operators: Vec<OperatorsSpec>,
}

impl IdentitySpec {
    /// The scopes that agents are told to request.
    pub fn scopes_to_request(&self) -> &[String] {
        self.advertised_scopes.as_deref().unwrap_or(&self.required_scopes)
    }
}

/// Only those with public keys: whoever could check a shared secret could also sign with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Algorithm {
    Rs256,
    Rs384,
    Rs512,
    Ps256,
    Ps384,
    Ps512,
    Es256,
    Es384,
    #[serde(rename = "EdDSA")]
    EdDsa,
}

/// The console, as a client of the provider.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConsoleSpec {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub request_scopes: Option<Vec<String>>,
    pub session_hours: Option<DurationSpec>,
}

/// Whoever has these claims has these scopes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorsSpec {
    pub claims: ClaimsSpec,
    pub scopes: Vec<Scope>,
}

/// For each claim, the values or globs that are accepted.
pub type ClaimsSpec = IndexMap<String, Values>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a claim takes text or a list of texts, and a name with dots needs quotes"
)]
#[schemars(inline)]
pub enum Values {
    One(String),
    Many(Vec<String>),
}

impl Values {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

const MAX_SUBJECT_BYTES: usize = 256;

/// A subject is shown to approvers and joined into keys, so nothing in it may be hidden.
pub fn is_valid_subject(subject: &str) -> bool {
    (1..=MAX_SUBJECT_BYTES).contains(&subject.len()) && visible_line(subject.trim()) == subject
}

/// Parses `url` if it is HTTPS, or HTTP on loopback, and has no user in it.
pub fn trusted_url(url: &str) -> Option<Uri> {
    let url: Uri = url.parse().ok()?;
    let is_safe = match url.scheme_str()? {
        "http" => toolcrib_http::is_loopback(url.host()?),
        scheme => scheme == "https",
    };
    (is_safe && !url.authority()?.as_str().contains('@')).then_some(url)
}
