//! What a serving gateway does by itself: follow hand edits, report problems, expire and prune.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::time::sleep;
use toolcrib_engine::{Problem, Severity, blocking};

use super::{Gateway, problems};

/// Lets the notices of one change arrive, so that it is checked once.
const REPORT_DELAY: Duration = Duration::from_millis(200);
const EXPIRE_INTERVAL: Duration = Duration::from_secs(1);
const PRUNE_INTERVAL: Duration = Duration::from_mins(1);

/// Resolves what a crash left unfinished. Only for the home's one gateway, before it serves; with
/// several nodes at any time, since their store knows which are alive.
pub async fn recover(gateway: &Gateway) -> Result<(), Problem> {
    gateway.gate.approvals().recover().await?;
    Ok(gateway.database.recover_records().await?)
}

/// Runs until it is dropped.
pub async fn run(gateway: Arc<Gateway>) {
    tokio::join!(
        gateway.definitions.follow_edits(),
        report_problems(&gateway),
        expire(&gateway),
        prune(&gateway),
        gateway.database.watch_integrity()
    );
}

/// Logs each problem once, when it appears.
async fn report_problems(gateway: &Arc<Gateway>) {
    let mut notices = gateway.notices();
    let mut reported = HashSet::new();
    loop {
        let gateway = gateway.clone();
        let problems = blocking(move || problems::find(&gateway)).await;
        for problem in problems.iter().filter(|problem| !reported.contains(*problem)) {
            let text = toolcrib_engine::visible_line(&problem.to_string());
            match problem.severity {
                Severity::Error => tracing::error!("{text}"),
                Severity::Warning => tracing::warn!("{text}"),
            }
        }
        reported = problems.into_iter().collect();
        if let Err(RecvError::Closed) = notices.recv().await {
            return;
        }
        sleep(REPORT_DELAY).await;
        notices = notices.resubscribe();
    }
}

async fn expire(gateway: &Gateway) {
    loop {
        // A store that fails is reported by the calls that need it.
        let _ = gateway.gate.approvals().expire().await;
        if gateway.definitions.is_shared() {
            let _ = recover(gateway).await;
        }
        sleep(EXPIRE_INTERVAL).await;
    }
}

async fn prune(gateway: &Gateway) {
    loop {
        let retention = gateway.setup().definitions.config.spec.audit;
        if let Err(error) = gateway.database.prune(retention).await
            && gateway.database.damage().is_none()
        {
            tracing::warn!("old records could not be pruned: {error}");
        }
        sleep(PRUNE_INTERVAL).await;
    }
}
