//! A running `toolcrib serve`, and the ways into it.

use std::collections::HashMap;

use parking_lot::Mutex;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{
    Agent, Era, Output, Request, Running, Sandbox, Socket, each, entries, eventually, value,
};

/// Killed when dropped.
pub(crate) struct Gateway {
    pub sandbox: Sandbox,
    /// Such as `127.0.0.1:40123`.
    pub address: String,
    /// What `serve --json` printed.
    pub greeting: Value,
    process: Running,
    tokens: Mutex<HashMap<String, String>>,
}

impl Gateway {
    /// A gateway with this config in a sandbox of its own, once no source is still starting.
    pub(crate) async fn with(config: impl AsRef<str>) -> Self {
        let gateway = Sandbox::new(config).serve().await;
        gateway.settle().await;
        gateway
    }

    /// With one source, `up`, and one client, `ann`, who is granted all of it.
    pub(crate) async fn serving(source: &str) -> Self {
        Self::with(format!("[sources.up]\n{source}\n[clients.ann]\ntoolsets = 'ALL'\n")).await
    }

    pub(super) async fn start(sandbox: Sandbox) -> Self {
        let mut process = sandbox.command("serve --json --listen 127.0.0.1:0").spawn();
        let greeting = value(&process.line().await);
        let address = greeting["url"].as_str().unwrap().replace("http://", "");
        Self { sandbox, address, greeting, process, tokens: Mutex::default() }
    }

    /// Waits until each source has either started or failed.
    pub(crate) async fn settle(&self) {
        eventually("the sources to start", async || {
            let sources = self.rpc("source.list", json!({})).await;
            sources["sources"].as_array().unwrap().iter().all(|it| it["state"] != "starting")
        })
        .await;
    }

    /// Stops it gracefully.
    pub(crate) async fn stop(self) -> Output {
        self.signal(Signal::TERM);
        self.finish().await
    }

    /// Waits for its end.
    pub(crate) async fn finish(self) -> Output {
        self.process.finish().await
    }

    /// `kill -9`, and then a new process on another port. [`Self::token`] gives the same tokens.
    pub(crate) async fn crash_and_restart(self) -> Self {
        self.process.signal(Signal::KILL);
        self.process.finish().await;
        Self { tokens: self.tokens, ..self.sandbox.serve().await }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    /// So far.
    pub(crate) fn stderr(&self) -> String {
        self.process.stderr()
    }

    pub(crate) fn admin_token(&self) -> String {
        self.sandbox.read(".toolcrib/admin.token").trim().to_owned()
    }

    /// The token of a client in the config, issued on first use.
    pub(crate) async fn token(&self, client: &str) -> String {
        if let Some(token) = self.tokens.lock().get(client) {
            return token.clone();
        }
        let issued = self.rpc("client.rotate", json!({"name": client})).await;
        let token = issued["token"].as_str().unwrap().to_owned();
        self.tokens.lock().insert(client.to_owned(), token.clone());
        token
    }

    /// Makes [`Self::token`] give the one that `client` has on another node, once that works here.
    pub(crate) async fn share_token(&self, client: &str, other: &Self) {
        let token = other.token(client).await;
        let probe = self.request("POST", "/mcp").bearer(&token).body("{}");
        eventually("the token", async || probe.clone().send().await.status != 401).await;
        self.tokens.lock().insert(client.to_owned(), token);
    }

    /// Waits until `/readyz` says this.
    pub(crate) async fn becomes_ready(&self, is_ready: bool) {
        let status = async || self.request("GET", "/readyz").send().await.status;
        eventually("readiness", async || (status().await == 200) == is_ready).await;
    }

    /// The token of a new operator.
    pub(crate) async fn operator(&self, name: &str, scopes: &[&str]) -> String {
        let issued = self.rpc("operator.add", json!({"name": name, "scopes": scopes})).await;
        issued["token"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn agent(&self, client: &str, era: Era) -> Agent {
        Agent::connect(self.request("POST", "/mcp").bearer(&self.token(client).await), era).await
    }

    /// `/ws`, connected as the admin.
    pub(crate) async fn socket(&self) -> Socket {
        Socket::connect(self, &self.admin_token()).await
    }

    /// Without credentials.
    pub(crate) fn request(&self, method: &str, path: &str) -> Request {
        Request::new(&self.address, method, path)
    }

    /// The result of an admin method that must succeed.
    pub(crate) async fn rpc(&self, method: &str, params: Value) -> Value {
        let outcome = self.rpc_as(&self.admin_token(), method, params).await;
        outcome.unwrap_or_else(|error| panic!("{method} failed: {error}"))
    }

    /// Creates a toolset that enables these ids, globs or tags, and gives its id.
    pub(crate) async fn create_toolset(&self, name: &str, tools: &[&str]) -> String {
        let created = self.rpc("toolset.create", json!({"name": name, "tools": entries(tools)}));
        created.await["toolset"]["id"].as_str().unwrap().to_owned()
    }

    /// The names of the custom toolsets.
    pub(crate) async fn toolsets(&self) -> Vec<String> {
        each(&self.rpc("toolset.list", json!({"includeBuiltIn": false})).await["toolsets"], "name")
    }

    /// Waits until a problem mentions `part`, and gives that one.
    pub(crate) async fn problem(&self, part: &str) -> Value {
        let mut found = None;
        eventually(part, async || {
            let status = self.rpc("gateway.status", json!({})).await;
            let mut problems = status["problems"].as_array().unwrap().iter();
            found = problems.find(|it| it["message"].as_str().unwrap().contains(part)).cloned();
            found.is_some()
        })
        .await;
        found.unwrap()
    }

    /// `CODE: message` of an admin method that must fail.
    pub(crate) async fn rpc_error(&self, method: &str, params: Value) -> String {
        let error = self.rpc_as(&self.admin_token(), method, params).await.unwrap_err();
        let (code, message) = (&error["data"]["code"], &error["message"]);
        format!("{}: {}", code.as_str().unwrap(), message.as_str().unwrap())
    }

    /// The JSON-RPC result or error.
    pub(crate) async fn rpc_as(
        &self,
        token: &str,
        method: &str,
        params: Value,
    ) -> Result<Value, Value> {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut reply =
            self.request("POST", "/rpc").bearer(token).body(body).send().await.json().await;
        reply.get_mut("result").map(Value::take).ok_or_else(|| reply["error"].take())
    }
}
