//! Passes a resource's updates on, across restarts of its source, while the client may read it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::Object;
use toolcrib_mcp::server::{Changes, Subscription};
use toolcrib_mcp::{Backchannel, RpcError, method};
use toolcrib_policy::{Outcome, ToolId};

use super::{Holdings, Target, resources, rpc_error};
use crate::agents::request::Scope;
use crate::agents::{Agent, AgentRequest};
use crate::sources::Updates;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_mins(1);

pub(in crate::agents) async fn subscribe(
    agent: Arc<dyn Agent>,
    uri: String,
    changes: Arc<Changes>,
) -> Result<Subscription, RpcError> {
    let (mut target, mut updates) = open(&agent, &uri).await?;
    let following = async move {
        loop {
            while let Some(updated) = updates.next().await {
                report(&*agent, &uri, &target, updated, &changes);
            }
            // A source that is replaced waits for its connection to be let go.
            drop(updates);
            (target, updates) = reopen(&agent, &uri).await;
            report(&*agent, &uri, &target, target.handle.clone(), &changes);
        }
    };
    Ok(Box::new(AbortOnDropHandle::<()>::new(tokio::spawn(following))))
}

/// A subscription cannot wait for a person, so it takes an outright allow.
async fn open(agent: &Arc<dyn Agent>, uri: &str) -> Result<(Target, Box<Updates>), RpcError> {
    let holdings = Holdings::of(&**agent).await;
    let target = resources::find(&holdings, &Object::new().with("uri", uri)).await?;
    let arguments = target.arguments(method::SUBSCRIBE, &Object::new(), &[]);
    if holdings.outcome(&target.stand_in, &arguments) == Outcome::Ask {
        return Err(RpcError::invalid_params(
            "a resource that needs approval cannot be subscribed to",
        ));
    }
    let unheard = Backchannel::new(|_, _| {});
    let origin = Arc::new(AgentRequest::new(agent.clone(), unheard, Scope::PromptsAndResources));
    let (client, tool) = (agent.name(), target.stand_in.id().to_string());
    let request =
        toolcrib_engine::Request { client, tool, arguments, origin: Some(origin.clone()) };
    agent.gate().call(&request).await.map_err(rpc_error)?;
    let updates = origin.updates.lock().take();
    Ok((target, updates.ok_or_else(|| RpcError::internal("its source made no subscription"))?))
}

async fn reopen(agent: &Arc<dyn Agent>, uri: &str) -> (Target, Box<Updates>) {
    let mut retry = FIRST_RETRY;
    loop {
        sleep(retry).await;
        if let Ok(opened) = open(agent, uri).await {
            return opened;
        }
        retry = LONGEST_RETRY.min(retry * 2);
    }
}

/// `updated` is the subscribed resource or a part of it, under its source's URI.
fn report(
    agent: &dyn Agent,
    subscribed: &str,
    target: &Target,
    updated: String,
    changes: &Changes,
) {
    let holdings = Holdings::now(agent);
    let held = holdings
        .stand_ins(ToolId::RESOURCES)
        .into_iter()
        .find(|it| it.id() == target.stand_in.id());
    let Some(stand_in) = held.cloned() else { return };
    let part = Target { stand_in, key: "uri", handle: updated };
    let arguments = part.arguments(method::SUBSCRIBE, &Object::new(), &[]);
    if holdings.outcome(&part.stand_in, &arguments) == Outcome::Allow {
        let qualifier = subscribed.strip_suffix(&target.handle).unwrap_or_default();
        changes.resource_updated(
            &holdings.snapshot.mask().text(&format!("{qualifier}{}", part.handle)),
        );
    }
}
