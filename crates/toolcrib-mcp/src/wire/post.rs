//! One plain HTTP request, with the same TLS roots and proxies as an upstream gets.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri};
use http_body_util::Full;

use super::connector::Pool;
use super::{CollectError, collect, root_cause};
use crate::headers;

/// Room for the largest reply of an upstream, escaped and wrapped.
const MAX_BODY_BYTES: usize = 256 << 20;

/// Why [`post`] has no response. It never quotes the URL or a header.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct PostError {
    /// What went wrong.
    pub cause: String,
    /// There was a connection, so the request may have arrived.
    pub connected: bool,
}

/// Posts JSON and reads the whole response. Follows no redirect and sets no deadline.
pub async fn post(
    url: &Uri,
    mut headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Bytes), PostError> {
    let pool = Pool::for_url(url).await.map_err(|cause| PostError { cause, connected: false })?;
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(headers::JSON));
    let mut request = Request::new(Full::new(body));
    *request.method_mut() = Method::POST;
    *request.uri_mut() = url.clone();
    *request.headers_mut() = headers;
    let response = pool.send(request).await;
    let response = response
        .map_err(|error| PostError { cause: root_cause(&error), connected: !error.is_connect() })?;
    let status = response.status();
    let body = collect(Bytes::new(), response.into_body(), MAX_BODY_BYTES).await;
    body.map(|body| (status, body)).map_err(|error| {
        let cause = match error {
            CollectError::TooLarge => "the response is too large".to_owned(),
            CollectError::Broken(error) => root_cause(&error),
        };
        PostError { cause, connected: true }
    })
}
