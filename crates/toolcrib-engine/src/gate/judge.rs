//! Looks up a request's client and tool in one snapshot, and admits or refuses the call.

use std::sync::Arc;

use toolcrib_json::Json;
use toolcrib_policy::{Client, Effect, Grant, Outcome, Reason, Ruling};

use super::rules::Evaluation;
use super::{Case, Gate, Lineage, MAX_CALLS_PER_CALLER};
use crate::text::{truncate, visible};
use crate::{CallError, ClientAccess, Operation, Record, Request, Snapshot, StoreError, Tool};

/// A call that is allowed, or may be if a person agrees.
#[derive(Clone)]
pub(super) struct Judged {
    pub snapshot: Arc<Snapshot>,
    pub client: Client,
    pub tool: Arc<Tool>,
    /// Those that were sent, and the fixed ones.
    pub arguments: Json,
    /// The resolved arguments, if a rule or an approval needed them.
    pub resolved: Option<Json>,
    pub ruling: Ruling,
    /// The call that makes this one, if a tool does.
    pub parent: Option<Lineage>,
}

/// The error for the client, and the record for the audit log.
pub(super) struct Refusal {
    pub error: CallError,
    pub record: Record,
}

impl Refusal {
    /// To the client, a tool that it was not granted does not exist. The log has the real reason.
    pub(super) fn unknown(snapshot: &Snapshot, request: &Request) -> Box<Self> {
        let (id, why) = match snapshot.find_in_catalog(&request.tool) {
            Some(tool) => (tool.id().as_str(), Reason::NotGranted.to_string()),
            None => (request.tool.as_str(), "there is no such tool".to_owned()),
        };
        Box::new(Self {
            error: unknown_tool(request),
            record: request.record(id, vec![why], snapshot.mask()),
        })
    }

    /// For a caller that has its share of calls in flight.
    pub(super) fn crowded(snapshot: &Snapshot, request: &Request) -> Box<Self> {
        let Some((tool, _)) = granted_tool(snapshot, request) else {
            return Self::unknown(snapshot, request);
        };
        let why = format!(
            "Too many calls are in flight, so this one did not run. A caller may have \
             {MAX_CALLS_PER_CALLER} at most. Try again when some have ended."
        );
        let record = request.record(tool.id().as_str(), vec![why.clone()], snapshot.mask());
        Box::new(Self { error: CallError::Failed(why), record })
    }
}

impl Gate {
    /// Judges a client's direct call by the current snapshot.
    pub(super) async fn judge(&self, request: &Request) -> Result<Judged, Box<Refusal>> {
        let snapshot = self.snapshot();
        let Some((tool, client)) = granted_tool(&snapshot, request) else {
            return Err(Refusal::unknown(&snapshot, request));
        };
        self.judge_case(Case { snapshot, client, tool, parent: None }, request).await
    }

    /// Every call passes through here, whether direct or inner.
    pub(super) async fn judge_case(
        &self,
        case: Case,
        request: &Request,
    ) -> Result<Judged, Box<Refusal>> {
        let evaluated = self.evaluate(&case, request).await;
        let Case { snapshot, client, tool, parent } = case;
        let refusal = |arguments: &Json, error, why| {
            let record = request.record_with(tool.id().as_str(), arguments, why, snapshot.mask());
            Box::new(Refusal { error, record })
        };
        let Evaluation { ruling, arguments, resolved } = evaluated
            .map_err(|error| refusal(&request.arguments, error.clone(), vec![error.to_string()]))?;
        if ruling.outcome == Outcome::Block {
            let why = reasons(&snapshot, &ruling);
            let message = format!("This call is blocked, and did not run: {}", why.join("; "));
            return Err(refusal(&arguments, CallError::Failed(message), why));
        }
        Ok(Judged { snapshot, client, tool, arguments, resolved, ruling, parent })
    }

    /// The ruling under `snapshot`, even for a call that is blocked or not granted.
    pub(super) async fn dry_run(
        &self,
        snapshot: Arc<Snapshot>,
        request: &Request,
    ) -> Result<Judged, CallError> {
        let ClientAccess { client, view } =
            request.access(&snapshot).ok_or_else(|| unknown_tool(request))?;
        let tool =
            view.find(&request.tool).or_else(|| snapshot.find_in_catalog(&request.tool)).cloned();
        let tool = tool.ok_or_else(|| unknown_tool(request))?;
        let case = Case { snapshot, client, tool, parent: None };
        let Evaluation { ruling, arguments, resolved } = self.evaluate(&case, request).await?;
        let Case { snapshot, client, tool, parent } = case;
        Ok(Judged { snapshot, client, tool, arguments, resolved, ruling, parent })
    }
}

pub(super) fn granted_tool(snapshot: &Snapshot, request: &Request) -> Option<(Arc<Tool>, Client)> {
    let ClientAccess { client, view } = request.access(snapshot)?;
    let tool = match &request.operation {
        Operation::CallTool => view.find(&request.tool),
        // Granting a tool grants its view.
        Operation::Read { uri } if view.has_view(&request.tool, uri) => {
            let tool = snapshot.catalog().get(&request.tool)?.clone();
            return Some((tool, Client { grant: Grant::All, ..client }));
        }
        _ => view.stand_in(&request.tool),
    };
    Some((tool.filter(|tool| client.grant.covers(&tool.facts))?.clone(), client))
}

impl Judged {
    pub(super) fn effect(&self) -> Effect {
        self.ruling.effect().unwrap_or(self.tool.facts.effect)
    }

    /// The call's record, so far.
    pub(super) fn record(&self, request: &Request) -> Record {
        let reasons = reasons(&self.snapshot, &self.ruling);
        let record = request.record_with(
            self.tool.id().as_str(),
            &self.arguments,
            reasons,
            self.snapshot.mask(),
        );
        let parent_id = self.parent.as_ref().and_then(|parent| parent.record);
        Record { outcome: self.ruling.outcome, parent_id, ..record }
    }

    /// Refuses a call that policy did not block.
    pub(super) fn refusal(&self, request: &Request, error: CallError) -> Box<Refusal> {
        let mut record = self.record(request);
        record.reasons.push(error.to_string());
        Box::new(Refusal { error, record })
    }

    pub(super) fn store_failure(&self, request: &Request, error: &StoreError) -> Box<Refusal> {
        // Without the store we cannot tell whether an earlier request for this approval ran.
        let caution = if self.ruling.outcome == Outcome::Ask {
            ". If you have made this call before, that one may have run"
        } else {
            ""
        };
        let message =
            format!("The call did not run, because the gateway's store failed: {error}{caution}");
        self.refusal(request, CallError::Failed(self.snapshot.mask().text(&message).into_owned()))
    }
}

fn unknown_tool(request: &Request) -> CallError {
    CallError::UnknownTool(truncate(&request.tool, 200).to_owned())
}

fn reasons(snapshot: &Snapshot, ruling: &Ruling) -> Vec<String> {
    let masked = |reason: &Reason| match reason {
        // These quote the arguments.
        Reason::Guard(_) | Reason::Effect(..) | Reason::Rule { failure: Some(_), .. } => {
            visible(&snapshot.wide_mask().text(&reason.to_string())).into_owned()
        }
        _ => snapshot.mask().text(&reason.to_string()).into_owned(),
    };
    ruling.reasons.iter().map(masked).collect()
}
