//! From a request to a call that may go on, or its refusal, on one snapshot.

use std::sync::Arc;

use toolcrib_json::Json;
use toolcrib_policy::{Client, Outcome, Reason, Ruling};

use super::Gate;
use super::lineage::Lineage;
use super::ruling::Case;
use crate::text::{truncate, visible};
use crate::{CallError, ClientAccess, Operation, Record, Request, Snapshot, StoreError, Tool};

/// A call that is allowed, or may be if a person agrees.
pub(super) struct Judged {
    pub snapshot: Arc<Snapshot>,
    pub client: Client,
    pub tool: Arc<Tool>,
    /// Present where a rule or a person judges the arguments.
    pub resolved: Option<Json>,
    pub ruling: Ruling,
    /// The call that makes this one, if a tool does.
    pub parent: Option<Lineage>,
}

/// What the client is told, and what the log is told.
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
            error: unknown(request),
            record: request.record(id, vec![why], snapshot.mask()),
        })
    }
}

impl Gate {
    /// A client's own call, under the snapshot in force.
    pub(super) async fn judge(&self, request: &Request) -> Result<Judged, Box<Refusal>> {
        let snapshot = self.snapshot();
        let Some((tool, client)) = request.access(&snapshot).and_then(|it| granted(it, request))
        else {
            return Err(Refusal::unknown(&snapshot, request));
        };
        self.judge_case(Case { snapshot, client, tool, parent: None }, request).await
    }

    /// Every call comes this way, from any entrance and at any depth.
    pub(super) async fn judge_case(
        &self,
        case: Case,
        request: &Request,
    ) -> Result<Judged, Box<Refusal>> {
        let ruled = self.rule(&case, &request.arguments).await;
        let Case { snapshot, client, tool, parent } = case;
        let refusal = |error, why| {
            let record = request.record(tool.id().as_str(), why, snapshot.mask());
            Box::new(Refusal { error, record })
        };
        let (ruling, resolved) =
            ruled.map_err(|error| refusal(error.clone(), vec![error.to_string()]))?;
        if ruling.outcome == Outcome::Block {
            let why = reasons(&snapshot, &ruling);
            let message = format!("This call is blocked, and did not run: {}", why.join("; "));
            return Err(refusal(CallError::Failed(message), why));
        }
        Ok(Judged { snapshot, client, tool, resolved, ruling, parent })
    }

    /// The ruling if `snapshot` were in force, also on a call that it blocks or does not grant.
    pub(super) async fn suppose(
        &self,
        snapshot: Arc<Snapshot>,
        request: &Request,
    ) -> Result<Judged, CallError> {
        let ClientAccess { client, view } =
            request.access(&snapshot).ok_or_else(|| unknown(request))?;
        let tool =
            view.find(&request.tool).or_else(|| snapshot.find_in_catalog(&request.tool)).cloned();
        let case =
            Case { tool: tool.ok_or_else(|| unknown(request))?, snapshot, client, parent: None };
        let (ruling, resolved) = self.rule(&case, &request.arguments).await?;
        let Case { snapshot, client, tool, parent } = case;
        Ok(Judged { snapshot, client, tool, resolved, ruling, parent })
    }
}

fn granted(
    ClientAccess { client, view }: ClientAccess,
    request: &Request,
) -> Option<(Arc<Tool>, Client)> {
    let tool = match request.operation {
        Operation::CallTool => view.find(&request.tool),
        _ => view.stand_in(&request.tool),
    };
    Some((tool.filter(|tool| client.grant.covers(&tool.facts))?.clone(), client))
}

impl Judged {
    /// The call's record, so far.
    pub(super) fn record(&self, request: &Request) -> Record {
        let reasons = reasons(&self.snapshot, &self.ruling);
        let record = request.record(self.tool.id().as_str(), reasons, self.snapshot.mask());
        let parent_id = self.parent.as_ref().and_then(|parent| parent.record);
        Record { outcome: self.ruling.outcome, parent_id, ..record }
    }

    /// Refuses the call after all.
    pub(super) fn refusal(&self, request: &Request, error: CallError) -> Box<Refusal> {
        let mut record = self.record(request);
        record.reasons.push(error.to_string());
        Box::new(Refusal { error, record })
    }

    pub(super) fn unrecordable(&self, request: &Request, error: &StoreError) -> Box<Refusal> {
        // Only the store knows what has become of an earlier request for the same approval.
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

fn unknown(request: &Request) -> CallError {
    CallError::UnknownTool(truncate(&request.tool, 200).to_owned())
}

fn reasons(snapshot: &Snapshot, ruling: &Ruling) -> Vec<String> {
    let masked = |reason: &Reason| match reason {
        // These quote the arguments.
        Reason::Guard(_) | Reason::Rule { failure: Some(_), .. } => {
            visible(&snapshot.wide_mask().text(&reason.to_string())).into_owned()
        }
        _ => snapshot.mask().text(&reason.to_string()).into_owned(),
    };
    ruling.reasons.iter().map(masked).collect()
}
