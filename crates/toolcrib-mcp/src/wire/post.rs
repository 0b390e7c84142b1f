//! One plain HTTP request, with the same TLS roots and proxies as an upstream gets.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};

use super::http1::request_head;
use super::pool::Pool;
use super::{AGENT, CollectError, collect, root_cause};
use crate::headers;

/// Room for the largest reply of an upstream, escaped and wrapped.
const MAX_BODY_BYTES: usize = 256 << 20;

/// Why [`post`] or [`fetch`] has no response. It never quotes the URL or a header.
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
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(headers::JSON));
    let mut request = Request::new(body);
    *request.method_mut() = Method::POST;
    *request.uri_mut() = url.clone();
    *request.headers_mut() = headers;
    let response = fetch(request, MAX_BODY_BYTES).await?;
    Ok((response.status(), response.into_body()))
}

/// Sends any request but a `HEAD`, and reads a response of up to `limit` bytes. Follows no redirect and sets no
/// deadline.
pub async fn fetch(
    mut request: Request<Bytes>,
    limit: usize,
) -> Result<Response<Bytes>, PostError> {
    let pool = Pool::for_url(request.uri()).await;
    let pool = pool.map_err(|cause| PostError { cause, connected: false })?;
    request.headers_mut().entry(USER_AGENT).or_insert(AGENT);
    let (head, body) = request.into_parts();
    let head = request_head(&head.method, &head.uri, head.headers.iter(), body.len());
    let (head, body) = pool.send(head, body).await?;
    let body = collect(Bytes::new(), body, limit).await.map_err(|error| {
        let cause = match error {
            CollectError::TooLarge => format!("the response is larger than {} KiB", limit >> 10),
            CollectError::Broken(error) => root_cause(&error),
        };
        PostError { cause, connected: true }
    })?;
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (head.status, head.headers());
    Ok(response)
}
