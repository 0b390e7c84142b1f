//! Everything that is wrong or suspect right now, for `check`, the log and the console.

use std::collections::HashSet;

use toolcrib_engine::{Catalog, Tool};
use toolcrib_policy::{Pattern, ToolId, ToolsetEntry, builtin_toolsets};

use super::{Gateway, Setup};
use crate::config::SourceKind;
use crate::config::starter::DEFAULT_CLIENT;
use crate::problem::{Problem, Severity};
use crate::sources::{Health, Supervisor};

/// Parts of tools' names that suggest access to any file, or a shell.
const FAR_REACHING: [&str; 12] = [
    "read_file",
    "read_text_file",
    "write_file",
    "edit_file",
    "list_directory",
    "shell",
    "bash",
    "terminal",
    "run_command",
    "execute_command",
    "start_process",
    "run_code",
];

impl Gateway {
    /// Errors first. What depends on the tools of a source that has none yet is left out.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let (setup, snapshot, sources) = (self.setup(), self.gate.snapshot(), self.sources.all());
        let is_unknown = |source: &&std::sync::Arc<Supervisor>| {
            source.health() != Health::Ready && source.tools().is_empty()
        };
        let mut survey = Survey {
            setup: &setup,
            catalog: snapshot.catalog(),
            unlisted: sources
                .iter()
                .filter(is_unknown)
                .map(|it| it.plan().settings.name.clone())
                .collect(),
            found: setup.problems.clone(),
        };
        for source in &sources {
            survey.source(source);
        }
        survey.clients();
        survey.identity();
        survey.rules();
        survey.toolsets();
        survey.found.extend(self.workflow_problems());
        let outage = self.database.health().err();
        survey.found.extend(outage.map(|it| Problem::from(it).about("the store is out of reach")));
        survey.found.sort_by_key(|problem| problem.severity == Severity::Warning);
        survey.found
    }
}

struct Survey<'a> {
    setup: &'a Setup,
    catalog: &'a Catalog,
    /// Sources whose tools are not known.
    unlisted: Vec<String>,
    found: Vec<Problem>,
}

impl Survey<'_> {
    fn source(&mut self, source: &Supervisor) {
        let (plan, tools) = (source.plan(), source.tools());
        let name = plan.settings.name.as_str();
        if let (Health::Failed(cause), None) = (source.instances.shared.health(), plan.fault()) {
            self.report(
                Problem::new(format!("source `{name}` failed: {cause}")),
                &["sources", name],
            );
        }
        self.own_instances(source);
        let unreviewed = tools.iter().filter(|tool| tool.review.is_some()).count();
        if unreviewed > 0 {
            let problem =
                Problem::warning(format!("source `{name}` has new or changed tools: {unreviewed}"));
            self.report(
                problem.hint(format!("see them with `toolcrib source review {name}`")),
                &["sources", name],
            );
        }
        let names = || tools.iter().map(|tool| tool.id().name());
        let reaches_far =
            |tool: &&str| FAR_REACHING.iter().any(|part| tool.to_lowercase().contains(part));
        let is_unconfined = plan.spec.kind() == SourceKind::Stdio && plan.spec.sandbox.is_none();
        if let Some(tool) = names().find(reaches_far).filter(|_| is_unconfined) {
            let problem = Problem::warning(format!(
                "source `{name}` runs unconfined and has `{tool}`, so an agent may be able to read \
                 toolcrib's home, and the admin token in it"
            ));
            self.report(problem.hint("for files, prefer a source with `root`"), &["sources", name]);
        }

        let effects = plan.settings.effects.iter().map(|(pattern, _)| ("effects", pattern));
        let tags =
            plan.settings.tags.iter().flat_map(|(_, patterns)| patterns).map(|it| ("tags", it));
        for (key, pattern) in effects.chain(tags) {
            if !tools.is_empty() && !names().any(|tool| pattern.matches(tool)) {
                let text = pattern.as_str();
                let problem = Problem::warning(format!(
                    "source `{name}` has no tool `{text}`, named in `{key}`"
                ));
                self.report(problem.suggest(text, names()), &["sources", name, key, text]);
            }
        }
    }

    /// A misspelt client would be served with the source's own credentials.
    fn own_instances(&mut self, source: &Supervisor) {
        let (plan, clients) = (source.plan(), &self.setup.definitions.config.spec.clients);
        let name = plan.settings.name.as_str();
        for (client, health) in source.own_health() {
            let place = ["sources", name, "clients", &client];
            if !clients.contains_key(&*client) {
                let problem = Problem::new(format!(
                    "source `{name}` has settings for unknown client `{client}`"
                ));
                self.report(problem.suggest(&client, clients.keys().map(String::as_str)), &place);
            }
            if let (Health::Failed(cause), None) =
                (health, plan.own.get(&client).and_then(|it| it.fault()))
            {
                self.report(Problem::new(format!("source `{name}` failed {cause}")), &place);
            }
        }
    }

    fn clients(&mut self) {
        let setup = self.setup;
        // A home that is used only through `connect`, or unattended, never needs the first client.
        let provided_for: HashSet<&str> =
            setup.holders.clients.values().map(AsRef::as_ref).chain([DEFAULT_CLIENT]).collect();
        for (name, spec) in &setup.definitions.config.spec.clients {
            if spec.claims.is_some() && setup.identity.is_none() {
                let problem = Problem::new(format!("the claims of client `{name}` admit nobody"))
                    .hint("name the provider that makes them, as `issuer` under [identity]");
                self.report(problem, &["clients", name, "claims"]);
            } else if spec.wants_issued_token(name) && !provided_for.contains(name.as_str()) {
                let problem = Problem::warning(format!("client `{name}` has no token yet"))
                    .hint(format!("issue one with `toolcrib client rotate {name}`"));
                self.report(problem, &["clients", name]);
            }
        }
    }

    fn identity(&mut self) {
        let setup = self.setup;
        if let Some(cause) = setup.identity.as_ref().and_then(|it| it.provider.failure()) {
            let problem = Problem::new(format!("the identity provider cannot be read: {cause}"));
            self.report(problem, &["identity", "issuer"]);
        }
    }

    fn rules(&mut self) {
        let config = &self.setup.definitions.config;
        for rule in &config.rules {
            self.selection("rule", rule.number(), rule.tool_patterns(), rule.client_patterns());
        }
        for limit in &config.limits {
            self.selection("limit", limit.number(), limit.tool_patterns(), limit.client_patterns());
        }
    }

    /// Reports the patterns of a rule or a limit that match nothing.
    fn selection(&mut self, what: &str, number: usize, tools: &[Pattern], clients: &[Pattern]) {
        let setup = self.setup;
        let names = || setup.definitions.config.spec.clients.keys().map(String::as_str);
        let (array, index) = (format!("{what}s"), (number - 1).to_string());
        let vain = |text, kind| {
            Problem::new(format!("{what} {number} names `{text}`, which matches no {kind}"))
        };
        for pattern in tools {
            let text = pattern.as_str();
            if !self.may_select(pattern) {
                let problem = self.with_nearest_tool(vain(text, "tool"), text);
                self.report(problem, &[&array, &index, "tools", text]);
            }
        }
        for pattern in clients.iter().filter(|it| !names().any(|name| it.matches(name))) {
            let text = pattern.as_str();
            let problem = vain(text, "client").suggest(text, names());
            self.report(problem, &[&array, &index, "clients", text]);
        }
    }

    fn toolsets(&mut self) {
        // A copy of a built-in has its tags, whether or not a tool carries them.
        let builtins = builtin_toolsets();
        let is_stock = |entry: &ToolsetEntry| builtins.iter().any(|set| set.tools.contains(entry));
        for set in &self.setup.definitions.toolsets.custom {
            for entry in &set.tools {
                let (name, text) = (&set.name, &entry.tool_id);
                let may_be_idle = ToolId::names_stand_in(text) || is_stock(entry);
                if !may_be_idle && !self.may_select(&Pattern::new(text)) {
                    let problem = Problem::warning(format!(
                        "toolset `{name}` names `{text}`, which matches no tool"
                    ));
                    self.found.push(self.with_nearest_tool(problem, text));
                }
                self.found.extend(entry.unknown_permissions().map(|word| {
                    Problem::warning(format!(
                        "toolset `{name}` gives `{text}` the unknown permission `{word}`"
                    ))
                    .hint("the permissions are read, write and execute, in lower case")
                }));
            }
        }
    }

    /// Whether `pattern` selects a tool, or could select one of a source that has listed none.
    fn may_select(&self, pattern: &Pattern) -> bool {
        let text = pattern.as_str();
        let is_of = |source: &String| {
            text.split_once('.').is_none_or(|(of, _)| Pattern::new(of).matches(source))
        };
        self.catalog.get(text).is_some()
            || self.catalog.tools().any(|tool| pattern.selects(&tool.facts))
            || self.unlisted.iter().any(is_of)
    }

    fn with_nearest_tool(&self, problem: Problem, typed: &str) -> Problem {
        let ids = self.catalog.tools().map(|tool| Tool::id(tool).as_str());
        let tags = self.catalog.tools().flat_map(|tool| &tool.facts.tags).map(String::as_str);
        problem.hint("`toolcrib tools` shows the ids").suggest(typed, ids.chain(tags))
    }

    fn report(&mut self, problem: Problem, place: &[&str]) {
        self.found.push(self.setup.definitions.config.locate(problem, place));
    }
}
