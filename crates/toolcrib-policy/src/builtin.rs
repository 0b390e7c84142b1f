//! The toolsets that every gateway has. They live here and are never stored.

use crate::{Toolset, ToolsetEntry};

/// The id of the built-in set of tools that only read.
pub const MINIMAL: &str = "builtin-minimal";
/// The id of the built-in set of tools that read or write.
pub const STANDARD: &str = "builtin-standard";
/// The id of the built-in set of all tools.
pub const FULL: &str = "builtin-full";

/// Minimal, Standard and Full Access, in that order.
pub fn builtin_toolsets() -> [Toolset; 3] {
    let reading = [
        entry("read-docs", &["read"]),
        entry("code-analysis", &["read", "analyze"]),
        entry("web-search", &["read"]),
    ];
    let writing = [entry("write-files", &["read", "write"]), entry("*", &["read", "write"])];
    let everything = ToolsetEntry::new("*", true);
    [
        toolset(
            MINIMAL,
            "Minimal",
            "Read-only tools for safe information gathering",
            [reading.as_slice(), &[entry("*", &["read"])]].concat(),
        ),
        toolset(
            STANDARD,
            "Standard",
            "Common tools without code execution capabilities",
            [reading.as_slice(), &writing].concat(),
        ),
        toolset(FULL, "Full Access", "All tools enabled with full permissions", vec![everything]),
    ]
}

fn entry(tool_id: &str, permissions: &[&str]) -> ToolsetEntry {
    let permissions = Some(permissions.iter().map(|&word| word.to_owned()).collect());
    ToolsetEntry { permissions, ..ToolsetEntry::new(tool_id, true) }
}

fn toolset(id: &str, name: &str, description: &str, tools: Vec<ToolsetEntry>) -> Toolset {
    Toolset {
        id: id.to_owned(),
        name: name.to_owned(),
        description: Some(description.to_owned()),
        created_at_ms: 0,
        updated_at_ms: 0,
        tools,
        is_built_in: true,
    }
}
