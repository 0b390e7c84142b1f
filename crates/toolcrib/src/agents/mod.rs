//! The gate as an MCP server, for the binary and the library alike. Knows nothing of how a caller
//! was identified, or of where its grant came from.

mod contents;
mod dynamic;
mod instructions;
mod menu;
mod meta;
mod request;
mod rounds;
mod search;

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use dynamic::Active;
pub use menu::{ExposurePolicy, Mode};
pub(crate) use menu::{Menu, Shelf};
pub(crate) use request::AgentRequest;
use toolcrib_engine::{Approver, CallError, Gate, Member, Snapshot};
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::client::Input;
use toolcrib_mcp::server::{
    Changes, Description, Reply, Request, Service, Subscription, tool_for_legacy,
};
use toolcrib_mcp::{Era, RpcError, method};

use self::dynamic::Dynamic;
use self::request::Scope;
use self::rounds::{Binding, Rounds};

/// An identified client, as its entrance knows it.
#[async_trait]
pub(crate) trait Agent: Any + Send + Sync {
    /// What rules and the log call it.
    fn name(&self) -> Arc<str>;

    /// See [`Origin::subject`](toolcrib_engine::Origin::subject).
    fn subject(&self) -> Option<&str> {
        None
    }

    /// What its sessions and streams belong to.
    fn principal(&self) -> &str;

    fn gate(&self) -> &Gate;

    fn menu(&self) -> Arc<Menu>;

    /// What it holds under `snapshot`, if it still is a client.
    fn member(&self, snapshot: &Snapshot) -> Option<Member>;

    /// The same, for judging by rules that name subjects.
    fn member_with_subject(&self, snapshot: &Snapshot) -> Option<Member> {
        let mut member = self.member(snapshot)?;
        member.client.subject = self.subject().map(Arc::from);
        Some(member)
    }

    /// The toolsets that it has enabled outside any session.
    fn active(&self) -> Arc<Active>;

    /// Gives the tools of `shelves` a bounded time to arrive. `false` if some could not be loaded.
    async fn prepare(&self, shelves: &[Arc<Shelf>]) -> bool;

    /// Like [`prepare`](Self::prepare), for all that is not loaded on demand.
    async fn prepare_listed(&self) {
        let menu = self.menu();
        self.prepare(if menu.mode == Mode::Dynamic { &[] } else { &menu.shelves }).await;
    }

    /// The result that tells it to wait for a stored approval.
    fn pending(&self, approval: String, running: bool) -> Json {
        CallError::Pending { approval, running }.to_result()
    }

    fn approver(&self) -> Option<&dyn Approver> {
        None
    }
}

pub(crate) struct Agents {
    rounds: Rounds,
}

/// One request, with who sent it.
struct Visit<'a> {
    agent: &'a Arc<dyn Agent>,
    menu: Arc<Menu>,
    request: Request,
    rounds: &'a Rounds,
}

impl Agents {
    pub(crate) fn new(sealing_key: [u8; 32]) -> Self {
        Self { rounds: Rounds::new(sealing_key) }
    }
}

impl Service for Agents {
    type Caller = Arc<dyn Agent>;

    fn principal<'a>(&self, agent: &'a Self::Caller) -> &'a str {
        agent.principal()
    }

    /// Only for sources that are starting anyway.
    async fn await_description(&self, agent: &Self::Caller) {
        agent.prepare(&[]).await;
    }

    fn describe(&self, agent: &Self::Caller) -> Description {
        let (menu, mut implementation) = (agent.menu(), crate::implementation());
        implementation.name = menu.server_name.clone().unwrap_or(implementation.name);
        let capabilities = serde_json::json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
        });
        let instructions = instructions::instructions(&**agent, menu.mode);
        Description { implementation, instructions, capabilities: capabilities.into() }
    }

    fn is_renamed_for(&self, agent: &Self::Caller) -> bool {
        agent.menu().server_name.is_some()
    }

    async fn handle(&self, agent: &Self::Caller, request: Request) -> Result<Reply, RpcError> {
        let visit = Visit { agent, menu: agent.menu(), request, rounds: &self.rounds };
        match visit.request.method.as_str() {
            method::CALL_TOOL => visit.call().await.map(Reply::Result),
            method::LIST_TOOLS => Ok(Reply::List { key: "tools", items: visit.list().await? }),
            _ => Box::pin(contents::answer(&visit)).await,
        }
    }

    async fn subscribe(
        &self,
        agent: &Self::Caller,
        uri: &str,
        changes: Arc<Changes>,
    ) -> Result<Subscription, RpcError> {
        contents::subscribe(agent.clone(), uri.to_owned(), changes).await
    }
}

impl Visit<'_> {
    fn member(&self) -> Option<Member> {
        self.agent.member(&self.agent.gate().snapshot())
    }

    fn is_legacy(&self) -> bool {
        self.request.version.era() == Era::Legacy
    }

    fn expect_first_page(&self) -> Result<(), RpcError> {
        let is_given = |cursor: &Json| cursor.kind() != Kind::Null && cursor.as_str() != "\"\"";
        if self.request.params.get("cursor").is_some_and(is_given) {
            return Err(RpcError::invalid_params("unknown cursor: the list has one page"));
        }
        Ok(())
    }

    async fn list(&self) -> Result<Json, RpcError> {
        self.expect_first_page()?;
        match self.menu.mode {
            Mode::Search => return Ok(Json::array(meta::SEARCH_TOOLS.iter())),
            Mode::Dynamic => return Ok(Dynamic::new(self).list()),
            Mode::Static => {}
        }
        self.agent.prepare(&self.menu.shelves).await;
        let Some(Member { view, .. }) = self.member() else { return Ok(Json::array([])) };
        if let Some(clash) = self.menu.clash(&view, &self.menu.shelves) {
            return Err(RpcError::internal(clash));
        }
        Ok(if self.is_legacy() { view.adapted_list(tool_for_legacy) } else { view.list() }.clone())
    }

    async fn call(&self) -> Result<Json, RpcError> {
        let params = &self.request.params;
        let name = params
            .text("name")
            .ok_or_else(|| RpcError::invalid_params("`name` must be a tool's name"))?;
        let arguments = params.get("arguments").filter(|arguments| arguments.kind() != Kind::Null);
        let arguments = arguments.cloned().unwrap_or(Json::EMPTY_OBJECT);
        if meta::is_meta_tool(self.menu.mode, &name) {
            return Box::pin(meta::call(self, &name, &arguments)).await;
        }
        if let Some(tool) = self.find(&name).await {
            self.request.param_headers.check(&tool.definition, &arguments)?;
        }
        match self.call_tool(name.into_owned(), arguments).await {
            Ok(result) => Ok(result),
            Err(CallError::Rpc { code, message, data }) => Err(RpcError { code, message, data }),
            Err(error @ (CallError::UnknownTool(_) | CallError::Malformed(_))) => {
                Err(RpcError::invalid_params(error.to_string()))
            }
            Err(error) => Ok(error.to_result()),
        }
    }

    /// A client that remembers its tools can call one before it is there.
    async fn find(&self, name: &str) -> Option<Arc<toolcrib_engine::Tool>> {
        let find = || self.member()?.view.find(name).cloned();
        if let Some(tool) = find() {
            return Some(tool);
        }
        // A session's toolsets were loaded when they were enabled, and the others must stay lazy.
        let is_enabled_first = self.menu.mode == Mode::Dynamic && self.request.session.is_some();
        self.agent.prepare(if is_enabled_first { &[] } else { &self.menu.shelves }).await;
        find()
    }

    /// A pending approval comes back as the result that says so.
    async fn call_tool(&self, tool: String, arguments: Json) -> Result<Json, CallError> {
        let scope = match self.menu.mode {
            Mode::Dynamic => Scope::ToolsOf(Dynamic::new(self).into_active()),
            Mode::Static | Mode::Search => Scope::Tools,
        };
        match self.through_gate(tool, arguments, scope).await {
            Err(CallError::Pending { approval, running }) => {
                Ok(self.agent.pending(approval, running))
            }
            settled => settled,
        }
    }

    async fn through_gate(
        &self,
        tool: String,
        arguments: Json,
        scope: Scope,
    ) -> Result<Json, CallError> {
        let Request { params, backchannel, .. } = &self.request;
        let binding = Binding { agent: &**self.agent, tool: &tool, arguments: &arguments };
        let state = (self.rounds.unseal(&binding, params.get("requestState")))
            .map_err(|RpcError { code, message, data }| CallError::Rpc { code, message, data })?;
        // An application's approver has no store, and would be asked again in each round.
        let takes_input = !self.is_legacy() && self.agent.approver().is_none();
        let responses = params.get("inputResponses").cloned();
        let brings_input =
            responses.as_ref().and_then(Json::object).is_some_and(|it| !it.is_empty());
        let origin = AgentRequest {
            meta: params.get("_meta").cloned(),
            input: takes_input.then(|| Input { state: state.upstream.clone(), responses }),
            answers: state.answers.clone().filter(|_| brings_input),
            ..AgentRequest::new(self.agent.clone(), backchannel.clone(), scope)
        };
        let origin = Some(Arc::new(origin) as _);
        let call = toolcrib_engine::Request { client: self.agent.name(), tool, arguments, origin };
        let outcome = self.agent.gate().call(&call).await;

        let binding =
            Binding { agent: &**self.agent, tool: &call.tool, arguments: &call.arguments };
        let next_round = match &outcome {
            Ok(result) if takes_input => self.rounds.wrap(&binding, result),
            Err(CallError::Pending { .. }) if takes_input => {
                self.rounds.hold_again(&binding, state)
            }
            _ => None,
        };
        next_round.map_or(outcome, Ok)
    }
}
