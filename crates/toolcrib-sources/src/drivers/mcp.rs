//! An MCP server as a peer, over either transport.

use async_trait::async_trait;
use toolcrib_engine::{ClearedCall, Operation, Reference};
use toolcrib_json::Object;
use toolcrib_mcp::client::{
    ConnectError, List, Listed, Options, RequestError, Requester, ToolCall, Transport, Upstream,
};
use toolcrib_mcp::{ListKind, Version, method};

use crate::driver::{Peer, Reply, StartContext, Started};

pub(super) async fn connect(
    transport: Transport,
    context: &StartContext<'_>,
) -> Result<Started, ConnectError> {
    let options = Options {
        known_era: *context.known_era,
        capabilities: context.capabilities,
        observer: context.observer.clone(),
        is_shared: context.is_shared,
    };
    Ok(Started::Peer(Box::new(Upstream::connect(transport, options).await?)))
}

#[async_trait]
impl Peer for Upstream {
    async fn list(&self, list: List) -> Result<Listed, RequestError> {
        Upstream::list(self, list).await
    }

    async fn run(
        &self,
        call: &ClearedCall,
        requester: Requester<'_>,
    ) -> Result<Reply, RequestError> {
        let (method, params) = match call.operation().clone() {
            Operation::CallTool => {
                let (name, definition) = (call.tool().id().name(), &call.tool().unshaped);
                let call = ToolCall { name, arguments: call.arguments(), definition, requester };
                return self.call_tool(call).await.map(Reply::Result);
            }
            Operation::GetPrompt { name, arguments } => {
                let params = Object::new().with("name", &*name).with_some("arguments", arguments);
                (method::GET_PROMPT, params)
            }
            Operation::Read { uri } => (method::READ_RESOURCE, Object::new().with("uri", &*uri)),
            Operation::Complete { .. } if !self.offers("completions") => {
                return Ok(Reply::Result(Operation::no_completions()));
            }
            Operation::Complete { reference, argument, context } => {
                let (kind, key, target) = match &reference {
                    Reference::Prompt(name) => ("ref/prompt", "name", name),
                    Reference::Resource(uri) => ("ref/resource", "uri", uri),
                };
                let reference = Object::new().with("type", kind).with(key, target.as_str());
                let params =
                    Object::new().with_some("argument", argument).with_some("context", context);
                (method::COMPLETE, params.with("ref", reference))
            }
            Operation::Subscribe { uri } => {
                let updates = Box::pin(self.subscribe(&uri)).await?;
                return Ok(Reply::Updates(uri, updates));
            }
        };
        Box::pin(self.request(method, params, requester)).await.map(Reply::Result)
    }

    fn instructions(&self) -> Option<&str> {
        Upstream::instructions(self)
    }

    fn has(&self, kind: ListKind) -> bool {
        self.offers(kind.capability())
    }

    fn announces(&self, kind: ListKind) -> bool {
        Upstream::announces(self, kind)
    }

    fn version(&self) -> Version {
        Upstream::version(self)
    }

    async fn closed(&self) -> String {
        Upstream::closed(self).await
    }

    async fn close(&self) {
        Upstream::close(self).await;
    }
}
