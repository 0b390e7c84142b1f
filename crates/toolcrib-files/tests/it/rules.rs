use serde_json::{Value, json};
use toolcrib_policy::ApprovalMode;

use crate::fixture::{Fixture, assert_fails};

async fn resolve(files: &Fixture, tool: &str, arguments: Value) -> Result<Value, String> {
    let resolved = files.source(tool).resolve(tool, &arguments.into()).await;
    resolved.map(|it| it.to().unwrap()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn rules_see_the_real_path_and_every_default() {
    let files = Fixture::new(&[("docs/a", ""), ("src/b", "")]);
    for (tool, sent, seen) in [
        (
            "read_file",
            json!({"path": "docs/../src/b", "offset": 3}),
            json!({"path": "src/b", "offset": 3, "max_chars": 20000}),
        ),
        ("list_files", json!({"path": files.root}), json!({"path": ".", "pattern": "**/*"})),
        (
            "search_files",
            json!({"pattern": "x"}),
            json!({"pattern": "x", "path": ".", "glob": "**/*", "ignore_case": false}),
        ),
        (
            "write_file",
            json!({"path": "./docs/new/x/../y", "content": ""}),
            json!({"path": "docs/new/y", "content": ""}),
        ),
    ] {
        assert_eq!(resolve(&files, tool, sent).await.unwrap(), seen);
    }
    for path in ["..", ".env", ".git/x"] {
        let resolved = resolve(&files, "write_file", json!({"path": path, "content": ""})).await;
        assert_eq!(resolved.unwrap_err(), files.write(path, "").await.unwrap_err());
    }
}

#[tokio::test]
async fn a_search_skips_what_could_not_simply_be_read() {
    let mut files = Fixture::new(&[("asked/a", "x"), ("blocked/b", "x"), ("open/c", "x")]);
    files.approval = ApprovalMode::Prompt;
    files.rule("read_file", r#"within(args.path, "asked") && args.max_chars > 100"#, "ask");
    files.rule("read_file", r#"within(args.path, "blocked") || args.offset > 0"#, "block");
    let note = "Skipped files that read_file may not read without approval, or at all:";
    assert_eq!(files.search("x").await, ["open/c:1:x", &format!("{note} 2.")]);
    let direct = files.call("search_files", json!({"pattern": "x", "path": "blocked/b"})).await;
    assert_eq!(direct.unwrap(), ["No matches.", &format!("{note} 1.")]);
    assert_fails(files.read("open/../blocked/b").await, "blocked, and did not run");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_does_not_pass_for_the_folder_that_it_is_in() {
    let mut files = Fixture::new(&[("docs/a", ""), ("src/b", "kept")]);
    files.link("docs/b", "../src/b");
    files.approval = ApprovalMode::RejectAll;
    files.rule("write_file", r#"within(args.path, "docs")"#, "allow");
    files.rule("read_file", r#"within(args.path, "src")"#, "block");
    files.write("docs/a", "new").await.unwrap();
    assert_fails(files.write("docs/b", "new").await, "blocked");
    assert_eq!(files.search("kept|new").await[0], "docs/a:1:new");
    assert_eq!(files.text("src/b"), "kept");
}

#[cfg(unix)]
#[tokio::test]
async fn a_path_that_moves_after_it_was_judged_is_refused() {
    let mut files = Fixture::new(&[("docs/a", ""), ("src/b", "kept")]);
    files.rule("write_file", r#"within(args.path, "src")"#, "block");
    let link = files.root.join("docs/b");
    files.meddle(move || std::os::unix::fs::symlink("../src/b", &link).unwrap());
    assert_fails(files.write("docs/b", "new").await, "no longer leads where it did");
    assert_eq!(files.text("src/b"), "kept");
}
