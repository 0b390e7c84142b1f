//! What importing some configs would add to a home. An import only ever adds, so that it can be
//! repeated, and so that it never undoes what was changed in toolcrib since.

use indexmap::IndexMap;
use toolcrib_engine::credentials;
use toolcrib_policy::{Rule, RuleSpec, ToolId, ToolsetEntry};
use toolcrib_state::config::{SourceSpec, check_source_name};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::disabled::{self, Filter};
use super::entry::Entry;
use super::references::Need;
use super::{App, ConfigFile, Fate, Holdings, Server, Verdict, placeholders, toolset_name};

/// Leaves room for a suffix, and for tools' own names in advertised ones.
const LONGEST_STEM: usize = 32;

pub struct Plan {
    pub holdings: Holdings,
    pub sources: IndexMap<String, SourceSpec>,
    /// Of each new source, in every entry for it.
    filters: IndexMap<String, Vec<Filter>>,
    /// The entries that each app's toolset lacks.
    pub grants: Vec<(Option<App>, Vec<ToolsetEntry>)>,
    pub servers: Vec<Verdict>,
}

impl Plan {
    pub fn new(holdings: Holdings) -> Self {
        let (sources, filters, grants, servers) = Default::default();
        Self { holdings, sources, filters, grants, servers }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.grants.is_empty()
    }

    /// They keep the tools that no app has on off for every client, whatever it is granted.
    pub fn rules(&self) -> Vec<RuleSpec> {
        let rules =
            self.filters.iter().flat_map(|(source, filters)| disabled::rules(source, filters));
        rules.filter(|rule| !self.holdings.config.spec.rules.contains(rule)).collect()
    }

    pub fn include(&mut self, file: &ConfigFile, server: &Server) {
        let placed = server.entry.as_ref().map_err(String::clone).and_then(|entry| {
            let (fate, source) = self.place(file.app, server, entry)?;
            if fate != Fate::Present {
                self.filter(&source, entry)?;
                let fresh = || SourceSpec { enabled: Some(false), ..entry.spec.clone() };
                let spec = self.sources.entry(source.clone()).or_insert_with(fresh);
                // It is on if any of its entries is.
                spec.enabled = spec.enabled.filter(|_| entry.is_disabled);
            }
            self.grant(file.app, &source, entry);
            Ok((fate, self.notes(file.app, server, entry, &source), Some(source)))
        });
        let (fate, notes, source) = placed.unwrap_or_else(|why| (Fate::Skipped, vec![why], None));
        let (mut inputs, mut missing_secrets) = (Vec::new(), Vec::new());
        for need in server.entry.iter().flat_map(|entry| &entry.needs) {
            match (need, fate == Fate::Skipped) {
                (Need::Input(id), true) => inputs.push(id.clone()),
                (Need::Secret(name), false) if !self.holdings.has_secret(name) => {
                    missing_secrets.push(name.clone());
                }
                _ => {}
            }
        }
        let (file, name) = ((!file.is_pasted()).then(|| file.path.clone()), server.name.clone());
        self.servers.push(Verdict { file, name, fate, source, notes, inputs, missing_secrets });
    }

    /// Takes out a new source that was refused. Gives the rules that were for it.
    pub(crate) fn withdraw(&mut self, source: &str, cause: &str) -> Vec<RuleSpec> {
        let mut rules = self.rules();
        self.sources.shift_remove(source);
        self.filters.shift_remove(source);
        self.grants.retain_mut(|(_, entries)| {
            entries.retain(|entry| entry.tool_id.split('.').next() != Some(source));
            !entries.is_empty()
        });
        for server in self.servers.iter_mut().filter(|it| it.source.as_deref() == Some(source)) {
            (server.fate, server.source, server.notes) = (Fate::Skipped, None, vec![cause.into()]);
            server.missing_secrets.clear();
        }
        let kept = self.rules();
        rules.retain(|rule| !kept.contains(rule));
        rules
    }

    /// Finds the source for `entry`, or a name for a new one.
    fn place(
        &self,
        app: Option<App>,
        server: &Server,
        entry: &Entry,
    ) -> Result<(Fate, String), String> {
        let holdings = &self.holdings;
        if holdings.is_gateway(&entry.spec) {
            return Err("it is this gateway".to_owned());
        }
        if let Some(source) = holdings.source_of(server) {
            return Ok((Fate::Present, source.to_owned()));
        }
        let inputs: Vec<_> = entry.open_inputs().collect();
        if !inputs.is_empty() {
            return Err(format!("it needs what the app asked you for: {}", inputs.join(", ")));
        }
        let identity = holdings.identity(&entry.spec);
        let twin = self.sources.iter().find(|(_, it)| holdings.identity(it) == identity);
        if let Some((source, _)) = twin {
            return Ok((Fate::Merged, source.clone()));
        }

        let stem = slug(server.rename.as_ref().unwrap_or(&server.name));
        let folder = server.project.as_deref().and_then(std::path::Path::file_name);
        let origin = folder.map(|it| slug(&it.to_string_lossy())).or(app.map(|it| it.id().into()));
        let qualified = origin.map(|origin| format!("{stem}-{origin:.24}"));
        let numbered = (2..u32::MAX).map(|number| format!("{stem}-{number}"));
        for name in [stem.clone()].into_iter().chain(qualified).chain(numbered) {
            let exists = holdings.config.spec.sources.contains_key(&name);
            if exists && folder.is_none() && app.is_some_and(|it| holdings.came_from(&name, it)) {
                return Err(format!(
                    "it or the source `{name}` has changed since its import; \
                     to import it afresh, first remove that source"
                ));
            }
            if !exists && !self.sources.contains_key(&name) && check_source_name(&name).is_ok() {
                return Ok((Fate::Added, name));
            }
        }
        Err("no name is free for it".to_owned())
    }

    /// A rule that the config would refuse must cost only its own entry, and not the whole import.
    fn filter(&mut self, source: &str, entry: &Entry) -> Result<(), String> {
        let mut filters = self.filters.get(source).cloned().unwrap_or_default();
        filters.push(Filter::of(entry));
        if disabled::rules(source, &filters).into_iter().any(|it| Rule::compile(1, it).is_err()) {
            return Err("its list of enabled tools does not fit into a rule; \
                        add it without that list, and put those tools into a toolset"
                .to_owned());
        }
        self.filters.insert(source.to_owned(), filters);
        Ok(())
    }

    fn grant(&mut self, app: Option<App>, source: &str, entry: &Entry) {
        let stand_ins = [ToolId::PROMPTS, ToolId::RESOURCES].map(str::to_owned);
        let named = entry.only_tools.as_ref().map(|only| [only, &stand_ins[..]].concat());
        let named = named.unwrap_or_else(|| vec!["*".to_owned()]);
        let offered = named.iter();
        let offered = offered.filter(|tool| !entry.disabled_tools.contains(tool));
        let tools = offered.map(|tool| (tool, !entry.is_disabled));
        let held = self.holdings.toolset(app).map_or(&[][..], |set| &set.tools);
        for (tool, enabled) in tools.chain(entry.disabled_tools.iter().map(|tool| (tool, false))) {
            let tool_id = format!("{source}.{tool}");
            if held.iter().any(|it| it.tool_id == tool_id) {
                continue;
            }
            let wanted = ToolsetEntry::new(tool_id, enabled);
            let Some((_, entries)) = self.grants.iter_mut().find(|(of, _)| *of == app) else {
                self.grants.push((app, vec![wanted]));
                continue;
            };
            match entries.iter_mut().find(|it| it.tool_id == wanted.tool_id) {
                Some(earlier) => earlier.enabled |= enabled,
                None => entries.push(wanted),
            }
        }
    }

    fn notes(&self, app: Option<App>, server: &Server, entry: &Entry, source: &str) -> Vec<String> {
        let existing = self.holdings.config.spec.sources.get(source);
        let is_off = existing.is_some_and(|it| it.enabled == Some(false));
        let mut notes = Vec::new();
        if entry.is_disabled {
            notes.push("disabled".to_owned());
        } else if is_off {
            notes.push("its source is disabled, and stays so".to_owned());
        }
        let listed = |what: &str, names: &[String]| format!("{what}: {}", names.join(", "));
        // Only a new source gets rules, so the tools of another are off for fewer clients.
        let is_blocked = |tool: &String| self.holdings.was_disabled(&format!("{source}.{tool}"));
        let scope = existing.map(|_| format!(" in the toolset `{}`", toolset_name(app)));
        let scope = scope.unwrap_or_default();
        let only = entry.only_tools.as_ref();
        notes.extend(only.map(|it| listed(&format!("off{scope} are all tools but"), it)));
        let (off, off_in_toolset) = entry
            .disabled_tools
            .iter()
            .cloned()
            .partition(|it| existing.is_none() || is_blocked(it));
        let if_new = |names| if existing.is_none() { names } else { Vec::new() };
        for (what, names) in [
            ("off", off),
            (&format!("off{scope} only"), off_in_toolset),
            ("left out", entry.left_out.clone()),
            ("kept as secrets", if_new(credentials::names_in_settings(&entry.spec))),
            ("looks like a placeholder", if_new(placeholders::places_in(&entry.spec))),
        ] {
            notes.extend((!names.is_empty()).then(|| listed(what, &names)));
        }
        notes.extend(entry.needs.iter().filter_map(|need| self.holdings.remark(need)));
        notes.extend(server.project.as_ref().map(|it| format!("was only for {}", it.display())));
        notes
    }
}

/// The nearest thing to `name` that a source can be called.
pub(super) fn slug(name: &str) -> String {
    let plain: String = name.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let words = plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if joined.is_empty() { "server".to_owned() } else { format!("{joined:.LONGEST_STEM$}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_imported_name_keeps_32_characters() {
        for size in [32, 33] {
            assert_eq!(slug(&"x".repeat(size)), "x".repeat(32));
        }
    }
}
