//! What importing some configs would add to a home. An import never overwrites a source, and takes
//! away only what is off in an app, so that it can be repeated.

mod notes;
mod restrictions;
mod rules;
mod toolsets;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use toolcrib_policy::{Rule, RuleSpec};
use toolcrib_state::config::{SourceSpec, check_source_name};

use super::access::Access;
use super::entry::Entry;
use super::names::slug;
use super::report::{Disposition, Requirement, ServerReport};
use super::{Baseline, ConfigFile, Scope, Server};

pub struct Plan {
    pub baseline: Baseline,
    pub sources: IndexMap<String, SourceSpec>,
    uses: Vec<Use>,
    /// Those that this import does not grant. They only bear on its rules.
    other_uses: Vec<Use>,
    pub servers: Vec<ServerReport>,
    /// The ids of the sources' tools, as far as they are known.
    pub known_tools: Vec<String>,
}

/// What one entry of a config has of a source.
#[derive(Clone)]
struct Use {
    scope: Scope,
    source: String,
    access: Access,
    /// The projects in which it has less.
    exceptions: Vec<(PathBuf, Access)>,
    may_restrict: bool,
}

impl Plan {
    pub fn new(baseline: Baseline) -> Self {
        let (sources, uses, other_uses, servers, known_tools) = Default::default();
        Self { baseline, sources, uses, other_uses, servers, known_tools }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.toolsets().is_empty() && self.rules().is_empty()
    }

    pub fn include(&mut self, file: &ConfigFile, server: &Server) {
        let placed = server.entry.as_ref().map_err(String::clone).and_then(|entry| {
            let (fate, source) = self.find_source(server, entry)?;
            let used = self.use_of(server, entry, &source);
            let notes = self.notes(&used, entry);
            self.add_use(used, fate)?;
            if fate != Disposition::Present {
                let fresh = || SourceSpec { enabled: Some(false), ..entry.spec.clone() };
                let spec = self.sources.entry(source.clone()).or_insert_with(fresh);
                // It is on if any of its entries is.
                spec.enabled = spec.enabled.filter(|_| entry.access.is_disabled);
            }
            Ok((fate, notes, Some(source)))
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
        self.uses.retain(|used| used.source != source);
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
    fn find_source(&self, server: &Server, entry: &Entry) -> Result<(Disposition, String), String> {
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
        let Scope { app, project } = &server.scope;
        let folder = project.as_deref().and_then(Path::file_name);
        let origin =
            folder.map(|name| slug(&name.to_string_lossy())).or(app.map(|app| app.id().into()));
        let qualified = origin.map(|origin| format!("{stem}-{origin:.24}"));
        let numbered = (2..u32::MAX).map(|number| format!("{stem}-{number}"));
        for name in [stem.clone()].into_iter().chain(qualified).chain(numbered) {
            let exists = baseline.config.spec.sources.contains_key(&name);
            if exists && app.is_some() && baseline.came_from(&name, &server.scope) {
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

    fn use_of(&self, server: &Server, entry: &Entry, source: &str) -> Use {
        let mut used = Use {
            scope: server.scope.clone(),
            source: source.to_owned(),
            access: entry.access.clone(),
            exceptions: entry.exceptions.clone(),
            may_restrict: server.may_restrict,
        };
        if server.has_sanitized_names() {
            let tools = self.known_tools.iter().filter_map(|id| id.split_once('.'));
            for (_, tool) in tools.filter(|(of, _)| *of == source) {
                used.access.respell(tool);
                used.exceptions.iter_mut().for_each(|(_, access)| access.respell(tool));
            }
        }
        used
    }

    /// If one of its rules would not compile, only this entry is skipped.
    fn add_use(&mut self, used: Use, fate: Disposition) -> Result<(), String> {
        let source = used.source.clone();
        let mut rules = self.rules_of(&used);
        self.uses.push(used);
        if fate != Disposition::Present {
            rules.extend(self.blocks(&source));
        }
        if rules.into_iter().all(|rule| Rule::compile(1, rule).is_ok()) {
            return Ok(());
        }
        self.uses.pop();
        Err("its list of enabled tools does not fit into a rule; \
             add it without that list, and put those tools into a toolset"
            .to_owned())
    }
}
