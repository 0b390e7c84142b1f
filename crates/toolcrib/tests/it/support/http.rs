//! HTTP requests exactly as a test words them, each on a connection of its own.

use std::fmt::Display;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;
use toolcrib_json::Json;

use super::{raw, soon, value};

#[derive(Clone)]
pub(crate) struct Request {
    address: String,
    message: http::Request<Full<Bytes>>,
}

impl Request {
    pub(crate) fn new(address: &str, method: &str, path: &str) -> Self {
        let message = http::Request::builder().method(method).uri(path).body(Full::default());
        Self { address: address.to_owned(), message: message.unwrap() }
            .header("host", address)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    pub(crate) fn method(mut self, method: &str) -> Self {
        *self.message.method_mut() = method.parse().unwrap();
        self
    }

    /// Replaces one of the same name.
    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.message.headers_mut().insert(name, HeaderValue::from_str(value).unwrap());
        self
    }

    /// The same request, to another gateway.
    pub(crate) fn at(self, address: &str) -> Self {
        Self { address: address.to_owned(), ..self }.header("host", address)
    }

    pub(crate) fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub(crate) fn body(mut self, body: impl Display) -> Self {
        *self.message.body_mut() = body.to_string().into();
        self
    }

    /// The status that comes when a body of this size is announced, and none of it is sent.
    pub(crate) async fn status_on_announcing(&self, size: usize) -> u16 {
        let (method, path) = (self.message.method(), self.message.uri());
        let mut head = format!("{method} {path} HTTP/1.1\r\ncontent-length: {size}\r\n");
        for (name, value) in self.message.headers() {
            head.extend([name.as_str(), ": ", value.to_str().unwrap(), "\r\n"]);
        }
        let mut stream = BufReader::new(TcpStream::connect(&self.address).await.unwrap());
        stream.write_all((head + "\r\n").as_bytes()).await.unwrap();
        let mut line = String::new();
        soon("a status", stream.read_line(&mut line)).await.unwrap();
        line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub(crate) async fn send(self) -> Response {
        self.try_send().await.unwrap()
    }

    /// `None` if the connection fails.
    pub(crate) async fn try_send(self) -> Option<Response> {
        soon("a response", self.send_patiently()).await
    }

    /// Without a deadline, for a test that moves the clock.
    pub(crate) async fn send_patiently(self) -> Option<Response> {
        let stream = TcpStream::connect(&self.address).await.ok()?;
        stream.set_nodelay(true).ok()?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.ok()?;
        let connection = AbortOnDropHandle::new(tokio::spawn(connection));
        let response = sender.send_request(self.message).await.ok()?;
        let (head, body) = response.into_parts();
        let status = head.status.as_u16();
        Some(Response { status, headers: head.headers, body, _connection: connection })
    }
}

/// Dropping it hangs up.
pub(crate) struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    body: Incoming,
    _connection: AbortOnDropHandle<hyper::Result<()>>,
}

impl Response {
    pub(crate) async fn text(mut self) -> String {
        let body = soon("a body", (&mut self.body).collect()).await.unwrap();
        String::from_utf8(body.to_bytes().into()).unwrap()
    }

    pub(crate) async fn json(self) -> Value {
        value(&self.text().await)
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.headers.get("content-type").is_some_and(|media| media == "text/event-stream")
    }

    pub(crate) fn events(self) -> Events {
        assert!(self.is_stream(), "status {}, {:?}", self.status, self.headers);
        Events { response: self, unread: Vec::new() }
    }
}

/// The messages of an event stream.
pub(crate) struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    /// `None` at its end.
    pub(crate) async fn next(&mut self) -> Option<Json> {
        soon("an event", async {
            loop {
                while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                    let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
                    match line.strip_prefix("data:").map(str::trim) {
                        None | Some("") => {}
                        Some(data) => return Some(raw(data)),
                    }
                }
                self.unread.extend(self.response.body.frame().await?.ok()?.into_data().ok()?);
            }
        })
        .await
    }

    /// The method of the next message.
    pub(crate) async fn next_method(&mut self) -> Option<String> {
        self.next().await?.get("method")?.to().ok()
    }
}
