//! Moving in from other apps: importing their servers, connecting them, and the shared gateway.

mod checkouts;
mod connect;
mod dialects;
mod editors;
mod import;
mod inputs;
mod overrides;
mod pasted;
mod projects;
mod restrictions;
mod shared_gateway;

use std::fmt::Display;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Running, Sandbox, Upstream, each, value};

const ANTIGRAVITY: &str = ".gemini/config/mcp_config.json";
const CLAUDE_CODE: &str = ".claude.json";
const CODEX: &str = ".codex/config.toml";
const COPILOT: &str = ".copilot/mcp-config.json";
const CURSOR: &str = ".cursor/mcp.json";
const GEMINI: &str = ".gemini/settings.json";
const OPENCODE: &str = ".config/opencode/opencode.json";
const WINDSURF: &str = ".codeium/windsurf/mcp_config.json";
const ZED: &str = ".config/zed/settings.json";

/// Where a desktop app keeps `file`.
fn in_settings(file: &str) -> String {
    let folder = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    format!("{folder}/{file}")
}

/// A user who has these files, and whose gateway would listen on a free port.
fn user_with(files: &[(&str, &dyn Display)]) -> Sandbox {
    let user = Sandbox::empty().env("TOOLCRIB_LISTEN", "127.0.0.1:0");
    for (path, content) in files {
        user.write(path, content.to_string());
    }
    user
}

fn url_of(upstream: &Upstream) -> String {
    format!("http://{}/mcp", upstream.listen(None))
}

fn toml(text: &str) -> Value {
    toml_edit::de::from_str(text).unwrap()
}

fn sources(user: &Sandbox) -> Value {
    toml(&user.config())["sources"].take()
}

/// `sources` as they are imported: each local one runs for each session.
fn per_session(mut sources: Value) -> Value {
    for source in sources.as_object_mut().unwrap().values_mut() {
        if source.get("command").is_some() {
            source["per_session"] = true.into();
        }
    }
    sources
}

/// Kills the gateway that a relay has started, however the test ends.
struct Reaper(Sandbox);

impl Reaper {
    fn kill(&self) {
        let lock = std::fs::File::open(self.0.path(".toolcrib/gateway.lock"));
        let Some(lock) = lock.ok().filter(|lock| lock.try_lock_shared().is_err()) else { return };
        let pid = value(&self.0.read(".toolcrib/gateway.json"))["pid"].as_i64().unwrap();
        kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
        lock.lock_shared().unwrap();
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The answer to a request, past any notifications.
async fn ask(relay: &mut Running, method: &str, params: Value) -> Value {
    relay.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).await;
    loop {
        let message = value(&relay.line().await);
        if message["id"] == 1 {
            return message;
        }
    }
}

/// The tools that a client of the modern era is listed.
async fn tools(relay: &mut Running) -> Vec<String> {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let answer = ask(relay, "tools/list", json!({"_meta": meta})).await;
    assert_eq!(answer["error"], Value::Null);
    each(&answer["result"]["tools"], "name")
}
