//! JSON as people save it, with comments and trailing commas.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions};
use serde_json::{Map, Value};

use crate::config::pasted;
use crate::problem::Problem;

/// The value that `text` holds, or the line that is at fault.
pub(crate) fn read_json(text: &str, path: &Path) -> Result<Value, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new("the file is empty").at(path, None));
    }
    serde_json::from_str(&to_plain(text)).map_err(|error| {
        let problem = Problem::new(format!("not JSON: {}", cause(&error)));
        let hint = pasted(text, error.line()).map(str::to_owned);
        Problem { hint, ..problem }.at(path, Some(error.line()))
    })
}

/// Blanks out comments and trailing commas. Everything else, mistakes included, keeps its line.
pub(crate) fn to_plain(text: &str) -> String {
    let mut plain = text.as_bytes().to_vec();
    let mut blank = |range: std::ops::Range<usize>| {
        let bytes = plain.get_mut(range).unwrap_or_default();
        bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    };
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut comma = None;
    while let Ok(Some(token)) = scanner.scan() {
        let range = scanner.token_start()..scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => blank(range),
            Token::Comma => comma = Some(range),
            Token::CloseBrace | Token::CloseBracket => {
                comma.take().into_iter().for_each(&mut blank);
            }
            _ => comma = None,
        }
    }
    String::from_utf8_lossy(&plain).into_owned()
}

/// Serde's message without the position, which a [`Problem`] carries apart.
pub(crate) fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).to_owned()
}

/// The same, after the path to the value that it is about.
pub(crate) fn cause_at(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let place = Some(error.path().to_string()).filter(|path| path != ".").map(|path| path + ": ");
    place.unwrap_or_default() + &cause(error.inner())
}

/// Edits `text`, which says `old` and perhaps more, so that it says `new` and the same more.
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
    let mut passed: Vec<(&Value, String)> = Vec::new();
    let mut unmatched = old.iter().zip(array.elements()).collect::<Vec<_>>().into_iter();
    for (index, item) in new.iter().enumerate() {
        let wanted = identity(item);
        let Some(skipped) =
            unmatched.as_slice().iter().position(|(old, _)| identity(old) == wanted)
        else {
            let moved = passed.iter().find(|(old, _)| identity(old) == wanted);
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
            passed.push((old, to_plain(&node.to_string())));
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
            fields.iter().map(|(key, it)| (key.clone(), to_input(it))).collect(),
        ),
    }
}
