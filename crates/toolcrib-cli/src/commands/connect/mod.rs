//! `toolcrib connect` and `toolcrib disconnect`

mod forecast;

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;
use toolcrib_engine::Problem;
use toolcrib_gateway::admin::sources::State;
use toolcrib_gateway::admin::sources::apply::{extend_toolset, remove_rules};
use toolcrib_gateway::admin::{clients, rules, sources};
use toolcrib_gateway::import::{App, Baseline, Server, toolset_name};
use toolcrib_policy::{AddedBy, RuleSpec};
use toolcrib_state::config::{ClientSpec, GrantSpec, check_name};

use self::forecast::{Counts, count, print_warnings, tools_of, unhinted};
use super::{Admin, Outcome, input, output};
use crate::apps::Connection;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(value_parser = crate::apps::app_parser())]
    app: App,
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
    /// The app's config [default: its usual one in your home folder]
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
    let (mut connection, is_new) = connection(admin, &args)?;
    if args.print {
        return print(admin, app, &connection);
    }
    connection.check()?;
    let baseline = Baseline::read(&admin.home).await?;
    register(admin, app, &mut connection, is_new, &baseline).await?;
    let (client, file) = (connection.client().to_owned(), connection.file().display().to_string());
    let say = |text: String| if admin.json { output::note(text) } else { output::line(text) };
    say(format!("{} is connected as client `{client}`, in {file}", app.title()));
    let mut report = Report { client, file, ..Report::default() };

    let started = admin.call(sources::List { wait: Some(true) });
    let mut sources = output::with_progress("Starting the sources…", started).await?.sources;
    sources.retain(|source| baseline.came_from(&source.name, app));
    let mut listed = tools_of(admin, &report.client).await?;
    report.unhinted = unhinted(&listed);
    if !report.unhinted.is_empty() {
        say(format!(
            "These give no hints about their tools, so every call will ask: {}",
            report.unhinted.join(", ")
        ));
        if args.allow_unhinted || offer(admin, "Allow their calls", "--allow-unhinted").await {
            let rule = allow_rule(&report.client, &std::mem::take(&mut report.unhinted));
            admin.call(rules::Add { rule, revision: None }).await?;
            say("Added a rule that allows them.".to_owned());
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
    say(format!("Tools: {run} will run, {ask} will ask, {hidden} hidden."));
    print_warnings(&sources, app);

    // Switch an entry off only if the gateway is known to serve its tools.
    let is_served = |server: &Server| {
        let source = baseline.source_of(server);
        sources.iter().filter(|known| Some(known.name.as_str()) == source).any(|source| {
            (source.state == State::Ready && source.unreviewed == 0)
                && listed.iter().any(|tool| tool.source == source.name)
                && !withheld.iter().any(|tool| tool.source == source.name)
        })
    };
    let (served, others) = connection.direct_servers()?.into_iter().partition(is_served);
    let [served, others] = [served, others].map(names);
    report.direct.clone_from(&others);
    if !served.is_empty() {
        say(format!("These direct entries bypass the gateway: {}", served.join(", ")));
        if args.switch_off || offer(admin, "Switch them off", "--switch-off").await {
            connection.switch_off(is_served)?;
            say(format!("Switched them off. `toolcrib disconnect {}` brings them back.", app.id()));
            report.switched_off = served;
        } else {
            report.direct.extend(served);
        }
    }
    if !others.is_empty() {
        let others = others.join(", ");
        say(format!("These stay direct, as the gateway does not serve them: {others}"));
    }
    report.backup = connection.backup.map(|path| path.display().to_string());
    admin.show(&report, |report| print_next_steps(app, report.backup.as_deref()))
}

pub(super) async fn disconnect(admin: &Admin, app: App) -> Outcome {
    let Some(mut connection) = Connection::load(&admin.home, app)? else {
        let nothing = |_| output::line(format!("{} is not connected.", app.title()));
        return admin.show(json!({"disconnected": false}), nothing);
    };
    let restored = connection.restore()?;
    let client = connection.client().to_owned();
    let is_ours = |rule: &RuleSpec| {
        rule.clients.as_deref() == Some(std::slice::from_ref(&client))
            && rule.added_by == Some(AddedBy::Connect)
            && rule.then == toolcrib_policy::Outcome::Allow
    };
    remove_rules(admin, is_ours).await?;
    admin.call(clients::Remove { name: client.clone() }).await?;
    connection.forget()?;
    let backup = connection.backup.as_ref().map(|path| path.display().to_string());
    admin.show(json!({"disconnected": true, "restored": restored, "backup": backup}), |_| {
        let file = connection.file().display();
        output::line(format!("Removed client `{client}`, and its entry in {file}"));
        if !restored.is_empty() {
            output::line(format!("Switched back on: {}", restored.join(", ")));
        }
        print_next_steps(app, backup.as_deref());
    })
}

/// Loads or creates the app's connection. The flag is true if it is new.
fn connection(admin: &Admin, args: &Args) -> Result<(Connection, bool), Problem> {
    let absolute =
        |path| std::path::absolute(path).map_err(|error| Problem::io("use", path, &error));
    let file = args.config.as_deref().map(absolute).transpose()?;
    let Some(made) = Connection::load(&admin.home, args.app)? else {
        let client = args.client.clone().unwrap_or_else(|| args.app.id().to_owned());
        check_name("client", &client)?;
        let file = file.map_or_else(|| args.app.user_config(), Ok)?;
        return Ok((Connection::new(&admin.home, args.app, client, file), true));
    };
    if file.is_some_and(|file| file != made.file())
        || args.client.as_ref().is_some_and(|client| client != made.client())
    {
        let (title, client, file) = (args.app.title(), made.client(), made.file().display());
        return Err(Problem::new(format!("{title} is connected already, as `{client}` in {file}"))
            .hint(format!("first `toolcrib disconnect {}`", args.app.id())));
    }
    Ok((made, false))
}

fn print(admin: &Admin, app: App, connection: &Connection) -> Outcome {
    let (sample, file) = (connection.sample("<token>")?, connection.file().display().to_string());
    admin.show(json!({"file": file, "text": sample}), |_| {
        output::line(sample.trim());
        output::note(format!(
            "This goes into {file}\nFor a token: toolcrib client add {} --toolset {}",
            connection.client(),
            toolset_name(Some(app))
        ));
    })
}

/// Creates the client if needed, and writes its token into the app's entry.
async fn register(
    admin: &Admin,
    app: App,
    connection: &mut Connection,
    is_new: bool,
    baseline: &Baseline,
) -> Result<(), Problem> {
    let name = connection.client().to_owned();
    let mut clients = Vec::new();
    if admin.home.config().exists() {
        clients = admin.call(clients::List {}).await?.clients;
    }
    let issued = match clients.into_iter().find(|client| client.name == name) {
        Some(_) if is_new => {
            return Err(Problem::new(format!("there is a client `{name}` already"))
                .hint("choose another name with --client, or remove that one"));
        }
        Some(client) => match connection.token(client.token_issued_at_ms)? {
            Some(token) => clients::WithToken { client, token: Some(token) },
            None => admin.call(clients::Rotate { name: name.clone() }).await?,
        },
        None => {
            // Granted even while it is empty, so that a later import needs nothing more.
            let toolset = match baseline.toolset(Some(app)) {
                Some(held) => held.name.clone(),
                None => extend_toolset(admin, Some(app), None, &[]).await?.name,
            };
            let toolsets = Some(GrantSpec(vec![toolset]));
            let settings = ClientSpec { toolsets, ..ClientSpec::default() };
            admin.call(clients::Add { name: name.clone(), settings }).await?
        }
    };
    let tokenless = || Problem::new(format!("the client `{name}` cannot have a token"));
    let written = (issued.token.ok_or_else(tokenless))
        .and_then(|token| connection.write_entry(&token, issued.client.token_issued_at_ms));
    if written.is_err() && is_new {
        admin.call(clients::Remove { name }).await?;
        connection.forget()?;
    }
    written
}

fn allow_rule(client: &str, sources: &[String]) -> RuleSpec {
    RuleSpec {
        tools: sources.iter().map(|source| format!("{source}.*")).collect(),
        clients: Some(vec![client.to_owned()]),
        when: None,
        then: toolcrib_policy::Outcome::Allow,
        reason: Some("Allowed by `toolcrib connect`: these servers give no hints.".to_owned()),
        added_by: Some(AddedBy::Connect),
    }
}

/// Asks for confirmation on a terminal. Otherwise it declines, and names the flag that accepts.
async fn offer(admin: &Admin, act: &str, flag: &str) -> bool {
    if admin.json || !input::is_interactive() {
        output::note(format!("To {}, repeat this with {flag}", act.to_lowercase()));
        return false;
    }
    input::confirms(act).await
}

fn names(servers: Vec<Server>) -> Vec<String> {
    servers.into_iter().map(|server| server.name).collect()
}

fn print_next_steps(app: App, backup: Option<&str>) {
    if let Some(backup) = backup {
        output::line(format!("The file as it was: {backup}"));
    }
    output::line(format!("Restart {} if it is running.", app.title()));
}
