//! Takes the calls that a new standing approval covers off the list of those that wait.
//!
//! Their requests may have left, and only a request can be judged. So this goes by what held each
//! call when it was asked about, and the gate judges it again before it runs.

use super::Grounds;
use crate::{Approval, Approvals, Standing, State, StoreError};

impl Approvals {
    /// Looks at the other calls of the caller for whom `answered` has made standing approvals.
    pub(super) async fn cover_others(&self, answered: &Approval) -> Result<(), StoreError> {
        let (client, subject) = (&answered.record.client, answered.record.subject.as_deref());
        for id in self.store.pending_approvals(client, subject).await? {
            while let Some(waiting) = self.current(&id).await?
                && let Some(next) = self.covered(&waiting).await?
                && !self.conclude(&next).await?
            {}
        }
        Ok(())
    }

    /// The next revision of a waiting call, if standing approvals answer all that holds it.
    async fn covered(&self, waiting: &Approval) -> Result<Option<Approval>, StoreError> {
        if waiting.state != State::Pending || waiting.grounds == Grounds::Guard {
            return Ok(None);
        }
        for scope in Standing::host_scopes(waiting) {
            if self.standing_for(&scope).await?.is_none() {
                return Ok(None);
            }
        }
        if waiting.grounds == Grounds::Hosts {
            let why = "its hosts were allowed, so it no longer needs approval";
            return Ok(Self::withdrawn(waiting, why.to_owned()));
        }
        let standing = self.standing_for(&waiting.tool_scope).await?;
        Ok(standing.map(|it| Approval { is_covered: true, ..self.answered(waiting, it.answer) }))
    }
}
