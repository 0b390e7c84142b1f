//! The app's own entries, which bypass the gateway.

use std::path::PathBuf;

use toolcrib_engine::Problem;
use toolcrib_gateway::admin::sources::Source;
use toolcrib_gateway::import::{Baseline, Server};

use super::forecast::{tools_of, works};
use crate::apps::Connection;
use crate::commands::Admin;

#[derive(Default)]
pub(super) struct Direct {
    /// Those whose tools the gateway is known to serve, which can be switched off.
    pub served: Vec<Server>,
    pub others: Vec<Server>,
    /// Those that the same file has for single projects.
    pub of_projects: Vec<Server>,
    /// Those in the app's other configs, which `connect` does not edit.
    pub elsewhere: Vec<(PathBuf, Vec<Server>)>,
}

pub(super) async fn entries(
    admin: &Admin,
    connection: &Connection,
    baseline: &Baseline,
    sources: &[Source],
) -> Result<Direct, Problem> {
    // A project's server that is also user-wide comes through the user-wide entry.
    let user_wide = Connection::load(&admin.home, connection.app, None)?;
    let user_wide = user_wide.as_ref().filter(|_| connection.scope.project.is_some());
    let mut grants = Vec::new();
    for through in [connection].into_iter().chain(user_wide) {
        grants.push((through, tools_of(admin, through.client()).await?));
    }
    let is_served = |source: &Source| {
        let is_from = |through: &Connection| {
            through.granted_scopes().iter().any(|scope| baseline.came_from(&source.name, scope))
        };
        let Some((through, listed)) = grants.iter().find(|(through, _)| is_from(through)) else {
            return false;
        };
        let tools: Vec<_> = listed.iter().filter(|tool| tool.source == source.name).collect();
        works(source)
            && source.unreviewed == 0
            && !tools.is_empty()
            && !tools.iter().any(|tool| baseline.was_disabled(&tool.id, through.client()))
    };
    let mut direct = Direct { elsewhere: connection.other_configs()?, ..Direct::default() };
    let scopes = connection.granted_scopes();
    for server in connection.direct_servers()? {
        let name = baseline.source_of(&server);
        if !scopes.contains(&server.scope) {
            direct.of_projects.extend(connection.scope.project.is_none().then_some(server));
        } else if sources
            .iter()
            .any(|source| Some(source.name.as_str()) == name && is_served(source))
        {
            direct.served.push(server);
        } else {
            direct.others.push(server);
        }
    }
    Ok(direct)
}

pub(super) fn names(servers: &[Server]) -> Vec<String> {
    servers.iter().map(|server| server.name.clone()).collect()
}
