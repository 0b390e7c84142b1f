//! Each kind of bad neighbour: its gateway, its load, and what the bystander does meanwhile.
//!
//! The bystander's source is `up`, and the neighbour's is `up1`.

use std::ops::Range;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use toolcrib_json::{Json, Object};

use super::bystander::Errand;
use super::neighbour::{Caller, Expected, Neighbour};
use super::{BYSTANDER, NEIGHBOUR};
use crate::client::{Client, Era, call_of};
use crate::gateway::{Home, Size, WRITE_TOOL, client_table};
use crate::upstream::{self, Fault, HUGE_BYTES};
use crate::workload::{Workload, source_code};
use crate::{Result, grants};

const GREETING: &str = "hello from next door";
const BLOCK_REASON: &str = "The slow condition holds.";
const LISTERS: Range<usize> = others(200);
const LISTED_TOOLS: usize = 5000;
const NUMBERS: usize = 3000;
const SEARCHED_MIB: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display)]
pub(super) enum Row {
    #[strum(to_string = "17,000 calls to a hung upstream")]
    Hung,
    #[strum(to_string = "15 MiB of arguments to a tool that asks")]
    Arguments,
    #[strum(to_string = "Edits, with 1,000 grants and 10,000 tools")]
    Edits,
    #[strum(to_string = "Edits, with 20 dynamic clients and 10,000 tools")]
    Dynamic,
    #[strum(to_string = "200 different grants list 5,000 tools")]
    Lists,
    #[strum(to_string = "200 different grants search 5,000 tools")]
    ToolSearches,
    #[strum(to_string = "A condition that is given a costly pattern")]
    Pattern,
    #[strum(to_string = "A nested `exists` over 3,000 numbers")]
    Exists,
    #[strum(to_string = "48 sleeping workflows")]
    Workflows,
    #[strum(to_string = "8 searches in 64 MiB of files")]
    Searches,
    #[strum(to_string = "A flood on an upstream's stdout")]
    Stdout,
    #[strum(to_string = "A flood on an upstream's stderr")]
    Stderr,
    #[strum(to_string = "Results of 30 MiB")]
    Results,
    #[strum(to_string = "Small calls on 256 connections")]
    Connections,
}

/// Clients beside the bystander and the neighbour.
const fn others(count: usize) -> Range<usize> {
    NEIGHBOUR + 1..NEIGHBOUR + 1 + count
}

impl Row {
    /// Also gives the root of its file source, which must be kept.
    pub(super) fn home(self, toolcrib: &Path) -> Result<(Home, TempDir)> {
        let upstreams = [upstream::Args::modern_stdio(20), self.upstream()];
        let home = Home::new(toolcrib, &upstreams, Size { clients: 0, ..Size::DEFAULT })?;
        let files = TempDir::new()?;
        for client in [BYSTANDER, NEIGHBOUR] {
            home.append(&client_table(client, "toolsets = [\"builtin-full\"]"))?;
        }
        match self {
            Self::Hung => home.allow_a_write(),
            Self::Arguments => home.append("[sources.up1.effects]\necho = \"write\""),
            Self::Edits => grants::one_each(&home, others(1000)),
            Self::Dynamic => grants::dynamic(&home, others(20)),
            Self::Lists => grants::one_each(&home, LISTERS),
            Self::ToolSearches => grants::searching(&home, LISTERS),
            Self::Pattern => block_when(&home, "args.paths.exists(p, p.matches(args.pattern))"),
            Self::Exists => {
                let sum = 2 * NUMBERS;
                let when = format!("args.all.exists(a, args.all.exists(b, a + b == {sum}))");
                block_when(&home, &when)
            }
            Self::Workflows => save_workflows(&home),
            Self::Searches => fill_file_source(&home, files.path()),
            Self::Stdout | Self::Stderr | Self::Results | Self::Connections => Ok(()),
        }?;
        Ok((home, files))
    }

    fn upstream(self) -> upstream::Args {
        let with =
            |fault| upstream::Args { fault: Some(fault), ..upstream::Args::modern_stdio(20) };
        match self {
            Self::Hung => with(Fault::Hangs),
            Self::Stdout => with(Fault::FloodsStdout),
            Self::Stderr => with(Fault::FloodsStderr),
            Self::Results => with(Fault::HugeResult),
            Self::Edits | Self::Dynamic => upstream::Args::modern_stdio(10_000),
            Self::Lists | Self::ToolSearches => upstream::Args::modern_stdio(LISTED_TOOLS),
            _ => upstream::Args::modern_stdio(20),
        }
    }

    pub(super) fn errands(self) -> Vec<Errand> {
        let calls = match self {
            Self::Hung => vec![greet("up__echo"), greet(&format!("up__{WRITE_TOOL}"))],
            Self::Workflows => vec![call_of("workflow__quick", json!({}))],
            Self::Searches => vec![call_of("files__read_file", json!({"path": "small.txt"}))],
            _ => vec![greet("up__echo")],
        };
        calls.into_iter().map(|params| Errand { params, expected: GREETING }).collect()
    }

    pub(super) async fn neighbour(self, home: &Home) -> Result<Neighbour<'_>> {
        let echo = |arguments| call_of("up1__echo", arguments);
        let (greeted, blocked) = (Expected::text(GREETING), Expected::text(BLOCK_REASON));
        let (connections, calls, expected) = match self {
            Self::Hung => return Ok(Neighbour::Hung(home)),
            Self::Edits | Self::Dynamic => return Ok(Neighbour::Editor(home)),
            Self::Lists => {
                // No definition is shorter than this.
                return of_each_grant(home, "tools/list", Object::new(), LISTED_TOOLS * 300).await;
            }
            Self::ToolSearches => {
                let search = call_of("search_tools", json!({"query": "other text"}));
                return of_each_grant(home, "tools/call", search, 0).await;
            }
            Self::Arguments => {
                let rows = r#"{"a":1},"#.repeat((15 << 20) / 8);
                let arguments = Json::parse(format!(r#"{{"rows":[{rows}1]}}"#))?;
                // They are too large to be put before a person.
                (1, vec![call_of("up1__echo", arguments)], Expected::text("1 MiB"))
            }
            // These two conditions hold only at their last step. So a call is blocked whether the
            // gateway gets that far or gives up.
            Self::Pattern => {
                check_passes(home, json!({"paths": ["a"], "pattern": "z"})).await?;
                let paths = [vec!["a"; 19], vec!["z"]].concat();
                // They differ, so that no cache of compiled patterns makes them cheap.
                let call =
                    |n| echo(json!({"paths": paths, "pattern": format!(r"\w{{900}}|z|{n}")}));
                (1, (0..10_000).map(call).collect(), blocked)
            }
            Self::Exists => {
                check_passes(home, json!({"all": [1, 2]})).await?;
                (1, vec![echo(json!({"all": (1..=NUMBERS).collect::<Vec<_>>()}))], blocked)
            }
            Self::Workflows => (48, vec![call_of("workflow__sleeper", json!({}))], greeted),
            Self::Searches => {
                // It has no literal to skip ahead to, and matches only in the small file.
                let search = json!({"pattern": r"[a-z]{5}\s[a-z]{4}\s[a-z]{4}"});
                (8, vec![call_of("files__search_files", search)], greeted)
            }
            // With several calls waiting, the flood has no pauses.
            Self::Stdout | Self::Stderr => (4, vec![greet("up1__echo")], greeted),
            Self::Results => {
                (1, vec![greet("up1__text")], Expected { text: "result", min_bytes: HUGE_BYTES })
            }
            Self::Connections => (256, vec![greet("up1__echo")], greeted),
        };
        let mut callers = Vec::new();
        for _ in 0..connections {
            let client = Client::connect(home.endpoint(NEIGHBOUR), Era::Modern).await?;
            let requests = calls.iter().map(|call| client.prepare("tools/call", call.clone()));
            let requests = requests.collect::<Result<_>>()?;
            callers.push(Caller::new(client, requests, expected));
        }
        Ok(Neighbour::Callers(callers))
    }
}

fn greet(tool: &str) -> Object {
    call_of(tool, json!({"text": GREETING}))
}

fn block_when(home: &Home, condition: &str) -> Result<()> {
    home.append(&format!(
        "[[rules]]\ntools = [\"up1.echo\"]\nwhen = '{condition}'\nthen = \"block\"\nreason = {BLOCK_REASON:?}"
    ))
}

/// A condition that could never be evaluated would block every call too, but at no cost.
async fn check_passes(home: &Home, arguments: impl Into<Json>) -> Result<()> {
    let arguments = arguments.into().object().unwrap_or_default().with("text", GREETING);
    let mut client = Client::connect(home.endpoint(NEIGHBOUR), Era::Modern).await?;
    let result = client.request("tools/call", call_of("up1__echo", arguments)).await?;
    Workload::Echo.check(&result, GREETING)
}

fn save_workflows(home: &Home) -> Result<()> {
    let sleep = "await new Promise((done) => setTimeout(done, 500));";
    for (name, first) in [("quick", ""), ("sleeper", sleep)] {
        let code = format!("{first} return {{ text: {GREETING:?} }};");
        let spec = json!({"inputs": [], "outputs": [{"name": "text", "type": "text"}]});
        let data = json!({"title": name, "code": code, "spec": spec});
        let nodes = json!([{"id": "only", "type": "code", "data": data}]);
        let definition = json!({"name": name, "description": name, "nodes": nodes, "edges": []});
        home.save_workflow(name, &definition.to_string())?;
    }
    Ok(())
}

fn fill_file_source(home: &Home, root: &Path) -> Result<()> {
    let code = source_code(1 << 20);
    for number in 0..SEARCHED_MIB {
        std::fs::write(root.join(format!("large{number}.rs")), &code)?;
    }
    std::fs::write(root.join("small.txt"), GREETING)?;
    home.append(&format!("[sources.files]\nroot = {}", json!(root)))
}

/// Four connections, on which every grant makes the request in every round.
async fn of_each_grant<'a>(
    home: &'a Home,
    method: &'static str,
    params: Object,
    min_bytes: usize,
) -> Result<Neighbour<'a>> {
    let mut lists = Vec::new();
    for number in LISTERS {
        let client = Client::connect(home.endpoint(number), Era::Modern).await?;
        lists.push(client.prepare(method, params.clone())?);
    }
    let expected = Expected { text: "up1__", min_bytes };
    let mut callers = Vec::new();
    for lists in lists.chunks(LISTERS.len() / 4) {
        let client = Client::connect(home.endpoint(NEIGHBOUR), Era::Modern).await?;
        callers.push(Caller::new(client, lists.to_vec(), expected).at_least(lists.len()));
    }
    Ok(Neighbour::Callers(callers))
}
