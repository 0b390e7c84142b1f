//! Parses an app's config, and explains syntax errors. No message quotes a value, which could be a
//! credential.

use std::collections::HashMap;
use std::path::Path;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::{Value, json};
use toolcrib_engine::{Problem, line_at};
use toolcrib_state::config::jsonc::{cause, to_plain};
use toolcrib_state::config::paste_hint;

use super::fragments;

/// The start of each `serde_json` error, and a plainer message for it.
const PARSER_ERRORS: [(&str, &str); 9] = [
    ("EOF", "it ends before every brace, bracket and quote is closed"),
    ("control character", "a quote is not closed, or has a tab in it"),
    ("trailing characters", "more follows the brace that ends it"),
    ("key must be", "a name in double quotes is expected"),
    ("expected `:`", "a colon is missing"),
    ("expected `,` or `}`", "a comma or a closing brace is missing"),
    ("expected `,` or `]`", "a comma or a closing bracket is missing"),
    ("expected", "a value is missing, or lacks its double quotes"),
    ("invalid number", "a value that is no number lacks its double quotes"),
];

pub(super) fn jsonc(text: &str, path: &Path, is_fragment: bool) -> Result<Value, Problem> {
    let plain = if is_fragment { fragments::braced(&to_plain(text)) } else { to_plain(text) };
    let root = plain_json(&plain, path)?;
    if !root.is_object() {
        return Err(Problem::new("this is not a JSON object").at(path, None));
    }
    // In an app's own file the last duplicate wins, as it does for the app.
    if is_fragment
        && let Ok(parsed) =
            parse_to_ast(&plain, &CollectOptions::default(), &ParseOptions::default())
        && let Some(duplicate) = parsed.value.as_ref().and_then(|root| duplicate_key(root, &plain))
    {
        let message =
            format!("`{}` is there twice, so a server would be lost", duplicate.name.as_str());
        let line = line_at(&plain, duplicate.start());
        return Err(Problem::new(message).hint("rename one, or join the two").at(path, Some(line)));
    }
    Ok(root)
}

/// A file of settings, which need not be an object.
pub(super) fn any_json(text: &str, path: &Path) -> Result<Value, Problem> {
    plain_json(&to_plain(text), path)
}

fn plain_json(plain: &str, path: &Path) -> Result<Value, Problem> {
    if plain.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(plain).map_err(|error| explain(&error, plain).at(path, Some(error.line())))
}

fn explain(error: &serde_json::Error, plain: &str) -> Problem {
    let not_json = |why: &str| Problem::new(format!("this is not JSON: {why}"));
    let cause = cause(error);
    if cause.contains("escape") {
        return not_json("it has a single backslash").hint("double each one in a Windows path");
    }
    let line = plain.lines().nth(error.line().saturating_sub(1));
    let character =
        line.and_then(|line| line.get(error.column().checked_sub(1)?..)?.chars().next());
    let problem = match character.filter(|_| !error.is_eof()) {
        Some('\'') => return not_json("it has single quotes").hint("write double ones"),
        Some(unexpected) if !unexpected.is_ascii() && !unexpected.is_alphanumeric() => {
            let shown = if unexpected.escape_debug().len() == 1 {
                format!("{unexpected} ")
            } else {
                String::new()
            };
            not_json(&format!(
                "the character {shown}(U+{:04X}) cannot stand here",
                u32::from(unexpected)
            ))
        }
        _ => {
            let known = PARSER_ERRORS.iter().find(|(start, _)| cause.starts_with(start));
            not_json(known.map_or(&cause, |(_, meaning)| meaning))
        }
    };
    Problem { hint: paste_hint(plain, error.line()).map(str::to_owned), ..problem }
}

/// Finds a duplicate key that would hide a different server.
fn duplicate_key<'a>(value: &'a ast::Value<'a>, text: &str) -> Option<&'a ast::ObjectProp<'a>> {
    let read = |value: &ast::Value<'_>| {
        serde_json::from_str::<Value>(text.get(value.start()..value.end())?).ok()
    };
    let mut earlier = HashMap::new();
    value.as_object()?.properties.iter().find_map(|property| {
        let hidden = earlier.insert(property.name.as_str(), &property.value).and_then(read);
        let is_lost = hidden.is_some_and(|hidden| {
            fragments::holds_server(&hidden) && Some(hidden) != read(&property.value)
        });
        if is_lost { Some(property) } else { duplicate_key(&property.value, text) }
    })
}

pub(super) fn toml(text: &str, path: &Path) -> Result<Value, Problem> {
    toml_edit::de::from_str(text).map_err(|error| {
        let line = error.span().map(|span| line_at(text, span.start));
        let problem = Problem::new(format!("this is not TOML: {}", error.message().trim()));
        let hint = line.and_then(|line| paste_hint(text, line)).map(str::to_owned);
        Problem { hint, ..problem }.at(path, line)
    })
}
