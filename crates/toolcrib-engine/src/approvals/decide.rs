//! Applies an operator's decision to an approval, and to the other waiting calls that it covers.

use std::time::Duration;

use super::AskCause;
use crate::{
    Answer, Approval, Approvals, Decision, Event, Record, SimilarScope, Standing, State,
    StoreError, now_ms,
};

const DENIED_BY: &str = "denied by ";

/// An operator's decision on an approval.
#[derive(Clone, Debug)]
pub struct Resolution {
    pub decision: Decision,
    pub by: String,
    pub note: Option<String>,
    /// For [`Decision::AllowSimilar`].
    pub scope: Option<SimilarScope>,
    /// How long that or [`Decision::AllowTool`] lasts.
    pub duration: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    #[error("approval not found: {0}")]
    NotFound(String),
    #[error("approval {} is no longer pending", .0.id)]
    Settled(Box<Approval>),
    #[error("this is a call of your own, so someone else must allow it")]
    OwnCall,
    #[error("this call names no new host, so there is none to allow")]
    NoHost,
    /// With those that are.
    #[error("this scope is not on offer for this call")]
    NotOffered(Vec<SimilarScope>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Record {
    /// As opposed to a call that nobody answered in time, which has the same status.
    pub fn was_denied_by_a_person(&self) -> bool {
        self.reasons.iter().any(|reason| reason.starts_with(DENIED_BY))
    }
}

impl Approvals {
    /// Stores `resolution`, if it is the first on the approval `id`.
    pub async fn resolve(
        &self,
        id: &str,
        resolution: Resolution,
    ) -> Result<Approval, ResolveError> {
        let Resolution { decision, by, note, scope, duration } = resolution;
        let answer = Answer { decision, scope, by, at_ms: now_ms(), note };
        loop {
            let approval =
                self.current(id).await?.ok_or_else(|| ResolveError::NotFound(id.into()))?;
            if approval.state != State::Pending {
                return Err(ResolveError::Settled(Box::new(approval)));
            }
            let subject = approval.record.subject.as_deref();
            if decision != Decision::Deny && !self.settings().may_approve(&answer.by, subject) {
                return Err(ResolveError::OwnCall);
            }
            if decision == Decision::AllowHost && approval.hosts.is_empty() {
                return Err(ResolveError::NoHost);
            }
            if decision == Decision::AllowSimilar && approval.offer(scope).is_none() {
                let offered = approval.similar.iter().map(|offer| offer.scope);
                return Err(ResolveError::NotOffered(offered.collect()));
            }
            let standing = Standing::all_from(&approval, &answer, duration);
            let answered = self.answered(&approval, answer.clone());
            if self.store.replace_approval(&answered, &standing).await? {
                self.announce(Event::ApprovalChanged, &answered);
                self.events.report_if_ended(&answered.record);
                // The decision is stored either way, and a call that was missed runs when repeated.
                if !standing.is_empty()
                    && let Err(error) = self.cover_others(&answered).await
                {
                    tracing::warn!(%error, "calls that an answer covers are still listed as waiting");
                }
                return Ok(answered);
            }
        }
    }

    fn answered(&self, approval: &Approval, answer: Answer) -> Approval {
        let mut next = if answer.decision == Decision::Deny {
            self.extended(approval, State::Denied).because(format!("{DENIED_BY}{}", answer.by))
        } else {
            let mut allowed = self.extended(approval, State::Allowed);
            allowed.record.approved_by = Some(answer.by.clone());
            allowed
        };
        next.answer = Some(answer);
        next
    }

    /// Settles the caller's other pending approvals that the new standing approvals cover. Their
    /// requests may be gone, so this goes by the stored cause; the gate judges each before it runs.
    async fn cover_others(&self, answered: &Approval) -> Result<(), StoreError> {
        let Record { client, subject, .. } = &answered.record;
        for id in self.store.pending_approvals(client, subject.as_deref()).await? {
            while let Some(waiting) = self.current(&id).await?
                && let Some(next) = self.covered(&waiting).await?
                && !self.transition(&next).await?
            {}
        }
        Ok(())
    }

    /// The next revision of a pending approval, if standing approvals cover every reason for it.
    async fn covered(&self, waiting: &Approval) -> Result<Option<Approval>, StoreError> {
        if waiting.state != State::Pending || waiting.cause == AskCause::Guard {
            return Ok(None);
        }
        let Record { client, subject, .. } = &waiting.record;
        for host in &waiting.hosts {
            let scope = Standing::host_scope(client, subject.as_deref(), host);
            if self.standing_for(&scope).await?.is_none() {
                return Ok(None);
            }
        }
        if waiting.cause == AskCause::Hosts {
            let why = "its hosts were allowed, so it no longer needs approval";
            return Ok(waiting.withdrawn(why.to_owned()));
        }
        let standing = match self.standing_for(&waiting.tool_scope).await? {
            None => self.taken(&waiting.similar).await?,
            standing => standing,
        };
        Ok(standing.map(|standing| Approval {
            is_covered: true,
            ..self.answered(waiting, standing.answer)
        }))
    }
}
