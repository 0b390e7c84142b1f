//! Names that match nothing. A rule with a typo in one compiles, and then silently does not apply.

use std::collections::BTreeSet;
use std::sync::Arc;

use toolcrib_engine::{Problem, Snapshot, Tool};
use toolcrib_json::Json;
use toolcrib_policy::{AddedBy, Pattern, Rule};

use crate::runtime::Gateway;

/// What a request about a prompt or a resource has in place of a schema.
const STAND_IN_ARGUMENTS: [&str; 6] = ["method", "name", "uri", "arguments", "argument", "context"];

/// With the key that is at fault, and the text there.
pub(crate) type LocatedProblem = (Problem, [String; 2]);

/// What is suspect in `rule`, which the messages call `owner`.
pub(crate) fn in_rule(gateway: &Gateway, rule: &Rule, owner: &str) -> Vec<LocatedProblem> {
    KnownNames::of(gateway).in_rule(rule, owner)
}

/// The tools and clients that there are.
pub(super) struct KnownNames {
    snapshot: Arc<Snapshot>,
    clients: Vec<String>,
    /// Sources whose tools are not known.
    unlisted: Vec<String>,
}

impl KnownNames {
    pub(super) fn of(gateway: &Gateway) -> Self {
        let in_force = gateway.in_force();
        Self {
            snapshot: in_force.snapshot.clone(),
            clients: in_force.setup.definitions.config.spec.clients.keys().cloned().collect(),
            unlisted: gateway.sources.missing_from(in_force.snapshot.catalog()),
        }
    }

    pub(super) fn in_rule(&self, rule: &Rule, owner: &str) -> Vec<LocatedProblem> {
        // An import names an app's clients before `connect` makes them.
        let is_imported = rule.spec().added_by == Some(AddedBy::Import);
        let clients = if is_imported { &[] } else { rule.client_patterns() };
        let mut found = self.unmatched(owner, rule.tool_patterns(), clients);
        let in_condition = |problem: Problem| (problem, ["when", ""].map(str::to_owned));
        found.extend(rule.bad_pattern().map(|why| in_condition(Problem::new(why).about(owner))));
        if rule.argument_names().is_empty()
            || rule.tool_patterns().iter().any(|pattern| self.is_unlisted(pattern))
        {
            return found;
        }
        let tools = self.snapshot.catalog().tools().filter(|tool| rule.matches_tool(&tool.facts));
        let known: Option<Vec<_>> = tools.map(|tool| argument_names(tool)).collect();
        let Some(known) = known.filter(|tools| !tools.is_empty()) else { return found };
        let known: BTreeSet<_> = known.iter().flatten().map(String::as_str).collect();
        for name in rule.argument_names().iter().filter(|name| !known.contains(name.as_str())) {
            let problem = Problem::warning(format!(
                "{owner} reads the argument `{name}`, which none of its tools has"
            ));
            let all: Vec<_> = known.iter().take(20).copied().collect();
            let hint = format!("they have: {}", all.join(", "));
            let problem = if all.is_empty() { problem } else { problem.hint(hint) };
            found.push(in_condition(problem.suggest(name, known.iter().copied())));
        }
        found
    }

    /// The patterns of a rule or a limit that match nothing.
    pub(super) fn unmatched(
        &self,
        owner: &str,
        tools: &[Pattern],
        clients: &[Pattern],
    ) -> Vec<LocatedProblem> {
        let names = || self.clients.iter().map(String::as_str);
        let unmatched =
            |text, kind| Problem::new(format!("{owner} names `{text}`, which matches no {kind}"));
        let tools = tools.iter().filter(|pattern| !self.may_select(pattern));
        let tools = tools.map(Pattern::as_str).map(|text| {
            let problem = self.with_nearest_tool(unmatched(text, "tool"), text);
            (problem, ["tools", text].map(str::to_owned))
        });
        let clients = clients.iter().filter(|pattern| !names().any(|name| pattern.matches(name)));
        let clients = clients.map(Pattern::as_str).map(|text| {
            (unmatched(text, "client").suggest(text, names()), ["clients", text].map(str::to_owned))
        });
        tools.chain(clients).collect()
    }

    /// Whether `pattern` selects a tool, or could select one of a source that has listed none.
    pub(super) fn may_select(&self, pattern: &Pattern) -> bool {
        let catalog = self.snapshot.catalog();
        catalog.get(pattern.as_str()).is_some()
            || catalog.tools().any(|tool| pattern.selects(&tool.facts))
            || self.is_unlisted(pattern)
    }

    fn is_unlisted(&self, pattern: &Pattern) -> bool {
        let of = pattern.as_str().split_once('.').map(|(source, _)| source);
        self.unlisted.iter().any(|source| of.is_none_or(|of| Pattern::new(of).matches(source)))
    }

    pub(super) fn with_nearest_tool(&self, problem: Problem, typed: &str) -> Problem {
        let tools = self.snapshot.catalog().tools();
        let ids = tools.clone().map(|tool| Tool::id(tool).as_str());
        let tags = tools.flat_map(|tool| &tool.facts.tags).map(String::as_str);
        problem.terminal_hint("`toolcrib tools` shows the ids").suggest(typed, ids.chain(tags))
    }
}

/// `None` if its schema leaves open what they are.
fn argument_names(tool: &Tool) -> Option<Vec<String>> {
    if tool.id().is_stand_in() {
        return Some(STAND_IN_ARGUMENTS.map(str::to_owned).to_vec());
    }
    let schema = tool.unshaped.get("inputSchema")?.object()?;
    let is_composed =
        ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"].map(|key| schema.get(key));
    let properties = schema.get("properties").and_then(Json::object).unwrap_or_default();
    let takes_any = properties.is_empty()
        && schema.get("additionalProperties").is_some_and(|schema| schema.boolean() != Some(false));
    let fixed = tool.shape.fixed.iter().map(|fixed| fixed.name.clone());
    (is_composed.iter().all(Option::is_none) && !takes_any)
        .then(|| properties.iter().map(|(name, _)| name.into_owned()).chain(fixed).collect())
}
