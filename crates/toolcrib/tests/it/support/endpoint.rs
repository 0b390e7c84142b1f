//! A web server on loopback that answers as a test says.

use std::sync::Arc;

use axum::response::Response;
use bytes::Bytes;
use http::Request;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use toolcrib_testing::Server;

/// Dropping it closes its port and its connections.
pub(crate) struct Endpoint {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    _server: Server,
}

impl Endpoint {
    pub(crate) async fn new<F: Future<Output = Response> + Send>(
        answer: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self {
        let answer = Arc::new(answer);
        let serve = move |request: Request<Incoming>| {
            let answer = answer.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect().await.unwrap().to_bytes();
                Some(answer(Request::from_parts(head, body)).await)
            }
        };
        let server = Server::start(serve).await;
        Self { url: format!("http://{}", server.address), _server: server }
    }
}
