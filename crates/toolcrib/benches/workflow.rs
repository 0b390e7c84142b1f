//! How long an agent waits for a pure workflow of three nodes: from the first byte of its HTTP
//! request to the last of the answer, through the real binary with its audit log.
//!
//! `cargo bench -p toolcrib --bench workflow --profile dist`

#![expect(clippy::print_stdout, reason = "the figures are its output")]

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WARM_UP: usize = 200;
const CALLS: usize = 3000;
const TARGET: Duration = Duration::from_millis(2);
const TOKEN: &str = "benchmark-0123456789abcdef0123456789abcdef";
const WORKFLOW: &str = include_str!("../../../examples/workflows/next-version/workflow.json");

fn main() -> Result<()> {
    let home = tempfile::tempdir()?;
    let (_gateway, address) = Gateway::start(home.path())?;
    let stream = TcpStream::connect(&address)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(Duration::from_mins(1)))?;
    let (mut connection, request) = (BufReader::new(stream), request(&address));

    // `cargo test --benches` only sees that it works.
    let (warm_up, calls) =
        if std::env::args().any(|arg| arg == "--bench") { (WARM_UP, CALLS) } else { (0, 10) };
    let times = (0..warm_up + calls).map(|_| call(&mut connection, &request));
    let mut times = times.collect::<Result<Vec<_>>>()?.split_off(warm_up);
    times.sort_unstable();
    let percentile = |share: usize| times.get(calls * share / 100).copied().unwrap_or_default();
    let (median, slow, slowest) = (percentile(50), percentile(90), percentile(99));
    let verdict = if median < TARGET { "under" } else { "NOT under" };
    println!(
        "{calls} calls, one after another: median {median:.2?}, p90 {slow:.2?}, p99 {slowest:.2?}"
    );
    println!("The median is {verdict} the target of {TARGET:?}.");
    Ok(())
}

/// Killed when dropped.
struct Gateway(Child);

impl Gateway {
    /// Also gives its address.
    fn start(home: &Path) -> Result<(Self, String)> {
        let config = format!("[clients.agent]\ntoolsets = \"ALL\"\ntoken = {TOKEN:?}\n");
        std::fs::write(home.join("toolcrib.toml"), config)?;
        std::fs::create_dir_all(home.join("tools/next-version"))?;
        std::fs::write(home.join("tools/next-version/workflow.json"), WORKFLOW)?;
        let mut serve = Command::new(env!("CARGO_BIN_EXE_toolcrib"));
        serve.args(["serve", "--json", "--listen", "127.0.0.1:0"]);
        serve.env("HOME", home).env("TOOLCRIB_HOME", home).stdout(Stdio::piped());
        let mut gateway = Self(serve.spawn()?);
        let mut greeting = String::new();
        BufReader::new(gateway.0.stdout.as_mut().ok_or("no output")?).read_line(&mut greeting)?;
        let greeting: Value = serde_json::from_str(&greeting)?;
        let url = greeting.get("url").and_then(Value::as_str).ok_or("no URL")?;
        Ok((gateway, url.replace("http://", "")))
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn request(address: &str) -> String {
    let (name, version) = ("workflow__next-version", "2026-07-28");
    let params = json!({
        "name": name,
        "arguments": {"current": "1.4.2", "messages": ["fix: a", "feat: b"]},
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        },
    });
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    format!(
        "POST /mcp HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {TOKEN}\r\n\
         Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
         MCP-Protocol-Version: {version}\r\nMcp-Method: tools/call\r\nMcp-Name: {name}\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn call(connection: &mut BufReader<TcpStream>, request: &str) -> Result<Duration> {
    let began = Instant::now();
    connection.get_mut().write_all(request.as_bytes())?;
    let mut length = None;
    for line in (&mut *connection).lines() {
        let line = line?.to_ascii_lowercase();
        match line.strip_prefix("content-length: ") {
            Some(digits) => length = Some(digits.parse()?),
            None if line.is_empty() => break,
            None => {}
        }
    }
    let mut body = vec![0; length.ok_or("the answer has no length")?];
    connection.read_exact(&mut body)?;
    let took = began.elapsed();
    let answer: Value = serde_json::from_slice(&body)?;
    if answer.pointer("/result/structuredContent/version") != Some(&json!("1.5.0")) {
        return Err(format!("a wrong answer: {answer}").into());
    }
    Ok(took)
}
