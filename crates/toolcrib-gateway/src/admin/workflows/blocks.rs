//! Finds the tools that a workflow may call but that the gate refuses to every client.

use toolcrib_engine::Snapshot;
use toolcrib_policy::{ApprovalMode, Client, Grant, Outcome, Restriction};
use toolcrib_workflow::{Fault, FaultKind};

use crate::runtime::workflows::Ready;

pub(super) fn warnings(snapshot: &Snapshot, ready: &Ready) -> impl Iterator<Item = Fault> {
    let causes = ready.reach.tools.iter().filter_map(|tool| refusal(snapshot, tool));
    causes.map(|cause| Fault::new(FaultKind::Blocked, cause))
}

/// Why every run fails, if every run calls a blocked tool.
pub(super) fn blocking_cause(snapshot: &Snapshot, ready: &Ready) -> Option<String> {
    ready.certain_calls.iter().find_map(|tool| refusal(snapshot, tool))
}

fn refusal(snapshot: &Snapshot, id: &str) -> Option<String> {
    let tool = snapshot.catalog().get(id)?;
    // An inner call needs no grant, and the workflow's approval covers it.
    let is_blocked = |name: &str| {
        snapshot.possible_outcomes(&Client::new(name, Grant::All, ApprovalMode::Prompt), tool)
            == [Outcome::Block]
    };
    // No client's name has a colon, so `:` stands for any client that is added later.
    let mut clients =
        [":"].into_iter().chain(snapshot.clients().map(|access| &*access.client.name));
    let cause = match tool.facts.restriction {
        Some(Restriction::ReadOnlySource) => "its source is read-only",
        Some(Restriction::AwaitingReview) => "its definition awaits review",
        None if clients.all(is_blocked) => "a rule blocks it",
        None => return None,
    };
    Some(format!("{id} cannot be called, since {cause}"))
}
