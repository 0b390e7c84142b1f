//! Rate limits as they are written, and compiled. Counting takes a clock, so it happens elsewhere.

use std::fmt;

use serde::{Deserialize, Serialize};
use toolcrib_json::Json;

use crate::{GlobError, Pattern, ToolFacts};

/// Bounds how often tools are called.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitSpec {
    /// Tool ids, globs over ids, or tags, whose calls count together. Every tool when absent.
    pub tools: Option<Vec<String>>,
    /// Client names, or globs over them. Every client when absent.
    pub clients: Option<Vec<String>>,
    /// How many calls can be made at once.
    pub calls: u32,
    /// How long a used-up allowance takes to refill, at a steady rate.
    pub seconds: u32,
    #[serde(default)]
    pub per: Per,
}

/// Who gets a separate allowance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    /// Each subject of each client. A client's calls without a subject count as one more.
    #[default]
    Subject,
    /// Each client, whoever uses it.
    Client,
    /// Nobody: all the clients share one.
    Gateway,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error("`{0}` is empty, so the limit would never apply; leave it out for all")]
    Empty(&'static str),
    #[error("`{0}` must be more than 0; to allow no calls, write a rule that blocks them")]
    Zero(&'static str),
    #[error("{1}")]
    Glob(&'static str, GlobError),
}

impl LimitError {
    /// The key that is at fault.
    pub fn key(&self) -> &'static str {
        let (Self::Empty(key) | Self::Zero(key) | Self::Glob(key, _)) = self;
        key
    }
}

/// A [`LimitSpec`], compiled.
#[derive(Debug)]
pub struct Limit {
    number: usize,
    spec: LimitSpec,
    key: Json,
    tools: Vec<Pattern>,
    clients: Vec<Pattern>,
}

impl Limit {
    /// Compiles the limit that people know as limit `number`.
    pub fn compile(number: usize, spec: LimitSpec) -> Result<Self, LimitError> {
        let patterns = |key, texts: &Option<Vec<String>>| match texts.as_deref() {
            Some([]) => Err(LimitError::Empty(key)),
            texts => (texts.into_iter().flatten())
                .map(|text| Pattern::parse(text).map_err(|error| LimitError::Glob(key, error)))
                .collect(),
        };
        let tools = patterns("tools", &spec.tools)?;
        let clients = patterns("clients", &spec.clients)?;
        for (key, amount) in [("calls", spec.calls), ("seconds", spec.seconds)] {
            if amount == 0 {
                return Err(LimitError::Zero(key));
            }
        }
        let key = Json::of(&(&spec.tools, &spec.clients, spec.seconds, spec.per));
        Ok(Self { number, spec, key, tools, clients })
    }

    /// Its place among the limits, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn spec(&self) -> &LimitSpec {
        &self.spec
    }

    /// Identifies its counters. It stays the same when the limit moves or `calls` changes.
    pub fn key(&self) -> &str {
        self.key.as_str()
    }

    pub fn tool_patterns(&self) -> &[Pattern] {
        &self.tools
    }

    pub fn client_patterns(&self) -> &[Pattern] {
        &self.clients
    }

    /// Whether a call of `tool` by `client` counts towards it.
    pub fn counts(&self, client: &str, tool: &ToolFacts) -> bool {
        (self.tools.is_empty() || self.tools.iter().any(|pattern| pattern.selects(tool)))
            && (self.clients.is_empty() || self.clients.iter().any(|name| name.matches(client)))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LimitSpec { calls, seconds, .. } = self.spec;
        let noun = if calls == 1 { "call" } else { "calls" };
        write!(f, "limit {} allows {calls} {noun} in {seconds} s", self.number)
    }
}
