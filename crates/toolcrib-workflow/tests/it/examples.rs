//! The example workflows, against what the git server and the file source answer.

use serde_json::{Value, json};
use toolcrib_json::Json;
use toolcrib_workflow::{Call, Store};

use crate::support::*;

const LOG: &str = "Commit history:\n\
    Commit: 6f7bfcf7a715d30fe60ca7575bfe8e26d73e2bb2\nAuthor: Ada\nDate: 2026-12-25 10:21:18+00:00\n\
    Message: fix(x): two\n\nbody\n\n\n\
    Commit: 1cccec12627cad1de32a1d8f1146f0e558fd04f8\nAuthor: Ada\nDate: 2026-12-25 10:21:18+00:00\n\
    Message: feat: one\n\n";
const STATUS: &str = "Repository status:\nOn branch main\nnothing to commit, working tree clean";

async fn example(
    id: &str,
    arguments: Value,
    results: Vec<(&'static str, Json)>,
) -> (Value, Vec<String>) {
    let store = Store::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/workflows"));
    let program = store.get_tool_definition(id).unwrap().unwrap().compile().unwrap();
    let tools = Tools { results, ..Tools::default() };
    let output = sandbox().run(&program, Call::new(arguments.into()), &tools).await.unwrap();
    (output.to().unwrap(), tools.calls.into_inner())
}

#[tokio::test]
async fn next_version_follows_the_largest_change() {
    for (current, message, next) in [
        ("v1.4.2", "feat(x): a", "v1.5.0"),
        ("1.4.2", "fix!: a", "2.0.0"),
        ("0.3.1", "docs: a", "0.3.1"),
    ] {
        let arguments = json!({"current": current, "messages": [message]});
        let (output, _) = example("next-version", arguments, vec![]).await;
        assert_eq!(output["version"], next);
    }
}

#[tokio::test]
async fn the_changelog_is_written_only_if_there_were_commits() {
    let with_log = |log| {
        let results = vec![("git.git_log", text_result(log))];
        example("weekly-changelog", json!({"repo_path": "."}), results)
    };
    let (output, calls) = with_log(LOG).await;
    assert_eq!(output, json!({"count": 2, "written": true}));
    let content = "# This week\n\n## Features\n\n- one (1cccec1)\n\n## Fixes\n\n- two (6f7bfcf)\n";
    let written = json!({"content": content, "path": "WEEKLY.md"});
    assert_eq!(calls[1], format!("files.write_file {written}"));
    let (output, calls) = with_log("Commit history:\n").await;
    assert_eq!((output, calls.len()), (json!({"count": 0, "written": false}), 1));
}

#[tokio::test]
async fn the_briefing_joins_its_branches_with_or_without_a_readme() {
    for (found, readme) in
        [(r#"["README.de.md","README.md"]"#, json!("# Hello")), ("[]", Value::Null)]
    {
        let results = vec![
            ("git.git_log", text_result(LOG)),
            ("git.git_status", text_result(STATUS)),
            ("files.list_files", text_result(found)),
            ("files.read_file", json!({"structuredContent": {"content": "# Hello"}}).into()),
        ];
        let (output, _) = example("repo-briefing", json!({"repo_path": "."}), results).await;
        assert_eq!(output["branch"], "main");
        assert_eq!(output["clean"], true);
        assert_eq!(output["commits"], json!(["fix(x): two", "feat: one"]));
        assert_eq!(output["readme"], readme);
    }
}
