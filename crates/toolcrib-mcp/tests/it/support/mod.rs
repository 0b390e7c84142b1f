//! Peers and helpers that the topics share.

pub(crate) mod endpoint;
pub(crate) mod peers;

use std::sync::Arc;

use http::{HeaderMap, Uri};
use serde_json::Value;
use tokio::sync::mpsc;
use toolcrib_json::Json;
use toolcrib_mcp::client::{
    Observer, Options, RequestError, Requester, ToolCall, Transport, Upstream,
};
use toolcrib_mcp::{Backchannel, Capabilities, Era, Implementation, ListKind};

/// A result with everything that a careless proxy loses.
pub(crate) const ODD_RESULT: &str = r#"{"z":1.0,"content":[{"type":"hologram","depth":1e999}],"structuredContent":{"n":123456789012345678901234567890},"_meta":{"a/b":9007199254740993}}"#;

pub(crate) fn raw(text: &str) -> Json {
    Json::parse(text.to_owned()).unwrap()
}

pub(crate) fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub(crate) fn implementation() -> Implementation {
    Implementation { name: "crib".into(), version: "1".into() }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Event {
    Changed(ListKind),
    Log(String),
}

struct Recorder(mpsc::UnboundedSender<Event>);

impl Observer for Recorder {
    fn list_changed(&self, kind: ListKind) {
        let _ = self.0.send(Event::Changed(kind));
    }

    fn log(&self, line: &str) {
        let _ = self.0.send(Event::Log(line.into()));
    }
}

pub(crate) type Events = mpsc::UnboundedReceiver<Event>;

pub(crate) fn options(known_era: Option<Era>) -> (Options, Events) {
    let (sender, events) = mpsc::unbounded_channel();
    let observer = Arc::new(Recorder(sender));
    let capabilities = Capabilities::empty();
    (Options { known_era, capabilities, observer, is_shared: false }, events)
}

pub(crate) fn over_http(url: &Uri) -> Transport {
    Transport::Http { url: url.clone(), headers: HeaderMap::new(), bearer: None }
}

/// A backchannel, and the params of what it is sent.
pub(crate) fn backchannel() -> (Backchannel, mpsc::UnboundedReceiver<Value>) {
    let (sender, sent) = mpsc::unbounded_channel();
    (Backchannel::new(move |_, params| drop(sender.send(value(params.as_str())))), sent)
}

pub(crate) fn tool_call(name: &str) -> ToolCall<'_> {
    static EMPTY: Json = Json::EMPTY_OBJECT;
    ToolCall { name, arguments: &EMPTY, definition: &EMPTY, requester: Requester::default() }
}

pub(crate) async fn call(upstream: &Upstream) -> Result<Json, RequestError> {
    upstream.call_tool(tool_call("tool")).await
}

/// Keeps a paused clock from jumping while `work` waits for a socket.
pub(crate) async fn with_clock_held<T>(work: impl Future<Output = T>) -> T {
    let (_hold, held) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || held.recv());
    work.await
}

/// The name of one of many principals.
pub(crate) fn principal(number: usize) -> &'static str {
    number.to_string().leak()
}
