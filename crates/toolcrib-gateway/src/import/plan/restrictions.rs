//! What projects restrict of the user-wide servers that were imported earlier.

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
        if let Some((source, _)) = new {
            // What a project denies of a new source is not blocked for all if the user has it on.
            let used = Use { exceptions: Vec::new(), ..self.use_of(server, entry, source) };
            return self.other_uses.push(used);
        }
        // A source whose settings were changed since is known by its name.
        let name = slug(&server.name);
        let mut candidates = self.baseline.source_of(server).into_iter().chain([name.as_str()]);
        let Some(source) = candidates.find(|source| self.baseline.came_from(source, &server.scope))
        else {
            return;
        };
        let mut used = self.use_of(server, entry, source);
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
                notes: used.project_note().into_iter().collect(),
                inputs: Vec::new(),
                missing_secrets: Vec::new(),
            });
        }
        self.other_uses.push(used);
    }
}
