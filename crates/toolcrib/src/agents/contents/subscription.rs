//! Passes a resource's updates on, across restarts of its source, while the client may read it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_http::Backoff;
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
    let mut published = agent.gate().publications();
    let (mut target, outcome) = find(&*agent, &uri).await?;
    // A subscription cannot wait for a person, so it takes an outright allow.
    if outcome == Outcome::Ask {
        return Err(RpcError::invalid_params(
            "a resource that needs approval cannot be subscribed to",
        ));
    }
    let mut updates = open(&agent, &target).await?;
    let following = async move {
        loop {
            let news = tokio::select! {
                news = updates.next() => news,
                () = withdrawn(&*agent, &target, &mut published) => None,
            };
            if let Some(address) = news {
                report(&*agent, &uri, &target, address, &changes);
                continue;
            }
            // A source that is replaced, or lazy, waits for its connection to be let go.
            drop(updates);
            (target, updates) = reopen(&agent, &uri, &mut published).await;
            report(&*agent, &uri, &target, target.handle.clone(), &changes);
        }
    };
    Ok(Box::new(AbortOnDropHandle::<()>::new(tokio::spawn(following))))
}

async fn find(agent: &dyn Agent, uri: &str) -> Result<(Target, Outcome), RpcError> {
    let holdings = Holdings::of(agent).await;
    let target = resources::find(&holdings, &Object::new().with("uri", uri)).await?;
    let outcome = outcome(&holdings, &target);
    Ok((target, outcome))
}

async fn open(agent: &Arc<dyn Agent>, target: &Target) -> Result<Box<Updates>, RpcError> {
    let arguments = target.arguments(method::SUBSCRIBE, &Object::new(), &[]);
    let unheard = Backchannel::new(|_, _| {});
    let origin = Arc::new(AgentRequest::new(agent.clone(), unheard, Scope::PromptsAndResources));
    let (client, tool) = (agent.name(), target.stand_in.id().to_string());
    let request =
        toolcrib_engine::Request { client, tool, arguments, origin: Some(origin.clone()) };
    agent.gate().call(&request).await.map_err(rpc_error)?;
    let updates = origin.updates.lock().take();
    updates.ok_or_else(|| RpcError::internal("its source made no subscription"))
}

/// Resolves once the client may no longer subscribe to `target`.
async fn withdrawn(agent: &dyn Agent, target: &Target, published: &mut watch::Receiver<()>) {
    while published.changed().await.is_ok()
        && outcome(&Holdings::now(agent), target) == Outcome::Allow
    {}
}

/// Asks the gate only for what it would allow, so that waiting does not fill the log with refusals.
async fn reopen(
    agent: &Arc<dyn Agent>,
    uri: &str,
    published: &mut watch::Receiver<()>,
) -> (Target, Box<Updates>) {
    let mut backoff = Backoff::new(FIRST_RETRY, LONGEST_RETRY);
    loop {
        let _ = timeout(backoff.next_delay(), published.changed()).await;
        if let Ok((target, Outcome::Allow)) = find(&**agent, uri).await
            && let Ok(updates) = open(agent, &target).await
        {
            return (target, updates);
        }
    }
}

/// What the gate would say, by the stand-in that the client holds now.
fn outcome(holdings: &Holdings, target: &Target) -> Outcome {
    let mut held = holdings.stand_ins(ToolId::RESOURCES).into_iter();
    held.find(|it| it.id() == target.stand_in.id()).map_or(Outcome::Block, |stand_in| {
        holdings.outcome(stand_in, &target.arguments(method::SUBSCRIBE, &Object::new(), &[]))
    })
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
    let part = Target { stand_in: target.stand_in.clone(), key: "uri", handle: updated };
    if outcome(&holdings, &part) == Outcome::Allow {
        let qualifier = subscribed.strip_suffix(&target.handle).unwrap_or_default();
        changes.resource_updated(
            &holdings.snapshot.mask().text(&format!("{qualifier}{}", part.handle)),
        );
    }
}
