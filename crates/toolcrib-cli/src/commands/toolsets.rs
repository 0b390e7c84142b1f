//! `toolcrib toolset`

use std::path::PathBuf;

use toolcrib_engine::Problem;
use toolcrib_gateway::admin::toolsets::reports::{Report, Suggest};
use toolcrib_gateway::admin::toolsets::transfer::{ExportAll, Import, ImportMode, Restore};
use toolcrib_gateway::admin::toolsets::{
    Create, Delete, Duplicate, GetDefault, Label, List, One, SetDefault, reports,
};
use toolcrib_policy::Toolset;
use toolcrib_state::config::ALL;
use toolcrib_state::config::jsonc::read_json;
use toolcrib_state::toolsets::Toolsets;

use super::impact::{DryRun, show_imported};
use super::toolset_entries::{Content, request, update};
use super::{Admin, Outcome, input, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the toolsets
    List,
    /// Show a toolset's entries, the tools that they come to, and who uses it
    #[command(visible_alias = "get")]
    Show { toolset: String },
    /// Create a toolset
    #[command(
        after_help = "Example:\n  toolcrib toolset create Triage --tool 'git.*:read' --tool 'tracker.*' --without tracker.delete"
    )]
    Create {
        name: String,
        #[command(flatten)]
        content: Content,
    },
    /// Rename a toolset, or add, replace and remove entries
    Update {
        toolset: String,
        /// A new name. Grants follow it
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        content: Content,
        /// Remove the entries for this id, glob or tag. Repeat for several
        #[arg(long, value_name = "TOOL")]
        remove: Vec<String>,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Copy a toolset, built-in or not
    Duplicate { toolset: String, name: Option<String> },
    /// Delete a toolset, and take it out of every grant
    #[command(visible_alias = "remove")]
    Delete {
        toolset: String,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Show or choose the toolset that new clients get
    Default { toolset: Option<String> },
    /// Propose the smallest toolset that covers what a client has really used
    Suggest {
        #[arg(long, value_name = "CLIENT")]
        from: String,
        /// A time ago such as 7d, or a date
        #[arg(long, default_value = "30d", value_parser = input::timestamp)]
        since: i64,
        /// Also create it, under this name
        #[arg(long, value_name = "NAME")]
        save: Option<String>,
    },
    /// Print the custom toolsets in the export format
    Export,
    /// Take in an export or a toolsets.json
    Import {
        /// Or - for standard input
        file: PathBuf,
        /// Delete the toolsets that are not in the file. Their grants hold again if they come back
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Go back to the store before its last change. That can grant again what was revoked
    Restore,
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    match command {
        Command::List => list(admin).await,
        Command::Show { toolset } => {
            show(admin, One { toolset: find(admin, &toolset).await? }, true).await
        }
        Command::Create { name, content } => {
            let create = Create {
                name: Label(name),
                tools: request(content.entries()?),
                description: content.description,
            };
            show(admin, admin.call(create).await?, false).await
        }
        Command::Update { toolset, name, content, remove, dry_run } => {
            let update = update(find(admin, &toolset).await?, name, content, &remove)?;
            dry_run.or_call(admin, update, async |one| show(admin, one, false).await).await
        }
        Command::Duplicate { toolset, name } => {
            let id = Label(find(admin, &toolset).await?.id);
            show(admin, admin.call(Duplicate { id, name: name.map(Label) }).await?, false).await
        }
        Command::Delete { toolset, dry_run } => {
            let Toolset { id, name, .. } = find(admin, &toolset).await?;
            let print = |_| output::line(format!("Deleted toolset `{name}`."));
            let delete = Delete { id: Label(id) };
            dry_run.or_call(admin, delete, async |deleted| admin.show(deleted, print)).await
        }
        Command::Default { toolset } => {
            let default = match toolset {
                Some(toolset) => {
                    let id = Some(Label(find(admin, &toolset).await?.id));
                    admin.call(SetDefault { id }).await?
                }
                None => admin.call(GetDefault {}).await?,
            };
            let name = find(admin, &default.id).await?.name;
            admin.show(default, |default| {
                output::line(format!("New clients get `{name}` ({}).", default.id));
            })
        }
        Command::Suggest { from, since, save } => suggest(admin, from, since, save).await,
        Command::Export => {
            admin.show(admin.call(ExportAll {}).await?, |export| output::json(&export))
        }
        Command::Import { file, replace, dry_run } => {
            let document = read_json(&input::file(&file).await?, &file)?;
            let import = Import { document, mode: replace.then_some(ImportMode::Replace) };
            dry_run.or_call(admin, import, async |done| admin.show(done, show_imported)).await
        }
        Command::Restore => admin.show(admin.call(Restore {}).await?, |restored| {
            let count = output::count(restored.toolsets.len(), "toolset");
            output::line(format!(
                "Restored {count}. Check that they grant nothing you had revoked."
            ));
            if let Some(path) = restored.set_aside {
                output::line(format!("The replaced store is kept as {path}"));
            }
        }),
    }
}

async fn find(admin: &Admin, reference: &str) -> Result<Toolset, Problem> {
    let custom = admin.call(List { include_built_in: Some(false) }).await?.toolsets;
    let sets = Toolsets { custom, default_id: None };
    sets.find(reference).cloned().ok_or_else(|| {
        Problem::new(format!("toolset not found: {reference}"))
            .hint("`toolcrib toolset list` shows them")
            .suggest(reference, sets.references())
    })
}

async fn list(admin: &Admin) -> Outcome {
    let listed = admin.call(List::default()).await?;
    let default = admin.call(GetDefault {}).await?.id;
    let clients = admin.call(toolcrib_gateway::admin::clients::List {}).await?.clients;
    admin.show(listed, |listed| {
        let row = |set: Toolset| {
            let is_offered = |id: &String| *id == set.id || id == ALL;
            let users = clients.iter().filter(|client| client.offered_ids.iter().any(is_offered));
            let users = output::list(users.map(|client| &client.name));
            let name = if set.id == default { format!("{} (default)", set.name) } else { set.name };
            [name, set.id, set.tools.len().to_string(), users, set.description.unwrap_or_default()]
        };
        let header = ["NAME", "ID", "ENTRIES", "CLIENTS", "DESCRIPTION"];
        output::table(header, listed.toolsets.into_iter().map(row), "");
    })
}

/// Shows a set. After a change, its tools are listed only if that needs no source to be started.
async fn show(admin: &Admin, one: One, may_start_sources: bool) -> Outcome {
    let mut report = None;
    if may_start_sources || (!admin.json && admin.home.running_gateway().await.is_some()) {
        let id = Some(Label(one.toolset.id.clone()));
        report = admin.call(reports::Get { id }).await?.reports.pop();
    }
    if let (true, Some(report)) = (admin.json, &report) {
        return admin.show(serde_json::json!({"toolset": one.toolset, "report": report}), drop);
    }
    admin.show(one, |One { toolset }| {
        output::heading(format!("{} ({})", toolset.name, toolset.id));
        toolset.description.iter().for_each(output::line);
        for entry in toolset.tools {
            let effects = entry.permissions.map(|words| format!(" [{}]", words.join(", ")));
            let effects = effects.unwrap_or_default();
            let except = if entry.except.is_empty() {
                String::new()
            } else {
                format!(" except {}", output::list(&entry.except))
            };
            let is_unmatched = |report: &Report| report.reach.unmatched.contains(&entry.tool_id);
            let remark = if report.iter().any(is_unmatched) { "  (matches nothing)" } else { "" };
            let sign = if entry.enabled { '+' } else { '-' };
            output::line(format!("  {sign} {}{effects}{except}{remark}", entry.tool_id));
        }
        if let Some(Report { clients, denied_to, reach, .. }) = report {
            output::line(format!("Clients: {}", output::list(&clients)));
            if !denied_to.is_empty() {
                output::line(format!("Never offered to: {}", output::list(&denied_to)));
            }
            let size = output::definitions_size(reach.definition_bytes);
            output::line(format!("{} ({size}):", output::count(reach.tools.len(), "tool")));
            reach.tools.iter().for_each(|tool| output::line(format!("  {tool}")));
            for (what, ids) in [("Hidden for now", reach.hidden), ("Also", reach.stand_ins)] {
                if !ids.is_empty() {
                    output::line(format!("{what}: {}", output::list(&ids)));
                }
            }
        }
    })
}

async fn suggest(admin: &Admin, client: String, since: i64, save: Option<String>) -> Outcome {
    let suggestion = admin.call(Suggest { client: client.clone(), since_ms: Some(since) }).await?;
    if let Some(name) = save {
        let description = Some(format!("What {client} used from {}", output::time(since)));
        let tools = request(suggestion.tools.clone());
        admin.call(Create { name: Label(name.clone()), description, tools }).await?;
        output::note(format!(
            "Created `{name}`. Grant it with `toolcrib client update {client} --toolset NAME`."
        ));
    }
    admin.show(suggestion, |suggestion| {
        let empty = format!("`{client}` has run no tool since {}.", output::time(since));
        let rows = suggestion.used.into_iter().map(|used| [used.tool, used.calls.to_string()]);
        output::table(["KEEPS", "CALLS"], rows, &empty);
        output::line("");
        let rows = suggestion.lost.into_iter().map(|tool| [tool]);
        output::table(["LOSES"], rows, "It would lose nothing.");
        let now = output::definitions_size(suggestion.definition_bytes_now);
        let after = output::definitions_size(suggestion.definition_bytes_after);
        output::line(format!("\nDefinitions now: {now}\nDefinitions then: {after}"));
    })
}
