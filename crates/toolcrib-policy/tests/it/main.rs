//! The decision, by example and by law.
#![cfg(test)]

mod budget;
mod guards;
mod keys;
mod laws;
mod rules;
mod toolsets;

use toolcrib_json::Json;
use toolcrib_policy::{Effect, ToolFacts, ToolId, ToolsetEntry};

fn tool(id: &str, effect: Effect) -> ToolFacts {
    let (source, name) = id.split_once('.').unwrap();
    ToolFacts::new(ToolId::new(source, name), effect)
}

fn entry(tool_id: &str, enabled: bool, permissions: Option<&[&str]>) -> ToolsetEntry {
    ToolsetEntry { permissions: permissions.map(strings), ..ToolsetEntry::new(tool_id, enabled) }
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

fn json(text: &str) -> Json {
    Json::parse(text.to_owned()).unwrap()
}
