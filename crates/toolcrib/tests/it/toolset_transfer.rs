//! Import and export.

use serde_json::{Value, json};

use crate::support::{Gateway, Sandbox, assert_contains, each, entries};

fn export(configs: &Value, default: &str) -> Value {
    let toolsets = json!({"configs": configs, "defaultToolsetId": default});
    json!({"version": "1.0", "exportedAt": "2026-01-01T00:00:00.000Z", "sections": ["toolsets"], "data": {"toolsets": toolsets}})
}

fn record(id: &str, name: &str) -> Value {
    json!({"id": id, "name": name, "tools": entries(&["read-docs"])})
}

#[tokio::test]
async fn an_export_and_a_plain_store_both_carry_everything_to_another_home() {
    let from = Sandbox::new("");
    let create =
        from.command("toolset create Café --tool git.*:read --without git.x --description");
    create.arg("👩‍💻 \"quoted\"\nsecond line").output().await.success();
    from.run("toolset default Café").await.success();
    let text = from.run("toolset export").await.success();
    let exported = text.json();
    assert_eq!(
        (&exported["version"], &exported["sections"]),
        (&json!("1.0"), &json!(["toolsets"]))
    );
    exported["exportedAt"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let toolsets = &exported["data"]["toolsets"];
    assert_eq!(each(&toolsets["configs"], "description"), ["👩‍💻 \"quoted\"\nsecond line"]);
    assert_eq!(toolsets["defaultToolsetId"], toolsets["configs"][0]["id"]);

    for file in [text.stdout, from.read(".toolcrib/toolsets/toolsets.json")] {
        let to = Sandbox::new("");
        to.command("toolset import -").input(file).output().await.success();
        assert_eq!(to.json("toolset export").await["data"], exported["data"]);
    }
}

#[tokio::test]
async fn another_tools_export_is_read_with_its_times_and_tags() {
    let gateway = Gateway::with("sources.files.root = '~/project'").await;
    let mut theirs = record("theirs", " Docs ");
    theirs["createdAt"] = json!("2025-11-30T03:03:08.324Z");
    theirs["updatedAt"] = json!("2025-11-30T04:03:08+01:00");
    let document =
        export(&json!([record("builtin-full", "Full Access"), theirs]), "builtin-standard");
    let imported = gateway.rpc("toolset.import", json!({"document": document})).await;
    assert_eq!(
        imported,
        json!({"created": ["Docs"], "updated": [], "deleted": [], "newDefault": "Standard"})
    );

    let shown = gateway.sandbox.json("toolset show docs").await;
    let times = [&shown["toolset"]["createdAtMs"], &shown["toolset"]["updatedAtMs"]];
    assert_eq!(times, [1_764_471_788_324_i64, 1_764_471_788_000]);
    assert_eq!(shown["report"]["tools"], json!(["files.list_files", "files.read_file"]));
    assert_eq!(gateway.rpc("toolset.getDefault", json!({})).await["id"], "builtin-standard");
}

#[tokio::test]
async fn merge_keeps_the_other_sets_and_replace_leaves_their_grants_for_when_they_are_back() {
    let gateway = Gateway::with("[clients.ann]\ntoolsets = ['A', 'B']").await;
    let import = async |configs: Value, default, mode| {
        gateway
            .rpc("toolset.import", json!({"document": export(&configs, default), "mode": mode}))
            .await
    };
    import(json!([record("a", "A"), record("b", "B")]), "b", "merge").await;
    let merged = import(json!([record("a", "A2"), record("c", "C")]), "unknown", "merge").await;
    assert_eq!(merged, json!({"created": ["C"], "updated": ["A2"], "deleted": []}));
    assert_eq!(gateway.toolsets().await, ["A2", "B", "C"]);
    assert_eq!(gateway.rpc("toolset.getDefault", json!({})).await["id"], "b");

    let replaced = import(json!([record("a", "A2")]), "a", "replace").await;
    assert_eq!(
        replaced,
        json!({"created": [], "updated": [], "deleted": ["B", "C"], "newDefault": "A2"})
    );
    assert_eq!(gateway.sandbox.config().trim(), "[clients.ann]\ntoolsets = [\"A2\", \"b\"]");

    import(json!([record("A2", "Another")]), "A2", "replace").await;
    let granted =
        async || gateway.rpc("client.list", json!({})).await["clients"][0]["offeredIds"].take();
    assert_eq!(granted().await, json!([]));
    import(json!([record("a", "A"), record("b", "B")]), "b", "replace").await;
    assert_eq!(granted().await, json!(["a", "b"]));
}

#[tokio::test]
async fn an_import_with_any_fault_changes_nothing() {
    let gateway = Gateway::with("").await;
    gateway.create_toolset("Mine", &[]).await;
    let with = |bad: Value| export(&json!([record("good", "Good"), bad]), "good");
    let misspelt = json!([{"toolId": "*", "enabled": true, "permisions": ["read"]}]);
    for (document, cause) in [
        (with(record("other", "MINE")), "CONFLICT: a toolset with this name already exists"),
        (with(record("mine", "Other")), "CONFLICT"),
        (with(record("other", "builtin-full")), "CONFLICT"),
        (with(record("good", "Twin")), "the id `good` is taken"),
        (with(json!({"id": "x", "name": "X"})), "configs[1]: missing field `tools`"),
        (
            with(json!({"id": "x", "name": "X", "tools": [], "createdAt": "01/02/2024"})),
            "`createdAt`",
        ),
        (with(json!({"id": "x", "name": "X", "tools": misspelt})), "did you mean `permissions`?"),
        (json!({"version": "2.0", "toolsets": []}), "`version` must be"),
        (json!({"version": "1.0", "data": {}}), "there is neither"),
    ] {
        assert_contains(
            gateway.rpc_error("toolset.import", json!({"document": document})).await,
            cause,
        );
        assert_eq!(gateway.toolsets().await, ["Mine"]);
    }
}

#[tokio::test]
async fn a_file_that_is_not_json_is_refused_with_line_and_cause() {
    let sandbox = Sandbox::new("");
    for (text, report) in [
        ("", "error: in.json: the file is empty\n"),
        (
            "{\n\"version\": 1\n\"toolsets\": []}",
            "error: in.json:3: not JSON: expected `,` or `}`\n",
        ),
        ("```json\n{}\n```", "hint: remove the ``` lines"),
        ("{\n“version”: 1}", "hint: this line has curly quotes"),
    ] {
        sandbox.write("project/in.json", text);
        assert_contains(
            sandbox.run("toolset import in.json --replace").await.failure().stderr,
            report,
        );
    }
}
