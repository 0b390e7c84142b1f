//! What projects restrict of the servers that were imported earlier.

use toolcrib_policy::Rule;

use super::{Plan, Use};
use crate::import::access::Access;
use crate::import::names::slug;
use crate::import::report::{Disposition, ServerReport};
use crate::import::{ConfigFile, Server};

impl Plan {
    /// Adds the rules for the projects that restrict `server`, if the app has it as a source.
    pub fn restrict(&mut self, file: &ConfigFile, server: &Server) {
        let Ok(entry) = &server.entry else { return };
        let identity = self.baseline.identity(&entry.spec);
        let new = self.sources.iter().find(|(_, spec)| self.baseline.identity(spec) == identity);
        let own = server.scope.project.as_ref();
        if let Some((source, _)) = new.filter(|_| own.is_none()) {
            // What a project denies of a new source is not off for all if the user has it on.
            let used = Use { exceptions: Vec::new(), ..self.use_of(server, entry, source) };
            if !used.access.is_disabled {
                self.sources.entry(used.source.clone()).and_modify(|spec| spec.enabled = None);
            }
            return self.other_uses.push(used);
        }
        // A source whose settings were changed since is known by its name.
        let name = slug(&server.name);
        let source = (self.baseline.source_of(server).into_iter().chain([name.as_str()]))
            .find(|source| self.baseline.came_from(source, &server.scope));
        let Some(source) = source else { return };
        let mut used = self.use_of(server, entry, source);
        if let Some(project) = own {
            // A connected project's toolset loses no entry, so only a rule can switch it off.
            if used.access.is_disabled || self.add_use(used.clone(), Disposition::Present).is_err()
            {
                used.exceptions = vec![(project.clone(), Access::off())];
            }
        }
        if self.project_rules(&used).into_iter().any(|rule| Rule::compile(1, rule).is_err()) {
            used.exceptions.iter_mut().for_each(|(_, access)| *access = Access::off());
        }
        let is_reported = self
            .servers
            .iter()
            .any(|report| report.name == server.name && report.file.as_ref() == Some(&file.path));
        if !is_reported {
            self.servers.push(ServerReport {
                file: Some(file.path.clone()),
                name: server.name.clone(),
                fate: Disposition::Present,
                source: Some(used.source.clone()),
                notes: match own {
                    Some(_) if used.exceptions.is_empty() => self.notes(&used, entry),
                    _ => used.project_note().into_iter().collect(),
                },
                inputs: Vec::new(),
                missing_secrets: Vec::new(),
            });
        }
        self.other_uses.push(used);
    }
}
