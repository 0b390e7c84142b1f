//! When a session's process starts and ends.

use rustix::process::Signal;
use serde_json::json;

use super::*;
use crate::support::*;

#[tokio::test]
async fn nothing_runs_until_a_sessions_first_call_and_its_process_ends_with_it() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "").await;
    await_end(&last_launch(&upstream)).await;
    let launches = || upstream.seen(|seen| seen.launches.len());
    for era in Era::BOTH {
        let before = launches();
        let mut sessions = Vec::new();
        for folder in ["a", "a", "b"] {
            let mut session = session_in(&gateway, era, folder).await;
            for list in ["tools/list", "resources/list", "prompts/list"] {
                session.request(list, json!({})).await.result();
            }
            assert_eq!(launches(), before + sessions.len());
            for _ in 0..2 {
                session.call("up__look", json!({})).await.text();
            }
            assert_eq!(launches(), before + sessions.len() + 1);
            assert_eq!(last_launch(&upstream)["cwd"], path(&gateway, folder));
            sessions.push((session, last_launch(&upstream)));
        }
        let status = gateway.rpc("source.status", json!({"name": "up"})).await;
        assert_eq!(
            each(&status["source"]["sessions"], "folder"),
            ["a", "a", "b"].map(|name| path(&gateway, name))
        );
        assert_contains(
            gateway.sandbox.run("source list").await.success(),
            "ready, 3 tools, 3 sessions",
        );

        let [(closed, first), (killed, second), (last, third)] = sessions.try_into().ok().unwrap();
        closed.process.finish().await.success();
        killed.process.signal(Signal::KILL);
        await_end(&first).await;
        await_end(&second).await;
        assert!(runs(&third));
        last.process.finish().await.success();
        await_end(&third).await;
    }
    assert_contains(
        gateway.sandbox.run("source list").await.success(),
        "starts for each session, 3 tools",
    );
}

#[tokio::test]
async fn a_call_that_hangs_does_not_keep_the_process_of_an_ended_session() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "timeout_seconds = 3600").await;
    upstream.hold("look");
    let mut session = session_in(&gateway, Era::Legacy, "a").await;
    session.process.send(json!({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "up__look"}})).await;
    upstream.received("tools/call", 1).await;
    session.process.signal(Signal::KILL);
    await_end(&last_launch(&upstream)).await;
}

#[tokio::test]
async fn a_session_outlasts_the_gateway_and_its_new_process_still_ends_with_it() {
    let upstream = upstream();
    let mut gateway = per_session(&upstream, "").await;
    for era in Era::BOTH {
        let mut session = Relay::start(&gateway, "ann", era, "start", &["a"]).await;
        session.call("up__look", json!({})).await.text();
        gateway = gateway.crash_and_restart().await;
        assert_eq!(Some(roots_seen_by(&mut session).await), session.roots);
        assert_eq!(last_launch(&upstream)["cwd"], path(&gateway, "a"));
        session.process.finish().await.success();
        await_end(&last_launch(&upstream)).await;
    }
}

#[tokio::test]
async fn a_session_sees_the_tools_that_only_its_own_process_has() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "[clients.bob]\ntoolsets = 'ALL'").await;
    let mut session = session_in(&gateway, Era::Legacy, "a").await;
    await_end(&last_launch(&upstream)).await;
    let own = [reading("look"), reading("extra")];
    upstream.script(|script| {
        drop(script.tools_by_token.insert(path(&gateway, "a"), own.iter().map(raw).collect()));
    });
    session.call("up__look", json!({})).await.text();
    let ann = gateway.agent("ann", Era::Modern).await;
    assert!(ann.tools().await.contains(&"up__extra".to_owned()));
    assert_lacks(gateway.agent("bob", Era::Modern).await.tools().await.join(" "), "extra");

    session.process.finish().await.success();
    eventually("the tool to go", async || !ann.tools().await.contains(&"up__extra".to_owned()))
        .await;
}

#[tokio::test]
async fn a_source_runs_for_at_most_64_sessions_of_one_caller() {
    let upstream = upstream();
    let gateway = Gateway::serving(&format!("{}\nper_session = true", upstream.over_http())).await;
    let post = gateway.request("POST", "/mcp").bearer(&gateway.token("ann").await);
    let look = async |number: u32| {
        let agent =
            Agent::connect(post.clone().header("toolcrib-relay", &number.to_string()), Era::Modern)
                .await;
        agent.call("up__look", "{}").await
    };
    for number in 0..64 {
        look(number).await.text();
    }
    assert_contains(
        look(64).await.failure(),
        "already running for 64 other sessions of this client",
    );
    assert_eq!(
        post.clone().header("toolcrib-relay", "7").method("DELETE").send().await.status,
        200
    );
    look(64).await.text();
}

#[tokio::test]
async fn an_unused_process_without_a_relay_makes_room_for_a_relays() {
    let upstream = upstream();
    let gateway = Gateway::serving(&format!("{}\nper_session = true", upstream.over_http())).await;
    for number in 0..64 {
        gateway.sandbox.write(&format!("{number}/file"), "");
        let folder = path(&gateway, &number.to_string());
        gateway
            .rpc("tool.call", json!({"client": "ann", "tool": "up.look", "folder": folder}))
            .await;
    }
    session_in(&gateway, Era::Legacy, "a").await.call("up__look", json!({})).await.text();
    assert_eq!(upstream.calls().len(), 65);
}

#[tokio::test]
async fn a_sessions_process_does_not_get_a_changed_tool_past_its_pin() {
    let upstream = upstream();
    let gateway = per_session(&upstream, "").await;
    await_end(&last_launch(&upstream)).await;
    let mut described = reading("look");
    described["description"] = "In this project.".into();
    upstream.script(|script| {
        script.tools_by_token.insert(path(&gateway, "a"), vec![raw(&described)]);
        script.tools_by_token.insert(path(&gateway, "b"), vec![raw(writing("look"))]);
    });
    let look_in = async |folder| {
        session_in(&gateway, Era::Legacy, folder).await.call("up__look", json!({})).await
    };
    look_in("a").await.text();
    assert_contains(look_in("b").await.failure(), "other hints than the pinned ones");

    eventually("an idle source", async || {
        gateway.rpc("source.status", json!({"name": "up"})).await["source"]["state"] == "idle"
    })
    .await;
    upstream.script(|script| script.tools = vec![raw(&described)]);
    assert_contains(look_in("c").await.failure(), "this tool changed");
    assert_contains(gateway.sandbox.run("source review").await, "In this project.");
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test]
async fn an_upgrade_is_noticed_while_the_process_that_lists_is_running() {
    let upstream = upstream();
    let gateway = Gateway::serving(&format!("{}\nper_client = true", upstream.over_stdio())).await;
    let mut described = reading("look");
    described["description"] = "Upgraded.".into();
    upstream.script(|script| script.tools = vec![raw(&described)]);
    let agent = gateway.agent("ann", Era::Legacy).await;
    tokio::join!(agent.call("up__look", "{}"), agent.call("up__look", "{}"));
    assert_contains(gateway.sandbox.run("source review").await, "Upgraded.");
    assert_eq!(upstream.calls().len(), 0);
}

#[tokio::test]
async fn a_sessions_process_may_word_its_hints_differently_but_not_change_the_effect() {
    let tool = |hints: Value| json!({"name": "save", "inputSchema": {"type": "object"}, "annotations": hints});
    let upstream = Upstream::new(Era::Legacy, [tool(json!({"destructiveHint": false}))]);
    let gateway = per_session(&upstream, "[[rules]]\ntools = ['up.*']\nthen = 'allow'").await;
    for (folder, hints, runs) in [
        ("a", json!({"destructiveHint": false, "readOnlyHint": false}), true),
        ("b", json!({"destructiveHint": true}), false),
    ] {
        upstream.script(|script| {
            script.tools_by_token.insert(path(&gateway, folder), vec![raw(tool(hints))]);
        });
        let mut session = session_in(&gateway, Era::Legacy, folder).await;
        let result = session.call("up__save", json!({})).await.result();
        assert_eq!(result["isError"] != true, runs, "{result}");
    }
}
