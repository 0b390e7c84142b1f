//! Everything that is wrong or suspect right now, for `check`, the log and the console.

mod rules;
mod shapes;
mod workflows;

use std::collections::HashSet;

use toolcrib_engine::{Problem, Severity};
use toolcrib_policy::{Pattern, ToolId, ToolsetEntry, builtin_toolsets};
use toolcrib_sources::{Health, Pinned, Supervisor};
use toolcrib_state::definitions::starter::DEFAULT_CLIENT;

use self::rules::KnownNames;
pub(crate) use self::rules::in_rule;
pub use self::workflows::in_sandbox;
use super::{Gateway, Setup};

/// Parts of tools' names that suggest a shell, whose commands no guard can read.
const SHELL_LIKE: [&str; 7] =
    ["shell", "bash", "terminal", "run_command", "execute_command", "start_process", "run_code"];

/// Errors first. What depends on the tools of a source that has none yet is left out.
pub fn find(gateway: &Gateway) -> Vec<Problem> {
    let (setup, sources) = (gateway.setup(), gateway.sources.all());
    let mut checker =
        Checker { setup: &setup, names: KnownNames::of(gateway), found: setup.problems.clone() };
    for source in &sources {
        checker.source(source);
    }
    checker.clients();
    checker.identity();
    checker.rules();
    checker.toolsets();
    checker.found.extend(workflows::find(gateway));
    let outage = gateway.database.health().err();
    let outage = outage.map(|error| Problem::from(error).about("the store is out of reach"));
    let store = gateway.database.damage().or(outage);
    checker.found.extend(store.filter(|problem| !setup.problems.contains(problem)));
    checker.found.sort_by_key(|problem| problem.severity == Severity::Warning);
    checker.found
}

struct Checker<'a> {
    setup: &'a Setup,
    names: KnownNames,
    found: Vec<Problem>,
}

impl Checker<'_> {
    fn source(&mut self, source: &Supervisor) {
        let (plan, tools) = (source.plan(), source.tools());
        let name = plan.settings.name.as_str();
        let place = ["sources", name];
        if let (Health::Failed(cause), None) = (source.instances.shared.health(), plan.problem()) {
            self.report(Problem::new(format!("source `{name}` failed: {cause}")), &place);
        }
        self.own_instances(source);
        for flaw in source.flaws() {
            self.report(Problem::warning(format!("source `{name}`: {flaw}")), &place);
        }
        let unreviewed = source.unreviewed();
        let tool_count =
            unreviewed.iter().filter(|entry| Pinned::of(&entry.name) == Pinned::Tool).count();
        let counts =
            [("tools", tool_count), ("instructions or prompts", unreviewed.len() - tool_count)];
        for (what, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            let problem =
                Problem::warning(format!("source `{name}` has new or changed {what}: {count}"));
            let hint = format!("see them with `toolcrib source review {name}`");
            self.report(problem.hint(hint), &place);
        }
        let names = || tools.iter().map(|tool| tool.id().name());
        let is_shell_like =
            |tool: &&str| SHELL_LIKE.iter().any(|part| tool.to_lowercase().contains(part));
        let spec = self.setup.definitions.config.spec.sources.get(name);
        let is_unconfined =
            spec.is_some_and(|spec| spec.command.is_some() && spec.sandbox.is_none());
        if let Some(tool) = names().find(is_shell_like).filter(|_| is_unconfined) {
            let problem = Problem::warning(format!(
                "source `{name}` runs unconfined and has `{tool}`, so an agent may be able to read \
                 toolcrib's home, and the admin token in it"
            ));
            let hint = "confine it with `sandbox`, or let a person decide each of its calls";
            self.report(problem.hint(hint), &place);
        }

        for (keys, problem) in shapes::find(&plan.settings, &tools) {
            self.report(problem, &[&place, keys.as_slice()].concat());
        }
        let effects = plan.settings.effects.iter().map(|(pattern, _)| ("effects", pattern));
        let tags = plan.settings.tags.iter().flat_map(|(_, patterns)| patterns);
        for (key, pattern) in effects.chain(tags.map(|pattern| ("tags", pattern))) {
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
            let invalid = plan.own.get(&client).and_then(|own| own.problem());
            if let (Health::Failed(cause), None) = (health, invalid) {
                self.report(Problem::new(format!("source `{name}` failed {cause}")), &place);
            }
        }
    }

    fn clients(&mut self) {
        let setup = self.setup;
        // A home that is used only through `connect`, or unattended, never needs the first client.
        let has_token: HashSet<&str> =
            setup.tokens.clients.values().map(AsRef::as_ref).chain([DEFAULT_CLIENT]).collect();
        for (name, spec) in &setup.definitions.config.spec.clients {
            if spec.claims.is_some() && setup.identity.is_none() {
                let problem = Problem::new(format!("the claims of client `{name}` admit nobody"))
                    .hint("name the provider that makes them, as `issuer` under [identity]");
                self.report(problem, &["clients", name, "claims"]);
            } else if spec.wants_issued_token(name) && !has_token.contains(name.as_str()) {
                let problem = Problem::warning(format!("client `{name}` has no token yet"))
                    .hint(format!("issue one with `toolcrib client rotate {name}`"));
                self.report(problem, &["clients", name]);
            }
        }
    }

    fn identity(&mut self) {
        let identity = self.setup.identity.as_ref();
        if let Some(cause) = identity.and_then(|identity| identity.provider.failure()) {
            let problem = Problem::new(format!("the identity provider cannot be read: {cause}"));
            self.report(problem, &["identity", "issuer"]);
        }
    }

    fn rules(&mut self) {
        let config = &self.setup.definitions.config;
        let rules = config.rules.iter().map(|rule| {
            ("rules", rule.number(), self.names.in_rule(rule, &format!("rule {}", rule.number())))
        });
        let limits = config.limits.iter().map(|limit| {
            let owner = format!("limit {}", limit.number());
            let found =
                self.names.unmatched(&owner, limit.tool_patterns(), limit.client_patterns());
            ("limits", limit.number(), found)
        });
        for (array, number, found) in rules.chain(limits).collect::<Vec<_>>() {
            for (problem, [key, text]) in found {
                self.report(problem, &[array, &(number - 1).to_string(), &key, &text]);
            }
        }
    }

    fn toolsets(&mut self) {
        // A copy of a built-in has its tags, whether or not a tool carries them.
        let builtins = builtin_toolsets();
        let is_built_in =
            |entry: &ToolsetEntry| builtins.iter().any(|set| set.tools.contains(entry));
        for set in &self.setup.definitions.toolsets.custom {
            for entry in &set.tools {
                let (name, text) = (&set.name, &entry.tool_id);
                let may_match_nothing = ToolId::names_stand_in(text) || is_built_in(entry);
                if !may_match_nothing && !self.names.may_select(&Pattern::new(text)) {
                    let problem = Problem::warning(format!(
                        "toolset `{name}` names `{text}`, which matches no tool"
                    ));
                    self.found.push(self.names.with_nearest_tool(problem, text));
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

    fn report(&mut self, problem: Problem, place: &[&str]) {
        self.found.push(self.setup.definitions.config.locate(problem, place));
    }
}
