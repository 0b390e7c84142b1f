//! Dynamic mode: the model enables the toolsets that it needs.
//!
//! In a legacy session that changes the session's list. MCP 2026-07-28 forbids such a list, so
//! without a session the definitions come back as a result, and what is enabled is kept per client.

use std::any::Any;
use std::slice;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use toolcrib_engine::{Approver, Caller, ClientAccess, Snapshot, Tool};
use toolcrib_json::{Json, List};
use toolcrib_mcp::ListKind;
use toolcrib_mcp::server::tool_for_legacy;
use toolcrib_policy::Grant;
use toolcrib_shares::weigh;

use super::meta;
use crate::agent::Agent;
use crate::enabled::EnabledToolsets;
use crate::exchange::Exchange;
use crate::listing::{ClientListing, Toolset, tools_in};

/// A caller that holds only the toolsets which are enabled.
struct EnabledOnly {
    agent: Arc<dyn Agent>,
    active: Arc<EnabledToolsets>,
}

impl Caller for EnabledOnly {
    fn principal(&self) -> &str {
        self.agent.principal()
    }

    fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let mut access = self.agent.access(snapshot)?;
        let enabled = self.active.list(&self.agent.listing());
        access.client.grant =
            Grant::Toolsets(enabled.iter().map(|toolset| toolset.selection.clone()).collect());
        Some(access)
    }

    fn approver(&self) -> Option<&dyn Approver> {
        self.agent.approver()
    }

    fn data(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        self.agent.data()
    }
}

#[derive(Serialize)]
struct EnableResult {
    success: bool,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Json>>,
}

pub(super) struct Dynamic<'a> {
    exchange: &'a Exchange<'a>,
    listing: &'a ClientListing,
    active: Arc<EnabledToolsets>,
}

impl<'a> Dynamic<'a> {
    pub(super) fn new(exchange: &'a Exchange<'a>) -> Self {
        let session = exchange.request.session.as_ref();
        let active =
            session.map_or_else(|| exchange.agent.enabled_toolsets(), |session| session.state());
        Self { exchange, listing: &exchange.listing, active }
    }

    /// For work that goes through the whole catalog.
    pub(super) async fn for_listing(exchange: &'a Exchange<'a>) -> Self {
        weigh(exchange.agent.gate().snapshot().catalog().bytes()).await;
        Self::new(exchange)
    }

    pub(super) fn into_caller(self) -> Arc<dyn Caller> {
        Arc::new(EnabledOnly { agent: self.exchange.agent.clone(), active: self.active })
    }

    /// The list for the model, and what is added to it for views.
    pub(super) fn list(&self) -> List {
        let listed = if self.has_session() { self.active.list(self.listing) } else { Vec::new() };
        let mut own = self.definitions(&listed);
        let is_listed =
            |tool: &Tool| listed.iter().any(|toolset| toolset.selection.contains(&tool.facts));
        let access = self.exchange.access().filter(|_| !listed.is_empty());
        let mut for_views = access
            .map(|access| self.exchange.app_definitions(&access.view, is_listed))
            .unwrap_or_default();
        let name = |tool: &Json| tool.get("name")?.to::<String>().ok();
        for tools in [&mut own, &mut for_views] {
            tools.retain(|tool| {
                !meta::is_meta_tool(self.listing.mode, &name(tool).unwrap_or_default())
            });
        }
        meta::DYNAMIC_TOOLS.iter().cloned().chain(own).chain(for_views).collect()
    }

    /// Loads no module, so a toolset that has some may have more tools than it names.
    pub(super) async fn list_toolsets(&self) -> Json {
        self.exchange.agent.prepare(&[]).await;
        let toolsets: Vec<_> =
            self.listing.toolsets.iter().map(|toolset| self.entry(toolset)).collect();
        meta::text(&json!({"toolsets": toolsets}))
    }

    pub(super) fn list_tools(&self) -> Json {
        let active = self.active.list(self.listing);
        let entry =
            |set: &Arc<Toolset>| (set.key().into(), self.names(slice::from_ref(set)).into());
        let by_set: Map<String, Value> = active.iter().map(entry).collect();
        meta::text(&json!({"tools": self.names(&active), "toolsetToTools": by_set}))
    }

    pub(super) async fn describe(&self, key: &str) -> Result<Json, String> {
        Ok(meta::text(&self.entry(self.loaded(key).await?)))
    }

    pub(super) async fn enable(&self, key: &str) -> Result<Json, String> {
        let toolset = self.loaded(key).await?;
        let has_changed = self.set_enabled(toolset, true)?;
        let tools = self.definitions(slice::from_ref(toolset));
        let (key, count) = (toolset.key(), tools.len());
        // A client that ignores list changes asks again, and then gets the definitions here.
        let (advice, tools) = if has_changed && self.has_session() {
            ("If they do not appear in your list, enable it once more to see them here.", None)
        } else {
            ("Run them with call_tool.", Some(tools))
        };
        let message = format!("Enabled `{key}`. Tools: {count}. {advice}");
        Ok(meta::text(&EnableResult { success: true, message, tools }))
    }

    pub(super) fn disable(&self, key: &str) -> Result<Json, String> {
        let toolset = self.find(key)?;
        if !self.set_enabled(toolset, false)? {
            return Err(format!("`{}` is not enabled.", toolset.key()));
        }
        let message = format!("Disabled `{}`.", toolset.key());
        Ok(meta::text(&json!({"success": true, "message": message})))
    }

    /// Whether `call_tool` may run a granted tool. Without a session the earlier enabling may have
    /// been forgotten, so a toolset is then enabled implicitly, unless it was disabled.
    pub(super) fn admit(&self, tool: &Tool) -> Result<(), String> {
        let toolsets = self.listing.toolsets.iter();
        let holders: Vec<_> = toolsets.filter(|set| set.selection.contains(&tool.facts)).collect();
        if holders.iter().any(|toolset| self.active.contains(toolset, self.listing)) {
            return Ok(());
        }
        let is_disabled = holders.iter().any(|toolset| self.active.was_disabled(toolset));
        if let Some(toolset) = holders.first().filter(|_| !self.has_session() && !is_disabled) {
            return self.set_enabled(toolset, true).map(drop);
        }
        let keys: Vec<_> = holders.iter().map(|toolset| format!("`{}`", toolset.key())).collect();
        let keys = keys.join(" or ");
        Err(format!("This tool is not enabled. First call enable_toolset with {keys}."))
    }

    fn set_enabled(&self, toolset: &Arc<Toolset>, is_enabled: bool) -> Result<bool, String> {
        let Exchange { listing, request, .. } = self.exchange;
        if let (true, Some(ClientAccess { view, .. })) = (is_enabled, self.exchange.access()) {
            let mut wanted = self.active.list(listing);
            wanted.push(toolset.clone());
            listing.name_conflict(&view, &wanted).map_or(Ok(()), Err)?;
        }
        let has_changed = self.active.set_enabled(toolset, is_enabled, listing)?;
        if let (true, Some(session)) = (has_changed, &request.session) {
            session.list_changed(ListKind::Tools, &request.backchannel);
        }
        Ok(has_changed)
    }

    fn has_session(&self) -> bool {
        self.exchange.request.session.is_some()
    }

    /// Finds a toolset by key or name. One that is not offered is reported as unknown.
    fn find(&self, key: &str) -> Result<&'a Arc<Toolset>, String> {
        let toolsets = &self.listing.toolsets;
        let by_name = || {
            toolsets.iter().find(|toolset| toolset.name.to_lowercase() == key.trim().to_lowercase())
        };
        (toolsets.iter().find(|toolset| toolset.key() == key).or_else(by_name)).ok_or_else(|| {
            format!("Unknown toolset: {key:.200}. list_toolsets shows those that there are.")
        })
    }

    async fn loaded(&self, key: &str) -> Result<&'a Arc<Toolset>, String> {
        let toolset = self.find(key)?;
        let is_loaded = self.exchange.agent.prepare(slice::from_ref(toolset)).await;
        is_loaded.then_some(toolset).ok_or_else(|| {
            format!("The tools of `{}` could not be loaded. Try again later.", toolset.key())
        })
    }

    fn entry(&self, toolset: &Arc<Toolset>) -> Value {
        let mut definition = json!({"name": toolset.name, "description": toolset.description, "modules": toolset.modules});
        if let Some(criteria) = &toolset.decision_criteria
            && let Some(fields) = definition.as_object_mut()
        {
            fields.insert("decisionCriteria".to_owned(), json!(criteria));
        }
        let active = self.active.contains(toolset, self.listing);
        let tools = self.names(slice::from_ref(toolset));
        json!({"key": toolset.key(), "active": active, "definition": definition, "tools": tools})
    }

    fn names(&self, toolsets: &[Arc<Toolset>]) -> Vec<String> {
        self.each_tool(toolsets, |_, name, _| name.to_owned())
    }

    fn definitions(&self, toolsets: &[Arc<Toolset>]) -> Vec<Json> {
        self.each_tool(toolsets, |access, name, tool| {
            let definition = access.view.definition(name, tool);
            if self.exchange.is_legacy() { tool_for_legacy(&definition) } else { definition }
        })
    }

    fn each_tool<T>(
        &self,
        toolsets: &[Arc<Toolset>],
        show: impl Fn(&ClientAccess, &str, &Tool) -> T,
    ) -> Vec<T> {
        let Some(access) = self.exchange.access().filter(|_| !toolsets.is_empty()) else {
            return Vec::new();
        };
        tools_in(&access.view, toolsets).map(|(name, tool)| show(&access, name, tool)).collect()
    }
}
