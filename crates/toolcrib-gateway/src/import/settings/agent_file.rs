//! One of OpenCode's agents, as a Markdown file with its settings in YAML at the top.

use std::path::Path;

use serde_json::{Value, json};
use toolcrib_engine::Problem;

/// What a config would have for this agent.
pub(super) fn parse(text: &str, file: &Path) -> Result<Value, Problem> {
    let mut lines = text.lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return Ok(json!({}));
    }
    // The app forgives a description that is not YAML, so only these two keys are parsed.
    let mut is_wanted = false;
    let mut yaml = String::new();
    for line in lines.take_while(|line| *line != "---") {
        if line.starts_with(|c: char| c.is_alphabetic()) {
            is_wanted = ["tools:", "permission:"].iter().any(|key| line.starts_with(key));
        }
        yaml.extend([if is_wanted { line } else { "" }, "\n"]);
    }
    let settings: Value = serde_saphyr::from_str(&yaml).map_err(|error| {
        let line = error.location().and_then(|at| usize::try_from(at.line() + 1).ok());
        Problem::new("its `tools` or `permission` is not YAML").at(file, line)
    })?;
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    Ok(json!({"agent": {name: settings}}))
}
