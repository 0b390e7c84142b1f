//! `policy.matrix`, and what can happen to a client's calls of a tool.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Member, Snapshot, Tool};
use toolcrib_policy::{Effect, Outcome};

use super::params::invalid;
use super::{Call, Context, Result, clients, tools};
use crate::blocking;
use crate::stores::Paging;

const MAX_CLIENTS: usize = 50;

/// Tells for every tool what can happen when each of some clients calls it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Get {
    /// Up to 50.
    pub clients: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Matrix {
    pub rows: Vec<MatrixRow>,
}

/// One tool, against the clients that were asked about.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MatrixRow {
    pub tool: String,
    /// As in `tool.list`.
    pub advertised_name: Option<String>,
    pub effect: Effect,
    /// A list for each client, in order. It is empty if the tool is not granted, and has several
    /// when rules look at the arguments, or a standing approval answers some calls.
    pub outcomes: Vec<Vec<Outcome>>,
}

pub(super) async fn get(context: &Context, params: Get) -> Result<Matrix> {
    if params.clients.len() > MAX_CLIENTS {
        return Err(invalid(Get::METHOD, &format!("clients: at most {MAX_CLIENTS} at once")));
    }
    context.gateway.sources.settle().await;
    let snapshot = context.gateway.gate.snapshot();
    let find = |name: &String| clients::member(&snapshot, name).cloned();
    let members = params.clients.iter().map(find).collect::<Result<Vec<_>>>()?;
    let outlook = Outlook::of(context).await;
    let rows = blocking(move || {
        let mut advertised = snapshot.advertised_names();
        let rows = tools::offered(&snapshot).map(|tool| MatrixRow {
            tool: tool.id().to_string(),
            advertised_name: advertised.remove(tool.id()),
            effect: tool.facts.effect,
            outcomes: members.iter().map(|it| outlook.outcomes(&snapshot, it, tool)).collect(),
        });
        rows.collect()
    });
    Ok(Matrix { rows: rows.await })
}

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
        member: &Member,
        tool: &Tool,
    ) -> Vec<Outcome> {
        if !member.view.holds(tool) {
            return Vec::new();
        }
        let mut outcomes = snapshot.outlook(&member.client, tool);
        let key = || (member.client.name.to_string(), tool.id().to_string());
        // The ask stays, for other arguments, for other subjects, and for what a guard finds.
        if outcomes.first() == Some(&Outcome::Ask) && self.standing.contains(&key()) {
            outcomes.insert(0, Outcome::Allow);
        }
        outcomes
    }
}
