//! Homes that earlier versions wrote, which every later one must open whole. See `../homes`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    Agent, Era, Gateway, Postgres, Sandbox, Socket, Upstream, assert_contains, each, reading,
    value, writing,
};

const HOMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/homes");

fn recorded(path: &str) -> String {
    std::fs::read_to_string(format!("{HOMES}/0.1.0/{path}")).unwrap()
}

fn token(holder: &str) -> String {
    value(&recorded("tokens.json"))[holder].as_str().unwrap().to_owned()
}

/// With the modes that git has lost.
fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir(to).unwrap();
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        std::fs::copy(from, to).unwrap();
    }
    std::fs::set_permissions(to, Permissions::from_mode(if to.is_dir() { 0o700 } else { 0o600 }))
        .unwrap();
}

/// Runs `check` on a copy of the home in `folder` and, with the feature `postgres-tests`, on a node
/// of the database that was made from it.
async fn on_copies_of(folder: &str, check: impl AsyncFn(Sandbox)) {
    let (folder, alone) = (Path::new(HOMES).join(folder), Sandbox::empty());
    copy(&folder.join("home"), &alone.path(".toolcrib"));
    check(alone).await;

    #[cfg(feature = "postgres-tests")]
    {
        let (postgres, node) = (Postgres::start().await, Postgres::machine());
        postgres.sql(&std::fs::read_to_string(folder.join("postgres.sql")).unwrap()).await;
        node.configure(postgres.setting());
        copy(&folder.join("home/admin.token"), &node.path(".toolcrib/admin.token"));
        check(node).await;
    }
}

/// Serves the copies of `0.1.0`. `check` is given the upstream behind the source `notes`.
async fn on_both_stores(check: impl AsyncFn(&Gateway, &Upstream)) {
    on_copies_of("0.1.0", async |sandbox| {
        let mut changed = reading("find");
        changed["description"] = "Changed since it was pinned.".into();
        let tools = [reading("look"), writing("add"), writing("tag"), writing("drop"), changed];
        let notes = Upstream::new(Era::Legacy, tools);
        let [bridge, address] = notes.command();
        sandbox.write("project/notes.sh", format!("exec '{bridge}' {address}\n"));
        check(&sandbox.serve().await, &notes).await;
    })
    .await;
}

async fn agent(gateway: &Gateway, client: &str) -> Agent {
    Agent::connect(gateway.request("POST", "/mcp").bearer(&token(client)), Era::Legacy).await
}

/// `now` without the members that have been added since `then`.
fn as_of(then: &Value, now: &Value) -> Value {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            let kept = now.iter().filter_map(|(key, now)| Some((key, as_of(then.get(key)?, now))));
            kept.collect()
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).map(|(then, now)| as_of(then, now)).collect()
        }
        _ => now.clone(),
    }
}

#[tokio::test]
async fn all_that_was_stored_reads_back() {
    on_both_stores(async |gateway, notes| {
        for answer in value(&recorded("answers.json")).as_array().unwrap() {
            let (method, then) = (answer["method"].as_str().unwrap(), &answer["result"]);
            let now = gateway.rpc(method, answer["params"].clone()).await;
            assert_eq!(&as_of(then, &now), then, "{method}");
        }
        let status = gateway.rpc("gateway.status", json!({})).await;
        assert_eq!(
            each(&status["problems"], "message"),
            ["source `notes` has new or changed tools: 1"]
        );
        assert!(notes.seen(|seen| seen.launches.is_empty()), "its tools come from the stored list");
    })
    .await;
}

#[tokio::test]
async fn tokens_and_sessions_keep_their_rights() {
    on_both_stores(async |gateway, _notes| {
        assert_eq!(gateway.admin_token(), recorded("home/admin.token").trim());
        let reader = agent(gateway, "reader").await;
        assert_eq!(reader.tools().await, ["files.read_file", "notes.look"]);
        let mut resumed = reader.clone();
        resumed.post = reader.post.header("mcp-session-id", &token("legacySession"));
        assert_eq!(resumed.tools().await, ["files.read_file", "notes.look"]);

        let waiting = gateway.rpc_as(&token("oncall"), "approval.list", json!({})).await.unwrap();
        assert_eq!(waiting["approvals"][0]["arguments"], json!({"note": "pending"}));
        let refusal = gateway.rpc_as(&token("oncall"), "config.get", json!({})).await.unwrap_err();
        assert_eq!(refusal["message"], "missing scope: operator.admin");
        let mut console = Socket::connect(gateway, &token("session")).await;
        assert_eq!(console.request("approval.list", json!({})).await, Ok(waiting));
    })
    .await;
}

#[tokio::test]
async fn rules_limits_pins_and_secrets_hold() {
    on_both_stores(async |gateway, notes| {
        let (ann, reader) = (agent(gateway, "ann").await, agent(gateway, "reader").await);
        assert_contains(ann.call("notes__drop", "{}").await.failure(), "Notes are kept.");
        ann.call("files__write_file", json!({"path": "docs/b.txt", "content": "b"})).await.text();
        assert_eq!(gateway.sandbox.read("project/docs/b.txt"), "b");

        let secrets = json!(["the-notes-secret", "tracker-access-token", "tracker-refresh-token"]);
        let result = json!({"content": [{"type": "text", "text": secrets.to_string()}]});
        notes.script(|script| drop(script.results.insert("look".to_owned(), result.into())));
        assert_eq!(
            reader.call("notes.look", "{}").await.text(),
            r#"["[masked]","[masked]","[masked]"]"#
        );
        assert_eq!(notes.seen(|seen| seen.launches[0]["env"]["NOTES_TOKEN"].clone()), secrets[0]);
        assert_contains(reader.call("notes.look", "{}").await.failure(), "Rate limit reached");

        let mut tools = ann.tools().await;
        tools.retain(|name| name.starts_with("notes__"));
        assert_eq!(tools, ["notes__add", "notes__drop", "notes__look", "notes__tag"]);
    })
    .await;
}

#[tokio::test]
async fn approvals_go_on_where_they_were() {
    on_both_stores(async |gateway, notes| {
        let ann = agent(gateway, "ann").await;
        let add = async |note: &str| ann.call("notes__add", json!({"note": note})).await;
        assert_eq!(add("unheard").await.text(), "done before: unheard");
        assert_contains(add("denied").await.failure(), "Not that one.");
        assert_contains(add("cut off").await.failure(), "Outcome unknown");

        let waiting = each(&gateway.sandbox.json("approvals list").await["approvals"], "id");
        assert_eq!(waiting.len(), 1);
        assert_contains(add("pending").await.failure(), &waiting[0]);
        assert_eq!(notes.calls(), []);
        gateway.sandbox.run(&format!("approvals allow {}", waiting[0])).await.success();
        for note in ["pending", "allowed", "always", "always"] {
            assert_eq!(add(note).await.text(), format!(r#"add {{"note":"{note}"}}"#));
        }
        assert_eq!(ann.call("notes__tag", "{}").await.text(), "tag {}");
        for note in ["allowed", "finished", "expired"] {
            assert_contains(add(note).await.failure(), "Approval pending");
        }
        assert_eq!(notes.calls().len(), 5);
    })
    .await;
}

#[tokio::test]
async fn an_upgraded_database_takes_tasks_and_folders() {
    on_both_stores(async |gateway, _notes| {
        let ann = agent(gateway, "ann").await;
        let call = json!({"name": "notes__tag", "arguments": {}, "task": {}});
        let created = ann.request("tools/call", call).await.result();
        let ended = ann.request("tasks/result", json!({"taskId": created["task"]["taskId"]})).await;
        assert_eq!(ended.text(), "tag {}");

        // A standing approval from before folders holds in each.
        let folder = gateway.sandbox.path("project");
        let call = json!({"client": "ann", "tool": "notes.tag", "arguments": {}, "folder": folder});
        let last_id = gateway.rpc("audit.list", json!({})).await["lastId"].clone();
        gateway.rpc("tool.call", call).await;
        let log = gateway.rpc("audit.list", json!({"tool": "notes.tag", "after": last_id})).await;
        assert_eq!(log["records"][0]["folder"], json!(folder));
        assert_eq!(log["records"][0]["status"], "ok");
    })
    .await;
}

#[tokio::test]
async fn pins_and_approvals_hold_for_another_spelling() {
    on_both_stores(async |gateway, notes| {
        let respelled = ["add", "tag"].map(|name| {
            let mut tool = writing(name);
            tool["inputSchema"] = json!({"type": ["object"], "required": null, "properties": {}});
            tool["title"] = Value::Null;
            tool.into()
        });
        notes.script(|script| script.tools = respelled.into());
        let ann = agent(gateway, "ann").await;
        // The first call starts the source, and the second is judged by its new list.
        for _ in 0..2 {
            assert_eq!(ann.call("notes__tag", "{}").await.text(), "tag {}");
        }
        assert_contains(ann.call("notes__add", r#"{"note":"always"}"#).await.text(), "add");
    })
    .await;
}

#[tokio::test]
async fn the_workflow_runs_and_earlier_versions_come_back() {
    on_both_stores(async |gateway, _notes| {
        let shouted =
            agent(gateway, "ann").await.call("workflow__shout", r#"{"note":"hello"}"#).await;
        assert_eq!(
            value(&shouted.text()),
            json!({"loud": r#"LOOK {"NOTE":"HELLO"}"#, "keyLength": 16})
        );

        let restored = gateway.rpc("workflow.restore", json!({"id": "shout", "version": 1})).await;
        assert_contains(&restored["workflow"]["definition"], "toLowerCase");
        gateway.sandbox.run("toolset restore").await.success();
        assert_eq!(agent(gateway, "reader").await.tools().await, ["notes.look"]);

        gateway.sandbox.run("client add newcomer").await.success();
        let config = gateway.rpc("config.get", json!({})).await;
        let config = config["toml"].as_str().unwrap();
        recorded("home/toolcrib.toml").lines().for_each(|line| assert_contains(config, line));
    })
    .await;
}

#[tokio::test]
async fn instructions_and_prompts_that_were_never_pinned_count_as_first_seen() {
    on_both_stores(async |gateway, notes| {
        let restart_with = async |text: &str| {
            notes.script(|script| {
                script.instructions = Some(text.to_owned());
                script.lists.insert("prompts", json!([{"name": "sum", "description": text}]));
            });
            gateway.rpc("source.restart", json!({"name": "notes"})).await;
            gateway.rpc("source.status", json!({"name": "notes", "wait": true})).await;
            each(&gateway.rpc("source.review", json!({"name": "notes"})).await["changes"], "tool")
        };
        assert_eq!(restart_with("Be brief.").await, ["notes.find"]);
        let changed = restart_with("Be loud.").await;
        assert_eq!(changed, ["notes.find", "notes.@instructions", "notes.@prompts/sum"]);
    })
    .await;
}

#[tokio::test]
async fn an_app_is_disconnected_and_the_rules_of_commands_are_known_under_any_reason() {
    on_copies_of("0.1.0-connected", async |user| {
        let recorded = |path: &str| {
            let text = std::fs::read_to_string(format!("{HOMES}/0.1.0-connected/{path}")).unwrap();
            text.replace("/tmp/user", &user.path(".").to_string_lossy())
        };
        user.write(".cursor/mcp.json", recorded("cursor-after.json"));
        user.write(".toolcrib/connections/cursor.json", recorded("home/connections/cursor.json"));
        let gateway = user.serve().await;
        let rules = async || user.json("rule list").await["rules"].take();
        for (number, mut rule) in (1..).zip(rules().await.as_array().unwrap().clone()) {
            rule.as_object_mut().unwrap().remove("added_by");
            rule["reason"] = "Reworded.".into();
            gateway.rpc("rule.update", json!({"number": number, "rule": rule})).await;
        }
        assert_eq!(each(&rules().await, "added_by"), ["import", "import", "connect"]);

        user.run("disconnect cursor").await.success();
        assert_eq!(user.read(".cursor/mcp.json"), recorded("cursor-before.json"));
        assert_eq!(each(&rules().await, "added_by"), ["import", "import"]);
    })
    .await;
}
