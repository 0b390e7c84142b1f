//! What importing some configs would add to a home. An import only ever adds, so that it can be
//! repeated, and so that it never undoes what was changed in toolcrib since.

use indexmap::IndexMap;
use toolcrib_engine::credentials;
use toolcrib_policy::{Rule, RuleSpec, ToolId, ToolsetEntry};
use toolcrib_state::config::{SourceSpec, check_source_name};

use super::disabled::{self, Filter};
use super::entry::Entry;
use super::names::slug;
use super::report::{Disposition, Requirement, ServerReport};
use super::{App, Baseline, ConfigFile, Server, placeholders, toolset_name};

pub struct Plan {
    pub baseline: Baseline,
    pub sources: IndexMap<String, SourceSpec>,
    /// For each new source, the tool filter of every entry that maps to it.
    filters: IndexMap<String, Vec<Filter>>,
    /// The entries that each app's toolset lacks.
    pub grants: Vec<(Option<App>, Vec<ToolsetEntry>)>,
    pub servers: Vec<ServerReport>,
}

impl Plan {
    pub fn new(baseline: Baseline) -> Self {
        let (sources, filters, grants, servers) = Default::default();
        Self { baseline, sources, filters, grants, servers }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.grants.is_empty()
    }

    /// The rules that block, for every client, the tools that are disabled in all apps.
    pub fn rules(&self) -> Vec<RuleSpec> {
        let rules =
            self.filters.iter().flat_map(|(source, filters)| disabled::rules(source, filters));
        // The reason is the user's to reword.
        let bare = |rule: &RuleSpec| RuleSpec { reason: None, ..rule.clone() };
        let existing: Vec<_> = self.baseline.config.spec.rules.iter().map(bare).collect();
        rules.filter(|rule| !existing.contains(&bare(rule))).collect()
    }

    pub fn include(&mut self, file: &ConfigFile, server: &Server) {
        let placed = server.entry.as_ref().map_err(String::clone).and_then(|entry| {
            let (fate, source) = self.find_source(file.app, server, entry)?;
            if fate != Disposition::Present {
                self.filter(&source, entry)?;
                let fresh = || SourceSpec { enabled: Some(false), ..entry.spec.clone() };
                let spec = self.sources.entry(source.clone()).or_insert_with(fresh);
                // It is on if any of its entries is.
                spec.enabled = spec.enabled.filter(|_| entry.is_disabled);
            }
            self.grant(file.app, &source, entry);
            Ok((fate, self.notes(file.app, server, entry, &source), Some(source)))
        });
        let (fate, notes, source) =
            placed.unwrap_or_else(|why| (Disposition::Skipped, vec![why], None));
        let mut inputs = Vec::new();
        let mut missing_secrets = Vec::new();
        for requirement in server.entry.iter().flat_map(|entry| &entry.requirements) {
            match (requirement, fate == Disposition::Skipped) {
                (Requirement::Input(id), true) => inputs.push(id.clone()),
                (Requirement::Secret(name), false) if !self.baseline.has_secret(name) => {
                    missing_secrets.push(name.clone());
                }
                _ => {}
            }
        }
        let file = (!file.is_pasted()).then(|| file.path.clone());
        let name = server.name.clone();
        self.servers.push(ServerReport {
            file,
            name,
            fate,
            source,
            notes,
            inputs,
            missing_secrets,
        });
    }

    /// Removes a new source that was refused, and returns the rules that were planned for it.
    pub(crate) fn withdraw(&mut self, source: &str, cause: &str) -> Vec<RuleSpec> {
        let mut rules = self.rules();
        self.sources.shift_remove(source);
        self.filters.shift_remove(source);
        self.grants.retain_mut(|(_, entries)| {
            entries.retain(|entry| entry.tool_id.split('.').next() != Some(source));
            !entries.is_empty()
        });
        for server in
            self.servers.iter_mut().filter(|server| server.source.as_deref() == Some(source))
        {
            (server.fate, server.source, server.notes) =
                (Disposition::Skipped, None, vec![cause.into()]);
            server.missing_secrets.clear();
        }
        let kept = self.rules();
        rules.retain(|rule| !kept.contains(rule));
        rules
    }

    /// Finds the source for `entry`, or a name for a new one.
    fn find_source(
        &self,
        app: Option<App>,
        server: &Server,
        entry: &Entry,
    ) -> Result<(Disposition, String), String> {
        let baseline = &self.baseline;
        if baseline.is_gateway(&entry.spec) {
            return Err("it is this gateway".to_owned());
        }
        if let Some(source) = baseline.source_of(server) {
            return Ok((Disposition::Present, source.to_owned()));
        }
        let inputs: Vec<_> = entry.missing_inputs().collect();
        if !inputs.is_empty() {
            return Err(format!("it needs what the app asked you for: {}", inputs.join(", ")));
        }
        let identity = baseline.identity(&entry.spec);
        let duplicate = self.sources.iter().find(|(_, spec)| baseline.identity(spec) == identity);
        if let Some((source, _)) = duplicate {
            return Ok((Disposition::Merged, source.clone()));
        }

        let stem = slug(server.rename.as_ref().unwrap_or(&server.name));
        let folder = server.project.as_deref().and_then(std::path::Path::file_name);
        let origin =
            folder.map(|name| slug(&name.to_string_lossy())).or(app.map(|app| app.id().into()));
        let qualified = origin.map(|origin| format!("{stem}-{origin:.24}"));
        let numbered = (2..u32::MAX).map(|number| format!("{stem}-{number}"));
        for name in [stem.clone()].into_iter().chain(qualified).chain(numbered) {
            let exists = baseline.config.spec.sources.contains_key(&name);
            if exists && folder.is_none() && app.is_some_and(|app| baseline.came_from(&name, app)) {
                return Err(format!(
                    "it or the source `{name}` has changed since its import; \
                     to import it afresh, first remove that source"
                ));
            }
            if !exists && !self.sources.contains_key(&name) && check_source_name(&name).is_ok() {
                return Ok((Disposition::Added, name));
            }
        }
        Err("no name is free for it".to_owned())
    }

    /// Adds the entry's tool filter. If its rule would not compile, only this entry is skipped.
    fn filter(&mut self, source: &str, entry: &Entry) -> Result<(), String> {
        let mut filters = self.filters.get(source).cloned().unwrap_or_default();
        filters.push(entry.tools.clone());
        if disabled::rules(source, &filters).into_iter().any(|rule| Rule::compile(1, rule).is_err())
        {
            return Err("its list of enabled tools does not fit into a rule; \
                        add it without that list, and put those tools into a toolset"
                .to_owned());
        }
        self.filters.insert(source.to_owned(), filters);
        Ok(())
    }

    fn grant(&mut self, app: Option<App>, source: &str, entry: &Entry) {
        let stand_ins = [ToolId::PROMPTS, ToolId::RESOURCES].map(str::to_owned);
        let named = entry.tools.only.as_ref().map(|only| [only, &stand_ins[..]].concat());
        let named = named.unwrap_or_else(|| vec!["*".to_owned()]);
        let offered = named.iter().filter(|tool| !entry.tools.except.contains(tool));
        let tools = offered.map(|tool| (tool, !entry.is_disabled));
        let existing = self.baseline.toolset(app).map_or(&[][..], |set| &set.tools);
        for (tool, enabled) in tools.chain(entry.tools.except.iter().map(|tool| (tool, false))) {
            let tool_id = format!("{source}.{tool}");
            if existing.iter().any(|entry| entry.tool_id == tool_id) {
                continue;
            }
            let wanted = ToolsetEntry::new(tool_id, enabled);
            let Some((_, entries)) = self.grants.iter_mut().find(|(of, _)| *of == app) else {
                self.grants.push((app, vec![wanted]));
                continue;
            };
            match entries.iter_mut().find(|earlier| earlier.tool_id == wanted.tool_id) {
                Some(earlier) => earlier.enabled |= enabled,
                None => entries.push(wanted),
            }
        }
    }

    fn notes(&self, app: Option<App>, server: &Server, entry: &Entry, source: &str) -> Vec<String> {
        let existing = self.baseline.config.spec.sources.get(source);
        let is_off = existing.is_some_and(|spec| spec.enabled == Some(false));
        let mut notes = Vec::new();
        if entry.is_disabled {
            notes.push("disabled".to_owned());
        } else if is_off {
            notes.push("its source is disabled, and stays so".to_owned());
        }
        let listed = |what: &str, names: &[String]| format!("{what}: {}", names.join(", "));
        // Only a new source gets blocking rules. For an existing one, tools are disabled in the
        // toolset only.
        let client = app.map_or("", App::id);
        let is_blocked =
            |tool: &String| self.baseline.was_disabled(&format!("{source}.{tool}"), client);
        let scope = existing.map(|_| format!(" in the toolset `{}`", toolset_name(app)));
        let scope = scope.unwrap_or_default();
        let only = entry.tools.only.as_ref();
        notes.extend(only.map(|tools| listed(&format!("off{scope} are all tools but"), tools)));
        let disabled = entry.tools.except.iter().cloned();
        let (off, off_in_toolset) =
            disabled.partition(|tool| existing.is_none() || is_blocked(tool));
        let if_new = |names| if existing.is_none() { names } else { Vec::new() };
        for (what, names) in [
            ("off", off),
            (&format!("off{scope} only"), off_in_toolset),
            ("left out", entry.left_out.clone()),
            ("kept as secrets", if_new(credentials::names_in_settings(&entry.spec))),
            ("looks like a placeholder", if_new(placeholders::fields_in(&entry.spec))),
        ] {
            notes.extend((!names.is_empty()).then(|| listed(what, &names)));
        }
        notes.extend(
            entry.requirements.iter().filter_map(|requirement| self.baseline.note(requirement)),
        );
        notes
            .extend(server.project.as_ref().map(|path| format!("was only for {}", path.display())));
        notes
    }
}
