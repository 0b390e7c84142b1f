//! The kinds of definition that are pinned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_policy::ToolId;

pub(super) const INSTRUCTIONS: &str = "@instructions";

/// What a pin is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Pinned {
    Tool,
    Prompt,
    Instructions,
}

impl Pinned {
    /// By the pin's name, which is a stored format: `@instructions`, `@prompts/NAME` and `@prompts`,
    /// which says that the first list is pinned. `:CLIENT` follows the first word for a client's own.
    pub fn of(name: &str) -> Self {
        match name.split([':', '/']).next() {
            Some(INSTRUCTIONS) => Self::Instructions,
            Some(ToolId::PROMPTS) => Self::Prompt,
            _ => Self::Tool,
        }
    }
}
