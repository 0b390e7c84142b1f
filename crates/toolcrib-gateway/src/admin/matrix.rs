//! `policy.matrix`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::blocking;
use toolcrib_policy::{Effect, Outcome};

use super::outcomes::PossibleOutcomes;
use super::{Call, Context, Result, clients, tools};

const MAX_CLIENTS: usize = 50;

/// Tells for every tool what can happen when each of some clients calls it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Get {
    /// Up to 50.
    pub clients: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct Matrix {
    pub rows: Vec<MatrixRow>,
}

/// One tool, against the clients that were asked about.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct MatrixRow {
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
        return Err(Get::invalid("clients", &format!("at most {MAX_CLIENTS} at once")));
    }
    context.gateway.sources.wait_for_start().await;
    let snapshot = context.gateway.gate.snapshot();
    let find = |name: &String| clients::access(&snapshot, name).cloned();
    let accesses = params.clients.iter().map(find).collect::<Result<Vec<_>>>()?;
    let possible = PossibleOutcomes::of(context).await;
    let rows = blocking(move || {
        let mut advertised = snapshot.advertised_names();
        let rows = tools::offered(&snapshot).map(|tool| MatrixRow {
            tool: tool.id().to_string(),
            advertised_name: advertised.remove(tool.id()),
            effect: tool.facts.effect,
            outcomes: accesses
                .iter()
                .map(|access| possible.outcomes(&snapshot, access, tool))
                .collect(),
        });
        rows.collect()
    });
    Ok(Matrix { rows: rows.await })
}
