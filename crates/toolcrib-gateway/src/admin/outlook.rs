//! What can happen to a client's calls of a tool, whatever their arguments.

use std::collections::HashSet;

use toolcrib_engine::{ClientAccess, Snapshot, Tool};
use toolcrib_policy::Outcome;
use toolcrib_state::database::Paging;

use super::Context;

/// Adds the standing approvals, which no snapshot has, to what the policy says.
pub(super) struct Outlook {
    /// By client and tool.
    standing: HashSet<(String, String)>,
}

impl Outlook {
    pub(super) async fn of(context: &Context) -> Self {
        // A store that is down answers no call either.
        let standing = context.gateway.database.standing(Paging::ALL).await;
        let of_tools =
            standing.into_iter().flat_map(|page| page.items).filter(|it| it.host.is_none());
        Self { standing: of_tools.map(|it| (it.client, it.tool)).collect() }
    }

    /// Mildest first, and none if `member` does not hold `tool`.
    pub(super) fn outcomes(
        &self,
        snapshot: &Snapshot,
        member: &ClientAccess,
        tool: &Tool,
    ) -> Vec<Outcome> {
        if !member.view.holds(tool) {
            return Vec::new();
        }
        let mut outcomes = snapshot.possible_outcomes(&member.client, tool);
        let key = || (member.client.name.to_string(), tool.id().to_string());
        // The ask stays, for other arguments, for other subjects, and for what a guard finds.
        if outcomes.first() == Some(&Outcome::Ask) && self.standing.contains(&key()) {
            outcomes.insert(0, Outcome::Allow);
        }
        outcomes
    }
}
