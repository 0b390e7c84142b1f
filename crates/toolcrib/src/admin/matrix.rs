//! `policy.matrix`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_policy::{Effect, Outcome};

use super::params::invalid;
use super::{Call, Context, Result, clients};
use crate::blocking;

const MOST_CLIENTS: usize = 50;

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
pub(crate) struct MatrixRow {
    pub tool: String,
    pub effect: Effect,
    /// A list for each client, in order. It is empty if the tool is not granted, and has several
    /// when rules look at the arguments.
    pub outcomes: Vec<Vec<Outcome>>,
}

pub(super) async fn get(context: &Context, params: Get) -> Result<Matrix> {
    if params.clients.len() > MOST_CLIENTS {
        return Err(invalid(Get::METHOD, &format!("clients: at most {MOST_CLIENTS} at once")));
    }
    context.gateway.sources.settle().await;
    let snapshot = context.gateway.gate.snapshot();
    let find = |name: &String| Ok(clients::member(&snapshot, name)?.client.clone());
    let clients = params.clients.iter().map(find).collect::<Result<Vec<_>>>()?;
    let rows = blocking(move || {
        let rows = snapshot.catalog().tools().map(|tool| {
            let outcomes = clients.iter().map(|client| {
                let is_granted = client.grant.covers(&tool.facts);
                if is_granted { snapshot.outlook(client, tool) } else { Vec::new() }
            });
            let (effect, outcomes) = (tool.facts.effect, outcomes.collect());
            MatrixRow { tool: tool.id().to_string(), effect, outcomes }
        });
        rows.collect()
    });
    Ok(Matrix { rows: rows.await })
}
