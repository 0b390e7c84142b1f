//! What the official clients demand of each member of an entry. Unknown members pass as they are.

use regex::regex;
use toolcrib_json::{Json, Kind};
use toolcrib_mcp::client::List;

use self::Need::{Essential, Optional, Required};
use super::schemas;

/// The largest integer that every JSON reader takes exactly.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

pub(super) enum Shape {
    Text,
    OneOf(&'static [&'static str]),
    Boolean,
    /// A boolean. One that is written otherwise counts only if it has this value, the less safe one.
    Hint(bool),
    Size,
    Priority,
    Time,
    AnyObject,
    List(&'static Self),
    Record(&'static [(&'static str, Self, Need)]),
    InputSchema,
    OutputSchema,
}

#[derive(PartialEq, Eq)]
pub(super) enum Need {
    /// It is left out if it cannot be repaired.
    Optional,
    /// It may be absent, but the entry would mislead without one that cannot be repaired.
    Essential,
    Required,
}

const TITLE: (&str, Shape, Need) = ("title", Shape::Text, Optional);
const DESCRIPTION: (&str, Shape, Need) = ("description", Shape::Text, Optional);
const MIME_TYPE: (&str, Shape, Need) = ("mimeType", Shape::Text, Optional);
const META: (&str, Shape, Need) = ("_meta", Shape::AnyObject, Optional);
const ICONS: (&str, Shape, Need) = ("icons", Shape::List(&ICON), Optional);

const ICON: Shape = Shape::Record(&[
    ("src", Shape::Text, Required),
    MIME_TYPE,
    ("sizes", Shape::List(&Shape::Text), Optional),
    ("theme", Shape::OneOf(&["light", "dark"]), Optional),
]);
const HINTS: Shape = Shape::Record(&[
    TITLE,
    ("readOnlyHint", Shape::Hint(false), Optional),
    ("destructiveHint", Shape::Hint(true), Optional),
    ("idempotentHint", Shape::Hint(false), Optional),
    ("openWorldHint", Shape::Hint(true), Optional),
]);
const EXECUTION: Shape = Shape::Record(&[(
    "taskSupport",
    Shape::OneOf(&["forbidden", "optional", "required"]),
    Optional,
)]);
const TOOL: Shape = Shape::Record(&[
    TITLE,
    DESCRIPTION,
    ICONS,
    META,
    ("annotations", HINTS, Optional),
    ("execution", EXECUTION, Optional),
    ("inputSchema", Shape::InputSchema, Required),
    ("outputSchema", Shape::OutputSchema, Optional),
]);

const ARGUMENT: Shape = Shape::Record(&[
    ("name", Shape::Text, Required),
    TITLE,
    DESCRIPTION,
    ("required", Shape::Boolean, Essential),
]);
const PROMPT: Shape = Shape::Record(&[
    TITLE,
    DESCRIPTION,
    ICONS,
    META,
    ("arguments", Shape::List(&ARGUMENT), Essential),
]);

const ANNOTATIONS: Shape = Shape::Record(&[
    ("audience", Shape::List(&Shape::OneOf(&["user", "assistant"])), Optional),
    ("priority", Shape::Priority, Optional),
    ("lastModified", Shape::Time, Optional),
]);
const RESOURCE: Shape = Shape::Record(&[
    TITLE,
    DESCRIPTION,
    ICONS,
    META,
    MIME_TYPE,
    ("size", Shape::Size, Optional),
    ("annotations", ANNOTATIONS, Optional),
]);

pub(super) fn of(list: List) -> &'static Shape {
    match list {
        List::Tools => &TOOL,
        List::Prompts => &PROMPT,
        List::Resources | List::Templates => &RESOURCE,
    }
}

impl Shape {
    /// `value`, which stands at `path`, in this shape. Adds each repair to `notes`, unless it fails.
    pub(super) fn repair(
        &self,
        value: &Json,
        path: &str,
        notes: &mut Vec<String>,
    ) -> Result<Json, String> {
        let earlier = notes.len();
        let repaired = match self {
            _ if value.kind() == Kind::Null => Err(format!("`{path}` is null")),
            Self::Record(members) => repair_record(members, value, path, notes),
            Self::List(item) => repair_list(item, value, path, notes),
            Self::InputSchema => schemas::input(value, notes),
            Self::OutputSchema => schemas::output(value, notes),
            _ => {
                let (converted, expected) = self.convert(value);
                if converted.as_ref().is_some_and(|converted| converted != value) {
                    notes.push(format!("rewrote `{path}` as {expected}"));
                }
                converted.ok_or_else(|| format!("`{path}` is not {expected}"))
            }
        };
        repaired.inspect_err(|_| notes.truncate(earlier))
    }

    /// A scalar in this shape if it clearly means one, and the shape in words.
    fn convert(&self, value: &Json) -> (Option<Json>, String) {
        let text = value.text().unwrap_or(value.as_str().into());
        let if_kind = |kind| Some(value.clone()).filter(|value| value.kind() == kind);
        let number = |fits: fn(f64) -> bool| {
            let number = Json::parse(text.to_string()).ok()?;
            number.as_str().parse().is_ok_and(fits).then_some(number)
        };
        let (converted, expected) = match self {
            Self::Text => (if_kind(Kind::String), "a string"),
            Self::OneOf(words) => {
                let word = words.iter().find(|word| word.eq_ignore_ascii_case(&text));
                let word =
                    word.map(|word| if *word == text { value.clone() } else { Json::string(word) });
                return (word, format!("one of {}", words.join(", ")));
            }
            Self::Boolean => (boolean(&text).map(|flag| Json::of(&flag)), "a boolean"),
            Self::Hint(unsafe_value) => {
                let hint = value.boolean().or(boolean(&text).filter(|hint| hint == unsafe_value));
                (hint.map(|hint| Json::of(&hint)), "a boolean")
            }
            Self::Size => {
                (number(|size| size.fract() == 0.0 && size.abs() <= MAX_SAFE_INTEGER), "an integer")
            }
            Self::Priority => {
                (number(|priority| (0.0..=1.0).contains(&priority)), "a number from 0 to 1")
            }
            Self::Time => (time(value), "an RFC 3339 time with an offset"),
            _ => (if_kind(Kind::Object), "an object"),
        };
        (converted, expected.to_owned())
    }
}

fn repair_record(
    shapes: &[(&'static str, Shape, Need)],
    value: &Json,
    path: &str,
    notes: &mut Vec<String>,
) -> Result<Json, String> {
    let original = value.object().ok_or_else(|| format!("`{path}` is not an object"))?;
    let mut members = original.clone();
    for (key, shape, need) in shapes {
        let path = if path.is_empty() { (*key).to_owned() } else { format!("{path}.{key}") };
        let member = match original.get(key) {
            Some(member) => member,
            None if *need == Required => return Err(format!("`{path}` is missing")),
            None => continue,
        };
        match shape.repair(member, &path, notes) {
            Ok(repaired) if repaired == *member => {}
            Ok(repaired) => members.set(*key, repaired),
            Err(why) if *need == Optional || *need == Essential && *member == Json::NULL => {
                members.remove(key);
                notes.push(format!("left out `{key}`, because {why}"));
            }
            Err(why) => return Err(why),
        }
    }
    Ok(if members == original { value.clone() } else { members.into() })
}

/// One item in place of a list stands for a list of it.
fn repair_list(
    item: &Shape,
    value: &Json,
    path: &str,
    notes: &mut Vec<String>,
) -> Result<Json, String> {
    let original = value.items();
    let items = original.clone().unwrap_or_else(|| {
        notes.push(format!("rewrote `{path}` as a list"));
        // Lua writes an empty list as an object.
        let is_empty = value.object().is_some_and(|members| members.is_empty());
        if is_empty { Vec::new() } else { vec![value.clone()] }
    });
    let repair = |(index, value)| item.repair(value, &format!("{path}[{index}]"), notes);
    let repaired = items.iter().enumerate().map(repair).collect::<Result<Vec<_>, _>>()?;
    Ok(if original.as_ref() == Some(&repaired) { value.clone() } else { Json::array(&repaired) })
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

/// The TypeScript SDK takes only one spelling of a time.
fn time(value: &Json) -> Option<Json> {
    let strict = regex!(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):\d\d)$");
    let text = value.text()?;
    let respelled = text.parse::<jiff::Timestamp>().ok()?.to_string();
    if strict.is_match(&text) {
        return Some(value.clone());
    }
    strict.is_match(&respelled).then(|| Json::string(&respelled))
}
