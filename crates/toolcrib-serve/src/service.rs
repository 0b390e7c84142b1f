//! Answers the requests of an MCP session.

use std::sync::Arc;

use toolcrib_mcp::server::{Changes, Description, Reply, Request, Service, Subscription};
use toolcrib_mcp::{Implementation, RpcError, method};

use crate::agent::Agent;
use crate::exchange::Exchange;
use crate::rounds::Rounds;
use crate::{contents, modes};

/// The gate as an MCP service.
pub struct GateService {
    rounds: Rounds,
}

impl GateService {
    /// `sealing_key` signs the state that clients carry from one round of a request to the next.
    pub fn new(sealing_key: [u8; 32]) -> Self {
        Self { rounds: Rounds::new(sealing_key) }
    }
}

impl Service for GateService {
    type Caller = Arc<dyn Agent>;

    fn principal<'a>(&self, agent: &'a Self::Caller) -> &'a str {
        agent.principal()
    }

    /// Only for sources that are starting anyway.
    async fn await_description(&self, agent: &Self::Caller) {
        agent.prepare(&[]).await;
    }

    fn describe(&self, agent: &Self::Caller) -> Description {
        let (menu, mut implementation) = (agent.menu(), Implementation::own());
        implementation.name = menu.server_name.clone().unwrap_or(implementation.name);
        let capabilities = serde_json::json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
        });
        let instructions = modes::instructions(&**agent, menu.mode);
        Description { implementation, instructions, capabilities: capabilities.into() }
    }

    fn is_renamed_for(&self, agent: &Self::Caller) -> bool {
        agent.menu().server_name.is_some()
    }

    async fn handle(&self, agent: &Self::Caller, request: Request) -> Result<Reply, RpcError> {
        let exchange = Exchange { agent, menu: agent.menu(), request, rounds: &self.rounds };
        match exchange.request.method.as_str() {
            method::CALL_TOOL => modes::call(&exchange).await.map(Reply::Result),
            method::LIST_TOOLS => {
                Ok(Reply::List { key: "tools", items: modes::list(&exchange).await? })
            }
            _ => Box::pin(contents::answer(&exchange)).await,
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
