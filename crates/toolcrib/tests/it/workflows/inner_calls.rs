//! What a workflow may call, and under whose name.

use super::*;

#[tokio::test]
async fn its_grant_alone_is_enough_and_opens_no_inner_tool() {
    let (gateway, upstream, _) = with_upstream("[clients.narrow]\ntoolsets = [\"one\"]").await;
    save(&gateway, "peek", calling(&["up.look"])).await;
    let entries = json!([{"toolId": "workflow.peek", "enabled": true}]);
    gateway.rpc("toolset.create", json!({"name": "one", "tools": entries})).await;
    for era in Era::BOTH {
        let narrow = gateway.agent("narrow", era).await;
        assert_eq!(narrow.tools().await, ["workflow__peek"]);
        assert_lacks(narrow.request("tools/list", "{}").await.message, "look");
        assert_eq!(
            call(&narrow, "peek").await.result()["structuredContent"],
            json!({"text": "look {}"})
        );
        assert_eq!(narrow.call("up.look", "{}").await.error()["message"], "Unknown tool: up.look");
    }
    assert_eq!(ran(&upstream), ["look", "look"]);
}

#[tokio::test]
async fn an_undeclared_tool_is_out_of_reach_even_if_the_caller_holds_it() {
    let (gateway, upstream, agent) = with_upstream("").await;
    save(
        &gateway,
        "w",
        script_with("await tools.call('up.wait', {})", json!({"tools": ["up.look"]})),
    )
    .await;
    assert_contains(call(&agent, "w").await.failure(), "up.wait");
    assert_eq!(ran(&upstream), [""; 0]);
}

#[tokio::test]
async fn inner_calls_are_logged_under_their_parent_in_the_callers_name() {
    let (gateway, _upstream, agent) = with_upstream("").await;
    save(&gateway, "inner", calling(&["up.look"])).await;
    save(&gateway, "outer", calling(&["workflow.inner", "up.wait"])).await;
    call(&agent, "outer").await.text();
    let log = logged(&gateway).await;
    let found: Vec<_> =
        log.iter().map(|it| json!([it["tool"], it["client"], it["parentId"]])).collect();
    let expected = json!([
        ["workflow.outer", "agent", null],
        ["workflow.inner", "agent", log[0]["id"]],
        ["up.look", "agent", log[1]["id"]],
        ["up.wait", "agent", log[0]["id"]],
    ]);
    assert_eq!(json!(found), expected);
}

#[tokio::test]
async fn an_inner_block_holds_whatever_allows_the_workflow() {
    let rules = rule("workflow.w", "allow")
        + &rule("up.change", "block")
        + "clients = [\"agent\"]\nwhen = 'args.to == \"prod\"'\n[clients.other]\ntoolsets = \"ALL\"";
    let (gateway, upstream, agent) = with_upstream(&rules).await;
    let code = "await tools.call('up.change', { to: 'test' });\nawait tools.call('up.change', { to: 'prod' })";
    save(&gateway, "w", script_with(code, json!({"tools": ["up.change"]}))).await;
    assert_contains(
        call(&agent, "w").await.failure(),
        r#"node "n", line 2: up.change failed: This call is blocked"#,
    );
    assert_eq!(ran(&upstream), ["change"]);
    let log = logged(&gateway).await;
    assert_eq!((&log[2]["status"], &log[2]["parentId"]), (&json!("refused"), &log[0]["id"]));

    call(&gateway.agent("other", Era::Legacy).await, "w").await.text();
    assert_eq!(ran(&upstream).len(), 3);
}

#[tokio::test]
async fn a_read_only_source_stays_so_inside_a_workflow() {
    let (gateway, upstream, agent) =
        with_upstream(&format!("read_only = true\n{}", rule("*", "allow"))).await;
    save(&gateway, "w", calling(&["up.change"])).await;
    assert_contains(call(&agent, "w").await.failure(), "the tool's source is read-only");
    assert_eq!(ran(&upstream), [""; 0]);
}

#[tokio::test]
async fn its_effect_is_the_strongest_of_what_it_declares() {
    let (gateway, _upstream, _) =
        with_upstream("[clients.reader]\ntoolsets = [\"builtin-minimal\"]").await;
    for (id, definition, effect) in [
        ("pure", script(""), "read"),
        ("reads", calling(&["up.look"]), "read"),
        ("writes", calling(&["up.look", "up.change"]), "write"),
        ("nests", calling(&["workflow.writes"]), "write"),
        ("fetches", script_with("", json!({"hosts": ["example.com"]})), "execute"),
        ("knows", script_with("", json!({"secrets": ["KEY"]})), "execute"),
    ] {
        assert_eq!(save(&gateway, id, definition).await["analysis"]["effect"], effect, "{id}");
    }
    let reader = gateway.agent("reader", Era::Modern).await;
    assert_eq!(reader.tools().await, ["up__look", "up__wait", "workflow__pure", "workflow__reads"]);
}

#[tokio::test]
async fn workflows_nest_four_deep_and_never_in_a_circle() {
    let (gateway, agent) = alone().await;
    save(&gateway, "d1", script("return { a: 1 }")).await;
    for depth in 2..=5 {
        save(&gateway, &format!("d{depth}"), calling(&[&format!("workflow.d{}", depth - 1)])).await;
    }
    assert_eq!(
        agent.tools().await,
        ["workflow__d1", "workflow__d2", "workflow__d3", "workflow__d4"]
    );
    call(&agent, "d4").await.text();

    let circle = json!({"id": "d1", "definition": calling(&["workflow.d2"])});
    assert_contains(
        &gateway.rpc("workflow.check", circle.clone()).await["analysis"]["faults"],
        "leads back to itself",
    );
    gateway.rpc("workflow.save", circle).await;
    assert_eq!(agent.tools().await, [""; 0]);
}

#[tokio::test]
async fn more_callers_than_workers_do_not_starve_the_workflows_that_they_call() {
    let (gateway, upstream, agent) = with_upstream("").await;
    save(&gateway, "leaf", script("return { a: 1 }")).await;
    save(&gateway, "outer", calling(&["up.wait", "workflow.leaf"])).await;
    upstream.hold("wait");
    let calls = futures_util::future::join_all((0..17).map(|_| call(&agent, "outer")));
    let (answers, ()) = tokio::join!(calls, async {
        upstream.received("tools/call", 16).await;
        upstream.release("wait");
    });
    for answer in answers {
        assert_eq!(answer.result()["structuredContent"]["text"], r#"{"a":1}"#);
    }
}

#[tokio::test]
async fn inner_calls_are_counted_across_nested_workflows() {
    let (gateway, _upstream, agent) = with_upstream(&rule("up.look", "block")).await;
    let limits = json!({"toolCalls": 1000, "timeoutMs": 600_000});
    let waste =
        "await Promise.allSettled(Array.from({ length: 999 }, () => tools.call('up.look', {})))";
    save(&gateway, "waste", script_with(waste, json!({"tools": ["up.look"], "limits": limits})))
        .await;
    let mut outer = calling(&["workflow.waste", "up.wait"]);
    outer["limits"] = limits;
    save(&gateway, "outer", outer).await;
    assert_contains(
        call(&agent, "outer").await.failure(),
        "up.wait did not run: one call may make 1000 inner calls at most",
    );
}

#[tokio::test]
async fn it_comes_and_goes_with_the_tools_that_it_calls() {
    let (gateway, _upstream, agent) = with_upstream("").await;
    save(&gateway, "w", calling(&["late.look"])).await;
    assert_contains(problems(&gateway).await, r#"there is no tool "late.look""#);
    let late = Upstream::new(Era::Modern, [reading("look")]);
    let url = format!("http://{}/mcp", late.listen(None));
    gateway.rpc("source.add", json!({"name": "late", "settings": {"url": url}})).await;
    gateway.settle().await;
    assert_eq!(call(&agent, "w").await.text(), r#"{"text":"look {}"}"#);
    gateway.rpc("source.remove", json!({"name": "late"})).await;
    assert_lacks(agent.tools().await.join(" "), "workflow__w");
}

#[tokio::test]
async fn inner_calls_have_the_callers_subject_and_count_towards_rate_limits() {
    let more = "[clients.laptop]\ntoolsets = 'ALL'\nowner = 'ana'\n\
                [[limits]]\ntools = ['up.look']\ncalls = 2\nseconds = 86400";
    let (gateway, upstream, _) = with_upstream(more).await;
    save(&gateway, "w", calling(&["up.look"; 3])).await;
    call(&gateway.agent("laptop", Era::Legacy).await, "w").await;
    assert_eq!(ran(&upstream), ["look"; 2]);
    let log = Value::from(logged(&gateway).await);
    assert_eq!(each(&log, "subject"), ["ana"; 4]);
    assert_contains(&log[3]["reasons"][1], "Rate limit reached");
}
