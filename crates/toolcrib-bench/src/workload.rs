//! What is asked for, and what must come back.

use clap::ValueEnum;
use serde_json::{Value, json};
use toolcrib_json::Json;

use crate::Result;

const LARGE_BYTES: usize = 100_000;
/// How many tools a list must have. A proxy may add some of its own.
pub(crate) const LISTED_TOOLS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, strum::Display)]
pub(crate) enum Workload {
    #[strum(to_string = "100 B echo")]
    Echo,
    #[strum(to_string = "100 KB text result")]
    Text,
    #[strum(to_string = "100 KB structured result")]
    Structured,
    #[strum(to_string = "List of 1,000 tools")]
    List,
}

impl Workload {
    /// The upstream's name for the tool that it calls.
    pub(crate) fn tool(self) -> Option<&'static str> {
        match self {
            Self::Echo => Some("echo"),
            Self::Text => Some("text"),
            Self::Structured => Some("structured"),
            Self::List => None,
        }
    }

    pub(crate) fn check(self, result: &Json, sent: &str) -> Result<()> {
        let found: Value = result.to()?;
        let has = |expected: Value| {
            let mut members = expected.as_object().into_iter().flatten();
            members.all(|(key, value)| found.get(key) == Some(value))
        };
        let is_right = match self {
            Self::Echo => has(text_result(sent)),
            Self::Text => has(large_text()),
            Self::Structured => has(large_structure()),
            Self::List => {
                found.get("tools").and_then(Value::as_array).map_or(0, Vec::len) >= LISTED_TOOLS
            }
        };
        if !is_right {
            return Err(format!("a wrong result: {:.300}", result.as_str()).into());
        }
        Ok(())
    }
}

/// 100 bytes that no other call sends.
pub(crate) fn echo_text(number: u64) -> String {
    format!("{number:.>100}")
}

/// The number that was given to [`echo_text`], from the call's record in the log.
pub(crate) fn recorded_number(record: &Json) -> Option<u64> {
    record.get("arguments")?.get("text")?.text()?.trim_start_matches('.').parse().ok()
}

/// The message of a result that is an error.
pub(crate) fn refusal(result: &Json) -> Option<String> {
    result.get("isError")?.boolean().filter(|flag| *flag)?;
    result.get("content")?.items()?.first()?.get("text")?.to().ok()
}

pub(crate) fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// Like source code: short lines, with quotes and now and then a letter beyond ASCII.
pub(crate) fn source_code(bytes: usize) -> String {
    let line = |n: usize| {
        let word = if n.is_multiple_of(50) { "café" } else { "coffee" };
        format!("    let order_{n} = counter.take(\"{word}\", {}).unwrap_or_default();\n", n * 7)
    };
    let mut text = String::new();
    for number in 0.. {
        if text.len() >= bytes {
            break;
        }
        text += &line(number);
    }
    text
}

pub(crate) fn large_text() -> Value {
    text_result(&source_code(LARGE_BYTES))
}

/// Like rows from a database: some 23,000 short keys and values.
pub(crate) fn large_structure() -> Value {
    let row = |n: usize| {
        let tags = ["open", "urgent"];
        json!({"id": n, "name": format!("item-{n}"), "price": n as f64 + 0.25, "inStock": n.is_multiple_of(3), "tags": tags})
    };
    let rows: Vec<_> = (0..LARGE_BYTES / row(500).to_string().len()).map(row).collect();
    json!({"content": [{"type": "text", "text": "The rows."}], "structuredContent": {"rows": rows}})
}

/// The three tools that are called, and others up to `count`. All are reads.
pub(crate) fn tools(count: usize) -> Value {
    let called =
        Workload::value_variants().iter().copied().filter_map(Workload::tool).map(str::to_owned);
    let names = called.chain((0..).map(|number| format!("other_{number}")));
    let definition = |name: String| {
        let text =
            json!({"type": "string", "description": "What to look for, in the user's own words."});
        json!({
            "name": name,
            "description": format!("Looks up what `{name}` is about, and gives the entries that match best, newest first."),
            "inputSchema": {"type": "object", "properties": {"text": text, "limit": {"type": "integer"}}},
            "annotations": {"readOnlyHint": true},
        })
    };
    names.take(count).map(definition).collect()
}
