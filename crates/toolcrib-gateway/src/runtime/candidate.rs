//! What a config that is not in force would make of the tools that the sources have now.

use std::collections::HashSet;
use std::sync::Arc;

use toolcrib_engine::{Problem, Snapshot};
use toolcrib_sources::Host;
use toolcrib_state::config::Config;
use toolcrib_state::definitions::Definitions;

use super::{Gateway, Setup};

pub(crate) struct Candidate {
    pub snapshot: Arc<Snapshot>,
    /// The sources about whose calls it cannot tell, since they would have to be started for that.
    pub unknown_sources: HashSet<String>,
    /// Those that the config in force does not have.
    pub problems: Vec<Problem>,
}

impl Candidate {
    /// For a snapshot with the sources that are in force.
    pub(crate) fn of_snapshot(gateway: &Gateway, snapshot: Arc<Snapshot>) -> Self {
        let unknown_sources = unlisted(&gateway.setup().definitions.config, &snapshot).collect();
        Self { snapshot, unknown_sources, problems: Vec::new() }
    }

    /// Starts nothing.
    pub(crate) fn of_config(gateway: &Gateway, config: Config) -> Result<Self, Problem> {
        let before = gateway.setup();
        let mut definitions = Definitions::clone(&before.definitions);
        definitions.config = Arc::new(config);
        let setup = Setup::new(definitions, &gateway.home, Some(&before))?;
        let (config, current) =
            (&setup.definitions.config, &before.definitions.config.spec.sources);
        let sources = config.spec.sources.iter().zip(&setup.plans);
        let working = sources
            .filter(|((_, spec), plan)| spec.enabled != Some(false) && plan.problem().is_none());
        let tools = working
            .filter_map(|((name, _), plan)| Some(gateway.sources.get(name)?.entries_under(plan)));
        let snapshot = gateway.build(&setup, tools.flatten().collect()).0;

        // A file source's boundary is part of the running source.
        let moved = config.spec.sources.iter().filter(|(name, spec)| {
            current.get(*name).is_some_and(|old| (&old.root, &old.deny) != (&spec.root, &spec.deny))
        });
        let unknown_sources =
            unlisted(config, &snapshot).chain(moved.map(|(name, _)| name.clone())).collect();
        let is_new =
            |problem: &&Problem| before.problems.iter().all(|old| old.message != problem.message);
        let problems = setup.problems.iter().filter(is_new).cloned().collect();
        Ok(Self { snapshot: Arc::new(snapshot), unknown_sources, problems })
    }
}

fn unlisted(config: &Config, snapshot: &Snapshot) -> impl Iterator<Item = String> {
    let listed: HashSet<_> = snapshot.catalog().tools().map(|tool| tool.id().source()).collect();
    let enabled = config.spec.sources.iter().filter(|(_, spec)| spec.enabled != Some(false));
    enabled.map(|(name, _)| name.clone()).filter(move |name| !listed.contains(name.as_str()))
}
