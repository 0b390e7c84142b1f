//! Whether a change can only take something away, so that it is safe to apply even if it is only
//! half of what is being written. Whatever is not known to restrict may lift a restriction.
//!
//! Configs are compared as plain values, so a new setting counts as not restricting by default.

use serde_json::Value;
use toolcrib_engine::credentials;
use toolcrib_policy::{FULL, MINIMAL, STANDARD, Toolset, ToolsetEntry};

use crate::config::{ALL, Config, Secrets};
use crate::toolsets::Toolsets;

pub(super) fn config(before: &Config, after: &Config) -> bool {
    let written = |config: &Config| toml_edit::de::from_str::<Value>(config.text()).ok();
    let Some((before, after)) = written(before).zip(written(after)) else { return false };
    // An emptied file has no clients and no sources, but that is how every save in place begins.
    let is_emptied = after.as_object().is_none_or(|table| table.keys().all(|key| key == "version"));
    !is_emptied
        && each_change(&before, &after, |key, was, now| match key {
            "rules" => rules(list(was), list(now)),
            "limits" => list(was).iter().all(|old| list(now).iter().any(|new| limit(old, new))),
            "clients" => each_change(was, now, |_, old, new| client(old, new, now)),
            "sources" => each_change(was, now, |_, old, new| source(old, new)),
            "approvals" => {
                each_change(was, now, |key, _, new| key == "self_approval" && new == false)
            }
            _ => false,
        })
}

/// A secret that is gone, or has another value, is no longer masked.
pub(super) fn secrets(before: &Secrets, after: &Secrets) -> bool {
    before.names().all(|name| after.get(name) == before.get(name))
        && before.logins().all(|(name, value)| after.login(name) == Some(value))
}

pub(super) fn toolsets(before: &Toolsets, after: &Toolsets, config: &Config) -> bool {
    let ids = |sets: &Toolsets| sets.custom.iter().map(|set| set.id.clone()).collect::<Vec<_>>();
    // Under `max_active_toolsets`, removing one set makes room for another.
    let order_counts =
        config.spec.clients.values().any(|client| client.max_active_toolsets.is_some());
    // A grant of an id that is gone would reach a set of that name.
    let is_taken_over = |old: &Toolset| after.find(&old.id).is_some_and(|set| set.id != old.id);
    before.default_id == after.default_id
        && (!order_counts || ids(before) == ids(after))
        && !before.custom.iter().any(is_taken_over)
        && after.custom.iter().all(|new| before.get(&new.id).is_some_and(|old| toolset(old, new)))
}

fn toolset(before: &Toolset, after: &Toolset) -> bool {
    let covers = |old: &ToolsetEntry, new: &ToolsetEntry| {
        let has_all = |words: &Vec<String>| {
            new.permissions.as_ref().is_some_and(|new| new.iter().all(|word| words.contains(word)))
        };
        old.enabled
            && old.tool_id == new.tool_id
            && old.except.iter().all(|id| new.except.contains(id))
            && old.permissions.as_ref().is_none_or(has_all)
    };
    let mut granted = after.tools.iter().filter(|entry| entry.enabled);
    let mut withheld = before.tools.iter().filter(|entry| !entry.enabled);
    before.name == after.name
        && granted.all(|new| before.tools.iter().any(|old| covers(old, new)))
        && withheld.all(|old| after.tools.contains(old))
}

fn rules(before: &[Value], after: &[Value]) -> bool {
    const OUTCOMES: [&str; 3] = ["allow", "ask", "block"];
    let allows = |rule: &Value| at(rule, "then") == "allow";
    let is_as_strict = |old: &Value, new: &Value| {
        each_change(old, new, |key, was, now| {
            key == "reason" || key == "then" && follows(&OUTCOMES, was, now)
        })
    };
    before.iter().all(|old| allows(old) || after.iter().any(|new| is_as_strict(old, new)))
        && after.iter().all(|new| !allows(new) || before.iter().any(|old| is_as_strict(old, new)))
}

fn limit(before: &Value, after: &Value) -> bool {
    each_change(before, after, |key, was, now| key == "calls" && now.as_u64() < was.as_u64())
}

fn client(before: &Value, after: &Value, clients: &Value) -> bool {
    if after.is_null() {
        // Its people, or its token, could now get in as another client.
        let (claims, token) = (at(before, "claims"), at(before, "token"));
        let takes_over = |other: &Value| {
            !claims.is_null() && !at(other, "claims").is_null()
                || !token.is_null() && at(other, "token") == token
        };
        return !clients.as_object().is_some_and(|clients| clients.values().any(takes_over));
    }
    // With any of these, one toolset that is left out can let another in.
    let lacks = |key| at(before, key).is_null() && at(after, key).is_null();
    let is_uncapped = lacks("max_active_toolsets");
    let is_plain = is_uncapped && lacks("denylist");
    !before.is_null()
        && each_change(before, after, |key, was, now| match key {
            "toolsets" => list(now).is_empty() || is_plain && grants_no_more(was, now),
            "allowlist" => is_plain && !now.is_null() && (was.is_null() || includes(was, now)),
            "denylist" => is_uncapped && includes(now, was),
            "approval" => {
                let default = Value::from("prompt");
                let [was, now] =
                    [was, now].map(|mode| if mode.is_null() { &default } else { mode });
                follows(&["approve_all", "prompt", "reject_all"], was, now)
            }
            _ => false,
        })
}

fn grants_no_more(before: &Value, after: &Value) -> bool {
    let covers = |old: &Value, new: &Value| {
        old == ALL || old == new || follows(&[FULL, STANDARD, MINIMAL], old, new)
    };
    list(after).iter().all(|new| list(before).iter().any(|old| covers(old, new)))
}

fn source(before: &Value, after: &Value) -> bool {
    if after.is_null() {
        // Credentials that only it names would no longer be masked.
        return !before.to_string().replace("${secret:", "").contains("${")
            && credentials::redacted(before.clone()) == *before;
    }
    !before.is_null()
        && each_change(before, after, |key, was, now| match key {
            "read_only" | "read_approval" => now == true,
            "write_approval" | "pin" => now != false,
            "enabled" => now == false,
            "deny" => list(now).strip_prefix(list(was)).is_some_and(|added| {
                added.iter().all(|glob| glob.as_str().is_some_and(|glob| !glob.starts_with('!')))
            }),
            _ => false,
        })
}

/// Whether `restricts` holds for each key whose value differs. What is absent is null.
fn each_change(
    before: &Value,
    after: &Value,
    restricts: impl Fn(&str, &Value, &Value) -> bool,
) -> bool {
    let mut keys =
        [before, after].into_iter().filter_map(Value::as_object).flat_map(|table| table.keys());
    keys.all(|key| {
        let (was, now) = (at(before, key), at(after, key));
        was == now || restricts(key, was, now)
    })
}

fn at<'a>(table: &'a Value, key: &str) -> &'a Value {
    table.get(key).unwrap_or(&Value::Null)
}

/// A grant of one toolset can stand without brackets.
fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn includes(whole: &Value, part: &Value) -> bool {
    list(part).iter().all(|item| list(whole).contains(item))
}

/// Whether `now` is `was`, or comes after it in `order`.
fn follows(order: &[&str], was: &Value, now: &Value) -> bool {
    order.iter().skip_while(|word| was != **word).any(|word| now == *word)
}

#[cfg(test)]
mod tests;
