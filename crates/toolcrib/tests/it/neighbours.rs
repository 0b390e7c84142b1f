//! One caller takes all that it can, and another is still served. How fast is for the benchmarks.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::oversight::scene::{Scene, start};
use crate::support::*;

#[tokio::test]
async fn a_caller_has_1024_calls_in_flight_and_the_next_is_refused_at_once() {
    let scene = Scene::with("[[rules]]\ntools = ['mail.send']\nthen = 'allow'").await;
    scene.mail.hold("look");
    let token = scene.token("ann").await;
    let call = |id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "mail__look"}});
    let batch = |calls: &[Value]| scene.request("POST", "/mcp").bearer(&token).body(json!(calls));
    let (ann, ben) = (scene.ann().await, scene.agent("ben", Era::Modern).await);
    let calls: Vec<_> = (0..1025).map(call).collect();
    let hanging: Vec<_> = calls.chunks(64).map(|calls| tokio::spawn(batch(calls).send())).collect();

    // Probing with calls instead could take a place from one of the 1,024.
    let refused = async || {
        let page = scene.rpc("audit.list", json!({"client": "ann", "status": "refused"})).await;
        page["records"].as_array().unwrap().clone()
    };
    eventually("her share to fill", async || !refused().await.is_empty()).await;
    let [record] = &refused().await[..] else { panic!("more than one call was refused") };
    assert_contains(&record["reasons"], "1024 at most");
    let answer = ann.call("files__list_files", "{}").await.result();
    assert_contains(answer, "Too many calls are in flight");
    assert_eq!(ben.call("mail__send", "{}").await.text(), "send {}");

    scene.mail.release("look");
    for batch in join_all(hanging).await {
        batch.unwrap().text().await;
    }
    assert_eq!(ann.call("mail__look", "{}").await.text(), "look {}");
}

#[tokio::test]
async fn a_callers_sleeping_workflows_leave_workers_for_another() {
    let scene = Scene::with("").await;
    for (id, code) in
        [("slow", "await tools.call('mail.look', {}); return {}"), ("quick", "return {a: 1}")]
    {
        let node = json!({"id": "n", "type": "code", "data": {"code": code}});
        let definition = json!({"name": id, "nodes": [node], "edges": [], "tools": ["mail.look"], "limits": {"timeoutMs": 600_000}});
        scene.rpc("workflow.save", json!({"id": id, "definition": definition})).await;
    }
    scene.mail.hold("look");
    let ann = scene.ann().await;
    let _sleeping: Vec<_> = (0..48).map(|_| start(&ann, "workflow__slow", "{}")).collect();
    scene.mail.received("tools/call", 16).await;
    let ben = scene.agent("ben", Era::Legacy).await;
    assert_eq!(ben.call("workflow__quick", "{}").await.text(), r#"{"a":1}"#);
    assert_eq!(scene.mail.calls().len(), 16);
}

#[tokio::test]
async fn large_calls_and_results_arrive_whole_in_either_era() {
    let scene = Scene::with("").await;
    let arguments = format!(r#"{{"rows":[{}1]}}"#, r#"{"a":1},"#.repeat(100_000));
    for era in Era::BOTH {
        let ann = scene.agent("ann", era).await;
        for answer in join_all((0..4).map(|_| ann.call("mail__look", &arguments))).await {
            assert!(answer.text() == format!("look {arguments}"));
        }
    }
}

#[tokio::test]
async fn a_condition_that_would_run_for_minutes_blocks_its_call() {
    let when = "args.n.exists(a, args.n.exists(b, a + b < 0))";
    let scene =
        Scene::with(format!("[[rules]]\ntools = ['mail.look']\nwhen = '{when}'\nthen = 'block'"))
            .await;
    let ann = scene.ann().await;
    let numbers = |count| json!({"n": (0..count).collect::<Vec<_>>()});
    ann.call("mail__look", numbers(200)).await.text();
    assert_contains(ann.call("mail__look", numbers(20_000)).await.failure(), "too much work");
}

#[tokio::test]
async fn a_hand_edit_among_many_workflows_is_noticed() {
    let sandbox = Sandbox::new("[clients.ann]\ntoolsets = 'ALL'");
    let write = |sandbox: &Sandbox, number: usize, answer: u32| {
        let node =
            json!({"id": "n", "type": "code", "data": {"code": format!("return {{a: {answer}}}")}});
        let definition = json!({"name": format!("w{number}"), "nodes": [node], "edges": []});
        sandbox.write(&format!(".toolcrib/tools/w{number}/workflow.json"), definition.to_string());
    };
    (0..300).for_each(|number| write(&sandbox, number, 1));
    let gateway = sandbox.serve().await;
    let ann = gateway.agent("ann", Era::Modern).await;
    let answer = async || ann.call("workflow__w7", "{}").await.text();
    for next in [22, 333] {
        write(&gateway.sandbox, 7, next);
        eventually("the edit", async || answer().await == format!(r#"{{"a":{next}}}"#)).await;
    }
}
