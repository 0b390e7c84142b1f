//! HTTP/2, compression, redirects, cookies and proxies between the gateway and an upstream.

use std::convert::Infallible;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::request::Parts;
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

use crate::network::{certified, trusting};
use crate::support::{Era, Gateway, Sandbox, Upstream, assert_contains, reading};

type Reply = Response<StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;

fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Reply {
    let frames = stream::iter([Ok(Frame::data(body.into()))]);
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(*name, *value);
    }
    response.body(StreamBody::new(frames.boxed())).unwrap()
}

/// What a modern server with the tool `look` answers. A call's result is `text`.
fn answer(message: &Value, text: &str) -> String {
    let result = match message["method"].as_str().unwrap() {
        "server/discover" => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
        }
        "tools/list" => json!({"tools": [reading("look")]}),
        _ => json!({"content": [{"type": "text", "text": text}]}),
    };
    json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string()
}

/// Serves HTTP/1.1, or with `tls` only HTTP/2, whose connections are closed after every call.
async fn serve(
    tls: Option<TlsAcceptor>,
    handle: impl Fn(&Parts, &Value) -> Reply + Send + Sync + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let handle = Arc::new(handle);
    let serve_one = move |stream| {
        let (handle, tls) = (handle.clone(), tls.clone());
        let called = Arc::new(Notify::new());
        let calling = called.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (handle, calling) = (handle.clone(), calling.clone());
            async move {
                let (head, body) = request.into_parts();
                let message: Value =
                    serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap();
                if message["method"] == "tools/call" {
                    calling.notify_one();
                }
                Ok::<_, hyper::Error>(handle(&head, &message))
            }
        });
        async move {
            let Some(tls) = tls else {
                return http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            };
            let stream = TokioIo::new(tls.accept(stream).await.unwrap());
            let builder = http2::Builder::new(TokioExecutor::new());
            let mut connection = Box::pin(builder.serve_connection(stream, service));
            tokio::select! {
                ended = &mut connection => return ended,
                () = called.notified() => connection.as_mut().graceful_shutdown(),
            }
            connection.await
        }
    };
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve_one(stream));
        }
    });
    address
}

fn sandbox(url: &str) -> Sandbox {
    Sandbox::new(format!("sources.up.url = '{url}'\nclients.ann.toolsets = 'ALL'"))
}

/// Compressed so far, as a stream that goes on.
fn gzip_prefix(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.flush().unwrap();
    encoder.get_ref().clone()
}

#[tokio::test]
async fn http2_is_negotiated_and_calls_go_on_after_the_server_retires_a_connection() {
    let (tls, certificate) = certified("127.0.0.1");
    let mut config = (**tls.config()).clone();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let address = serve(Some(Arc::new(config).into()), |head, message| {
        let text = answer(message, &format!("{:?} {}", head.version, head.uri));
        if message["method"] != "tools/call" {
            return reply(200, &[], text);
        }
        // The stream keeps the retired connection open.
        let event = reply(200, &[], format!("data: {text}\n\n"));
        event.map(|body| StreamBody::new(StreamExt::boxed(body.chain(stream::pending()))))
    });
    let address = address.await;
    let sandbox = trusting(&format!("https://ann:secret@{address}/mcp"), &certificate);
    let _gateway = sandbox.serve().await;
    for _ in 0..3 {
        let called = sandbox.run("call up.look --as ann").await;
        assert_eq!(called.success().stdout, format!("HTTP/2.0 https://{address}/mcp\n"));
    }
}

#[tokio::test]
async fn a_compressed_event_is_read_before_its_stream_ends() {
    let address = serve(None, |head, message| {
        let text = answer(message, head.headers["accept-encoding"].to_str().unwrap());
        let event = gzip_prefix(format!("data: {text}\n\n").as_bytes());
        let event = reply(200, &[("content-encoding", "gzip")], event);
        event.map(|body| StreamBody::new(StreamExt::boxed(body.chain(stream::pending()))))
    });
    let called = sandbox(&format!("http://{}/", address.await)).run("call up.look --as ann").await;
    assert_eq!(called.success().stdout, "gzip\n");
}

#[tokio::test]
async fn a_reply_that_decompresses_without_end_fails_its_call() {
    let comment = format!(":{}\n", "a".repeat(1 << 20));
    for (opening, filler) in [("{", "a".repeat(1 << 20)), ("", comment)] {
        // A flushed block that refers only to its own kind can be repeated.
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let [start, block] = [format!("{opening}{filler}"), filler].map(|text| {
            encoder.write_all(text.as_bytes()).unwrap();
            encoder.flush().unwrap();
            Bytes::from(std::mem::take(encoder.get_mut()))
        });
        let address = serve(None, move |_, message| {
            if message["method"] != "tools/call" {
                return reply(200, &[], answer(message, ""));
            }
            let rest = stream::repeat(block.clone()).take(100_000).map(Frame::data).map(Ok);
            let bomb = reply(200, &[("content-encoding", "gzip")], start.clone());
            bomb.map(|body| StreamBody::new(StreamExt::boxed(body.chain(rest))))
        });
        let sandbox = sandbox(&format!("http://{}/", address.await));
        let failed = sandbox.run("call up.look --as ann").await.failure();
        assert_contains(failed.stdout + &failed.stderr, "the reply is larger than 64 MiB");
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let foreign = format!("http://{}/mcp", elsewhere.local_addr().unwrap());
    let location = foreign.clone();
    let address = serve(None, move |head, message| match head.uri.path() {
        "/mcp" => reply(307, &[("location", "/mcp/")], ""),
        "/loop" => reply(307, &[("location", "/loop")], ""),
        "/away" => reply(307, &[("location", &location)], ""),
        _ => reply(200, &[], answer(message, head.headers["authorization"].to_str().unwrap())),
    });
    let address = address.await;
    let near = sandbox(&format!("http://user:pass@{address}/mcp"));
    assert_contains(near.run("call up.look --as ann").await.success().stdout, "Basic ");

    let refused = sandbox(&format!("http://{address}/away")).run("check").await.failure();
    assert_contains(refused.stderr, &format!("not followed; if `{foreign}` is right"));
    let looping = sandbox(&format!("http://{address}/loop")).run("check").await.failure();
    assert_contains(looping.stderr, "it redirects more than 5 times");
    elsewhere.set_nonblocking(true).unwrap();
    assert_eq!(elsewhere.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_call_that_is_answered_with_302_may_have_run() {
    let address = serve(None, |_, message| match message["method"].as_str() {
        Some("tools/call") => reply(302, &[("location", "/result")], ""),
        _ => reply(200, &[], answer(message, "")),
    });
    let failed =
        sandbox(&format!("http://{}/", address.await)).run("call up.look --as ann").await.failure();
    assert_contains(failed.stdout + &failed.stderr, "may have");
}

#[tokio::test]
async fn each_instance_keeps_its_own_cookies() {
    let visitors = std::sync::atomic::AtomicUsize::new(0);
    let address = serve(None, move |head, message| {
        if let Some(cookie) = head.headers.get("cookie") {
            return reply(200, &[], answer(message, cookie.to_str().unwrap()));
        }
        let visitor = visitors.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        reply(200, &[("set-cookie", &format!("visitor={visitor}"))], answer(message, "none"))
    });
    let url = format!("http://{}/mcp", address.await);
    let gateway = Gateway::with(format!(
        "sources.one = {{ url = '{url}', per_client = true }}\nsources.two.url = '{url}'
        clients.ann.toolsets = 'ALL'\nclients.bob.toolsets = 'ALL'"
    ))
    .await;
    let mut seen = std::collections::HashSet::new();
    for (client, tool) in [("ann", "one__look"), ("bob", "one__look"), ("ann", "two__look")] {
        let agent = gateway.agent(client, Era::Modern).await;
        let cookie = agent.call(tool, json!({})).await.text();
        assert_contains(&cookie, "visitor=");
        assert_eq!(agent.call(tool, json!({})).await.text(), cookie);
        assert!(seen.insert(cookie));
    }
}

#[tokio::test]
async fn a_cookie_that_a_call_sets_is_kept_only_where_nobody_else_can_call() {
    let address = serve(None, |head, message| {
        let sent = head.headers.get("cookie").map_or("none", |cookie| cookie.to_str().unwrap());
        let name = if message["method"] == "tools/call" { "set-cookie" } else { "x-other" };
        reply(200, &[(name, "user=ann")], answer(message, sent))
    });
    let url = format!("http://{}/mcp", address.await);
    for (per_client, expected) in [(false, "none"), (true, "user=ann")] {
        let source = format!("sources.up = {{ url = '{url}', per_client = {per_client} }}");
        let gateway = Gateway::with(source + "\nclients.ann.toolsets = 'ALL'").await;
        let agent = gateway.agent("ann", Era::Modern).await;
        agent.call("up__look", json!({})).await;
        assert_eq!(agent.call("up__look", json!({})).await.text(), expected);
    }
}

#[tokio::test]
async fn a_plain_proxy_is_given_the_whole_request() {
    let proxy =
        serve(None, |head, message| reply(200, &[], answer(message, &head.uri.to_string())));
    let sandbox = sandbox("http://upstream.test/mcp").env("HTTP_PROXY", proxy.await);
    let called = sandbox.run("call up.look --as ann").await;
    assert_eq!(called.success().stdout, "http://upstream.test/mcp\n");
}

#[tokio::test]
async fn a_proxy_may_be_reached_over_tls() {
    let (tls, certificate) = certified("127.0.0.1");
    let proxy = Upstream::new(Era::Modern, [reading("look")]);
    let sandbox = trusting("http://upstream.test/mcp", &certificate)
        .env("ALL_PROXY", format!("https://user:pass@{}", proxy.listen(Some(tls))));
    assert_eq!(sandbox.run("call up.look --as ann").await.success().stdout, "look {}\n");
    let credentials = proxy.seen(|seen| seen.headers[0]["proxy-authorization"].clone());
    assert_eq!(credentials, "Basic dXNlcjpwYXNz");
}
