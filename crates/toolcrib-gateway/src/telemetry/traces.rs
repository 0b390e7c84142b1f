//! Exports spans over OTLP, as OpenTelemetry's usual variables say. The SDK bounds the queue, and
//! drops spans rather than hold up a call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::EnvResourceDetector;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tokio::runtime::Handle;
use tokio::time::timeout;
use toolcrib_engine::{Problem, blocking, parse_url};
use toolcrib_http::Client;

/// Either turns traces on, and the first wins.
pub const ENDPOINT_VARIABLES: [&str; 2] =
    ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
const PROTOCOL_VARIABLES: [&str; 2] =
    ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"];

const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// For the last spans, when the gateway stops.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

pub struct Traces(SdkTracerProvider);

impl Traces {
    /// `None` if the environment asks for none.
    pub fn start() -> Result<Option<Self>, Problem> {
        let says =
            |name, word| variable(&[name]).is_some_and(|value| value.eq_ignore_ascii_case(word));
        let is_off = says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none");
        let Some(endpoint) = variable(&ENDPOINT_VARIABLES).filter(|_| !is_off) else {
            return Ok(None);
        };
        parse_url(&endpoint).map_err(|problem| problem.about("the OTLP endpoint"))?;
        if let Some(protocol) = variable(&PROTOCOL_VARIABLES).filter(|name| name != "http/protobuf")
        {
            return Err(Problem::new(format!("the OTLP protocol `{protocol}` is not supported"))
                .hint("choose http/protobuf, for which collectors listen on port 4318"));
        }
        Self::with_client(ExportClient::new()).map(Some)
    }

    fn with_client(client: impl HttpClient + 'static) -> Result<Self, Problem> {
        let exporter = SpanExporter::builder().with_http().with_http_client(client).build();
        let exporter = exporter.map_err(|error| Problem::new(error.to_string()))?;

        // Each overrides those before it.
        let resource = Resource::builder()
            .with_service_name("toolcrib")
            .with_attribute(KeyValue::new("service.version", crate::VERSION))
            .with_detector(Box::new(EnvResourceDetector::new()))
            .with_attributes(
                variable(&["OTEL_SERVICE_NAME"]).map(|name| KeyValue::new("service.name", name)),
            );
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        Ok(Self(provider.with_batch_exporter(exporter).build()))
    }

    pub fn tracer(&self) -> SdkTracer {
        self.0.tracer("toolcrib")
    }

    /// Sends the spans that are still queued.
    pub async fn close(self) {
        blocking(move || drop(self.0.shutdown_with_timeout(FLUSH_TIMEOUT))).await;
    }
}

/// The first of `names` that is set.
fn variable(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.trim().is_empty())
}

/// The SDK exports from a thread of its own, which has no runtime.
#[derive(derive_more::Debug)]
struct ExportClient {
    runtime: Handle,
    /// Made at the first export, since the SDK chooses the URL.
    #[debug(skip)]
    client: OnceLock<Result<Arc<Client>, toolcrib_http::Error>>,
    /// An outage is logged once.
    is_failing: AtomicBool,
}

impl ExportClient {
    fn new() -> Self {
        Self {
            runtime: Handle::current(),
            client: OnceLock::new(),
            is_failing: AtomicBool::new(false),
        }
    }
}

#[async_trait]
impl HttpClient for ExportClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let new_client = || Client::new(request.uri(), request.headers().clone()).map(Arc::new);
        let client = self.client.get_or_init(new_client).clone()?;
        let sending = self.runtime.spawn(async move {
            let sent = timeout(EXPORT_TIMEOUT, client.fetch(request, MAX_RESPONSE_BYTES)).await;
            sent.map_err(|_| "no answer in time".to_owned())?.map_err(|error| error.to_string())
        });
        let sent = sending.await?;
        let failure = match &sent {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("HTTP {}", response.status())),
            Err(cause) => Some(cause.clone()),
        };
        match (self.is_failing.swap(failure.is_some(), Ordering::Relaxed), failure) {
            (false, Some(cause)) => tracing::warn!("the OTLP endpoint takes no spans: {cause}"),
            (true, None) => tracing::info!("the OTLP endpoint takes spans again"),
            _ => {}
        }
        Ok(sent?)
    }
}

#[cfg(test)]
mod tests {
    use opentelemetry::trace::Tracer;
    use tokio::sync::{mpsc, oneshot};
    use toolcrib_testing::{silent_server, timed};

    use super::*;

    /// Tells how many spans each export has, and answers when the test lets go of it.
    #[derive(Debug)]
    struct Collector(mpsc::UnboundedSender<(usize, oneshot::Sender<()>)>);

    #[async_trait]
    impl HttpClient for Collector {
        async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
            let spans = String::from_utf8_lossy(request.body()).matches("a span's name").count();
            let (hold, released) = oneshot::channel();
            self.0.send((spans, hold))?;
            let _ = released.await;
            Ok(Response::default())
        }
    }

    #[tokio::test]
    async fn at_most_2048_spans_wait_for_the_collector() {
        let (collector, mut exports) = mpsc::unbounded_channel();
        let traces = Traces::with_client(Collector(collector)).unwrap();
        let make = |count| (0..count).for_each(|_| drop(traces.tracer().start("a span's name")));
        make(512);
        let under_way = exports.recv().await.unwrap();
        assert_eq!(under_way.0, 512);
        make(2049);
        drop(under_way);

        tokio::spawn(blocking(move || traces.0.shutdown_with_timeout(Duration::from_mins(1))));
        let mut exported = 0;
        while let Some((spans, _)) = exports.recv().await {
            exported += spans;
        }
        assert_eq!(exported, 2048);
    }

    #[tokio::test(start_paused = true)]
    async fn an_export_has_10_seconds() {
        let (url, _listener) = silent_server().await;
        let request = Request::post(url).body(Bytes::new()).unwrap();
        let (time, sent) = timed(ExportClient::new().send_bytes(request)).await;
        assert_eq!(sent.unwrap_err().to_string(), "no answer in time");
        assert_eq!(time, Duration::from_secs(10));
    }

    /// The SDK waits on a thread, and so by the real clock. Left to itself, it would wait 5 seconds.
    #[tokio::test]
    async fn the_last_spans_have_3_seconds() {
        let (collector, mut unanswered) = mpsc::unbounded_channel();
        let traces = Traces::with_client(Collector(collector)).unwrap();
        drop(traces.tracer().start("a span's name"));
        let (time, ()) = timed(traces.close()).await;
        assert!((3..5).contains(&time.as_secs()), "{time:?}");
        assert_eq!(unanswered.recv().await.unwrap().0, 1);
    }
}
