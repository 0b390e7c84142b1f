//! A client as it is written. The admin API takes and gives these same shapes, so their doc
//! comments are also its reference.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use toolcrib_engine::Mode;
use toolcrib_policy::ApprovalMode;

use super::identity::ClaimsSpec;

/// The grant of every tool.
pub const ALL: &str = "ALL";

/// An agent's identity.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ClientSettings")]
pub struct ClientSpec {
    /// `"ALL"`, or toolset ids or names. None when absent.
    pub toolsets: Option<GrantSpec>,
    /// A token of your own, normally a reference. Without it, one is issued.
    pub token: Option<String>,
    /// Whose its own token is: the subject of the calls that are made with that.
    pub owner: Option<String>,
    /// Admits the identity provider's tokens in which each of these claims has one of its values.
    pub claims: Option<ClaimsSpec>,
    /// How tools are presented. Default `static`.
    pub mode: Option<Mode>,
    /// Of the granted toolsets, offers only these. An empty list offers none.
    pub allowlist: Option<Vec<String>>,
    /// Never offers these toolsets.
    pub denylist: Option<Vec<String>>,
    /// How many toolsets can be enabled at once in dynamic mode. Otherwise the first so many count.
    pub max_active_toolsets: Option<usize>,
    /// How asks are settled. Default `prompt`.
    pub approval: Option<ApprovalMode>,
    /// `.` advertises ids as they are. Default `__`.
    pub separator: Option<Separator>,
    /// `false` leaves sources' names out of advertised names.
    pub prefix: Option<bool>,
}

impl ClientSpec {
    /// Whether the client `name` has no other way to authenticate than an issued token.
    pub fn wants_issued_token(&self, name: &str) -> bool {
        self.token.is_none() && self.claims.is_none() && name != toolcrib_engine::ANONYMOUS
    }

    /// The toolsets that it names, [`ALL`] among them.
    pub fn granted(&self) -> &[String] {
        self.toolsets.as_ref().map_or(&[], |grant| &grant.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Separator {
    #[serde(rename = "__")]
    Underscores,
    #[serde(rename = ".")]
    Dot,
}

/// A list of toolsets. One can stand alone, without brackets, as `"ALL"` usually does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrantSpec(pub Vec<String>);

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
