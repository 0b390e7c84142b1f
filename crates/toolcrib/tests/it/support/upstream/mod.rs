//! A fake MCP server of either era, which does what its [`Script`] says and records what it sees.

mod protocol;
mod tasks;
mod transports;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use http::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use toolcrib_json::Json;

use super::{Era, raw, soon};

/// The definition of a tool whose effect is `read`.
pub(crate) fn reading(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
}

/// The definition of a tool whose effect is `write`.
pub(crate) fn writing(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"openWorldHint": false}})
}

#[derive(Default)]
pub(crate) struct Script {
    pub tools: Vec<Json>,
    pub page_size: Option<usize>,
    /// Counted from 1.
    pub failing_page: Option<usize>,
    /// The last page leads to the first.
    pub lists_in_a_circle: bool,
    /// Answers over HTTP are event streams.
    pub streams: bool,
    /// Nothing is answered.
    pub silent: bool,
    /// By tool. Any other call is answered with the text `NAME ARGUMENTS`.
    pub results: HashMap<String, Json>,
    /// JSON-RPC errors by tool, or by method.
    pub errors: HashMap<String, Value>,
    /// The message of a progress notification before each result.
    pub progress: Option<String>,
    /// Lines that a child prints as it starts; on stderr those that begin with `stderr:`.
    pub banner: Vec<String>,
    /// Tools whose calls wait for as long as they are named here. `job` runs only as a task.
    pub held: HashSet<String>,
    /// The `{method, params}` that the tool `ask` puts to its caller. It answers with what it hears.
    pub question: Option<Value>,
    /// The data of a `debug` and a `warning` log message before each result.
    pub log: Option<String>,
    /// Entries by `prompts`, `resources` or `resourceTemplates`. Fetching one echoes the params.
    pub lists: HashMap<&'static str, Value>,
    pub instructions: Option<String>,
    /// Tools in place of `tools`, for a request with this `Authorization` or a child in this folder.
    pub tools_by_token: HashMap<String, Vec<Json>>,
}

#[derive(Default)]
pub(crate) struct Seen {
    /// Every request and notification.
    pub messages: Vec<Json>,
    /// Of each HTTP request.
    pub headers: Vec<HeaderMap>,
    /// How many HTTP connections were opened.
    pub connections: usize,
    /// `{pid, args, env, cwd}` of each child.
    pub launches: Vec<Value>,
}

impl Seen {
    /// The params of each message with this method.
    pub(crate) fn params(&self, method: &str) -> Vec<Json> {
        let sent = self.messages.iter().filter(|it| it.get("method") == Some(Json::string(method)));
        sent.map(|message| message.get("params").unwrap_or(Json::EMPTY_OBJECT)).collect()
    }
}

type Outlet = mpsc::UnboundedSender<String>;

struct Server {
    era: Era,
    script: watch::Sender<Script>,
    seen: watch::Sender<Seen>,
    /// Where changes are announced, each with the params to announce them with.
    listeners: watch::Sender<Vec<(Outlet, Value)>>,
}

/// Dropping it closes its connections, which ends its children.
pub(crate) struct Upstream {
    server: Arc<Server>,
    tasks: Mutex<JoinSet<()>>,
}

impl Upstream {
    /// `tools` are definitions: JSON values or text.
    pub(crate) fn new(era: Era, tools: impl IntoIterator<Item = impl Display>) -> Self {
        let script = Script { tools: tools.into_iter().map(raw).collect(), ..Script::default() };
        let server = Server {
            era,
            script: watch::Sender::new(script),
            seen: watch::Sender::default(),
            listeners: watch::Sender::default(),
        };
        Self { server: Arc::new(server), tasks: Mutex::default() }
    }

    /// The settings of a source that reaches it over HTTP.
    pub(crate) fn over_http(&self) -> String {
        format!("url = \"http://{}/mcp\"", self.listen(None))
    }

    /// Likewise, over the HTTP+SSE transport of 2024.
    pub(crate) fn over_old_http(&self) -> String {
        format!("url = \"http://{}/sse\"", self.listen(None))
    }

    /// The settings of a source that reaches it through a child process.
    pub(crate) fn over_stdio(&self) -> String {
        let [command, address] = self.command();
        format!("command = {command:?}\nargs = [{address:?}]")
    }

    /// Serves HTTP, or HTTPS, on a new port.
    pub(crate) fn listen(&self, tls: Option<TlsAcceptor>) -> SocketAddr {
        let server = self.server.clone();
        self.accept(move |stream| transports::http(server.clone(), stream, tls.clone()))
    }

    /// A program and its argument.
    pub(crate) fn command(&self) -> [String; 2] {
        let bridge =
            Path::new(env!("CARGO_BIN_EXE_toolcrib")).with_file_name("examples/pipe-bridge");
        assert!(
            bridge.exists(),
            "`--test` builds no examples, so first: cargo build -p toolcrib --example pipe-bridge"
        );
        let server = self.server.clone();
        let address = self.accept(move |stream| transports::pipes(server.clone(), stream));
        [bridge.to_str().unwrap().to_owned(), address.to_string()]
    }

    fn accept<F: Future<Output = ()> + Send + 'static>(
        &self,
        serve: impl Fn(tokio::net::TcpStream) -> F + Send + 'static,
    ) -> SocketAddr {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        self.tasks.lock().spawn(async move {
            let listener = TcpListener::from_std(listener).unwrap();
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                connections.spawn(serve(stream));
            }
        });
        address
    }

    pub(crate) fn script(&self, change: impl FnOnce(&mut Script)) {
        self.server.script.send_modify(change);
    }

    /// Makes calls of `tool` wait for [`Self::release`].
    pub(crate) fn hold(&self, tool: &str) {
        self.script(|script| script.held.extend([tool.to_owned()]));
    }

    pub(crate) fn release(&self, tool: &str) {
        self.script(|script| script.held.retain(|held| held != tool));
    }

    /// Offers `tools` from now on, and announces that as soon as a gateway listens.
    pub(crate) async fn change_tools(&self, tools: impl IntoIterator<Item = impl Display>) {
        self.script(|script| script.tools = tools.into_iter().map(raw).collect());
        self.announce("notifications/tools/list_changed", json!({})).await;
    }

    /// Sends a notification as soon as a gateway listens.
    pub(crate) async fn announce(&self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).await;
    }

    /// Sends a message that belongs to no request, as soon as a gateway listens.
    pub(crate) async fn send(&self, message: Value) {
        let mut listeners = self.server.listeners.subscribe();
        let listening = listeners.wait_for(|all| all.iter().any(|(outlet, _)| !outlet.is_closed()));
        for (outlet, tag) in soon("a listener", listening).await.unwrap().iter() {
            let mut message = message.clone();
            message["params"].as_object_mut().unwrap().extend(tag.as_object().unwrap().clone());
            let _ = outlet.send(message.to_string());
        }
    }

    /// The gateway's response to the request of the upstream's that has this id.
    pub(crate) async fn response_to(&self, id: &str) -> Json {
        soon("a response", self.server.response_to(id)).await
    }

    pub(crate) fn seen<T>(&self, look: impl FnOnce(&Seen) -> T) -> T {
        look(&self.server.seen.borrow())
    }

    /// The params of each `tools/call` so far.
    pub(crate) fn calls(&self) -> Vec<Json> {
        self.seen(|seen| seen.params("tools/call"))
    }

    /// Waits until `count` messages with this method have arrived.
    pub(crate) async fn received(&self, method: &str, count: usize) {
        let mut seen = self.server.seen.subscribe();
        soon(method, seen.wait_for(|seen| seen.params(method).len() >= count)).await.unwrap();
    }
}
