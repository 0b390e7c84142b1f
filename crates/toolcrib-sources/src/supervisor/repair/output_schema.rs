//! Whether clients can compile an output schema. The TypeScript SDK compiles each one with Ajv as it
//! reads a list, and fails the list if one does not compile. Where in doubt, the answer is no.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use regex::regex;
use serde_json::{Map, Value};
use toolcrib_engine::Subschemas;
use toolcrib_json::Json;

use super::pattern;

pub(super) const TYPES: [&str; 7] =
    ["null", "boolean", "integer", "number", "string", "array", "object"];

const DIALECTS: [&str; 4] = ["draft/2020-12", "draft/2019-09", "draft-07", "draft-06"];

/// Ajv recurses into subschemas and along references, and overflows its stack some way beyond this.
const MAX_NESTING: usize = 100;
/// It can also nest the code for each of a keyword's subschemas in that of the one before, so these
/// add up on the way down.
const MAX_BRANCHES: usize = 1000;
/// A tree of JSON takes many times the memory of its text.
const MAX_SCHEMA_BYTES: usize = 1 << 20;

/// The error is why it cannot be compiled.
pub(super) fn check(schema: &Json) -> Result<(), String> {
    if schema.as_str().len() > MAX_SCHEMA_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_SCHEMA_BYTES >> 20));
    }
    let root: Value = schema.to().map_err(|_| "it has a number that is out of range")?;
    let mut checker = Checker { root: &root, anchors: HashMap::new(), visited: HashSet::new() };
    checker.find_anchors(&root)?;
    checker.schema(&root, 0, 0)
}

struct Checker<'a> {
    root: &'a Value,
    anchors: HashMap<&'a str, &'a Value>,
    visited: HashSet<*const Value>,
}

impl<'a> Checker<'a> {
    /// Searches below `schema` as Ajv does: also under unknown keywords, but in few lists.
    fn find_anchors(&mut self, schema: &'a Value) -> Result<(), String> {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let children: Vec<_> = match (keyword.as_str(), value) {
                ("items" | "allOf" | "anyOf" | "oneOf", Value::Array(items)) => {
                    items.iter().collect()
                }
                ("const" | "default", _) => continue,
                (_, Value::Object(named)) if Subschemas::under(keyword) == Subschemas::Named => {
                    named.values().collect()
                }
                _ => vec![value],
            };
            for child in children {
                let anchors = ["$anchor", "$dynamicAnchor"].map(|key| child.get(key)?.as_str());
                for anchor in anchors.into_iter().flatten() {
                    let is_valid = regex!("^[A-Za-z_][-A-Za-z0-9._]*$").is_match(anchor);
                    if !is_valid || self.anchors.insert(anchor, child).is_some() {
                        return Err(format!("the anchor `{anchor}` is malformed or repeated"));
                    }
                }
                if child.get("$id").is_some_and(Value::is_string) {
                    return Err("an inner `$id` could clash with another tool's".to_owned());
                }
                self.find_anchors(child)?;
            }
        }
        Ok(())
    }

    fn schema(&mut self, schema: &'a Value, depth: usize, branches: usize) -> Result<(), String> {
        if schema.is_boolean() || !self.visited.insert(schema) {
            return Ok(());
        }
        let keywords = schema.as_object().ok_or("a subschema is not an object")?;
        if depth > MAX_NESTING {
            return Err(format!("its subschemas and references nest more than {MAX_NESTING} deep"));
        }
        for (keyword, value) in keywords {
            if !fits(keyword, value, keywords) {
                return Err(format!("a `{keyword}` has a value that they refuse"));
            }
            let children: Vec<_> = match (Subschemas::under(keyword), value) {
                // They are compiled where they are referred to, and at that depth.
                _ if matches!(keyword.as_str(), "$defs" | "definitions") => continue,
                (_, Value::String(reference)) if keyword == "$ref" => vec![self.target(reference)?],
                (Subschemas::Named, Value::Object(named)) => {
                    let is_names =
                        |value: &&Value| keyword == "dependencies" && is_list_of_names(value);
                    named.values().filter(|value| !is_names(value)).collect()
                }
                (Subschemas::Direct, Value::Array(items)) => items.iter().collect(),
                (Subschemas::Direct, _) => vec![value],
                _ => continue,
            };
            let branches = branches + children.len();
            if branches > MAX_BRANCHES {
                return Err(format!("it has more than {MAX_BRANCHES} branches on one path"));
            }
            children.into_iter().try_for_each(|child| self.schema(child, depth + 1, branches))?;
        }
        Ok(())
    }

    /// What `reference` points at, unless that is nothing or an endless chain of references.
    fn target(&self, reference: &str) -> Result<&'a Value, String> {
        let target = self.resolve(reference);
        let target =
            target.ok_or_else(|| format!("the `$ref` `{reference:.100}` leads nowhere"))?;
        let next = |schema: &&'a Value| self.resolve(schema.get("$ref")?.as_str()?);
        match std::iter::successors(Some(target), next).nth(MAX_NESTING) {
            Some(_) => Err(format!("the `$ref` `{reference:.100}` leads in a circle")),
            None => Ok(target),
        }
    }

    fn resolve(&self, reference: &str) -> Option<&'a Value> {
        let fragment = reference.strip_prefix('#').filter(|fragment| !fragment.contains('#'))?;
        let Some(pointer) = fragment.strip_prefix('/') else {
            return if fragment.is_empty() {
                Some(self.root)
            } else {
                self.anchors.get(fragment).copied()
            };
        };
        if !regex!("^([^%]|%[0-9A-Fa-f]{2})+$").is_match(pointer) {
            return None;
        }
        pointer.split('/').try_fold(self.root, |within, step| {
            let step = percent_decode_str(step).decode_utf8().ok()?;
            let inner = within.pointer(&format!("/{}", step.replace('/', "~1")))?;
            // Ajv takes any `$id` on the way for a new base, even one that names a definition.
            (step == "properties" || inner.get("$id").is_none()).then_some(inner)
        })
    }
}

/// Whether Ajv takes `value` for `keyword`, beside these `siblings`.
fn fits(keyword: &str, value: &Value, siblings: &Map<String, Value>) -> bool {
    let types = || match siblings.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    match keyword {
        "id" | "$async" => false,
        "type" => types().iter().all(|name| TYPES.iter().any(|known| name == known)),
        "nullable" => {
            let has_null = types().iter().any(|name| name == "null");
            !types().is_empty()
                && value.as_bool().is_some_and(|is_nullable| is_nullable || !has_null)
        }
        "enum" => value.as_array().is_some_and(|values| !values.is_empty()),
        "required" => is_list_of_names(value),
        "pattern" => value.as_str().is_some_and(pattern::is_portable),
        "patternProperties" => {
            value.as_object().is_some_and(|named| named.keys().all(|key| pattern::is_portable(key)))
        }
        "$ref" | "$id" | "format" => value.is_string(),
        "$dynamicRef" | "$recursiveRef" => {
            value.as_str().is_some_and(|target| target.starts_with('#'))
        }
        "$schema" => {
            value.as_str().is_some_and(|uri| DIALECTS.iter().any(|name| uri.contains(name)))
        }
        "uniqueItems" => value.is_boolean(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
        | "maxProperties" => value.is_number(),
        "formatMinimum" | "formatMaximum" | "formatExclusiveMinimum" | "formatExclusiveMaximum" => {
            let format = siblings.get("format").and_then(Value::as_str);
            value.is_string() && matches!(format, Some("date" | "time" | "date-time"))
        }
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => value.is_array(),
        "items" => true,
        _ => match Subschemas::under(keyword) {
            Subschemas::Direct => !value.is_array(),
            Subschemas::Named => value.is_object(),
            Subschemas::None => true,
        },
    }
}

fn is_list_of_names(value: &Value) -> bool {
    value.as_array().is_some_and(|names| names.iter().all(Value::is_string))
}
