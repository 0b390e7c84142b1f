//! An agent of either era that runs `toolcrib stdio`, as an app does.

use serde_json::{Value, json};

use super::{Answer, Era, Gateway, Running, raw, value};

pub(crate) struct Relay {
    pub process: Running,
    /// What it answers to `roots/list`. It declares roots only if it starts with some.
    pub roots: Option<Value>,
    /// How often it has been asked for them.
    pub asked: usize,
    /// Its other capabilities, which a modern one declares with each request.
    pub capabilities: Value,
    era: Era,
    last_id: u64,
}

impl Relay {
    /// Starts in `folder`. Like each of `roots`, that is relative to the user's home, and is made.
    pub(crate) async fn start(
        gateway: &Gateway,
        client: &str,
        era: Era,
        folder: &str,
        roots: &[&str],
    ) -> Self {
        let folder = gateway.sandbox.path(folder);
        std::fs::create_dir_all(&folder).unwrap();
        let command =
            gateway.sandbox.command("stdio").env("TOOLCRIB_TOKEN", &gateway.token(client).await);
        let roots = (!roots.is_empty()).then(|| Self::roots_at(gateway, roots));
        let capabilities =
            if roots.is_some() { json!({"roots": {"listChanged": true}}) } else { json!({}) };
        let mut relay = Self {
            process: command.within(folder).spawn(),
            roots,
            asked: 0,
            capabilities,
            era,
            last_id: 0,
        };
        if era == Era::Legacy {
            let hello =
                json!({"protocolVersion": era.version(), "capabilities": relay.capabilities});
            relay.request("initialize", hello).await.result();
            relay.notify("notifications/initialized").await;
        }
        relay
    }

    pub(crate) fn roots_at(gateway: &Gateway, folders: &[&str]) -> Value {
        let root = |folder: &&str| {
            let path = gateway.sandbox.path(folder);
            std::fs::create_dir_all(&path).unwrap();
            json!({"uri": format!("file://{}", path.display()).replace(' ', "%20")})
        };
        json!({"roots": folders.iter().map(root).collect::<Vec<_>>()})
    }

    pub(crate) async fn notify(&mut self, method: &str) {
        self.process.send(json!({"jsonrpc": "2.0", "method": method})).await;
    }

    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Answer {
        self.request("tools/call", json!({"name": name, "arguments": arguments})).await
    }

    /// Goes through any further rounds, and tells its roots when it is asked.
    pub(crate) async fn request(&mut self, method: &str, mut params: Value) -> Answer {
        if self.era == Era::Modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.era.version(),
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            });
        }
        loop {
            self.last_id += 1;
            self.process.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})).await;
            let response = self.response().await;
            let result = &response["result"];
            if result["resultType"] != "input_required" {
                return Answer { status: 200, message: raw(response), notifications: Vec::new() };
            }
            let keys = result["inputRequests"].as_object().into_iter().flat_map(|all| all.keys());
            params["inputResponses"] = keys.map(|key| (key, self.tell_roots())).collect();
            params["requestState"] = result["requestState"].clone();
        }
    }

    async fn response(&mut self) -> Value {
        loop {
            let message = value(&self.process.line().await);
            match message["method"].as_str() {
                None => return message,
                Some("roots/list") => {
                    let response =
                        json!({"jsonrpc": "2.0", "id": message["id"], "result": self.tell_roots()});
                    self.process.send(response).await;
                }
                Some(_) => {}
            }
        }
    }

    fn tell_roots(&mut self) -> Value {
        self.asked += 1;
        self.roots.clone().unwrap()
    }
}
