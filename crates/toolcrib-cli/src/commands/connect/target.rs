//! Which connection a command is about.

use std::path::{Path, PathBuf};

use toolcrib_engine::Problem;
use toolcrib_gateway::import::{App, Scope, real_path};
use toolcrib_state::config::check_name;
use toolcrib_state::definitions::starter;

use super::Args;
use crate::apps::{Connection, work_tree_of};
use crate::commands::Admin;

pub(super) fn scope(app: App, is_for_project: bool) -> Scope {
    Scope::new(app, is_for_project.then(|| real_path(Path::new("."))))
}

/// What follows `connect` or `disconnect` for this scope.
pub(super) fn arguments(scope: &Scope) -> String {
    let flag = if scope.project.is_some() { " --project" } else { "" };
    format!("{}{flag}", scope.app.map_or("", App::id))
}

/// Loads or creates the connection. The flag is true if it is new.
pub(super) fn connection(admin: &Admin, args: &Args) -> Result<(Connection, bool), Problem> {
    let app = args.app;
    let scope = scope(app, args.project);
    let absolute =
        |path| std::path::absolute(path).map_err(|error| Problem::io("use", path, &error));
    let file = args.config.as_deref().map(absolute).transpose()?;
    let Some(made) = Connection::load(&admin.home, app, scope.project.clone())? else {
        let client = args.client.clone().unwrap_or_else(|| scope.name());
        check_name("client", &client)?;
        if let Some(folder) =
            scope.project.as_deref().filter(|it| starter::is_too_wide(it, &admin.home))
        {
            return Err(Problem::new(format!("{} is not a project's folder", folder.display()))
                .hint("run this in the project, or leave out --project"));
        }
        let file = match (file, &scope.project) {
            (Some(file), _) => file,
            (None, Some(folder)) => project_file(app, folder)?,
            (None, None) => app.user_config()?,
        };
        return Ok((Connection::new(&admin.home, app, scope.project, client, file)?, true));
    };
    if file.is_some_and(|file| file != made.file())
        || args.client.as_ref().is_some_and(|client| client != made.client())
    {
        let (title, client, file) = (app.title(), made.client(), made.file().display());
        return Err(Problem::new(format!("{title} is connected already, as `{client}` in {file}"))
            .hint(format!("first `toolcrib disconnect {}`", arguments(&scope))));
    }
    Ok((made, false))
}

/// Where the entry for a project goes. Only Claude Code has a place that is not committed.
fn project_file(app: App, folder: &Path) -> Result<PathBuf, Problem> {
    if app != App::ClaudeCode {
        return app.project_config(folder).ok_or_else(|| {
            Problem::new(format!("{} has no config for a project", app.title()))
                .hint("leave out --project")
        });
    }
    match work_tree_of(folder)
        .filter(|top| top != folder && Some(top) != std::env::home_dir().as_ref())
    {
        Some(top) => Err(Problem::new(format!("to Claude Code, the project is {}", top.display()))
            .hint("run this there, or add `--config .mcp.json`")),
        None => app.user_config(),
    }
}
