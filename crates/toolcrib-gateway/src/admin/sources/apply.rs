//! Carries out an import's plan, for the command and the method alike.

use indexmap::IndexMap;
use toolcrib_engine::Problem;
use toolcrib_engine::credentials::Mark;
use toolcrib_policy::{RuleSpec, Toolset, ToolsetEntry};

use crate::admin::toolsets::{Changes, Create, Label, Update};
use crate::admin::{Call, Context, rules, sources};
use crate::import::{App, Plan, toolset_name};

/// Calls admin methods, in this process or in a running gateway.
pub trait Caller {
    fn request<C: Call>(&self, params: C) -> impl Future<Output = Result<C::Result, Problem>>;
}

impl Caller for Context {
    async fn request<C: Call>(&self, params: C) -> Result<C::Result, Problem> {
        Ok(self.call(params).await?)
    }
}

/// Applies `plan` through the admin methods, so that each change is audited. A source that is
/// refused is dropped from the plan with its rules, and the result is then `false`.
pub async fn apply(
    caller: &impl Caller,
    plan: &mut Plan,
    mut marks: IndexMap<String, Vec<Mark>>,
) -> Result<bool, Problem> {
    // Rules go first, so that no disabled tool can be called for even a moment.
    for rule in plan.rules() {
        caller.request(rules::Add { rule, revision: None }).await?;
    }
    let mut is_complete = true;
    for (name, settings) in plan.sources.clone() {
        let secrets = marks.swap_remove(&name).unwrap_or_default();
        let add = sources::Add { name: name.clone(), settings, secrets };
        if let Err(refusal) = caller.request(add).await {
            is_complete = false;
            let unwanted = plan.withdraw(&name, &refusal.message);
            remove_rules(caller, |rule| unwanted.contains(rule)).await?;
        }
    }
    for (app, entries) in &plan.grants {
        extend_toolset(caller, *app, plan.baseline.toolset(*app), entries).await?;
    }
    Ok(is_complete)
}

pub async fn remove_rules(
    caller: &impl Caller,
    matches: impl Fn(&RuleSpec) -> bool,
) -> Result<(), Problem> {
    let rules = caller.request(rules::List {}).await?.rules;
    for (index, rule) in rules.into_iter().enumerate().rev() {
        if matches(&rule) {
            let remove = rules::Remove { number: index + 1, if_rule: Some(rule), revision: None };
            caller.request(remove).await?;
        }
    }
    Ok(())
}

/// Adds entries to the toolset of `app`, and creates it if `existing` is `None`.
pub async fn extend_toolset(
    caller: &impl Caller,
    app: Option<App>,
    existing: Option<&Toolset>,
    added: &[ToolsetEntry],
) -> Result<Toolset, Problem> {
    let entries = existing.into_iter().flat_map(|set| &set.tools).chain(added);
    let tools = entries.cloned().map(Into::into).collect();
    let Some(existing) = existing else {
        let origin = app.map_or("other apps", App::title);
        let description = Some(format!("The servers imported from {origin}"));
        let create = Create { name: Label(toolset_name(app)), description, tools };
        return Ok(caller.request(create).await?.toolset);
    };
    let update = Update {
        id: Label(existing.id.clone()),
        patch: Changes { tools: Some(tools), ..Changes::default() },
        if_updated_at_ms: Some(existing.updated_at_ms),
    };
    Ok(caller.request(update).await?.toolset)
}
