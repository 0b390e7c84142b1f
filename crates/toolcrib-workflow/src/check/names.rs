//! Finds the names that code and conditions use and nothing defines, such as that of a field which
//! has been removed.

use super::script::{Script, Scripts};
use super::wiring::{Link, Wiring};
use crate::fault::{Fault, FaultKind};
use crate::model::Field;

/// What the runtime hands to a node's code, unless an input has the same name.
pub(crate) const INJECTED: [&str; 4] = ["console", "fetch", "secrets", "tools"];
/// The engine's lower-case globals. Any name that starts with a capital is assumed to be a global,
/// since few fields do.
const GLOBALS: &str = "arguments atob btoa clearTimeout decodeURI decodeURIComponent encodeURI \
    encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt performance \
    queueMicrotask setTimeout undefined unescape";

pub(crate) fn check(wiring: &Wiring<'_>, scripts: &Scripts<'_>, warnings: &mut Vec<Fault>) {
    let warning = |line, message| Fault::new(FaultKind::UnknownName, message).line(line);
    for step in &wiring.steps {
        let node = step.node;
        let is_bound = |name: &str| name == "input" || INJECTED.contains(&name) || node.binds(name);
        if let Some(script) = scripts.code.get(node.id.as_str()) {
            warnings.extend(unknown(script, scripts, is_bound).map(|(name, line)| {
                let message = match node.input(name).map(Field::name_in_code) {
                    Some(own) => format!("the input `{name}` goes by `{own}` in this code"),
                    None => format!("`{name}` is not an input, and is not declared"),
                };
                warning(line, message).node(&node.id).field("code")
            }));
        }
        for link in &step.links {
            warnings.extend(unknown_in_condition(link, scripts).map(|(name, line)| {
                warning(line, not_an_output(name, link)).edge(link.edge).field("condition")
            }));
        }
    }
}

/// Why a condition throws whatever the outputs are, if the first thing that it reads is unknown.
pub(super) fn certain_error(link: &Link<'_>, scripts: &Scripts<'_>) -> Option<String> {
    let is_opening = |letter: char| letter.is_whitespace() || "!(".contains(letter);
    let ends_name = |letter: char| !letter.is_alphanumeric() && !"_$".contains(letter);
    let first = link.edge.condition()?.trim_start_matches(is_opening).split(ends_name).next()?;
    let is_unknown = unknown_in_condition(link, scripts).any(|(name, _)| name == first);
    is_unknown.then(|| not_an_output(first, link))
}

fn not_an_output(name: &str, link: &Link<'_>) -> String {
    format!("`{name}` is not an output of {:?}", link.source.title())
}

fn unknown_in_condition<'a>(
    link: &'a Link<'_>,
    scripts: &'a Scripts<'_>,
) -> impl Iterator<Item = (&'a str, usize)> {
    let is_bound = |name: &str| name == "output" || link.source.output(name).is_some();
    let script = scripts.conditions.get(link.edge.id.as_str());
    script.into_iter().flat_map(move |script| unknown(script, scripts, is_bound))
}

/// The undefined names in `script`, each with its line.
fn unknown<'a>(
    script: &'a Script<'_>,
    all: &Scripts<'_>,
    is_bound: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (&'a str, usize)> {
    let may_add_globals = all.code.values().any(|code| code.free.contains_key("globalThis"));
    let is_global = move |name: &str| {
        may_add_globals
            || name.starts_with(char::is_uppercase)
            || GLOBALS.split_whitespace().any(|global| global == name)
    };
    let names = script.free.iter().map(|(name, line)| (name.as_str(), *line));
    names.filter(move |(name, _)| !is_bound(name) && !is_global(name))
}
