//! Turns parser errors into messages for whoever wrote the file. They never quote a value or a
//! line, which can hold a credential.

use std::path::Path;

use toml_edit::TomlError;
use toolcrib_engine::{Problem, line_at};

/// For text that is not TOML.
pub(super) fn syntax_error(error: &TomlError, text: &str, path: &Path) -> Problem {
    let (message, line) = (error.message(), error.span().map(|span| line_at(text, span.start)));
    let hint = if message.contains("escape") || message.contains("unicode") {
        "write Windows paths in single quotes: 'C:\\Users\\me'"
    } else if message.contains("duplicate") {
        "each key and each [table] may stand only once"
    } else {
        line.and_then(|line| paste_hint(text, line))
            .unwrap_or("this file is TOML: text needs quotes, and comments start with #")
    };
    Problem::new(message.trim().replace('\n', "; ")).hint(hint).at(path, line)
}

/// A hint about characters that pasting from a web page or a chat has left on this line.
pub fn paste_hint(text: &str, line: usize) -> Option<&'static str> {
    let line = text.lines().nth(line.checked_sub(1)?)?;
    if line.trim_start().starts_with("```") {
        Some("remove the ``` lines, which belong to Markdown")
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        Some("this line has curly quotes; retype them as straight ones")
    } else if line.contains(|c: char| c == '\u{200b}' || (c.is_whitespace() && !c.is_ascii())) {
        Some("this line has a no-break or other special space; retype it as a plain one")
    } else {
        None
    }
}

/// For TOML that is not a config. `message` is serde's, about the value under `key`.
pub(super) fn schema_error(message: &str, key: &str) -> Problem {
    if message.starts_with("invalid ")
        && let Some((_, expected)) = message.rsplit_once(", expected ")
    {
        return Problem::new(format!("`{key}` must be {}", in_plain_words(expected)));
    }
    // Serde names an unknown word and the valid ones, each in backticks.
    let mut words = message.split('`').skip(1).step_by(2);
    let what = match message.split(" `").next() {
        Some("unknown field") => "key",
        Some("unknown variant") => "value",
        _ => return Problem::new(message.replace("missing field", "missing key")),
    };
    let typed = words.next().unwrap_or_default();
    let valid: Vec<&str> = words.collect();
    Problem::new(format!("unknown {what} `{typed}`"))
        .hint(format!("valid here: {}", valid.join(", ")))
        .suggest(typed, valid)
}

fn in_plain_words(expected: &str) -> &str {
    match expected.trim() {
        "a string" => "text in quotes",
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list in square brackets",
        "a map" => "a table, such as { name = \"value\" }",
        "f64" => "a number, without quotes",
        "u32" | "u64" | "usize" => "a whole number, without quotes",
        table if table.starts_with("struct ") => "a table",
        other => other,
    }
}
