//! Dynamic mode: the model enables the toolsets that it needs.
//!
//! In a legacy session that changes the session's list. MCP 2026-07-28 forbids such a list, so
//! without a session the definitions come back as a result, and what is enabled is kept per client.

use std::any::Any;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use toolcrib_engine::{Approver, Caller, ClientAccess, Snapshot, Tool};
use toolcrib_json::Json;
use toolcrib_mcp::ListKind;
use toolcrib_mcp::server::tool_for_legacy;
use toolcrib_policy::Grant;

use super::meta;
use crate::active::Active;
use crate::agent::Agent;
use crate::exchange::Exchange;
use crate::listing::Shelf;

/// A caller that holds only the toolsets which are enabled.
struct EnabledOnly {
    agent: Arc<dyn Agent>,
    active: Arc<Active>,
}

impl Caller for EnabledOnly {
    fn principal(&self) -> &str {
        self.agent.principal()
    }

    fn access(&self, snapshot: &Snapshot) -> Option<ClientAccess> {
        let mut member = self.agent.access(snapshot)?;
        let enabled = self.active.among(&self.agent.menu());
        member.client.grant =
            Grant::Toolsets(enabled.iter().map(|toolset| toolset.selection.clone()).collect());
        Some(member)
    }

    fn approver(&self) -> Option<&dyn Approver> {
        self.agent.approver()
    }

    fn data(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        self.agent.data()
    }
}

#[derive(Serialize)]
struct Enabled {
    success: bool,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Json>>,
}

pub(super) struct Dynamic<'a> {
    exchange: &'a Exchange<'a>,
    active: Arc<Active>,
}

impl<'a> Dynamic<'a> {
    pub(super) fn new(exchange: &'a Exchange<'a>) -> Self {
        let session = exchange.request.session.as_ref();
        Self {
            exchange,
            active: session.map_or_else(|| exchange.agent.active(), |session| session.state()),
        }
    }

    pub(super) fn into_caller(self) -> Arc<dyn Caller> {
        Arc::new(EnabledOnly { agent: self.exchange.agent.clone(), active: self.active })
    }

    /// The answer to `tools/list`.
    pub(super) fn list(&self) -> Json {
        let listed =
            if self.has_session() { self.active.among(&self.exchange.menu) } else { Vec::new() };
        let mut own = self.definitions(&listed);
        own.retain(|tool| {
            !tool.get("name").is_some_and(|name| {
                meta::is_meta_tool(self.exchange.menu.mode, &name.text().unwrap_or_default())
            })
        });
        Json::array(meta::DYNAMIC_TOOLS.iter().chain(&own))
    }

    /// Loads no module, so a toolset that has some may have more tools than it names.
    pub(super) async fn list_toolsets(&self) -> Json {
        self.exchange.agent.prepare(&[]).await;
        let toolsets: Vec<_> =
            self.exchange.menu.shelves.iter().map(|set| self.entry(set)).collect();
        meta::text(&json!({"toolsets": toolsets}))
    }

    pub(super) fn list_tools(&self) -> Json {
        let active = self.active.among(&self.exchange.menu);
        let by_set: Map<String, Value> = active
            .iter()
            .map(|set| (set.key().to_owned(), self.names(std::slice::from_ref(set)).into()))
            .collect();
        meta::text(&json!({"tools": self.names(&active), "toolsetToTools": by_set}))
    }

    pub(super) async fn describe(&self, key: &str) -> Result<Json, String> {
        Ok(meta::text(&self.entry(self.loaded(key).await?)))
    }

    pub(super) async fn enable(&self, key: &str) -> Result<Json, String> {
        let set = self.loaded(key).await?;
        let is_news = self.switch(set, true)?;
        let tools = self.definitions(std::slice::from_ref(set));
        let (key, count) = (set.key(), tools.len());
        // A client that ignores list changes asks again, and then gets the definitions here.
        let (advice, tools) = if is_news && self.has_session() {
            ("If they do not appear in your list, enable it once more to see them here.", None)
        } else {
            ("Run them with call_tool.", Some(tools))
        };
        Ok(meta::text(&Enabled {
            success: true,
            message: format!("Enabled `{key}`. Tools: {count}. {advice}"),
            tools,
        }))
    }

    pub(super) fn disable(&self, key: &str) -> Result<Json, String> {
        let set = self.find(key)?;
        if !self.switch(set, false)? {
            return Err(format!("`{}` is not enabled.", set.key()));
        }
        Ok(meta::text(&json!({"success": true, "message": format!("Disabled `{}`.", set.key())})))
    }

    /// Whether `call_tool` may run a granted tool. Without a session nothing can be relied on to be
    /// remembered, so there a toolset that was not disabled is enabled on the way.
    pub(super) fn admit(&self, tool: &Tool) -> Result<(), String> {
        let holders =
            || self.exchange.menu.shelves.iter().filter(|set| set.selection.contains(&tool.facts));
        if holders().any(|set| self.active.has(set, &self.exchange.menu)) {
            return Ok(());
        }
        let is_disabled = holders().any(|set| self.active.was_disabled(set));
        match holders().next() {
            Some(set) if !self.has_session() && !is_disabled => self.switch(set, true).map(drop),
            _ => {
                let keys: Vec<_> = holders().map(|set| format!("`{}`", set.key())).collect();
                Err(format!(
                    "This tool is not enabled. First call enable_toolset with {}.",
                    keys.join(" or ")
                ))
            }
        }
    }

    fn switch(&self, set: &Arc<Shelf>, is_enabled: bool) -> Result<bool, String> {
        let Exchange { menu, request, .. } = self.exchange;
        if let (true, Some(ClientAccess { view, .. })) = (is_enabled, self.exchange.access()) {
            let mut wanted = self.active.among(menu);
            wanted.push(set.clone());
            menu.clash(&view, &wanted).map_or(Ok(()), Err)?;
        }
        let has_changed = self.active.switch(set, is_enabled, menu)?;
        if let (true, Some(session)) = (has_changed, &request.session) {
            session.list_changed(ListKind::Tools, &request.backchannel);
        }
        Ok(has_changed)
    }

    fn has_session(&self) -> bool {
        self.exchange.request.session.is_some()
    }

    /// By key, or by name. One that is not on the menu is exactly like one that does not exist.
    fn find(&self, key: &str) -> Result<&'a Arc<Shelf>, String> {
        let shelves = &self.exchange.menu.shelves;
        let by_name =
            || shelves.iter().find(|set| set.name.to_lowercase() == key.trim().to_lowercase());
        (shelves.iter().find(|set| set.key() == key).or_else(by_name)).ok_or_else(|| {
            format!("Unknown toolset: {key:.200}. list_toolsets shows those that there are.")
        })
    }

    async fn loaded(&self, key: &str) -> Result<&'a Arc<Shelf>, String> {
        let set = self.find(key)?;
        let is_loaded = self.exchange.agent.prepare(std::slice::from_ref(set)).await;
        is_loaded.then_some(set).ok_or_else(|| {
            format!("The tools of `{}` could not be loaded. Try again later.", set.key())
        })
    }

    fn entry(&self, set: &Arc<Shelf>) -> Value {
        let mut definition =
            json!({"name": set.name, "description": set.description, "modules": set.modules});
        if let (Some(criteria), Some(fields)) = (&set.decision_criteria, definition.as_object_mut())
        {
            fields.insert("decisionCriteria".to_owned(), json!(criteria));
        }
        let (active, tools) =
            (self.active.has(set, &self.exchange.menu), self.names(std::slice::from_ref(set)));
        json!({"key": set.key(), "active": active, "definition": definition, "tools": tools})
    }

    fn names(&self, shelves: &[Arc<Shelf>]) -> Vec<String> {
        self.each_tool(shelves, |_, name, _| name.to_owned())
    }

    fn definitions(&self, shelves: &[Arc<Shelf>]) -> Vec<Json> {
        self.each_tool(shelves, |member, name, tool| {
            let definition = member.view.definition(name, tool);
            if self.exchange.is_legacy() { tool_for_legacy(&definition) } else { definition }
        })
    }

    fn each_tool<T>(
        &self,
        shelves: &[Arc<Shelf>],
        show: impl Fn(&ClientAccess, &str, &Tool) -> T,
    ) -> Vec<T> {
        let Some(member) = self.exchange.access().filter(|_| !shelves.is_empty()) else {
            return Vec::new();
        };
        let tools = member.view.tools().into_iter();
        let wanted =
            tools.filter(|(_, tool)| shelves.iter().any(|set| set.selection.contains(&tool.facts)));
        wanted.map(|(name, tool)| show(&member, name, tool)).collect()
    }
}
