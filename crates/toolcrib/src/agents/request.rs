//! The MCP request behind a call, as the gate and the source that serves it know it.

use std::sync::Arc;

use parking_lot::Mutex;
use toolcrib_engine::{Approver, Member, Origin, Snapshot};
use toolcrib_json::Json;
use toolcrib_mcp::Backchannel;
use toolcrib_mcp::client::Input;
use toolcrib_policy::Grant;

use super::{Active, Agent};
use crate::sources::Updates;

pub(crate) struct AgentRequest {
    pub agent: Arc<dyn Agent>,
    pub meta: Option<Json>,
    pub backchannel: Backchannel,
    /// Set if the client takes an upstream's `input_required` itself.
    pub input: Option<Input>,
    /// Where a source leaves the subscription that it was asked for.
    pub updates: Mutex<Option<Box<Updates>>>,
    pub(super) answers: Option<String>,
    pub(super) scope: Scope,
}

/// What a request can name.
pub(super) enum Scope {
    Tools,
    /// In dynamic mode, the tools of the toolsets that are enabled.
    ToolsOf(Arc<Active>),
    PromptsAndResources,
}

impl AgentRequest {
    pub(super) fn new(agent: Arc<dyn Agent>, backchannel: Backchannel, scope: Scope) -> Self {
        Self {
            agent,
            meta: None,
            backchannel,
            input: None,
            updates: Mutex::default(),
            answers: None,
            scope,
        }
    }
}

impl Origin for AgentRequest {
    fn is_listening(&self) -> bool {
        self.backchannel.is_heard()
    }

    fn subject(&self) -> Option<&str> {
        self.agent.subject()
    }

    fn member(&self, snapshot: &Snapshot, _: &str) -> Option<Member> {
        let mut member = self.agent.member(snapshot)?;
        if let Scope::ToolsOf(active) = &self.scope {
            let enabled = active.among(&self.agent.menu());
            member.client.grant =
                Grant::Toolsets(enabled.iter().map(|shelf| shelf.selection.clone()).collect());
        }
        Some(member)
    }

    fn names_stand_in(&self) -> bool {
        matches!(self.scope, Scope::PromptsAndResources)
    }

    fn answers(&self) -> Option<&str> {
        self.answers.as_deref()
    }

    fn approver(&self) -> Option<&dyn Approver> {
        self.agent.approver()
    }
}
