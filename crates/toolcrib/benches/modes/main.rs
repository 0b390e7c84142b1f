//! Each mode's list size, and how well search finds real tools. See docs/reference/modes.md.

#![expect(
    clippy::print_stdout,
    clippy::indexing_slicing,
    clippy::cast_precision_loss,
    reason = "a benchmark prints rounded figures, and may panic"
)]

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use axum::Router;
use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};
use support::request;
use toolcrib::{BoxError, Catalog, Mode, Options, Source, Toolset, create_mcp_server};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tool-corpus/tools.json");

/// The tools of each server.
type Corpus = BTreeMap<String, Vec<Value>>;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let corpus = std::fs::read(CORPUS).map_err(|error| format!("run collect.py first: {error}"))?;
    let corpus: Corpus = serde_json::from_slice(&corpus)?;
    let upstreams = replay(&corpus).await?;

    let mut full_size = None;
    for mode in [Mode::Static, Mode::Dynamic, Mode::Search] {
        let catalog = corpus.keys().fold(Catalog::new(), |catalog, key| {
            let source = Source::url(format!("http://{upstreams}/{key}"));
            catalog.toolset(key, Toolset::new(key, "").source(source))
        });
        let server = create_mcp_server(catalog, Options::new().mode(mode)).await?;
        let routes = &mut server.router();
        let list = request(routes, "-", "tools/list", json!({})).await?["tools"].take();
        let (count, size) = (list.as_array().map_or(0, Vec::len), list.to_string().len());
        let saving = 100.0 * (1.0 - size as f64 / *full_size.get_or_insert(size) as f64);
        println!("{mode:?}: {count} tools, {size} bytes, {saving:.1}% smaller");
        match mode {
            Mode::Static => assert_eq!(count, corpus.values().map(Vec::len).sum::<usize>()),
            Mode::Search => recall(routes, &corpus).await?,
            _ => {}
        }
        server.close().await;
    }
    Ok(())
}

async fn recall(routes: &mut Router, corpus: &Corpus) -> Result<(), BoxError> {
    let queries = include_str!("queries.tsv").lines().filter_map(|line| line.split_once('\t'));
    let (mut ranks, mut bytes) = ([Vec::new(), Vec::new()], 0);
    for (index, (query, acceptable)) in queries.enumerate() {
        let mut wanted = Vec::new();
        for (server, name) in acceptable.split(' ').filter_map(|id| id.split_once('.')) {
            assert!(corpus[server].iter().any(|tool| tool["name"] == name), "no tool {name}");
            wanted.push(json!(format!("{server}__{name}")));
        }
        let params = json!({"name": "search_tools", "arguments": {"query": query, "limit": 5}});
        let result = request(routes, "-", "tools/call", params).await?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        let found: Value = serde_json::from_str(text)?;
        let mut found = found["tools"].as_array().into_iter().flatten();
        ranks[index % 2].push(found.position(|tool| wanted.contains(&tool["name"])));
        bytes += text.len();
    }
    for (half, ranks) in ["tuning", "held-out"].iter().zip(&ranks) {
        let [first, among_five] =
            [1, 5].map(|k| ranks.iter().flatten().filter(|&&at| at < k).count());
        println!(
            "  of {} {half} queries: {among_five} found among five, {first} first",
            ranks.len()
        );
    }
    println!("  an answer has {} bytes on average", bytes / ranks.concat().len());
    Ok(())
}

/// Serves the recorded lists on loopback, each as an MCP server at `/NAME`.
async fn replay(corpus: &Corpus) -> Result<SocketAddr, BoxError> {
    let routes = corpus.iter().fold(Router::new(), |routes, (name, tools)| {
        let list = json!({"tools": tools});
        let answer = move |body: String| async move {
            let message: Value = serde_json::from_str(&body).unwrap_or_default();
            let result = match message["method"].as_str() {
                Some("initialize") => json!({
                    "protocolVersion": "2025-11-25",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "replay", "version": "1"},
                }),
                Some("tools/list") => list,
                _ if message["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
                _ => return StatusCode::BAD_REQUEST.into_response(),
            };
            let answer = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
            ([(CONTENT_TYPE, "application/json")], answer.to_string()).into_response()
        };
        routes.route(&format!("/{name}"), axum::routing::post(answer))
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}
