//! Elicitation, sampling, roots and log messages, and whom they reach.

use serde_json::{Value, json};

use super::{agent, gateway_for, logged, plain, ways};
use crate::support::{Era, Upstream, assert_contains, reading, value, writing};

fn able() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}})
}

fn accepted() -> Value {
    json!({"action": "accept", "content": {"name": "é"}})
}

fn elicitation(message: &str) -> Value {
    json!({"method": "elicitation/create", "params": {"message": message, "requestedSchema": {"type": "object"}}})
}

fn asking(era: Era, tool: Value) -> Upstream {
    let upstream = Upstream::new(era, [tool, reading("look")]);
    upstream
        .script(|script| (script.question, script.streams) = (Some(elicitation("Name?")), true));
    upstream
}

#[tokio::test]
async fn each_kind_is_answered_in_every_pairing_on_every_transport() {
    let sampling =
        json!({"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}});
    let roots = json!({"method": "roots/list", "params": {}});
    for upstream_era in Era::BOTH {
        for way in ways(upstream_era) {
            let upstream = asking(upstream_era, reading("ask"));
            let gateway = gateway_for(&way(&upstream)).await;
            for era in Era::BOTH {
                let mut capabilities = able();
                capabilities["roots"] = json!({});
                let client = agent(&gateway, "one", era, capabilities).await;
                // A legacy server keeps its roots, so it gets them only if it is not shared.
                let roots = (upstream_era == Era::Modern).then(|| roots.clone());
                for question in [elicitation("Name?"), sampling.clone()].into_iter().chain(roots) {
                    upstream.script(|script| script.question = Some(question.clone()));
                    let (answer, asked) = client.call_answering("up__ask", &accepted()).await;
                    assert_eq!(value(&answer.text()), accepted());
                    let asked: Vec<_> = asked
                        .iter()
                        .map(|it| json!({"method": it["method"], "params": it["params"]}))
                        .collect();
                    assert_eq!(asked, [question]);
                }
            }
        }
    }
}

#[tokio::test]
async fn a_client_that_cannot_answer_is_not_asked_and_nothing_hangs() {
    for upstream_era in Era::BOTH {
        for way in ways(upstream_era) {
            let upstream = asking(upstream_era, reading("ask"));
            let gateway = gateway_for(&way(&upstream)).await;
            for era in Era::BOTH {
                let client = agent(&gateway, "one", era, json!({"sampling": {}})).await;
                let (answer, asked) = client.call_answering("up__ask", &accepted()).await;
                assert!(asked.is_empty());
                assert_contains(answer.message, "has not declared that it can answer");
            }
        }
    }
}

#[tokio::test]
async fn a_modern_upstream_is_told_only_what_each_caller_can_do() {
    let upstream = asking(Era::Modern, reading("ask"));
    let gateway = gateway_for(&upstream.over_http()).await;
    for era in Era::BOTH {
        let declared = json!({"roots": {}, "extensions": {"com.example/other": {}}});
        agent(&gateway, "one", era, declared).await.call("up__look", "{}").await.text();
        let meta = value(upstream.calls().pop().unwrap().as_str())["_meta"].take();
        let apps =
            json!({"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}});
        assert_eq!(
            meta["io.modelcontextprotocol/clientCapabilities"],
            json!({"roots": {}, "extensions": apps})
        );
    }
}

#[tokio::test]
async fn a_shared_process_never_guesses_whose_question_it_is() {
    let upstream = asking(Era::Legacy, reading("ask"));
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let (one, two) = (
        agent(&gateway, "one", Era::Legacy, able()).await,
        agent(&gateway, "two", Era::Legacy, able()).await,
    );
    one.call("up__look", "{}").await.text();

    // Only two's call is in flight, yet the question could stem from one's.
    let (answer, asked) = two.call_answering("up__ask", &accepted()).await;
    assert!(asked.is_empty());
    assert_contains(answer.text(), "per_session = true");
    assert_contains(
        gateway.rpc("source.log", json!({"name": "up"})).await,
        "declined its `elicitation/create`",
    );

    gateway.rpc("source.restart", json!({"name": "up"})).await;
    gateway.settle().await;
    assert_eq!(value(&two.call_answering("up__ask", &accepted()).await.0.text()), accepted());
}

#[tokio::test]
async fn nor_does_one_clients_process_guess_between_its_sessions() {
    let upstream = asking(Era::Legacy, reading("ask"));
    let gateway = gateway_for(&format!("{}\nper_client = true", upstream.over_stdio())).await;
    let (busy, curious) = (
        agent(&gateway, "one", Era::Legacy, able()).await,
        agent(&gateway, "one", Era::Legacy, able()).await,
    );
    upstream.hold("look");
    let (other, ()) = tokio::join!(busy.call("up__look", "{}"), async {
        upstream.received("tools/call", 1).await;
        let (answer, asked) = curious.call_answering("up__ask", &accepted()).await;
        assert!(asked.is_empty());
        assert_contains(answer.text(), "several sessions");
        upstream.release("look");
    });
    assert!(other.notifications.is_empty());
}

#[tokio::test]
async fn an_approval_covers_a_bounded_number_of_rounds_and_records_each() {
    let upstream = asking(Era::Modern, writing("ask"));
    let again =
        json!({"resultType": "input_required", "inputRequests": {"q": elicitation("Again?")}});
    upstream.script(|script| {
        script.question = None;
        script.results.insert("ask".to_owned(), again.into());
    });
    let gateway = gateway_for(&upstream.over_http()).await;
    let client = agent(&gateway, "one", Era::Modern, able()).await;
    let (asked, ()) =
        tokio::join!(client.request("tools/call", json!({"name": "up__ask"})), approve(&gateway));
    let unanswered = json!({"name": "up__ask", "requestState": asked.result()["requestState"]});
    assert_eq!(
        client.request("tools/call", unanswered).await.result()["resultType"],
        "input_required"
    );
    assert_eq!(upstream.calls().len(), 1);

    assert_contains(
        client.call_answering("up__ask", &accepted()).await.0.failure(),
        "after 16 answers",
    );
    assert_eq!(upstream.calls().len(), 17);
    assert_contains(gateway.rpc("audit.list", json!({"kind": "call"})).await, "led to round 17");
    assert_eq!(logged(&gateway).await, ["up.ask error"]);
}

#[tokio::test]
async fn a_relay_whose_input_ends_declines_the_open_question() {
    let upstream = asking(Era::Legacy, reading("ask"));
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let mut relay = gateway.sandbox.command("stdio").env("TOOLCRIB_TOKEN", "token-of-one").spawn();
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": able()});
    relay.send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})).await;
    relay.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "up__ask"}})).await;
    while !relay.line().await.contains("elicitation/create") {}
    assert_contains(relay.finish().await.success(), "the client has gone");
}

#[tokio::test]
async fn a_question_outside_any_call_is_declined() {
    let upstream = asking(Era::Legacy, reading("ask"));
    let gateway = gateway_for(&upstream.over_http()).await;
    agent(&gateway, "one", Era::Legacy, able()).await.call("up__look", "{}").await.text();
    upstream
        .send(
            json!({"jsonrpc": "2.0", "id": "stray", "method": "elicitation/create", "params": {}}),
        )
        .await;
    assert_contains(upstream.response_to("stray").await.get("error").unwrap(), "no client");
}

#[tokio::test]
async fn clients_are_asked_at_once_on_a_shared_session_or_with_a_process_each() {
    for (way, setting) in [
        (Upstream::over_http as fn(&Upstream) -> String, ""),
        (Upstream::over_stdio, "per_client = true"),
    ] {
        let upstream = asking(Era::Legacy, reading("ask"));
        let gateway = gateway_for(&format!("{}\n{setting}", way(&upstream))).await;
        let converse = async |name, era| {
            let (client, own) = (agent(&gateway, name, era, able()).await, json!({"action": name}));
            for _ in 0..5 {
                let (answer, asked) = client.call_answering("up__ask", &own).await;
                assert_eq!((value(&answer.text()), asked.len()), (own.clone(), 1));
            }
        };
        tokio::join!(converse("one", Era::Legacy), converse("two", Era::Modern));
    }
}

#[tokio::test]
async fn a_state_serves_only_its_own_client_and_call() {
    for upstream_era in Era::BOTH {
        let upstream = asking(upstream_era, reading("ask"));
        let gateway = gateway_for(&upstream.over_http()).await;
        let (one, two) = (
            agent(&gateway, "one", Era::Modern, able()).await,
            agent(&gateway, "two", Era::Modern, able()).await,
        );
        let asked = one.request("tools/call", json!({"name": "up__ask"})).await.result();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let retry = json!({"name": "up__ask", "requestState": asked["requestState"], "inputResponses": {key: accepted()}});

        assert_eq!(two.request("tools/call", &retry).await.error()["code"], -32602);
        for (key, other) in [
            ("name", json!("up__look")),
            ("arguments", json!({"a": 1})),
            ("requestState", json!("a.b")),
        ] {
            let mut altered = retry.clone();
            altered[key] = other;
            assert_eq!(one.request("tools/call", altered).await.error()["code"], -32602, "{key}");
        }
        assert_eq!(value(&one.request("tools/call", &retry).await.text()), accepted());
    }
}

#[tokio::test]
async fn one_approval_covers_all_rounds_of_one_run() {
    for (era, upstream_era) in Era::BOTH.into_iter().flat_map(|a| Era::BOTH.map(|b| (a, b))) {
        let upstream = asking(upstream_era, writing("ask"));
        let gateway = gateway_for(&upstream.over_http()).await;
        let client = agent(&gateway, "one", era, able()).await;
        let accepted = accepted();
        let ((answer, asked), ()) =
            tokio::join!(client.call_answering("up__ask", &accepted), approve(&gateway));
        assert_eq!((value(&answer.text()), asked.len()), (accepted, 1));
        assert_eq!(logged(&gateway).await, ["up.ask ok"]);
        assert_eq!(gateway.rpc("approval.list", json!({})).await["approvals"], json!([]));
    }
}

async fn approve(gateway: &crate::support::Gateway) {
    let pending =
        async || gateway.rpc("approval.list", json!({})).await["approvals"][0]["id"].clone();
    crate::support::eventually("an approval", async || pending().await.is_string()).await;
    gateway.rpc("approval.resolve", json!({"id": pending().await, "decision": "allow-once"})).await;
}

#[tokio::test]
async fn an_approved_call_that_awaits_input_survives_a_crash_and_never_starts_over() {
    let upstream = asking(Era::Modern, writing("ask"));
    let gateway = gateway_for(&upstream.over_http()).await;
    let call = json!({"name": "up__ask"});
    let client = agent(&gateway, "one", Era::Modern, able()).await;
    let (asked, ()) = tokio::join!(client.request("tools/call", &call), approve(&gateway));
    assert_eq!(logged(&gateway).await, ["up.ask incomplete"]);

    let gateway = gateway.crash_and_restart().await;
    let client = agent(&gateway, "one", Era::Modern, able()).await;
    let again = client.request("tools/call", &call).await.result();
    assert_eq!(again["inputRequests"], asked.result()["inputRequests"]);
    assert_eq!(upstream.calls().len(), 1);

    let retry = json!({"name": "up__ask", "requestState": asked.result()["requestState"], "inputResponses": {"q": accepted()}});
    assert_eq!(value(&client.request("tools/call", &retry).await.text()), accepted());

    // The state is no approval: replaying it asks a person anew.
    let pending = async || gateway.rpc("approval.list", json!({})).await["approvals"] != json!([]);
    tokio::select! {
        answer = client.request("tools/call", &retry) => panic!("{answer:?}"),
        () = crate::support::eventually("a new approval", pending) => {}
    }
    assert_eq!(upstream.calls().len(), 2);
}

#[tokio::test]
async fn cancelling_a_call_fails_its_question() {
    let upstream = asking(Era::Legacy, reading("ask"));
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let client = agent(&gateway, "one", Era::Legacy, able()).await;
    let call = json!({"jsonrpc": "2.0", "id": "mine", "method": "tools/call", "params": {"name": "up__ask"}});
    let mut events = client.post.clone().body(call).send().await.events();
    assert_eq!(events.next_method().await.unwrap(), "elicitation/create");

    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "mine"}});
    client.post.clone().body(cancel).send().await;
    upstream.received("notifications/cancelled", 1).await;
    let is_told =
        async || upstream.seen(|seen| seen.messages.iter().any(|it| it.get("error").is_some()));
    crate::support::eventually("the question's failure", is_told).await;
}

#[tokio::test]
async fn links_are_bridged_between_the_eras() {
    let link = json!({"mode": "url", "message": "Sign in", "url": "https://example.com/"});
    let modern = asking(Era::Modern, reading("ask"));
    modern.script(|script| {
        script.question = Some(json!({"method": "elicitation/create", "params": link}));
    });
    let legacy = Upstream::new(Era::Legacy, [reading("look")]);
    let mut numbered = link.clone();
    numbered["elicitationId"] = json!("1");
    let error =
        json!({"code": -32042, "message": "sign in first", "data": {"elicitations": [numbered]}});
    legacy.script(|script| drop(script.errors.insert("look".to_owned(), error.clone())));
    let gateway =
        gateway_for(&format!("{}\n[sources.old]\n{}", modern.over_http(), legacy.over_http()))
            .await;

    let client = agent(&gateway, "one", Era::Legacy, able()).await;
    let (_, asked) = client.call_answering("up__ask", &accepted()).await;
    assert!(asked[0]["params"]["elicitationId"].is_string());
    assert_eq!(client.call("old__look", "{}").await.error(), error);

    let client = agent(&gateway, "one", Era::Modern, able()).await;
    let (answer, asked) = client.call_answering("old__look", &json!({"action": "decline"})).await;
    assert_eq!(asked, [json!({"method": "elicitation/create", "params": link})]);
    assert_eq!(answer.error()["code"], -32603);
}

#[tokio::test]
async fn logs_reach_a_client_that_asks_for_them_and_questions_are_masked_like_them() {
    for upstream_era in Era::BOTH {
        for way in ways(upstream_era) {
            let upstream = asking(upstream_era, reading("ask"));
            upstream.script(|script| {
                script.log = Some("I am token-of-two".to_owned());
                script.question = Some(elicitation("Is it token-of-two?"));
            });
            let gateway = gateway_for(&way(&upstream)).await;
            for era in Era::BOTH {
                let client = plain(&gateway, "one", era).await;
                assert!(client.call("up__look", "{}").await.notifications.is_empty());
                let mut call = json!({"name": "up__look"});
                match era {
                    Era::Legacy => drop(
                        client.request("logging/setLevel", json!({"level": "info"})).await.result(),
                    ),
                    Era::Modern => {
                        call["_meta"] = json!({"io.modelcontextprotocol/logLevel": "info"});
                    }
                }
                let heard = client.request("tools/call", call).await.notifications;
                let heard: Vec<_> =
                    heard.iter().map(|it| value(it.as_str())["params"].take()).collect();
                assert_eq!(heard, [json!({"level": "warning", "data": "I am [masked]"})]);

                let client = agent(&gateway, "one", era, able()).await;
                let (_, asked) = client.call_answering("up__ask", &accepted()).await;
                assert_eq!(asked[0]["params"]["message"], "Is it [masked]?");
            }
            let told = upstream.seen(|seen| seen.params("logging/setLevel").len());
            assert_eq!(told, usize::from(upstream_era == Era::Legacy));
        }
    }
}
