//! A connected project's other work trees and clones, and what git must not pick up.

use serde_json::json;

use super::projects::{IN_PROJECT, entry, server, start};
use super::{CODEX, CURSOR, Reaper, ask, user_with};
use crate::support::{Era, Sandbox, Upstream, assert_contains, assert_lacks, reading};

fn git(user: &Sandbox, folder: &str, line: &str) -> String {
    let mut command = std::process::Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    let output = command.args(line.split(' ')).current_dir(user.path(folder)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn each_work_tree_gets_servers_of_its_own() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let [program, address] = upstream.command();
    let script = format!("echo \"$1\" > ./started; exec {program} {address}");
    let local = json!({"command": "sh", "args": ["-c", script, "sh", "${workspaceFolder}"]});
    let user = user_with(&[(IN_PROJECT, &json!({"mcpServers": {"up": local}}))]);
    let _reaper = Reaper(user.clone());
    let lines = ["import .cursor/mcp.json", "connect cursor --project --switch-off"];
    for line in lines {
        user.run(line).await.success();
    }
    for line in ["init", "add .cursor", "commit -m all", "clone . ../clone"] {
        git(&user, "project", line);
    }
    let own = entry(&user, IN_PROJECT, "crib-proj");
    for folder in ["project/.worktrees/inner", "outer"] {
        git(&user, "project", &format!("worktree add {}", user.path(folder).display()));
        let refusal = start(&user, &own, folder).finish().await.failure();
        assert_contains(refusal, "run `toolcrib import .cursor/mcp.json` and `toolcrib connect");
        for line in lines {
            user.command(line).within(user.path(folder)).output().await.success();
        }
        let started = format!("{folder}/started");
        user.write(&started, "");
        let mut relay = start(&user, &own, folder);
        let names = super::tools(&mut relay).await;
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        ask(&mut relay, "tools/call", json!({"name": names[0], "_meta": meta})).await;
        assert_eq!(user.read(&started), format!("{}\n", user.path(folder).display()));
    }

    user.run(lines[0]).await.success();
    let in_clone = user.command(lines[0]).within(user.path("clone")).output();
    assert_contains(in_clone.await.failure(), "if they were switched off in another checkout");
}

#[tokio::test]
async fn a_work_tree_has_the_same_user_wide_servers_as_the_main_one() {
    let [(_prod, prod), (_dev, dev), (_mail, mail)] = ["query", "query", "send"].map(server);
    for (app, file) in [("cursor", CURSOR), ("codex", CODEX)] {
        let config = |db| {
            let servers = json!({"db": db, "mail": mail});
            match app {
                "codex" => {
                    toml_edit::ser::to_string_pretty(&json!({"mcp_servers": servers})).unwrap()
                }
                _ => json!({"mcpServers": servers}).to_string(),
            }
        };
        let user =
            user_with(&[(file, &config(&prod)), (&format!("project/{file}"), &config(&dev))]);
        let lines = [format!("import {file}"), format!("connect {app} --project --switch-off")];
        for line in ["import", &format!("connect {app} --switch-off"), &lines[0], &lines[1]] {
            user.run(line).await.success();
        }
        for line in ["init", "add .", "commit -m all", "worktree add ../other"] {
            git(&user, "project", line);
        }
        let in_other =
            async |line: &str| user.command(line).within(user.path("other")).output().await;
        in_other(&lines[0]).await.success();
        let report = in_other(&format!("--json {}", lines[1])).await.json();
        let refusal = in_other(&format!("call db.query --as {app}")).await.failure();
        assert_contains(refusal, "It was disabled in the app");
        in_other(&format!("call mail.send --as {app}")).await.success();

        user.run(&format!("disconnect {app}")).await.success();
        in_other(&format!("call mail.send --as {}", report["client"].as_str().unwrap()))
            .await
            .success();
    }
}

#[tokio::test]
async fn git_leaves_out_keys_and_records() {
    let (_db, mut db) = server("query");
    db["headers"] = json!({"Authorization": "Bearer sk-0123456789abcdef"});
    let config = json!({"mcpServers": {"db": db}});
    let user = user_with(&[(CURSOR, &config), (".toolcrib/toolcrib.toml", &"")]);
    git(&user, "", "init");
    for line in ["import", "connect cursor --switch-off", "store copy ../.toolcrib copy"] {
        user.run(line).await.success();
    }
    let added = git(&user, "", "add --all --dry-run");
    assert_contains(&added, "toolcrib.toml");
    for private in ["connections", "backups", "secrets.toml", "state.db"] {
        assert_lacks(&added, private);
    }
}
