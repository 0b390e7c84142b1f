//! The folder that an instance of a `per_session` source starts in.
//!
//! The instance that only lists belongs to no session, so it starts outside any project. Some
//! servers cannot, such as one that needs a repository. A session then lends its folder.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use toolcrib_engine::Sharing;

use super::instance::{Health, Instance};

/// How long a client's list waits for a source that is started in its folder.
const LENT_START_TIMEOUT: Duration = Duration::from_secs(10);

impl Instance {
    pub(super) fn session_folder(&self) -> Option<Arc<str>> {
        self.owner.load().as_ref()?.workspace.folder.clone()
    }

    /// The folder for its next start. A lent one is used only once it `has_failed` without.
    pub(super) fn choose_folder(&self, has_failed: bool) -> Option<Arc<str>> {
        if self.original.is_some() {
            return self.session_folder();
        }
        let mut loan = self.loan.lock();
        loan.in_use = loan.offered.clone().filter(|_| has_failed);
        loan.in_use.clone().or_else(|| self.plan().empty_folder.clone())
    }

    /// Whether it has been offered a folder in which it has not been tried.
    pub(super) fn has_untried_folder(&self) -> bool {
        let loan = self.loan.lock();
        loan.offered != loan.in_use
    }

    pub(super) fn is_in_lent_folder(&self) -> bool {
        self.loan.lock().in_use.is_some()
    }

    /// What a failed start leaves to be said about its folder.
    pub(super) fn folder_note(&self) -> &'static str {
        if self.original.is_none()
            && !self.is_in_lent_folder()
            && self.plan().empty_folder.is_some()
        {
            " (it was started in an empty folder, and is tried again in the next session's)"
        } else {
            ""
        }
    }

    /// Whether its tools may not be learned unless a session lends it a folder.
    pub fn wants_folder(&self) -> bool {
        self.sharing() == Sharing::PerSession
            && self.plan.load().problem().is_none()
            && match *self.health.borrow() {
                Health::Starting => self.listing.load().is_none(),
                Health::Failed(_) => true,
                _ => false,
            }
    }

    /// If it has failed, starts it in `folder` and waits a while for that.
    pub async fn lend_folder(self: &Arc<Self>, folder: Arc<str>) {
        self.loan.lock().offered = Some(folder);
        if self.has_untried_folder() && matches!(self.health(), Health::Failed(_)) {
            let mut health = self.health.subscribe();
            self.restart();
            let settled =
                async { drop(health.wait_for(|health| *health != Health::Starting).await) };
            let _ = timeout(LENT_START_TIMEOUT, settled).await;
        }
    }
}
