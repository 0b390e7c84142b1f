//! A project's servers, and the connections that keep them and their tokens to that project.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{CLAUDE_CODE, CODEX, CURSOR, Reaper, ask, toml, tools, url_of, user_with};
use crate::support::{
    Era, Running, Sandbox, Upstream, assert_contains, assert_lacks, each, reading, value,
};

pub(super) const IN_PROJECT: &str = "project/.cursor/mcp.json";

pub(super) fn server(tool: &str) -> (Upstream, Value) {
    let upstream = Upstream::new(Era::Modern, [reading(tool)]);
    let entry = json!({"url": url_of(&upstream)});
    (upstream, entry)
}

/// Starts an entry as an app in `folder` would.
pub(super) fn start(user: &Sandbox, entry: &Value, folder: &str) -> Running {
    std::fs::create_dir_all(user.path(folder)).unwrap();
    let mut command = user.command("").within(user.path(folder));
    for arg in entry["args"].as_array().unwrap() {
        command = command.arg(arg.as_str().unwrap());
    }
    for (name, text) in entry["env"].as_object().into_iter().flatten() {
        let folder = user.path(folder).display().to_string();
        command = command.env(name, &text.as_str().unwrap().replace("${workspaceFolder}", &folder));
    }
    command.spawn()
}

pub(super) fn entry(user: &Sandbox, file: &str, name: &str) -> Value {
    value(&user.read(file))["mcpServers"][name].take()
}

#[tokio::test]
async fn a_projects_servers_and_token_stay_in_that_project() {
    let [(_mail, mail), (_db, db)] = ["send", "query"].map(server);
    let original = json!({"mcpServers": {"db": db, "mail": mail}}).to_string();
    let user =
        user_with(&[(CURSOR, &json!({"mcpServers": {"mail": mail}})), (IN_PROJECT, &original)]);
    let _reaper = Reaper(user.clone());
    user.run("import").await.success();
    let printed = user.run("import .cursor/mcp.json").await.success();
    assert_contains(printed, "Next, in ~/project: toolcrib connect cursor --project");
    user.run("connect cursor --switch-off").await.success();
    let report = user.json("connect cursor --project --switch-off").await;
    assert_eq!(report["switchedOff"], json!(["db", "mail"]));

    let written = user.read(IN_PROJECT);
    assert_lacks(&written, "tcc_");
    assert_lacks(&written, user.path("").to_str().unwrap());
    let client = report["client"].as_str().unwrap();
    let receipt = user.path(&format!(".toolcrib/connections/{client}.json"));
    assert_eq!(receipt.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let status = user.run("status --json").await.json();
    assert_eq!(
        status["projects"],
        json!([{"app": "cursor", "folder": "~/project", "client": client}])
    );

    let own = entry(&user, IN_PROJECT, "crib-proj");
    assert_eq!(tools(&mut start(&user, &own, "project/src")).await, ["db__query"]);
    let user_wide = entry(&user, CURSOR, "toolcrib");
    assert_eq!(tools(&mut start(&user, &user_wide, "other")).await, ["mail__send"]);
    for folder in ["other", "project-2", "elsewhere/project"] {
        let refusal = start(&user, &own, folder).finish().await.failure();
        assert_contains(refusal, &format!("Cursor is not connected for ~/{folder}"));
    }

    // A colleague gets the file, and can connect without changing it.
    let colleague = user_with(&[(IN_PROJECT, &written)]);
    assert_contains(
        start(&colleague, &own, "project").finish().await.failure(),
        "cursor --project",
    );
    assert!(!colleague.path(".toolcrib").exists());
    for line in ["connect cursor --project", "disconnect cursor --project"] {
        colleague.run(line).await.success();
        assert_eq!(colleague.read(IN_PROJECT), written);
    }

    assert_contains(user.run("disconnect cursor").await.success(), "stays connected for ~/project");
    user.run("disconnect cursor --project").await.success();
    assert_eq!(user.read(IN_PROJECT), original);
    assert_eq!(each(&user.json("client list").await["clients"], "name"), ["default"]);
    start(&user, &own, "project").finish().await.failure();
}

#[tokio::test]
async fn claude_code_is_connected_for_a_project_without_changing_it() {
    let [(_a, mail), (_b, local), (_c, shared), (_d, rejected), (_e, other)] =
        ["send", "query", "build", "wipe", "peek"].map(server);
    let user = user_with(&[]);
    let _reaper = Reaper(user.clone());
    let [here, there] = ["project", "other"].map(|name| user.path(name).display().to_string());
    let projects =
        json!({&here: {"mcpServers": {"db": local}}, there: {"mcpServers": {"db": other}}});
    let original = format!("{:#}", json!({"mcpServers": {"mail": mail}, "projects": projects}));
    let committed = json!({"mcpServers": {"ci": shared, "bad": rejected}}).to_string();
    user.write(CLAUDE_CODE, &original);
    user.write("project/.mcp.json", &committed);
    user.write("project/.claude/settings.local.json", r#"{"disabledMcpjsonServers": ["bad"]}"#);
    for line in ["import", "import .mcp.json"] {
        user.run(line).await.success();
    }
    let printed = user.run("connect claude-code --switch-off").await.success();
    assert_contains(printed, "`toolcrib connect claude-code --project` in ~/other: db");
    let report = user.json("connect claude-code --project --switch-off").await;
    assert_eq!(report["switchedOff"], json!(["db", "ci"]));
    assert_eq!(user.read("project/.mcp.json"), committed);
    assert_eq!(user.json("import .mcp.json").await["changed"], false);

    let config = value(&user.read(CLAUDE_CODE));
    assert_eq!(config["projects"][&here]["disabledMcpServers"], json!(["ci"]));
    let own = &config["projects"][&here]["mcpServers"]["crib-proj"];
    assert_eq!(tools(&mut start(&user, own, "project")).await, ["ci__build", "db__query"]);
    let user_wide = &config["mcpServers"]["toolcrib"];
    assert_eq!(tools(&mut start(&user, user_wide, "project")).await, ["mail__send"]);

    for line in ["disconnect claude-code", "disconnect claude-code --project"] {
        user.run(line).await.success();
    }
    assert_eq!(user.read(CLAUDE_CODE), original);
}

#[tokio::test]
async fn a_server_that_is_off_in_one_project_stays_off_there_alone() {
    let (upstream, mail) = server("send");
    let user = user_with(&[]);
    let _reaper = Reaper(user.clone());
    let projects =
        json!({user.path("project").to_str().unwrap(): {"disabledMcpServers": ["mail"]}});
    user.write(
        CLAUDE_CODE,
        json!({"mcpServers": {"mail": mail}, "projects": projects}).to_string(),
    );
    user.write(CODEX, format!("[mcp_servers.mail]\nurl = {}", mail["url"]));
    user.write("project/.codex/config.toml", "[mcp_servers.mail]\nenabled = false");
    user.run("import").await.success();
    for app in ["claude-code", "codex"] {
        let report = user.json(&format!("connect {app} --switch-off")).await;
        assert_eq!(report["switchedOff"], json!(["mail"]));
    }
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let codex = toml(&user.read(CODEX))["mcp_servers"]["toolcrib"].take();
    for own in [entry(&user, CLAUDE_CODE, "toolcrib"), codex] {
        for (folder, is_off) in
            [("project", true), ("project/src", true), ("other", false), ("", false)]
        {
            let call = json!({"name": "mail__send", "_meta": meta});
            let answer = ask(&mut start(&user, &own, folder), "tools/call", call).await;
            assert_eq!(answer.to_string().contains("was disabled"), is_off, "{folder}: {answer}");
        }
    }
    assert_eq!(upstream.calls().len(), 4);
}

#[tokio::test]
async fn a_named_config_that_may_be_committed_gets_no_token() {
    let (_db, db) = server("query");
    let user = user_with(&[(IN_PROJECT, &json!({"mcpServers": {"db": db}}))]);
    let _reaper = Reaper(user.clone());
    user.run("import .cursor/mcp.json").await.success();
    user.run("connect cursor --config .cursor/mcp.json").await.success();
    assert_lacks(user.read(IN_PROJECT), "tcc_");
    let own = entry(&user, IN_PROJECT, "toolcrib");
    assert_eq!(tools(&mut start(&user, &own, "project")).await, ["db__query"]);
    assert_contains(
        start(&user, &own, "other").finish().await.failure(),
        "another folder or machine",
    );
    user.run("disconnect cursor").await.success();

    // The user's own config, linked into a repository after it got a token.
    user.write("dotfiles/mcp.json", "{}");
    std::fs::create_dir(user.path(".cursor")).unwrap();
    std::os::unix::fs::symlink(user.path("dotfiles/mcp.json"), user.path(CURSOR)).unwrap();
    user.run("connect cursor").await.success();
    let old = entry(&user, CURSOR, "toolcrib")["env"]["TOOLCRIB_TOKEN"].take();
    std::fs::create_dir(user.path("dotfiles/.git")).unwrap();
    user.run("connect cursor").await.success();
    assert_lacks(user.read(CURSOR), "tcc_");
    assert_lacks(user.read(".toolcrib/connections/cursor.json"), old.as_str().unwrap());
    let own = entry(&user, CURSOR, "toolcrib");
    assert!(tools(&mut start(&user, &own, "other")).await.is_empty());
}

#[tokio::test]
async fn each_apps_project_config_is_written_without_a_token_and_removed_again() {
    let user = user_with(&[]);
    for (app, file) in [
        ("cursor", ".cursor/mcp.json"),
        ("vscode", ".vscode/mcp.json"),
        ("codex", ".codex/config.toml"),
        ("gemini", ".gemini/settings.json"),
        ("opencode", "opencode.json"),
        ("zed", ".zed/settings.json"),
        ("copilot", ".github/mcp.json"),
        ("antigravity", ".agents/mcp_config.json"),
    ] {
        let file = format!("project/{file}");
        user.run(&format!("connect {app} --project")).await.success();
        assert_contains(user.read(&file), "--project");
        assert_lacks(user.read(&file), "tcc_");
        user.run(&format!("disconnect {app} --project")).await.success();
        assert!(!user.path(&file).exists());
    }
    let refusal = user.run("connect windsurf --project").await.failure();
    assert_contains(refusal, "has no config for a project");
    let at_home = user.command("connect cursor --project").within(user.path("")).output();
    assert_contains(at_home.await.failure(), "is not a project's folder");
}

#[tokio::test]
async fn a_local_server_runs_for_each_session_in_its_folder() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let [program, address] = upstream.command();
    let script = format!("echo \"$1 $PWD\" >> ./started; exec {program} {address}");
    let server = json!({"command": "sh", "args": ["-c", script, "sh", "${workspaceFolder}"]});
    let user = user_with(&[(CURSOR, &json!({"mcpServers": {"up": server}}))]);
    let _reaper = Reaper(user.clone());
    user.run("import").await.success();
    let connected = user.run("connect cursor --switch-off").await.success();
    assert_contains(&connected, "Switched them off");
    assert_lacks(&connected, "warning");
    let own = entry(&user, CURSOR, "toolcrib");
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for folder in ["one", "two"] {
        let call = json!({"name": "up__look", "_meta": meta});
        ask(&mut start(&user, &own, folder), "tools/call", call).await;
        let expected = format!("{0} {0}\n", user.path(folder).display());
        assert_eq!(user.read(&format!("{folder}/started")), expected);
    }
}

#[tokio::test]
async fn what_an_earlier_version_imported_is_recognised() {
    let user = user_with(&[]);
    let here = user.path("project").display().to_string();
    let projects = json!({&here: {"mcpServers": {"db": {"command": "no-db", "args": ["${CLAUDE_PROJECT_DIR}/db"]}}}});
    let servers = json!({"up": {"command": "no-srv", "args": ["${PWD}"], "disabledTools": ["a?"]}});
    user.write(CLAUDE_CODE, json!({"mcpServers": servers, "projects": projects}).to_string());
    user.configure(format!(
        "[sources.up]\ncommand = 'no-srv'\nargs = ['${{PWD}}']\n\
         [sources.db]\ncommand = 'no-db'\nargs = ['{here}/db']\ncwd = '{here}'"
    ));
    let create = "toolset create imported-claude-code --tool up.* --tool db.* --without up.a?";
    user.run(create).await.success();
    let again = user.json("import").await;
    assert_eq!(each(&again["servers"], "fate"), ["present"; 2]);
    assert_eq!(again["changed"], false);
    assert_contains(&again, "every project has it");
}

#[tokio::test]
async fn a_server_is_not_granted_twice_when_its_project_was_imported_first() {
    let (_mail, mail) = server("send");
    let config = json!({"mcpServers": {"mail": mail}});
    let user = user_with(&[(CURSOR, &config), (IN_PROJECT, &config)]);
    for line in ["import .cursor/mcp.json", "import"] {
        user.run(line).await.success();
    }
    assert_eq!(user.json("connect cursor").await["tools"]["run"], 1);
    assert_eq!(user.json("connect cursor --project").await["tools"]["run"], 0);
}

#[tokio::test]
async fn a_project_keeps_a_server_that_the_user_has_alike() {
    let (_mail, mail) = server("send");
    let config = json!({"mcpServers": {"mail": mail}});
    let project = ["import .mcp.json", "connect claude-code --project --switch-off"];
    let user_wide = ["import", "connect claude-code --switch-off"];
    for lines in [
        [&project[..], &["import"]].concat(),
        [&user_wide[..], &project, &["import", "disconnect claude-code"]].concat(),
    ] {
        let user = user_with(&[(CLAUDE_CODE, &config), ("project/.mcp.json", &config)]);
        let _reaper = Reaper(user.clone());
        for line in &lines {
            assert_lacks(user.run(line).await.success(), "warning");
        }
        let here = user.path("project").display().to_string();
        let own =
            value(&user.read(CLAUDE_CODE))["projects"][here]["mcpServers"]["crib-proj"].take();
        assert_eq!(tools(&mut start(&user, &own, "project")).await, ["mail__send"], "{lines:?}");
        assert_eq!(toml(&user.config())["rules"], Value::Null);
    }
}
