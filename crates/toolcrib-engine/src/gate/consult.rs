//! Settles an ask through an [`Approver`], for a gate that stores no approvals.

use toolcrib_json::Json;

use super::question::Question;
use super::{Gate, Judged, Refusal};
use crate::{Approver, CallError, Record, Request, Status};

impl Gate {
    pub(super) async fn consult(
        &self,
        request: &Request,
        judged: Judged,
        approver: &dyn Approver,
    ) -> Result<Json, CallError> {
        match self.approved(request, judged, approver).await {
            Ok((judged, basis)) => {
                let record = Record {
                    approved_by: Some("the approver".to_owned()),
                    ..judged.record(request)
                };
                self.run_on(request, &judged, record, basis).await
            }
            Err(refusal) => Err(self.refuse(refusal).await),
        }
    }

    /// The call as it is judged after the answer, and the basis of what was shown.
    async fn approved(
        &self,
        request: &Request,
        mut judged: Judged,
        approver: &dyn Approver,
    ) -> Result<(Judged, Option<String>), Box<Refusal>> {
        let question = Question::new(request, &mut judged).await;
        let refused = |error| judged.refusal(request, error);
        let asked = question.map_err(refused)?.draft(request, &judged).await.map_err(refused)?;
        if let Err(why) = approver.decide(&asked).await {
            let mut denial =
                refused(CallError::Failed(judged.snapshot.mask().text(&why).into_owned()));
            denial.record.status = Status::Denied;
            return Err(denial);
        }

        // The grant, the rules or the tool may have changed while the approver thought.
        let mut judged = self.judge(request).await?;
        if Question::new(request, &mut judged)
            .await
            .is_ok_and(|now| now.fingerprint == asked.fingerprint)
        {
            return Ok((judged, asked.basis));
        }
        let stale =
            "The tool or its target changed while the call awaited approval. It did not run.";
        Err(judged.refusal(request, CallError::Failed(stale.to_owned())))
    }
}
