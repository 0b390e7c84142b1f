//! The six toolset methods, word for word and alike on `/ws` and `/rpc`.

use serde_json::{Value, json};

use crate::support::{
    Era, Gateway, Socket, Upstream, assert_contains, each, entries, reading, writing,
};

/// An operator on one of the two transports.
struct Operator {
    gateway: Gateway,
    socket: Option<Socket>,
}

impl Operator {
    async fn on_each_transport() -> [Self; 2] {
        let (rpc, ws) = tokio::join!(Gateway::with(""), Gateway::with(""));
        [Self { gateway: rpc, socket: None }, Self { socket: Some(ws.socket().await), gateway: ws }]
    }

    /// An error reads `WORD NUMBER message`.
    async fn call(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let method = format!("toolset.{method}");
        let shown = |word: &Value, number: &Value, error: &Value| {
            format!("{} {number} {}", word.as_str().unwrap(), error["message"].as_str().unwrap())
        };
        if let Some(socket) = &mut self.socket {
            let outcome = socket.request(&method, params).await;
            return outcome.map_err(|it| shown(&it["code"], &it["details"]["rpcCode"], &it));
        }
        let outcome = self.gateway.rpc_as(&self.gateway.admin_token(), &method, params).await;
        outcome.map_err(|it| shown(&it["data"]["code"], &it["code"], &it))
    }

    async fn toolset(&mut self, method: &str, params: Value) -> Value {
        self.call(method, params).await.unwrap()["toolset"].take()
    }
}

#[tokio::test]
async fn a_toolset_is_created_read_changed_copied_and_deleted() {
    for mut operator in Operator::on_each_transport().await {
        let tools = json!([{"toolId": "git.*", "enabled": true, "permissions": ["read"]}]);
        let params = json!({"name": " Git ", "description": " Looks only\n", "tools": tools});
        let created = operator.toolset("create", params).await;
        let (id, at) = (created["id"].as_str().unwrap(), created["createdAtMs"].as_i64().unwrap());
        uuid::Uuid::parse_str(id.strip_prefix("toolset-").unwrap()).unwrap();
        let mut expected = json!({
            "id": id, "name": "Git", "description": "Looks only",
            "createdAtMs": at, "updatedAtMs": at, "tools": tools, "isBuiltIn": false,
        });
        assert_eq!(created, expected);
        assert_eq!(operator.toolset("get", json!({"id": id})).await, expected);
        let stored = operator.gateway.sandbox.read(".toolcrib/toolsets/toolsets.json");
        assert_eq!(stored, format!("{:#}\n", json!({"version": 1, "toolsets": [expected]})));

        let updated =
            operator.toolset("update", json!({"id": id, "patch": {"name": " GIT"}})).await;
        assert!(updated["updatedAtMs"].as_i64().unwrap() > at);
        expected["name"] = json!("GIT");
        expected["updatedAtMs"] = updated["updatedAtMs"].clone();
        assert_eq!(updated, expected);

        for (params, name) in [
            (json!({"id": id}), "GIT (Copy)"),
            (json!({"id": id}), "GIT (Copy 2)"),
            (json!({"id": id, "name": " Mine "}), "Mine"),
        ] {
            let copy = operator.toolset("duplicate", params).await;
            assert_eq!((&copy["name"], &copy["tools"]), (&json!(name), &tools));
            assert_ne!(copy["id"], id);
        }
        for deleted in [true, false] {
            let outcome = operator.call("delete", json!({"id": id})).await;
            assert_eq!(outcome, Ok(json!({"deleted": deleted})));
        }
        assert_eq!(operator.gateway.toolsets().await, ["GIT (Copy)", "GIT (Copy 2)", "Mine"]);
    }
}

#[tokio::test]
async fn built_ins_come_first_and_can_be_copied_but_are_never_stored() {
    for mut operator in Operator::on_each_transport().await {
        let copy = operator.toolset("duplicate", json!({"id": "builtin-minimal"})).await;
        let listed = operator.call("list", json!({})).await.unwrap()["toolsets"].take();
        assert_eq!(each(&listed, "name"), ["Minimal", "Standard", "Full Access", "Minimal (Copy)"]);
        assert_eq!([&listed[0]["isBuiltIn"], &copy["isBuiltIn"]], [true, false]);
        assert_eq!([&listed[0]["createdAtMs"], &listed[0]["updatedAtMs"]], [0, 0]);
        assert_eq!(copy["tools"], listed[0]["tools"]);
        let custom = operator.call("list", json!({"includeBuiltIn": false})).await;
        assert_eq!(custom, Ok(json!({"toolsets": [copy]})));
        let stored = operator.gateway.sandbox.read(".toolcrib/toolsets/toolsets.json");
        assert!(!stored.contains("builtin-"), "{stored}");
    }
}

#[tokio::test]
async fn refusals_have_their_exact_codes_and_words() {
    for mut operator in Operator::on_each_transport().await {
        let id = operator.gateway.create_toolset("Ärger", &[]).await;
        let before = operator.gateway.sandbox.read(".toolcrib/toolsets/toolsets.json");
        let mut refusals = Vec::new();
        for (method, params) in [
            ("get", json!({"id": "nope"})),
            ("update", json!({"id": "nope", "patch": {}})),
            ("duplicate", json!({"id": "nope"})),
            ("update", json!({"id": "builtin-full", "patch": {"name": "Mine"}})),
            ("delete", json!({"id": "builtin-full"})),
            ("create", json!({"name": " äRGER", "tools": []})),
            ("update", json!({"id": id, "patch": {"name": "minimal"}})),
            ("duplicate", json!({"id": id, "name": "ärger"})),
            ("update", json!({"id": id, "patch": {}, "ifUpdatedAtMs": 1})),
            ("list", json!({"all": true})),
            ("list", json!({"includeBuiltIn": "no"})),
            ("list", json!([])),
            ("get", json!({})),
            ("create", json!({"name": " ", "tools": []})),
            ("create", json!({"name": "A"})),
            (
                "create",
                json!({"name": "A", "tools": [{"toolId": "a", "enabled": true, "permission": []}]}),
            ),
            (
                "create",
                json!({"name": "A", "tools": [{"toolId": "a", "enabled": true, "permissions": null}]}),
            ),
            ("update", json!({"id": id, "patch": {"isBuiltIn": true}})),
            ("update", json!({"id": id, "patch": {"name": ""}})),
            ("duplicate", json!({"id": id, "name": "\t"})),
            ("frobnicate", json!({})),
        ] {
            refusals.push(operator.call(method, params).await.unwrap_err());
        }
        insta::allow_duplicates! { insta::assert_snapshot!(refusals.join("\n"), @r#"
        NOT_FOUND -32001 toolset not found: nope
        NOT_FOUND -32001 toolset not found: nope
        NOT_FOUND -32001 toolset not found: nope
        INVALID_REQUEST -32600 cannot modify built-in toolset
        INVALID_REQUEST -32600 cannot delete built-in toolset
        CONFLICT -32004 a toolset with this name already exists
        CONFLICT -32004 a toolset with this name already exists
        CONFLICT -32004 a toolset with this name already exists
        CONFLICT -32004 the toolset was changed by someone else
        INVALID_REQUEST -32600 invalid toolset.list params: all: unknown field `all`, expected `includeBuiltIn`
        INVALID_REQUEST -32600 invalid toolset.list params: includeBuiltIn: invalid type: string "no", expected a boolean
        INVALID_PARAMS -32602 invalid toolset.list params: expected an object
        INVALID_REQUEST -32600 invalid toolset.get params: missing field `id`
        INVALID_REQUEST -32600 invalid toolset.create params: name: must not be blank
        INVALID_REQUEST -32600 invalid toolset.create params: missing field `tools`
        INVALID_REQUEST -32600 invalid toolset.create params: tools[0].permission: unknown field `permission`, expected one of `toolId`, `enabled`, `permissions`, `except`
        INVALID_REQUEST -32600 invalid toolset.create params: tools[0].permissions: invalid type: null, expected a sequence
        INVALID_REQUEST -32600 invalid toolset.update params: patch.isBuiltIn: unknown field `isBuiltIn`, expected one of `name`, `description`, `tools`
        INVALID_REQUEST -32600 invalid toolset.update params: patch.name: must not be blank
        INVALID_REQUEST -32600 invalid toolset.duplicate params: name: must not be blank
        METHOD_NOT_FOUND -32601 method not found: toolset.frobnicate
        "#); }
        assert_eq!(operator.gateway.sandbox.read(".toolcrib/toolsets/toolsets.json"), before);
    }
}

#[tokio::test]
async fn of_two_editors_who_saw_the_same_version_only_one_wins() {
    let gateway = Gateway::with("").await;
    let id = gateway.create_toolset("Shared", &[]).await;
    let seen = gateway.rpc("toolset.get", json!({"id": id})).await["toolset"]["updatedAtMs"].take();
    let token = gateway.admin_token();
    let edit = |name| {
        let params = json!({"id": id, "patch": {"name": name}, "ifUpdatedAtMs": seen});
        gateway.rpc_as(&token, "toolset.update", params)
    };
    let ((Ok(won), Err(lost)) | (Err(lost), Ok(won))) = tokio::join!(edit("A"), edit("B")) else {
        panic!("exactly one must win")
    };
    assert_eq!(lost["data"]["code"], "CONFLICT");
    assert_eq!(gateway.rpc("toolset.get", json!({"id": id})).await, won);
}

#[tokio::test]
async fn renaming_keeps_grants_and_deleting_takes_them_out() {
    let gateway = Gateway::with("sources.files.root = '~/project'").await;
    let id = gateway.create_toolset("Docs", &["files.read_file"]).await;
    for (name, sets) in [("named", json!(["docs"])), ("by-id", json!([id]))] {
        gateway.rpc("client.add", json!({"name": name, "settings": {"toolsets": sets}})).await;
    }
    let both_see = async |tools: &[&str]| {
        for client in ["named", "by-id"] {
            assert_eq!(gateway.agent(client, Era::Modern).await.tools().await, tools, "{client}");
        }
    };
    gateway.rpc("toolset.update", json!({"id": id, "patch": {"name": "Papers"}})).await;
    gateway.create_toolset("Docs", &["*"]).await;
    both_see(&["files__read_file"]).await;

    gateway.rpc("toolset.delete", json!({"id": id})).await;
    gateway.create_toolset("Papers", &["*"]).await;
    both_see(&[]).await;
    assert_eq!(gateway.sandbox.config().matches("toolsets = []").count(), 2);
}

#[tokio::test]
async fn allowlists_and_denylists_follow_their_toolsets_too() {
    let gateway = Gateway::with("").await;
    let id = gateway.create_toolset("Docs", &[]).await;
    let settings =
        json!({"toolsets": "ALL", "allowlist": ["Docs", "Minimal"], "denylist": ["docs"]});
    gateway.rpc("client.add", json!({"name": "ann", "settings": settings})).await;
    let lists = async || {
        let settings = &gateway.rpc("client.list", json!({})).await["clients"][0]["settings"];
        json!([settings["allowlist"], settings["denylist"]])
    };
    gateway.rpc("toolset.update", json!({"id": id, "patch": {"name": "Papers"}})).await;
    assert_eq!(lists().await, json!([["Papers", "Minimal"], ["Papers"]]));

    gateway.rpc("client.update", json!({"name": "ann", "patch": {"denylist": [id]}})).await;
    let document =
        json!({"version": 1, "toolsets": [{"id": "heir", "name": "Papers", "tools": []}]});
    gateway.rpc("toolset.import", json!({"document": document, "mode": "replace"})).await;
    assert_eq!(lists().await, json!([["Papers", "Minimal"], ["heir"]]));

    gateway.rpc("toolset.delete", json!({"id": "heir"})).await;
    assert_eq!(lists().await, json!([["Minimal"], []]));
    let typo = json!({"name": "ann", "patch": {"denylist": ["Minimla"]}});
    assert_eq!(
        gateway.rpc_error("client.update", typo).await,
        "NOT_FOUND: toolset not found: Minimla"
    );
}

#[tokio::test]
async fn new_clients_get_the_default_toolset() {
    let gateway = Gateway::with("").await;
    let granted = async |name| {
        gateway.rpc("client.add", json!({"name": name})).await["client"]["toolsetIds"].take()
    };
    let id = gateway.create_toolset("Starter", &[]).await;
    gateway.rpc("toolset.setDefault", json!({"id": id})).await;
    assert_eq!(granted("ann").await, json!([id]));
    gateway.rpc("toolset.delete", json!({"id": id})).await;
    assert_eq!(granted("bob").await, json!(["builtin-minimal"]));

    let typo = json!({"name": "cy", "settings": {"toolsets": ["Minimla"]}});
    assert_eq!(
        gateway.rpc_error("client.add", typo).await,
        "NOT_FOUND: toolset not found: Minimla"
    );
}

#[tokio::test]
async fn a_report_tells_what_a_set_comes_to() {
    let upstream = Upstream::new(Era::Modern, [reading("find"), reading("log"), writing("push")]);
    let source = format!("{}\ntags = {{ web-search = ['f*'] }}", upstream.over_http());
    let gateway = Gateway::with(format!(
        "clients.ann.toolsets = ['Git']\nclients.bob = {{}}\n[sources.git]\n{source}"
    ))
    .await;
    let mut tools = json!([
        {"toolId": "git.*", "enabled": true, "permissions": ["read"]},
        {"toolId": "web-search", "enabled": false},
        {"toolId": "git.push", "enabled": true, "permissions": ["deploy"]},
    ]);
    tools.as_array_mut().unwrap().push(entries(&["gone.*"])[0].take());
    let id = gateway.rpc("toolset.create", json!({"name": "Git", "tools": tools})).await["toolset"]
        ["id"]
        .take();
    assert_eq!(
        gateway.rpc("toolset.report", json!({"id": id})).await["reports"],
        json!([{
            "id": id, "clients": ["ann"], "tools": ["git.log"], "unmatched": ["git.push", "gone.*"],
            "unknownPermissions": ["deploy"], "definitionBytes": reading("log").to_string().len(),
        }])
    );
    assert_eq!(gateway.agent("ann", Era::Modern).await.tools().await, ["git__log"]);
}

#[tokio::test]
async fn a_toolset_named_all_is_not_what_a_grant_of_all_means() {
    let config = "[clients.ann]\ntoolsets = 'ALL'\n[clients.ben]\ndenylist = ['ALL']";
    let gateway = Gateway::with(config).await;
    let id = gateway.create_toolset("all", &[]).await;
    let listed = gateway.sandbox.run("toolset list").await.success().stdout;
    assert_eq!(listed.matches(" ann").count(), 4, "{listed}");
    for name in ["Some", "all"] {
        gateway.rpc("toolset.update", json!({"id": id, "patch": {"name": name}})).await;
    }
    gateway.rpc("toolset.delete", json!({"id": id})).await;
    assert_eq!(gateway.sandbox.config().trim(), config);
}

#[tokio::test]
async fn a_dry_run_tells_what_the_change_then_does() {
    let gateway = Gateway::with("sources.files.root = '~/project'").await;
    let run = async |command: &str| gateway.sandbox.run(command).await.success().stdout;
    run("toolset create Writes --tool write-files").await;
    run("client add ann --toolset Writes").await;
    run("client add bob --toolset ALL --denylist Writes").await;
    gateway.sandbox.write("project/none.json", r#"{"version": 1, "toolsets": []}"#);
    let config = gateway.sandbox.config();
    for (command, line) in [
        (
            "toolset update Writes --without files.* --except files.edit_file",
            "ann\n  loses files.write_file\n",
        ),
        (
            "toolset import none.json --replace",
            "Deleted: Writes\nann\n  loses the toolset `Writes`\n",
        ),
        ("toolset delete Writes", "bob\n  gains the toolset `Full Access`\n"),
        ("client update bob --no-denylist", "  gains files.edit_file\n"),
        ("client add anonymous", "anonymous\n  gains the toolset `Minimal`\n"),
        ("client remove ann", "  loses files.edit_file\n"),
    ] {
        assert_contains(run(&format!("{command} --dry-run")).await, line);
    }
    assert_eq!(gateway.sandbox.config(), config);
    let refused = json!({"method": "source.remove", "params": {"name": "files"}});
    assert_contains(
        gateway.rpc_error("policy.impact", refused).await,
        "changes no toolset or client",
    );

    run("toolset update Writes --without files.* --except files.edit_file").await;
    assert_eq!(gateway.agent("ann", Era::Modern).await.tools().await, ["files__edit_file"]);
    run("toolset delete Writes").await;
    assert_eq!(gateway.agent("bob", Era::Modern).await.tools().await.len(), 5);
}
