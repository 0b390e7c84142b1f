//! An endpoint with a small service behind it, and requests to send it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use toolcrib_json::Json;
use toolcrib_mcp::RpcError;
use toolcrib_mcp::server::{
    Changes, Description, Endpoint, Reply, Request, ResponseBody, Service, Subscription,
};

use super::peers::Server;
use super::{implementation, raw, value};

pub(crate) const TOOL: &str = r#"{"name":"echo","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},"page":{"type":"object","properties":{"size":{"type":"integer","x-mcp-header":"Size"}}}}}}"#;

/// A running call of the tool `hold`. Sending finishes it; it closes when the call is cancelled.
pub(crate) type Held = oneshot::Sender<()>;

pub(crate) struct Tools(mpsc::UnboundedSender<Held>);

impl Service for Tools {
    type Caller = &'static str;

    fn principal<'a>(&self, caller: &'a &'static str) -> &'a str {
        caller
    }

    fn describe(&self, caller: &&'static str, _: toolcrib_mcp::Era) -> Description {
        Description {
            implementation: implementation(),
            instructions: Some(format!("Hello, {caller}.")),
            capabilities: raw(r#"{"tools":{"listChanged":true},"prompts":{"listChanged":true}}"#),
        }
    }

    async fn handle(&self, _: &&'static str, request: Request) -> Result<Reply, RpcError> {
        match request.method.as_str() {
            "tools/list" => {
                Ok(Reply::List { key: "tools", items: [raw(TOOL)].into_iter().collect() })
            }
            "tools/call" => self.call(&request).await.map(Reply::Result),
            other => Err(RpcError::method_not_found(other)),
        }
    }

    async fn subscribe(
        &self,
        _: &&'static str,
        _: &Request,
        uri: &str,
        _: Arc<Changes>,
    ) -> Result<Subscription, RpcError> {
        if uri == "slow" {
            std::future::pending::<()>().await;
        }
        Ok(Box::new(()))
    }
}

impl Tools {
    async fn call(&self, request: &Request) -> Result<Json, RpcError> {
        let arguments = request.params.get("arguments").unwrap();
        request.param_headers.check(&raw(TOOL), arguments)?;
        let token = request.params.get("_meta").and_then(|meta| meta.get("progressToken"));
        for step in 1..=arguments.get("steps").map_or(0, |steps| steps.to().unwrap()) {
            let params =
                format!(r#"{{"progressToken":{},"progress":{step}}}"#, token.as_ref().unwrap());
            request.backchannel.notify("notifications/progress", raw(&params));
        }
        match &*request.params.text("name").unwrap() {
            "hold" => {
                let (held, released) = oneshot::channel();
                self.0.send(held).unwrap();
                released.await.map_err(|_| RpcError::internal("abandoned"))?;
            }
            "fail" => {
                return Err(RpcError::new(arguments.get("code").unwrap().to().unwrap(), "no"));
            }
            "fill" => {
                let text = "x".repeat(arguments.get("bytes").unwrap().to().unwrap());
                return Ok(raw(&format!(r#"{{"text":"{text}"}}"#)));
            }
            "session" => {
                let facts = request.session.as_ref().map(|session| {
                    let calls = session.state::<AtomicUsize>().fetch_add(1, Ordering::Relaxed) + 1;
                    json!({"calls": calls, "elicits": session.capabilities().contains(toolcrib_mcp::Capabilities::FORM)})
                });
                return Ok(json!({"version": request.version.as_str(), "session": facts}).into());
            }
            _ => {}
        }
        Ok(arguments.get("result").unwrap_or(raw(r#"{"content":[{"type":"text","text":"ok"}]}"#)))
    }
}

pub(crate) struct TestEndpoint {
    pub(crate) endpoint: Endpoint<Tools>,
    held: tokio::sync::Mutex<mpsc::UnboundedReceiver<Held>>,
}

/// Which endpoint a [`Server`] leads to. Without one it drops every connection.
pub(crate) type Switch = Arc<Mutex<Option<Endpoint<Tools>>>>;

impl TestEndpoint {
    pub(crate) fn new() -> Self {
        let (sender, held) = mpsc::unbounded_channel();
        Self { endpoint: Endpoint::new(Tools(sender)), held: held.into() }
    }

    pub(crate) async fn held(&self) -> Held {
        self.held.lock().await.recv().await.unwrap()
    }

    /// Serves `ann` on loopback.
    pub(crate) async fn server(&self) -> (Server, Switch) {
        let switch = Arc::new(Mutex::new(Some(self.endpoint.clone())));
        let current = Arc::clone(&switch);
        let server = Server::start(move |request| {
            let endpoint = current.lock().clone();
            async move { Some(endpoint?.handle("ann", request).await) }
        });
        (server.await, switch)
    }

    pub(crate) async fn send(&self, post: Post) -> Response {
        post.to(&self.endpoint).await
    }

    pub(crate) async fn status(&self, post: Post) -> u16 {
        self.send(post).await.status
    }

    pub(crate) async fn json(&self, post: Post) -> Value {
        self.send(post).await.json().await
    }

    /// Sends a call of `hold`, and hangs up once it runs.
    pub(crate) async fn hang_up(&self, call: Post) -> Held {
        tokio::select! {
        _ = self.send(call) => panic!("answered while held"),
        held = self.held() => held,
        }
    }

    /// The id of a new session.
    pub(crate) async fn open(&self, caller: &'static str, version: &str) -> String {
        let params = json!({"protocolVersion": version, "capabilities": {"elicitation": {}}});
        let response = self.send(Post::legacy("initialize", params).by(caller)).await;
        response.headers["mcp-session-id"].to_str().unwrap().to_owned()
    }
}

pub(crate) fn request(id: u32, method: &str, params: impl std::fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

/// `params` with the envelope of a modern client.
pub(crate) fn enveloped(mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    params
}

pub(crate) fn calling(name: &str, arguments: &Value) -> Value {
    json!({"name": name, "arguments": arguments, "_meta": {"progressToken": "t"}})
}

#[derive(Clone)]
pub(crate) struct Post {
    caller: &'static str,
    method: Method,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Post {
    pub(crate) fn of(body: impl std::fmt::Display) -> Self {
        let body = body.to_string();
        Self { caller: "ann", method: Method::POST, headers: HeaderMap::new(), body }
            .header("content-type", "application/json; charset=utf-8")
            .header("accept", "application/json, text/event-stream")
    }

    pub(crate) fn bare(method: Method) -> Self {
        Self { method, ..Self::of("") }
    }

    pub(crate) fn legacy(method: &str, params: impl std::fmt::Display) -> Self {
        Self::of(request(1, method, params))
    }

    pub(crate) fn modern(method: &str, params: Value) -> Self {
        let params = enveloped(params);
        let post = Self::legacy(method, &params)
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", method);
        match params["name"].as_str() {
            Some(name) => post.header("mcp-name", name),
            None => post,
        }
    }

    pub(crate) async fn to(
        self,
        endpoint: &Endpoint<impl Service<Caller = &'static str>>,
    ) -> Response {
        let mut request = http::Request::new(Full::new(Bytes::from(self.body)));
        *request.method_mut() = self.method;
        *request.headers_mut() = self.headers;
        let (head, body) = endpoint.handle(self.caller, request).await.into_parts();
        Response { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub(crate) fn by(self, caller: &'static str) -> Self {
        Self { caller, ..self }
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, HeaderValue::from_bytes(value.as_bytes()).unwrap());
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    pub(crate) fn within(self, session: &str) -> Self {
        self.header("mcp-session-id", session)
    }

    pub(crate) fn replace(self, from: &str, to: &str) -> Self {
        Self { body: self.body.replace(from, to), ..self }
    }
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: ResponseBody,
}

impl Response {
    pub(crate) async fn text(self) -> String {
        String::from_utf8(self.body.collect().await.unwrap().to_bytes().into()).unwrap()
    }

    pub(crate) async fn json(self) -> Value {
        assert_eq!(self.headers["content-type"], "application/json");
        value(&self.text().await)
    }

    /// The HTTP status and the JSON-RPC error's code.
    pub(crate) async fn fault(self) -> (u16, i64) {
        (self.status, self.json().await["error"]["code"].as_i64().unwrap())
    }

    /// The next event or comment of a stream.
    pub(crate) async fn block(&mut self) -> Option<String> {
        let mut block = String::new();
        while !block.ends_with("\n\n") {
            let frame = self.body.frame().await?.unwrap().into_data().unwrap();
            block.push_str(str::from_utf8(&frame).unwrap());
        }
        Some(block)
    }

    /// The next message of a stream.
    pub(crate) async fn event(&mut self) -> Option<Value> {
        loop {
            let block = self.block().await?;
            if let Some(data) = block.lines().find_map(|line| line.strip_prefix("data: ")) {
                return Some(value(data));
            }
        }
    }

    /// Checks that a stream has nothing to say before its next keep-alive.
    pub(crate) async fn assert_quiet(&mut self) {
        for _ in 0..2 {
            assert_eq!(self.block().await.as_deref(), Some(":\n\n"));
        }
    }
}
