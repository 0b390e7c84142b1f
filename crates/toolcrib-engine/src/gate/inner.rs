//! Calls that one tool makes to others, as a workflow does.
//!
//! The grant of the outer tool stands in for the grant of those that it declares. Everything else
//! is decided for each inner call, under the caller's name, and nobody is asked halfway through.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use toolcrib_json::Json;
use toolcrib_policy::{Client, Grant, Outcome, Reason, Ruling};

use super::{ClearedCall, Gate, Judged, Refusal};
use crate::{CallError, Origin, Request, Snapshot, Tool};

/// Tools that call tools, within each other.
const DEEPEST: usize = 8;
/// Inner calls of one outer call, at every depth together, refused ones included.
const MOST_CALLS: usize = 1000;

/// A call's place among calls that make each other.
#[derive(Clone)]
pub(super) struct Lineage {
    pub record: Option<i64>,
    /// What the outermost call was decided on.
    agreed: Arc<Snapshot>,
    /// A person, or a rule that allows the outer tool, has answered for the inner asks.
    is_vouched: bool,
    /// How many calls it runs within.
    depth: usize,
    calls: Arc<AtomicUsize>,
}

impl Lineage {
    /// For a call that is about to run. One that was ruled an ask has therefore been approved.
    pub(super) fn of(judged: &Judged, record: Option<i64>) -> Option<Self> {
        let allows = |reason: &Reason| {
            matches!(reason, Reason::Rule { then: Outcome::Allow, failure: None, .. })
        };
        let is_vouched =
            || judged.ruling.outcome == Outcome::Ask || judged.ruling.reasons.iter().any(allows);
        match &judged.parent {
            Some(parent) => Some(Self {
                record,
                is_vouched: parent.is_vouched || is_vouched(),
                depth: parent.depth + 1,
                ..parent.clone()
            }),
            None if judged.tool.declared().is_empty() => None,
            None => Some(Self {
                record,
                agreed: judged.snapshot.clone(),
                is_vouched: is_vouched(),
                depth: 0,
                calls: Arc::default(),
            }),
        }
    }

    /// Whether `tool` is still the one that the outermost call was granted and approved with.
    fn agreed_to(&self, tool: &Arc<Tool>, client: &str) -> bool {
        self.agreed.catalog().get(tool.id().as_str()).is_some_and(|then| {
            Arc::ptr_eq(then, tool)
                || (then.facts.effect == tool.facts.effect
                    && then.identity(client) == tool.identity(client))
        })
    }
}

/// The origin of an inner call, which has only its subject from the outer one.
struct Within(Option<Arc<str>>);

impl Origin for Within {
    fn is_listening(&self) -> bool {
        true
    }

    fn subject(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl ClearedCall {
    /// 0 for a client's own call, and one more than its caller's for an inner call.
    pub fn depth(&self) -> usize {
        self.lineage.as_ref().map_or(0, |lineage| lineage.depth)
    }
}

impl Gate {
    /// Runs the tool `id` for the tool that is running as `outer`, which must have declared it.
    pub async fn call_inner(
        &self,
        outer: &ClearedCall,
        id: &str,
        arguments: Json,
    ) -> Result<Json, CallError> {
        let request = Request {
            client: outer.client.name.clone(),
            tool: id.to_owned(),
            arguments,
            origin: Some(Arc::new(Within(outer.client.subject.clone()))),
        };
        match self.judge_inner(outer, &request).await {
            Ok(judged) => {
                let mut record = judged.record(&request);
                if judged.ruling.outcome == Outcome::Ask {
                    record.reasons.push(format!("it was allowed as part of {}", outer.tool().id()));
                }
                Box::pin(self.run(&request, &judged, record)).await
            }
            Err(mut refusal) => {
                refusal.record.parent_id =
                    outer.lineage.as_ref().and_then(|lineage| lineage.record);
                Err(self.refuse(refusal).await)
            }
        }
    }

    /// Runs a tool that is not in the catalog, such as an unsaved workflow, for an operator, who
    /// thereby approves it, if operators may approve their own calls. Its inner calls are decided
    /// under the request's client name.
    pub async fn try_out(&self, request: &Request, tool: Tool) -> Result<Json, CallError> {
        let snapshot = self.snapshot();
        let approval = snapshot.member(&request.client).map(|member| member.client.approval);
        let client = Client {
            name: request.client.clone(),
            subject: request.subject().map(Arc::from),
            grant: Grant::All,
            approval: approval.unwrap_or_default(),
        };
        let is_approved = self.approvals.settings().self_approval;
        let outcome = if is_approved { Outcome::Ask } else { Outcome::Allow };
        let ruling = Ruling { outcome, reasons: Vec::new() };
        let judged =
            Judged { snapshot, client, tool: Arc::new(tool), resolved: None, ruling, parent: None };
        let mut record = judged.record(request);
        record.reasons.insert(0, "it is a trial run".to_owned());
        let operator = request.origin.as_ref().and_then(|origin| origin.operator());
        record.approved_by = operator.filter(|_| is_approved).map(str::to_owned);
        self.run(request, &judged, record).await
    }

    async fn judge_inner(
        &self,
        outer: &ClearedCall,
        request: &Request,
    ) -> Result<Judged, Box<Refusal>> {
        let snapshot = self.snapshot();
        let lineage =
            outer.lineage.as_ref().filter(|_| outer.tool().declared().contains(&request.tool));
        let tool = snapshot.catalog().get(&request.tool).filter(|tool| {
            !tool.id().is_stand_in() && tool.audience.includes(Some(&request.client))
        });
        let Some((lineage, tool)) = lineage.zip(tool.cloned()) else {
            return Err(Refusal::unknown(&snapshot, request));
        };
        let calls_before = lineage.calls.fetch_add(1, Ordering::Relaxed);
        let client = Client { grant: Grant::All, ..outer.client.clone() };
        let judged = Judged::of(snapshot, request, client, tool).await?;
        let judged = Judged { parent: Some(lineage.clone()), ..judged };

        let obstacle = if lineage.depth >= DEEPEST {
            format!("tools call each other more than {DEEPEST} deep")
        } else if calls_before >= MOST_CALLS {
            format!("one call may make {MOST_CALLS} inner calls at most")
        } else if !lineage.agreed_to(&judged.tool, &request.client) {
            "it has changed since the outer call began".to_owned()
        } else if judged.ruling.outcome == Outcome::Ask && !lineage.is_vouched {
            "it needs approval, which the outer call did not have when it began".to_owned()
        } else {
            return Ok(judged);
        };
        Err(judged.refusal(
            request,
            CallError::Failed(format!("{} did not run: {obstacle}", request.tool)),
        ))
    }
}
