//! Tasks, in both eras' forms and on both sides of the gateway.

use serde_json::{Value, json};

use super::{agent, gateway_for, logged, plain};
use crate::support::*;

fn with_tasks() -> Value {
    json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}})
}

/// A modern server need not say that a tool is task-only until it is called.
fn upstream(era: Era) -> Upstream {
    let mut job = reading("job");
    if era == Era::Legacy {
        job["execution"] = json!({"taskSupport": "required"});
    }
    let upstream = Upstream::new(era, [job, reading("look"), writing("save")]);
    upstream.script(|script| script.streams = true);
    upstream
}

/// The id of the task that a call gives.
async fn start(agent: &Agent, era: Era, name: &str, arguments: Value) -> Value {
    let mut call = json!({"name": name, "arguments": arguments});
    if era == Era::Legacy {
        call["task"] = json!({});
    }
    let result = agent.request("tools/call", call).await.result();
    let task = if era == Era::Legacy { &result["task"] } else { &result };
    assert_eq!(task["status"], "working", "{result}");
    assert_eq!(result["resultType"] == "task", era == Era::Modern);
    json!({"taskId": task["taskId"]})
}

async fn await_status(agent: &Agent, task: &Value, status: &str) -> Value {
    let mut state = Value::Null;
    eventually(status, async || {
        state = agent.request("tasks/get", task).await.result();
        state["status"] == status
    })
    .await;
    state
}

async fn text_of(agent: &Agent, era: Era, task: &Value) -> Value {
    let mut result = match era {
        Era::Legacy => agent.request("tasks/result", task).await.result(),
        Era::Modern => await_status(agent, task, "completed").await["result"].take(),
    };
    result["content"][0]["text"].take()
}

async fn decide(gateway: &Gateway, decision: &str) {
    let pending =
        async || gateway.rpc("approval.list", json!({})).await["approvals"][0]["id"].take();
    eventually("an approval", async || pending().await.is_string()).await;
    gateway.rpc("approval.resolve", json!({"id": pending().await, "decision": decision})).await;
}

#[tokio::test]
async fn a_task_only_tool_can_be_called_by_any_client() {
    for upstream_era in Era::BOTH {
        for way in [Upstream::over_stdio, Upstream::over_http] {
            let upstream = upstream(upstream_era);
            let gateway = gateway_for(&way(&upstream)).await;
            for era in Era::BOTH {
                let client = plain(&gateway, "one", era).await;
                assert_lacks(client.request("tools/list", "{}").await.message, "required");
                let answer = client.call("up__job", "{}").await;
                assert_eq!(answer.text(), "done");
                assert_lacks(&answer.message, "theirs");
                assert_contains(&answer.notifications[0], "Digging");
            }
            assert_eq!(
                gateway.sandbox.run("call up.job --as one").await.success().stdout,
                "done\n"
            );
            assert_eq!(logged(&gateway).await, ["up.job ok"; 3]);
        }
    }
}

#[tokio::test]
async fn a_client_that_takes_tasks_gets_one_and_answers_its_questions() {
    let question = json!({"method": "elicitation/create", "params": {"message": "Which?"}});
    let accepted = json!({"action": "accept"});
    for (era, upstream_era) in
        Era::BOTH.into_iter().flat_map(|era| Era::BOTH.map(|other| (era, other)))
    {
        let upstream = upstream(upstream_era);
        upstream.script(|script| script.question = Some(question.clone()));
        upstream.hold("job");
        let gateway = gateway_for(&upstream.over_http()).await;
        let client = agent(&gateway, "one", era, with_tasks()).await;
        let task = start(&client, era, "up__job", json!({})).await;
        eventually("its status", async || {
            client.request("tasks/get", &task).await.result()["statusMessage"] == "Digging"
        })
        .await;

        upstream.release("job");
        let asking = await_status(&client, &task, "input_required").await;
        if era == Era::Modern {
            assert_eq!(asking["inputRequests"], json!({"input-1": question}));
            let update = json!({"taskId": task["taskId"], "inputResponses": {"input-1": accepted}});
            client.request("tasks/update", update).await.result();
        } else {
            let mut events = client.prepare("tasks/result", &task).send().await.events();
            let asked = value(events.next().await.unwrap().as_str());
            assert_eq!(asked["params"]["_meta"]["io.modelcontextprotocol/related-task"], task);
            client
                .post
                .clone()
                .body(json!({"jsonrpc": "2.0", "id": asked["id"], "result": accepted}))
                .send()
                .await;
            assert_contains(events.next().await.unwrap(), "accept");
        }
        assert_eq!(text_of(&client, era, &task).await, accepted.to_string());
    }
}

#[tokio::test]
async fn a_modern_client_gets_a_task_only_for_a_call_that_waits() {
    let upstream = upstream(Era::Legacy);
    let gateway = gateway_for(&upstream.over_http()).await;
    let client = agent(&gateway, "one", Era::Modern, with_tasks()).await;
    assert_eq!(client.call("up__look", "{}").await.text(), "look {}");

    let task = start(&client, Era::Modern, "up__save", json!({})).await;
    assert_contains(
        &await_status(&client, &task, "working").await["statusMessage"],
        "/#/approvals/",
    );
    decide(&gateway, "deny").await;
    assert_contains(text_of(&client, Era::Modern, &task).await, "A person denied this call");

    let undeclared = plain(&gateway, "one", Era::Modern).await.request("tasks/get", &task).await;
    assert_eq!(undeclared.error()["code"], -32021);
}

async fn check_a_held_task_through_two_crashes(sandbox: Sandbox, era: Era, upstream: &Upstream) {
    let gateway = sandbox.serve().await;
    gateway.settle().await;
    let arguments = json!({"key": "token-of-two"});
    let task =
        start(&agent(&gateway, "one", era, with_tasks()).await, era, "up__save", arguments.clone())
            .await;
    let held = agent(&gateway, "one", era, with_tasks()).await;
    eventually("the hold", async || {
        held.request("tasks/get", &task).await.result()["statusMessage"].is_string()
    })
    .await;
    assert_eq!(gateway.sandbox.home_files_holding("token-of-two"), ["toolcrib.toml"]);

    let gateway = gateway.crash_and_restart().await;
    decide(&gateway, "allow-once").await;
    let other = agent(&gateway, "two", era, with_tasks()).await;
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(other.request(method, &task).await.error()["code"], -32602);
    }
    assert!(upstream.calls().is_empty());
    let expected = format!("save {arguments}");
    let client = agent(&gateway, "one", era, with_tasks()).await;
    assert_eq!(text_of(&client, era, &task).await, expected.replace("token-of-two", "[masked]"));
    assert_eq!(value(upstream.calls()[0].as_str())["arguments"], arguments);

    let gateway = gateway.crash_and_restart().await;
    assert_contains(
        text_of(&agent(&gateway, "one", era, with_tasks()).await, era, &task).await,
        "save",
    );
    assert_eq!(
        (upstream.calls().len(), logged(&gateway).await),
        (1, vec!["up.save ok".to_owned()])
    );
}

fn config(upstream: &Upstream) -> String {
    let client = |name| format!("[clients.{name}]\ntoolsets = 'ALL'\ntoken = 'token-of-{name}'\n");
    format!("{}{}[sources.up]\n{}\n", client("one"), client("two"), upstream.over_http())
}

#[tokio::test]
async fn a_held_task_survives_restarts_runs_once_and_is_only_its_clients() {
    for era in Era::BOTH {
        let upstream = upstream(Era::Legacy);
        check_a_held_task_through_two_crashes(Sandbox::new(config(&upstream)), era, &upstream)
            .await;
    }
}

#[cfg(feature = "postgres-tests")]
#[tokio::test]
async fn a_held_task_that_two_nodes_follow_runs_once() {
    let (postgres, upstream, home) =
        (Postgres::start().await, upstream(Era::Legacy), Postgres::machine());
    home.configure(config(&upstream) + &postgres.setting());
    let first = home.serve().await;
    let second = Postgres::node_at(&postgres.url()).await;
    let mut clients = Vec::new();
    for node in [&first, &second] {
        node.settle().await;
        clients.push(agent(node, "one", Era::Modern, with_tasks()).await);
    }
    let task = start(&clients[0], Era::Modern, "up__save", json!({})).await;
    await_status(&clients[1], &task, "working").await;
    decide(&second, "allow-always").await;
    for client in &clients {
        assert_eq!(text_of(client, Era::Modern, &task).await, "save {}");
    }
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test]
async fn a_held_task_runs_in_its_own_folder_whichever_session_polls() {
    let upstream = upstream(Era::Legacy);
    let gateway = Gateway::serving(&format!("{}\nper_session = true", upstream.over_stdio())).await;
    let session_in = async |gateway: &Gateway, folder| {
        let mut session = Relay::start(gateway, "ann", Era::Modern, folder, &[]).await;
        session.capabilities = with_tasks();
        session
    };
    let created = session_in(&gateway, "a").await.call("up__save", json!({})).await.result();
    let gateway = gateway.crash_and_restart().await;
    decide(&gateway, "allow-once").await;
    let mut other = session_in(&gateway, "b").await;
    let task = json!({"taskId": created["taskId"]});
    eventually("its end", async || {
        other.request("tasks/get", task.clone()).await.result()["status"] == "completed"
    })
    .await;
    assert_eq!(
        upstream.seen(|seen| seen.launches.last().unwrap()["cwd"].clone()),
        json!(gateway.sandbox.path("a"))
    );
}

#[tokio::test]
async fn cancelling_a_task_withdraws_its_approval_or_cancels_the_upstreams_task() {
    for era in Era::BOTH {
        let upstream = upstream(era);
        upstream.hold("job");
        let gateway = gateway_for(&upstream.over_http()).await;
        let client = agent(&gateway, "one", era, with_tasks()).await;
        for (name, said) in [("up__save", "did not run"), ("up__job", "may have taken effect")] {
            let task = start(&client, era, name, json!({})).await;
            eventually("its start", async || {
                client.request("tasks/get", &task).await.result()["statusMessage"].is_string()
            })
            .await;
            client.request("tasks/cancel", &task).await.result();
            assert_contains(
                &await_status(&client, &task, "cancelled").await["statusMessage"],
                said,
            );
        }
        assert_eq!(gateway.rpc("approval.list", json!({})).await["approvals"], json!([]));
        upstream.received("tasks/cancel", 1).await;
    }
}

#[tokio::test]
async fn a_stopping_gateway_lets_a_running_task_finish() {
    let upstream = upstream(Era::Legacy);
    upstream.hold("look");
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let client = agent(&gateway, "one", Era::Legacy, with_tasks()).await;
    let task = start(&client, Era::Legacy, "up__look", json!({})).await;
    upstream.received("tools/call", 1).await;
    gateway.signal(rustix::process::Signal::TERM);
    eventually("a closed port", async || std::net::TcpStream::connect(&gateway.address).is_err())
        .await;
    upstream.release("look");
    let sandbox = gateway.sandbox.clone();
    gateway.finish().await.success();

    let gateway = sandbox.serve().await;
    let client = agent(&gateway, "one", Era::Legacy, with_tasks()).await;
    assert_eq!(text_of(&client, Era::Legacy, &task).await, "look {}");
}

#[tokio::test]
async fn a_running_task_is_cut_off_30_seconds_after_its_gateway_and_never_runs_again() {
    let upstream = upstream(Era::Legacy);
    upstream.hold("job");
    let gateway = gateway_for(&upstream.over_http()).await;
    let task = start(
        &agent(&gateway, "one", Era::Modern, with_tasks()).await,
        Era::Modern,
        "up__job",
        json!({}),
    )
    .await;
    let gateway = gateway.crash_and_restart().await;
    let client = agent(&gateway, "one", Era::Modern, with_tasks()).await;
    let state = client.request("tasks/get", &task).await.result();
    assert!(state["ttlMs"].as_i64().unwrap() >= 86_400_000);
    assert_contains(text_of(&client, Era::Modern, &task).await, "Outcome unknown");
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test]
async fn a_caller_has_at_most_256_tasks() {
    let upstream = upstream(Era::Legacy);
    let gateway =
        gateway_for(&format!("{}\nmax_concurrent_calls = 1000", upstream.over_stdio())).await;
    let client = plain(&gateway, "one", Era::Legacy).await;
    let ended = start(&client, Era::Legacy, "up__look", json!({})).await;
    text_of(&client, Era::Legacy, &ended).await;
    upstream.hold("look");
    for _ in 0..256 {
        start(&client, Era::Legacy, "up__look", json!({})).await;
    }
    assert_contains(client.request("tasks/get", &ended).await.error(), "no such task");
    let refused = client.request("tools/call", json!({"name": "up__look", "task": {}})).await;
    assert_contains(refused.error(), "256 of your tasks have not ended");
    start(&plain(&gateway, "two", Era::Legacy).await, Era::Legacy, "up__look", json!({})).await;
}
