use std::any::Any;
use std::sync::Arc;

use super::ExposurePolicy;
use super::tool::Data;

/// What one client may use.
#[derive(Clone, derive_more::Debug)]
pub struct Grant {
    /// `None` is all.
    pub(super) keys: Option<Vec<String>>,
    pub(super) exposure: Option<ExposurePolicy>,
    pub(super) server_name: Option<String>,
    pub(super) client_id: Option<Arc<str>>,
    #[debug(skip)]
    pub(super) data: Data,
}

impl Grant {
    /// Every toolset of the catalog.
    pub fn all() -> Self {
        Self { keys: None, exposure: None, server_name: None, client_id: None, data: None }
    }

    /// No toolset. The client connects, and is listed nothing.
    pub fn none() -> Self {
        Self { keys: Some(Vec::new()), ..Self::all() }
    }

    /// The toolsets with these keys. A key that the catalog lacks grants nothing, and is logged.
    pub fn toolsets(keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { keys: Some(keys.into_iter().map(Into::into).collect()), ..Self::all() }
    }

    /// A policy for this client, which applies on top of the [server's](super::Options::exposure).
    /// If its denylist names a key that the catalog lacks, the client is denied.
    #[must_use]
    pub fn exposure(self, policy: ExposurePolicy) -> Self {
        Self { exposure: Some(policy), ..self }
    }

    /// What the server calls itself to this client.
    #[must_use]
    pub fn server_name(self, name: impl Into<String>) -> Self {
        Self { server_name: Some(name.into()), ..self }
    }

    /// Who the client really is, whatever id it sent. Tools, rules and the log see this id, and the
    /// client's sessions outlast a change of its credentials.
    #[must_use]
    pub fn client_id(self, id: impl Into<String>) -> Self {
        Self { client_id: Some(id.into().into()), ..self }
    }

    /// Attaches a value, such as the client's account, for tools to get from
    /// [`Caller::data`](super::Caller::data).
    #[must_use]
    pub fn data(self, value: impl Any + Send + Sync) -> Self {
        Self { data: Some(Arc::new(value)), ..self }
    }
}
