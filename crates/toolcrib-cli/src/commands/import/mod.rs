//! `toolcrib import`

mod earlier;

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use toolcrib_engine::{Problem, Severity};
use toolcrib_gateway::admin::sources::apply::{Caller, apply};
use toolcrib_gateway::admin::{Call, sources, status, tools};
use toolcrib_gateway::import::{App, Baseline, ConfigFile, Disposition, Plan, Server, project_of};

use self::earlier::Earlier;
use super::{Admin, DONE, FAILED, Outcome, input, output};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A config to read [default: each app's config in your home folder]
    file: Option<PathBuf>,
    /// The app that wrote FILE, or without FILE the only app to import from
    #[arg(long)]
    #[arg(value_parser = crate::apps::app_parser())]
    app: Option<App>,
    /// The value of an ${input:ID} that is no password. Repeat for several
    #[arg(long = "input", value_name = "ID=VALUE", value_parser = input::pair)]
    inputs: Vec<(String, String)>,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    /// Those whose configs are looked for.
    fn searched_apps(&self) -> impl Iterator<Item = App> {
        App::all().filter(|app| self.file.is_none() && self.app.is_none_or(|only| only == *app))
    }
}

pub(super) async fn run(admin: &Admin, args: Args) -> Outcome {
    let mut plan = Plan::new(Baseline::read(&admin.home).await?);
    let (mut read, mut unreadable) = (Vec::new(), Vec::new());
    let mut files = files(&args)?;
    let earlier =
        Earlier::read(&admin.home, &plan.baseline, args.searched_apps(), files.iter().flatten())?;
    for file in files.iter_mut().flatten() {
        earlier.inform(file);
    }
    for (id, value) in &args.inputs {
        set_input(&mut files, id, value)?;
    }
    for file in files {
        match file.and_then(|file| Ok((file.servers()?, file))) {
            Ok((servers, file)) => read.push((file, servers)),
            Err(problem) if args.file.is_some() => return Err(problem),
            Err(problem) => unreadable.push(problem),
        }
    }
    let named = read.first().filter(|_| args.file.is_some());
    let restricted = earlier.restricted(named.map(|(file, _)| file));
    include(&mut plan, &read, &restricted);
    if let Some((file, servers)) = named {
        check_named(file, servers, &plan)?;
    }
    let is_complete = args.dry_run || apply(admin, &mut plan, IndexMap::new()).await?;
    let is_respelled = !args.dry_run && apply_to_sanitized_names(admin, &read, &restricted).await?;
    let changes = is_respelled || !plan.is_empty() && !args.dry_run;
    if !admin.json {
        show(&plan, args.dry_run);
    }
    let warnings = if changes { source_problems(admin).await? } else { Vec::new() };
    if admin.json {
        let problems = [unreadable.as_slice(), &warnings].concat();
        output::json(&json!({"changed": changes, "servers": plan.servers, "problems": problems}));
    } else {
        warnings.iter().for_each(output::warn);
        unreadable.iter().for_each(output::report);
        if changes {
            print_next_steps(&plan, &read);
        }
    }
    if is_complete && unreadable.is_empty() { DONE } else { FAILED }
}

type Configs = [(ConfigFile, Vec<Server>)];

fn include(plan: &mut Plan, read: &Configs, restricted: &Configs) {
    for (file, servers) in read {
        for server in servers {
            plan.include(file, server);
        }
    }
    for (file, servers) in restricted {
        for server in servers {
            plan.restrict(file, server);
        }
    }
}

/// Fails if there is nothing to import from a file that was named, and says what it was taken for.
fn check_named(file: &ConfigFile, servers: &[Server], plan: &Plan) -> Result<(), Problem> {
    if let Some(problem) = file.without_servers().filter(|_| servers.is_empty()) {
        if plan.servers.is_empty() {
            return Err(problem);
        }
        output::warn(&Problem { severity: Severity::Warning, ..problem });
    }
    if let Some(plugin) = &file.plugin {
        let whom =
            file.project().map_or("all projects".into(), |folder| folder.display().to_string());
        output::note(format!(
            "This is the installed plugin `{plugin}`, so its servers are for {whom}."
        ));
    }
    let is_inherited = file.project().is_some()
        && file.has_own_entry()
        && servers.iter().all(|server| !server.is_on)
        && file.history.switched_off_in(&file.path).next().is_none();
    if is_inherited {
        let message = "this config has toolcrib's entry, and no other server that is on";
        let hint = "if they were switched off in another checkout, run `toolcrib disconnect APP --project` \
                    there or take them from the file's history, and import again";
        // A source that is added as disabled would stay so at the next import.
        if plan.servers.is_empty() || !plan.sources.is_empty() {
            return Err(Problem::new(message).hint(hint).at(&file.path, None));
        }
        output::warn(&Problem::warning(message).hint(hint).at(&file.path, None));
    }
    Ok(())
}

/// Some apps' permissions write the tool `a.b` as `a_b`, which only the running source can reveal.
/// Returns whether that changed anything.
async fn apply_to_sanitized_names(
    admin: &Admin,
    read: &Configs,
    restricted: &Configs,
) -> Result<bool, Problem> {
    let mut servers = read.iter().chain(restricted).flat_map(|(_, servers)| servers);
    if !servers.any(Server::has_sanitized_names) || !admin.home.config().exists() {
        return Ok(false);
    }
    let mut plan = Plan::new(Baseline::read(&admin.home).await?);
    let listed = admin.call(tools::List { stand_ins: Some(false), ..<_>::default() });
    let listed = output::with_progress("Starting the sources…", listed).await?.tools;
    plan.known_tools = listed.into_iter().map(|tool| tool.id).collect();
    include(&mut plan, read, restricted);
    // A source that is still to be added was refused just now.
    let changes = plan.sources.is_empty() && !plan.is_empty();
    Ok(changes && apply(admin, &mut plan, IndexMap::new()).await?)
}

fn print_next_steps(plan: &Plan, read: &Configs) {
    let servers = read.iter().flat_map(|(_, servers)| servers).zip(&plan.servers);
    let carried = servers.filter(|(_, report)| report.fate != Disposition::Skipped);
    let scopes: IndexSet<_> = carried.map(|(server, _)| &server.scope).collect();
    for scope in scopes {
        output::note(match (scope.app, &scope.project) {
            (Some(app), None) => format!("Next: toolcrib connect {}", app.id()),
            (Some(app), Some(folder)) => {
                format!("Next, in {}: toolcrib connect {} --project", folder.display(), app.id())
            }
            (None, _) => format!(
                "They are in the toolset `{0}`. Next: toolcrib client add NAME --toolset {0}",
                scope.toolset()
            ),
        });
    }
}

/// One file that cannot be read does not keep the others from being imported.
fn files(args: &Args) -> Result<Vec<Result<ConfigFile, Problem>>, Problem> {
    if let Some(path) = &args.file {
        let missing = || Problem::new(format!("there is no file {}", path.display()));
        return Ok(vec![Ok(ConfigFile::read(path, args.app)?.ok_or_else(missing)?)]);
    }
    let mut files = Vec::new();
    for app in args.searched_apps() {
        for path in app.user_configs()? {
            files.extend(ConfigFile::read(&path, Some(app)).transpose());
        }
        // Importing starts commands, and a project may be a stranger's.
        let has_servers = |project: &PathBuf| {
            let file = ConfigFile::read(project, Some(app)).ok().flatten();
            file.filter(|file| project_of(&file.path).is_some())
                .is_some_and(|file| !file.servers().is_ok_and(|servers| servers.is_empty()))
        };
        if let Some(project) = app.project_config(Path::new("")).filter(has_servers) {
            let (title, project) = (app.title(), project.display());
            output::note(format!(
                "This folder has servers for {title}. If you trust them: toolcrib import {project}"
            ));
        }
    }
    Ok(files)
}

fn set_input(
    files: &mut [Result<ConfigFile, Problem>],
    id: &str,
    value: &str,
) -> Result<(), Problem> {
    let mut is_used = false;
    for file in files.iter_mut().flatten() {
        is_used |= file.set_input(id, value)?;
    }
    // The input may be in an unreadable file, which is reported later.
    if is_used || files.iter().any(Result::is_err) {
        return Ok(());
    }
    Err(Problem::new(format!("no server uses `${{input:{id}}}`"))
        .hint("`toolcrib import --dry-run` names the inputs that need a value"))
}

impl Caller for Admin {
    async fn request<C: Call>(&self, params: C) -> Result<C::Result, Problem> {
        self.call(params).await
    }
}

/// What is wrong or risky once the sources run, such as an upstream that has a shell.
async fn source_problems(admin: &Admin) -> Result<Vec<Problem>, Problem> {
    let started = admin.call(sources::List { wait: Some(true) });
    output::with_progress("Starting the sources…", started).await?;
    Ok(admin.call(status::Get { section: Some("sources".to_owned()) }).await?.problems)
}

fn show(plan: &Plan, is_dry_run: bool) {
    if plan.servers.is_empty() {
        return output::note("Found no MCP servers. To read a config: toolcrib import FILE");
    }
    let mut file = None;
    for server in &plan.servers {
        if let Some(path) = server.file.as_ref().filter(|&path| file.replace(path) != Some(path)) {
            output::heading(path.display());
        }
        let source = server.source.as_deref().unwrap_or_default();
        let fate = match server.fate {
            Disposition::Added => format!("new source `{source}`"),
            Disposition::Merged => format!("the same as `{source}`"),
            Disposition::Present => format!("already there as `{source}`"),
            Disposition::Skipped => "not carried over".to_owned(),
        };
        output::line(format!("  {}: {fate}", server.name));
        server.notes.iter().for_each(|note| output::line(format!("    {note}")));
        for name in &server.missing_secrets {
            output::line(format!("    run `toolcrib secret set {name}`"));
        }
        let flags: Vec<_> = server.inputs.iter().map(|id| format!("--input {id}=VALUE")).collect();
        if !flags.is_empty() {
            output::line(format!("    import again with `{}`", flags.join(" ")));
        }
    }
    let added = output::count(plan.sources.len(), "source");
    output::line(match (plan.is_empty(), is_dry_run) {
        (true, _) => "Nothing to change.".to_owned(),
        (false, true) => format!("Would add {added}. Nothing was changed."),
        (false, false) => format!("Added {added}."),
    });
}
