//! Passes a resource's updates on, across restarts of its source, while the client may read it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_engine::{CallContext, Operation, Request};
use toolcrib_http::Backoff;
use toolcrib_json::Object;
use toolcrib_mcp::server::{Changes, Subscription};
use toolcrib_mcp::{Backchannel, RpcError};
use toolcrib_policy::{Outcome, ToolId};

use super::granted::{GrantedContents, Target};
use super::{resources, rpc_error};
use crate::agent::{Agent, context_of};

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_mins(1);

/// The URI in each update. It ends with the connection to the source.
type Updates = mpsc::Receiver<String>;

pub(crate) async fn subscribe(
    agent: Arc<dyn Agent>,
    uri: String,
    changes: Arc<Changes>,
) -> Result<Subscription, RpcError> {
    let mut published = agent.gate().snapshot_changes();
    let (mut target, outcome) = find(&*agent, &uri).await?;
    // A subscription cannot wait for a person, so it must be allowed outright.
    if outcome == Outcome::Ask {
        let why = "a resource that needs approval cannot be subscribed to";
        return Err(RpcError::invalid_params(why));
    }
    let mut updates = open(&agent, &target).await?;
    let following = async move {
        loop {
            let update = tokio::select! {
                update = updates.recv() => update,
                () = access_revoked(&*agent, &target, &mut published) => None,
            };
            if let Some(updated) = update {
                report(&*agent, &uri, &target, updated, &changes);
                continue;
            }
            // A source that is replaced, or lazy, cannot stop while a subscription holds its
            // connection.
            drop(updates);
            (target, updates) = reopen(&agent, &uri, &mut published).await;
            report(&*agent, &uri, &target, target.handle.clone(), &changes);
        }
    };
    Ok(Box::new(AbortOnDropHandle::<()>::new(tokio::spawn(following))))
}

async fn find(agent: &dyn Agent, uri: &str) -> Result<(Target, Outcome), RpcError> {
    let granted = GrantedContents::of(agent).await;
    let target = resources::find(&granted, &Object::new().with("uri", uri)).await?;
    let outcome = outcome(&granted, &target);
    Ok((target, outcome))
}

async fn open(agent: &Arc<dyn Agent>, target: &Target) -> Result<Updates, RpcError> {
    let (sender, updates) = mpsc::channel(1);
    let backchannel = Some(Backchannel::new(|_, _| {}));
    let context = CallContext { backchannel, updates: Some(sender), ..context_of(agent) };
    let request = Request::for_stand_in(agent.name(), target.stand_in.id(), operation(target));
    agent.gate().call(&request.with_context(context)).await.map_err(rpc_error)?;
    if updates.is_closed() {
        return Err(RpcError::internal("its source made no subscription"));
    }
    Ok(updates)
}

fn operation(target: &Target) -> Operation {
    Operation::Subscribe { uri: target.handle.clone() }
}

/// Resolves once the client may no longer subscribe to `target`.
async fn access_revoked(agent: &dyn Agent, target: &Target, published: &mut watch::Receiver<()>) {
    while published.changed().await.is_ok()
        && outcome(&GrantedContents::now(agent), target) == Outcome::Allow
    {}
}

/// Asks the gate only for what it would allow, so that waiting does not fill the log with refusals.
async fn reopen(
    agent: &Arc<dyn Agent>,
    uri: &str,
    published: &mut watch::Receiver<()>,
) -> (Target, Updates) {
    let mut backoff = Backoff::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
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
fn outcome(granted: &GrantedContents, target: &Target) -> Outcome {
    let mut held = granted.stand_ins(ToolId::RESOURCES).into_iter();
    held.find(|stand_in| stand_in.id() == target.stand_in.id())
        .map_or(Outcome::Block, |stand_in| granted.outcome(stand_in, &operation(target)))
}

/// `updated` is the subscribed resource or a part of it, under its source's URI.
fn report(
    agent: &dyn Agent,
    subscribed: &str,
    target: &Target,
    updated: String,
    changes: &Changes,
) {
    let granted = GrantedContents::now(agent);
    let part = Target { stand_in: target.stand_in.clone(), handle: updated };
    if outcome(&granted, &part) == Outcome::Allow {
        let qualifier = subscribed.strip_suffix(&target.handle).unwrap_or_default();
        let uri = format!("{qualifier}{}", part.handle);
        changes.resource_updated(&granted.snapshot.mask().text(&uri));
    }
}
