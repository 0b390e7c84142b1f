//! The projects in which less is left of a user-wide server than elsewhere.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{ConfigFile, Server};
use crate::import::access::Access;
use crate::import::baseline::Identity;
use crate::import::entry::{Entry, defines_server, switches};
use crate::import::references::References;
use crate::import::settings::{Settings, Subject};

impl ConfigFile {
    /// `settings` must be without the switches that `connect` set, which say nothing of a server.
    pub(super) fn add_exceptions(&self, server: &mut Server, settings: &Settings, written: &Value) {
        let Ok(entry) = &mut server.entry else { return };
        match self.exceptions(settings, &self.subject(&server.name, written), entry) {
            Ok(exceptions) => entry.exceptions = exceptions,
            Err(why) => server.entry = Err(why),
        }
    }

    fn exceptions(
        &self,
        settings: &Settings,
        server: &Subject<'_>,
        entry: &Entry,
    ) -> Result<Vec<(PathBuf, Access)>, String> {
        let mut exceptions = Vec::new();
        for folder in settings.projects().filter(|_| !entry.access.is_disabled) {
            let access = match self.access_in(folder, settings, server, entry) {
                // It is too late to leave the server in the app.
                Err(_) if self.is_restored => Access::off(),
                access => access?,
            };
            if access != entry.access {
                exceptions.push((folder.to_owned(), access));
            }
        }
        Ok(exceptions)
    }

    fn access_in(
        &self,
        folder: &Path,
        settings: &Settings,
        server: &Subject<'_>,
        entry: &Entry,
    ) -> Result<Access, String> {
        let (mut standing, others): (Vec<_>, Vec<_>) = (settings.servers_of(folder).into_iter())
            // The app puts a plugin's name in front of its servers'.
            .partition(|(name, _)| *name == server.name && server.plugin.is_none());
        let identity = |entry: &Entry| Identity::new(&entry.spec, str::to_owned);
        let is_same = |written: &Value| {
            let references = References::new(self.app, Some(folder), &self.inputs);
            written == server.written
                || Entry::read(written, references, self.is_pasted())
                    .is_ok_and(|other| identity(&other) == identity(entry))
        };
        let mut subject = *server;
        // The project's server hides the user's, unless the project has that one under another name.
        if standing.iter().any(|(_, written)| defines_server(written) && !is_same(written)) {
            let Some((name, written)) = others.into_iter().find(|(_, written)| is_same(written))
            else {
                return Ok(Access::off());
            };
            subject = Subject { name, written, is_shared: true, plugin: None };
            standing = vec![(name, written)];
        }
        let mut access = entry.access.clone();
        access.narrow(&settings.access(&subject, Some(folder))?);
        for fields in standing.into_iter().filter_map(|(_, written)| written.as_object()) {
            access.narrow(&switches::take(&mut fields.clone())?);
        }
        Ok(access)
    }
}
