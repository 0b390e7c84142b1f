//! A lean MCP client on one HTTP connection.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpStream;
use toolcrib_json::{Json, Object};

use crate::Result;

/// The only revision that has batches.
const BATCHING_VERSION: &str = "2025-03-26";
const SKIMMED_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Era {
    Legacy,
    Modern,
}

impl Era {
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Legacy => "2025-11-25",
            Self::Modern => "2026-07-28",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub port: u16,
    pub path: &'static str,
    pub token: Option<String>,
    /// What it puts before the upstream's names.
    pub prefix: &'static str,
}

pub(crate) struct Client {
    pub endpoint: Endpoint,
    era: Era,
    headers: HeaderMap,
    sender: SendRequest<Full<Bytes>>,
}

/// A request that is built once, and can be sent on any connection to its gateway.
#[derive(Clone)]
pub(crate) struct Prepared {
    headers: HeaderMap,
    body: Bytes,
}

pub(crate) struct Batch {
    pub calls: Prepared,
    pub cancellations: Prepared,
}

/// What is kept of a reply that is not worth parsing.
pub(crate) struct Skimmed {
    pub start: String,
    pub size: usize,
}

/// A number that no other request of this process has.
pub(crate) fn unique() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

async fn dial(port: u16) -> Result<SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

impl Client {
    /// Connects without opening a session.
    pub(crate) async fn new(endpoint: Endpoint, era: Era) -> Result<Self> {
        let mut headers = HeaderMap::new();
        headers.insert("host", format!("127.0.0.1:{}", endpoint.port).parse()?);
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        headers.insert("accept", HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert("mcp-protocol-version", HeaderValue::from_static(era.version()));
        if let Some(token) = &endpoint.token {
            headers.insert("authorization", format!("Bearer {token}").parse()?);
        }
        Ok(Self { sender: dial(endpoint.port).await?, endpoint, era, headers })
    }

    pub(crate) async fn connect(endpoint: Endpoint, era: Era) -> Result<Self> {
        let mut client = Self::new(endpoint, era).await?;
        if era == Era::Legacy {
            client.open_session().await?;
        }
        Ok(client)
    }

    /// Connects in a session that takes batches.
    pub(crate) async fn batching(endpoint: Endpoint) -> Result<Self> {
        let mut client = Self::new(endpoint, Era::Legacy).await?;
        client.headers.insert("mcp-protocol-version", HeaderValue::from_static(BATCHING_VERSION));
        client.initialize(BATCHING_VERSION).await?;
        Ok(client)
    }

    /// Opens a new session, and leaves the previous one open.
    pub(crate) async fn open_session(&mut self) -> Result<()> {
        self.initialize(self.era.version()).await
    }

    async fn initialize(&mut self, version: &str) -> Result<()> {
        self.headers.remove("mcp-session-id");
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        let initialize =
            json!({"jsonrpc": "2.0", "id": unique(), "method": "initialize", "params": params});
        let response = self.post(self.plain(initialize.to_string())).await?;
        if let Some(session) = response.headers().get("mcp-session-id") {
            self.headers.insert("mcp-session-id", session.clone());
        }
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.post(self.plain(initialized.to_string())).await.map(drop)
    }

    /// Another connection in the same session.
    pub(crate) async fn another(&self) -> Result<Self> {
        let endpoint = self.endpoint.clone();
        let headers = self.headers.clone();
        Ok(Self { sender: dial(endpoint.port).await?, endpoint, era: self.era, headers })
    }

    /// The result. It is an error if the response is not JSON, or is that of another request.
    pub(crate) async fn call(&mut self, tool: &str, text: &str) -> Result<Json> {
        let name = [self.endpoint.prefix, tool].concat();
        self.request("tools/call", call_of(&name, Object::new().with("text", text))).await
    }

    pub(crate) async fn request(&mut self, method: &str, params: Object) -> Result<Json> {
        let id = unique();
        let body = self.post(self.numbered(id, method, params)?).await?.into_body();
        let message = Json::parse(last_message(&body))?.object().unwrap_or_default();
        match (message.get("id"), message.get("result")) {
            (Some(answered), Some(result)) if *answered == Json::of(&id) => Ok(result.clone()),
            _ => Err(format!("request {id} got {:.300}", String::from_utf8_lossy(&body)).into()),
        }
    }

    pub(crate) fn prepare(&self, method: &str, params: Object) -> Result<Prepared> {
        self.numbered(unique(), method, params)
    }

    /// `size` copies of a call.
    pub(crate) fn prepare_batch(&self, size: usize, call: &Object) -> Batch {
        let ids: Vec<_> = (0..size).map(|_| unique()).collect();
        let batch = |each: &dyn Fn(u64) -> String| {
            self.plain(format!("[{}]", ids.iter().copied().map(each).collect::<Vec<_>>().join(",")))
        };
        let cancellation = |id| {
            let params = json!({"requestId": id});
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
                .to_string()
        };
        Batch {
            calls: batch(&|id| message(id, "tools/call", call.clone())),
            cancellations: batch(&cancellation),
        }
    }

    /// Reads the whole reply without copying it, so that the load takes little CPU from the gateway.
    pub(crate) async fn skim(&mut self, request: &Prepared) -> Result<Skimmed> {
        let mut body = self.send(request.clone()).await?.into_body();
        let (mut start, mut size) = (Vec::new(), 0);
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            start.extend(data.iter().take(SKIMMED_BYTES - start.len()));
            size += data.len();
        }
        Ok(Skimmed { start: String::from_utf8_lossy(&start).into_owned(), size })
    }

    fn plain(&self, body: String) -> Prepared {
        Prepared { headers: self.headers.clone(), body: body.into() }
    }

    fn numbered(&self, id: u64, method: &str, mut params: Object) -> Result<Prepared> {
        let mut headers = self.headers.clone();
        if self.era == Era::Modern {
            let meta = Object::new()
                .with("io.modelcontextprotocol/protocolVersion", self.era.version())
                .with("io.modelcontextprotocol/clientCapabilities", Json::EMPTY_OBJECT);
            params.set("_meta", meta);
            headers.insert("mcp-method", method.parse()?);
            if let Some(name) = params.text("name") {
                headers.insert("mcp-name", name.parse()?);
            }
        }
        Ok(Prepared { headers, body: message(id, method, params).into() })
    }

    async fn post(&mut self, request: Prepared) -> Result<Response<Bytes>> {
        let (head, body) = self.send(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    async fn send(&mut self, prepared: Prepared) -> Result<Response<Incoming>> {
        // Proxies close a connection after so many requests.
        if self.sender.ready().await.is_err() {
            self.sender = dial(self.endpoint.port).await?;
        }
        let mut request = Request::post(self.endpoint.path).body(prepared.body.into())?;
        *request.headers_mut() = prepared.headers;
        let response = self.sender.send_request(request).await?;
        let status = response.status();
        if !status.is_success() {
            let body = response.collect().await?.to_bytes();
            return Err(format!("HTTP {status}: {:.300}", String::from_utf8_lossy(&body)).into());
        }
        Ok(response)
    }
}

/// The params of `tools/call`.
pub(crate) fn call_of(name: &str, arguments: impl Into<Json>) -> Object {
    Object::new().with("name", name).with("arguments", arguments)
}

fn message(id: u64, method: &str, params: Object) -> String {
    let params = Json::from(params);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

/// A body of JSON, or the data of an event stream's last event.
fn last_message(body: &Bytes) -> Bytes {
    if body.starts_with(b"{") {
        return body.clone();
    }
    let data = body.rsplit(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"data:"));
    body.slice_ref(data.unwrap_or(body))
}
