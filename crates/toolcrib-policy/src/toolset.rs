//! Toolsets as they are stored, and what they select.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Effect, Pattern, ToolFacts, ToolId};

/// A named, reusable selection of tools.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Toolset {
    /// Never changes.
    pub id: String,
    /// Unique, ignoring case.
    pub name: String,
    /// What the set is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Milliseconds since 1970; 0 for built-ins.
    #[serde(default)]
    pub created_at_ms: i64,
    /// Milliseconds since 1970; 0 for built-ins.
    #[serde(default)]
    pub updated_at_ms: i64,
    /// A disabled entry beats an enabled one, and a tool that no entry matches is off.
    pub tools: Vec<ToolsetEntry>,
    /// Built-ins cannot be changed or deleted.
    #[serde(default)]
    pub is_built_in: bool,
}

/// One line of a toolset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolsetEntry {
    /// A tool id, a glob over ids, or a tag.
    pub tool_id: String,
    /// Whether the entry grants its tools or withholds them.
    pub enabled: bool,
    /// Narrows the entry to these effects: `read` (also `analyze`), `write` (also `send`,
    /// `generate`), `execute` (which covers `unknown`).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Vec<String>>,
    /// The exact ids of tools that the entry leaves alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

impl ToolsetEntry {
    pub fn new(tool_id: impl Into<String>, enabled: bool) -> Self {
        Self { tool_id: tool_id.into(), enabled, permissions: None, except: Vec::new() }
    }

    /// The permission words that mean nothing to toolcrib.
    pub fn unknown_permissions(&self) -> impl Iterator<Item = &str> {
        let words = self.permissions.iter().flatten().map(String::as_str);
        words.filter(|word| effects_of(word).is_empty())
    }

    /// `None` stands for every effect.
    fn effects(&self) -> Option<Vec<Effect>> {
        let words = self.permissions.as_ref()?;
        // A typo in a disabled entry must not let through what it was meant to withhold.
        if !self.enabled && (words.is_empty() || self.unknown_permissions().next().is_some()) {
            return None;
        }
        Some(words.iter().flat_map(|word| effects_of(word)).copied().collect())
    }
}

fn effects_of(permission: &str) -> &'static [Effect] {
    match permission {
        "read" | "analyze" => &[Effect::Read],
        "write" | "send" | "generate" => &[Effect::Write],
        "execute" => &[Effect::Execute, Effect::Unknown],
        _ => &[],
    }
}

/// How much of what a source may offer later is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Coverage {
    /// Surely nothing.
    None,
    /// Perhaps some of it.
    Partial,
    /// Surely all of it.
    Full,
}

/// A toolset, compiled.
#[derive(Debug)]
pub struct Selection {
    id: String,
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    written: String,
    pattern: Pattern,
    enabled: bool,
    effects: Option<Vec<Effect>>,
    except: HashSet<String>,
}

impl Entry {
    fn covers(&self, tool: &ToolFacts) -> bool {
        self.matches(tool) && !self.except.contains(tool.id.as_str())
    }

    fn matches(&self, tool: &ToolFacts) -> bool {
        self.effects.as_ref().is_none_or(|effects| effects.contains(&tool.effect))
            && self.pattern.selects(tool)
    }
}

impl Selection {
    pub fn new(id: &str, entries: &[ToolsetEntry]) -> Self {
        let compile = |entry: &ToolsetEntry| Entry {
            written: entry.tool_id.clone(),
            pattern: if entry.enabled {
                Pattern::new(&entry.tool_id)
            } else {
                Pattern::widest(&entry.tool_id)
            },
            enabled: entry.enabled,
            effects: entry.effects(),
            except: entry.except.iter().cloned().collect(),
        };
        Self { id: id.to_owned(), entries: entries.iter().map(compile).collect() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn contains(&self, tool: &ToolFacts) -> bool {
        let mut covering = self.entries.iter().filter(|entry| entry.covers(tool)).peekable();
        covering.peek().is_some() && covering.all(|entry| entry.enabled)
    }

    /// How much the set would hold of the tools of `source` that are not known yet.
    pub fn coverage(
        &self,
        source: &str,
        is_known: impl Fn(&str) -> bool,
        may_have_tag: impl Fn(&str) -> bool,
    ) -> Coverage {
        let coverage = |entry: &Entry| {
            let is_tag = entry.pattern.is_exact() && may_have_tag(&entry.written);
            let is_whole = entry.effects.is_none() && entry.except.iter().all(|id| is_known(id));
            if is_whole && entry.pattern.matches_all_of(source) {
                Coverage::Full
            } else if is_tag || entry.pattern.may_match_in(source) {
                Coverage::Partial
            } else {
                Coverage::None
            }
        };
        let [granted, withheld] = [true, false].map(|enabled| {
            let entries = self.entries.iter().filter(|entry| entry.enabled == enabled);
            entries.map(coverage).max().unwrap_or(Coverage::None)
        });
        match withheld {
            Coverage::None => granted,
            Coverage::Partial => granted.min(Coverage::Partial),
            Coverage::Full => Coverage::None,
        }
    }

    /// The `toolId` of each entry that matches none of `tools`. An entry for prompts or resources is
    /// never reported, since a source may simply have none.
    pub fn unmatched_entries<'a>(
        &self,
        tools: &(impl Iterator<Item = &'a ToolFacts> + Clone),
    ) -> Vec<&str> {
        let idle =
            self.entries.iter().filter(|entry| !tools.clone().any(|tool| entry.matches(tool)));
        idle.map(|entry| entry.written.as_str()).filter(|id| !ToolId::names_stand_in(id)).collect()
    }
}
