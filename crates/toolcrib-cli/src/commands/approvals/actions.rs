//! Lists, shows and decides approvals, for the subcommands and for `watch`.

use serde_json::json;
use toolcrib_engine::{Decision, Problem, State, Status, caller};
use toolcrib_gateway::admin::approvals::{
    Approval, Get, List, Many, NO_SCOPES, One, Resolve, Similar,
};

use crate::commands::{Admin, Outcome, output};

/// Fetches and joins all pages.
pub(super) async fn list(admin: &Admin, all: bool) -> Result<Many, Problem> {
    let page = |after| admin.call(List { all: Some(all), after: Some(after), ..List::default() });
    let mut listed = page(0).await?;
    while let Some(after) = listed.next {
        let mut more = page(after).await?;
        listed.approvals.append(&mut more.approvals);
        listed = Many { approvals: listed.approvals, ..more };
    }
    Ok(listed)
}

pub(super) async fn resolve(admin: &Admin, resolution: Resolve) -> Outcome {
    let done = if resolution.decision == Decision::Deny { "Denied" } else { "Allowed" };
    admin.show(admin.call(resolution).await?, |One { approval }| {
        let caller = caller(&approval.client, approval.subject.as_deref());
        output::line(format!("{done} for {caller}: {}", approval.description));
        let scope = approval.answer.as_ref().and_then(|answer| answer.scope);
        if let Some(taken) = approval.similar.iter().find(|similar| Some(similar.scope) == scope) {
            output::line(format!("Also allowed: {}", taken.description));
        }
        if approval.answer.is_some_and(|answer| answer.decision == Decision::AllowHost) {
            output::line(format!("From now on it may reach {}.", output::list(&approval.hosts)));
        }
    })
}

/// Decides nothing.
pub(super) async fn list_scopes(admin: &Admin, id: String) -> Outcome {
    let approval = admin.call(Get { id: id.clone() }).await?.approval;
    if approval.state != State::Pending {
        return Err(Problem::new(format!(
            "approval {id} is no longer pending: {}",
            state(&approval)
        )));
    }
    admin.show(json!({"similar": approval.similar}), |_| {
        let row = |similar: &Similar| {
            [similar.scope.to_string(), lifetime(similar), similar.description.clone()]
        };
        let empty = format!("No scope is on offer: {NO_SCOPES}.");
        output::table(["SCOPE", "UP TO", "COVERS"], approval.similar.iter().map(row), &empty);
        let next = if approval.similar.is_empty() { "" } else { " --similar SCOPE" };
        output::note(format!(
            "The call still waits. To allow it: toolcrib approvals allow {id}{next}"
        ));
    })
}

pub(super) fn lifetime(similar: &Similar) -> String {
    match usize::try_from(similar.for_seconds / 3600).unwrap_or_default() {
        hours @ ..48 => output::count(hours, "hour"),
        hours => output::count(hours / 24, "day"),
    }
}

pub(super) fn show(approval: &Approval) {
    let caller = caller(&approval.client, approval.subject.as_deref());
    output::heading(format!("{caller}: {}", approval.description));
    match &approval.diff {
        Some(diff) => output::diff(diff),
        None => output::line(approval.arguments.pretty()),
    }
    for edit in &approval.edits {
        output::heading(format!("From {}, not from a file:", edit.pointers.join(" and ")));
        output::diff(&edit.diff);
    }
    output::line(format!("Tool: {}", approval.tool));
    approval.folder.iter().for_each(|folder| output::line(format!("Folder: {folder}")));
    approval.reasons.iter().for_each(|reason| output::line(format!("Why: {reason}")));
    let status = match (&approval.answer, approval.state) {
        (Some(answer), _) => {
            let decision = output::variant_name(&answer.decision);
            format!("{} ({decision} by {})", state(approval), answer.by)
        }
        (None, State::Pending) => format!("pending until {}", output::time(approval.expires_at_ms)),
        (None, _) => state(approval),
    };
    output::line(format!("Approval {}: {status}", approval.id));
}

/// The state to show. A call that did not succeed shows its status instead of `finished`.
pub(super) fn state(approval: &Approval) -> String {
    match approval.status {
        None | Some(Status::Ok) => output::variant_name(&approval.state),
        Some(Status::Error) => "failed".to_owned(),
        Some(status) => output::variant_name(&status),
    }
}
