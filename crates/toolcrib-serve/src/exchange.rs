//! One request with its sender, and its way through the gate.

use std::ops::ControlFlow;
use std::sync::Arc;

use toolcrib_engine::{CallContext, CallError, ClientAccess, Tool, View};
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::client::Input;
use toolcrib_mcp::server::{Request, tool_for_legacy};
use toolcrib_mcp::{AgentSession, Capabilities, Era, RpcError, Workspace, method};
use toolcrib_policy::Outcome;

use crate::agent::{self, Agent};
use crate::listing::ClientListing;
use crate::rounds::{ROOTS_KEY, RoundSealer, SealedFor, State};
use crate::session::{SessionFinder, roots_in};
use crate::tasks::{Requester, Tasks};

pub(crate) struct Exchange<'a> {
    pub agent: &'a Arc<dyn Agent>,
    pub listing: Arc<ClientListing>,
    pub request: Request,
    pub rounds: &'a RoundSealer,
    pub tasks: Option<&'a Arc<Tasks>>,
}

impl Exchange<'_> {
    pub(crate) fn access(&self) -> Option<ClientAccess> {
        self.agent.access(&self.agent.gate().snapshot())
    }

    pub(crate) fn is_legacy(&self) -> bool {
        self.request.version.era() == Era::Legacy
    }

    pub(crate) fn expect_first_page(&self) -> Result<(), RpcError> {
        let is_given = |cursor: &Json| cursor.kind() != Kind::Null && cursor.as_str() != "\"\"";
        if self.request.params.get("cursor").is_some_and(is_given) {
            return Err(RpcError::invalid_params("unknown cursor: the list has one page"));
        }
        Ok(())
    }

    pub(crate) fn session(&self) -> SessionFinder {
        SessionFinder::new(self.agent, &self.request)
    }

    pub(crate) fn requester(&self) -> Requester<'_> {
        Requester { agent: self.agent, request: &self.request }
    }

    /// See [`View::app_definitions`]. Any other client might show them to its model.
    pub(crate) fn app_definitions(
        &self,
        view: &View,
        is_offered: impl Fn(&Tool) -> bool,
    ) -> Vec<Json> {
        let capabilities = match &self.request.session {
            Some(session) => session.capabilities(),
            None => self.request.backchannel.capabilities(),
        };
        if !capabilities.contains(Capabilities::APPS) {
            return Vec::new();
        }
        let definitions = view.app_definitions(is_offered);
        if self.is_legacy() {
            definitions.iter().map(tool_for_legacy).collect()
        } else {
            definitions
        }
    }

    /// Without its session.
    pub(crate) fn context(&self) -> CallContext {
        let backchannel = Some(self.request.backchannel.clone());
        let meta = self.request.params.get("_meta").cloned();
        CallContext { backchannel, meta, ..agent::context_of(self.agent) }
    }

    /// Logs a request that is refused before it reaches the gate.
    pub(crate) async fn record_refusal(&self, tool: &str, arguments: Json, why: &str) {
        let request = toolcrib_engine::Request::new(self.agent.name(), tool, arguments);
        self.agent.gate().record_refusal(&request.with_context(self.context()), why).await;
    }

    /// Takes `call` through one round, and seals what the client must bring to the next.
    pub(crate) async fn through_gate(
        &self,
        call: toolcrib_engine::Request,
        mut context: CallContext,
    ) -> Result<Json, CallError> {
        let params = &self.request.params;
        let sealed = params.get("requestState");
        let mut state = self.rounds.unseal(&self.binding(&call), sealed).map_err(CallError::Rpc)?;
        let mut responses = params.get("inputResponses").cloned();
        let finder = self.session();
        context.session = match finder.known().await.filter(|_| state.roots.is_none()) {
            Some(workspace) => finder.with(workspace),
            None => match Box::pin(self.find_session(&call, &mut state, &mut responses)).await {
                Ok(ControlFlow::Continue(session)) => session,
                Ok(ControlFlow::Break(asking)) => return Ok(asking),
                Err(error) => return Err(CallError::Rpc(error)),
            },
        };
        // An application's approver has no store, and would be asked again in each round.
        let takes_input = !self.is_legacy() && self.agent.approver().is_none();
        if responses.as_ref().and_then(Json::object).is_some_and(|responses| !responses.is_empty())
        {
            context.answers.clone_from(&state.answers);
        }
        context.input = takes_input.then(|| Input { state: state.upstream.clone(), responses });
        let (outcome, call) = if let Some(tasks) = self.tasks.filter(|_| self.takes_task()) {
            (Box::pin(tasks.call(self.requester(), call.clone(), context)).await, call)
        } else {
            let call = call.with_context(context);
            (self.agent.gate().call(&call).await, call)
        };

        let binding = self.binding(&call);
        let next_round = match &outcome {
            Ok(result) if takes_input => self.rounds.wrap(&binding, result, state.roots),
            Err(CallError::Pending { .. }) if takes_input => {
                self.rounds.hold_again(&binding, state)
            }
            _ => None,
        };
        next_round.map_or(outcome, Ok)
    }

    /// Whether the client must be answered with a task, in the legacy era, or else may be.
    fn takes_task(&self) -> bool {
        let Request { method, params, backchannel, .. } = &self.request;
        method == method::CALL_TOOL
            && if self.is_legacy() {
                params.get("task").is_some_and(|task| task.kind() == Kind::Object)
            } else {
                backchannel.capabilities().contains(Capabilities::TASKS)
            }
    }

    /// The session of a client whose roots are not known, or the result that asks a modern one for
    /// them. Its answer is moved from `responses` into `state`.
    async fn find_session(
        &self,
        call: &toolcrib_engine::Request,
        state: &mut State,
        responses: &mut Option<Json>,
    ) -> Result<ControlFlow<Json, AgentSession>, RpcError> {
        let finder = self.session();
        if let Some(roots) = &mut state.roots {
            if let Some(answer) = responses.as_ref().and_then(|all| all.get(ROOTS_KEY)) {
                *roots = roots_in(Some(&answer))?.unwrap_or(Json::NULL);
                *responses = None;
            }
            let told = Some(roots.clone()).filter(|roots| *roots != Json::NULL);
            return Ok(ControlFlow::Continue(finder.with(finder.workspace_of(told).await)));
        }
        let is_first_round =
            self.request.params.get("requestState").is_none_or(|sealed| *sealed == Json::NULL);
        if !is_first_round || !self.depends_on_roots(call).await {
            return Ok(ControlFlow::Continue(finder.with(Workspace::default())));
        }
        let can_ask = !self.is_legacy() && method::may_ask(&self.request.method);
        Ok(match can_ask.then(|| self.rounds.ask_roots(&self.binding(call))).flatten() {
            Some(asking) => ControlFlow::Break(asking),
            None => ControlFlow::Continue(finder.ask(&self.request.backchannel).await?),
        })
    }

    async fn depends_on_roots(&self, call: &toolcrib_engine::Request) -> bool {
        let (gate, call) = (self.agent.gate(), call.clone().with_context(self.context()));
        // An approval holds in one folder, which only a local session has.
        gate.depends_on_workspace(&call)
            || (self.agent.is_local()
                && gate
                    .explain(&call)
                    .await
                    .is_ok_and(|(ruling, _)| ruling.outcome == Outcome::Ask))
    }

    fn binding<'a>(&'a self, call: &'a toolcrib_engine::Request) -> SealedFor<'a> {
        let principal = self.agent.principal();
        SealedFor { principal, tool: &call.tool, arguments: &call.arguments }
    }
}
