//! `client.apps`

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_policy::Pattern;

use super::{Context, InForce, Result, tools};
use crate::import::{App, Scope};

/// Lists the clients of connected apps, and whether each has some tools. Such a client has the name
/// that `toolcrib connect` gives it, or an app's imported toolset.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// A tool id, or a glob over ids.
    pub tools: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    /// Empty if no such tool exists.
    pub apps: Vec<ConnectedApp>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectedApp {
    pub client: String,
    /// Whether it is granted any of those tools.
    pub has_tools: bool,
    /// The name of its imported toolset, which is where to add them.
    pub toolset: Option<String>,
}

pub(super) async fn list(context: &Context, params: List) -> Result<Many> {
    let in_force = context.gateway.in_force();
    let apps = toolcrib_engine::blocking(move || {
        let InForce { setup, snapshot, .. } = &*in_force;
        let pattern = Pattern::new(&params.tools);
        let wanted: Vec<_> =
            tools::offered(snapshot).filter(|tool| pattern.selects(&tool.facts)).collect();
        let definitions = &setup.definitions;
        let clients = definitions.config.spec.clients.iter().filter(|_| !wanted.is_empty());
        let apps = clients.filter_map(|(name, spec)| {
            let mut granted =
                spec.granted().iter().filter_map(|set| definitions.toolsets.find(set));
            let imported = granted.find(|set| Scope::app_of_toolset(&set.name).is_some());
            let view = &snapshot.access(name)?.view;
            (imported.is_some() || App::of_client(name).is_some()).then(|| ConnectedApp {
                client: name.clone(),
                has_tools: wanted.iter().any(|tool| view.holds(tool)),
                toolset: imported.map(|set| set.name.clone()),
            })
        });
        apps.collect()
    });
    Ok(Many { apps: apps.await })
}
