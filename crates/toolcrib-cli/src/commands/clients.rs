//! `toolcrib client`

use serde_json::json;
use toolcrib_engine::{ANONYMOUS, Mode, Problem};
use toolcrib_gateway::admin::Patch;
use toolcrib_gateway::admin::clients::{Add, Client, List, One, Remove, Rotate, Update, WithToken};
use toolcrib_policy::ApprovalMode;
use toolcrib_state::config::{ClientSpec, GrantSpec, Separator, ServerSpec};
use toolcrib_state::definitions::{DefinitionFiles, HomeFiles};
use toolcrib_state::home::Home;

use super::impact::DryRun;
use super::{Admin, Outcome, input, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the clients
    List,
    /// Add a client, and show its token once
    Add {
        name: String,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Change a client's grant or settings
    Update {
        name: String,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Issue a new token. The old one stops working at once
    Rotate { name: String },
    /// Remove a client, with its token and approvals
    Remove {
        name: String,
        #[command(flatten)]
        dry_run: DryRun,
    },
}

#[derive(clap::Args)]
pub(super) struct Settings {
    /// Grant exactly these toolsets, by id or name, or ALL. Repeat for several
    #[arg(long = "toolset", value_name = "TOOLSET", visible_alias = "toolsets")]
    toolsets: Vec<String>,
    /// Grant nothing
    #[arg(long, conflicts_with = "toolsets")]
    no_toolsets: bool,
    /// Whose the client's token is, for the log, rules and approvals
    #[arg(long, value_name = "SUBJECT")]
    owner: Option<String>,
    /// How asks are settled: `prompt`, `approve_all` or `reject_all`
    #[arg(long, value_name = "MODE", value_parser = input::variant::<ApprovalMode>)]
    approval: Option<ApprovalMode>,
    /// How tools are listed: static, dynamic or search
    #[arg(long, value_parser = input::variant::<Mode>)]
    mode: Option<Mode>,
    /// Of the granted toolsets, offer only these. Repeat for several
    #[arg(long, value_name = "TOOLSET")]
    allowlist: Option<Vec<String>>,
    /// Never offer these toolsets. Repeat for several
    #[arg(long, value_name = "TOOLSET")]
    denylist: Option<Vec<String>>,
    /// Lift the allowlist, so that all granted toolsets are offered
    #[arg(long, conflicts_with = "allowlist")]
    no_allowlist: bool,
    /// Lift the denylist
    #[arg(long, conflicts_with = "denylist")]
    no_denylist: bool,
    /// How many toolsets can be enabled at once
    #[arg(long, value_name = "COUNT")]
    max_active_toolsets: Option<usize>,
    /// What stands between a source's name and a tool's: `__` or `.`
    #[arg(long, value_parser = input::variant::<Separator>)]
    separator: Option<Separator>,
    /// Whether advertised names start with their source's
    #[arg(long)]
    prefix: Option<bool>,
}

impl From<Settings> for ClientSpec {
    fn from(settings: Settings) -> Self {
        let is_regranted = settings.no_toolsets || !settings.toolsets.is_empty();
        Self {
            toolsets: is_regranted.then_some(GrantSpec(settings.toolsets)),
            owner: settings.owner,
            mode: settings.mode,
            allowlist: settings.allowlist,
            denylist: settings.denylist,
            max_active_toolsets: settings.max_active_toolsets,
            approval: settings.approval,
            separator: settings.separator,
            prefix: settings.prefix,
            ..Self::default()
        }
    }
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    match command {
        Command::List => admin.show(admin.call(List {}).await?, |listed| show(listed.clients)),
        Command::Add { name, settings, dry_run } => {
            let add = Add { name, settings: settings.into() };
            dry_run.or_call(admin, add, async |added| issued(admin, added).await).await
        }
        Command::Rotate { name } => issued(admin, admin.call(Rotate { name }).await?).await,
        Command::Update { name, settings, dry_run } => {
            let cleared =
                [("allowlist", settings.no_allowlist), ("denylist", settings.no_denylist)];
            let mut changes =
                json!(ClientSpec::from(settings)).as_object().cloned().unwrap_or_default();
            let cleared = cleared.into_iter().filter(|(_, is_cleared)| *is_cleared);
            changes.extend(cleared.map(|(key, _)| (key.to_owned(), json!(null))));
            if changes.is_empty() {
                return Err(
                    Problem::new("nothing to change").hint("see `toolcrib client update --help`")
                );
            }
            let update = Update { name, patch: Patch::new(&changes.into()), revision: None };
            let print = async |one: One| admin.show(one, |one| show(vec![one.client]));
            dry_run.or_call(admin, update, print).await
        }
        Command::Remove { name, dry_run } => {
            let print = async |removed| admin.show_removal("client", &name, removed);
            dry_run.or_call(admin, Remove { name: name.clone() }, print).await
        }
    }
}

fn show(clients: Vec<Client>) {
    let row = |Client { name, settings, unknown_toolsets, token_issued_at_ms, .. }| {
        let mark = |toolset: &String| {
            if unknown_toolsets.contains(toolset) {
                format!("{toolset} (unknown)")
            } else {
                toolset.clone()
            }
        };
        let token = match (&settings.token, token_issued_at_ms) {
            (Some(_), _) => "in the config".to_owned(),
            (None, Some(time)) => format!("issued {}", output::time(time)),
            (None, None) if settings.wants_issued_token(&name) => "none yet".to_owned(),
            (None, None) => "not needed".to_owned(),
        };
        let toolsets = output::list(settings.granted().iter().map(mark));
        let mode = output::variant_name(&settings.mode.unwrap_or_default());
        [name, mode, settings.approval.unwrap_or_default().to_string(), token, toolsets]
    };
    let empty = "No clients. Add one with `toolcrib client add NAME`.";
    let header = ["NAME", "MODE", "APPROVAL", "TOKEN", "TOOLSETS"];
    output::table(header, clients.into_iter().map(row), empty);
}

/// The home's server settings, and where its gateway runs or would run.
async fn locate(home: &Home) -> Result<(ServerSpec, String), Problem> {
    let mut server = HomeFiles::on_disk(home).config(None).map(|config| config.spec.server.clone());
    // A node's `public_url` is in the shared config.
    if home.joined().exists()
        && let Ok(config) =
            toolcrib_state::backends::read(home).await.and_then(|files| files.config(None))
    {
        server = Ok(config.spec.server.clone());
    }
    if let Some(address) = home.running_gateway().await {
        return Ok((server.unwrap_or_default(), address.url));
    }
    let server = server?;
    let url = server.local_url(server.address()?);
    Ok((server, url))
}

async fn issued(admin: &Admin, issued: WithToken) -> Outcome {
    // The token must be shown even if the gateway's address cannot be found.
    let located = locate(&admin.home).await;
    let endpoint = located.map_or_else(
        |_| format!("http://{}/mcp", ServerSpec::default().listen),
        |(server, url)| server.endpoint(&url),
    );
    admin.show(issued, |WithToken { client, token }| {
        let toolsets = output::list(client.settings.granted());
        output::line(format!("Client `{}` has the toolsets: {toolsets}", client.name));
        if client.name == ANONYMOUS {
            output::line(format!(
                "Any program on this machine can use them at {endpoint}, without a token."
            ));
        }
        if let Some(token) = token {
            show_token(&client.name, &token, &endpoint);
        }
    })
}

pub(super) fn show_token(client: &str, token: &str, endpoint: &str) {
    let entry = json!({"type": "http", "url": endpoint, "headers": {"Authorization": format!("Bearer {token}")}});
    output::line(format!(
        "The token of client `{client}`, which is shown only this once:\n\n  {token}\n\n\
         Paste this into an MCP client's config:\n\n{:#}\n\n\
         A client that can only start a command runs `toolcrib stdio`, with the token in TOOLCRIB_TOKEN.",
        json!({"mcpServers": {"toolcrib": entry}})
    ));
}
