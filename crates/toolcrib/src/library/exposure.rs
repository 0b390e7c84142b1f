//! How a client's toolsets are presented to it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_serve::Exposure;

/// How tools are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// All granted tools are listed.
    #[default]
    Static,
    /// Meta-tools are listed, with which the model enables the toolsets that it needs.
    Dynamic,
    /// Only `search_tools` and `call_tool` are listed.
    Search,
}

impl Mode {
    pub(super) fn to_internal(self) -> toolcrib_engine::Mode {
        match self {
            Self::Static => toolcrib_engine::Mode::Static,
            Self::Dynamic => toolcrib_engine::Mode::Dynamic,
            Self::Search => toolcrib_engine::Mode::Search,
        }
    }
}

/// Narrows which of the granted toolsets a client is offered, and how many at once. By default it
/// narrows nothing.
#[derive(Clone, Debug, Default)]
pub struct ExposurePolicy(pub(super) Exposure);

impl ExposurePolicy {
    /// A policy that narrows nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers only these toolsets. An empty list offers none.
    #[must_use]
    pub fn allowlist(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Exposure { allowlist: Some(keys.into_iter().map(Into::into).collect()), ..self.0 })
    }

    /// Never offers these toolsets, even if the allowlist has them.
    #[must_use]
    pub fn denylist(self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(Exposure { denylist: keys.into_iter().map(Into::into).collect(), ..self.0 })
    }

    /// Refuses to activate more toolsets than this, and never evicts one. Outside dynamic mode the
    /// first so many of the grant are active.
    #[must_use]
    pub fn max_active_toolsets(self, most: usize) -> Self {
        Self(Exposure { max_active: Some(most), ..self.0 })
    }

    /// Called with the key that the limit refused, and those that are active.
    #[must_use]
    pub fn on_limit_exceeded(self, hook: impl Fn(&str, &[&str]) + Send + Sync + 'static) -> Self {
        Self(Exposure { on_limit: Some(Arc::new(hook)), ..self.0 })
    }

    /// Whether tools' names start with their toolset's key, as they do by default. Without that,
    /// two active tools of the same name are an error.
    #[must_use]
    pub fn namespace_tools_with_set_key(self, namespaced: bool) -> Self {
        Self(Exposure { namespaced: Some(namespaced), ..self.0 })
    }
}
