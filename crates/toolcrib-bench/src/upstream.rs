//! An MCP server of one era that costs next to nothing: its large answers are made once.

use std::io::{BufRead, Write};
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use toolcrib_json::Json;

use crate::client::Era;
use crate::process::{Process, free_port};
use crate::{Result, workload};

pub(crate) const HUGE_BYTES: usize = 30 << 20;
/// Several times what a pipe holds, so an answer shows that the gateway has read the flood.
const FLOOD_LINES: usize = 25_000;

#[derive(clap::Args, Clone, Copy)]
#[group(id = "upstream")]
pub(crate) struct Args {
    #[arg(long)]
    pub era: Era,
    #[arg(long)]
    pub tools: usize,
    /// Serves HTTP on this port of loopback, in place of stdio
    #[arg(long)]
    pub port: Option<u16>,
    /// What it does wrong at each call, over stdio
    #[arg(long, conflicts_with = "port")]
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Fault {
    Hangs,
    FloodsStdout,
    FloodsStderr,
    HugeResult,
}

impl Args {
    pub(crate) fn modern_http(tools: usize) -> Result<Self> {
        Ok(Self { era: Era::Modern, tools, port: Some(free_port()?), fault: None })
    }

    pub(crate) fn modern_stdio(tools: usize) -> Self {
        Self { era: Era::Modern, tools, port: None, fault: None }
    }

    /// The program and the arguments that start it.
    pub(crate) fn command(self) -> Result<(String, Vec<String>)> {
        let era = if self.era == Era::Legacy { "--era=legacy" } else { "--era=modern" };
        let mut args = vec!["upstream".into(), era.into(), format!("--tools={}", self.tools)];
        args.extend(self.port.map(|port| format!("--port={port}")));
        args.extend(self.fault.map(|fault| format!("--fault={fault}")));
        Ok((std::env::current_exe()?.display().to_string(), args))
    }

    /// Over stdio, the proxy starts it instead.
    pub(crate) async fn start(self) -> Result<Option<Process>> {
        let (Some(port), (program, args)) = (self.port, self.command()?) else { return Ok(None) };
        Process::listening(std::process::Command::new(program).args(args), port).await.map(Some)
    }

    pub(crate) fn url(self) -> Option<String> {
        self.port.map(|port| format!("http://127.0.0.1:{port}/mcp"))
    }
}

struct Responses {
    era: Era,
    list: String,
    text: String,
    structured: String,
}

impl Responses {
    fn new(Args { era, tools, fault, .. }: Args) -> Self {
        let list = json!({"tools": workload::tools(tools)});
        let text = match fault {
            Some(Fault::HugeResult) => workload::text_result(&workload::source_code(HUGE_BYTES)),
            _ => workload::large_text(),
        };
        let [list, text, structured] =
            [list, text, workload::large_structure()].map(|result| complete(era, result));
        Self { era, list, text, structured }
    }

    /// `None` for a notification.
    fn answer(&self, message: Bytes) -> Option<String> {
        let message = Json::parse(message).ok()?.object()?;
        let id = message.get("id")?;
        let params = message.get("params").and_then(Json::object).unwrap_or_default();
        let capabilities = || json!({"tools": {}});
        let era = self.era;
        let result: &str = match (era, &*message.text("method")?, params.text("name").as_deref()) {
            (_, "tools/call", Some("text")) => &self.text,
            (_, "tools/call", Some("structured")) => &self.structured,
            (_, "tools/list", _) => &self.list,
            (_, "tools/call", _) => {
                let text = params.get("arguments")?.get("text")?;
                &complete(era, workload::text_result(&text.text()?))
            }
            (Era::Modern, "server/discover", _) => {
                let result = json!({"supportedVersions": [era.version()], "capabilities": capabilities(), "ttlMs": 0, "cacheScope": "private"});
                &complete(era, result)
            }
            (Era::Legacy, "initialize", _) => {
                let info = json!({"name": "echo", "version": "1"});
                &json!({"protocolVersion": era.version(), "capabilities": capabilities(), "serverInfo": info}).to_string()
            }
            (Era::Legacy, "ping", _) => "{}",
            _ => {
                let error = json!({"code": -32601, "message": "method not found"});
                return Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#));
            }
        };
        Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#))
    }
}

fn complete(era: Era, mut result: Value) -> String {
    if let (Era::Modern, Some(members)) = (era, result.as_object_mut()) {
        members.insert("resultType".to_owned(), "complete".into());
    }
    result.to_string()
}

pub(crate) async fn serve(args: Args) -> Result<()> {
    let responses = Arc::new(Responses::new(args));
    let Some(port) = args.port else { return serve_stdio(&responses, args.fault) };
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let stream = listener.accept().await?.0;
        let responses = responses.clone();
        stream.set_nodelay(true)?;
        let service = service_fn(move |request| respond(responses.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn serve_stdio(responses: &Responses, fault: Option<Fault>) -> Result<()> {
    let flood = "debug line\n".repeat(FLOOD_LINES);
    for line in std::io::stdin().lock().lines() {
        let line = line?;
        match fault.filter(|_| line.contains("tools/call")) {
            Some(Fault::Hangs) => continue,
            Some(Fault::FloodsStdout) => std::io::stdout().write_all(flood.as_bytes())?,
            Some(Fault::FloodsStderr) => std::io::stderr().write_all(flood.as_bytes())?,
            Some(Fault::HugeResult) | None => {}
        }
        if let Some(answer) = responses.answer(line.into()) {
            std::io::stdout().write_all((answer + "\n").as_bytes())?;
        }
    }
    Ok(())
}

async fn respond(
    responses: Arc<Responses>,
    request: Request<Incoming>,
) -> http::Result<Response<Full<Bytes>>> {
    let is_post = request.method() == Method::POST;
    let body = request.collect().await.map(http_body_util::Collected::to_bytes).unwrap_or_default();
    let (status, answer) = match responses.answer(body) {
        Some(answer) => (StatusCode::OK, answer),
        None if is_post => (StatusCode::ACCEPTED, String::new()),
        None => (StatusCode::METHOD_NOT_ALLOWED, String::new()),
    };
    let response = Response::builder().status(status).header("content-type", "application/json");
    response.body(answer.into())
}
