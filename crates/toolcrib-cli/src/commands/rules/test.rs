//! `toolcrib rule test`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolcrib_engine::{CallContext, CallError, Gate, Problem, Request, argument_names};
use toolcrib_gateway::runtime::offline::{self, Catalog};
use toolcrib_json::Json;
use toolcrib_mcp::{AgentSession, Workspace};
use toolcrib_policy::{Outcome, Reason};
use toolcrib_state::config::{Config, parse_toml};
use toolcrib_state::definitions::Definitions;
use toolcrib_state::home::Home;

use crate::commands::{self, DONE, FAILED, input, output};

const CATALOG: &str = "catalog.json";
const CONFIG: &str = "toolcrib.toml";

#[derive(clap::Args)]
#[command(
    after_help = "The file is TOML:\n  client = \"cursor\"\n\n  [[tests]]\n  tool = \"git.git_checkout\"\n  \
    args = { repo_path = \"/work\", branch_name = \"main\" }\n  expect = \"ask\""
)]
pub(in crate::commands) struct Args {
    file: PathBuf,
    /// By default the file's `config`, or toolcrib.toml beside it, or else the home's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// From `toolcrib tools --export`. By default the file's `catalog`, or catalog.json beside it
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    config: Option<PathBuf>,
    catalog: Option<PathBuf>,
    /// The defaults for its tests.
    client: Option<String>,
    subject: Option<String>,
    folder: Option<String>,
    #[serde(default)]
    tests: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Test {
    name: Option<String>,
    client: Option<String>,
    subject: Option<String>,
    folder: Option<String>,
    tool: String,
    #[serde(default)]
    args: Map<String, Value>,
    expect: Outcome,
}

#[derive(Serialize)]
struct Verdict {
    name: String,
    ok: bool,
    expected: Outcome,
    /// Absent if the test names no client or tool that exists.
    outcome: Option<Outcome>,
    reasons: Vec<String>,
}

pub(super) async fn run(home: &Home, args: Args, json: bool) -> commands::Outcome {
    let suite: Suite = parse_toml(&input::file(&args.file).await?, &args.file)?;
    if suite.tests.is_empty() {
        let problem = Problem::new("it has no tests").hint("write each under [[tests]]");
        return Err(problem.at(&args.file, None));
    }
    let folder = args.file.parent().unwrap_or(Path::new(""));
    let find = |given: Option<PathBuf>, written: &Option<PathBuf>, usual: &str| {
        let beside = || Some(folder.join(usual)).filter(|path| path.exists());
        given.or_else(|| Some(folder.join(written.as_ref()?))).or_else(beside)
    };
    let config = find(args.config, &suite.config, CONFIG).unwrap_or_else(|| home.config());
    // Its toolsets lie beside it, as they do in a home.
    let beside = Home::locate(config.parent().map(|folder| Path::new(".").join(folder)))?;
    let definitions =
        Definitions::of_config(Config::parse(&input::file(&config).await?, &config)?, &beside)?;
    let catalog = match find(args.catalog, &suite.catalog, CATALOG) {
        Some(path) => read_catalog(&path).await?,
        None => Catalog::default(),
    };
    let gate = offline::gate(&definitions, home, catalog)?;

    let mut verdicts = Vec::new();
    for (number, test) in (1..).zip(&suite.tests) {
        let name = format!("test {number} ({})", test.name.as_ref().unwrap_or(&test.tool));
        let (outcome, reasons) = match decide(&gate, &definitions, &suite, test).await {
            Ok((outcome, reasons)) => (Some(outcome), reasons),
            Err(problem) => (None, [problem.message].into_iter().chain(problem.hint).collect()),
        };
        let ok = outcome == Some(test.expect);
        verdicts.push(Verdict { name, ok, expected: test.expect, outcome, reasons });
    }
    let ok = verdicts.iter().all(|verdict| verdict.ok);
    if json {
        output::json(&serde_json::json!({"ok": ok, "tests": verdicts}));
    } else {
        print(&verdicts, &config);
    }
    if ok { DONE } else { FAILED }
}

async fn read_catalog(path: &Path) -> Result<Catalog, Problem> {
    let refuse = |cause: String, line| {
        Problem::new(cause).hint("make it with `toolcrib tools --export`").at(path, line)
    };
    let catalog: Catalog = serde_json::from_str(&input::file(path).await?).map_err(|error| {
        let cause = toolcrib_engine::without_position(&error.to_string()).to_owned();
        refuse(format!("this is no catalog: {cause}"), Some(error.line()))
    })?;
    if catalog.version > Catalog::VERSION {
        return Err(refuse("this catalog was written by a newer toolcrib".to_owned(), None));
    }
    Ok(catalog)
}

/// A misspelt client, tool or argument is an error. As a block, it would pass a test by mistake.
async fn decide(
    gate: &Gate,
    definitions: &Definitions,
    suite: &Suite,
    test: &Test,
) -> Result<(Outcome, Vec<String>), Problem> {
    let clients = &definitions.config.spec.clients;
    let client = test.client.as_ref().or(suite.client.as_ref());
    let client = client.ok_or_else(|| Problem::new("it names no `client`"))?;
    let spec = clients.get(client).ok_or_else(|| {
        Problem::new(format!("the config has no client `{client}`"))
            .suggest(client, clients.keys().map(String::as_str))
    })?;
    let subject = test.subject.as_deref().or(suite.subject.as_deref()).or(spec.owner.as_deref());
    let folder = test.folder.as_deref().or(suite.folder.as_deref()).map(Arc::from);
    let has_folder = folder.is_some();
    let session =
        AgentSession { workspace: Workspace { folder, roots: None }, ..AgentSession::default() };
    let context =
        CallContext { subject: subject.map(Arc::from), session, ..CallContext::default() };
    let request = Request::new(client.as_str(), &test.tool, Json::of(&test.args));
    let snapshot = gate.snapshot();
    let tool = snapshot.find_in_catalog(&test.tool).zip(snapshot.access(client));
    if !has_folder
        && tool.is_some_and(|(tool, access)| tool.needs_folder() && access.view.holds(tool))
    {
        return Err(Problem::new("its tool works in the session's folder, so it needs a `folder`"));
    }
    match gate.explain_in_full(&request.with_context(context)).await {
        Ok(ruling) => {
            let has_failed = ruling
                .reasons
                .iter()
                .any(|reason| matches!(reason, Reason::Rule { failure: Some(_), .. }));
            let known = tool.map(|(tool, _)| argument_names(&tool.unshaped)).unwrap_or_default();
            let mut unknown = test.args.keys().filter(|name| !known.contains(name));
            if let Some(name) = unknown.next().filter(|_| has_failed && !known.is_empty()) {
                let problem =
                    Problem::new(format!("a rule fails, and the tool has no argument `{name}`"));
                return Err(problem.suggest(name, known.iter().map(String::as_str)));
            }
            Ok((ruling.outcome, ruling.reasons.iter().map(ToString::to_string).collect()))
        }
        Err(CallError::UnknownTool(tool)) => {
            let ids = snapshot.catalog().tools().map(|tool| tool.id().as_str());
            Err(Problem::new(format!("the catalog and the config give no tool `{tool}`"))
                .hint(format!("export the catalog with `toolcrib tools --export > {CATALOG}`"))
                .suggest(&tool, ids))
        }
        Err(refusal) if refusal.is_about_arguments() => Err(Problem::new(refusal.to_string())),
        Err(refusal) => Ok((Outcome::Block, vec![refusal.to_string()])),
    }
}

fn print(verdicts: &[Verdict], config: &Path) {
    let failed: Vec<_> = verdicts.iter().filter(|verdict| !verdict.ok).collect();
    for Verdict { name, expected, outcome, reasons, .. } in &failed {
        let found = outcome
            .map_or("but it cannot be decided".to_owned(), |outcome| format!("got {outcome}"));
        output::heading(format!("{name}: expected {expected}, {found}"));
        for reason in reasons {
            output::line(format!("  {reason}"));
        }
    }
    let passed = verdicts.len() - failed.len();
    output::line(format!("{passed} passed, {} failed, with {}", failed.len(), config.display()));
}
