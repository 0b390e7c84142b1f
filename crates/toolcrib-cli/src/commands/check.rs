//! `toolcrib check`. It reads the files as they are now and starts sources of its own, so it tells
//! what a gateway started here would do.

use serde::Serialize;
use toolcrib_engine::{Problem, Severity};
use toolcrib_gateway::admin::{self, Context};
use toolcrib_gateway::runtime::{Gateway, problems, workflows};
use toolcrib_gateway::web::Ports;
use toolcrib_state::home::{Home, missing_config};

use super::{DONE, FAILED, Outcome, output};

#[derive(Default, Serialize)]
struct Findings {
    ok: bool,
    sources: Vec<admin::sources::Source>,
    tools: Vec<admin::tools::Tool>,
    problems: Vec<Problem>,
}

pub(super) async fn run(home: Home, json: bool) -> Outcome {
    let mut findings = diagnose(home)
        .await
        .unwrap_or_else(|problem| Findings { problems: vec![problem], ..Findings::default() });
    let errors =
        findings.problems.iter().filter(|problem| problem.severity == Severity::Error).count();
    findings.ok = errors == 0;
    if json {
        output::json(&findings);
    } else {
        // The cause is printed below with the other problems, along with its line number.
        let health = |source: &admin::sources::Source| {
            if source.cause.is_some() { "failed".to_owned() } else { output::health(source) }
        };
        let headings = findings.sources.iter().map(|source| (source.name.as_str(), health(source)));
        let has_workflows = findings.tools.iter().any(|tool| tool.source == workflows::SOURCE);
        let saved = has_workflows.then(|| (workflows::SOURCE, "ready".to_owned()));
        for (name, health) in headings.chain(saved) {
            output::heading(format!("{name}: {health}"));
            for tool in findings.tools.iter().filter(|tool| tool.source == name) {
                output::line(format!("  {:<8}{}", tool.effect.to_string(), tool.id));
            }
        }
        findings.sources.iter().for_each(output::note_profile);
        findings.problems.iter().for_each(output::report);
        output::note(if findings.ok {
            "No errors.".to_owned()
        } else {
            format!("Found {}.", output::count(errors, "error"))
        });
    }
    if findings.ok { DONE } else { FAILED }
}

async fn diagnose(home: Home) -> Result<Findings, Problem> {
    if !home.config().exists() {
        return Err(missing_config(&home));
    }
    let context = Context::admin(Gateway::open(home).await?);
    let findings = async {
        context.gateway.database.check_integrity().await?;
        let sources = context.call(admin::sources::List { wait: Some(true) }).await?.sources;
        for source in context.gateway.sources.all() {
            source.instances.refresh_contents().await;
        }
        let tools = context.call(admin::tools::List::default()).await?.tools;
        if let Some(identity) = &context.gateway.setup().identity {
            identity.provider.refresh().await;
        }
        let mut problems = problems::find(&context.gateway);
        problems.extend(problems::in_sandbox(&context.gateway).await);
        let server = &context.gateway.setup().definitions.config.spec.server;
        problems.extend(Ports::plan(server, &context.gateway.home).err());
        Ok(Findings { ok: false, sources, tools, problems })
    };
    let findings = output::with_progress("Starting the sources…", findings).await;
    context.gateway.close().await;
    findings
}
