//! Rules as they are written, and compiled.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::condition::{Condition, ConditionError};
use crate::{Call, Client, GlobError, Outcome, Pattern, Reason, ToolFacts};

/// Allows, asks about or blocks calls by tool, client and argument values.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleSpec {
    /// Tool ids, globs over ids, or tags.
    pub tools: Vec<String>,
    /// Client names, or globs over them. Every client when absent.
    pub clients: Option<Vec<String>>,
    /// A CEL condition over `args`, `tool`, `client`, `subject` and `folder`.
    pub when: Option<String>,
    /// What happens to a call that matches.
    pub then: Outcome,
    /// Shown to the approver, to the agent that is refused, and in the log.
    pub reason: Option<String>,
    /// The command that wrote it. Commands use this to find their rules, and decisions ignore it.
    pub added_by: Option<AddedBy>,
}

impl RuleSpec {
    /// A rule for every client and every call.
    pub fn new(then: Outcome, tools: Vec<String>) -> Self {
        Self { tools, clients: None, when: None, then, reason: None, added_by: None }
    }
}

/// A command that writes rules of its own accord.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AddedBy {
    /// The rule blocks tools that were disabled in the apps, or asks as they did.
    Import,
    /// The rule allows servers that give no hints. `disconnect` removes it.
    Connect,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error("`tools` is empty, so the rule would never apply; `*` stands for every tool")]
    NoTools,
    #[error("`clients` is empty, so the rule would never apply; leave it out for every client")]
    NoClients,
    #[error("{1}")]
    Glob(&'static str, GlobError),
    #[error("`when` does not compile: {0}")]
    Condition(#[from] ConditionError),
}

impl RuleError {
    /// The key that is at fault.
    pub fn key(&self) -> &'static str {
        match self {
            Self::NoTools => "tools",
            Self::NoClients => "clients",
            Self::Glob(key, _) => key,
            Self::Condition(_) => "when",
        }
    }
}

/// A [`RuleSpec`], compiled.
#[derive(Debug)]
pub struct Rule {
    number: usize,
    spec: RuleSpec,
    tools: Vec<Pattern>,
    /// Empty for every client.
    clients: Vec<Pattern>,
    condition: Option<Arc<Condition>>,
}

impl Rule {
    /// Compiles the rule that people know as rule `number`.
    pub fn compile(number: usize, spec: RuleSpec) -> Result<Self, RuleError> {
        if spec.tools.is_empty() {
            return Err(RuleError::NoTools);
        }
        if spec.clients.as_ref().is_some_and(Vec::is_empty) {
            return Err(RuleError::NoClients);
        }
        // An `allow` that matches nothing fails safely.
        let pattern = |key, text: &str| match spec.then {
            Outcome::Allow => Ok(Pattern::new(text)),
            _ => Pattern::parse(text).map_err(|error| RuleError::Glob(key, error)),
        };
        let patterns = |key, texts: &[String]| -> Result<Vec<_>, _> {
            texts.iter().map(|text| pattern(key, text)).collect()
        };
        Ok(Self {
            number,
            tools: patterns("tools", &spec.tools)?,
            clients: patterns("clients", spec.clients.as_deref().unwrap_or_default())?,
            condition: spec.when.as_deref().map(Condition::compile).transpose()?,
            spec,
        })
    }

    /// Its place among the rules, from 1. It names the rule and has no effect on decisions.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    pub fn tool_patterns(&self) -> &[Pattern] {
        &self.tools
    }

    pub fn client_patterns(&self) -> &[Pattern] {
        &self.clients
    }

    pub fn matches_tool(&self, tool: &ToolFacts) -> bool {
        self.tools.iter().any(|pattern| pattern.selects(tool))
    }

    /// Whether it is an `allow` that matches `tool` only by a glob or a tag.
    pub(crate) fn allows_broadly(&self, tool: &ToolFacts) -> bool {
        self.spec.then == Outcome::Allow
            && !self.spec.tools.iter().any(|pattern| pattern == tool.id.as_str())
    }

    pub fn matches_client(&self, client: &str) -> bool {
        self.clients.is_empty() || self.clients.iter().any(|name| name.matches(client))
    }

    pub fn has_condition(&self) -> bool {
        self.condition.is_some()
    }

    pub fn reads_folder(&self) -> bool {
        self.condition.as_ref().is_some_and(|condition| condition.uses_folder)
    }

    /// Whether it matches every call of `tool` or none, unless that depends on more than the tool.
    pub(crate) fn settles(&self, client: &Client, tool: &ToolFacts) -> Option<bool> {
        let Some(condition) = &self.condition else { return Some(true) };
        let arguments = Json::EMPTY_OBJECT;
        let call = Call::new(client, tool, &arguments);
        condition.uses_only_tool.then(|| condition.holds(&call))?.ok()
    }

    /// Whether it blocks every call of `tool` by this client and subject.
    pub fn blocks_always(&self, client: &Client, tool: &ToolFacts) -> bool {
        let arguments = Json::EMPTY_OBJECT;
        self.spec.then == Outcome::Block
            && self.condition.as_ref().is_none_or(|condition| !condition.uses_arguments)
            && !self.reads_folder()
            && self.evaluate(&Call::new(client, tool, &arguments)).is_some()
    }

    /// The top-level arguments that its `when` names.
    pub fn argument_names(&self) -> &[String] {
        self.condition.as_ref().map_or(&[], |condition| &condition.argument_names)
    }

    /// Why its `when` would fail on every call that gets to a `matches` in it. Such a rule compiles,
    /// so that a config which has one still loads.
    pub fn bad_pattern(&self) -> Option<String> {
        self.condition.as_ref()?.bad_pattern.clone()
    }

    /// The rule's reason, if it matches `call` or fails.
    pub(crate) fn evaluate(&self, call: &Call<'_>) -> Option<Reason> {
        if !self.matches_tool(call.tool) || !self.matches_client(&call.client.name) {
            return None;
        }
        let failure = match self.condition.as_ref().map_or(Ok(true), |when| when.holds(call)) {
            Ok(true) => None,
            Ok(false) => return None,
            Err(failure) => Some(failure),
        };
        let then = self.spec.then;
        let reason = self.spec.reason.clone();
        let waives = then == Outcome::Allow && failure.is_none() && !self.allows_broadly(call.tool);
        Some(Reason::Rule { number: self.number, then, reason, failure, waives })
    }
}
