//! An MCP client of either era that leaves JSON as it is written.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use toolcrib_json::{Json, Object};

use super::{Era, Events, Request, each, raw, value};

/// Its clones share its session.
#[derive(Clone)]
pub(crate) struct Agent {
    /// A POST to `/mcp` with its token, version and session.
    pub post: Request,
    era: Era,
    capabilities: Value,
    last_id: Arc<AtomicU64>,
}

impl Agent {
    /// `post` is a request to `/mcp`, with or without credentials.
    pub(crate) async fn connect(post: Request, era: Era) -> Self {
        Self::connect_with(post, era, json!({})).await
    }

    pub(crate) async fn connect_with(post: Request, era: Era, capabilities: Value) -> Self {
        let post = post.header("mcp-protocol-version", era.version());
        let mut agent = Self { post, era, capabilities, last_id: Arc::default() };
        if era == Era::Legacy {
            let params = json!({
                "protocolVersion": era.version(),
                "capabilities": agent.capabilities,
                "clientInfo": {"name": "test", "version": "1"},
            });
            let opened = agent.prepare("initialize", params).send().await;
            assert_eq!(opened.status, 200);
            let session = opened.headers["mcp-session-id"].to_str().unwrap();
            agent.post = agent.post.header("mcp-session-id", session);
            let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            assert_eq!(agent.post.clone().body(initialized).send().await.status, 202);
        }
        agent
    }

    /// A request with the envelope and headers of its era, for a test to alter or send.
    pub(crate) fn prepare(&self, method: &str, params: impl Display) -> Request {
        let mut params = raw(params).object().unwrap();
        let mut post = self.post.clone();
        if self.era == Era::Modern {
            let meta = params.get("_meta").and_then(Json::object).unwrap_or_default();
            let meta = meta
                .with("io.modelcontextprotocol/protocolVersion", self.era.version())
                .with("io.modelcontextprotocol/clientCapabilities", self.capabilities.clone());
            params.set("_meta", meta);
            post = post.header("mcp-method", method);
            if let Some(name) = ["name", "uri", "taskId"].iter().find_map(|key| params.text(key)) {
                post = post.header("mcp-name", &name);
            }
        }
        let id = Json::of(&(self.last_id.fetch_add(1, Ordering::Relaxed) + 1));
        let request = Object::new().with("jsonrpc", "2.0").with("id", id).with("method", method);
        post.body(Json::from(request.with("params", params)))
    }

    pub(crate) async fn request(&self, method: &str, params: impl Display) -> Answer {
        let response = self.prepare(method, params).send().await;
        let (status, mut notifications) = (response.status, Vec::new());
        if !response.is_stream() {
            return Answer { status, message: raw(response.text().await), notifications };
        }
        let mut events = response.events();
        loop {
            let message = events.next().await.unwrap();
            if message.get("method").is_none() {
                return Answer { status, message, notifications };
            }
            notifications.push(message);
        }
    }

    /// The names of the tools that it is shown.
    pub(crate) async fn tools(&self) -> Vec<String> {
        each(&self.request("tools/list", "{}").await.result()["tools"], "name")
    }

    /// Asks for progress too.
    pub(crate) async fn call(&self, name: &str, arguments: impl Display) -> Answer {
        let params = Object::new().with("name", name).with("arguments", raw(arguments));
        self.request("tools/call", Json::from(params.with("_meta", json!({"progressToken": 1}))))
            .await
    }

    /// Calls `name`, and answers each question with `answer` as its era has it. Gives the questions too.
    pub(crate) async fn call_answering(&self, name: &str, answer: &Value) -> (Answer, Vec<Value>) {
        let (mut params, mut questions) = (json!({"name": name}), Vec::new());
        if self.era == Era::Modern {
            loop {
                let round = self.request("tools/call", &params).await;
                let result = value(round.message.as_str())["result"].take();
                let Some(requests) = result["inputRequests"].as_object() else {
                    return (round, questions);
                };
                questions.extend(requests.values().cloned());
                params["inputResponses"] =
                    requests.keys().map(|key| (key, answer.clone())).collect();
                params["requestState"] = result["requestState"].clone();
            }
        }
        let response = self.prepare("tools/call", params).send().await;
        let (status, notifications) = (response.status, Vec::new());
        if !response.is_stream() {
            return (
                Answer { status, message: raw(response.text().await), notifications },
                questions,
            );
        }
        let mut events = response.events();
        loop {
            let message = events.next().await.unwrap();
            match (message.get("method"), message.get("id")) {
                (None, _) => return (Answer { status, message, notifications }, questions),
                (_, None) => {}
                (_, Some(id)) => {
                    questions.push(value(message.as_str()));
                    let response = json!({"jsonrpc": "2.0", "id": id, "result": answer});
                    assert_eq!(self.post.clone().body(response).send().await.status, 202);
                }
            }
        }
    }

    /// The stream on which changes are announced from now on.
    pub(crate) async fn listen(&self) -> Events {
        self.listen_for(json!({"toolsListChanged": true})).await
    }

    /// `filter` is that of a modern subscription.
    pub(crate) async fn listen_for(&self, filter: Value) -> Events {
        if self.era == Era::Legacy {
            for uri in filter["resourceSubscriptions"].as_array().into_iter().flatten() {
                self.request("resources/subscribe", json!({"uri": uri})).await.result();
            }
            return self.post.clone().method("GET").send().await.events();
        }
        let params = json!({"notifications": filter});
        let mut events = self.prepare("subscriptions/listen", params).send().await.events();
        assert_eq!(events.next_method().await.unwrap(), "notifications/subscriptions/acknowledged");
        events
    }
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub status: u16,
    /// The whole JSON-RPC response.
    pub message: Json,
    /// What came before it.
    pub notifications: Vec<Json>,
}

impl Answer {
    #[track_caller]
    pub(crate) fn result(&self) -> Value {
        self.member("result")
    }

    /// The JSON-RPC error.
    #[track_caller]
    pub(crate) fn error(&self) -> Value {
        self.member("error")
    }

    /// The text of a call that succeeded.
    #[track_caller]
    pub(crate) fn text(&self) -> String {
        self.text_if(false)
    }

    /// The text of a result with `isError`.
    #[track_caller]
    pub(crate) fn failure(&self) -> String {
        self.text_if(true)
    }

    #[track_caller]
    fn text_if(&self, is_error: bool) -> String {
        let result = self.result();
        assert_eq!(result["isError"] == true, is_error, "{result}");
        each(&result["content"], "text").join("\n")
    }

    #[track_caller]
    fn member(&self, key: &str) -> Value {
        let Some(member) = self.message.get(key) else { panic!("no {key} in {}", self.message) };
        value(member.as_str())
    }
}
