//! What can happen to a client's calls of a tool, whatever their arguments.

use std::collections::HashSet;

use toolcrib_engine::{ClientAccess, Snapshot, Tool};
use toolcrib_policy::Outcome;
use toolcrib_state::database::Paging;

use super::Context;

/// Combines the policy's outcomes with the standing approvals, which are not in the snapshot.
pub(super) struct PossibleOutcomes {
    /// By client and tool.
    standing: HashSet<(String, String)>,
}

impl PossibleOutcomes {
    pub(super) async fn of(context: &Context) -> Self {
        // If the store is down, standing approvals do not apply to real calls either.
        let standing = context.gateway.database.standing(Paging::ALL).await;
        let of_tools =
            standing.into_iter().flat_map(|page| page.items).filter(|answer| answer.host.is_none());
        Self { standing: of_tools.map(|answer| (answer.client, answer.tool)).collect() }
    }

    /// The outcomes, least strict first. Empty if the client is not granted `tool`.
    pub(super) fn outcomes(
        &self,
        snapshot: &Snapshot,
        access: &ClientAccess,
        tool: &Tool,
    ) -> Vec<Outcome> {
        if !access.view.holds(tool) {
            return Vec::new();
        }
        let mut outcomes = snapshot.possible_outcomes(&access.client, tool);
        let key = || (access.client.name.to_string(), tool.id().to_string());
        // `Ask` stays possible: for other arguments, other subjects, and calls that a guard holds.
        if outcomes.first() == Some(&Outcome::Ask) && self.standing.contains(&key()) {
            outcomes.insert(0, Outcome::Allow);
        }
        outcomes
    }
}
