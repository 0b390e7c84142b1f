//! Peers that do only what a test tells them to.

use std::fmt::Display;
use std::io;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http::{HeaderMap, Method, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Incoming;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::oneshot;
pub(crate) use toolcrib_testing::Server;

use super::value;

pub(crate) fn result_for(request: &Value, result: impl Display) -> String {
    format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{}}}"#, request["id"])
}

pub(crate) fn error_for(request: &Value, code: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": "no"}})
}

pub(crate) fn notification(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(crate) fn initialized() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "instructions": "Hi."})
}

pub(crate) fn discovered(tools: &Value) -> Value {
    json!({"supportedVersions": ["2099-01-01", "2026-07-28"], "capabilities": {"tools": tools}})
}

/// The far end of a pair of pipes.
pub(crate) struct PipePeer {
    pub(crate) input: Lines<BufReader<DuplexStream>>,
    pub(crate) output: DuplexStream,
}

impl PipePeer {
    /// The peer, and the reader and writer that lead to it.
    pub(crate) fn new() -> (Self, DuplexStream, DuplexStream) {
        let ((writer, input), (output, reader)) = (duplex(64 << 10), duplex(64 << 10));
        (Self { input: BufReader::new(input).lines(), output }, reader, writer)
    }

    pub(crate) async fn line(&mut self) -> String {
        self.input.next_line().await.unwrap().unwrap()
    }

    pub(crate) async fn read(&mut self) -> Value {
        value(&self.line().await)
    }

    pub(crate) async fn expect(&mut self, method: &str) -> Value {
        let message = self.read().await;
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub(crate) async fn write(&mut self, line: impl Display) {
        self.output.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub(crate) async fn notify(&mut self, method: &str, params: &Value) {
        self.write(notification(method, params)).await;
    }

    pub(crate) async fn answer(&mut self, method: &str, result: impl Display) -> Value {
        let request = self.expect(method).await;
        self.write(result_for(&request, result)).await;
        request
    }
}

type Chunks = StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>;

/// A server that hands each request to the test.
pub(crate) struct HttpPeer {
    pub(crate) server: Server,
    pub(crate) requests: mpsc::UnboundedReceiver<Received>,
}

/// One request. Dropping it unanswered breaks its connection.
pub(crate) struct Received {
    pub(crate) method: Method,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
    pub(crate) response: oneshot::Sender<Response<Chunks>>,
}

impl HttpPeer {
    pub(crate) async fn start() -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let server = Server::start(move |request: Request<Incoming>| {
            let sender = sender.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect().await.ok()?.to_bytes();
                let body = serde_json::from_slice(&body).unwrap_or_default();
                let (response, responded) = oneshot::channel();
                // A relay holds this stream beside its requests, in no order with them.
                let is_lifeline = head.method != Method::POST
                    && head.headers.contains_key("toolcrib-relay")
                    && !head.headers.contains_key("mcp-session-id");
                let received =
                    Received { method: head.method, headers: head.headers, body, response };
                if is_lifeline {
                    received.respond(405, &[], "");
                } else {
                    sender.send(received).ok()?;
                }
                responded.await.ok()
            }
        });
        Self { server: server.await, requests }
    }

    /// The next request, which must have this MCP method or, without a body, this HTTP method.
    pub(crate) async fn expect(&mut self, method: &str) -> Received {
        let received = self.requests.recv().await.unwrap();
        assert_eq!(received.body["method"].as_str().unwrap_or(received.method.as_str()), method);
        received
    }

    pub(crate) async fn answer(&mut self, method: &str, result: impl Display) {
        self.expect(method).await.answer(result);
    }
}

impl Received {
    /// Starts a response, whose body ends when the sender is dropped.
    pub(crate) fn open(self, status: u16, headers: &[(&str, &str)]) -> UnboundedSender<String> {
        let (sender, mut chunks) = mpsc::unbounded_channel::<String>();
        let chunks = stream::poll_fn(move |context| chunks.poll_recv(context));
        let body = StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk.into()))).boxed());
        let response = Response::builder().status(status);
        let response =
            headers.iter().fold(response, |builder, (name, value)| builder.header(*name, *value));
        let _ = self.response.send(response.body(body).unwrap());
        sender
    }

    /// Sends `body`, which need not be text.
    pub(crate) fn respond_raw(self, header: (&str, &str), body: Vec<u8>) {
        let body = StreamBody::new(stream::iter([Ok(Frame::data(body.into()))]).boxed());
        let response = Response::builder().header(header.0, header.1).body(body);
        let _ = self.response.send(response.unwrap());
    }

    /// Sends `events`, and breaks the connection when the sender is dropped.
    pub(crate) fn stream_and_break(self, events: String) -> oneshot::Sender<()> {
        let (hold, released) = oneshot::channel();
        let cut = stream::once(released).map(|_| Err(io::ErrorKind::ConnectionReset.into()));
        let chunks = stream::iter([Ok(Frame::data(events.into()))]).chain(cut);
        let _ = self.response.send(Response::new(StreamBody::new(chunks.boxed())));
        hold
    }

    pub(crate) fn stream(self) -> UnboundedSender<String> {
        self.open(200, &[("content-type", "text/event-stream")])
    }

    pub(crate) fn respond(self, status: u16, headers: &[(&str, &str)], body: impl Display) {
        let _ = self.open(status, headers).send(body.to_string());
    }

    pub(crate) fn answer_in_session(self, session: &str, result: impl Display) {
        let body = result_for(&self.body, result);
        self.respond(200, &[("mcp-session-id", session)], body);
    }

    pub(crate) fn answer(self, result: impl Display) {
        let body = result_for(&self.body, result);
        self.respond(200, &[("content-type", "application/json")], body);
    }
}
