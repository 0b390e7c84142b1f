//! Servers in this process, whose clock can be paused. They share searches and upstreams with the
//! binary. Requests go to their routes without sockets, so that the clock moves only for deadlines.

use std::future::pending;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use futures_util::future::{join_all, select_all};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolcrib::{
    Catalog, ClientInfo, Grant, Mode, NoArguments, Options, ResolveError, Rule, Server, Source,
    Tool, Toolset, Verdict, create_mcp_server, create_permission_based_mcp_server,
};
use tower_service::Service;

use crate::library::{catalog_of, who};
use crate::support::*;

/// The seconds until the answer, and its body.
async fn send(server: &Server, client: usize, method: &str, params: Value) -> (f64, Value) {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let post =
        http::Request::post("/mcp").header("host", "localhost").header("mcp-client-id", client);
    let post = post.header("accept", "application/json").body(Body::from(body.to_string()));
    let start = Instant::now();
    let response = server.router::<()>().call(post.unwrap()).await.unwrap();
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    (start.elapsed().as_secs_f64(), serde_json::from_slice(&body).unwrap())
}

/// Checks that a request is answered after so many seconds, with something that holds `part`.
#[track_caller]
fn assert_after((seconds, answer): (f64, Value), expected: u32, part: &str) {
    assert_contains(&answer, part);
    assert_eq!(seconds.to_string(), expected.to_string());
}

/// Keeps a paused clock from jumping while `work` waits for an upstream.
async fn while_time_stands<T>(work: impl Future<Output = T>) -> T {
    let (_hold, held) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || held.recv_timeout(Duration::from_mins(1)));
    work.await
}

async fn serving(upstream: &Upstream) -> Server {
    let [program, address] = upstream.command();
    let toolset = Toolset::new("Up", "").source(Source::command(program, [address]));
    let (catalog, resolver) = (Catalog::new().toolset("up", toolset), async |_| Ok(Grant::all()));
    let options = Options::new().trust_client_id_header();
    create_permission_based_mcp_server(catalog, resolver, options).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_source_holds_up_a_list_for_4_seconds_and_has_180_to_start() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    upstream.script(|script| script.silent = true);
    let server = serving(&upstream).await;
    assert_after(send(&server, 0, "tools/list", json!({})).await, 4, r#""tools":[]"#);
    sleep(Duration::from_millis(175_999)).await;
    assert_eq!(server.failures(), [""; 0]);
    sleep(Duration::from_millis(2)).await;
    assert_contains(server.failures().concat(), "start timeout of 180 s");
}

#[tokio::test(start_paused = true)]
async fn a_remote_source_has_30_seconds_to_start() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    upstream.script(|script| script.silent = true);
    let url = format!("http://{}/mcp", upstream.listen(None));
    let catalog = Catalog::new().toolset("up", Toolset::new("Up", "").source(Source::url(url)));
    let server = create_mcp_server(catalog, Options::new()).await.unwrap();
    let listing = send(&server, 0, "tools/list", json!({}));
    tokio::join!(listing, while_time_stands(upstream.received("server/discover", 1)));
    sleep(Duration::from_millis(26_001)).await;
    assert_contains(server.failures().concat(), "start timeout of 30 s");
}

#[tokio::test(start_paused = true)]
async fn a_process_that_is_silent_for_a_minute_is_not_restarted() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    upstream.script(|script| script.silent = true);
    let server = serving(&upstream).await;
    send(&server, 0, "tools/list", json!({})).await;
    sleep(Duration::from_secs(70)).await;
    upstream.script(|script| script.silent = false);
    while_time_stands(async {
        let call = async || send(&server, 0, "tools/call", json!({"name": "up__look"})).await.1;
        while call().await.get("result").is_none() {
            tokio::task::yield_now().await;
        }
    })
    .await;
    assert_eq!(upstream.seen(|seen| seen.launches.len()), 1);
    assert_eq!(upstream.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_30_seconds_for_one_of_256_places() {
    let upstream = Upstream::new(Era::Modern, [reading("slow")]);
    upstream.hold("slow");
    let server = serving(&upstream).await;
    while_time_stands(send(&server, 0, "tools/list", json!({}))).await;
    let calls = (0..=256)
        .map(|client| Box::pin(send(&server, client, "tools/call", json!({"name": "up__slow"}))));
    let mut first = select_all(calls);
    tokio::select! {
        (early, ..) = &mut first => panic!("a call has ended: {early:?}"),
        () = while_time_stands(upstream.received("tools/call", 256)) => {}
    }
    assert_after(first.await.0, 30, "it is busy with other calls");
    assert_eq!(upstream.calls().len(), 256);
}

#[tokio::test(start_paused = true)]
async fn a_list_of_prompts_waits_2_seconds_for_a_source() {
    let upstream = Upstream::new(Era::Legacy, [reading("look")]);
    upstream.script(|script| drop(script.lists.insert("prompts", json!([{"name": "greet"}]))));
    let server = serving(&upstream).await;
    while_time_stands(async {
        assert_after(send(&server, 0, "prompts/list", json!({})).await, 0, "greet");
        upstream.announce("notifications/prompts/list_changed", json!({})).await;
        // The answer to a call comes after that notification.
        send(&server, 0, "tools/call", json!({"name": "up__look"})).await;
    })
    .await;
    upstream.script(|script| script.silent = true);
    assert_after(send(&server, 0, "prompts/list", json!({})).await, 2, "greet");
}

#[tokio::test]
async fn a_search_reads_2000_bytes_and_64_words_and_gives_25_tools() {
    let tool = |name: &str, description: &str| {
        Tool::new(name, description, async |_: NoArguments, _| Ok(()))
    };
    let ending_at = |size: usize, word: &str| format!("{word:>size$}");
    let toolset =
        (0..26).fold(Toolset::new("A", ""), |all, n| all.tool(tool(&format!("t{n}"), "kiwi")));
    let toolset = toolset
        .tool(tool("in", &ending_at(2000, "plum")))
        .tool(tool("out", &ending_at(2001, "plum")));
    let options = Options::new().mode(Mode::Search);
    let server = create_mcp_server(Catalog::new().toolset("a", toolset), options).await.unwrap();
    let found = async |arguments: Value| {
        let params = json!({"name": "search_tools", "arguments": arguments});
        let (_, answer) = send(&server, 0, "tools/call", params).await;
        let found = value(answer["result"]["content"][0]["text"].as_str().unwrap());
        found["tools"].as_array().unwrap().len()
    };
    assert_eq!(found(json!({"query": "kiwi"})).await, 5);
    for (query, count) in [
        ("kiwi".to_owned(), 25),
        (ending_at(2000, "kiwi"), 25),
        (ending_at(2001, "kiwi"), 0),
        ("fig ".repeat(63) + "plum", 1),
        ("fig ".repeat(64) + "plum", 0),
    ] {
        assert_eq!(found(json!({"query": query, "limit": 26})).await, count, "{query}");
    }
}

#[tokio::test]
async fn a_toolsets_key_may_have_64_characters() {
    let create =
        async |size| create_mcp_server(catalog_of(&["k".repeat(size)]), Options::new()).await;
    create(64).await.unwrap();
    assert_contains(create(65).await.unwrap_err(), "a key has up to 64 letters");
}

#[tokio::test(start_paused = true)]
async fn a_resolver_has_10_seconds_and_8192_clients_wait_for_it() {
    let resolver = |_: ClientInfo| pending::<Result<Grant, ResolveError>>();
    let server = create_permission_based_mcp_server(catalog_of(&["a"]), resolver, Options::new());
    let server = server.await.unwrap();
    let mut answers =
        join_all((0..=8192).map(|client| send(&server, client, "ping", json!({})))).await;
    answers.sort_by(|one, other| one.0.total_cmp(&other.0));
    for (answer, seconds) in
        answers.into_iter().zip([0].into_iter().chain([10].into_iter().cycle()))
    {
        assert_after(answer, seconds, "cannot be looked up now");
    }
}

#[tokio::test(start_paused = true)]
async fn a_loader_holds_up_a_request_for_10_seconds_and_has_a_minute() {
    let catalog = Catalog::new()
        .module("endless", async |_| pending().await)
        .toolset("a", Toolset::new("A", "").tool(who("inline")).module("endless"));
    let server = create_mcp_server(catalog, Options::new()).await.unwrap();
    assert_after(send(&server, 0, "tools/list", json!({})).await, 10, "a__inline");
    sleep(Duration::from_millis(49_999)).await;
    assert_eq!(server.failures(), [""; 0]);
    sleep(Duration::from_millis(2)).await;
    assert_contains(server.failures().concat(), "its loader took more than a minute");
}

#[tokio::test(start_paused = true)]
async fn an_approver_has_an_hour() {
    let options = Options::new().rule(Rule::ask(["*"])).approver(|_| pending::<Verdict>());
    let server = create_mcp_server(catalog_of(&["a"]), options).await.unwrap();
    assert_after(
        send(&server, 0, "tools/call", json!({"name": "a__who"})).await,
        3600,
        "The approver gave no answer",
    );
}
