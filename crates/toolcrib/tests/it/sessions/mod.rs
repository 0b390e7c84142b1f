//! Several running agents, each in its own project.

mod decisions;
mod folders;
mod processes;
mod roots;

use serde_json::{Value, json};

use crate::support::{Era, Gateway, Relay, Upstream, eventually, reading, value, writing};

/// A legacy server whose tool `ask` answers with the roots that it is given.
fn upstream() -> Upstream {
    let upstream = Upstream::new(Era::Legacy, [reading("look"), reading("ask"), writing("save")]);
    let question = json!({"method": "roots/list", "params": {}});
    upstream.script(|script| (script.question, script.streams) = (Some(question), true));
    upstream
}

async fn per_session(upstream: &Upstream, more: &str) -> Gateway {
    Gateway::serving(&format!("{}\nper_session = true\n{more}", upstream.over_stdio())).await
}

async fn session_in(gateway: &Gateway, era: Era, folder: &str) -> Relay {
    Relay::start(gateway, "ann", era, folder, &[]).await
}

async fn roots_seen_by(session: &mut Relay) -> Value {
    value(&session.call("up__ask", json!({})).await.text())
}

/// How the latest process was started.
fn last_launch(upstream: &Upstream) -> Value {
    upstream.seen(|seen| seen.launches.last().unwrap().clone())
}

fn path(gateway: &Gateway, folder: &str) -> String {
    gateway.sandbox.path(folder).display().to_string()
}

fn runs(launch: &Value) -> bool {
    let pid = rustix::process::Pid::from_raw(launch["pid"].as_i64().unwrap().try_into().unwrap());
    rustix::process::test_kill_process(pid.unwrap()).is_ok()
}

async fn await_end(launch: &Value) {
    eventually("the end of a process", async || !runs(launch)).await;
}
