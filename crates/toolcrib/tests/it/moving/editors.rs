//! What was switched off in Cursor's and VS Code's own pages.

use serde_json::{Value, json};

use super::restrictions::usable;
use super::{CURSOR, in_settings, url_of, user_with};
use crate::support::{Era, Sandbox, Upstream, assert_contains, reading};

const CURSORS_STATE: &str = "src.vs.platform.reactivestorage.browser.reactiveStorageServiceImpl.persistentStorage.applicationUser";

/// Writes the editor's database for the user, or for the folder `project`.
fn store(user: &Sandbox, editor: &str, is_for_project: bool, items: &Value) {
    let place = if is_for_project { "workspaceStorage/1a2b" } else { "globalStorage" };
    let folder = in_settings(&format!("{editor}/User/{place}"));
    let opened = json!({"folder": format!("file://{}", user.path("project").display())});
    user.write(&format!("{folder}/workspace.json"), opened.to_string());
    let database = rusqlite::Connection::open(user.path(&folder).join("state.vscdb")).unwrap();
    database.execute_batch("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)").unwrap();
    for (key, value) in items.as_object().unwrap() {
        let row = (key, value.to_string().into_bytes());
        database.execute("INSERT INTO ItemTable VALUES (?, ?)", row).unwrap();
    }
}

/// The app's id, the editor's folder, and the user's and the project's config.
fn apps() -> [(&'static str, &'static str, String, &'static str); 2] {
    [
        ("cursor", "Cursor", CURSOR.to_owned(), ".cursor/mcp.json"),
        ("vscode", "Code", in_settings("Code/User/mcp.json"), ".vscode/mcp.json"),
    ]
}

fn config(app: &str, name: &str, upstream: &Upstream) -> Value {
    let section = if app == "cursor" { "mcpServers" } else { "servers" };
    json!({section: {name: {"url": url_of(upstream)}}})
}

#[tokio::test]
async fn the_users_switches_hold_everywhere() {
    let upstream = Upstream::new(Era::Modern, ["get", "put", "x.y"].map(reading));
    let ticks = |ids: &[&str]| {
        let entries: Vec<_> = ids.iter().map(|id| json!([id, id.ends_with("get")])).collect();
        json!({"version": 2, "toolSetEntries": [], "toolEntries": entries})
    };
    let cached = json!({"serverName": "The  Company's Server", "tools": [{"name": "x.y"}]});
    let of_cursor = [
        (json!({"cursor/disabledGlobalMcpServers": ["user-My DB"]}), ""),
        (json!({"cursor/disabledGlobalMcpServers": ["user-My"]}), "get put x.y"),
        (json!({CURSORS_STATE: {"mcpDisabledTools": ["user-My DB|put", "user-b|get"]}}), "get x.y"),
    ];
    let of_vs_code = [
        (json!({"mcp.enablement": [["mcp.config.usrlocal.My DB", false]]}), ""),
        (json!({"mcp.enablement": [["mcp.config.ws0.My DB", false]]}), "get put x.y"),
        (json!({"chat/selectedTools": ticks(&["mcp_my_db_get", "mcp_my_db2_put"])}), "get x.y"),
        (json!({"chat/selectedTools": {"disabledTools": ["mcp_my_db_put"]}}), "get x.y"),
        (
            json!({
                "chat/selectedTools": ticks(&["mcp_the_company_s_x_y", "mcp_other_put"]),
                "mcpToolCache": {"serverTools": [["mcp.config.usrlocal.My DB", cached]]},
            }),
            "get put",
        ),
    ];
    for ((app, editor, file, _), cases) in apps().into_iter().zip([&of_cursor[..], &of_vs_code]) {
        for (items, left) in cases {
            let user = user_with(&[(&file, &config(app, "My DB", &upstream))]);
            store(&user, editor, false, items);
            user.run("import").await.success();
            user.run(&format!("connect {app}")).await.success();
            assert_eq!(usable(&user, app).await, *left, "{items}");
        }
    }
}

#[tokio::test]
async fn a_folders_switches_hold_in_that_folder() {
    let [mail, db] = ["send", "query"].map(|tool| Upstream::new(Era::Modern, [reading(tool)]));
    let switches = [
        json!({"cursor/disabledMcpServers": ["user-mail", "project-0-project-db"]}),
        json!({"mcp.enablement": [["mcp.config.usrlocal.mail", false], ["mcp.config.ws0.db", false]]}),
    ];
    for ((app, editor, file, own), items) in apps().into_iter().zip(switches) {
        let user = user_with(&[
            (&file, &config(app, "mail", &mail)),
            (&format!("project/{own}"), &config(app, "db", &db)),
            ("other/file", &""),
        ]);
        store(&user, editor, true, &items);
        let in_other = |line: &str| user.command(line).within(user.path("other")).output();
        for line in ["import", &format!("connect {app}"), &format!("call mail.send --as {app}")] {
            in_other(line).await.success();
        }
        let refusal = user.run(&format!("call mail.send --as {app}")).await.failure();
        assert_contains(refusal, "It was disabled in the app");

        user.run(&format!("import {own}")).await.success();
        let report = user.json(&format!("connect {app} --project")).await;
        assert_eq!(usable(&user, report["client"].as_str().unwrap()).await, "");
    }
}

#[tokio::test]
async fn a_database_that_cannot_be_read_stops_that_apps_import() {
    let upstream = Upstream::new(Era::Modern, [reading("get")]);
    let database = in_settings("Cursor/User/globalStorage/state.vscdb");
    let user = user_with(&[(CURSOR, &config("cursor", "up", &upstream)), (&database, &"damaged")]);
    assert_contains(user.run("import").await.failure(), "cannot read what is switched off");
    assert!(!user.path(".toolcrib/toolcrib.toml").exists());
    user.write(&database, "");
    user.run("import").await.success();
}
