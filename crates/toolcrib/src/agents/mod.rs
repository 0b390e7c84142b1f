//! The gate as an MCP server, for the binary and the library alike. Knows nothing of how a caller
//! was identified, or of where its grant came from.

mod agent;
mod contents;
mod dynamic;
mod instructions;
mod menu;
mod meta;
mod rounds;
mod search;

use std::sync::Arc;

pub(crate) use agent::Agent;
pub(crate) use dynamic::Active;
pub use menu::{ExposurePolicy, Mode};
pub(crate) use menu::{Menu, Shelf};
use toolcrib_engine::{CallContext, CallError, Member, Output};
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::client::Input;
use toolcrib_mcp::server::{
    Changes, Description, Reply, Request, Service, Subscription, tool_for_legacy,
};
use toolcrib_mcp::{Era, RpcError, method};

use self::dynamic::Dynamic;
use self::rounds::{Binding, Rounds};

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
        let mut context = self.context();
        if self.menu.mode == Mode::Dynamic {
            context.caller = Some(Dynamic::new(self).into_caller());
        }
        let call = toolcrib_engine::Request::new(self.agent.name(), tool, arguments);
        match self.through_gate(call, context).await {
            Err(CallError::Pending { approval, running }) => {
                Ok(Output::error(&self.agent.pending_message(approval, running)).into())
            }
            settled => settled,
        }
    }

    fn context(&self) -> CallContext {
        let backchannel = Some(self.request.backchannel.clone());
        let meta = self.request.params.get("_meta").cloned();
        CallContext { backchannel, meta, ..agent::context_of(self.agent) }
    }

    /// Takes `call` through one round, and seals what the client must bring to the next.
    async fn through_gate(
        &self,
        call: toolcrib_engine::Request,
        mut context: CallContext,
    ) -> Result<Json, CallError> {
        let params = &self.request.params;
        let state = (self.rounds.unseal(&self.binding(&call), params.get("requestState")))
            .map_err(|RpcError { code, message, data }| CallError::Rpc { code, message, data })?;
        // An application's approver has no store, and would be asked again in each round.
        let takes_input = !self.is_legacy() && self.agent.approver().is_none();
        let responses = params.get("inputResponses").cloned();
        if responses.as_ref().and_then(Json::object).is_some_and(|responses| !responses.is_empty())
        {
            context.answers.clone_from(&state.answers);
        }
        context.input = takes_input.then(|| Input { state: state.upstream.clone(), responses });
        let call = call.with_context(context);
        let outcome = self.agent.gate().call(&call).await;

        let binding = self.binding(&call);
        let next_round = match &outcome {
            Ok(result) if takes_input => self.rounds.wrap(&binding, result),
            Err(CallError::Pending { .. }) if takes_input => {
                self.rounds.hold_again(&binding, state)
            }
            _ => None,
        };
        next_round.map_or(outcome, Ok)
    }

    fn binding<'a>(&'a self, call: &'a toolcrib_engine::Request) -> Binding<'a> {
        Binding { principal: self.agent.principal(), tool: &call.tool, arguments: &call.arguments }
    }
}
