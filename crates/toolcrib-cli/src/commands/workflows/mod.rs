//! `toolcrib workflow`

mod confirm;

use std::path::{Path, PathBuf};

use serde::Serialize;
use toolcrib_engine::Problem;
use toolcrib_gateway::admin::workflows::changes::{Delete, Save};
use toolcrib_gateway::admin::workflows::trials::{Check, Run};
use toolcrib_gateway::admin::workflows::{Get, List, One, Summary, history};
use toolcrib_json::Json;
use toolcrib_workflow::{Compiled, Definition, Fault, NodeStatus, Trace};

use self::confirm::Confirm;
use super::{Admin, DONE, FAILED, Outcome, grants, input, output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the workflows, drafts included
    List {
        /// List the deleted ones that can be restored instead
        #[arg(long)]
        deleted: bool,
    },
    /// Report the faults of all saved workflows, of one, or of a file
    Check {
        /// An id, or the path of a workflow.json or of its folder
        workflow: Option<String>,
    },
    /// Run a workflow, and show what each node did. Its calls are real, and you approve them by running it
    Run {
        /// An id, or the path of a workflow.json or of its folder
        workflow: String,
        /// A JSON object, or - to read one from standard input
        arguments: Option<String>,
        /// Decide its calls by this client's rules
        #[arg(long = "as", value_name = "CLIENT")]
        client: Option<String>,
    },
    /// Save a file as a new workflow. Its apiKeys move to the secret store
    Import {
        /// A workflow.json or its folder, or - for standard input
        file: PathBuf,
        /// Save it under this id, in place of any workflow that has it
        #[arg(long)]
        id: Option<String>,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// List a workflow's earlier versions
    History { id: String },
    /// Bring back an earlier version, also of a deleted workflow
    Restore {
        id: String,
        version: u32,
        #[command(flatten)]
        confirm: Confirm,
    },
    /// Delete a workflow. Its history stays
    Delete {
        id: String,
        #[command(flatten)]
        confirm: Confirm,
    },
}

pub(super) async fn run(admin: &Admin, command: Command) -> Outcome {
    match command {
        Command::List { deleted: true } => {
            admin.show(admin.call(List { deleted: true }).await?, |listed| {
                let row = |history::Deleted { id, last }| [id, last.version.to_string(), last.name];
                let rows = listed.deleted.into_iter().flatten().map(row);
                output::table(["ID", "VERSION", "NAME"], rows, "No deleted workflows.");
            })
        }
        Command::List { deleted: false } => {
            admin.show(admin.call(List::default()).await?, |listed| {
                let empty = "No workflows. Add one with `toolcrib workflow import FILE`.";
                let header = ["ID", "STATE", "EFFECT", "NAME"];
                output::table(header, listed.workflows.into_iter().map(row), empty);
            })
        }
        Command::Check { workflow } => check(admin, workflow).await,
        Command::Run { workflow, arguments, client } => {
            let definition = if_file(&workflow).await?;
            let id = definition.is_none().then_some(workflow);
            let arguments = Some(input::object(arguments).await?);
            let folder = input::folder(".").ok();
            let ran = admin.call(Run { id, definition, arguments, client, folder }).await?;
            let outcome = if ran.trace.error.is_some() { FAILED } else { DONE };
            admin.show(ran, |ran| show_trace(&ran.trace)).and(outcome)
        }
        Command::Import { file, id, confirm } => {
            let save = Save { id, definition: read(&file).await?, revision: None };
            if let Some(id) = &save.id {
                confirm.to_replace(admin, id, save.definition.clone()).await?;
            }
            report_saved(admin, "Saved", admin.call(save).await?).await
        }
        Command::History { id } => admin.show(admin.call(history::List { id }).await?, |listed| {
            let rows = listed.versions.into_iter().map(|old| {
                let saved = old.last_modified.unwrap_or_else(|| "-".to_owned());
                [old.version.to_string(), saved, old.name]
            });
            output::table(["VERSION", "SAVED", "NAME"], rows, "No earlier versions.");
        }),
        Command::Restore { id, version, confirm } => {
            let old = admin.call(history::GetVersion { id: id.clone(), version }).await?;
            confirm.to_replace(admin, &id, old.definition).await?;
            let restored = admin.call(history::Restore { id, version, revision: None }).await?;
            report_saved(admin, "Restored", restored).await
        }
        Command::Delete { id, confirm } => {
            confirm.to_delete(admin, &id).await?;
            admin.show_removal("workflow", &id, admin.call(Delete { id: id.clone() }).await?)
        }
    }
}

fn row(Summary { id, name, effect, error, unset_secrets, blocked, .. }: Summary) -> [String; 4] {
    let state = match (effect, error) {
        (Some(_), _) if blocked.is_some() => "blocked",
        (Some(_), _) if unset_secrets.is_empty() => "ready",
        (Some(_), _) => "needs a secret",
        (None, None) => "draft",
        (None, Some(_)) => "unreadable",
    };
    [id, state.to_owned(), output::list(effect), name]
}

/// No id has a dot or a slash, so the two cannot be confused.
async fn if_file(typed: &str) -> Result<Option<Json>, Problem> {
    if typed.contains(['.', '/', '\\']) { read(Path::new(typed)).await.map(Some) } else { Ok(None) }
}

async fn read(path: &Path) -> Result<Json, Problem> {
    let path = if path.is_dir() { &path.join("workflow.json") } else { path };
    toolcrib_state::config::jsonc::read_json(&input::file(path).await?, path)
}

/// What is wrong with one workflow.
#[derive(Serialize)]
struct Finding {
    id: String,
    faults: Vec<Fault>,
    warnings: Vec<Fault>,
    error: Option<String>,
}

async fn check(admin: &Admin, only: Option<String>) -> Outcome {
    let findings = findings(admin, only).await?;
    let causes = findings.iter().flat_map(|Finding { id, faults, error, .. }| {
        let causes = error.iter().cloned().chain(faults.iter().map(ToString::to_string));
        causes.map(move |cause| Problem::new(cause).about(id))
    });
    let problems: Vec<_> = causes.collect();
    if admin.json {
        output::json(&serde_json::json!({"ok": problems.is_empty(), "workflows": findings}));
    } else {
        problems.iter().for_each(output::report);
        for Finding { id, warnings, .. } in &findings {
            for warning in warnings {
                output::warn(&Problem::new(warning.to_string()).about(id));
            }
        }
        let checked = output::count(findings.len(), "workflow");
        output::note(format!("Found {} in {checked}.", output::count(problems.len(), "fault")));
    }
    if problems.is_empty() { DONE } else { FAILED }
}

async fn findings(admin: &Admin, only: Option<String>) -> Result<Vec<Finding>, Problem> {
    let Some(id) = only else {
        let finding =
            |Summary { id, faults, warnings, error, .. }| Finding { id, faults, warnings, error };
        return Ok(admin.call(List::default()).await?.workflows.into_iter().map(finding).collect());
    };
    let analysis = match if_file(&id).await? {
        Some(definition) if !admin.home.config().exists() => {
            return Ok(vec![check_alone(id, &definition)?]);
        }
        Some(definition) => admin.call(Check { id: None, definition }).await?.analysis,
        None => admin.call(Get { id: id.clone() }).await?.workflow.analysis,
    };
    Ok(vec![Finding { id, faults: analysis.faults, warnings: analysis.warnings, error: None }])
}

/// Without a home there are no tools to check its calls against.
fn check_alone(id: String, definition: &Json) -> Result<Finding, Problem> {
    let definition = Definition::parse(definition.as_str().as_bytes())
        .map_err(|error| Problem::new(error.to_string()).about(&id))?;
    if !definition.tools().is_empty() {
        output::note("There is no config, so the tools that it calls were not checked.");
    }
    let (faults, warnings) = match Compiled::new(definition).program {
        Ok(program) => (Vec::new(), program.warnings.clone()),
        Err(faults) => (faults, Vec::new()),
    };
    Ok(Finding { id, faults, warnings, error: None })
}

async fn report_saved(admin: &Admin, verb: &str, saved: One) -> Outcome {
    admin.show(&saved, |saved| show_saved(verb, saved))?;
    let tool = format!("workflow.{}", saved.workflow.id);
    grants::note_if_no_app_has(admin, &tool, &tool).await?;
    DONE
}

fn show_saved(verb: &str, One { workflow }: &One) {
    let (id, analysis) = (&workflow.id, &workflow.analysis);
    for fault in analysis.faults.iter().chain(&analysis.warnings) {
        output::warn(&Problem::new(fault.to_string()));
    }
    for name in &analysis.unset_secrets {
        let unset = Problem::new(format!("it cannot run until the secret `{name}` is set"));
        output::warn(&unset.hint(format!("store it with `toolcrib secret set {name}`")));
    }
    output::line(match analysis.effect {
        Some(effect) => format!("{verb} the tool workflow.{id} ({effect})."),
        None => format!("{verb} `{id}` as a draft, which is not offered as a tool."),
    });
}

/// Only the result goes to standard output.
fn show_trace(trace: &Trace) {
    for node in &trace.nodes {
        let time = format!("{:.1} ms", node.duration_ms);
        let state = match node.status {
            NodeStatus::NotReached => "not reached".to_owned(),
            NodeStatus::Skipped => "skipped".to_owned(),
            NodeStatus::Stopped => format!("stopped after {time}"),
            NodeStatus::Failed => format!("failed after {time}"),
            NodeStatus::Done => format!("done in {time}"),
        };
        output::note(format!("{}: {state}", node.node));
        for line in &node.logs {
            output::note(format!("  {}: {}", output::variant_name(&line.level), line.text));
        }
    }
    if let Some(error) = &trace.error {
        output::report(&Problem::new(error.to_string()));
    }
    if let Some(why_empty) = &trace.why_empty {
        output::warn(&Problem::new(why_empty));
    }
    if let Some(result) = &trace.output {
        output::json(result);
    }
}
