//! A gateway as one of several nodes: how it keeps up with the others.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::time::sleep;
use toolcrib_engine::{Event, Pins, Problem, RateLimits, TokenHash};
use toolcrib_sources::Supervisor;
use toolcrib_state::database::postgres::{Heartbeat, Notification, Postgres};

use super::Gateway;

/// The least time between two reports of what the rate limits have counted.
const REPORT_INTERVAL: Duration = Duration::from_millis(10);

/// For a node that serves. It runs until the process ends, since calls in flight outlast
/// maintenance.
pub(super) fn follow_nodes(gateway: &Arc<Gateway>, store: &Arc<Postgres>) {
    gateway.gate.rate_limits().share_among(1);
    let own = || (gateway.clone(), store.clone());
    let job = gateway.scheduler.job("nodes".into());
    let (gateway, store) = own();
    tokio::spawn(job.run(async move {
        tokio::join!(follow_revisions(&gateway, &store), relay_notifications(&gateway, &store))
    }));
    let (gateway, store) = own();
    tokio::spawn(async move {
        let limits = gateway.gate.rate_limits();
        tokio::join!(report_counts(limits, &store), follow_counts(limits, &store))
    });
}

/// What cannot be reported counts on this node alone.
async fn report_counts(limits: &RateLimits, store: &Postgres) {
    loop {
        let _ = store.report_counts(&limits.unreported().await).await;
        sleep(REPORT_INTERVAL).await;
    }
}

async fn follow_counts(limits: &RateLimits, store: &Postgres) {
    let (mut counts, mut beats) = (store.counts(), store.heartbeats());
    // The connection since which no count has been missed.
    let mut complete = None;
    loop {
        let beat = *beats.borrow_and_update();
        limits.share_among(beat.map_or(1, |beat| beat.nodes));
        let connection = beat.map(|beat| beat.connection);
        if complete != connection
            && let Ok(totals) = store.total_counts().await
        {
            // The totals include these, or nearly all of them.
            counts = counts.resubscribe();
            limits.raise_to(&totals);
            complete = connection;
        }
        tokio::select! {
            count = counts.recv() => match count {
                Ok(count) => limits.add(count),
                Err(_) => complete = None,
            },
            _ = beats.changed() => {}
        }
    }
}

async fn follow_revisions(gateway: &Gateway, store: &Postgres) {
    let (mut beats, mut last, mut failure) = (store.heartbeats(), None, None);
    loop {
        let admin_token = gateway.setup().definitions.admin_token.as_deref().map(TokenHash::of);
        store.share_admin_token(admin_token);
        let beat = *beats.borrow_and_update();
        if let Some(beat) = beat {
            let outcome = follow(gateway, beat, last).await;
            match &outcome {
                Ok(()) => last = Some(beat),
                Err(problem) if failure.as_ref() != Some(problem) => {
                    tracing::error!("the shared definitions cannot be read: {problem}");
                }
                Err(_) => {}
            }
            failure = outcome.err();
        }
        if beats.changed().await.is_err() {
            return;
        }
    }
}

async fn follow(
    gateway: &Gateway,
    beat: Heartbeat,
    last: Option<Heartbeat>,
) -> Result<(), Problem> {
    // A database that was restored meanwhile can show the same revision with other contents.
    let has_reconnected = last.is_some_and(|last| last.connection != beat.connection);
    if has_reconnected {
        gateway.definitions.reload().await?;
    } else if last.is_none_or(|last| last.revision != beat.revision) {
        gateway.definitions.catch_up().await?;
    }
    if has_reconnected || last.is_some_and(|last| last.pins_revision != beat.pins_revision) {
        // Accepting nothing reads the pins again.
        let sources = gateway.sources.all().into_iter();
        Supervisor::accept(sources.map(|source| (source, Pins::default())).collect()).await?;
    }
    if has_reconnected {
        gateway.gate.relay(Event::Missed);
    }
    gateway.gate.audit().confirm_current(beat.at);
    Ok(())
}

async fn relay_notifications(gateway: &Gateway, store: &Postgres) {
    let (mut notifications, approvals) = (store.notifications(), gateway.gate.approvals());
    loop {
        let is_relayed = match notifications.recv().await {
            Ok(Notification::ApprovalRequested(id)) => {
                approvals.notify_remote_change(&id, true).await.is_ok()
            }
            Ok(Notification::ApprovalChanged(id)) => {
                approvals.notify_remote_change(&id, false).await.is_ok()
            }
            Ok(Notification::Recorded) => {
                gateway.gate.relay(Event::Recorded);
                true
            }
            Err(RecvError::Lagged(_)) => false,
            Err(RecvError::Closed) => return,
        };
        if !is_relayed {
            gateway.gate.relay(Event::Missed);
        }
    }
}
