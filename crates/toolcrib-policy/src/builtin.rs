//! The toolsets that every gateway has. They live here and are never stored.

use crate::{Toolset, ToolsetEntry};

pub const MINIMAL: &str = "builtin-minimal";
pub const STANDARD: &str = "builtin-standard";
pub const FULL: &str = "builtin-full";

/// Minimal, Standard and Full Access, in that order.
pub fn builtin_toolsets() -> [Toolset; 3] {
    let reading = [
        entry("read-docs", &["read"]),
        entry("code-analysis", &["read", "analyze"]),
        entry("web-search", &["read"]),
    ];
    let writing = [entry("write-files", &["read", "write"]), entry("*", &["read", "write"])];
    let minimal = [reading.as_slice(), &[entry("*", &["read"])]].concat();
    let standard = [reading.as_slice(), &writing].concat();
    let full = vec![ToolsetEntry::new("*", true)];
    [
        toolset(MINIMAL, "Minimal", "Read-only tools for safe information gathering", minimal),
        toolset(STANDARD, "Standard", "Common tools without code execution capabilities", standard),
        toolset(FULL, "Full Access", "All tools enabled with full permissions", full),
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
