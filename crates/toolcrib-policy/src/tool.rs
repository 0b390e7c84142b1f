//! What policy knows about a tool.

use std::borrow::Borrow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `source.name`. A source's name has no dot; the tool's own name may hold anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
pub struct ToolId(Arc<str>);

impl ToolId {
    /// The name of the `read` tool as which a source's prompts are granted, judged and logged.
    pub const PROMPTS: &str = "@prompts";
    /// Likewise for its resources.
    pub const RESOURCES: &str = "@resources";

    /// Whether it stands in for a source's prompts or resources, and cannot be called.
    pub fn is_stand_in(&self) -> bool {
        Self::names_stand_in(&self.0)
    }

    pub fn names_stand_in(id: &str) -> bool {
        matches!(id.split_once('.'), Some((_, Self::PROMPTS | Self::RESOURCES)))
    }

    pub fn new(source: &str, name: &str) -> Self {
        Self(format!("{source}.{name}").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn source(&self) -> &str {
        self.0.split_once('.').map_or("", |(source, _)| source)
    }

    /// The name that the source knows the tool by.
    pub fn name(&self) -> &str {
        self.0.split_once('.').map_or("", |(_, name)| name)
    }
}

impl Borrow<str> for ToolId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// What a tool can do, from the most harmless to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// Changes something, within known bounds.
    Write,
    /// Runs code or reaches anywhere.
    Execute,
    /// Nobody has said. Treated like `execute`.
    Unknown,
}

/// Why nobody may see or call a tool, whatever their grants and the rules say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Restriction {
    /// The tool is not a `read`, and its source is read-only.
    ReadOnlySource,
    /// The tool's definition changed, and no operator has accepted that yet.
    AwaitingReview,
}

/// Everything about a tool that a decision depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolFacts {
    /// What toolsets, rules and the log call it.
    pub id: ToolId,
    pub effect: Effect,
    /// Labels that toolsets and rules can select it by.
    pub tags: Vec<String>,
    /// Whether a call that no rule matches needs a person.
    pub asks_by_default: bool,
    /// Set while no client may see or call it.
    pub restriction: Option<Restriction>,
}

impl ToolFacts {
    /// A tool of which nothing more is known.
    pub fn new(id: ToolId, effect: Effect) -> Self {
        let asks_by_default = effect != Effect::Read;
        Self { id, effect, tags: Vec::new(), asks_by_default, restriction: None }
    }
}
