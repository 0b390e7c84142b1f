//! A client of the config, as the MCP server asks about it.

use std::sync::Arc;

use async_trait::async_trait;
use toolcrib_engine::{Gate, Member, Snapshot};
use toolcrib_json::Json;

use super::pending_result;
use crate::agents::{Active, Agent, Menu, Shelf};
use crate::gateway::Gateway;

pub(super) struct Configured {
    pub gateway: Arc<Gateway>,
    pub name: Arc<str>,
}

#[async_trait]
impl Agent for Configured {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn principal(&self) -> &str {
        &self.name
    }

    fn gate(&self) -> &Gate {
        &self.gateway.gate
    }

    fn menu(&self) -> Arc<Menu> {
        self.gateway.setup().menus.get(&self.name).map(|(menu, _)| menu.clone()).unwrap_or_default()
    }

    fn member(&self, snapshot: &Snapshot) -> Option<Member> {
        snapshot.member(&self.name).cloned()
    }

    fn active(&self) -> Arc<Active> {
        self.gateway
            .setup()
            .menus
            .get(&self.name)
            .map(|(_, active)| active.clone())
            .unwrap_or_default()
    }

    /// A toolset can draw on any source, and is usable without those that have failed.
    async fn prepare(&self, _: &[Arc<Shelf>]) -> bool {
        self.gateway.sources.settle().await;
        true
    }

    fn pending(&self, approval: String, running: bool) -> Json {
        pending_result(&self.gateway, &approval, running)
    }
}
