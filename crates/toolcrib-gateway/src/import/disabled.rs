//! Tools that were switched off in the apps. Each app's toolset leaves out its own, and those that no
//! app has on are also blocked for every other client.

use indexmap::IndexSet;
use serde_json::json;
use toolcrib_policy::{AddedBy, Outcome, Pattern, RuleSpec, ToolId};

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
        when,
        reason: Some("It was disabled in the app that it was imported from.".to_owned()),
        added_by: Some(AddedBy::Import),
        ..RuleSpec::new(Outcome::Block, tools)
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
