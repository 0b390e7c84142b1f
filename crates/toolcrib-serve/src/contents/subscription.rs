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
use crate::agent::context_of;
use crate::session::SessionFinder;

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_mins(1);

/// The URI in each update. It ends with the connection to the source.
type Updates = mpsc::Receiver<String>;

pub(crate) async fn subscribe(
    finder: SessionFinder,
    client: &Backchannel,
    uri: String,
    changes: Arc<Changes>,
) -> Result<Subscription, RpcError> {
    let mut published = finder.agent.gate().snapshot_changes();
    let (mut target, mut outcome) = find(&finder, &uri).await?;
    if finder.agent.gate().depends_on_workspace(&request(
        &finder,
        &target,
        context_of(&finder.agent),
    )) {
        finder.ask(client).await?;
        (target, outcome) = find(&finder, &uri).await?;
    }
    // A subscription cannot wait for a person, so it must be allowed outright.
    if outcome == Outcome::Ask {
        let why = "a resource that needs approval cannot be subscribed to";
        return Err(RpcError::invalid_params(why));
    }
    let mut updates = open(&finder, &target).await?;
    let following = async move {
        loop {
            let update = tokio::select! {
                update = updates.recv() => update,
                () = access_revoked(&finder, &target, &mut published) => None,
            };
            if let Some(updated) = update {
                report(&finder, &uri, &target, updated, &changes).await;
                continue;
            }
            // A source that is replaced, or lazy, cannot stop while a subscription holds its
            // connection.
            drop(updates);
            (target, updates) = reopen(&finder, &uri, &mut published).await;
            report(&finder, &uri, &target, target.handle.clone(), &changes).await;
        }
    };
    Ok(Box::new(AbortOnDropHandle::<()>::new(tokio::spawn(following))))
}

async fn find(finder: &SessionFinder, uri: &str) -> Result<(Target, Outcome), RpcError> {
    let granted = GrantedContents::of(finder).await;
    let target = resources::find(&granted, &Object::new().with("uri", uri)).await?;
    let outcome = outcome(&granted, &target);
    Ok((target, outcome))
}

async fn open(finder: &SessionFinder, target: &Target) -> Result<Updates, RpcError> {
    let (sender, updates) = mpsc::channel(1);
    let backchannel = Some(Backchannel::new(|_, _| {}));
    let session = finder.presumed().await;
    let context =
        CallContext { session, backchannel, updates: Some(sender), ..context_of(&finder.agent) };
    finder.agent.gate().call(&request(finder, target, context)).await.map_err(rpc_error)?;
    if updates.is_closed() {
        return Err(RpcError::internal("its source made no subscription"));
    }
    Ok(updates)
}

fn request(finder: &SessionFinder, target: &Target, context: CallContext) -> Request {
    Request::for_stand_in(finder.agent.name(), target.stand_in.id(), operation(target))
        .with_context(context)
}

fn operation(target: &Target) -> Operation {
    Operation::Subscribe { uri: target.handle.clone() }
}

/// Resolves once the client may no longer subscribe to `target`.
async fn access_revoked(
    finder: &SessionFinder,
    target: &Target,
    published: &mut watch::Receiver<()>,
) {
    while published.changed().await.is_ok()
        && outcome(&GrantedContents::now(finder).await, target) == Outcome::Allow
    {}
}

/// Asks the gate only for what it would allow, so that waiting does not fill the log with refusals.
async fn reopen(
    finder: &SessionFinder,
    uri: &str,
    published: &mut watch::Receiver<()>,
) -> (Target, Updates) {
    let mut backoff = Backoff::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
    loop {
        let _ = timeout(backoff.next_delay(), published.changed()).await;
        if let Ok((target, Outcome::Allow)) = find(finder, uri).await
            && let Ok(updates) = open(finder, &target).await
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
async fn report(
    finder: &SessionFinder,
    subscribed: &str,
    target: &Target,
    updated: String,
    changes: &Changes,
) {
    let granted = GrantedContents::now(finder).await;
    let part = Target { stand_in: target.stand_in.clone(), handle: updated };
    if outcome(&granted, &part) == Outcome::Allow {
        let qualifier = subscribed.strip_suffix(&target.handle).unwrap_or_default();
        let uri = format!("{qualifier}{}", part.handle);
        changes.resource_updated(&granted.snapshot.mask().text(&uri));
    }
}
