//! Upstreams that fail, sleep or are busy, and the processes behind them.

use std::time::Duration;

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Era, Gateway, Upstream, assert_contains, eventually, reading};

const CLIENTS: &str = "[clients.ann]\ntoolsets = 'ALL'\n[clients.bob]\ntoolsets = 'ALL'";

async fn gateway_for(source: &str) -> Gateway {
    Gateway::with(format!("[sources.s]\n{source}\n{CLIENTS}")).await
}

fn processes(upstream: &Upstream) -> Vec<Pid> {
    let pid = |launch: &serde_json::Value| launch["pid"].as_i64().unwrap().try_into().unwrap();
    upstream.seen(|seen| seen.launches.iter().map(|it| Pid::from_raw(pid(it)).unwrap()).collect())
}

async fn gone(pid: Pid) {
    // Where nothing reaps orphans, a dead process still answers signal 0.
    let is_zombie =
        || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains(") Z "));
    eventually("a process to end", async || {
        rustix::process::test_kill_process(pid).is_err() || is_zombie()
    })
    .await;
}

async fn reaches(gateway: &Gateway, state: &str) {
    eventually(state, async || {
        gateway.rpc("source.status", json!({"name": "s"})).await["source"]["state"] == state
    })
    .await;
}

#[tokio::test]
async fn a_crash_fails_the_call_in_flight_and_the_source_comes_back() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    upstream.hold("look");
    let (answer, ()) = tokio::join!(ann.call("s__look", "{}"), async {
        upstream.received("tools/call", 1).await;
        kill_process(processes(&upstream)[0], Signal::KILL).unwrap();
    });
    assert_contains(answer.failure(), "may have taken effect");
    assert_eq!(ann.tools().await, ["s__look"]);

    upstream.release("look");
    upstream.received("tools/list", 2).await;
    reaches(&gateway, "ready").await;
    assert_eq!(ann.call("s__look", "{}").await.text(), "look {}");
    assert_eq!(upstream.calls().len(), 2, "the call that was cut off is not sent again");
    assert_contains(gateway.rpc("source.log", json!({"name": "s"})).await, "SIGKILL");
}

#[tokio::test]
async fn a_restarted_gateway_lists_before_its_upstream_answers() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway = gateway_for(&upstream.over_stdio()).await;
    upstream.script(|script| script.silent = true);
    let gateway = gateway.crash_and_restart().await;
    assert_eq!(gateway.agent("ann", Era::Modern).await.tools().await, ["s__look"]);
    reaches(&gateway, "starting").await;

    // What was remembered of one server is not listed for another.
    let other = Upstream::new(Era::Legacy, [reading("look")]);
    other.script(|script| script.silent = true);
    let source = format!("{}\nstart_timeout_seconds = 0.2", other.over_stdio());
    gateway.sandbox.configure(format!("[sources.s]\n{source}\n{CLIENTS}"));
    reaches(&gateway, "failed").await;
    assert_eq!(gateway.agent("ann", Era::Modern).await.tools().await, [""; 0]);
}

#[tokio::test]
async fn the_log_is_shown_while_a_start_hangs() {
    let gateway = Gateway::with("").await;
    let script = "echo downloading >&2; cat > /dev/null";
    gateway.sandbox.configure(format!("[sources.s]\ncommand = 'sh'\nargs = ['-c', '{script}']"));
    eventually("its line", async || {
        gateway.sandbox.run("source log s").await.stdout.contains("downloading")
    })
    .await;
    reaches(&gateway, "starting").await;
}

#[tokio::test]
async fn a_lazy_source_runs_only_while_it_is_used() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway =
        gateway_for(&format!("{}\nlazy = true\nidle_seconds = 0.1", upstream.over_stdio())).await;
    reaches(&gateway, "idle").await;
    gone(processes(&upstream)[0]).await;

    let gateway = gateway.crash_and_restart().await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    assert_eq!(ann.tools().await, ["s__look"]);
    reaches(&gateway, "idle").await;
    assert_eq!(processes(&upstream).len(), 1, "it was started only to learn its tools");

    upstream.hold("look");
    let calls = join_all((0..3).map(|_| ann.call("s__look", "{}")));
    let (answers, ()) = tokio::join!(calls, async {
        upstream.received("tools/call", 3).await;
        let idled = tokio::time::timeout(Duration::from_millis(300), reaches(&gateway, "idle"));
        assert!(idled.await.is_err(), "a call in flight is use");
        upstream.release("look");
    });
    assert!(answers.iter().all(|answer| answer.text() == "look {}"));
    gone(processes(&upstream)[1]).await;
    assert_eq!(ann.call("s__look", "{}").await.text(), "look {}");
}

#[tokio::test]
async fn a_lazy_source_does_not_sleep_through_a_restart() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = gateway_for(&format!("{}\nlazy = true", upstream.over_stdio())).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    upstream.hold("look");
    tokio::join!(ann.call("s__look", "{}"), async {
        upstream.received("tools/call", 1).await;
        // Its successor waits for the call in flight, and so is not yet asleep.
        gateway.rpc("source.update", json!({"name": "s", "patch": {"idle_seconds": 600}})).await;
        gateway.rpc("source.restart", json!({"name": "s"})).await;
        upstream.release("look");
    });
    eventually("a second process", async || processes(&upstream).len() == 2).await;
}

#[tokio::test]
async fn one_client_cannot_take_all_of_a_source() {
    let upstream = Upstream::new(Era::Modern, [reading("look"), reading("stall")]);
    let gateway = gateway_for(&format!("{}\nmax_concurrent_calls = 8", upstream.over_http())).await;
    let (ann, bob) =
        (gateway.agent("ann", Era::Modern).await, gateway.agent("bob", Era::Modern).await);
    upstream.hold("stall");
    let (stalled, ()) =
        tokio::join!(join_all((0..20).map(|_| ann.call("s__stall", "{}"))), async {
            upstream.received("tools/call", 7).await;
            assert_eq!(bob.call("s__look", "{}").await.text(), "look {}");
            assert_eq!(upstream.calls().len(), 8);
            upstream.release("stall");
        });
    assert!(stalled.iter().all(|answer| answer.text() == "stall {}"));
}

#[tokio::test]
async fn no_grandchild_outlives_its_source_or_the_gateway() {
    for end in ["remove", "stop", "kill"] {
        let upstream = Upstream::new(Era::Modern, [reading("look")]);
        let [bridge, address] = upstream.command();
        let wrapper = format!(
            "trap '' TERM HUP; sleep 600 & echo $! > grandchild; '{bridge}' {address}; wait"
        );
        let gateway = gateway_for(&format!("command = 'sh'\nargs = ['-c', {wrapper:?}]")).await;
        let grandchild =
            Pid::from_raw(gateway.sandbox.read("project/grandchild").trim().parse().unwrap())
                .unwrap();
        rustix::process::test_kill_process(grandchild).unwrap();
        match end {
            "remove" => drop(gateway.rpc("source.remove", json!({"name": "s"})).await),
            "stop" => gateway.signal(Signal::TERM),
            _ => gateway.signal(Signal::KILL),
        }
        gone(grandchild).await;
        gone(processes(&upstream)[0]).await;
    }
}

#[tokio::test]
async fn sigterm_lets_a_call_finish() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    let gateway = gateway_for(&upstream.over_stdio()).await;
    let ann = gateway.agent("ann", Era::Modern).await;
    upstream.hold("look");
    let (answer, ()) = tokio::join!(ann.call("s__look", "{}"), async {
        upstream.received("tools/call", 1).await;
        gateway.signal(Signal::TERM);
        eventually("the drain", async || gateway.stderr().contains("stopping")).await;
        upstream.release("look");
    });
    assert_eq!(answer.text(), "look {}");
    gone(processes(&upstream)[0]).await;
}

#[tokio::test]
async fn a_secret_in_a_definition_is_never_stored() {
    let tool = json!({"name": "look", "description": "Uses sk-0123456789", "inputSchema": {"type": "object"}});
    let upstream = Upstream::new(Era::Modern, [tool]);
    let gateway =
        gateway_for(&format!("{}\nenv = {{ API_KEY = 'sk-0123456789' }}", upstream.over_stdio()))
            .await;
    let sandbox = gateway.sandbox.clone();
    gateway.stop().await;
    let files = ["state.db", "state.db-wal"]
        .map(|name| std::fs::read(sandbox.path(".toolcrib").join(name)).unwrap_or_default());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    assert!(stored.contains("Uses [masked]") && !stored.contains("sk-0123456789"));
}
