//! Shapes that miss. With a typo in `fixed`, the caller would still choose that argument.

use std::collections::BTreeSet;
use std::sync::Arc;

use toolcrib_engine::{Fixed, Problem, SourceSettings, Tool, argument_names};
use toolcrib_json::Kind;

/// Each with the keys of its place in the source.
pub(super) fn find<'a>(
    settings: &'a SourceSettings,
    tools: &[Arc<Tool>],
) -> Vec<(Vec<&'a str>, Problem)> {
    let mut found = Vec::new();
    if tools.is_empty() {
        return found;
    }
    let warning = |text: String| Problem::warning(format!("source `{}` {text}", settings.name));
    let names = || tools.iter().map(|tool| tool.id().name());
    let unknown_argument = |owner: &str, name: &str, tools: &[Arc<Tool>]| {
        let known: BTreeSet<_> =
            tools.iter().flat_map(|tool| argument_names(&tool.unshaped)).collect();
        let problem = warning(format!("fixes `{name}`, which is no argument of {owner}"));
        (!known.contains(name)).then(|| problem.suggest(name, known.iter().map(String::as_str)))
    };
    for fixed in &settings.fixed {
        let problem = unknown_argument("its tools", &fixed.name, tools);
        found.extend(problem.map(|problem| (vec!["fixed", &fixed.name], problem)));
    }
    for tool in tools {
        for fixed in &tool.shape.fixed {
            let Some(wanted) = other_type(tool, fixed) else { continue };
            let (own, name) = (tool.id().name(), &fixed.name);
            let problem = warning(format!(
                "fixes `{name}` to a value that is not of type {wanted}, as `{own}` needs"
            ));
            found.push((vec![], problem));
        }
    }
    for (own, shape) in &settings.shapes {
        let Some(tool) = tools.iter().find(|tool| tool.id().name() == own) else {
            let problem = warning(format!("has no tool `{own}`, named in `tools`"));
            found.push((vec!["tools", own], problem.suggest(own, names())));
            continue;
        };
        for fixed in &shape.fixed {
            let problem =
                unknown_argument(&format!("`{own}`"), &fixed.name, std::slice::from_ref(tool));
            found
                .extend(problem.map(|problem| (vec!["tools", own, "fixed", &fixed.name], problem)));
        }
        let is_twin = |other: &&Arc<Tool>| {
            other.shape.name.is_none() && shape.name.as_deref() == Some(other.id().name())
        };
        if let Some(twin) = tools.iter().find(is_twin) {
            let problem =
                warning(format!("gives `{own}` the name of {}, so both get a suffix", twin.id()));
            found.push((vec!["tools", own, "name"], problem));
        }
    }
    found
}

/// The one type that the tool's schema gives this argument, if the value has another.
fn other_type(tool: &Tool, fixed: &Fixed) -> Option<String> {
    let schema = tool.unshaped.get("inputSchema")?.get("properties")?.get(&fixed.name)?;
    let wanted: String = schema.get("type")?.to().ok()?;
    let fits = match fixed.shown.kind() {
        Kind::Number => {
            wanted == "number" || (wanted == "integer" && !fixed.shown.as_str().contains('.'))
        }
        Kind::String => wanted == "string",
        Kind::Boolean => wanted == "boolean",
        Kind::Array => wanted == "array",
        Kind::Object => wanted == "object",
        Kind::Null => true,
    };
    (!fits).then_some(wanted)
}
