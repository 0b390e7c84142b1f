//! A client of the config, as the MCP server asks about it.

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{Caller, ClientAccess, Gate, Snapshot};
use toolcrib_serve::{Agent, ClientListing, EnabledToolsets, Toolset as ListedToolset};

use super::callers::Vouched;
use crate::runtime::{Gateway, pending_message};

pub(super) struct Configured {
    gateway: Arc<Gateway>,
    name: Arc<str>,
    subject: Option<Arc<str>>,
    principal: Arc<str>,
    pub vouched: Option<Vouched>,
}

/// No client's name has one.
const BEFORE_SUBJECT: char = ' ';

/// The client of an [`Caller::principal`].
pub(super) fn client_of(principal: &str) -> &str {
    principal.split_once(BEFORE_SUBJECT).map_or(principal, |(client, _)| client)
}

impl Configured {
    pub(super) fn new(
        gateway: Arc<Gateway>,
        name: Arc<str>,
        subject: Option<Arc<str>>,
        vouched: Option<Vouched>,
    ) -> Self {
        let principal = match &subject {
            Some(subject) => format!("{name}{BEFORE_SUBJECT}{subject}").into(),
            None => name.clone(),
        };
        Self { gateway, name, subject, principal, vouched }
    }
}

impl Caller for Configured {
    fn principal(&self) -> &str {
        &self.principal
    }

    fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let still_is = self.vouched.as_ref().is_none_or(|it| it.holds(&self.gateway.setup()));
        snapshot.access(&self.name).filter(|_| still_is).cloned()
    }
}

#[async_trait]
impl Agent for Configured {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn subject(&self) -> Option<Arc<str>> {
        self.subject.clone()
    }

    fn gate(&self) -> &Gate {
        &self.gateway.gate
    }

    fn listing(&self) -> Arc<ClientListing> {
        self.gateway
            .setup()
            .listings
            .get(&self.name)
            .map(|(listing, _)| listing.clone())
            .unwrap_or_default()
    }

    fn active(&self) -> Arc<EnabledToolsets> {
        if let Some(vouched) = &self.vouched {
            return vouched.active(&self.principal);
        }
        self.gateway
            .setup()
            .listings
            .get(&self.name)
            .map(|(_, active)| active.clone())
            .unwrap_or_default()
    }

    /// A toolset can draw on any source, and is usable without those that have failed.
    async fn prepare(&self, _: &[Arc<ListedToolset>]) -> bool {
        self.gateway.sources.wait_for_start().await;
        true
    }

    fn pending_message(&self, approval: String, running: bool) -> String {
        pending_message(&self.gateway, &approval, running)
    }
}
