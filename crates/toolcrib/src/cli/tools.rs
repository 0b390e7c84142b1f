//! `toolcrib tools`, `call` and `explain`

use std::process::ExitCode;

use toolcrib_json::Json;
use toolcrib_policy::Restriction;

use super::{Admin, DONE, Outcome, input, output};
use crate::admin::sources::State;
use crate::admin::tools::{CallTool, Explain, List, Tool};
use crate::problem::Problem;

#[derive(clap::Args)]
pub(super) struct ListArgs {
    /// Show exactly what this client is listed
    #[arg(long = "as", value_name = "CLIENT")]
    client: Option<String>,
    /// Only this source's tools
    #[arg(long)]
    source: Option<String>,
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
}

pub(super) async fn list(admin: &Admin, ListArgs { client, source }: ListArgs) -> Outcome {
    let listed = admin.call(List { client, source, definitions: Some(admin.json) }).await?;
    // Their tools are missing from the list, which would otherwise look complete.
    for source in admin.call(crate::admin::sources::List { wait: None }).await?.sources {
        if matches!(source.state, State::Failed | State::Starting) {
            output::warn(&Problem::new(format!(
                "source `{}`: {}",
                source.name,
                super::sources::condition(&source)
            )));
        }
    }
    admin.show(listed, |listed| show(listed.tools))
}

pub(super) fn show(tools: Vec<Tool>) {
    let summary = |tool: &Tool| {
        let first_line = tool.description.iter().flat_map(|text| text.trim().lines()).next();
        first_line.unwrap_or_default().chars().take(100).collect()
    };
    if tools.iter().any(|tool| tool.outcomes.is_some()) {
        let row = |tool: Tool| {
            let outcomes: Vec<_> =
                tool.outcomes.iter().flatten().map(ToString::to_string).collect();
            [
                tool.name.clone(),
                tool.id.clone(),
                tool.effect.to_string(),
                outcomes.join("/"),
                summary(&tool),
            ]
        };
        return output::table(
            ["NAME", "ID", "EFFECT", "CALLS", "DESCRIPTION"],
            tools.into_iter().map(row),
            "",
        );
    }
    let row = |tool: Tool| {
        let remark = match tool.restriction {
            Some(Restriction::ReadOnlySource) => "[hidden: read-only source] ",
            Some(Restriction::AwaitingReview) => "[hidden: awaits review] ",
            None => "",
        };
        [tool.id.clone(), tool.effect.to_string(), remark.to_owned() + &summary(&tool)]
    };
    output::table(["ID", "EFFECT", "DESCRIPTION"], tools.into_iter().map(row), "No tools.");
}

pub(super) async fn call(admin: &Admin, CallArgs { tool, arguments, client }: CallArgs) -> Outcome {
    let arguments = Some(input::object(arguments).await?);
    let mut calling = std::pin::pin!(admin.call(CallTool { client, tool, arguments }));
    let called = match tokio::time::timeout(std::time::Duration::from_secs(2), &mut calling).await {
        Ok(called) => called,
        Err(_) => {
            output::with_progress("Waiting for the tool, or for `toolcrib approvals`…", calling)
                .await
        }
    };
    let result = called?.result;
    let failed = result.get("isError").and_then(|flag| flag.boolean()) == Some(true);
    let blocks = result.get("content").and_then(|content| content.items()).unwrap_or_default();
    if admin.json || blocks.is_empty() {
        output::json(&result);
    } else {
        for block in blocks {
            let text = block
                .get("text")
                .and_then(|text| text.to().ok())
                .unwrap_or_else(|| block.to_string());
            if failed { output::aside(text) } else { output::data(&text) }
        }
    }
    if failed { Ok(ExitCode::FAILURE) } else { DONE }
}

pub(super) async fn explain(
    admin: &Admin,
    CallArgs { tool, arguments, client }: CallArgs,
) -> Outcome {
    let sent: Json = input::object(arguments).await?;
    admin.show(
        admin.call(Explain { client, tool, arguments: Some(sent.clone()) }).await?,
        |explanation| {
            output::heading(explanation.outcome);
            explanation.reasons.iter().for_each(|reason| output::line(format!("  {reason}")));
            if explanation.arguments.canonical() != sent.canonical() {
                output::line(format!("  the rules saw {}", explanation.arguments));
            }
        },
    )
}
