//! Asks an application's [`Approver`] about a call, for a gate that stores no approvals.

use toolcrib_json::Json;

use super::approval_request::ApprovalKey;
use super::{Gate, Judged, Refusal};
use crate::{Approver, CallError, Record, Request, Status};

impl Gate {
    pub(super) async fn ask_approver(
        &self,
        request: &Request,
        judged: Judged,
        approver: &dyn Approver,
    ) -> Result<Json, CallError> {
        match self.await_approver(request, judged, approver).await {
            Ok((judged, basis)) => {
                let approved_by = Some("the approver".to_owned());
                let record = Record { approved_by, ..judged.record(request) };
                self.run(request, &judged, record, basis).await
            }
            Err(refusal) => Err(self.refuse(refusal).await),
        }
    }

    /// Returns the call as judged again after the answer, and the basis of the approved preview.
    async fn await_approver(
        &self,
        request: &Request,
        mut judged: Judged,
        approver: &dyn Approver,
    ) -> Result<(Judged, Option<String>), Box<Refusal>> {
        let key = ApprovalKey::new(request, &mut judged, &self.seats).await;
        let refused = |error| judged.refusal(request, error);
        let approval = key.map_err(refused)?.draft(request, &judged).await.map_err(refused)?;
        if let Err(why) = approver.decide(&approval).await {
            let mut denial =
                refused(CallError::Failed(judged.snapshot.mask().text(&why).into_owned()));
            denial.record.status = Status::Denied;
            return Err(denial);
        }

        // The grant, the rules or the tool may have changed during the wait.
        let mut judged = self.judge(request).await?;
        let key = ApprovalKey::new(request, &mut judged, &self.seats).await;
        if key.is_ok_and(|key| key.call_scope == approval.call_scope()) {
            return Ok((judged, approval.basis));
        }
        let stale =
            "The tool or its target changed while the call awaited approval. It did not run.";
        Err(judged.refusal(request, CallError::Failed(stale.to_owned())))
    }
}
