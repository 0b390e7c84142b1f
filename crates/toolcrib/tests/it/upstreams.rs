//! Upstream servers: how they are reached, and what of theirs arrives.

use serde_json::json;

use crate::support::{
    Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, each, eventually, raw, reading,
    writing,
};

#[tokio::test]
async fn clients_of_either_era_reach_upstreams_of_either_era_on_every_transport() {
    for era in Era::BOTH {
        let [piped, plain, streaming] = [(); 3].map(|()| Upstream::new(era, [reading("look")]));
        streaming.script(|script| script.streams = true);
        let gateway = Gateway::with(format!(
            "[sources.piped]\n{}\n[sources.plain]\n{}\n[sources.streaming]\n{}\n[clients.ann]\ntoolsets = 'ALL'",
            piped.over_stdio(),
            plain.over_http(),
            streaming.over_http()
        ))
        .await;
        for era in Era::BOTH {
            let ann = gateway.agent("ann", era).await;
            let tools = ann.tools().await;
            assert_eq!(tools, ["piped__look", "plain__look", "streaming__look"]);
            for tool in tools {
                assert_eq!(ann.call(&tool, json!({"at": 1})).await.text(), r#"look {"at":1}"#);
            }
        }
        assert_eq!([piped, plain, streaming].map(|upstream| upstream.calls().len()), [2; 3]);
    }
}

#[tokio::test]
async fn each_era_is_detected() {
    for era in Era::BOTH {
        let upstream = Upstream::new(era, [reading("look")]);
        for source in [upstream.over_http(), upstream.over_stdio()] {
            let gateway = Gateway::serving(&source).await;
            let status = gateway.rpc("source.status", json!({"name": "up"})).await;
            assert_eq!(status["source"]["protocolVersion"], era.version());
        }
    }
}

#[tokio::test]
async fn awkward_names_become_safe_distinct_and_lasting() {
    let long = |end| format!("{}{end}", "n".repeat(69));
    let mut names = ["x.y".to_owned(), "x/y".to_owned(), "x_y".to_owned(), long('a'), long('b')];
    let upstream = Upstream::new(Era::Legacy, names.iter().map(|name| reading(name)));
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let routes = async |gateway: &Gateway| {
        let (ann, mut routes) = (gateway.agent("ann", Era::Modern).await, Vec::new());
        for name in ann.tools().await {
            let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            assert!(name.len() <= 48 && name.chars().all(is_safe), "{name}");
            routes.push((ann.call(&name, "{}").await.text().replace(" {}", ""), name));
        }
        routes
    };
    let before = routes(&gateway).await;
    names.sort();
    assert!(before.iter().map(|(reached, _)| reached).eq(&names), "{before:?}");

    upstream.script(|script| script.tools.reverse());
    let gateway = gateway.crash_and_restart().await;
    gateway.settle().await;
    assert_eq!(routes(&gateway).await, before);
}

#[tokio::test]
async fn definitions_arguments_and_results_arrive_as_they_were_written() {
    const DEFINITION: &str = r##"{"x-extra":1.50,"name":"look","inputSchema":{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"maximum":9007199254740993}},"additionalProperties":false},"annotations":{"readOnlyHint":true}}"##;
    const RESULT: &str = r#""unheardOf":[1e400],"content":[{"type":"hologram","depth":3}],"structuredContent":{"z":123456789012345678901234567890,"a":"\u00e9"}"#;
    const ARGUMENTS: &str = r#"{"z":9007199254740993,"a":123456789012345678901234567890}"#;
    for upstream_era in Era::BOTH {
        let upstream = Upstream::new(upstream_era, [DEFINITION]);
        let result = raw(format!(r#"{{{RESULT},"_meta":{{"x/own":7}}}}"#));
        upstream.script(|script| script.results.extend([("look".to_owned(), result)]));
        let gateway = Gateway::serving(&upstream.over_stdio()).await;
        for era in Era::BOTH {
            let ann = gateway.agent("ann", era).await;
            let listed = ann.request("tools/list", "{}").await.message;
            assert_contains(listed, &DEFINITION.replace("look", "up__look"));
            let answer = ann.call("up__look", ARGUMENTS).await.message;
            assert_contains(&answer, RESULT);
            assert_contains(&answer, r#""x/own":7"#);
        }
        let called = gateway.sandbox.run("--json call up.look --as ann").await.success();
        assert_contains(called.stdout, "123456789012345678901234567890");
        gateway.sandbox.run(&format!("call up.look --as ann {ARGUMENTS}")).await.success();
        let calls = upstream.calls();
        let sent = [0, 1, 3].map(|index| calls[index].get("arguments").unwrap().to_string());
        assert_eq!(sent, [ARGUMENTS; 3]);
        let log = gateway.sandbox.run("api audit.list").await.success().stdout;
        assert_eq!(log.matches("123456789012345678901234567890").count(), 3, "{log}");
    }
}

#[tokio::test]
async fn all_pages_are_read_and_a_failing_page_leaves_the_old_list() {
    for era in Era::BOTH {
        let upstream = Upstream::new(era, ["e", "d", "c", "b", "a"].map(reading));
        upstream.script(|script| script.page_size = Some(2));
        let gateway = Gateway::serving(&upstream.over_http()).await;
        let ann = gateway.agent("ann", era).await;
        let all = ["up__a", "up__b", "up__c", "up__d", "up__e"];
        assert_eq!(ann.tools().await, all);
        assert_lacks(ann.request("tools/list", "{}").await.message, "nextCursor");

        upstream.script(|script| script.failing_page = Some(2));
        upstream.change_tools(["a", "b", "c"].map(reading)).await;
        eventually("the failure to be logged", async || {
            let log = gateway.rpc("source.log", json!({"name": "up"})).await;
            log.to_string().contains("this page is broken")
        })
        .await;
        assert_eq!(ann.tools().await, all);

        upstream.script(|script| script.failing_page = None);
        eventually("another try", async || ann.tools().await == all[..3]).await;
    }
}

#[tokio::test]
async fn lists_are_answered_from_memory() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_stdio()).await;
    upstream.script(|script| script.silent = true);
    assert_eq!(gateway.agent("ann", Era::Modern).await.tools().await, ["up__look"]);
}

#[tokio::test]
async fn tools_that_come_and_go_are_announced_and_a_removed_one_is_unknown() {
    for era in Era::BOTH {
        let upstream = Upstream::new(era, [reading("old")]);
        let gateway = Gateway::serving(&format!("{}\npin = false", upstream.over_stdio())).await;
        let [listening, deaf] = [gateway.agent("ann", era).await, gateway.agent("ann", era).await];
        let mut changes = listening.listen().await;
        assert_eq!(deaf.tools().await, ["up__old"]);

        upstream.change_tools([reading("new")]).await;
        assert_eq!(changes.next_method().await.unwrap(), "notifications/tools/list_changed");
        assert_eq!(listening.tools().await, ["up__new"]);
        assert_eq!(deaf.call("up__old", "{}").await.error()["message"], "Unknown tool: up__old");
        assert_eq!(upstream.calls(), []);
    }
}

#[tokio::test]
async fn a_childs_banner_is_skipped_and_shown_in_its_log() {
    let banner = ["Server v1 ready", r#"{"level":"info","msg":"up"}"#, "stderr:a warning"];
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    upstream.script(|script| script.banner = banner.map(str::to_owned).into());
    let gateway = Gateway::serving(&upstream.over_stdio()).await;
    assert_eq!(gateway.agent("ann", Era::Legacy).await.tools().await, ["up__look"]);
    eventually("all three lines", async || {
        let log = gateway.sandbox.run("source log up").await.success().stdout;
        banner.iter().all(|line| log.contains(line.trim_start_matches("stderr:")))
    })
    .await;
}

#[tokio::test]
async fn a_missing_and_a_silent_source_cost_only_their_own_tools_and_are_retried() {
    let [healthy, silent, late] = [(); 3].map(|()| Upstream::new(Era::Modern, [reading("look")]));
    silent.script(|script| script.silent = true);
    let [program, address] = late.command();
    let sandbox = Sandbox::new(format!(
        "[sources.asleep]\n{}\nstart_timeout_seconds = 600\n\
         [sources.healthy]\n{}\n\
         [sources.missing]\ncommand = '~/server'\nargs = ['{address}']\n\
         [clients.ann]\ntoolsets = 'ALL'",
        silent.over_stdio(),
        healthy.over_http(),
    ));
    let gateway = sandbox.serve().await;
    let ann = gateway.agent("ann", Era::Modern).await;
    gateway.rpc("source.status", json!({"name": "healthy", "wait": true})).await;
    assert_contains(&gateway.problem("source `missing` failed").await["message"], "not found");
    std::os::unix::fs::symlink(program, sandbox.path("server")).unwrap();
    // No list waits for `asleep`, whose ten minutes would outlast the test.
    eventually("a retry", async || ann.tools().await == ["healthy__look", "missing__look"]).await;

    let patch = json!({"start_timeout_seconds": 0.1});
    gateway.rpc("source.update", json!({"name": "asleep", "patch": patch})).await;
    gateway.rpc("source.restart", json!({"name": "asleep"})).await;
    gateway.problem("did not list its tools within its start timeout").await;
    let patch = json!({"start_timeout_seconds": null});
    gateway.rpc("source.update", json!({"name": "asleep", "patch": patch})).await;
    silent.script(|script| script.silent = false);
    eventually("a retry", async || ann.tools().await.len() == 3).await;
}

#[tokio::test]
async fn many_clients_share_one_process() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    upstream.hold("look");
    let clients =
        [0, 1, 2, 3, 4, 5, 6, 7].map(|n| format!("clients.c{n}.toolsets = 'ALL'\n")).concat();
    let gateway = Gateway::with(format!("{clients}[sources.up]\n{}", upstream.over_stdio())).await;
    let calls = (0..8).map(async |n| {
        let agent = gateway.agent(&format!("c{n}"), Era::BOTH[n % 2]).await;
        assert_eq!(
            agent.call("up__look", json!({"n": n})).await.text(),
            format!("look {{\"n\":{n}}}")
        );
    });
    tokio::join!(futures_util::future::join_all(calls), async {
        upstream.received("tools/call", 8).await;
        upstream.release("look");
    });
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);
}

#[tokio::test]
async fn connections_are_used_again() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = Gateway::serving(&upstream.over_http()).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    for _ in 0..30 {
        ann.call("up__look", "{}").await.text();
    }
    let connections = upstream.seen(|seen| seen.connections);
    assert!(connections < 15, "{connections}");
}

#[tokio::test]
async fn a_child_gets_a_minimal_environment_and_its_own() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let inherited = ["HTTPS_PROXY", "LANG", "LC_ALL", "SSL_CERT_FILE", "TMPDIR"];
    let withheld = ["AWS_SECRET_ACCESS_KEY", "TOOLCRIB_ADMIN_TOKEN", "TOOLCRIB_TOKEN", "REGION"];
    let sandbox = Sandbox::new(format!(
        "[sources.up]\n{}\ncwd = '~'\nenv = {{ OWN = '${{REGION}} ${{UNSET:-fallback}} $${{literal}}' }}",
        upstream.over_stdio()
    ));
    let folder = sandbox.path("project").display().to_string();
    let names = inherited.iter().chain(&withheld);
    let sandbox = names.fold(sandbox, |sandbox, name| sandbox.env(name, &folder));
    sandbox.run("check").await.success();

    let launch = upstream.seen(|seen| seen.launches[0].clone());
    let given: Vec<_> = launch["env"].as_object().unwrap().keys().collect();
    let minimal =
        ["HOME", "HTTPS_PROXY", "LANG", "LC_ALL", "OWN", "PATH", "SSL_CERT_FILE", "TMPDIR"];
    assert_eq!(given, minimal);
    assert_eq!(launch["env"]["OWN"], format!("{folder} fallback ${{literal}}"));
    assert_eq!(launch["cwd"], launch["env"]["HOME"]);
}

#[tokio::test]
async fn a_server_gets_its_own_headers_and_never_the_clients_token() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let source = format!("{}\nheaders = {{ X-Team = 'core' }}", upstream.over_http());
    let gateway = Gateway::serving(&source).await;
    gateway.agent("ann", Era::Legacy).await.call("up__look", "{}").await.text();
    for headers in upstream.seen(|seen| seen.headers.clone()) {
        assert_eq!(headers["x-team"], "core");
        assert_eq!(headers.get("authorization"), None);
    }
}

#[tokio::test]
async fn effects_come_from_hints_unless_the_config_says_otherwise() {
    let plain = json!({"name": "plain", "inputSchema": {"type": "object"}});
    let upstream = Upstream::new(Era::Modern, [reading("get"), plain, writing("put")]);
    for (settings, effects) in [
        ("", ["read", "unknown", "write"]),
        ("trust_hints = false", ["unknown"; 3]),
        ("effects = { 'p*' = 'execute' }", ["read", "execute", "execute"]),
    ] {
        let sandbox = Sandbox::new(format!("[sources.up]\n{}\n{settings}", upstream.over_http()));
        assert_eq!(each(&sandbox.json("tools").await["tools"], "effect"), effects, "{settings}");
    }
}

#[tokio::test]
async fn the_impact_of_a_change_is_what_a_client_then_meets() {
    let upstream = Upstream::new(Era::Modern, [reading("look"), writing("edit"), writing("wipe")]);
    let gateway = Gateway::with(format!(
        "[sources.up]\n{}\n[clients.ann]\ntoolsets = 'ALL'\n[clients.none]\n\
         [[rules]]\ntools = ['up.wipe']\nthen = 'block'",
        upstream.over_http()
    ))
    .await;
    let ann = gateway.agent("ann", Era::Modern).await;
    let impact = async |patch: &serde_json::Value| {
        gateway.rpc("source.impact", json!({"name": "up", "patch": patch})).await
    };
    let for_ann = |lost: &[&str], unasked: &[&str]| json!([{"client": "ann", "lost": lost, "gained": [], "unasked": unasked}]);
    assert_eq!(impact(&json!({"timeout_seconds": 5})).await["clients"], json!([]));
    for patch in [json!({"enabled": false}), json!({"shared": false})] {
        assert_eq!(impact(&patch).await["clients"], for_ann(&["up.edit", "up.look"], &[]));
    }

    let patch = json!({"read_only": true});
    assert_eq!(impact(&patch).await["clients"], for_ann(&["up.edit"], &[]));
    gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
    assert_eq!(ann.tools().await, ["up__look"]);

    let patch = json!({"effects": {"e*": "read"}});
    let foretold = impact(&patch).await;
    assert_eq!(foretold["clients"], for_ann(&[], &["up.edit"]));
    let edit = json!({"name": "edit", "pattern": "edit", "effect": "read", "claimed": "write"});
    assert_eq!(foretold["tools"][1], edit);
    gateway.rpc("source.update", json!({"name": "up", "patch": patch})).await;
    assert_contains(ann.call("up__edit", "{}").await.text(), "edit");
}

#[tokio::test]
async fn a_command_says_the_cause_that_a_trace_buries() {
    let script =
        "printf 'Error: no such module\\n  at a\\n  at b\\n  at c\\nNode.js v22\\n' >&2; exit 1";
    let sandbox = Sandbox::new("");
    let output = sandbox.command("source add app -- sh -c").arg(script).output().await.failure();
    assert_contains(output, "the process ended (exit status: 1): Error: no such module\n");
}
