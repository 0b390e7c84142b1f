//! Spans for a collector, and the trace's way on to the upstream.

use std::sync::Arc;

use axum::response::IntoResponse;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use parking_lot::Mutex;
use prost::Message;
use serde_json::json;

use crate::support::{
    Endpoint, Era, Gateway, Sandbox, Upstream, assert_contains, assert_lacks, eventually, reading,
};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const IN_HEADER: &str = "00f067aa0ba902b7";
const IN_META: &str = "b7ad6b7169203331";

fn traceparent(span: &str) -> String {
    format!("00-{TRACE}-{span}-01")
}

async fn traced(upstream: &Upstream, endpoint: &str) -> Gateway {
    let config = format!("clients.ann.toolsets = 'ALL'\n[sources.up]\n{}", upstream.over_http());
    let sandbox = Sandbox::new(config).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    let sandbox = sandbox.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=tools");
    sandbox.env("OTEL_BSP_SCHEDULE_DELAY", 20).serve().await
}

/// Calls `up.look` with a `traceparent` in the header and in `_meta`, where they are given, and
/// tells the one that reached the upstream.
async fn look(
    gateway: &Gateway,
    up: &Upstream,
    header: Option<&str>,
    meta: Option<&str>,
) -> String {
    let meta = meta.map_or(json!({}), |it| json!({"traceparent": it, "baggage": "team=tools"}));
    let params = json!({"name": "up__look", "arguments": {"word": "private"}, "_meta": meta});
    let request = gateway.agent("ann", Era::Legacy).await.prepare("tools/call", params);
    let request = header.into_iter().fold(request, |request, it| request.header("traceparent", it));
    assert_contains(request.send().await.text().await, "private");
    let received = up.calls().pop().unwrap().get("_meta").and_then(|meta| meta.get("traceparent"));
    let received: String = received.map(|it| it.to().unwrap()).unwrap_or_default();
    let in_header = |it: &http::HeaderMap| it.get("traceparent").is_some_and(|it| *it == *received);
    assert!(received.is_empty() || up.seen(|seen| seen.headers.iter().any(in_header)));
    received
}

#[tokio::test]
async fn a_span_stands_between_the_caller_and_the_upstream() {
    let spans = Arc::<Mutex<Vec<Span>>>::default();
    let collected = spans.clone();
    let collector = Endpoint::new(move |request| {
        assert_eq!(request.uri().path(), "/v1/traces");
        assert_eq!(request.headers()["x-team"], "tools");
        let body = String::from_utf8_lossy(request.body());
        assert_contains(&body, "toolcrib");
        assert_lacks(&body, "private");
        let export = ExportTraceServiceRequest::decode(request.into_body()).unwrap();
        let scopes = export.resource_spans.into_iter().flat_map(|it| it.scope_spans);
        collected.lock().extend(scopes.flat_map(|it| it.spans));
        async { ().into_response() }
    })
    .await;
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = traced(&upstream, &collector.url).await;

    let (header, meta) = (traceparent(IN_HEADER), traceparent(IN_META));
    let mut expected = Vec::new();
    for (header, meta, parent) in [
        (Some(&*header), None, IN_HEADER),
        (Some(&*header), Some(&*meta), IN_META),
        (Some(&*header), Some("garbled"), IN_HEADER),
        (None, None, ""),
    ] {
        expected.push((parent.to_owned(), look(&gateway, &upstream, header, meta).await));
    }
    assert_contains(&upstream.calls()[1], "team=tools");
    gateway.agent("ann", Era::Modern).await.call("nothing", "{}").await;
    gateway.stop().await.success();

    let mut spans = spans.lock().clone();
    let failed = spans.pop().unwrap();
    assert_contains(format!("{:?}", failed.attributes), "-32602");
    let links = spans.iter().map(|span| {
        assert_eq!(span.name, "tools/call up__look");
        let (trace, id) = (hex::encode(&span.trace_id), hex::encode(&span.span_id));
        assert_eq!(trace == TRACE, !span.parent_span_id.is_empty());
        (hex::encode(&span.parent_span_id), format!("00-{trace}-{id}-01"))
    });
    assert_eq!(links.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_span_keeps_128_bytes_of_a_name() {
    let names = Arc::<Mutex<Vec<String>>>::default();
    let collected = names.clone();
    let collector = Endpoint::new(move |request| {
        let export = ExportTraceServiceRequest::decode(request.into_body()).unwrap();
        let scopes = export.resource_spans.into_iter().flat_map(|it| it.scope_spans);
        collected.lock().extend(scopes.flat_map(|it| it.spans).map(|span| span.name));
        async { ().into_response() }
    })
    .await;
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = traced(&upstream, &collector.url).await;
    let ann = gateway.agent("ann", Era::Legacy).await;
    let (kept, longer) = ("x".repeat(128), "x".repeat(129));
    ann.call(&longer, "{}").await.error();
    ann.request(&longer, json!({})).await.error();
    gateway.stop().await.success();
    assert_eq!(*names.lock(), [format!("tools/call {kept}"), kept]);
}

#[tokio::test]
async fn without_a_collector_meta_passes_as_it_came() {
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let (gateway, sent) = (Gateway::serving(&upstream.over_http()).await, traceparent(IN_META));
    assert_eq!(look(&gateway, &upstream, None, Some(&sent)).await, sent);
    assert_eq!(look(&gateway, &upstream, None, None).await, "");
}

#[tokio::test]
async fn a_collector_that_fails_costs_no_call_and_is_reported() {
    let collector = Endpoint::new(async |_| http::StatusCode::FORBIDDEN.into_response()).await;
    let upstream = Upstream::new(Era::Modern, [reading("look")]);
    let gateway = traced(&upstream, &collector.url).await;
    look(&gateway, &upstream, None, None).await;
    eventually("a warning", async || gateway.stderr().contains("takes no spans: HTTP 403")).await;
    look(&gateway, &upstream, None, None).await;
    assert_eq!(gateway.stop().await.success().stderr.matches("takes no spans").count(), 1);
}

#[tokio::test]
async fn settings_that_cannot_work_stop_the_start() {
    let serve = |endpoint| {
        let command = Sandbox::new("").command("serve --listen 127.0.0.1:0");
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
    };
    let grpc = serve("http://127.0.0.1:1").env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    assert_contains(grpc.output().await.failure().stderr, "choose http/protobuf");
    assert_contains(serve("127.0.0.1:1").output().await.failure().stderr, "the OTLP endpoint");
}
