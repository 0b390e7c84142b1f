//! A workflow asks once, up front, for all that it may do.

use super::*;

/// Calls the workflow, which must be held, and gives its approval.
async fn asked(gateway: &Gateway, agent: &Agent, id: &str) -> Value {
    assert_contains(call(agent, id).await.failure(), "Approval pending");
    let mut pending = gateway.rpc("approval.list", json!({})).await["approvals"].take();
    assert_eq!(each(&pending, "tool"), [format!("workflow.{id}")]);
    pending[0].take()
}

async fn decide(gateway: &Gateway, approval: &Value, decision: &str) {
    gateway.rpc("approval.resolve", json!({"id": approval["id"], "decision": decision})).await;
}

#[tokio::test]
async fn it_asks_once_before_anything_runs() {
    let (gateway, upstream, agent) = with_upstream("").await;
    save(&gateway, "w", calling(&["up.look", "up.change", "up.change"])).await;
    let approval = asked(&gateway, &agent, "w").await;
    assert_contains(&approval["reasons"], "it may call up.change, which can need approval");
    assert_eq!(ran(&upstream), [""; 0]);

    decide(&gateway, &approval, "allow-once").await;
    assert_eq!(call(&agent, "w").await.text(), r#"{"text":"change {}"}"#);
    assert_eq!(ran(&upstream), ["look", "change", "change"]);
    let log = logged(&gateway).await;
    assert_eq!((&log[0]["approvedBy"], &log[3]["parentId"]), (&json!("admin"), &log[0]["id"]));
    assert_contains(&log[3]["reasons"], "it was allowed as part of workflow.w");

    decide(&gateway, &asked(&gateway, &agent, "w").await, "deny").await;
    assert_contains(call(&agent, "w").await.failure(), "A person denied this call");
    assert_eq!(ran(&upstream).len(), 3);
}

#[tokio::test]
async fn it_asks_if_a_rule_could_even_in_a_nested_workflow() {
    let rules = rule("up.look", "ask") + "when = 'has(args.never)'";
    let (gateway, _upstream, agent) = with_upstream(&rules).await;
    save(&gateway, "inner", calling(&["up.look"])).await;
    save(&gateway, "outer", calling(&["workflow.inner"])).await;
    asked(&gateway, &agent, "outer").await;
}

#[tokio::test]
async fn it_does_not_ask_if_none_of_its_tools_could() {
    for settings in ["write_approval = false".to_owned(), rule("up.change", "allow")] {
        let (gateway, _upstream, agent) = with_upstream(&settings).await;
        save(&gateway, "w", calling(&["up.change"])).await;
        assert_eq!(call(&agent, "w").await.text(), r#"{"text":"change {}"}"#);
    }
}

#[tokio::test]
async fn the_prompt_lists_what_it_and_the_workflows_within_it_may_do() {
    let (gateway, _upstream, agent) = with_upstream("").await;
    let declared =
        json!({"tools": ["up.look"], "hosts": ["tracker.example.com"], "secrets": ["KEY"]});
    save(&gateway, "inner", script_with("", declared)).await;
    save(&gateway, "outer", calling(&["workflow.inner"])).await;
    assert_eq!(
        asked(&gateway, &agent, "outer").await["description"],
        "Run the workflow outer, which may call up.look, workflow.inner; fetch from tracker.example.com; read the secrets KEY"
    );
}

#[tokio::test]
async fn a_rule_that_allows_the_workflow_waives_the_ask_for_it_alone() {
    let rules = rule("workflow.w", "allow") + &rule("up.change", "ask");
    let (gateway, upstream, agent) = with_upstream(&rules).await;
    save(&gateway, "w", calling(&["up.change"])).await;
    call(&agent, "w").await.text();
    assert_contains(agent.call("up__change", "{}").await.failure(), "Approval pending");
    assert_eq!(ran(&upstream), ["change"]);
}

#[tokio::test]
async fn the_clients_approval_mode_settles_the_ask() {
    let clients = "[clients.yes]\ntoolsets = \"ALL\"\napproval = \"approve_all\"\n\
                   [clients.no]\ntoolsets = \"ALL\"\napproval = \"reject_all\"";
    let (gateway, upstream, _) = with_upstream(clients).await;
    save(&gateway, "w", calling(&["up.look", "up.change"])).await;
    assert_contains(call(&gateway.agent("no", Era::Legacy).await, "w").await.failure(), "blocked");
    assert_eq!(ran(&upstream), [""; 0]);
    call(&gateway.agent("yes", Era::Legacy).await, "w").await.text();
    assert_eq!(ran(&upstream), ["look", "change"]);
}

#[tokio::test]
async fn an_approval_is_bound_to_the_digest_and_not_to_the_layout() {
    let (gateway, upstream, agent) = with_upstream("").await;
    let mut definition = calling(&["up.change"]);
    save(&gateway, "w", definition.clone()).await;
    decide(&gateway, &asked(&gateway, &agent, "w").await, "allow-always").await;
    definition["nodes"][0]["position"]["x"] = json!(300);
    save(&gateway, "w", definition).await;
    call(&agent, "w").await.text();

    save(&gateway, "w", calling(&["up.change", "up.change"])).await;
    asked(&gateway, &agent, "w").await;
    assert_eq!(ran(&upstream), ["change"]);
}

#[tokio::test]
async fn an_approval_does_not_outlive_an_edit_of_a_nested_workflow() {
    let (gateway, upstream, agent) = with_upstream("").await;
    save(&gateway, "inner", calling(&["up.change"])).await;
    save(&gateway, "outer", calling(&["workflow.inner"])).await;
    decide(&gateway, &asked(&gateway, &agent, "outer").await, "allow-once").await;
    save(&gateway, "inner", calling(&["up.change", "up.change"])).await;
    asked(&gateway, &agent, "outer").await;
    assert_eq!(ran(&upstream), [""; 0]);
}

#[tokio::test]
async fn nobody_is_asked_about_arguments_too_large_to_show() {
    let (gateway, _upstream, agent) = with_upstream("").await;
    let mut definition = calling(&["up.change"]);
    definition["nodes"][0]["data"]["spec"] = json!({"inputs": [{"name": "long", "type": "text"}]});
    save(&gateway, "w", definition).await;
    let answer = agent.call("workflow__w", json!({"long": "x".repeat(1 << 20)})).await;
    assert_contains(answer.failure(), "too large to review");
}

/// The failure of the workflow `w`, whose first call waits while `change` happens.
async fn interrupted(upstream: &Upstream, agent: &Agent, change: impl Future) -> String {
    upstream.hold("wait");
    let (answer, ()) = tokio::join!(call(agent, "w"), async {
        upstream.received("tools/call", 1).await;
        change.await;
        upstream.release("wait");
    });
    assert_eq!(ran(upstream), ["wait"]);
    answer.failure()
}

#[tokio::test]
async fn a_nested_workflow_that_is_edited_during_an_approved_run_does_not_run() {
    let (gateway, upstream, agent) = with_upstream("").await;
    save(&gateway, "inner", calling(&["up.change"])).await;
    save(&gateway, "w", calling(&["up.wait", "workflow.inner"])).await;
    decide(&gateway, &asked(&gateway, &agent, "w").await, "allow-once").await;
    let edit = save(&gateway, "inner", calling(&["up.change", "up.change"]));
    assert_contains(
        interrupted(&upstream, &agent, edit).await,
        "it has changed since the outer call began",
    );
}

#[tokio::test]
async fn nobody_is_asked_halfway_through() {
    let (gateway, upstream, agent) = with_upstream("").await;
    save(&gateway, "w", calling(&["up.wait", "up.look"])).await;
    let tighten = gateway.rpc("rule.add", json!({"rule": {"tools": ["up.look"], "then": "ask"}}));
    assert_contains(
        interrupted(&upstream, &agent, tighten).await,
        "it needs approval, which the outer",
    );
    assert_eq!(gateway.rpc("approval.list", json!({})).await["approvals"], json!([]));
}

#[tokio::test]
async fn only_a_rule_that_names_it_exactly_answers_the_asks_within_it() {
    for (allowed, runs) in [("*", false), ("workflow.*", false), ("workflow.w", true)] {
        let rules = rule(allowed, "allow") + &rule("up.change", "ask");
        let (gateway, upstream, agent) = with_upstream(&rules).await;
        save(&gateway, "w", calling(&["up.change"])).await;
        if !runs {
            let approval = asked(&gateway, &agent, "w").await;
            assert_eq!(ran(&upstream), [""; 0]);
            decide(&gateway, &approval, "allow-once").await;
        }
        assert_eq!(call(&agent, "w").await.text(), r#"{"text":"change {}"}"#, "{allowed}");
    }
}

#[tokio::test]
async fn its_waiver_answers_no_guard_but_what_it_declares_meets_none() {
    let (gateway, upstream, agent) = with_upstream(&rule("workflow.w", "allow")).await;
    for (name, value) in [("OWN", "the-declared-one"), ("OTHER", "somebody-elses")] {
        gateway.rpc("secret.set", json!({"name": name, "value": value})).await;
    }
    let declared = json!({"tools": ["up.look"], "hosts": ["*.example.com"], "secrets": ["OWN"]});
    for (arguments, guard) in [
        ("{ url: 'https://api.example.com/a', key: secrets.OWN }", None),
        ("{ url: 'https://stranger.example/a' }", Some("destinations guard")),
        ("{ key: 'somebody-' + 'elses' }", Some("keys guard")),
    ] {
        let code = format!("await tools.call('up.look', {arguments}); return {{}}");
        save(&gateway, "w", script_with(&code, declared.clone())).await;
        match (call(&agent, "w").await, guard) {
            (answer, Some(guard)) => assert_contains(answer.failure(), guard),
            (answer, None) => assert_eq!(answer.text(), "{}"),
        }
    }
    assert_eq!(ran(&upstream), ["look"]);
}
