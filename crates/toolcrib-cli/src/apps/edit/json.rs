//! Splices properties into and out of JSON text, changing no other byte except a comma. A syntax
//! tree would reformat what it reinserts, and these edits must be exactly reversible.
//!
//! `at` names an object by the keys that lead to it. Each edit returns `None` if it is missing.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_state::config::jsonc::to_plain;

const SEED: &str = "{}\n";
/// Used when the text has no final line break, since its last line can be a comment.
const SEED_BELOW: &str = "\n{}";

/// A property that was cut out, and where it stood.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::apps) struct RemovedProperty {
    /// The property before it.
    after: Option<String>,
    /// The comments between the two, which stay in the file.
    lead: String,
    /// From the line break before its name to the end of its value.
    text: String,
    had_trailing_comma: bool,
    /// The rest of its last line.
    remark: String,
}

impl RemovedProperty {
    pub(super) fn value(&self) -> Option<Value> {
        let alone: Value = serde_json::from_str(&to_plain(&format!("{{{}}}", self.text))).ok()?;
        alone.as_object()?.values().next().cloned()
    }
}

struct Object {
    /// Between the braces.
    inside: Range<usize>,
    /// Where the line of the opening brace ends, if no property follows on it.
    first_line_end: usize,
    properties: Vec<Property>,
}

struct Property {
    name: String,
    start: usize,
    value: Range<usize>,
    comma: Option<usize>,
    /// After its comma, and after a comment that ends that line.
    end: usize,
}

impl Object {
    fn find(text: &str, at: &[String]) -> Option<Self> {
        let parsed = parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
        let root = parsed.ok()?.value?;
        let object = at.iter().try_fold(root.as_object()?, |object, key| object.get_object(key))?;
        let inside = object.range.start + 1..object.range.end - 1;
        let limits =
            object.properties.iter().skip(1).map(|next| next.range.start).chain([inside.end]);
        let properties = object.properties.iter().zip(limits).map(|(property, limit)| {
            let value = property.value.start()..property.value.end();
            let comma = to_plain(text.get(value.end..limit)?).find(',').map(|at| value.end + at);
            let end = line_end(text, comma.map_or(value.end, |comma| comma + 1));
            let name = property.name.as_str().to_owned();
            Some(Property { name, start: property.range.start, value, comma, end })
        });
        let properties = properties.collect::<Option<_>>()?;
        Some(Self { first_line_end: line_end(text, inside.start), inside, properties })
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.properties.iter().position(|property| property.name == name)
    }

    /// The white space between the braces, if there is nothing else.
    fn padding<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.get(self.inside.clone()).filter(|inside| inside.trim().is_empty())
    }
}

pub(super) fn is_blank(text: &str) -> bool {
    to_plain(text).trim().is_empty()
}

/// Appends an empty object to blank text.
pub(super) fn seed(text: &mut String) {
    text.push_str(if text.is_empty() || text.ends_with('\n') { SEED } else { SEED_BELOW });
}

/// The inverse of [`seed`], if the object is still all there is.
pub(super) fn unseed(text: &mut String) {
    let before =
        text.strip_suffix(SEED).or(text.strip_suffix(SEED_BELOW)).filter(|rest| is_blank(rest));
    text.truncate(before.map_or(text.len(), str::len));
}

/// Makes `name` the first property. Also returns the white space of an object that was empty.
pub(super) fn add(
    text: &str,
    at: &[String],
    name: &str,
    value: &Value,
) -> Option<(String, Option<String>)> {
    let (object, layout) = (Object::find(text, at)?, Layout::of(text, at));
    let property = format!("{}\"{name}\": {}", layout.line(1), layout.render(value));
    if let Some(padding) = object.padding(text) {
        let filled = splice(text, object.inside, &(property + &layout.line(0)))?;
        return Some((filled, Some(padding.to_owned())));
    }
    let comma = if object.properties.is_empty() { "" } else { "," };
    Some((splice(text, object.first_line_end..object.first_line_end, &(property + comma))?, None))
}

/// The inverse of [`add`].
pub(super) fn undo_add(
    text: &str,
    at: &[String],
    name: &str,
    padding: Option<&str>,
) -> Option<String> {
    let (text, _) = cut(text, at, name)?;
    let object = Object::find(&text, at)?;
    match padding.filter(|_| object.padding(&text).is_some()) {
        Some(padding) => splice(&text, object.inside, padding),
        None => Some(text),
    }
}

pub(super) fn replace(text: &str, at: &[String], name: &str, value: &Value) -> Option<String> {
    let old =
        Object::find(text, at)?.properties.into_iter().find(|property| property.name == name)?;
    splice(text, old.value, &Layout::of(text, at).render(value))
}

pub(super) fn cut(text: &str, at: &[String], name: &str) -> Option<(String, RemovedProperty)> {
    let object = Object::find(text, at)?;
    let (before, rest) = object.properties.split_at(object.position(name)?);
    let (previous, (property, following)) = (before.last(), rest.split_first()?);
    let from = previous.map_or(object.first_line_end, |previous| previous.end);
    let lead = text.get(from..property.start)?.trim_end_matches([' ', '\t']);
    let lead = lead.strip_suffix("\r\n").or(lead.strip_suffix('\n')).unwrap_or(lead);
    let start = from + lead.len();
    let removed = RemovedProperty {
        after: previous.map(|previous| previous.name.clone()),
        lead: lead.to_owned(),
        text: text.get(start..property.value.end)?.to_owned(),
        had_trailing_comma: following.is_empty() && property.comma.is_some(),
        remark: match property.comma {
            Some(at) => {
                [text.get(property.value.end..at)?, text.get(at + 1..property.end)?].concat()
            }
            None => text.get(property.value.end..property.end)?.to_owned(),
        },
    };
    let text = splice(text, start..property.end, "")?;
    match previous.and_then(|previous| previous.comma).filter(|_| property.comma.is_none()) {
        Some(comma) => Some((splice(&text, comma..comma + 1, "")?, removed)),
        None => Some((text, removed)),
    }
}

/// The inverse of [`cut`]. If the property before it has gone, it becomes the first.
pub(super) fn paste(text: &str, at: &[String], removed: &RemovedProperty) -> Option<String> {
    let object = Object::find(text, at)?;
    let index = removed.after.as_deref().and_then(|name| object.position(name));
    let (before, following) = object.properties.split_at(index.map_or(0, |index| index + 1));
    let previous = before.last();
    let mut place = previous.map_or(object.first_line_end, |previous| previous.end);
    if text.get(place..)?.starts_with(&removed.lead) {
        place += removed.lead.len();
    }
    let comma = if removed.had_trailing_comma || !following.is_empty() { "," } else { "" };
    // Add a line break if the restored `//` comment would swallow text that now follows it.
    let is_exposed = removed.remark.contains("//") && !text.get(place..)?.starts_with(['\r', '\n']);
    let guard = if is_exposed { Layout::of(text, at).line(0) } else { String::new() };
    let property = [&removed.text, comma, &removed.remark, &guard].concat();
    let text = splice(text, place..place, &property)?;
    match previous.filter(|previous| previous.comma.is_none()) {
        Some(previous) => splice(&text, previous.value.end..previous.value.end, ","),
        None => Some(text),
    }
}

/// How the file breaks and indents its lines, at the depth of one object.
struct Layout<'a> {
    newline: &'a str,
    indent: &'a str,
    depth: usize,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str, at: &[String]) -> Self {
        let indent = |line: &'a str| line.split_once('"').map(|(before, _)| before);
        let is_indent = |text: &&str| !text.is_empty() && text.trim_matches([' ', '\t']).is_empty();
        let mut indents = text.split(['\r', '\n']).filter_map(indent);
        Self {
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
            indent: indents.find(is_indent).unwrap_or("  "),
            depth: at.len(),
        }
    }

    /// The start of a line, `deeper` levels inside the object's braces.
    fn line(&self, deeper: usize) -> String {
        format!("{}{}", self.newline, self.indent.repeat(self.depth + deeper))
    }

    fn render(&self, value: &Value) -> String {
        let pretty = format!("{value:#}");
        let lines = pretty.lines().map(|line| {
            let content = line.trim_start();
            self.line(1 + (line.len() - content.len()) / 2) + content
        });
        lines.collect::<String>().trim_start().to_owned()
    }
}

/// The end of the line, if only comments and spaces follow `from` on it. Else `from`.
fn line_end(text: &str, from: usize) -> usize {
    let rest = text.get(from..).and_then(|rest| rest.split(['\r', '\n']).next());
    from + rest.filter(|rest| is_blank(rest)).map_or(0, str::len)
}

fn splice(text: &str, range: Range<usize>, with: &str) -> Option<String> {
    Some([text.get(..range.start)?, with, text.get(range.end..)?].concat())
}
