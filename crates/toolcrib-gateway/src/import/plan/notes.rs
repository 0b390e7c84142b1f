//! What an import tells of a server that it carries over.

use indexmap::IndexSet;
use toolcrib_engine::credentials;

use super::{Plan, Use};
use crate::import::entry::Entry;
use crate::import::placeholders;
use crate::import::tool_name::ToolName;

impl Plan {
    pub(super) fn notes(&self, used: &Use, entry: &Entry) -> Vec<String> {
        let Use { scope, source, access, .. } = used;
        let baseline = &self.baseline;
        let existing = baseline.config.spec.sources.get(source);
        let mut notes = Vec::new();
        if access.is_disabled && !used.may_restrict && baseline.came_from(source, scope) {
            notes.push(format!("disabled in the app, and left as it is in `{}`", scope.toolset()));
        } else if access.is_disabled {
            notes.push("disabled".to_owned());
        } else if existing.is_some_and(|spec| spec.enabled == Some(false)) {
            notes.push("its source is disabled, and stays so".to_owned());
        }
        let listed = |what: &str, names: &[String]| format!("{what}: {}", names.join(", "));
        // Only a new source gets blocking rules. For an existing one, tools are disabled in the
        // toolset only.
        let is_blocked =
            |tool: &String| baseline.was_disabled(&format!("{source}.{tool}"), &scope.name());
        let place = existing.map(|_| format!(" in the toolset `{}`", scope.toolset()));
        let place = place.unwrap_or_default();
        let only = access.offered.only.as_ref().map(texts);
        notes.extend(only.map(|tools| listed(&format!("off{place} are all tools but"), &tools)));
        let unasked = access.unasked.only.as_ref().map(texts);
        notes.extend(unasked.map(|tools| listed("always asked about are all tools but", &tools)));
        let disabled = texts(&access.offered.except).into_iter();
        let (off, off_in_toolset) =
            disabled.partition(|tool| existing.is_none() || is_blocked(tool));
        let if_new = |names| if existing.is_none() { names } else { Vec::new() };
        for (what, names) in [
            ("off", off),
            (&format!("off{place} only"), off_in_toolset),
            ("always asked about", texts(&access.unasked.except)),
            ("left out", entry.left_out.clone()),
            ("kept as secrets", if_new(credentials::names_in_settings(&entry.spec))),
            ("looks like a placeholder", if_new(placeholders::fields_in(&entry.spec))),
        ] {
            notes.extend((!names.is_empty()).then(|| listed(what, &names)));
        }
        notes.extend(used.project_note());
        notes
            .extend(entry.requirements.iter().filter_map(|requirement| baseline.note(requirement)));
        if let Some(project) = &scope.project {
            let user_wide = scope.user_wide();
            let is_on = existing.is_some() && !access.is_disabled;
            notes.push(if is_on && baseline.came_from(source, &user_wide) {
                format!("every project has it, since it is in `{}`", user_wide.toolset())
            } else {
                format!("only for {}", project.display())
            });
        }
        notes
    }
}

impl Use {
    pub(super) fn project_note(&self) -> Option<String> {
        let projects = self.exceptions.iter().map(|(project, _)| project.display().to_string());
        let projects: Vec<_> = projects.collect();
        (!projects.is_empty()).then(|| format!("restricted further in: {}", projects.join(", ")))
    }
}

fn texts(names: &IndexSet<ToolName>) -> Vec<String> {
    names.iter().map(|name| name.text.clone()).collect()
}
