//! Answers who may call which tool, and why.
//!
//! Has no access to MCP, storage, async or the clock: [`decide`] is a pure function.
//!
//! Internal to toolcrib: it changes without notice.

mod builtin;
mod condition;
mod decision;
mod grant;
mod keys;
mod limit;
mod matches;
mod pattern;
mod rule;
mod tool;
mod toolset;
mod variables;
mod within;

pub use builtin::{FULL, MINIMAL, STANDARD, builtin_toolsets};
pub use condition::ConditionError;
pub use decision::{ApprovalMode, Call, Client, Outcome, Reason, Ruling, decide, outlook};
pub use grant::Grant;
pub use keys::{KEY_LOOKBEHIND, Key, find_keys};
pub use limit::{Limit, LimitError, LimitSpec, Per};
pub use pattern::Pattern;
pub use rule::{Rule, RuleError, RuleSpec};
pub use tool::{Effect, Restriction, ToolFacts, ToolId};
pub use toolset::{Selection, Toolset, ToolsetEntry};
