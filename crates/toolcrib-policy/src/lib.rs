//! Answers who may call which tool, and why.
//!
//! Has no access to MCP, storage, async or the clock: [`decide`] is a pure function.
//!
//! Internal to toolcrib: it changes without notice.

mod arguments;
mod builtin;
mod call;
mod condition;
mod decision;
mod deny;
mod grant;
pub mod guard;
mod keys;
mod limit;
mod names;
mod outcome;
mod pattern;
mod profile;
mod protected;
mod reason;
mod rule;
mod sql;
mod tool;
mod toolset;
mod word_list;
mod words;

pub use arguments::{holds_code, holds_statement, names_code, names_recipient, recipients};
pub use builtin::{FULL, MINIMAL, STANDARD, builtin_toolsets};
pub use call::{Call, Client, Nesting, OwnFacts};
pub use condition::{ConditionError, quickly};
pub use decision::{Ruling, decide, possible_outcomes};
pub use deny::{DEFAULT_DENY, Deny, DenyError, is_private};
pub use grant::Grant;
pub use keys::{Key, MAX_KEY_CONTEXT, find_keys};
pub use limit::{Limit, LimitError, LimitSpec, Per};
pub use names::{fold, windows_name};
pub use outcome::{ApprovalMode, Outcome};
pub use pattern::{GlobError, Pattern};
pub use profile::{CallEffect, Profile, texts_under};
pub use protected::is_protected;
pub use reason::{Logged, Reason};
pub use rule::{AddedBy, Rule, RuleError, RuleSpec};
pub use tool::{Effect, Restriction, ToolFacts, ToolId};
pub use toolset::{Coverage, Selection, Toolset, ToolsetEntry};
pub use words::long_words;
