//! Answers the requests of an MCP session.

use std::sync::Arc;

use serde_json::json;
use toolcrib_engine::TaskStore;
use toolcrib_json::Json;
use toolcrib_mcp::server::{Changes, Description, Reply, Request, Service, Subscription};
use toolcrib_mcp::{Capabilities, Era, Implementation, RpcError, method};

use crate::agent::Agent;
use crate::exchange::Exchange;
use crate::rounds::RoundSealer;
use crate::session::SessionFinder;
use crate::tasks::{self, Tasks};
use crate::{contents, modes};

pub struct GateService {
    rounds: RoundSealer,
    tasks: Option<Arc<Tasks>>,
}

impl GateService {
    /// `sealing_key` signs the state that clients carry from one round of a request to the next.
    pub fn new(sealing_key: [u8; 32]) -> Self {
        Self { rounds: RoundSealer(sealing_key), tasks: None }
    }

    /// Lets clients fetch calls later, as tasks.
    #[must_use]
    pub fn with_tasks(self, store: Arc<dyn TaskStore>) -> Self {
        Self { tasks: Some(Arc::new(Tasks::new(store))), ..self }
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

    fn describe(&self, agent: &Self::Caller, era: Era) -> Description {
        let (listing, mut implementation) = (agent.listing(), Implementation::own());
        implementation.name = listing.server_name.clone().unwrap_or(implementation.name);
        let always = Json::from(json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
        }));
        let mut capabilities = always.object().unwrap_or_default();
        let mut extensions = Capabilities::APPS;
        match (&self.tasks, era) {
            (None, _) => {}
            (Some(_), Era::Modern) => extensions |= Capabilities::TASKS,
            (Some(_), Era::Legacy) => {
                capabilities
                    .set("tasks", json!({"cancel": {}, "requests": {"tools": {"call": {}}}}));
            }
        }
        let capabilities =
            capabilities.with_some("extensions", extensions.to_json().get("extensions"));
        let instructions = modes::instructions(&**agent, listing.mode);
        Description { implementation, instructions, capabilities: capabilities.into() }
    }

    fn is_renamed_for(&self, agent: &Self::Caller) -> bool {
        agent.listing().server_name.is_some()
    }

    async fn handle(&self, agent: &Self::Caller, request: Request) -> Result<Reply, RpcError> {
        let (rounds, tasks) = (&self.rounds, self.tasks.as_ref());
        let exchange = Exchange { agent, listing: agent.listing(), request, rounds, tasks };
        match exchange.request.method.as_str() {
            method::CALL_TOOL => modes::call(&exchange).await.map(Reply::Result),
            method::LIST_TOOLS => {
                Ok(Reply::List { key: "tools", items: modes::list(&exchange).await? })
            }
            other if other.starts_with("tasks/") => {
                Box::pin(tasks::answer(tasks, exchange.requester())).await.map(Reply::Result)
            }
            _ => Box::pin(contents::answer(&exchange)).await,
        }
    }

    async fn subscribe(
        &self,
        agent: &Self::Caller,
        request: &Request,
        uri: &str,
        changes: Arc<Changes>,
    ) -> Result<Subscription, RpcError> {
        contents::subscribe(
            SessionFinder::new(agent, request),
            &request.backchannel,
            uri.to_owned(),
            changes,
        )
        .await
    }
}
