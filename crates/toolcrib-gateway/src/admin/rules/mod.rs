//! `rule.*`. A rule is known by its number, its place in `toolcrib.toml` from 1.

pub(super) mod drafts;
mod history;
pub mod replay;
pub mod suggest;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Problem;
use toolcrib_policy::{Rule, RuleSpec};
use toolcrib_state::config::Editor;

use super::{AdminError, Context, Result, revision};
use crate::runtime::problems;

const SECTION: &str = "rules";

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Many {
    /// All rules. The first is number 1. Their order has no effect on decisions.
    pub rules: Vec<RuleSpec>,
    /// Changes with `rules`.
    pub revision: String,
    /// About a rule that was just added or replaced, as `rule.check` gives them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
}

impl Many {
    fn new(rules: Vec<RuleSpec>) -> Self {
        Self { revision: revision::of(&rules), rules, warnings: Vec::new() }
    }
}

/// Lists the rules.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

pub(super) async fn list(context: &Context, _: List) -> Result<Many> {
    Ok(Many::new(context.gateway.setup().definitions.config.spec.rules.clone()))
}

/// Adds a rule, if it compiles.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    pub rule: RuleSpec,
    /// Refuses with `CONFLICT` unless this is still the rules' `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

pub(super) async fn add(context: &Context, Add { rule, revision }: Add) -> Result<Many> {
    check_patterns(&rule)?;
    let push = |editor: &mut Editor| editor.push(SECTION, &rule);
    let added = change(context, revision, |_| Ok(push)).await?;
    Ok(with_warnings(context, added.rules.len(), added).await)
}

/// Replaces a rule. It keeps its `added_by`, unless the new rule has one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    pub number: usize,
    pub rule: RuleSpec,
    /// Refuses with `CONFLICT` unless this is still the rule with that number.
    pub if_rule: Option<RuleSpec>,
    /// Refuses with `CONFLICT` unless this is still the rules' `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

pub(super) async fn update(context: &Context, params: Update) -> Result<Many> {
    let Update { number, rule, if_rule, revision } = params;
    check_patterns(&rule)?;
    let updated = change(context, revision, |rules| {
        let mut old = existing(rules, number, if_rule.as_ref())?;
        // `set_at` writes only what differs from `old`, and a migrated rule lacks this in the file.
        let rule = RuleSpec { added_by: rule.added_by.or(old.added_by.take()), ..rule.clone() };
        Ok(move |editor: &mut Editor| editor.set_at(SECTION, number - 1, &old, &rule))
    });
    Ok(with_warnings(context, number, updated.await?).await)
}

/// Other errors are reported with the rule's number when the new config is parsed.
fn check_patterns(spec: &RuleSpec) -> Result<()> {
    let fault = Rule::compile(1, spec.clone()).ok().and_then(|rule| rule.bad_pattern());
    fault.map_or(Ok(()), |fault| Err(AdminError::invalid(Problem::new(fault).field("when"))))
}

async fn with_warnings(context: &Context, number: usize, many: Many) -> Many {
    // A name can be checked only against tools that have been listed.
    context.gateway.sources.wait_for_start().await;
    let rule = many.rules.get(number - 1).and_then(|spec| Rule::compile(number, spec.clone()).ok());
    let found =
        rule.map(|rule| problems::in_rule(&context.gateway, &rule, &format!("rule {number}")));
    Many { warnings: found.into_iter().flatten().map(|(problem, _)| problem).collect(), ..many }
}

/// Removes a rule. Those after it move up.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Remove {
    pub number: usize,
    /// Refuses with `CONFLICT` unless this is still the rule with that number.
    pub if_rule: Option<RuleSpec>,
    /// Refuses with `CONFLICT` unless this is still the rules' `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

pub(super) async fn remove(context: &Context, params: Remove) -> Result<Many> {
    let Remove { number, if_rule, revision } = params;
    change(context, revision, |rules| {
        existing(rules, number, if_rule.as_ref())?;
        Ok(|editor: &mut Editor| editor.remove_at(SECTION, number - 1))
    })
    .await
}

async fn change<F: FnOnce(&mut Editor)>(
    context: &Context,
    expected: Option<String>,
    plan: impl Fn(&[RuleSpec]) -> Result<F>,
) -> Result<Many> {
    let rules = context
        .edit(async |edit| {
            let mut config = edit.config().await?;
            let before = &config.value.spec.rules;
            revision::check("the rules were", expected.as_deref(), &revision::of(before))?;
            let next = config.preview(plan(before)?).map_err(AdminError::invalid)?;
            let rules = next.spec.rules.clone();
            config.save(next).await?;
            Ok(rules)
        })
        .await?;
    Ok(Many::new(rules))
}

fn existing(rules: &[RuleSpec], number: usize, expected: Option<&RuleSpec>) -> Result<RuleSpec> {
    let rule = number.checked_sub(1).and_then(|index| rules.get(index));
    let rule = rule.ok_or_else(|| AdminError::not_found("rule", &number.to_string(), []))?;
    if expected.is_some_and(|expected| expected != rule) {
        return Err(revision::conflict("the rules were"));
    }
    Ok(rule.clone())
}
