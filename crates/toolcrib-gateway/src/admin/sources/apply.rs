//! Carries out an import's plan, for the command and the method alike.

use indexmap::IndexMap;
use toolcrib_engine::Problem;
use toolcrib_engine::credentials::Mark;
use toolcrib_policy::{RuleSpec, Toolset};

use crate::admin::toolsets::{Changes, Create, Label, List, Update};
use crate::admin::{Call, Context, rules, sources};
use crate::import::Plan;

const MAX_RETRIES: usize = 10;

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
            // Another import may have added it meanwhile, and rely on these rules.
            let present = caller.request(sources::List { wait: None }).await?.sources;
            if present.iter().all(|source| source.name != name) {
                remove_rules(caller, |rule| unwanted.contains(rule)).await?;
            }
        }
    }
    if plan.baseline.rules().iter().any(|rule| plan.is_stale(rule)) {
        remove_rules(caller, |rule| plan.is_stale(rule)).await?;
    }
    change_toolsets(caller, plan).await?;
    Ok(is_complete)
}

/// Starts again if another import has changed the toolsets meanwhile.
async fn change_toolsets(caller: &impl Caller, plan: &Plan) -> Result<(), Problem> {
    let (mut known, mut retries) = (plan.baseline.toolsets.custom.clone(), 0..MAX_RETRIES);
    while let Err(refusal) = save_toolsets(caller, plan, &known).await {
        let current = caller.request(List { include_built_in: Some(false) }).await?.toolsets;
        if current == known || retries.next().is_none() {
            return Err(refusal);
        }
        known = current;
    }
    Ok(())
}

async fn save_toolsets(
    caller: &impl Caller,
    plan: &Plan,
    known: &[Toolset],
) -> Result<(), Problem> {
    for change in plan.changes_to(known) {
        let tools = change.entries.into_iter().map(Into::into).collect();
        if let Some(existing) = change.existing {
            let update = Update {
                id: Label(existing.id.clone()),
                patch: Changes { tools: Some(tools), ..Changes::default() },
                if_updated_at_ms: Some(existing.updated_at_ms),
            };
            caller.request(update).await?;
        } else {
            let description = Some(change.description);
            caller.request(Create { name: Label(change.name), description, tools }).await?;
        }
    }
    Ok(())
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
