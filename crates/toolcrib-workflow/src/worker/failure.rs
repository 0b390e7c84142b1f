//! Reads a JavaScript exception. A script can throw anything, so no part of one is counted on.

use rquickjs::convert::Coerced;
use rquickjs::{Ctx, Error, FromJs, Value};

use crate::sandbox::protocol::{Cause, Failure};

/// The name that a program has in stack traces.
pub(super) const MODULE: &str = "tool.js";
/// How QuickJS says that it could not allocate, and what it throws when it cannot even say so.
const OUT_OF_MEMORY: [&str; 2] = ["InternalError: out of memory", "null"];

pub(super) fn thrown(ctx: &Ctx<'_>, error: &Error) -> Failure {
    if !ctx.has_exception() {
        return Failure { message: error.to_string(), ..Failure::default() };
    }
    // The compiled module wraps what a node threw in an error that names the node.
    let outer = ctx.catch();
    let node = member::<String>(&outer, "node");
    let cause = member::<Value<'_>>(&outer, "cause")
        .filter(|cause| node.is_some() && !cause.is_undefined());
    let thrown = cause.unwrap_or_else(|| outer.clone());
    let message = describe(&thrown).unwrap_or_else(|| "it threw something unreadable".into());
    let cause = if OUT_OF_MEMORY.contains(&message.as_str()) {
        Cause::Memory
    } else if member(&outer, "inArguments") == Some(true) {
        Cause::Arguments
    } else {
        Cause::Script
    };
    let stack = member::<String>(&thrown, "stack").unwrap_or_default();
    let lines = stack.lines().map(|frame| line_in_module(frame).unwrap_or(0)).collect();
    Failure { cause, message, node, edge: member(&outer, "edge"), lines }
}

fn member<'js, T: FromJs<'js>>(value: &Value<'js>, key: &str) -> Option<T> {
    value.as_object()?.get(key).ok()
}

fn describe(thrown: &Value<'_>) -> Option<String> {
    let text = if thrown.is_object() && !thrown.is_error() {
        thrown.ctx().json_stringify(thrown.clone()).ok()??
    } else {
        thrown.get::<Coerced<rquickjs::String<'_>>>().ok()?.0
    };
    let text = text.to_string_lossy().ok()?;
    Some(text.strip_prefix("Error: ").unwrap_or(&text).into())
}

/// The line in a frame like `at name (tool.js:12:5)`.
fn line_in_module(frame: &str) -> Option<usize> {
    frame.rsplit_once(MODULE)?.1.split(':').nth(1)?.parse().ok()
}
