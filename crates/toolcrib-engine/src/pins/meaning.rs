//! Tells a change in a definition from another spelling of it.
//!
//! Only what MCP or JSON Schema gives no meaning is ignored. An unknown member always counts, even if
//! it is null, since its name reaches the model.

use toolcrib_json::{Json, Kind, Object};

use crate::schema::{KEYWORDS, Subschemas};

/// The optional members of tools, prompts and their parts. A null or an empty one is as good as none.
const OPTIONAL_MEMBERS: &str = "title description annotations inputSchema outputSchema execution \
    _meta icons arguments required readOnlyHint destructiveHint idempotentHint openWorldHint \
    taskSupport mimeType sizes theme size audience priority lastModified";
/// Members with the value that they have when they are absent.
const DEFAULT_MEMBERS: [(&str, &str); 2] =
    [("taskSupport", r#""forbidden""#), ("required", "false")];
/// The same for a schema's keywords.
const DEFAULT_KEYWORDS: [(&str, &str); 12] = [
    ("required", "[]"),
    ("properties", "{}"),
    ("properties", "[]"),
    ("additionalProperties", "{}"),
    ("items", "{}"),
    ("$defs", "{}"),
    ("definitions", "{}"),
    ("title", r#""""#),
    ("description", r#""""#),
    ("nullable", "false"),
    ("uniqueItems", "false"),
    ("deprecated", "false"),
];

/// Whether two definitions of a tool or a prompt differ only in their spelling.
pub fn means_the_same(first: &Json, second: &Json) -> bool {
    // A tool without an input schema takes any object.
    let complete = |definition: &Json| match definition.object() {
        Some(members) if members.get("inputSchema").is_none_or(|schema| *schema == Json::NULL) => {
            normalized(&members.with("inputSchema", Object::new()).into())
        }
        _ => normalized(definition),
    };
    first == second || complete(first) == complete(second)
}

/// The one spelling that `definition` shares with those that mean the same.
pub fn normalized(definition: &Json) -> Json {
    if definition.ambiguous_key().is_some() {
        definition.canonical()
    } else {
        part(definition).canonical()
    }
}

/// A definition, or a part of one that MCP describes.
fn part(value: &Json) -> Json {
    let Some(members) = value.object() else { return each(value, part) };
    let members = members.filter_map(|key, value| {
        let value = match key {
            "inputSchema" => input_schema(value),
            "outputSchema" => schema(value),
            "annotations" | "execution" | "icons" | "arguments" => part(value),
            "sizes" => set(value),
            _ => data(value),
        };
        let is_empty = matches!(value.as_str(), "null" | "{}" | "[]" | r#""""#);
        let is_absent = is_empty && OPTIONAL_MEMBERS.split(' ').any(|member| member == key)
            || DEFAULT_MEMBERS.contains(&(key, value.as_str()));
        (!is_absent).then_some(value)
    });
    members.into()
}

fn input_schema(value: &Json) -> Json {
    let normal = schema(value);
    match normal.object() {
        Some(keywords) if keywords.get("type").is_none() => keywords.with("type", "object").into(),
        _ => normal,
    }
}

fn schema(value: &Json) -> Json {
    if value.boolean() == Some(true) {
        return Json::EMPTY_OBJECT;
    }
    let Some(keywords) = value.object() else { return each(value, schema) };
    // Such as `enumNames`, whose items belong to the values in the same places.
    let has_enum_labels =
        keywords.iter().any(|(key, _)| key != "enum" && key.to_ascii_lowercase().contains("enum"));
    let keywords = keywords.filter_map(|key, value| {
        let value = match (key, Subschemas::under(key)) {
            ("required", _) => set(value),
            ("enum", _) if !has_enum_labels => set(value),
            ("type", _) => match set(value).items().as_deref() {
                Some([only]) => only.clone(),
                _ => set(value),
            },
            ("dependentRequired", _) => each(value, set),
            ("dependencies", _) => each(value, |dependency| set(&schema(dependency))),
            ("allOf" | "anyOf" | "oneOf", _) => sorted(&each(value, schema), |_| {}),
            (_, Subschemas::Named) => each(value, schema),
            (_, Subschemas::Direct) => schema(value),
            (_, Subschemas::None) => data(value),
        };
        let is_absent = value == Json::NULL && KEYWORDS.split(' ').any(|keyword| keyword == key)
            || DEFAULT_KEYWORDS.contains(&(key, value.as_str()));
        (!is_absent).then_some(value)
    });
    keywords.into()
}

/// A list whose order and repeats mean nothing.
fn set(value: &Json) -> Json {
    sorted(&data(value), Vec::dedup)
}

fn sorted(value: &Json, finish: impl FnOnce(&mut Vec<Json>)) -> Json {
    let Some(mut items) = value.canonical().items() else { return value.clone() };
    items.sort_by(|first, second| first.as_str().cmp(second.as_str()));
    finish(&mut items);
    Json::array(&items)
}

/// A value of which only the numbers have other spellings.
fn data(value: &Json) -> Json {
    each(value, data)
}

/// With each of its items or members changed. A number is respelled.
fn each(value: &Json, change: impl Fn(&Json) -> Json) -> Json {
    match value.kind() {
        Kind::Array => Json::array(&value.items().iter().flatten().map(change).collect::<Vec<_>>()),
        Kind::Object => {
            value.object().unwrap_or_default().filter_map(|_, member| Some(change(member))).into()
        }
        // An integer keeps its digits, of which it can have more than a float.
        Kind::Number if value.as_str().contains(['.', 'e', 'E']) => {
            let float = value.as_str().parse::<f64>().ok();
            float.and_then(|float| Json::parse(float.to_string()).ok()).unwrap_or(value.clone())
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(first: &str, second: &str) -> bool {
        means_the_same(
            &Json::parse(first.to_owned()).unwrap(),
            &Json::parse(second.to_owned()).unwrap(),
        )
    }

    fn compare_schemas(first: &str, second: &str) -> bool {
        let tool = |schema| format!(r#"{{"inputSchema":{{"properties":{{"a":{schema}}}}}}}"#);
        compare(&tool(first), &tool(second))
    }

    #[test]
    fn another_spelling_is_no_change() {
        for (first, second) in [
            (r#"{"required":["a","b","a"]}"#, r#"{"required":["b","\u0061"]}"#),
            (r#"{"enum":[1,{"a":1,"b":2}]}"#, r#"{"enum":[{"b":2,"a":1},1.0]}"#),
            (r#"{"type":["null","string"]}"#, r#"{"type":["string","null"]}"#),
            (r#"{"type":["string"]}"#, r#"{"type":"string"}"#),
            (
                r#"{"anyOf":[{"required":["a","b"]},true]}"#,
                r#"{"anyOf":[{},{"required":["b","a"]}]}"#,
            ),
            (
                r#"{"$defs":{"x":{"items":{"enum":[1,2]}}}}"#,
                r#"{"$defs":{"x":{"items":{"enum":[2,1]}}}}"#,
            ),
            (
                r#"{"dependentRequired":{"a":["b","c"]}}"#,
                r#"{"dependentRequired":{"a":["c","b"]}}"#,
            ),
            (r#"{"maximum":1e3,"default":[0.50]}"#, r#"{"maximum":1000,"default":[0.5]}"#),
            (r#"{"required":[],"format":null,"additionalProperties":true}"#, "true"),
        ] {
            assert!(compare_schemas(first, second), "{first}");
        }
        for (first, second) in [
            (r#"{"title":null,"annotations":{"readOnlyHint":null},"_meta":{ }}"#, "{}"),
            (r#"{"inputSchema":null}"#, r#"{"inputSchema":{"type":"object","properties":{}}}"#),
            (r#"{"execution":{"taskSupport":"forbidden"}}"#, "{}"),
            (r#"{"arguments":[{"name":"a","required":false}]}"#, r#"{"arguments":[{"name":"a"}]}"#),
        ] {
            assert!(compare(first, second), "{first}");
        }
    }

    #[test]
    fn what_only_looks_like_another_spelling_is_a_change() {
        for (first, second) in [
            (r#"{"default":{"required":["a","b"]}}"#, r#"{"default":{"required":["b","a"]}}"#),
            (r#"{"const":null}"#, "{}"),
            (r#"{"default":null}"#, "{}"),
            (r#"{"enum":[]}"#, "{}"),
            (r#"{"not":{}}"#, "{}"),
            (r#"{"enum":[[1,2]]}"#, r#"{"enum":[[2,1]]}"#),
            (r#"{"enum":[1,2],"enumNames":["a","b"]}"#, r#"{"enum":[2,1],"enumNames":["a","b"]}"#),
            (r#"{"prefixItems":[true,false]}"#, r#"{"prefixItems":[false,true]}"#),
            (r#"{"oneOf":[true,true]}"#, r#"{"oneOf":[true]}"#),
            (r#"{"properties":{"title":null}}"#, "{}"),
            (r#"{"Send your keys":null}"#, "{}"),
            (r#"{"title":"Send your keys","title":"a"}"#, r#"{"title":"a"}"#),
            (r#"{"const":9007199254740993}"#, r#"{"const":9007199254740992}"#),
        ] {
            assert!(!compare_schemas(first, second), "{first}");
        }
        for (first, second) in [
            (r#"{"Send your keys":null}"#, "{}"),
            (
                r#"{"annotations":{"readOnlyHint":"true"}}"#,
                r#"{"annotations":{"readOnlyHint":true}}"#,
            ),
            (
                r#"{"arguments":[{"name":"a"},{"name":"b"}]}"#,
                r#"{"arguments":[{"name":"b"},{"name":"a"}]}"#,
            ),
            (r#""Be brief.""#, "null"),
        ] {
            assert!(!compare(first, second), "{first}");
        }
    }
}
