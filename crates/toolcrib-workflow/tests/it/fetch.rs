use std::sync::atomic::Ordering;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use serde_json::{Value, json};
use toolcrib_testing::Server;

use crate::support::*;

async fn server() -> (String, Server) {
    let server = Server::start(answer).await;
    (server.address.to_string(), server)
}

async fn answer(request: Request<Incoming>) -> Option<Response<String>> {
    let (head, body) = request.into_parts();
    let redirect =
        |to: &str| Response::builder().status(302).header("location", to).body(String::new());
    let response = match head.uri.path() {
        "/to" => redirect(head.uri.query().unwrap()),
        "/loop" => redirect("/loop"),
        "/ignore" => {
            body.collect().await.unwrap();
            Response::builder().body(String::new())
        }
        "/large" => Response::builder().body("x".repeat((4 << 20) + 1)),
        _ => {
            let key = head.headers.get("x-key").map(|key| key.to_str().unwrap());
            let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
            let seen = json!([head.method.as_str(), key, body, 9_007_199_254_740_993_u64]);
            Response::builder().status(201).header("x-reply", "yes").body(seen.to_string())
        }
    };
    response.ok()
}

async fn post(url: &str, hosts: &Value) -> Result<String, String> {
    let text = format!(
        "const r = await fetch({url:?}, {{ method: 'POST', headers: {{ 'X-Key': 'k' }}, body: 'é' }});
        return {{ seen: [r.status, r.headers.get('X-Reply'), ...await r.json()] }}"
    );
    let outcome = run(&script(&text, &json!({"hosts": hosts})), "{}").await;
    outcome.map(|output| output.get("seen").unwrap().to_string()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_declared_host_is_fetched() {
    let (host, _server) = server().await;
    let seen = post(&format!("http://{host}/"), &json!([host])).await;
    assert_eq!(seen.unwrap(), r#"[201,"yes","POST","k","é",9007199254740993]"#);
}

#[tokio::test]
async fn an_undeclared_host_is_never_dialled_even_by_a_redirect() {
    let ((declared, _server), (other, listener)) = (server().await, server().await);
    let refusal =
        format!(r#"node "n", line 1: fetch failed: {other} is not among the workflow's `hosts`"#);
    for url in [format!("http://{other}/?key=1"), format!("http://{declared}/to?http://{other}/")] {
        assert_eq!(post(&url, &json!([declared])).await, Err(refusal.clone()));
    }
    assert_eq!(listener.accepted.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_name_is_judged_by_the_address_that_it_resolves_to() {
    let (host, listener) = server().await;
    let name = host.replace("127.0.0.1", "localhost");
    let hosts = json!([{"host": name, "network": "private"}]);
    let error = post(&format!("http://{name}/"), &hosts).await.unwrap_err();
    assert!(error.ends_with("resolves to a loopback address, and is not declared as loopback"));
    assert_eq!(listener.accepted.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn headers_follow_a_redirect_only_within_their_origin() {
    let ((a, _a), (b, _b)) = (server().await, server().await);
    let hosts = json!([a, b]);
    assert!(post(&format!("http://{a}/to?/"), &hosts).await.unwrap().contains(r#""GET","k","""#));
    let elsewhere = post(&format!("http://{a}/to?http://{b}/"), &hosts).await.unwrap();
    assert!(elsewhere.contains(r#""GET",null,"""#));
}

#[tokio::test]
async fn sizes_and_redirects_are_bounded() {
    let (host, _server) = server().await;
    for (path, cause) in
        [("large", "the response is larger than 4 MiB"), ("loop", "more than 5 times")]
    {
        let error = post(&format!("http://{host}/{path}"), &json!([host])).await.unwrap_err();
        assert!(error.ends_with(cause), "{error}");
    }
}

#[tokio::test]
async fn a_run_has_100_fetches_by_default() {
    let (host, listener) = server().await;
    let fetching = |count: u32| {
        let text = format!("for (let i = 0; i < {count}; i++) await fetch('http://{host}/ignore')");
        script(&text, &json!({"hosts": [host]}))
    };
    run(&fetching(100), "{}").await.unwrap();
    assert!(listener.accepted.load(Ordering::SeqCst) < 100, "no connection was used again");
    let error = error_of(&fetching(101), "{}").await;
    assert!(error.message.ends_with("the workflow has made all of its 100 fetches"), "{error}");
}

#[tokio::test]
async fn a_fetch_is_bounded_in_what_it_sends_and_follows() {
    let (host, _server) = server().await;
    let url = format!("http://{host}/ignore");
    let more =
        json!({"hosts": [host], "limits": {"fetches": 2, "memoryMiB": 256, "timeoutMs": 600_000}});
    for (fetch, most, refusal) in [
        (
            "fetch(url, { method: 'PUT', body: new Uint8Array(n) })",
            4 << 20,
            "the request is larger than 4 MiB",
        ),
        (
            "fetch(url, { headers: { a: 'x'.repeat(n - 1 - url.length) } })",
            64 << 10,
            "the URL and headers are too large",
        ),
        (
            "fetch(url, { headers: Array.from({ length: n }, (_, i) => ['h' + i, '']) })",
            100,
            "the URL and headers are too large",
        ),
        (
            "fetch(url.replace('/ignore', '/to?'.repeat(n) + '/ignore'))",
            5,
            "it was redirected more than 5 times",
        ),
        (
            "Promise.all(Array.from({ length: n }, () => fetch(url)))",
            2,
            "the workflow has made all of its 2 fetches",
        ),
    ] {
        let attempt = async |n: u32| {
            run(&script(&format!("const url = {url:?}, n = {n}; await {fetch}"), &more), "{}").await
        };
        attempt(most).await.unwrap();
        let error = attempt(most + 1).await.unwrap_err();
        assert!(error.message.ends_with(refusal), "{fetch}: {error}");
    }
}
