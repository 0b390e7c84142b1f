//! Writes data as JavaScript that evaluates to it, on one line, whatever it holds.

use toolcrib_json::{Json, Kind};

use crate::model::{Field, Type};

/// The largest integer that a JavaScript number tells apart from the next.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

pub(super) fn string(text: &str) -> String {
    value(&Json::string(text))
}

/// Recurses, as a definition's depth is bounded.
pub(super) fn value(json: &Json) -> String {
    let text = json.as_str();
    match json.kind() {
        Kind::Object => {
            let object = json.object().unwrap_or_default();
            record(object.iter().map(|(key, member)| (key, value(member))))
        }
        Kind::Array => list(json.items().unwrap_or_default().iter().map(value)),
        Kind::Number if is_long_integer(text) => format!("{text}n"),
        // Valid as they are, but some engines and editors count them as line ends.
        _ => text.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"),
    }
}

fn is_long_integer(number: &str) -> bool {
    let digits = number.trim_start_matches('-');
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && !digits.parse::<u64>().is_ok_and(|size| size <= MAX_SAFE_INTEGER)
}

pub(super) fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

pub(super) fn record(members: impl Iterator<Item = (impl AsRef<str>, String)>) -> String {
    let members = members.map(|(key, value)| match key.as_ref() {
        // Written plainly, this key would set the prototype.
        "__proto__" => format!("[\"__proto__\"]: {value}"),
        key => format!("{}: {value}", string(key)),
    });
    let members = members.collect::<Vec<_>>().join(", ");
    if members.is_empty() { "{}".into() } else { format!("{{ {members} }}") }
}

pub(super) fn fields(fields: &[Field]) -> String {
    list(fields.iter().map(|field| {
        let items = match field.items() {
            Type::Any => String::new(),
            items => format!(", items: \"{items}\""),
        };
        let optional = if field.optional { ", optional: true" } else { "" };
        let aliases = [("toolField", &field.in_tool), ("codeName", &field.in_code)];
        let aliases = aliases
            .map(|(key, name)| name.as_ref().map(|name| format!(", {key}: {}", string(name))));
        let name = string(&field.name);
        let aliases = aliases.into_iter().flatten().collect::<String>();
        format!("{{ name: {name}, type: \"{}\"{items}{optional}{aliases} }}", field.kind)
    }))
}
