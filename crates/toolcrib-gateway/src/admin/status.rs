//! `gateway.*`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::{Problem, blocking};

use super::{AdminError, Context, Result};
use crate::runtime::problems;

/// Says which gateway this is, who is asking, and what is wrong with it right now.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    /// Only the problems with this section of the config, such as `sources`.
    pub section: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Status {
    pub version: String,
    pub home: String,
    /// The host, port and name of the database that it shares with other nodes, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<String>,
    /// The name of the operator who asks.
    pub operator: String,
    /// Errors first.
    pub problems: Vec<Problem>,
}

pub(super) async fn get(context: &Context, Get { section }: Get) -> Result<Status> {
    let gateway = context.gateway.clone();
    let mut problems = blocking(move || problems::find(&gateway)).await;
    if let Some(section) = section {
        problems.retain(|problem| {
            problem.field.iter().any(|path| path.split('.').next() == Some(&section))
        });
    }
    let gateway = &context.gateway;
    Ok(Status {
        version: crate::VERSION.to_owned(),
        home: gateway.home.path().display().to_string(),
        store: gateway.definitions.shared_name(),
        operator: context.operator.name.clone(),
        problems,
    })
}

/// Stops the gateway, after answering. Calls in flight may finish.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// Refuses with `CONFLICT` unless this is its process id, as `toolcrib status` gives it.
    pub pid: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Stopping {
    pub stopping: bool,
}

pub(super) async fn stop(context: &Context, Stop { pid }: Stop) -> Result<Stopping> {
    if pid != std::process::id() {
        return Err(AdminError::conflict(format!("this gateway is not process {pid}")));
    }
    context.gateway.stop_requested.cancel();
    Ok(Stopping { stopping: true })
}
