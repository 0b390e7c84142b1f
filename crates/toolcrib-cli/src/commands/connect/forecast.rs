//! What an app will get through the gateway: which tools run, ask or are hidden, and what may fail.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;
use toolcrib_engine::Problem;
use toolcrib_gateway::admin::sources::{self, State};
use toolcrib_gateway::admin::tools::{self, Tool};
use toolcrib_gateway::import::Baseline;
use toolcrib_policy::{Effect, Outcome};
use toolcrib_state::config::SourceKind;
use toolcrib_state::profiles::detect;

use crate::apps::Connection;
use crate::commands::{Admin, output};

#[derive(Default, Serialize)]
pub(super) struct Counts {
    pub run: usize,
    pub ask: usize,
    pub hidden: usize,
}

pub(super) async fn tools_of(admin: &Admin, client: &str) -> Result<Vec<Tool>, Problem> {
    let client = Some(client.to_owned());
    Ok(admin.call(tools::List { client, definitions: Some(true), ..<_>::default() }).await?.tools)
}

/// A source for each session stops once it has listed its tools.
pub(super) fn works(source: &sources::Source) -> bool {
    source.state == State::Ready || source.state == State::Idle && source.tools > 0
}

fn may(tool: &Tool, wanted: Outcome) -> bool {
    tool.outcomes.iter().flatten().any(|outcome| *outcome == wanted)
}

pub(super) fn count(listed: &[Tool], sources: &[&sources::Source]) -> Counts {
    let ask = listed.iter().filter(|tool| may(tool, Outcome::Ask)).count();
    let run =
        listed.iter().filter(|tool| may(tool, Outcome::Allow) && !may(tool, Outcome::Ask)).count();
    let unlisted = sources.iter().map(|source| {
        source.tools.saturating_sub(listed.iter().filter(|tool| tool.source == source.name).count())
    });
    Counts { run, ask, hidden: listed.len() - run - ask + unlisted.sum::<usize>() }
}

/// The sources whose tools need approval only because none of them has hints. One that has a profile,
/// or could have, is left out: the profile tells its reads from its merges and deletions.
pub(super) fn unhinted(listed: &[Tool], all: &[sources::Source]) -> Vec<String> {
    let is_silent = |tool: &Tool| {
        let hints =
            tool.definition.as_ref().and_then(|definition| definition.get("annotations")?.object());
        tool.effect == Effect::Unknown
            && !hints.unwrap_or_default().iter().any(|(key, _)| key.ends_with("Hint"))
    };
    let asking = listed.iter().filter(|tool| may(tool, Outcome::Ask) && !may(tool, Outcome::Allow));
    let sources: BTreeSet<_> = asking.map(|tool| &tool.source).collect();
    let is_unhinted =
        |name: &&String| listed.iter().filter(|tool| tool.source == **name).all(is_silent);
    let is_known = |name: &String| {
        all.iter().any(|source| {
            source.name == *name
                && (source.settings.profile().is_some() || detect(&source.settings).is_some())
        })
    };
    sources.into_iter().filter(is_unhinted).filter(|name| !is_known(name)).cloned().collect()
}

/// For a client that has no sources. A project's may all be granted user-wide.
pub(super) fn warn_unless_imported(
    connection: &Connection,
    baseline: &Baseline,
) -> Result<(), Problem> {
    let Connection { app, scope, .. } = connection;
    let mut servers =
        connection.direct_servers()?.into_iter().chain(connection.replaced_servers()?);
    let is_user_wide = servers.any(|server| {
        server.scope == *scope
            && baseline
                .source_of(&server)
                .is_some_and(|source| baseline.came_from(source, &scope.user_wide()))
    });
    if !is_user_wide {
        let config = scope.project.as_ref().and_then(|folder| app.project_config(folder));
        let place = if config.is_some() { " for this project" } else { "" };
        let file = config.map(|path| format!(" {}", path.display())).unwrap_or_default();
        let none = format!("no servers have been imported from {}{place}", app.title());
        let hint =
            format!("run `toolcrib import{file}`, or grant it toolsets with `client update`");
        output::warn(&Problem::warning(none).hint(hint));
    }
    Ok(())
}

pub(super) fn print_warnings(sources: &[&sources::Source]) {
    let shared = sources.iter().filter(|source| {
        source.kind == SourceKind::Stdio
            && source.settings.per_session.is_none()
            && source.settings.profile().is_none()
    });
    for source in shared {
        output::note(format!(
            "All sessions share `{0}`. To give each its own, in its folder: \
             toolcrib source update {0} --set per_session=true",
            source.name
        ));
    }
    for source in sources {
        output::note_profile(source);
        let (name, settings) = (&source.name, json!(source.settings).to_string());
        let references =
            settings.replace("$${", "").replace("${secret:", "").replace("${session:", "");
        if let Some(cause) = &source.cause {
            output::warn(&Problem::warning(format!("source `{name}` failed: {cause}")));
        } else if works(source) && references.contains("${") {
            let message = format!("source `{name}` uses variables, which an app may not pass on");
            output::warn(&Problem::warning(message).hint(
                "keep their values in `toolcrib secret set`, or run `toolcrib serve` yourself",
            ));
        }
    }
}
