//! What can happen to a client's calls of a tool, whatever their arguments.

use std::collections::HashSet;

use toolcrib_engine::{ClientAccess, SimilarScope, Snapshot, Standing, Tool};
use toolcrib_policy::{Effect, Outcome};
use toolcrib_state::database::Paging;

use super::Context;

/// Combines the policy's outcomes with the standing approvals, which are not in the snapshot.
pub(super) struct PossibleOutcomes {
    /// By client and tool, or by client and source for those that cover a source's writes.
    standing: HashSet<(String, String)>,
}

impl PossibleOutcomes {
    pub(super) async fn of(context: &Context) -> Self {
        // If the store is down, standing approvals do not apply to real calls either.
        let standing = context.gateway.database.standing(Paging::ALL).await;
        let of_tools =
            standing.into_iter().flat_map(|page| page.items).filter(|answer| answer.host.is_none());
        let key = |Standing { client, mut tool, answer, .. }| {
            if matches!(answer.scope, Some(SimilarScope::Folder | SimilarScope::Source)) {
                tool.truncate(tool.find('.').unwrap_or_default());
            }
            (client, tool)
        };
        Self { standing: of_tools.map(key).collect() }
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
        let has =
            |name: &str| self.standing.contains(&(access.client.name.to_string(), name.to_owned()));
        let is_covered = || {
            has(tool.id().as_str())
                || (tool.facts.effect == Effect::Write && has(tool.id().source()))
        };
        // `Ask` stays possible: for other arguments, other subjects, and calls that a guard holds.
        if outcomes.first() == Some(&Outcome::Ask) && is_covered() {
            outcomes.insert(0, Outcome::Allow);
        }
        outcomes
    }
}
