//! Rewrites `nullable` as JSON Schema. Schemas that are made from an API's description often have it.

use serde_json::{Map, Value, json};

use super::Subschemas;

/// Beside `type` and `enum`, the keywords that can refuse a null.
const CONSTRAINTS: [&str; 9] =
    ["$ref", "const", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

pub(super) fn rewrite(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(rewrite),
        Value::Object(keywords) => {
            for (keyword, value) in &mut *keywords {
                match (Subschemas::under(keyword), value) {
                    (Subschemas::Named, Value::Object(named)) => {
                        named.values_mut().for_each(rewrite);
                    }
                    _ if matches!(keyword.as_str(), "const" | "default" | "enum" | "examples") => {}
                    // A `$ref` can also lead under an unknown keyword, such as `components`.
                    (_, value) => rewrite(value),
                }
            }
            if keywords.get("nullable") == Some(&Value::Bool(true)) {
                allow_null(keywords);
            }
        }
        _ => {}
    }
}

/// Leaves the keywords that hold children in place, so that references to those still resolve.
fn allow_null(keywords: &mut Map<String, Value>) {
    if let Some(name @ Value::String(_)) = keywords.get_mut("type") {
        *name = json!([name.take()]);
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(Value::Array(allowed)) = keywords.get_mut(keyword)
            && !allowed.contains(&null)
        {
            allowed.push(null);
        }
    }
    let constraints: Map<_, _> =
        CONSTRAINTS.iter().filter_map(|keyword| keywords.remove_entry(*keyword)).collect();
    if !constraints.is_empty() {
        keywords.insert("allOf".to_owned(), json!([{"anyOf": [{"type": "null"}, constraints]}]));
    }
}
