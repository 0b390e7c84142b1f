//! What is known about a well-known server, whatever it says of itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use toolcrib_json::Json;
use url::Url;

use crate::sql::check_select;
use crate::{Effect, fold};

/// One file of `toolcrib-state/profiles`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub title: String,
    /// The releases whose lists or source it was checked against.
    pub checked: String,
    pub npm: Vec<String>,
    pub pypi: Vec<String>,
    /// For `python -m`.
    pub modules: Vec<String>,
    /// The executables that its packages install.
    pub programs: Vec<String>,
    /// Container images, without a tag.
    pub images: Vec<String>,
    pub urls: Vec<String>,
    /// Whether it uses no state, roots or working folder, so that sessions can share it.
    pub stateless: bool,
    /// Whether no argument can send it to a host.
    pub closed_world: bool,
    /// The arguments that are paths on the server's machine.
    pub paths: Vec<String>,
    /// The argument from which the other paths start.
    pub relative_to: Option<String>,
    /// Whether relative paths can start from the first root, or else the first folder in its arguments.
    pub starts_in_allowed_folder: bool,
    /// The arguments that make a read write a file.
    pub outputs: Vec<String>,
    /// The arguments that a browser opens.
    pub pages: Vec<String>,
    /// The optional arguments that hold code.
    pub scripts: Vec<String>,
    /// The arguments that some release passes to a program, which may take one for an option.
    pub operands: Vec<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Writes that are hard to take back. No approval of a whole source or folder covers them.
    pub destructive: Vec<String>,
    pub execute: Vec<String>,
    /// The tools that run SQL in a read-only transaction, with the argument that holds it.
    pub selects: BTreeMap<String, String>,
    /// The tools that are reads if the server is started with a flag.
    pub read_with: BTreeMap<String, Vec<String>>,
}

/// The effect of one call, where its arguments give it another than its tool has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallEffect {
    pub effect: Effect,
    pub cause: String,
}

impl Profile {
    /// As it holds for a server that is started with `args`. Of a repeated flag, the last counts.
    #[must_use]
    pub fn started_with(mut self, args: &[String]) -> Self {
        for (flag, tools) in std::mem::take(&mut self.read_with) {
            let name = flag.split('=').next().unwrap_or_default();
            let last = args.iter().rposition(|arg| arg.split('=').next() == Some(name));
            let given = last.and_then(|at| args.get(at..)).unwrap_or_default();
            if given.first() == Some(&flag)
                || given.get(..2).is_some_and(|two| two.join("=") == flag)
            {
                for list in [&mut self.write, &mut self.destructive, &mut self.execute] {
                    list.retain(|tool| !tools.contains(tool));
                }
                self.read.extend(tools);
            }
        }
        self
    }

    pub fn effect_of(&self, tool: &str) -> Effect {
        let lists = [
            (&self.execute, Effect::Execute),
            (&self.destructive, Effect::Write),
            (&self.write, Effect::Write),
            (&self.read, Effect::Read),
        ];
        let found = lists.into_iter().find(|(tools, _)| tools.iter().any(|known| known == tool));
        found.map_or(Effect::Unknown, |(_, effect)| effect)
    }

    /// The most that these arguments make any of its tools do.
    pub fn effect_of_arguments(&self, arguments: &Json) -> Option<CallEffect> {
        let effect = |effect, cause| Some(CallEffect { effect, cause });
        if let Some(name) = self.scripts.iter().find(|name| has_value(arguments, name)) {
            return effect(Effect::Execute, format!("`{name}` holds code"));
        }
        let operands = texts_under(arguments, &self.operands);
        if let Some((name, _)) = operands.iter().find(|(_, text)| text.trim().starts_with('-')) {
            return effect(Effect::Execute, format!("`{name}` could be taken for an option"));
        }
        let is_page = |text: &str| match Url::parse(text) {
            Ok(url) => {
                matches!(url.scheme(), "http" | "https")
                    || text == "about:blank"
                    // `localhost:3000` parses as a scheme and a path.
                    || url.scheme() == "localhost"
            }
            Err(_) => !text.contains(':') || text.starts_with(|c: char| c.is_ascii_digit()),
        };
        let pages = texts_under(arguments, &self.pages);
        if let Some((name, _)) = pages.iter().find(|(_, text)| !is_page(text)) {
            return effect(
                Effect::Execute,
                format!("`{name}` is no web address, and can run code"),
            );
        }
        let (name, _) = texts_under(arguments, &self.outputs).into_iter().next()?;
        effect(Effect::Write, format!("`{name}` names a file to write"))
    }

    /// For a tool in `selects`, whether the server's read-only transaction confines the call.
    pub fn check_select(&self, tool: &str, arguments: &Json) -> Option<Result<(), String>> {
        let (name, members) = (self.selects.get(tool)?, arguments.object()?);
        let is_alone = members.iter().filter(|(key, _)| fold(key) == fold(name)).count() == 1;
        members.text(name).filter(|_| is_alone).map(|sql| check_select(&sql))
    }
}

/// The strings under any of `names`, at any depth and in any case, each with its name. Empty ones
/// are left out, since models send them for arguments that they do not use.
pub fn texts_under<'a>(arguments: &Json, names: &'a [String]) -> Vec<(&'a str, String)> {
    if names.is_empty() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for scalar in arguments.scalars().filter(|scalar| scalar.is_text() && !scalar.is_key()) {
        let label = scalar.label();
        if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(&label)) {
            let text = scalar.text();
            // Python's SDK parses a string where it wants a list.
            let embedded = Json::embedded(&text);
            let items = embedded.iter().flat_map(Json::scalars).map(|item| item.text());
            let texts = items.chain([text.clone()]).filter(|text| !text.is_empty());
            found.extend(texts.map(|text| (name.as_str(), text.into_owned())));
        }
    }
    found
}

/// Whether an argument of this name, at any depth, is more than null or empty.
fn has_value(arguments: &Json, name: &str) -> bool {
    let mut values = arguments.scalars().filter(|scalar| scalar.label().eq_ignore_ascii_case(name));
    values.any(|scalar| !scalar.text().is_empty() && (scalar.is_text() || scalar.text() != "null"))
}
