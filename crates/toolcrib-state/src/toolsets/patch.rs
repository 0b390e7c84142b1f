//! Changes the text of `toolsets.json` in place, so that its comments and unknown fields stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};
use toolcrib_engine::Problem;

use crate::config::jsonc::to_plain;

/// Edits `text` from `old` to `new`, and keeps whatever else it holds.
pub(super) fn patch(text: &str, old: &Value, new: &Value) -> Result<String, Problem> {
    let root = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|error| Problem::new(error.to_string()))?;
    if !patch_node(root.value().as_ref(), old, new) {
        root.set_value(to_input(new));
    }
    Ok(root.to_string())
}

/// `false` if the node has to be replaced as a whole.
fn patch_node(node: Option<&CstNode>, old: &Value, new: &Value) -> bool {
    match (old, new) {
        _ if old == new => Some(()),
        (Value::Object(old), Value::Object(new)) => {
            node.and_then(CstNode::as_object).map(|object| patch_object(&object, old, new))
        }
        (Value::Array(old), Value::Array(new)) if new.iter().all(Value::is_object) => {
            node.and_then(CstNode::as_array).map(|array| patch_array(&array, old, new))
        }
        _ => None,
    }
    .is_some()
}

fn patch_object(object: &CstObject, old: &Map<String, Value>, new: &Map<String, Value>) {
    for gone in old.keys().filter(|key| !new.contains_key(*key)).filter_map(|key| object.get(key)) {
        gone.remove();
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        let Some(property) = object.get(key) else {
            object.append(key, to_input(value));
            continue;
        };
        if !patch_node(property.value().as_ref(), old.get(key).unwrap_or(&Value::Null), value) {
            property.set_value(to_input(value));
        }
    }
}

/// Items are told apart by their `id` or `toolId`. One that moves keeps its unknown fields.
fn patch_array(array: &CstArray, old: &[Value], new: &[Value]) {
    let identity = |item: &'_ Value| item.get("id").or_else(|| item.get("toolId")).cloned();
    let mut removed: Vec<(&Value, String)> = Vec::new();
    let mut unmatched = old.iter().zip(array.elements()).collect::<Vec<_>>().into_iter();
    for (index, item) in new.iter().enumerate() {
        let wanted = identity(item);
        let Some(skipped) =
            unmatched.as_slice().iter().position(|(old, _)| identity(old) == wanted)
        else {
            let moved = removed.iter().find(|(old, _)| identity(old) == wanted);
            let moved = moved.and_then(|(old, text)| Some((old, serde_json::from_str(text).ok()?)));
            match moved {
                Some((old, written)) => {
                    patch_node(Some(&array.insert(index, to_input(&written))), old, item);
                }
                None => drop(array.insert(index, to_input(item))),
            }
            continue;
        };
        for (old, node) in unmatched.by_ref().take(skipped) {
            removed.push((old, to_plain(&node.to_string())));
            node.remove();
        }
        if let Some((old, node)) = unmatched.next() {
            patch_node(Some(&node), old, item);
        }
    }
    unmatched.for_each(|(_, node)| node.remove());
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), to_input(value))).collect(),
        ),
    }
}
