//! Predicts what would happen to a call, by the same steps as a real one, without side effects.

use std::sync::Arc;

use toolcrib_json::Json;
use toolcrib_policy::{Outcome, Ruling};

use super::approval_request::{ApprovalKey, argument_errors, is_outdated};
use super::{Gate, Judged};
use crate::{CallError, Request, Snapshot, State, now_ms};

/// The decision on a call, and what would then become of it.
pub struct Forecast {
    /// The decision of the grant, the rules and the guards.
    pub ruling: Ruling,
    /// As the rules saw them.
    pub arguments: Json,
    /// Whether it would run, wait for a person or be refused.
    pub verdict: Outcome,
    /// What the ruling does not say, such as why the verdict differs from it.
    pub remark: Option<String>,
}

/// A [`Forecast`]'s verdict and remark.
type Prediction = (Outcome, Option<String>);

impl Gate {
    /// What would become of `request` if `snapshot` were in force.
    pub async fn forecast(
        &self,
        snapshot: Arc<Snapshot>,
        request: &Request,
    ) -> Result<Forecast, CallError> {
        let mut judged = self.dry_run(snapshot, request).await?;
        let arguments = judged.resolved.clone().unwrap_or_else(|| judged.arguments.clone());
        let verdict = match judged.ruling.outcome {
            Outcome::Allow => self.forecast_run(request, &judged, None).await,
            Outcome::Ask => self.forecast_hold(request, &mut judged).await,
            Outcome::Block => Ok((Outcome::Block, None)),
        };
        let (verdict, remark) =
            verdict.unwrap_or_else(|refusal| (Outcome::Block, Some(refusal.to_string())));
        Ok(Forecast { ruling: judged.ruling, arguments, verdict, remark })
    }

    async fn forecast_run(
        &self,
        request: &Request,
        judged: &Judged,
        remark: Option<String>,
    ) -> Result<Prediction, CallError> {
        self.check_limits(judged)?;
        let resolved = judged.tool.resolve(&judged.client, &judged.arguments);
        resolved.await.map_err(|error| judged.source_error(error))?;
        // Only a warning: the gate does not validate an allowed call's arguments.
        let warning = argument_errors(request, judged).await.map(|errors| {
            format!("The tool may refuse these arguments, which do not fit its schema: {errors}")
        });
        let remarks: Vec<_> = remark.into_iter().chain(warning).collect();
        Ok((Outcome::Allow, (!remarks.is_empty()).then(|| remarks.join(" "))))
    }

    async fn forecast_hold(
        &self,
        request: &Request,
        judged: &mut Judged,
    ) -> Result<Prediction, CallError> {
        let failed = |error| CallError::Failed(format!("The gateway's store failed: {error}"));
        let key = ApprovalKey::new(request, judged, &self.seats).await?;
        let open = self.open_approval(&key).await;
        let mut open = open.map_err(failed)?.filter(|approval| approval.expires_at_ms > now_ms());
        // A real repeat would withdraw such an approval and start over.
        if let Some(allowed) = open.as_ref().filter(|approval| approval.state == State::Allowed)
            && (allowed.is_covered || is_outdated(allowed, judged).await)
        {
            open = None;
        }
        if let Some(approval) = &open
            && let Some((verdict, answer)) = repeat_outcome(approval.state)
        {
            let remark = format!("The same call {answer}, on approval {}.", approval.id);
            return Ok((verdict, Some(remark)));
        }
        if let Some(standing) = self.standing_for(&key, judged).await.map_err(failed)? {
            let remark = format!("A standing approval by {} answers it.", standing.answer.by);
            return self.forecast_run(request, judged, Some(remark)).await;
        }
        if let Some(approval) = open {
            let remark = format!("The same call is waiting, as approval {}.", approval.id);
            return Ok((Outcome::Ask, Some(remark)));
        }
        key.draft(request, judged).await?;
        self.check_limits(judged)?;
        Ok((Outcome::Ask, None))
    }
}

/// The outcome for a repeat of a call whose open approval is in `state`.
fn repeat_outcome(state: State) -> Option<(Outcome, &'static str)> {
    match state {
        State::Pending | State::Withdrawn => None,
        State::Allowed | State::Running | State::Finished => Some((Outcome::Allow, "was allowed")),
        State::Denied => Some((Outcome::Block, "was denied")),
        State::Expired => Some((Outcome::Block, "was not answered in time")),
        State::Unknown => Some((Outcome::Block, "was cut off")),
    }
}
