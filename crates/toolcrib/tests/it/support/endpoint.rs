//! A web server on loopback that answers as a test says.

use std::convert::Infallible;
use std::sync::Arc;

use axum::response::Response;
use bytes::Bytes;
use http::Request;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

/// Dropping it closes its port and its connections.
pub(crate) struct Endpoint {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    _serving: AbortOnDropHandle<()>,
}

impl Endpoint {
    pub(crate) async fn new<F: Future<Output = Response> + Send>(
        answer: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, answer) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::new(answer));
        let serve = move |request: Request<Incoming>| {
            let answer = answer.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect().await.unwrap().to_bytes();
                Ok::<_, Infallible>(answer(Request::from_parts(head, body)).await)
            }
        };
        let serving = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (stream, serve) = (TokioIo::new(stream), service_fn(serve.clone()));
                connections.spawn(http1::Builder::new().serve_connection(stream, serve));
            }
        });
        Self { url, _serving: AbortOnDropHandle::new(serving) }
    }
}
