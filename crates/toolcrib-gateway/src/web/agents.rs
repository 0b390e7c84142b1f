//! Presents a configured client to the MCP server as an [`Agent`].

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{Caller, ClientAccess, Gate, Snapshot};
use toolcrib_serve::{Agent, ClientListing, EnabledToolsets, Toolset as ListedToolset};

use super::provider_token::ProviderToken;
use crate::runtime::{Gateway, links, pending_message};

pub(super) struct ConfiguredAgent {
    gateway: Arc<Gateway>,
    name: Arc<str>,
    subject: Option<Arc<str>>,
    principal: Arc<str>,
    pub token: Option<ProviderToken>,
    pub is_local: bool,
}

/// Separates client and subject in a principal. No client's name has a space.
const SUBJECT_SEPARATOR: char = ' ';

/// The client of a [`Caller::principal`].
pub(super) fn client_of(principal: &str) -> &str {
    principal.split_once(SUBJECT_SEPARATOR).map_or(principal, |(client, _)| client)
}

impl ConfiguredAgent {
    pub(super) fn new(
        gateway: Arc<Gateway>,
        name: Arc<str>,
        subject: Option<Arc<str>>,
        token: Option<ProviderToken>,
    ) -> Self {
        let principal = match &subject {
            Some(subject) => format!("{name}{SUBJECT_SEPARATOR}{subject}").into(),
            None => name.clone(),
        };
        Self { gateway, name, subject, principal, token, is_local: false }
    }
}

impl Caller for ConfiguredAgent {
    fn principal(&self) -> &str {
        &self.principal
    }

    fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let is_valid =
            self.token.as_ref().is_none_or(|token| token.is_valid(&self.gateway.setup()));
        snapshot.access(&self.name).filter(|_| is_valid).cloned()
    }
}

#[async_trait]
impl Agent for ConfiguredAgent {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn subject(&self) -> Option<Arc<str>> {
        self.subject.clone()
    }

    fn is_local(&self) -> bool {
        self.is_local
    }

    fn is_folder_wanted(&self) -> bool {
        let access = self.is_local.then(|| self.access(&self.gateway.gate.snapshot())).flatten();
        access.is_some_and(|access| !self.gateway.sources.wanting_folder(&access.client).is_empty())
    }

    async fn lend_folder(&self, folder: Arc<str>) {
        if let Some(access) = self.access(&self.gateway.gate.snapshot()) {
            self.gateway.sources.lend_folder(&access.client, folder).await;
        }
    }

    fn gate(&self) -> &Gate {
        &self.gateway.gate
    }

    fn listing(&self) -> Arc<ClientListing> {
        let setup = self.gateway.setup();
        setup
            .listings
            .clients
            .get(&self.name)
            .map(|(listing, _)| listing.clone())
            .unwrap_or_default()
    }

    fn enabled_toolsets(&self) -> Arc<EnabledToolsets> {
        if let Some(token) = &self.token {
            return token.enabled.of(&self.principal);
        }
        let setup = self.gateway.setup();
        setup.listings.clients.get(&self.name).map(|(_, active)| active.clone()).unwrap_or_default()
    }

    /// A toolset can draw on any source, and is usable without those that have failed.
    async fn prepare(&self, _: &[Arc<ListedToolset>]) -> bool {
        self.gateway.sources.wait_for_start().await;
        true
    }

    fn pending_message(&self, approval: String, running: bool) -> String {
        pending_message(&self.gateway, &approval, running)
    }

    fn approval_link(&self, approval: &str) -> Option<String> {
        links::approval(&self.gateway, approval)
    }
}
