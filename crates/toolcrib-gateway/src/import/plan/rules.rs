//! The rules that keep off what was off in the apps, and ask about what they asked about.

use std::path::Path;

use indexmap::IndexSet;
use serde_json::json;
use toolcrib_policy::{AddedBy, Outcome, RuleSpec, ToolId};

use super::{Plan, Use};
use crate::import::access::{Access, Filter};
use crate::import::names::is_of;
use crate::import::tool_name::ToolName;
use crate::import::{App, Scope};

impl Plan {
    /// The rules to add.
    pub fn rules(&self) -> Vec<RuleSpec> {
        let existing = self.baseline.rules();
        let mut added = Vec::new();
        for (app, rule) in self.wanted_rules() {
            if !existing.iter().chain(&added).any(|other| stands_for(other, &rule, app)) {
                added.push(rule);
            }
        }
        added
    }

    /// Whether an earlier import wrote `rule` for a removed source whose name is now used again.
    pub fn is_stale(&self, rule: &RuleSpec) -> bool {
        let is_about = |source: &String| rule.tools.iter().all(|tool| is_of(source, tool));
        rule.added_by == Some(AddedBy::Import)
            && self.sources.keys().any(is_about)
            && !self.wanted_rules().iter().any(|(app, wanted)| stands_for(rule, wanted, *app))
    }

    /// Each with the app that it is for, unless that is all of them.
    fn wanted_rules(&self) -> Vec<(Option<App>, RuleSpec)> {
        let sources = self.sources.keys().flat_map(|source| self.blocks(source));
        let uses = self
            .uses
            .iter()
            .flat_map(|used| self.rules_of(used).into_iter().map(|rule| (used.scope.app, rule)));
        let others = self.other_uses.iter().flat_map(|used| {
            self.project_rules(used).into_iter().map(|rule| (used.scope.app, rule))
        });
        sources.map(|rule| (None, rule)).chain(uses).chain(others).collect()
    }

    /// A new source's tools that no app has on are blocked for every client.
    pub(super) fn blocks(&self, source: &str) -> Vec<RuleSpec> {
        let uses = self.uses.iter().chain(&self.other_uses).filter(|used| used.source == source);
        withholding(
            source,
            &uses.map(|used| &used.access.offered).collect::<Vec<_>>(),
            Outcome::Block,
        )
    }

    /// What one app asks about, and what it has off in single projects. A toolset can say neither.
    pub(super) fn rules_of(&self, used: &Use) -> Vec<RuleSpec> {
        let Use { scope, source, access, .. } = used;
        let clients = scope.app.map(|app| self.baseline.clients_of(app));
        let mut rules = withholding(source, &[&access.unasked], Outcome::Ask);
        if self.has_other_app(source, scope.app) {
            for rule in &mut rules {
                rule.clients.clone_from(&clients);
            }
        }
        [rules, self.project_rules(used)].concat()
    }

    pub(super) fn project_rules(&self, used: &Use) -> Vec<RuleSpec> {
        let Use { scope, source, access, .. } = used;
        let clients = scope.app.map(|app| self.baseline.clients_of(app));
        let mut rules = Vec::new();
        for (project, there) in &used.exceptions {
            for rule in stricter(source, there, access) {
                let conditions = [Some(in_project(project)), rule.when.clone()];
                let when = Some(conditions.into_iter().flatten().collect::<Vec<_>>().join(" && "));
                rules.push(RuleSpec { when, clients: clients.clone(), ..rule });
            }
        }
        rules
    }

    fn has_other_app(&self, source: &str, app: Option<App>) -> bool {
        let earlier = self.baseline.toolsets.custom.iter();
        let earlier =
            earlier.filter(|set| set.tools.iter().any(|entry| is_of(source, &entry.tool_id)));
        let planned = self.uses.iter().filter(|used| used.source == source);
        let mut apps = earlier
            .filter_map(|set| Scope::app_of_toolset(&set.name))
            .chain(planned.filter_map(|used| used.scope.app));
        apps.any(|other| Some(other) != app)
    }
}

/// Whether `rule` does for `app` what `wanted` would. The reason is the user's to reword.
fn stands_for(rule: &RuleSpec, wanted: &RuleSpec, app: Option<App>) -> bool {
    let has_app =
        |clients: &Vec<String>| app.is_some_and(|app| clients.iter().any(|name| name == app.id()));
    (&rule.tools, &rule.when, rule.then) == (&wanted.tools, &wanted.when, wanted.then)
        && rule.clients.as_ref().is_none_or(has_app)
}

/// The rules for what `there` restricts beyond `usual`.
fn stricter(source: &str, there: &Access, usual: &Access) -> Vec<RuleSpec> {
    if there.is_disabled {
        return vec![rule(Outcome::Block, vec![ToolName::all().pattern(source)], None)];
    }
    let rules = |access: &Access| {
        let blocks = withholding(source, &[&access.offered], Outcome::Block);
        [blocks, withholding(source, &[&access.unasked], Outcome::Ask)].concat()
    };
    let usual = rules(usual);
    rules(there).into_iter().filter(|rule| !usual.contains(rule)).collect()
}

/// The condition that a call's session is in `project`.
fn in_project(project: &Path) -> String {
    let folder = json!(project.to_string_lossy());
    if project.parent().is_none() || std::env::home_dir().is_some_and(|user| user == project) {
        "!has_folder".to_owned()
    } else {
        format!("has_folder && within(folder, {folder})")
    }
}

/// The rules that give `outcome` to what none of `filters` passes.
fn withholding(source: &str, filters: &[&Filter], outcome: Outcome) -> Vec<RuleSpec> {
    let everything = || vec![ToolName::all().pattern(source)];
    let stand_ins = [ToolId::PROMPTS, ToolId::RESOURCES].map(ToolName::exact);
    if filters.iter().all(|filter| filter.is_closed()) {
        return vec![rule(outcome, everything(), Some(none_of(source, &stand_ins)))];
    }
    let excepted = filters.iter().flat_map(|filter| &filter.except);
    let withheld = excepted.filter(|tools| filters.iter().all(|filter| filter.withholds(tools)));
    let named: IndexSet<_> = withheld.map(|tools| tools.pattern(source)).collect();
    let spared: Vec<_> = filters.iter().flat_map(|filter| &filter.spared).collect();
    let when = (!spared.is_empty()).then(|| none_of(source, spared));
    let named = (!named.is_empty()).then(|| rule(outcome, named.into_iter().collect(), when));

    let lists: Option<Vec<_>> = filters.iter().map(|filter| filter.only.as_ref()).collect();
    let others = lists.map(|lists| {
        let kept = lists.into_iter().flatten().chain(&stand_ins);
        rule(outcome, everything(), Some(none_of(source, kept)))
    });
    named.into_iter().chain(others).collect()
}

/// The condition that a call's tool has none of these names.
fn none_of<'a>(source: &str, names: impl IntoIterator<Item = &'a ToolName>) -> String {
    let names: IndexSet<_> = names.into_iter().collect();
    let (globs, exact): (Vec<&ToolName>, Vec<_>) = names.into_iter().partition(|name| name.is_glob);
    let ids: Vec<_> = exact.iter().map(|name| name.id(source)).collect();
    let mut tests = vec![format!("tool in {}", json!(ids))];
    tests.extend(globs.iter().map(|name| format!("tool.matches({})", json!(name.regex(source)))));
    format!("!({})", tests.join(" || "))
}

fn rule(outcome: Outcome, tools: Vec<String>, when: Option<String>) -> RuleSpec {
    let reason = match outcome {
        Outcome::Block => "It was disabled in the app that it was imported from.",
        _ => "The app that it was imported from always asked about it.",
    };
    RuleSpec {
        when,
        reason: Some(reason.to_owned()),
        added_by: Some(AddedBy::Import),
        ..RuleSpec::new(outcome, tools)
    }
}
