//! `toolcrib connect` and `toolcrib disconnect`

mod client;
mod direct;
mod forecast;
mod target;

use std::fmt::Display;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;
use toolcrib_engine::Problem;
use toolcrib_gateway::admin::sources::{self, Source};
use toolcrib_gateway::import::{App, Baseline, Scope};

use self::direct::names;
use self::forecast::{Counts, count, print_warnings, tools_of, unhinted, warn_unless_imported};
use super::{Admin, DONE, Outcome, input, output};
use crate::apps::{Connection, connected_projects};

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Args {
    #[arg(value_parser = crate::apps::app_parser())]
    app: App,
    /// Connect it for the project in this folder alone, with that project's servers
    #[arg(long)]
    project: bool,
    /// Only show the entry, and change nothing
    #[arg(long, conflicts_with_all = ["switch_off", "allow_unhinted"])]
    print: bool,
    /// Without asking, switch off the app's direct entries for the servers that the gateway serves
    #[arg(long)]
    switch_off: bool,
    /// Without asking, allow all calls to servers that give no hints about their tools
    #[arg(long)]
    allow_unhinted: bool,
    /// The name of the client to make [default: the app's]
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// The app's config [default: its usual one, for you or for the project]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    client: String,
    file: String,
    backup: Option<String>,
    tools: Counts,
    /// Sources whose every call asks, for lack of hints.
    unhinted: Vec<String>,
    switched_off: Vec<String>,
    /// Entries that still bypass the gateway.
    direct: Vec<String>,
}

pub(super) async fn connect(admin: &Admin, args: Args) -> Outcome {
    let app = args.app;
    let (mut connection, is_new) = target::connection(admin, &args)?;
    let scopes = connection.granted_scopes();
    if args.print {
        return print(admin, &connection);
    }
    connection.check()?;
    let baseline = Baseline::read(&admin.home).await?;
    connection.longest_call = baseline.longest_call(&scopes);
    client::register(admin, &mut connection, is_new, &baseline).await?;
    let (client, file) = (connection.client().to_owned(), connection.file().display().to_string());
    let project =
        connection.scope.project.as_ref().map(|folder| format!(" for {}", folder.display()));
    let project = project.unwrap_or_default();
    say(admin, format!("{} is connected{project} as client `{client}`, in {file}", app.title()));
    let mut report = Report { client, file, ..Report::default() };

    let started = admin.call(sources::List { wait: Some(true) });
    let all = output::with_progress("Starting the sources…", started).await?.sources;
    let is_granted =
        |source: &&Source| scopes.iter().any(|scope| baseline.came_from(&source.name, scope));
    let sources: Vec<_> = all.iter().filter(is_granted).collect();
    let mut listed = tools_of(admin, &report.client).await?;
    report.unhinted = unhinted(&listed, &all);
    if !report.unhinted.is_empty() {
        say(
            admin,
            format!(
                "These give no hints about their tools, so every call will ask: {}",
                report.unhinted.join(", ")
            ),
        );
        if args.allow_unhinted || offer(admin, "Allow their calls", "--allow-unhinted").await {
            client::allow(admin, &report.client, &std::mem::take(&mut report.unhinted)).await?;
            say(admin, "Added a rule that allows them.");
            listed = tools_of(admin, &report.client).await?;
        }
    }
    let withheld: Vec<_> =
        listed.extract_if(.., |tool| baseline.was_disabled(&tool.id, &report.client)).collect();
    if !withheld.is_empty() {
        let ids = output::list(withheld.iter().map(|tool| &tool.id));
        let blocked =
            format!("an earlier import blocked these, as another app had them off: {ids}");
        let hint = "see `toolcrib rule list`, and remove that rule";
        output::warn(&Problem::warning(blocked).hint(hint));
    }
    report.tools = count(&listed, &sources);
    let Counts { run, ask, hidden } = report.tools;
    say(admin, format!("Tools: {run} will run, {ask} will ask, {hidden} hidden."));
    if sources.is_empty() {
        warn_unless_imported(&connection, &baseline)?;
    }
    print_warnings(&sources);

    let direct = direct::entries(admin, &connection, &baseline, &all).await?;
    offer_to_switch_off(admin, &args, &mut connection, &direct, &mut report).await?;
    report.backup = connection.backup.map(|path| path.display().to_string());
    admin.show(&report, |report| print_next_steps(app, report.backup.as_deref()))
}

async fn offer_to_switch_off(
    admin: &Admin,
    args: &Args,
    connection: &mut Connection,
    direct: &direct::Direct,
    report: &mut Report,
) -> Result<(), Problem> {
    let served = names(&direct.served);
    let others = names(&direct.others);
    report.direct = [others.clone(), names(&direct.of_projects)].concat();
    if !served.is_empty() {
        say(admin, format!("These direct entries bypass the gateway: {}", served.join(", ")));
        if connection.is_shared() {
            say(admin, "Anyone who gets this file with them switched off loses them too.");
        }
        if args.switch_off || offer(admin, "Switch them off", "--switch-off").await {
            connection.switch_off(&direct.served)?;
            let arguments = target::arguments(&connection.scope);
            say(
                admin,
                format!("Switched them off. `toolcrib disconnect {arguments}` brings them back."),
            );
            report.switched_off = served;
        } else {
            report.direct.extend(served);
        }
    }
    if !others.is_empty() {
        let others = others.join(", ");
        say(admin, format!("These stay direct, as the gateway does not serve them: {others}"));
    }
    for (file, servers) in &direct.elsewhere {
        let (file, names) = (file.display(), names(servers));
        say(
            admin,
            format!("These stay direct until you remove them from {file}: {}", names.join(", ")),
        );
        report.direct.extend(names);
    }
    for servers in direct.of_projects.chunk_by(|one, next| one.scope == next.scope) {
        let Some(Scope { project: Some(folder), .. }) = servers.first().map(|first| &first.scope)
        else {
            continue;
        };
        say(
            admin,
            format!(
                "These stay direct until you run `toolcrib connect {} --project` in {}: {}",
                args.app.id(),
                folder.display(),
                names(servers).join(", ")
            ),
        );
    }
    Ok(())
}

pub(super) async fn disconnect(admin: &Admin, app: App, is_for_project: bool) -> Outcome {
    let project = target::scope(app, is_for_project).project;
    let Some(mut connection) = Connection::load(&admin.home, app, project)? else {
        let place = if is_for_project { " for this folder" } else { "" };
        admin.show(json!({"disconnected": false}), |_| {
            output::line(format!("{} is not connected{place}.", app.title()));
        })?;
        return note_projects(admin, app);
    };
    if !is_for_project {
        client::hand_over_to_projects(admin, &connection).await?;
    }
    let restored = connection.restore()?;
    let client = connection.client();
    client::remove(admin, client).await?;
    connection.forget()?;
    let backup = connection.backup.as_ref().map(|path| path.display().to_string());
    admin.show(json!({"disconnected": true, "restored": restored, "backup": backup}), |_| {
        let file = connection.file().display();
        output::line(format!("Removed client `{client}`, and its entry in {file}"));
        if !restored.is_empty() {
            output::line(format!("Switched back on: {}", restored.join(", ")));
        }
        print_next_steps(app, backup.as_deref());
    })?;
    if is_for_project { DONE } else { note_projects(admin, app) }
}

fn note_projects(admin: &Admin, app: App) -> Outcome {
    for project in connected_projects(&admin.home)?.iter().filter(|project| project.app == app) {
        output::note(format!(
            "It stays connected for {}. To undo that, run there: toolcrib disconnect {} --project",
            project.folder.display(),
            app.id()
        ));
    }
    DONE
}

fn print(admin: &Admin, connection: &Connection) -> Outcome {
    let (sample, file) = (connection.sample("<token>")?, connection.file().display().to_string());
    admin.show(json!({"file": file, "text": sample}), |_| {
        output::line(sample.trim());
        output::note(format!("This goes into {file}"));
        output::note(if connection.keeps_token() {
            "It works once `connect` has put its token into the home.".to_owned()
        } else {
            let (client, toolset) = (connection.client(), connection.scope.toolset());
            format!("For a token: toolcrib client add {client} --toolset {toolset}")
        });
    })
}

/// With `--json`, standard output is for the report alone.
fn say(admin: &Admin, text: impl Display) {
    if admin.json { output::note(text) } else { output::line(text) }
}

/// Asks for confirmation on a terminal. Otherwise it declines, and names the flag that accepts.
async fn offer(admin: &Admin, act: &str, flag: &str) -> bool {
    if admin.json || !input::is_interactive() {
        output::note(format!("To {}, repeat this with {flag}", act.to_lowercase()));
        return false;
    }
    input::confirms(act).await
}

fn print_next_steps(app: App, backup: Option<&str>) {
    if let Some(backup) = backup {
        output::line(format!("The file as it was: {backup}"));
    }
    output::line(format!("Restart {} if it is running.", app.title()));
}
