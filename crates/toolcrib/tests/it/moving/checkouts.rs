//! A connected project's other work trees and clones, and what git must not pick up.

use serde_json::json;

use super::projects::{IN_PROJECT, entry, server, start};
use super::{CURSOR, Reaper, ask, user_with};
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
async fn git_leaves_out_the_records_of_connections() {
    let (_db, db) = server("query");
    let user = user_with(&[(CURSOR, &json!({"mcpServers": {"db": db}}))]);
    git(&user, "", "init");
    for line in ["import", "connect cursor --switch-off"] {
        user.run(line).await.success();
    }
    let added = git(&user, "", "add --all --dry-run");
    assert_contains(&added, "toolcrib.toml");
    assert_lacks(&added, "connections");
    assert_lacks(&added, "backups");
}
