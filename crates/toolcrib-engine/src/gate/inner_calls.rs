//! Calls that one tool makes to others, as a workflow does, and trial runs of such a tool.
//!
//! Granting the outer tool grants the tools that it declares. Rules and guards still judge each
//! inner call as the client's, and an inner call never waits for approval.

use std::sync::Arc;

use toolcrib_json::Json;
use toolcrib_policy::{Client, Grant, Outcome};

use super::approval_request::ApprovalKey;
use super::{Case, ClearedCall, Gate, Judged, Refusal};
use crate::{CallContext, CallError, Record, Request, Tool};

/// How deeply tools may call other tools.
const MAX_DEPTH: usize = 8;
/// Inner calls of one outer call, at every depth together, refused ones included.
const MAX_INNER_CALLS: usize = 1000;

impl Gate {
    /// Runs the tool `id` for the tool that is running as `outer`, which must have declared it.
    pub async fn call_inner(
        &self,
        outer: &ClearedCall,
        id: &str,
        arguments: Json,
    ) -> Result<Json, CallError> {
        let Client { name, subject, .. } = outer.client().clone();
        let session = outer.context().session.clone();
        let context = CallContext { subject, session, ..CallContext::default() };
        let request = Request::new(name, id, arguments).with_context(context);
        match self.judge_inner(outer, &request).await {
            Ok((judged, record)) => Box::pin(self.run(&request, &judged, record, None)).await,
            Err(mut refusal) => {
                refusal.record.parent_id =
                    outer.lineage.as_ref().and_then(|lineage| lineage.record);
                Err(self.refuse(refusal).await)
            }
        }
    }

    /// Runs a tool that need not be in the catalog, such as an unsaved workflow, for an operator.
    /// It is judged as a call of the request's client, ignoring the grant. If it needs approval,
    /// starting it counts as that, provided self-approval is on. `description` goes into the log.
    pub async fn trial_run(
        &self,
        request: &Request,
        tool: Tool,
        description: &str,
    ) -> Result<Json, CallError> {
        let snapshot = self.snapshot();
        let approval = snapshot.access(&request.client).map(|access| access.client.approval);
        let client = Client {
            name: request.client.clone(),
            subject: request.context.subject.clone(),
            folder: request.folder().cloned(),
            grant: Grant::All,
            approval: approval.unwrap_or_default(),
        };
        let trial = format!("it is a trial run of {}", snapshot.wide_mask().text(description));
        let case = Case { snapshot, client, tool: Arc::new(tool), parent: None };
        let judged = self.judge_case(case, request).await.and_then(|judged| {
            if judged.ruling.outcome == Outcome::Allow || self.approvals.settings().self_approval {
                return Ok(judged);
            }
            let why = "This trial run needs approval, and did not run: nobody may approve their \
                       own calls here. Save the workflow and call it, for someone else to allow.";
            Err(judged.refusal(request, CallError::Failed(why.to_owned())))
        });
        match judged {
            Ok(judged) => {
                let mut record = judged.record(request);
                record.reasons.insert(0, trial);
                let is_approved = judged.ruling.outcome == Outcome::Ask;
                record.approved_by = request.context.operator.clone().filter(|_| is_approved);
                self.run(request, &judged, record, None).await
            }
            Err(mut refusal) => {
                refusal.record.reasons.insert(0, trial);
                Err(self.refuse(refusal).await)
            }
        }
    }

    async fn judge_inner(
        &self,
        outer: &ClearedCall,
        request: &Request,
    ) -> Result<(Judged, Record), Box<Refusal>> {
        let snapshot = self.snapshot();
        let lineage =
            outer.lineage.as_ref().filter(|_| outer.tool().declared().contains(&request.tool));
        let tool = snapshot.catalog().get(&request.tool).filter(|tool| {
            !tool.id().is_stand_in() && tool.audience.includes(Some(&request.client))
        });
        let Some((lineage, tool)) = lineage.zip(tool.cloned()) else {
            return Err(Refusal::unknown(&snapshot, request));
        };
        let calls_before = lineage.count_call();
        let client = Client { grant: Grant::All, ..outer.client().clone() };
        let case = Case { snapshot, client, tool, parent: Some(lineage.clone()) };
        let mut judged = self.judge_case(case, request).await?;
        let record = judged.record(request);

        let why = if lineage.depth() >= MAX_DEPTH {
            format!("tools call each other more than {MAX_DEPTH} deep")
        } else if calls_before >= MAX_INNER_CALLS {
            format!("one call may make {MAX_INNER_CALLS} inner calls at most")
        } else if !lineage.is_unchanged(&judged.tool, &request.client) {
            "it has changed since the outer call began".to_owned()
        } else if judged.ruling.outcome == Outcome::Allow {
            return Ok((judged, record));
        } else if let Ok(key) = ApprovalKey::new(request, &mut judged, &self.seats).await
            && let Ok(Some(standing)) = self.standing_for(&key, &judged).await
        {
            return Ok((judged, record.approved_under(standing)));
        } else if judged.ruling.findings().next().is_some() {
            let why = record.reasons.join("; ");
            format!("it needs an approval of its own, which only a direct call can ask for ({why})")
        } else {
            "it needs approval, which the outer call did not have when it began".to_owned()
        };
        let message = format!("{} did not run: {why}", request.tool);
        Err(judged.refusal(request, CallError::Failed(message)))
    }
}
