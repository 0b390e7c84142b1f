//! The gate, as an MCP server.

use std::sync::Arc;

use toolcrib_engine::{CallError, Origin};
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::server::{Description, Reply, Request, Service, tool_for_legacy};
use toolcrib_mcp::{Era, Notifier, RpcError};

use super::pending::{Rounds, pending_result};
use crate::gateway::Gateway;

/// The MCP request behind a call, for the upstream that serves it.
pub(crate) struct AgentRequest {
    pub meta: Option<Json>,
    pub notifier: Notifier,
}

impl Origin for AgentRequest {
    fn is_listening(&self) -> bool {
        self.notifier.is_heard()
    }
}

pub(super) struct Agents {
    gateway: Arc<Gateway>,
    rounds: Rounds,
}

impl Agents {
    pub(super) fn new(gateway: Arc<Gateway>, sealing_key: [u8; 32]) -> Self {
        Self { gateway, rounds: Rounds::new(sealing_key) }
    }

    async fn list(&self, client: &str, request: &Request) -> Result<Reply, RpcError> {
        let is_given = |cursor: &Json| cursor.kind() != Kind::Null && cursor.as_str() != "\"\"";
        if request.params.get("cursor").is_some_and(is_given) {
            return Err(RpcError::invalid_params("unknown cursor: the list has one page"));
        }
        self.gateway.sources.settle().await;
        let snapshot = self.gateway.gate.snapshot();
        let items = match (snapshot.member(client), request.version.era()) {
            (Some(member), Era::Modern) => member.view.list().clone(),
            (Some(member), Era::Legacy) => member.view.adapted_list(tool_for_legacy).clone(),
            (None, _) => Json::array([]),
        };
        Ok(Reply::List { key: "tools", items })
    }

    async fn call(&self, client: &Arc<str>, request: Request) -> Result<Reply, RpcError> {
        let Request { params, version, notifier, param_headers, .. } = request;
        let name = params
            .text("name")
            .ok_or_else(|| RpcError::invalid_params("`name` must be a tool's name"))?;
        let arguments = params.get("arguments").filter(|arguments| arguments.kind() != Kind::Null);
        let arguments = arguments.cloned().unwrap_or(Json::EMPTY_OBJECT);

        let find = || self.gateway.gate.snapshot().member(client)?.view.find(&name).cloned();
        let mut tool = find();
        if tool.is_none() {
            // A client that remembers its tools can call one before its source is up.
            Box::pin(self.gateway.sources.settle()).await;
            tool = find();
        }
        if let Some(tool) = tool {
            param_headers.check(&tool.definition, &arguments)?;
        }

        let origin = AgentRequest { meta: params.get("_meta").cloned(), notifier };
        let call = toolcrib_engine::Request {
            client: client.clone(),
            tool: name.into_owned(),
            arguments,
            origin: Some(Arc::new(origin)),
        };
        let round = self.rounds.of(&call, params.get("requestState"))?;
        Ok(Reply::Result(match self.gateway.gate.call(&call).await {
            Ok(result) => result,
            Err(CallError::Pending { approval, running }) => {
                let another =
                    (version.era() == Era::Modern).then(|| self.rounds.another(&call, round));
                another.flatten().unwrap_or_else(|| pending_result(&approval, running))
            }
            Err(error @ CallError::Failed(_)) => error.to_result(),
            Err(CallError::Rpc { code, message, data }) => {
                return Err(RpcError { code, message, data });
            }
            Err(error @ (CallError::UnknownTool(_) | CallError::Malformed(_))) => {
                return Err(RpcError::invalid_params(error.to_string()));
            }
        }))
    }
}

impl Service for Agents {
    type Caller = Arc<str>;

    fn principal<'a>(&self, client: &'a Arc<str>) -> &'a str {
        client
    }

    fn describe(&self, _: &Arc<str>) -> Description {
        let capabilities = serde_json::json!({"tools": {"listChanged": true}}).into();
        Description { implementation: crate::implementation(), instructions: None, capabilities }
    }

    async fn handle(&self, client: &Arc<str>, request: Request) -> Result<Reply, RpcError> {
        match request.method.as_str() {
            "tools/call" => self.call(client, request).await,
            "tools/list" => self.list(client, &request).await,
            method => Err(RpcError::method_not_found(method)),
        }
    }
}
