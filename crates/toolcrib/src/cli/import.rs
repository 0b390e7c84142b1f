//! `toolcrib import`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use toolcrib_policy::{Toolset, ToolsetEntry};

use super::{Admin, Outcome, input, output};
use crate::admin::toolsets::{Changes, Create, Label, Update};
use crate::admin::{rules, sources, status};
use crate::apps::{App, ConfigFile, Fate, Holdings, Plan, toolset_name};
use crate::problem::Problem;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A config to read [default: each app's config in your home folder]
    file: Option<PathBuf>,
    /// The app that wrote FILE, or without FILE the only app to import from
    #[arg(long)]
    app: Option<App>,
    /// The value of an ${input:ID} that is no password. Repeat for several
    #[arg(long = "input", value_name = "ID=VALUE", value_parser = input::pair)]
    inputs: Vec<(String, String)>,
    /// Show what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn run(admin: &Admin, args: Args) -> Outcome {
    let holdings = Holdings::read(&admin.home).await?;
    let mut plan = Plan::new(&holdings);
    let (mut apps, mut unreadable) = (Vec::new(), Vec::new());
    let mut files = files(&args)?;
    for (id, value) in &args.inputs {
        answer(&mut files, id, value)?;
    }
    for file in files {
        match file.and_then(|file| Ok((file.servers()?, file))) {
            Ok((servers, file)) => {
                for server in &servers {
                    plan.include(&file, server);
                }
                apps.extend(file.app.filter(|_| !servers.is_empty()));
            }
            Err(problem) if args.file.is_some() => return Err(problem),
            Err(problem) => unreadable.push(problem),
        }
    }
    let changes = !plan.is_empty() && !args.dry_run;
    if changes {
        apply(admin, &plan, &holdings).await?;
    }
    if !admin.json {
        show(&plan, args.dry_run);
    }
    let warnings = if changes { examine(admin).await? } else { Vec::new() };
    if admin.json {
        let problems = [unreadable.as_slice(), &warnings].concat();
        output::json(&json!({"changed": changes, "servers": plan.servers, "problems": problems}));
    } else {
        warnings.iter().for_each(output::warn);
        unreadable.iter().for_each(output::report);
        for app in apps.iter().filter(|_| changes) {
            output::aside(format!("Next: toolcrib connect {}", app.id()));
        }
    }
    Ok(if unreadable.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// One file that cannot be read does not keep the others from being imported.
fn files(args: &Args) -> Result<Vec<Result<ConfigFile, Problem>>, Problem> {
    if let Some(path) = &args.file {
        let missing = || Problem::new(format!("there is no file {}", path.display()));
        return Ok(vec![Ok(ConfigFile::read(path, args.app)?.ok_or_else(missing)?)]);
    }
    let mut files = Vec::new();
    for app in App::all().filter(|app| args.app.is_none_or(|only| only == *app)) {
        let path = app.user_config()?;
        files.extend(ConfigFile::read(&path, Some(app)).transpose());
        // Importing starts commands, and a project may be a stranger's.
        let is_other =
            |it: &&Path| it.exists() && it.canonicalize().ok() != path.canonicalize().ok();
        if let Some(project) = app.project_config().filter(is_other) {
            let (title, project) = (app.title(), project.display());
            output::aside(format!(
                "This folder has servers for {title}. If you trust them: toolcrib import {project}"
            ));
        }
    }
    Ok(files)
}

fn answer(files: &mut [Result<ConfigFile, Problem>], id: &str, value: &str) -> Result<(), Problem> {
    let mut is_used = false;
    for file in files.iter_mut().flatten() {
        is_used |= file.answer(id, value)?;
    }
    // A file that cannot be read may have it, and is reported.
    if is_used || files.iter().any(Result::is_err) {
        return Ok(());
    }
    Err(Problem::new(format!("no server uses `${{input:{id}}}`"))
        .hint("`toolcrib import --dry-run` names the inputs that need a value"))
}

/// Rules go first, so that no disabled tool can be called for even a moment.
async fn apply(admin: &Admin, plan: &Plan<'_>, holdings: &Holdings) -> Result<(), Problem> {
    for rule in plan.rules() {
        admin.call(rules::Add { rule, revision: None }).await?;
    }
    for (name, settings) in &plan.sources {
        let (name, settings) = (name.clone(), settings.clone());
        admin.call(sources::Add { name, settings, secrets: Vec::new() }).await?;
    }
    for (app, entries) in &plan.grants {
        extend_toolset(admin, *app, holdings.toolset(*app), entries).await?;
    }
    Ok(())
}

/// Adds to the toolset of `app`, which is made if it is not `held`.
pub(super) async fn extend_toolset(
    admin: &Admin,
    app: Option<App>,
    held: Option<&Toolset>,
    added: &[ToolsetEntry],
) -> Result<Toolset, Problem> {
    let entries = held.into_iter().flat_map(|set| &set.tools).chain(added);
    let tools = entries.cloned().map(Into::into).collect();
    let Some(held) = held else {
        let description = format!("The servers imported from {}", app.map_or("files", App::title));
        let create =
            Create { name: Label(toolset_name(app)), description: Some(description), tools };
        return Ok(admin.call(create).await?.toolset);
    };
    let update = Update {
        id: Label(held.id.clone()),
        patch: Changes { tools: Some(tools), ..Changes::default() },
        if_updated_at_ms: Some(held.updated_at_ms),
    };
    Ok(admin.call(update).await?.toolset)
}

/// What is wrong or risky once the sources run, such as an upstream that has a shell.
async fn examine(admin: &Admin) -> Result<Vec<Problem>, Problem> {
    let started = admin.call(sources::List { wait: Some(true) });
    output::with_progress("Starting the sources…", started).await?;
    let mut problems = admin.call(status::Get {}).await?.problems;
    problems.retain(|problem| problem.message.starts_with("source "));
    Ok(problems)
}

fn show(plan: &Plan<'_>, is_dry_run: bool) {
    if plan.servers.is_empty() {
        return output::aside("Found no MCP servers. To read a config: toolcrib import FILE");
    }
    let mut file = None;
    for server in &plan.servers {
        if file.replace(&server.file) != Some(&server.file) {
            output::heading(server.file.display());
        }
        let source = server.source.as_deref().unwrap_or_default();
        let fate = match server.fate {
            Fate::Added => format!("new source `{source}`"),
            Fate::Merged => format!("the same as `{source}`"),
            Fate::Present => format!("already there as `{source}`"),
            Fate::Skipped => "not carried over".to_owned(),
        };
        output::line(format!("  {}: {fate}", server.name));
        server.notes.iter().for_each(|note| output::line(format!("    {note}")));
    }
    let added = output::count(plan.sources.len(), "source");
    output::line(match (plan.is_empty(), is_dry_run) {
        (true, _) => "Nothing to change.".to_owned(),
        (false, true) => format!("Would add {added}. Nothing was changed."),
        (false, false) => format!("Added {added}."),
    });
}
