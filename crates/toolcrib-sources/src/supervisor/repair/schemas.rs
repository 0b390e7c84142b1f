//! The top level of a tool's schemas, which clients check as they read a list.

use toolcrib_json::{Json, Kind, Object};

use super::output_schema::{self, TYPES};

pub(super) fn any_object() -> Json {
    Object::new().with("type", "object").into()
}

pub(super) fn input(schema: &Json, notes: &mut Vec<String>) -> Result<Json, String> {
    let original = schema.object();
    let keywords = original.clone().or_else(|| {
        notes.push("rewrote `inputSchema` as an object".to_owned());
        meant_object(schema)
    });
    let mut keywords = keywords.ok_or("`inputSchema` is not an object")?;
    if keywords.text("type").as_deref() != Some("object") {
        let is_object =
            |name: &Json| name.text().is_some_and(|name| name.eq_ignore_ascii_case("object"));
        let stated = keywords.get("type").filter(|stated| stated.kind() != Kind::Null);
        let names = stated.map(|stated| stated.items().unwrap_or_else(|| vec![stated.clone()]));
        if names.is_some_and(|names| !names.iter().any(is_object)) {
            return Err("`inputSchema` does not describe an object".to_owned());
        }
        notes.push("set `inputSchema.type` to `object`".to_owned());
        keywords.set("type", "object");
    }
    repair_keywords(&mut keywords, "inputSchema", notes)?;
    Ok(if original.as_ref() == Some(&keywords) { schema.clone() } else { keywords.into() })
}

/// It may describe any value. Legacy clients get it only if that is an object.
pub(super) fn output(schema: &Json, notes: &mut Vec<String>) -> Result<Json, String> {
    let original = schema.object().ok_or("`outputSchema` is not an object")?;
    let mut keywords = original.clone();
    repair_keywords(&mut keywords, "outputSchema", notes)?;
    // The TypeScript SDK would check every tool that has this id against the first one's schema.
    keywords.remove("$id");
    let repaired = if keywords == original { schema.clone() } else { keywords.into() };
    output_schema::check(&repaired)
        .map_err(|why| format!("clients cannot compile `outputSchema`: {why}"))?;
    Ok(repaired)
}

/// What stands for an object: `true` or an empty array for an empty one, or its JSON in a string.
fn meant_object(value: &Json) -> Option<Object> {
    if value.boolean() == Some(true) || value.items().is_some_and(|items| items.is_empty()) {
        return Some(Object::new());
    }
    let embedded = Json::embedded(&value.text()?)?;
    let is_plain = !embedded.is_deeper_than(super::MAX_DEPTH - 1)
        && embedded.to::<serde_json::Value>().is_ok();
    embedded.object().filter(|_| is_plain)
}

fn repair_keywords(
    keywords: &mut Object,
    path: &str,
    notes: &mut Vec<String>,
) -> Result<(), String> {
    let is_text = |value: &Json| value.kind() == Kind::String;
    if keywords.get("$schema").is_some_and(|dialect| !is_text(dialect)) {
        notes.push(format!("`{path}.$schema` is not a string, so it was left out"));
        keywords.remove("$schema");
    }
    if let Some(required) = keywords.get("required").cloned()
        && required.items().is_none_or(|names| !names.iter().all(is_text))
    {
        notes
            .push(format!("`{path}.required` is not a list of names, so only its names were kept"));
        let mut names = required.items().unwrap_or_else(|| vec![required]);
        names.retain(is_text);
        if names.is_empty() {
            keywords.remove("required");
        } else {
            keywords.set("required", Json::array(&names));
        }
    }
    let Some(properties) = keywords.get("properties").cloned() else { return Ok(()) };
    let Some(original) = properties.object() else {
        let is_empty =
            properties == Json::NULL || properties.items().is_some_and(|items| items.is_empty());
        if !is_empty {
            return Err(format!("`{path}.properties` is not an object"));
        }
        notes.push(format!("rewrote `{path}.properties` as an object"));
        keywords.set("properties", Json::EMPTY_OBJECT);
        return Ok(());
    };
    let repaired = original.filter_map(|name, property| {
        if property.kind() == Kind::Object {
            return Some(property.clone());
        }
        notes.push(format!("rewrote `{path}.properties.{name:.100}` as an object"));
        Some(property_schema(property).into())
    });
    if repaired != original {
        keywords.set("properties", repaired);
    }
    Ok(())
}

/// A property that says nothing clear about its value takes any.
fn property_schema(written: &Json) -> Object {
    if written.boolean() == Some(false) {
        return Object::new().with("not", Json::EMPTY_OBJECT);
    }
    let is_type = written.text().is_some_and(|name| TYPES.contains(&&*name));
    Object::new().with_some("type", is_type.then(|| written.clone()))
}
