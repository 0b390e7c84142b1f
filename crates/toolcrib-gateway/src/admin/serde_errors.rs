//! Rewrites serde's error messages for people who fill in a form.

/// `message` without the names of Rust's types. Any other message stays as it is.
pub(super) fn in_plain_words(message: &str) -> String {
    let message = toolcrib_engine::without_position(message);
    let expected = message.rsplit_once(", expected ").map(|(_, expected)| expected);
    let parts =
        ["invalid type", "invalid value", "unknown variant", "unknown field", "missing field"];
    let found = parts.into_iter().find_map(|kind| Some((kind, message.split_once(kind)?)));
    match (found, expected) {
        (Some(("missing field", (place, name))), _) => format!("{place}{} is missing", name.trim()),
        (Some(("unknown field", (place, rest))), _) => {
            let name = rest.split(", ").next().unwrap_or_default();
            format!("{place}there is no setting{name}")
        }
        (Some((_, (place, _))), Some(expected)) => format!("{place}must be {}", kind(expected)),
        _ if message.starts_with("data did not match") => "has the wrong form".to_owned(),
        _ => message.to_owned(),
    }
}

fn kind(expected: &str) -> &str {
    match expected {
        "a string" => "text",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "f32" | "f64" => "a number",
        "i32" | "i64" => "a whole number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more and not too large",
        other if other == "a map" || other.starts_with("struct ") => "an object",
        other => other,
    }
}

/// Serde quotes a string of the wrong type in its error. A long one could be a credential.
pub(super) fn without_value(cause: String) -> String {
    const MAX_QUOTED: usize = 7;
    if let Some((before, rest)) = cause.split_once("invalid type: string \"")
        && let Some((quoted, expected)) = rest.rsplit_once("\", expected ")
        && quoted.len() > MAX_QUOTED
    {
        return format!("{before}invalid type: a string, expected {expected}");
    }
    cause
}
