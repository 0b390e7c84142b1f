//! The method table, for other programs and for people.

use std::fmt::Write;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::{EVENTS, METHODS};

/// Every method and event, with JSON Schemas whose references lead into `$defs`.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let mut methods = Map::new();
    for method in METHODS {
        let params = (method.params)(&mut generator);
        let result = (method.result)(&mut generator);
        let entry = json!({"scope": method.scope, "changes": method.changes, "params": params, "result": result});
        methods.insert(method.name.to_owned(), entry);
    }
    let mut events = Map::new();
    for event in EVENTS {
        let payload = (event.payload)(&mut generator);
        let entry = json!({"scope": event.scope, "description": event.summary, "payload": payload});
        events.insert(event.name.to_owned(), entry);
    }
    let mut types = generator.take_definitions(true);
    types.sort_keys();
    json!({"methods": methods, "events": events, "$defs": types})
}

/// `docs/api.md`
pub fn markdown() -> String {
    let schema = schema();
    let mut page = include_str!("reference.md").to_owned();
    page.push_str("\n## Methods\n");
    for (name, method) in members(&schema, "methods") {
        let params = at(method, "params");
        let scope = text(method, "scope");
        let _ = writeln!(page, "\n### `{name}`\n\n{} Needs `{scope}`.", description(params));
        table(&mut page, "Param", params);
        match at(method, "result") {
            named if named.get("$ref").is_some() => {
                page.extend(["\nResult: ", &type_name(named), ".\n"]);
            }
            result => table(&mut page, "Result", result),
        }
    }
    page.push_str("\n## Events\n\n| Event | Needs | Payload | When |\n|---|---|---|---|\n");
    for (name, event) in members(&schema, "events") {
        let scope = text(event, "scope");
        let payload = type_name(at(event, "payload"));
        let _ = writeln!(page, "| `{name}` | {scope} | {payload} | {} |", description(event));
    }
    page.push_str("\n## Types\n");
    for (name, definition) in members(&schema, "$defs") {
        let _ = writeln!(page, "\n### {name}");
        let is_table = definition.get("properties").is_some();
        let choices = definition.get("oneOf").and_then(Value::as_array);
        let shape =
            if is_table || choices.is_some() { String::new() } else { type_name(definition) };
        for paragraph in [description(definition), shape].iter().filter(|text| !text.is_empty()) {
            let _ = writeln!(page, "\n{paragraph}");
        }
        table(&mut page, "Field", definition);
        for (index, choice) in choices.into_iter().flatten().enumerate() {
            let line = [type_name(choice), description(choice)].join(": ");
            let gap = if index == 0 { "\n" } else { "" };
            let _ = writeln!(page, "{gap}- {}", line.trim_end_matches(": "));
        }
    }
    page
}

fn table(page: &mut String, heading: &str, object: &Value) {
    for (index, (name, field)) in members(object, "properties").enumerate() {
        if index == 0 {
            let _ = writeln!(page, "\n| {heading} | Type | |\n|---|---|---|");
        }
        let mark = optional_mark(object, name);
        let _ =
            writeln!(page, "| `{name}{mark}` | {} | {} |", type_name(field), description(field));
    }
}

/// A short notation for a schema. It omits `null`, which every optional value allows.
fn type_name(schema: &Value) -> String {
    let list = |key| schema.get(key).and_then(Value::as_array);
    let either = |mut names: Vec<String>| {
        names.retain(|name| !matches!(name.as_str(), "null" | ""));
        names.join(" or ")
    };
    if let Some(name) = text(schema, "$ref").rsplit('/').next().filter(|name| !name.is_empty()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if let Some(choices) = list("anyOf").or(list("oneOf")) {
        return either(choices.iter().map(type_name).collect());
    }
    if let Some(words) =
        schema.get("const").map(std::slice::from_ref).or(list("enum").map(Vec::as_slice))
    {
        return either(words.iter().map(|word| format!("`{word}`")).collect());
    }
    let names = list("type").map_or(std::slice::from_ref(at(schema, "type")), Vec::as_slice);
    let field = |(name, field): (&String, _)| {
        format!("`{name}{}`: {}", optional_mark(schema, name), type_name(field))
    };
    let describe = |name: &Value| match (name.as_str(), schema.get("additionalProperties")) {
        (Some("array"), _) => format!("list of {}", type_name(at(schema, "items"))),
        (Some("object"), Some(value)) if value.is_object() => {
            format!("map of {}", type_name(value))
        }
        (Some("object"), _) => {
            let fields: Vec<_> = members(schema, "properties").map(field).collect();
            format!("{{{}}}", fields.join(", "))
        }
        (name, _) => name.unwrap_or("any JSON").to_owned(),
    };
    either(names.iter().map(describe).collect())
}

fn optional_mark(object: &Value, name: &str) -> &'static str {
    let is_required =
        at(object, "required").as_array().is_some_and(|all| all.contains(&json!(name)));
    if is_required { "" } else { "?" }
}

/// The first paragraph, on one line.
fn description(schema: &Value) -> String {
    text(schema, "description").split("\n\n").next().unwrap_or_default().replace('\n', " ")
}

fn at<'a>(value: &'a Value, key: &str) -> &'a Value {
    value.get(key).unwrap_or(&Value::Null)
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    at(value, key).as_str().unwrap_or_default()
}

fn members<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    at(value, key).as_object().into_iter().flatten()
}
