//! One request with its sender, and its way through the gate.

use std::sync::Arc;

use toolcrib_engine::{CallContext, CallError, ClientAccess};
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::client::Input;
use toolcrib_mcp::server::Request;
use toolcrib_mcp::{Era, RpcError};

use crate::agent::{self, Agent};
use crate::listing::ClientListing;
use crate::rounds::{RoundSealer, SealedFor};

pub(crate) struct Exchange<'a> {
    pub agent: &'a Arc<dyn Agent>,
    pub listing: Arc<ClientListing>,
    pub request: Request,
    pub rounds: &'a RoundSealer,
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

    pub(crate) fn context(&self) -> CallContext {
        let backchannel = Some(self.request.backchannel.clone());
        let meta = self.request.params.get("_meta").cloned();
        CallContext { backchannel, meta, ..agent::context_of(self.agent) }
    }

    /// Takes `call` through one round, and seals what the client must bring to the next.
    pub(crate) async fn through_gate(
        &self,
        call: toolcrib_engine::Request,
        mut context: CallContext,
    ) -> Result<Json, CallError> {
        let params = &self.request.params;
        let sealed = params.get("requestState");
        let state = self.rounds.unseal(&self.binding(&call), sealed).map_err(CallError::Rpc)?;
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

    fn binding<'a>(&'a self, call: &'a toolcrib_engine::Request) -> SealedFor<'a> {
        let principal = self.agent.principal();
        SealedFor { principal, tool: &call.tool, arguments: &call.arguments }
    }
}
