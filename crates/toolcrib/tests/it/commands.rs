//! The command line, which works alike with and without a running gateway.

use serde_json::json;

use crate::support::{
    Era, Gateway, Sandbox, Upstream, assert_contains, each, entries, reading, value, writing,
};

/// What each line prints, with what differs between runs blanked out.
async fn session(sandbox: &Sandbox, lines: &[&str]) -> String {
    let mut transcript = String::new();
    for line in lines {
        transcript.extend([format!("$ {line}\n"), sandbox.run(line).await.to_string()]);
    }
    transcript
}

fn git() -> Upstream {
    let mut log = reading("log");
    log["description"] = json!("Shows the history.\nAt length.");
    Upstream::new(Era::Legacy, [log, writing("commit")])
}

#[tokio::test]
async fn adding_a_server_is_one_command_that_shows_its_tools() {
    let upstream = git();
    for is_running in [false, true] {
        let sandbox = Sandbox::new("");
        let _gateway = if is_running { Some(sandbox.serve().await) } else { None };
        let added =
            sandbox.run(&format!("source add git -- {}", upstream.command().join(" "))).await;
        insta::allow_duplicates! { insta::assert_snapshot!(added, @"
        exit: 0
        --- stdout
        git: ready, 2 tools, MCP 2025-11-25
        ID          EFFECT  DESCRIPTION
        git.commit  write
        git.log     read    Shows the history.
        --- stderr
        Added source `git`.
        Waiting for `git`…
        "); }
    }
}

#[tokio::test]
async fn check_reports_each_sources_tools_or_cause() {
    let upstream = git();
    let healthy = format!("[sources.git]\n{}\n", upstream.over_stdio());
    let sandbox = Sandbox::new(&healthy);
    assert_eq!(sandbox.json("check").await["ok"], true);

    sandbox.configure(healthy + "[sources.gone]\ncommand = 'uvx mcp-server-git'");
    insta::assert_snapshot!(sandbox.run("check").await, @"
    exit: 1
    --- stdout
    git: ready, 2 tools, MCP 2025-11-25
      write   git.commit
      read    git.log
    gone: failed
    --- stderr
    Starting the sources…
    error: ~/.toolcrib/toolcrib.toml:4: source `gone` failed: command `uvx mcp-server-git` was not found; give the program alone, and its arguments separately
    Found 1 error.
    ");
    let findings = sandbox.run("check --json").await.failure().json();
    assert_eq!(each(&findings["sources"], "state"), ["ready", "failed"]);
}

#[tokio::test]
async fn tools_and_call_act_as_a_client() {
    let upstream = git();
    let config = format!(
        "clients.ann.toolsets = ['Minimal']\nclients.ci = {{ toolsets = 'ALL', approval = 'reject_all' }}\n\
         [sources.git]\n{}",
        upstream.over_http()
    );
    let lines = [
        "tools --as ann",
        r#"call git__log --as ann {"n":1}"#,
        "call git.commit --as ann",
        "call git.commit --as ci",
        "call git.lgo --as ann",
        "call git.log --as anne",
        "call git.log --as ann {n:1}",
    ];
    let alone = session(&Sandbox::new(&config), &lines).await;
    assert_eq!(session(&Gateway::with(config).await.sandbox, &lines).await, alone);
    insta::assert_snapshot!(alone, @r#"
    $ tools --as ann
    exit: 0
    --- stdout
    NAME      ID       EFFECT  CALLS  DESCRIPTION
    git__log  git.log  read    allow  Shows the history.
    $ call git__log --as ann {"n":1}
    exit: 0
    --- stdout
    log {"n":1}
    $ call git.commit --as ann
    exit: 1
    --- stderr
    error: tool not found: git.commit
    hint: it exists, but is in none of the toolsets of `ann`
    $ call git.commit --as ci
    exit: 1
    --- stderr
    This call is blocked, and did not run: no rule matches, and this tool (effect: write) needs approval; the client's approval mode is to reject all
    $ call git.lgo --as ann
    exit: 1
    --- stderr
    error: tool not found: git.lgo
    hint: did you mean `git.log`?
    $ call git.log --as anne
    exit: 1
    --- stderr
    error: client not found: anne
    hint: did you mean `ann`?
    $ call git.log --as ann {n:1}
    exit: 1
    --- stderr
    error: the argument is not JSON: key must be a string at line 1 column 2
    hint: write it like '{"path": "notes.md"}', or give - and pipe it in
    "#);
}

#[tokio::test]
async fn tools_says_when_a_client_is_not_listed_what_it_can_call() {
    let sandbox = Sandbox::new("clients.ann.mode = 'search'");
    assert_contains(
        sandbox.run("tools --as ann").await.success().stderr,
        "`ann` is in search mode",
    );
}

#[tokio::test]
async fn everything_is_managed_alike_with_and_without_a_gateway() {
    let lines = [
        "toolset create Docs --tool read-docs:read --without files.list_files --json",
        "toolset duplicate docs --json",
        "toolset default Docs --json",
        "client add ann --json",
        "client update ann --toolset Docs --toolset Minimal --approval reject-all --json",
        "source add notes --root .. --read-only --json",
        "source update notes --set root=. --set timeout_seconds=60 --unset read_only --json",
        "operator add olga --scope read,approvals --json",
        "toolset update Docs --name Papers --json",
        "toolset delete Papers --json",
    ];
    let (alone, gateway) = (Sandbox::new(""), Gateway::with("").await);
    for sandbox in [&alone, &gateway.sandbox] {
        for line in lines {
            sandbox.run(line).await.success().json();
        }
        let root = sandbox.path("project").display().to_string();
        let listed =
            session(sandbox, &["toolset list", "client list", "operator list", "secret list"])
                .await;
        let filters = vec![
            (r"toolset-[0-9a-f-]{36}", "toolset-00000000-0000-0000-0000-000000000000"),
            (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "2000-01-01 00:00:00"),
        ];
        insta::with_settings!({filters => filters}, { insta::allow_duplicates! {
            insta::assert_snapshot!(listed + &sandbox.config().replace(&root, "ROOT"), @r#"
            $ toolset list
            exit: 0
            --- stdout
            NAME               ID                                            ENTRIES  CLIENTS  DESCRIPTION
            Minimal (default)  builtin-minimal                               4        ann      Read-only tools for safe information gathering
            Standard           builtin-standard                              5        -        Common tools without code execution capabilities
            Full Access        builtin-full                                  1        -        All tools enabled with full permissions
            Docs (Copy)        toolset-00000000-0000-0000-0000-000000000000  2        -
            $ client list
            exit: 0
            --- stdout
            NAME  MODE    APPROVAL    TOKEN                       TOOLSETS
            ann   static  reject_all  issued 2000-01-01 00:00:00  Minimal
            $ operator list
            exit: 0
            --- stdout
            NAME  TOKEN ISSUED         SCOPES
            olga  2000-01-01 00:00:00  operator.read, operator.approvals
            $ secret list
            exit: 0
            --- stderr
            No secrets. Store one with `toolcrib secret set NAME`.
            [clients.ann]
            toolsets = ["Minimal"]
            approval = "reject_all"

            [sources.notes]
            root = "ROOT"
            timeout_seconds = 60
            "#);
        }});
    }
}

#[tokio::test]
async fn a_misspelt_effect_is_not_taken_for_part_of_a_name() {
    let sandbox = Sandbox::new("");
    for typed in ["git.*:wirte", "git.*:Write", "git.*:read,delete", "git.*:"] {
        let refused =
            sandbox.run(&format!("toolset create A --tool git.* --without {typed}")).await;
        assert_contains(refused.failure().stderr, "is not an effect");
    }
    let created = sandbox.json("toolset create A --tool jira.issues:search").await;
    assert_eq!(created["toolset"]["tools"], entries(&["jira.issues:search"]));
}

#[tokio::test]
async fn toolset_update_replaces_entries_where_they_stand() {
    let sandbox = Sandbox::new("");
    sandbox.run("toolset create A --tool a.* --tool b.* --tool c.*").await.success();
    let updated = sandbox.json("toolset update A --tool a.*:read --without b.x --remove c.*").await;
    assert_eq!(
        updated["toolset"]["tools"],
        json!([
            {"toolId": "a.*", "enabled": true, "permissions": ["read"]},
            {"toolId": "b.*", "enabled": true},
            {"toolId": "b.x", "enabled": false},
        ])
    );
    assert_contains(sandbox.run("toolset update A").await.failure().stderr, "nothing to change");
}

#[tokio::test]
async fn looking_at_a_home_that_is_not_there_creates_nothing() {
    let sandbox = Sandbox::empty();
    for line in ["check", "tools", "toolset list"] {
        assert_contains(
            sandbox.run(line).await.failure().stderr,
            "hint: `toolcrib serve` creates one",
        );
    }
    assert!(!sandbox.path(".toolcrib").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn output_that_cannot_be_written_is_a_failure() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let exported = Sandbox::new("").command("toolset export").printing_to(full).await;
    assert_contains(exported.failure().stderr, "cannot write the output");
}

#[tokio::test]
async fn a_call_without_a_gateway_is_on_record_though_nobody_reads_its_output() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let source = upstream.over_http();
    let sandbox = Sandbox::new(format!("[sources.up]\n{source}\n[clients.ann]\ntoolsets = 'ALL'"));
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    sandbox.command("call --as ann up.look {}").printing_to(closed).await.success();
    let log = sandbox.json("api audit.list {\"tool\":\"up.look\"}").await;
    assert_eq!(each(&log["records"], "status"), ["ok"]);
}

#[tokio::test]
async fn completions_know_the_subcommands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Sandbox::empty().run(&format!("completions {shell}")).await.success();
        assert_contains(script.stdout, "duplicate");
    }
}

#[tokio::test]
async fn stdio_relays_calls_and_changes_for_the_client_whose_token_it_has() {
    let upstream = git();
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let token = gateway.token("ann").await;
    let mut relay = gateway.sandbox.command("stdio").env("TOOLCRIB_TOKEN", &token).spawn();
    let request = |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    relay
        .send(request(
            1,
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}}),
        ))
        .await;
    assert_eq!(value(&relay.line().await)["result"]["serverInfo"]["name"], "toolcrib");
    relay.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
    relay.send(request(2, "tools/call", json!({"name": "up__log"}))).await;
    assert_eq!(value(&relay.line().await)["result"]["content"][0]["text"], "log {}");

    gateway.rpc("client.update", json!({"name": "ann", "patch": {"toolsets": []}})).await;
    assert_eq!(value(&relay.line().await)["method"], "notifications/tools/list_changed");
    assert_eq!(relay.finish().await.success().stdout, "");
}

#[tokio::test]
async fn stdio_says_why_it_cannot_relay() {
    let gateway = Gateway::with("").await;
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}});
    let refused = gateway.sandbox.command("stdio").input(format!("{initialize}\n")).output().await;
    assert_contains(&refused.json()["error"]["message"], "TOOLCRIB_TOKEN");
}

#[tokio::test]
async fn call_names_binary_content_rather_than_print_it() {
    let upstream = git();
    let content = json!([
        {"type": "image", "mimeType": "image/png", "data": "AAAAAAAA"},
        {"type": "resource", "resource": {"uri": "x:", "text": "inside"}},
    ]);
    let result = json!({"content": content}).into();
    upstream.script(|script| script.results.extend([("log".to_owned(), result)]));
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let sandbox = &gateway.sandbox;
    let shown = sandbox.run("call up.log --as ann").await.success().stdout;
    assert_eq!(shown, "[image/png, about 6 bytes; --json prints it]\ninside\n");
    assert_eq!(sandbox.json("call up.log --as ann").await["content"], content);
}

#[tokio::test]
async fn call_tells_a_person_which_approval_it_waits_for() {
    let upstream = git();
    let source = format!("{}\n[approvals]\nhold_seconds = 0", upstream.over_http());
    let gateway = Gateway::serving(&source).await;
    let held = gateway.sandbox.run("call up.commit --as ann").await.failure();
    let id = each(&gateway.rpc("approval.list", json!({})).await["approvals"], "id").remove(0);
    assert_contains(held.stderr, &format!("hint: `toolcrib approvals allow {id}`"));
}

#[tokio::test]
async fn a_url_that_leads_to_a_web_page_gets_a_hint_about_its_path() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let line = format!("source add up --url http://{}/", listener.local_addr().unwrap());
    let page = async || (http::StatusCode::NOT_FOUND, "<html><p>Cannot POST /</p></html>");
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(page)).into_future());
    let refused = Sandbox::new("").run(&line).await.failure();
    assert_contains(refused.stderr, "404 Not Found with a web page; check the URL's path");
}

#[tokio::test]
async fn status_tells_of_a_broken_config_once() {
    let gateway = Gateway::with("").await;
    gateway.sandbox.configure("[");
    gateway.problem("unquoted keys").await;
    let said = gateway.sandbox.run("status").await.success().stderr;
    assert_eq!(said.matches("toolcrib.toml:").count(), 1, "{said}");
}
