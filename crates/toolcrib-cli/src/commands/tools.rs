//! `toolcrib tools`, `call` and `explain`

use std::time::Duration;

use tokio::time::sleep;
use toolcrib_engine::{Mode, Problem, now_ms};
use toolcrib_gateway::admin::calls::{CallTool, Called, Explain};
use toolcrib_gateway::admin::sources::State;
use toolcrib_gateway::admin::tools::{Export, List, Tool};
use toolcrib_gateway::admin::{approvals, clients};
use toolcrib_json::Json;
use toolcrib_policy::Restriction;

use super::{Admin, DONE, FAILED, Outcome, input, output};

/// How long a call runs before the command says what it waits for.
const PROGRESS_DELAY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct ListArgs {
    /// Only the tools that this client can call, under its names for them
    #[arg(long = "as", value_name = "CLIENT")]
    client: Option<String>,
    /// Only this source's tools
    #[arg(long)]
    source: Option<String>,
    /// Print the catalog that `rule test` reads
    #[arg(long, conflicts_with_all = ["client", "source"])]
    export: bool,
}

#[derive(clap::Args)]
pub(super) struct CallArgs {
    /// An id such as `git.git_log`, or an advertised name
    tool: String,
    /// The arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
    /// The client whose grant, rules and approval mode apply
    #[arg(long = "as", value_name = "CLIENT")]
    client: String,
    /// The session's folder. By default this one, where the source or a rule depends on it
    #[arg(long, value_parser = input::folder)]
    folder: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    #[command(flatten)]
    call: CallArgs,
    /// Who uses the client, for rules that ask. By default its owner
    #[arg(long)]
    subject: Option<String>,
}

pub(super) async fn list(admin: &Admin, args: ListArgs) -> Outcome {
    let ListArgs { client, source, export } = args;
    if export {
        output::json(&admin.call(Export {}).await?);
        return DONE;
    }
    let definitions = Some(admin.json);
    let list = List { client: client.clone(), source, definitions, stand_ins: None };
    let listed = admin.call(list).await?;
    if let Some(name) = client {
        let known = admin.call(clients::List {}).await?.clients;
        let mode = known.into_iter().find_map(|one| one.settings.mode.filter(|_| one.name == name));
        if let Some(mode) = mode.filter(|mode| *mode != Mode::Static) {
            let mode = output::variant_name(&mode);
            output::note(format!(
                "`{name}` is in {mode} mode, and finds these through meta-tools."
            ));
        }
    }
    // Their tools are missing from the list, which would otherwise look complete.
    for source in admin.call(toolcrib_gateway::admin::sources::List { wait: None }).await?.sources {
        if matches!(source.state, State::Failed | State::Starting) {
            let health = output::health(&source);
            output::warn(&Problem::new(format!("source `{}`: {health}", source.name)));
        } else if let Some(to_review) = output::to_review(&source) {
            let hint = format!("see them with `toolcrib source review {}`", source.name);
            output::warn(
                &Problem::new(format!("source `{}`: {to_review}", source.name)).hint(hint),
            );
        }
    }
    admin.show(listed, |listed| show(listed.tools))
}

pub(super) fn show(tools: Vec<Tool>) {
    let summary = |tool: &Tool| {
        let first_line = tool.description.iter().flat_map(|text| text.trim().lines()).next();
        output::shortened(first_line.unwrap_or_default(), 100)
    };
    if tools.iter().any(|tool| tool.outcomes.is_some()) {
        let row = |tool: Tool| {
            let outcomes: Vec<_> =
                tool.outcomes.iter().flatten().map(ToString::to_string).collect();
            let summary = summary(&tool);
            [tool.name, tool.id, tool.effect.to_string(), outcomes.join("/"), summary]
        };
        let header = ["NAME", "ID", "EFFECT", "CALLS", "DESCRIPTION"];
        return output::table(header, tools.into_iter().map(row), "");
    }
    let row = |tool: Tool| {
        let remark = match tool.restriction {
            Some(Restriction::ReadOnlySource) => "[hidden: read-only source] ",
            Some(Restriction::AwaitingReview) => "[hidden: awaits review] ",
            None if tool.review.is_some() => "[new: awaits review] ",
            None => "",
        };
        [tool.id.clone(), tool.effect.to_string(), remark.to_owned() + &summary(&tool)]
    };
    output::table(["ID", "EFFECT", "DESCRIPTION"], tools.into_iter().map(row), "No tools.");
}

pub(super) async fn call(admin: &Admin, args: CallArgs) -> Outcome {
    let CallArgs { tool, arguments, client, folder } = args;
    let arguments = Some(input::object(arguments).await?);
    let cwd = input::folder(".").ok();
    let calling = admin.call(CallTool { client: client.clone(), tool, arguments, folder, cwd });
    let Called { result, pending_approval } = tokio::select! {
        called = calling => called?,
        never = show_progress(admin, &client) => never,
    };
    if let (false, Some(id)) = (admin.json, pending_approval) {
        return Err(Problem::new(format!("Approval pending: nobody has decided {id} yet"))
            .hint(format!("`toolcrib approvals allow {id}`, and then repeat this command")));
    }
    let failed = result.get("isError").and_then(|flag| flag.boolean()) == Some(true);
    let blocks = result.get("content").and_then(|content| content.items()).unwrap_or_default();
    if admin.json || blocks.is_empty() {
        output::json(&result);
    } else {
        for text in blocks.iter().map(readable) {
            if failed { output::note(text) } else { output::data(&text) }
        }
    }
    if failed { FAILED } else { DONE }
}

/// Says what a call that takes a while is waiting for.
async fn show_progress(admin: &Admin, client: &str) -> ! {
    let began = now_ms();
    let held = async || {
        let pending = admin.call(approvals::List::default()).await.ok()?.approvals;
        pending.into_iter().find(|held| held.client == client && held.created_at_ms >= began)
    };
    sleep(PROGRESS_DELAY).await;
    let doing = match held().await {
        Some(approval) => format!("Waiting for `toolcrib approvals allow {}`…", approval.id),
        None => "Waiting for the tool, or for `toolcrib approvals`…".to_owned(),
    };
    output::with_progress(&doing, std::future::pending()).await
}

/// A block of a result's content, without the base64 of an image, a sound or a file.
fn readable(block: &Json) -> String {
    let inner =
        block.get("resource").and_then(|resource| resource.object()).or_else(|| block.object());
    let inner = inner.unwrap_or_default();
    match (inner.text("text"), inner.text("data").or_else(|| inner.text("blob"))) {
        (Some(text), _) => text.into_owned(),
        (None, Some(encoded)) => {
            let media = inner.text("mimeType").unwrap_or("binary data".into());
            format!("[{media}, about {} bytes; --json prints it]", encoded.len() / 4 * 3)
        }
        (None, None) => block.to_string(),
    }
}

pub(super) async fn explain(admin: &Admin, ExplainArgs { call, subject }: ExplainArgs) -> Outcome {
    let CallArgs { tool, arguments, client, folder } = call;
    let sent: Json = input::object(arguments).await?;
    let cwd = input::folder(".").ok();
    let explain = Explain { client, subject, tool, arguments: Some(sent.clone()), folder, cwd };
    admin.show(admin.call(explain).await?, |explanation| {
        output::heading(explanation.outcome);
        explanation.reasons.iter().for_each(|reason| output::line(format!("  {reason}")));
        if let Some(remark) = &explanation.remark {
            output::line(format!("  if made now: {}. {remark}", explanation.verdict));
        }
        if explanation.arguments.canonical() != sent.canonical() {
            output::line(format!("  the rules saw {}", explanation.arguments));
        }
    })
}
