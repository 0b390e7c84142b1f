//! Gives each of an agent's requests a span in its caller's trace, and hands that trace on in the
//! request's `_meta`. Without a tracer, requests pass untouched.

use std::collections::HashMap;
use std::sync::Arc;

use http::HeaderMap;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanBuilder, SpanKind, Status, TraceContextExt};
use opentelemetry::{Context, KeyValue};
use opentelemetry_http::HeaderExtractor;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;
use toolcrib_engine::truncate;
use toolcrib_json::{Json, Object};
use toolcrib_mcp::server::{Changes, Description, Reply, Request, Service, Subscription};
use toolcrib_mcp::{Era, RpcError};
use toolcrib_serve::{Agent, GateService};

const CONTEXT_KEYS: [&str; 2] = ["traceparent", "tracestate"];
/// A caller can send anything as a method's or a tool's name.
const MAX_NAME_BYTES: usize = 128;

pub(super) struct Traced {
    pub agents: GateService,
    pub tracer: Option<SdkTracer>,
}

#[derive(Clone)]
pub(super) struct Caller {
    agent: Arc<dyn Agent>,
    /// The trace that its HTTP headers name.
    parent: Option<Box<Context>>,
}

impl Caller {
    pub(super) fn new(agent: Arc<dyn Agent>, traced_headers: Option<&HeaderMap>) -> Self {
        let extract = |headers| TraceContextPropagator::new().extract(&HeaderExtractor(headers));
        Self { agent, parent: traced_headers.map(extract).map(Box::new) }
    }

    /// `_meta` wins over the headers, as it is about this one request.
    fn parent(&self, meta: &Object) -> Context {
        let stated = |key: &str| Some((key.to_owned(), meta.text(key)?.into_owned()));
        let carrier: HashMap<_, _> = CONTEXT_KEYS.into_iter().filter_map(stated).collect();
        let from_headers = self.parent.as_deref().cloned().unwrap_or_default();
        TraceContextPropagator::new().extract_with_context(&from_headers, &carrier)
    }

    /// Named as OpenTelemetry's conventions for MCP have it.
    fn span(&self, request: &Request) -> SpanBuilder {
        let snapshot = self.agent.gate().snapshot();
        let shown = |name: &str| truncate(&snapshot.mask().text(name), MAX_NAME_BYTES).to_owned();
        let mut name = shown(&request.method);
        let mut attributes = vec![
            KeyValue::new("mcp.method.name", name.clone()),
            KeyValue::new("mcp.protocol.version", request.version.as_str()),
            KeyValue::new("toolcrib.client", self.agent.name()),
        ];
        if let Some(tool) = request.params.text("name").filter(|_| name == "tools/call") {
            let tool = shown(&tool);
            name = format!("{name} {tool}");
            attributes.push(KeyValue::new("gen_ai.tool.name", tool));
        }
        SpanBuilder::from_name(name).with_kind(SpanKind::Server).with_attributes(attributes)
    }
}

impl Service for Traced {
    type Caller = Caller;

    fn principal<'a>(&self, caller: &'a Caller) -> &'a str {
        self.agents.principal(&caller.agent)
    }

    async fn await_description(&self, caller: &Caller) {
        self.agents.await_description(&caller.agent).await;
    }

    async fn subscribe(
        &self,
        caller: &Caller,
        request: &Request,
        uri: &str,
        changes: Arc<Changes>,
    ) -> Result<Subscription, RpcError> {
        self.agents.subscribe(&caller.agent, request, uri, changes).await
    }

    fn describe(&self, caller: &Caller, era: Era) -> Description {
        self.agents.describe(&caller.agent, era)
    }

    fn is_renamed_for(&self, caller: &Caller) -> bool {
        self.agents.is_renamed_for(&caller.agent)
    }

    async fn handle(&self, caller: &Caller, mut request: Request) -> Result<Reply, RpcError> {
        // The span ends when this is dropped, so also if the request is cancelled.
        let context = self.tracer.as_ref().map(|tracer| begin(tracer, caller, &mut request));
        let outcome = self.agents.handle(&caller.agent, request).await;
        if let Some(context) = context
            && let Some(failure) = failure(&outcome)
        {
            context.span().set_attribute(KeyValue::new("error.type", failure));
            context.span().set_status(Status::error(""));
        }
        outcome
    }
}

fn begin(tracer: &SdkTracer, caller: &Caller, request: &mut Request) -> Context {
    let mut meta = request.params.get("_meta").and_then(Json::object).unwrap_or_default();
    let parent = caller.parent(&meta);
    let context = parent.with_span(caller.span(request).start_with_context(tracer, &parent));

    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(&context, &mut carrier);
    for key in CONTEXT_KEYS {
        match carrier.get(key).filter(|value| !value.is_empty()) {
            Some(value) => meta.set(key, value.as_str()),
            None => drop(meta.remove(key)),
        }
    }
    request.params.set("_meta", meta);
    context
}

/// Only the kind of error, since its message can quote arguments.
fn failure(outcome: &Result<Reply, RpcError>) -> Option<String> {
    match outcome {
        Ok(Reply::Result(result)) if result.get("isError")?.boolean()? => Some("tool_error".into()),
        Ok(_) => None,
        Err(error) => Some(error.code.to_string()),
    }
}
