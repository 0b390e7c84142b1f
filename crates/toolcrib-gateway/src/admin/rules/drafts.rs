//! `rule.check` and `rule.try`: what rules would do, before they are saved.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_engine::Problem;
use toolcrib_json::Json;
use toolcrib_policy::{Rule, RuleSpec};

use crate::admin::calls::{self, Explanation};
use crate::admin::{Call, Context, Result, tools};
use crate::runtime::problems;

/// Compiles a rule without saving it, and tells which tools it is about.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    pub rule: RuleSpec,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Checked {
    /// Why it would not be accepted.
    pub fault: Option<RuleFault>,
    /// The ids of the tools that it selects now. None if it has a fault.
    pub tools: Vec<String>,
    /// Its names that match no tool or client, and its arguments that none of its tools has.
    pub warnings: Vec<RuleWarning>,
}

/// A likely slip in a rule that would be accepted.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RuleWarning {
    /// `tools`, `clients` or `when`.
    pub key: String,
    #[serde(flatten)]
    pub problem: Problem,
}

/// What is wrong with a rule.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RuleFault {
    /// `tools`, `clients` or `when`.
    pub key: String,
    pub message: String,
}

pub(crate) async fn check(context: &Context, Check { rule }: Check) -> Result<Checked> {
    let refused = |key: &str, message| {
        let fault = Some(RuleFault { key: key.to_owned(), message });
        Ok(Checked { fault, tools: Vec::new(), warnings: Vec::new() })
    };
    let rule = match Rule::compile(1, rule) {
        Ok(rule) => rule,
        Err(error) => return refused(error.key(), error.to_string()),
    };
    if let Some(message) = rule.bad_pattern() {
        return refused("when", message);
    }
    context.gateway.sources.wait_for_start().await;
    let snapshot = context.gateway.gate.snapshot();
    let selected = tools::offered(&snapshot).filter(|tool| rule.matches_tool(&tool.facts));
    let warnings = problems::in_rule(&context.gateway, &rule, "the rule").into_iter();
    Ok(Checked {
        fault: None,
        tools: selected.map(|tool| tool.id().to_string()).collect(),
        warnings: warnings.map(|(problem, [key, _])| RuleWarning { key, problem }).collect(),
    })
}

/// Tells what `policy.explain` would, if these were all the rules.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Try {
    pub rules: Vec<RuleSpec>,
    pub client: String,
    /// Who uses the client. By default its `owner`, or nobody.
    pub subject: Option<String>,
    /// The folder of its session.
    pub folder: Option<String>,
    /// An id.
    pub tool: String,
    /// An object.
    #[schemars(with = "Option<serde_json::Value>")]
    pub arguments: Option<Json>,
}

pub(crate) async fn try_out(context: &Context, params: Try) -> Result<Explanation> {
    let Try { rules, client, subject, folder, tool, arguments } = params;
    let rules = compile::<Try>(rules)?;
    let request = calls::request(context, client, tool, arguments).await?;

    let in_force = context.gateway.in_force();
    let draft = in_force.snapshot.with_rules(rules);
    let session = calls::session_in(context, folder).await?;
    calls::explanation(context, &in_force.setup, Arc::new(draft), subject, session, request).await
}

/// The `rules` of the method `C`.
pub(super) fn compile<C: Call>(rules: Vec<RuleSpec>) -> Result<Vec<Arc<Rule>>> {
    let compile = |(number, spec)| {
        let refuse = |error| C::invalid("rules", &format!("rule {number}: {error}"));
        Rule::compile(number, spec).map(Arc::new).map_err(refuse)
    };
    (1..).zip(rules).map(compile).collect()
}
