//! Tools that were switched off in the apps. Each app's toolset leaves out its own, and those that no
//! app has on are also blocked for every other client.

use indexmap::IndexSet;
use serde_json::json;
use toolcrib_policy::{Outcome, Pattern, RuleSpec, ToolId};

/// Stored in users' configs, where it is all that marks a rule as imported. Never reword it.
const REASON: &str = "It was disabled in the app that it was imported from.";

/// Which of a server's tools one entry has on.
#[derive(Clone)]
pub(super) struct Filter {
    /// If set, all other tools are disabled.
    pub only: Option<Vec<String>>,
    pub except: Vec<String>,
}

impl Filter {
    fn passes(&self, tool: &String) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(tool)) && !self.except.contains(tool)
    }
}

/// The rules that block what none of `filters` passes.
pub(super) fn rules(source: &str, filters: &[Filter]) -> Vec<RuleSpec> {
    let id = |tool: &str| format!("{source}.{tool}");
    let block = |tools, when| RuleSpec {
        tools,
        clients: None,
        when,
        then: Outcome::Block,
        reason: Some(REASON.to_owned()),
    };
    let excepted = filters.iter().flat_map(|filter| &filter.except);
    let named: IndexSet<_> =
        excepted.filter(|tool| !filters.iter().any(|filter| filter.passes(tool))).collect();
    let named = (!named.is_empty())
        .then(|| block(named.iter().map(|tool| Pattern::escape(&id(tool))).collect(), None));

    let lists: Option<Vec<_>> = filters.iter().map(|filter| filter.only.as_ref()).collect();
    let others = lists.map(|lists| {
        let tools = lists.into_iter().flatten().map(String::as_str);
        let kept: IndexSet<_> = tools.chain([ToolId::PROMPTS, ToolId::RESOURCES]).map(id).collect();
        block(vec![id("*")], Some(format!("!(tool in {})", json!(kept))))
    });
    named.into_iter().chain(others).collect()
}

/// Whether `rule` was made by [`rules`], and blocks the tool `id`.
pub(super) fn blocks(rule: &RuleSpec, id: &str) -> bool {
    let is_about = |tools: &str| {
        tools == id
            || tools == Pattern::escape(id)
            || tools.strip_suffix('*').is_some_and(|prefix| id.starts_with(prefix))
    };
    rule.reason.as_deref() == Some(REASON)
        && rule.tools.iter().any(|tools| is_about(tools))
        && rule.when.as_ref().is_none_or(|when| !when.contains(&json!(id).to_string()))
}
