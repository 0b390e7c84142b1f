//! Answers the requests of an MCP session.

use std::sync::Arc;

use toolcrib_mcp::server::{Changes, Description, Reply, Request, Service, Subscription};
use toolcrib_mcp::{Implementation, RpcError, method};

use crate::agent::Agent;
use crate::exchange::Exchange;
use crate::rounds::RoundSealer;
use crate::{contents, modes};

pub struct GateService {
    rounds: RoundSealer,
}

impl GateService {
    /// `sealing_key` signs the state that clients carry from one round of a request to the next.
    pub fn new(sealing_key: [u8; 32]) -> Self {
        Self { rounds: RoundSealer(sealing_key) }
    }
}

impl Service for GateService {
    type Caller = Arc<dyn Agent>;

    fn principal<'a>(&self, agent: &'a Self::Caller) -> &'a str {
        agent.principal()
    }

    /// Waits only for the sources that are already starting.
    async fn await_description(&self, agent: &Self::Caller) {
        agent.prepare(&[]).await;
    }

    fn describe(&self, agent: &Self::Caller) -> Description {
        let (listing, mut implementation) = (agent.listing(), Implementation::own());
        implementation.name = listing.server_name.clone().unwrap_or(implementation.name);
        let capabilities = serde_json::json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
        });
        let instructions = modes::instructions(&**agent, listing.mode);
        Description { implementation, instructions, capabilities: capabilities.into() }
    }

    fn is_renamed_for(&self, agent: &Self::Caller) -> bool {
        agent.listing().server_name.is_some()
    }

    async fn handle(&self, agent: &Self::Caller, request: Request) -> Result<Reply, RpcError> {
        let exchange = Exchange { agent, listing: agent.listing(), request, rounds: &self.rounds };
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
