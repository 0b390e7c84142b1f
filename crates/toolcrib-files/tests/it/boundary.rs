use std::fs;

use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn no_path_leads_outside() {
    let files = Fixture::new(&[("docs/a", "")]);
    let (root, outside) = (files.root.display(), files.outside.display());
    for path in [
        "..",
        "../root-sibling/secret.txt",
        "docs/../../root-sibling/secret.txt",
        "missing/../../root-sibling/new.txt",
        &format!("{outside}/secret.txt"),
        &format!("{root}/../root-sibling/secret.txt"),
    ] {
        files.assert_unreachable(path, "outside the root").await;
    }
    files.assert_unreachable("~/notes", "`~` is not expanded").await;
    assert_eq!(fs::read_dir(&files.outside).unwrap().count(), 1);
    assert_eq!(fs::read(files.outside.join("secret.txt")).unwrap(), b"secret");
}

#[tokio::test]
async fn any_spelling_of_an_inside_path_works() {
    let files = Fixture::new(&[("docs/é ~1.md", "text")]);
    let absolute = format!("{}/docs/é ~1.md", files.root.display());
    for path in ["./docs//é ~1.md", "docs/../docs/./é ~1.md", "missing/../docs/é ~1.md", &absolute]
    {
        assert_eq!(files.read(path).await.unwrap(), "text");
    }
}

#[tokio::test]
async fn the_usual_secrets_are_denied_at_any_depth_and_leave_no_trace() {
    let secrets = [
        ".env",
        "app/.env.production",
        "home/.ssh/config",
        "certs/server.pem",
        ".mcp.json",
        ".cursor/mcp.json",
        "app/.vscode/mcp.json",
        ".claude.json.backup",
        "app/.codex/config.toml",
        ".gemini/settings.json",
        ".codeium/windsurf/mcp_config.json",
        ".config/Claude/claude_desktop_config.json",
    ];
    let files = Fixture::new(&[("app/env.md", "no secret"), ("app/config.toml", "")]);
    for path in secrets {
        // Whether or not it exists, the answer is the same.
        files.assert_unreachable(path, "is denied").await;
        files.put(path, "secret");
        files.assert_unreachable(path, "is denied").await;
    }
    assert_eq!(files.paths(json!({})).await, ["app/config.toml", "app/env.md"]);
    assert_eq!(files.search("secret").await, ["app/env.md:1:no secret"]);
}

#[tokio::test]
async fn names_that_some_file_system_takes_for_a_denied_one_are_denied() {
    let files = Fixture::new(&[]);
    for path in [
        ".ENV",
        ".env ",
        "a.PEM.",
        "a.pem::$DATA",
        "a:b.pem",
        ".e\u{200c}nv",
        ".\u{17f}sh/id",
        "a.\u{212a}ey",
        ".ssh./id",
    ] {
        files.assert_unreachable(path, "is denied").await;
    }
}

#[tokio::test]
async fn a_deny_list_adds_to_the_defaults_and_can_take_one_out() {
    let allowed = [".env.example", ".npmrc", "keep.log", "private", "sub/top"];
    let mut files = Fixture::new(&allowed.map(|path| (path, "")));
    files.put(".env", "");
    let globs = [
        "/top",
        "./first",
        "a/b",
        "*.log",
        "!keep.log",
        "private/",
        "Caf\u{e9}",
        "#draft",
        "!.npmrc",
    ];
    files.reopen(|settings| settings.deny = globs.map(String::from).into());
    for path in [
        ".env",
        "top",
        "first",
        "a/b",
        "sub/a/b/c",
        "sub/x.log",
        "sub/private/keep.log",
        "CAFE\u{301}",
        "#draft",
    ] {
        files.assert_unreachable(path, "is denied").await;
    }
    assert_eq!(files.paths(json!({})).await, allowed);
}

#[tokio::test]
async fn git_can_be_read_but_never_written() {
    let mut files = Fixture::new(&[(".git/HEAD", "main")]);
    files.reopen(|settings| settings.deny = vec!["!*".to_owned()]);
    assert_eq!(files.read(".git/HEAD").await.unwrap(), "main");
    assert_fails(files.edit(".git/HEAD", "main", "other").await, "nothing in `.git`");
    for path in
        [".git/hooks/pre-commit", "sub/.git", "sub/.GIT/config", ".g\u{200d}it/x", ".git./x"]
    {
        assert_fails(files.write(path, "x").await, "nothing in `.git`");
    }
    files.write(".github/ci.yml", "x").await.unwrap();
    files.write(".gitignore", "x").await.unwrap();
}

fn hiding(hidden: &[&str], existing: &[(&str, &str)]) -> Fixture {
    let mut files = Fixture::new(existing);
    files.reopen(|settings| {
        settings.deny = vec!["!*".to_owned()];
        settings.hidden = hidden.iter().map(|path| settings.root.join(path)).collect();
    });
    files
}

#[tokio::test]
async fn hidden_things_are_unreachable_whatever_deny_says() {
    let existing = [("home/admin.token", "secret"), ("sets.json", "secret"), ("sub/home/a", "")];
    let files = hiding(&["home", "sets.json"], &existing);
    for path in ["home", "home/admin.token", "home/new/file", "sub/../sets.json", "SETS.JSON"] {
        files.assert_unreachable(path, "is denied").await;
    }
    assert_eq!(files.paths(json!({})).await, ["sub/home/a"]);
    assert_eq!(files.search("secret").await, ["No matches."]);
}

#[tokio::test]
async fn a_hidden_path_that_does_not_exist_cannot_be_made() {
    let files = hiding(&["state/home"], &[]);
    files.assert_unreachable("state/home/toolcrib.toml", "is denied").await;
    assert!(!files.root.join("state").exists());
    files.write("state/other", "x").await.unwrap();
    files.assert_unreachable("state/home", "is denied").await;
    files.put("state/home/admin.token", "secret");
    assert_eq!(files.paths(json!({})).await, ["state/other"]);
}

#[tokio::test]
async fn hard_links_to_hidden_files_are_hidden() {
    let files =
        hiding(&["home", "sets.json"], &[("home/deep/token", ""), ("sets.json", ""), ("a", "")]);
    for (original, alias) in [("home/deep/token", "one"), ("sets.json", "two"), ("a", "b")] {
        fs::hard_link(files.root.join(original), files.root.join(alias)).unwrap();
    }
    files.assert_unreachable("one", "is denied").await;
    files.assert_unreachable("two", "is denied").await;
    assert_eq!(files.paths(json!({})).await, ["a", "b"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_hidden_folder_stays_hidden_when_renamed_and_so_is_its_successor() {
    let files = hiding(&["home"], &[("home/token", "secret")]);
    fs::rename(files.root.join("home"), files.root.join("moved")).unwrap();
    files.put("home/token", "secret");
    files.assert_unreachable("moved/token", "is denied").await;
    files.assert_unreachable("home/token", "is denied").await;
}

#[cfg(unix)]
#[tokio::test]
async fn the_target_of_a_hidden_link_is_hidden_even_before_it_exists() {
    let files = hiding(&["../root-sibling/home"], &[]);
    files.link("../root-sibling/home", "../root/dotfiles/toolcrib");
    files.assert_unreachable("dotfiles/toolcrib/toolcrib.toml", "is denied").await;
    files.put("dotfiles/toolcrib/token", "secret");
    files.assert_unreachable("dotfiles/toolcrib/token", "is denied").await;
}
