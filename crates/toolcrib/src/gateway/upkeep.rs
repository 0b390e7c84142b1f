//! What a serving gateway does by itself: follow hand edits, report problems, expire and prune.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::time::sleep;
use toolcrib_engine::{Problem, Severity, blocking};

use super::Gateway;

/// Looking is cheap, and unlike a file watcher it works through links, renames and network mounts.
const LOOK: Duration = Duration::from_millis(200);
const EXPIRE: Duration = Duration::from_secs(1);
const PRUNE: Duration = Duration::from_mins(1);

impl Gateway {
    /// Settles what a crash left unfinished. Only for the home's one gateway, before it serves; with
    /// several nodes at any time, since their store knows which are alive.
    pub(crate) async fn recover(&self) -> Result<(), Problem> {
        self.gate.approvals().recover().await?;
        Ok(self.database.recover_records().await?)
    }

    /// Runs until it is dropped.
    pub(crate) async fn upkeep(self: Arc<Self>) {
        tokio::join!(
            self.follow_edits(),
            self.report_problems(),
            self.expire(),
            self.prune(),
            self.database.watch_integrity()
        );
    }

    /// A change is read once it has stayed the same for one look, and again when it has settled.
    async fn follow_edits(&self) {
        let (mut seen, mut applied, mut failure) = (None, None, None);
        loop {
            let files = self.stamp().await;
            // A reload may have caught a file that came and went between two looks.
            if self.stamp_in_force.lock().as_ref() != Some(&files) {
                applied = None;
            }
            let stamp = Some((files, self.database.outside_version().await));
            let unsettled = self.setup().definitions.unsettled.clone();
            let is_due = if stamp != seen {
                // Starts the time of a file that has gone, and so has no date.
                self.read_files().await;
                false
            } else if stamp == applied {
                !unsettled.is_empty() && self.read_files().await.unsettled() != unsettled
            } else {
                true
            };
            if is_due {
                let outcome = self.take_up_edits().await;
                match &outcome {
                    Ok(()) => applied.clone_from(&stamp),
                    Err(problem) if failure.as_ref() != Some(problem) => {
                        tracing::error!("{problem}");
                    }
                    Err(_) => {}
                }
                failure = outcome.err();
            }
            seen = stamp;
            sleep(LOOK).await;
        }
    }

    /// Unlike an edit, it does not wait for the files, since what only restricts counts at once.
    async fn take_up_edits(&self) -> Result<(), Problem> {
        let _lock = match self.shared {
            Some(_) => None,
            None => Some(self.home.lock_for_edit().await?),
        };
        self.reload().await
    }

    /// Logs each problem once, when it appears.
    async fn report_problems(self: &Arc<Self>) {
        let mut notices = self.notices();
        let mut reported = HashSet::new();
        loop {
            let gateway = self.clone();
            let problems = blocking(move || gateway.problems()).await;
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
            sleep(LOOK).await;
            notices = notices.resubscribe();
        }
    }

    async fn expire(&self) {
        loop {
            // A store that fails is reported by the calls that need it.
            let _ = self.gate.approvals().expire().await;
            if self.shared.is_some() {
                let _ = self.recover().await;
            }
            sleep(EXPIRE).await;
        }
    }

    async fn prune(&self) {
        loop {
            if let Err(error) =
                self.database.prune(self.setup().definitions.config.spec.audit).await
                && self.database.damage().is_none()
            {
                tracing::warn!("old records could not be pruned: {error}");
            }
            sleep(PRUNE).await;
        }
    }
}
